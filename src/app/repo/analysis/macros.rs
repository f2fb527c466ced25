//! Hides the macros that C and C++ put into declarations, at which a parser would lose the definition.

use std::sync::LazyLock;

use regex::bytes::Regex;

static MACRO: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let in_a_class =
        r"\b(?:class|struct)\s+([A-Z][A-Z0-9_]+)\s+(?<name>\w+)\s*(?:final\b|\{|:[^:])";
    let before_a_type = r"^([A-Z][A-Z0-9_]*_(?:API|EXPORT|EXTERN|FUNC|INLINE))\s+\w+[ *]+\w";
    Regex::new(&format!(r"(?m-u){in_a_class}|{before_a_type}|^[ \t]*(Q_OBJECT|Q_GADGET)\b")).ok()
});

/// The text with spaces in their place, so that no offset changes.
pub(super) fn hidden(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for found in MACRO.iter().flat_map(|pattern| pattern.captures_iter(text.as_bytes())) {
        let is_the_name = found.name("name").is_some_and(|name| name.as_bytes() == b"final");
        if let Some(word) = found.iter().skip(1).flatten().next().filter(|_| !is_the_name) {
            bytes[word.range()].fill(b' ');
        }
    }
    bytes
}
