//! Reads qualified names from source text, in any of the languages' spellings.

/// The parts of a name such as `a.b`, `a::b` or `$a->b`. An empty first part is the root.
pub(super) type Path = Vec<String>;

/// A longer text is an expression, and no name.
const LONGEST: usize = 400;

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$' | '#')
}

/// Each part with its offset. `None` for anything but a name, such as `a().b`.
pub(super) fn parts(text: &str) -> Option<Vec<(usize, &str)>> {
    let (mut rest, mut parts) = (Some(text).filter(|text| text.len() <= LONGEST)?, Vec::new());
    loop {
        rest = rest.trim_start();
        let (word, after) = rest.split_at(rest.find(|c| !is_letter(c)).unwrap_or(rest.len()));
        if word.is_empty() && !(parts.is_empty() && rest.starts_with(['\\', ':'])) {
            return None;
        }
        parts.push((text.len() - rest.len(), word));
        rest = after.strip_prefix("()").filter(|_| word == "super").unwrap_or(after);
        rest = past_generics(rest)?.trim_start().trim_start_matches(['?', '!']);
        if rest.is_empty() {
            return Some(parts);
        }
        rest = ["::", "->", ".", "\\"].iter().find_map(|joint| rest.strip_prefix(joint))?;
    }
}

fn past_generics(text: &str) -> Option<&str> {
    let Some(inside) = text.strip_prefix("::<").or_else(|| text.strip_prefix('<')) else {
        return Some(text);
    };
    let mut depth = 1;
    let end = inside.find(|c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0
    })?;
    Some(&inside[end + 1..])
}

pub(super) fn path(text: &str) -> Option<Path> {
    Some(parts(text)?.into_iter().map(|(_, part)| part.to_owned()).collect())
}

/// The type that a declaration names, whatever points at it or qualifies it.
pub(super) fn type_path(text: &str) -> Option<Path> {
    let mut rest = text.strip_prefix(": ").unwrap_or(text);
    loop {
        rest = rest.trim_start_matches(['*', '&', '?', '"', ' ']);
        match rest.split_once(' ') {
            Some((word, after))
                if ["mut", "dyn", "impl", "const", "struct"].contains(&word)
                    || word.starts_with('\'') =>
            {
                rest = after;
            }
            _ => break,
        }
    }
    let name = rest.split_once('[').filter(|(_, after)| !after.starts_with(']'));
    path(name.map_or(rest, |(name, _)| name).trim_matches(['"', '\'']))
        .filter(|path| path != &["var"] && path != &["auto"])
}

/// What is in a smart pointer or an optional, whose members are reached through it.
pub(super) fn held(mut text: &str) -> &str {
    const HOLDERS: [&str; 6] = ["Arc", "Box", "Optional[", "Rc", "shared_ptr", "unique_ptr"];
    text = ["| None", "| null", "| undefined"]
        .iter()
        .fold(text, |text, none| text.trim_end_matches(none).trim_end());
    let Some(at) = text.find(['<', '[']).filter(|_| text.ends_with(['>', ']'])) else {
        return text;
    };
    let name = text[..=at].trim_end_matches('<').rsplit([':', '.', '&', ' ']).next();
    if name.is_some_and(|name| HOLDERS.contains(&name)) {
        &text[at + 1..text.len() - 1]
    } else {
        text
    }
}

/// A definition's own name, and the type or namespace that C++ may put before it.
pub(super) fn defined(text: &str) -> Option<(Option<Path>, String)> {
    let text = Some(text).filter(|text| text.len() <= LONGEST)?;
    let head = &text[..text.find("operator").unwrap_or(text.len())];
    let (owner, name) = match head.rfind("::").map(|at| (path(&text[..at]), &text[at + 2..])) {
        Some((Some(owner), name)) => (Some(owner), name),
        _ => (None, text),
    };
    let name =
        name.split_once('<').filter(|_| !name.contains("operator")).map_or(name, |(name, _)| name);
    let words: Vec<_> = name.trim_matches(['`', '"', '\'']).split_whitespace().collect();
    let name = words.join(" ");
    (!name.is_empty() && !name.contains(char::is_control)).then_some((owner, name))
}

/// What `a::{b as c, d::*}` imports: paths, each with the name that it gets or `None` for all of it.
pub(super) fn imported(text: &str) -> Vec<(Path, Option<String>)> {
    let (mut found, mut path, mut starts) = (Vec::new(), Path::new(), vec![0]);
    let (mut alias, mut is_aliased, mut is_all) = (None, false, false);
    let marks = text.split_inclusive(|c| !is_letter(c)).chain([","]).take(20_000);
    for piece in marks {
        let (word, mark) = piece.split_at(piece.find(|c| !is_letter(c)).unwrap_or(piece.len()));
        let start = starts.last().copied().unwrap_or(0);
        match word {
            "" => {}
            "as" => is_aliased = true,
            "use" | "import" | "function" | "const" if mark == " " && path.len() == start => {}
            _ if is_aliased => alias = Some(word.to_owned()),
            _ if path.len() < 64 => path.push(word.to_owned()),
            _ => {}
        }
        is_all |= mark == "*";
        if mark == "{" {
            starts.push(path.len());
        } else if matches!(mark, "," | "}") {
            if path.len() > start || is_all {
                let is_itself = path.len() > 1 && path.last().is_some_and(|last| last == "self");
                let whole = path[..path.len() - usize::from(is_itself)].to_vec();
                let name = alias.take().or_else(|| whole.last().cloned()).filter(|_| !is_all);
                found.push((whole, name));
            }
            starts.truncate(starts.len() - usize::from(mark == "}" && starts.len() > 1));
            path.truncate(starts.last().copied().unwrap_or(0));
            (is_aliased, is_all) = (false, false);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::{defined, imported, path, type_path};

    #[test]
    fn a_name_is_read_in_each_spelling_and_an_expression_is_not() {
        for text in ["a.b", "a::<T>::b", "a<T<U>>::b<V>", "a?.b", "a\n  ->b", "a\\b", "a!!.b"] {
            assert_eq!(path(text).unwrap(), ["a", "b"], "{text}");
        }
        for text in ["a().b", "a[0].b", "(a).b", "a.", "a<b", ""] {
            assert_eq!(path(text), None, "{text}");
        }
        for text in
            ["&'a mut Cart<T>", ": Cart", "*Cart[T]", "?Cart", "Cart?", "struct Cart", "'Cart'"]
        {
            assert_eq!(type_path(text).unwrap(), ["Cart"], "{text}");
        }
        let (owner, name) = defined("a::B<T>::operator <<").unwrap();
        assert_eq!((owner.unwrap().join("."), name.as_str()), ("a.B".into(), "operator <<"));
    }

    #[test]
    fn a_tree_of_imports_is_flattened() {
        let flat = |text| {
            let show = |(path, name): (Vec<_>, Option<String>)| {
                format!("{}={}", name.as_deref().unwrap_or("*"), path.join("."))
            };
            imported(text).into_iter().map(show).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(flat("a::{self, b as c, d::{e, *}, f,}"), "a=a c=a.b e=a.d.e *=a.d f=a.f");
        assert_eq!(flat("use function A\\b, C\\{D as E};"), "b=A.b E=C.D");
        assert_eq!(flat("import a.b.*"), "*=a.b");
    }
}
