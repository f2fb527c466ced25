//! One form for all the ways to write a JSON value, found in a single pass.

use super::scan::end_of_string;

/// Appends the form of the value at the start of `text`, which is valid and has no spaces between
/// its tokens, and returns what follows that value.
pub(super) fn write<'a>(text: &'a str, form: &mut Vec<u8>) -> &'a str {
    let bytes = text.as_bytes();
    match bytes.first() {
        Some(b'"') => {
            let (quoted, rest) = text.split_at(end_of_string(bytes, 1));
            let unescaped = quoted
                .contains('\\')
                .then(|| serde_json::from_str::<String>(quoted).ok())
                .flatten();
            sized(form, b'"', unescaped.as_deref().unwrap_or_else(|| quoted.trim_matches('"')));
            rest
        }
        Some(b'[') => {
            form.push(b'[');
            let rest = items(&text[1..], |item| write(item, form));
            form.push(b']');
            rest
        }
        Some(b'{') => {
            let mut fields = Vec::new();
            let rest = items(&text[1..], |field| {
                let mut written = Vec::new();
                let value = write(field, &mut written).get(1..).unwrap_or_default();
                let rest = write(value, &mut written);
                fields.push(written);
                rest
            });
            fields.sort_unstable();
            form.push(b'{');
            fields.iter().for_each(|field| form.extend_from_slice(field));
            form.push(b'}');
            rest
        }
        _ => {
            let (literal, rest) = text.split_at(text.find([',', ']', '}']).unwrap_or(text.len()));
            sized(form, b'#', literal);
            rest
        }
    }
}

/// Has `item` take each of a list's items, and returns what follows the closing bracket.
fn items<'a>(mut text: &'a str, mut item: impl FnMut(&'a str) -> &'a str) -> &'a str {
    while !text.is_empty() && !text.starts_with([']', '}']) {
        text = item(text.strip_prefix(',').unwrap_or(text));
    }
    text.get(1..).unwrap_or_default()
}

fn sized(form: &mut Vec<u8>, tag: u8, text: &str) {
    form.push(tag);
    form.extend((text.len() as u32).to_be_bytes());
    form.extend(text.as_bytes());
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use crate::RawJson;

    fn form(text: &str) -> Vec<u8> {
        text.parse::<RawJson>().unwrap().canonical()
    }

    #[test]
    fn order_spacing_and_escapes_make_no_difference() {
        assert_eq!(
            form(r#"{"a":[1,{"x":"é/\"","y":null}],"":{},"b":""}"#),
            form(r#"{ "b": "", "": { }, "\u0061": [1, {"y": null, "x": "\u00e9\/\u0022"}] }"#)
        );
    }

    #[test]
    fn different_values_differ() {
        let values = r#"1 "1" [1] [[1]] [1,2] [2,1] [[1],2] [[1,2]] [12] {} [] "" null "null" [""] ["",""] "\"" {"a":"b"} {"b":"a"} {"ab":""} {"a":{"b":1},"c":2} {"a":{"b":1,"c":2}}"#;
        let forms: HashSet<_> = values.split(' ').map(form).collect();
        assert_eq!(forms.len(), values.split(' ').count());
    }
}
