//! Passes over JSON text that need no parser.

use std::borrow::Cow;

/// Replaces each escape for half of a surrogate pair by the escape for U+FFFD. Clients that cut
/// text by UTF-16 units send these, and a strict parser would lose the whole turn over one.
pub(crate) fn mend_surrogates(text: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut mended = Cow::Borrowed(text);
    let mut at = 0;
    while let Some(found) = text.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match unit_at(at) {
            Some(0xd800..=0xdbff) if matches!(unit_at(at + 6), Some(0xdc00..=0xdfff)) => 12,
            Some(0xd800..=0xdfff) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

/// Drops the spaces between the tokens of valid JSON, and refuses too deep a value.
pub(super) fn minify(text: &str, most: usize) -> Result<Cow<'_, str>, String> {
    let bytes = text.as_bytes();
    let mut compact = String::new();
    let (mut at, mut copied, mut depth) = (0, 0, 0_usize);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => at = end_of_string(bytes, at),
            b'{' | b'[' if depth == most => {
                return Err(format!("must not be nested more than {most} levels deep"));
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b' ' | b'\t' | b'\n' | b'\r' => {
                compact.push_str(&text[copied..at - 1]);
                copied = at;
            }
            _ => {}
        }
    }
    if copied == 0 {
        return Ok(Cow::Borrowed(text));
    }
    compact.push_str(&text[copied..]);
    Ok(Cow::Owned(compact))
}

pub(crate) fn is_deeper(text: &str, levels: usize) -> bool {
    minify(text, levels).is_err()
}

/// Whether valid JSON is a list of more than `most` items.
pub(crate) fn has_more_items(text: &str, most: usize) -> bool {
    let (bytes, mut at, mut depth, mut commas) = (text.as_bytes(), 0, 0, 0);
    while text.starts_with('[')
        && text.len() > 2 * most
        && commas < most
        && let Some(byte) = bytes.get(at)
    {
        at += 1;
        match byte {
            b'"' => at = end_of_string(bytes, at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b',' if depth == 1 => commas += 1,
            _ => {}
        }
    }
    commas >= most
}

/// The position after the quote that closes the string whose text starts at `at`.
pub(super) fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found + 1;
        if bytes[at - 1] == b'"' {
            return at;
        }
        at += 1;
    }
    bytes.len()
}

/// Indented for people, with every number and string as it is written. It ends in a line break.
pub(crate) fn pretty(json: &super::RawJson) -> String {
    let (text, mut pretty, mut depth, mut at) = (json.as_str(), String::new(), 0, 0);
    let bytes = text.as_bytes();
    while at < bytes.len() {
        let is_empty = matches!(bytes.get(at..at + 2), Some(b"[]" | b"{}"));
        let end = if bytes[at] == b'"' {
            end_of_string(bytes, at + 1)
        } else {
            at + 1 + usize::from(is_empty)
        };
        let line = |depth| format!("\n{}", "  ".repeat(depth));
        match &text[at..end] {
            mark @ ("{" | "[") => {
                depth += 1;
                pretty.extend([mark, &line(depth)]);
            }
            mark @ ("}" | "]") => {
                depth -= 1;
                pretty.extend([&line(depth), mark]);
            }
            "," => pretty.extend([",", &line(depth)]),
            ":" => pretty.push_str(": "),
            " " | "\t" | "\n" | "\r" => {}
            other => pretty.push_str(other),
        }
        at = end;
    }
    pretty + "\n"
}
