//! Where a definition's source starts, and what is said about it there.

use tree_sitter::Node;

use super::languages::Language;
use super::marks::text_of;

const LONGEST_DOCSTRING: usize = 8_000;

/// The first and the last node of a definition, with its decorators, attributes and keywords.
pub(super) fn extent<'a>(
    language: &Language,
    mut node: Node<'a>,
    text: &str,
) -> (Node<'a>, Node<'a>) {
    while let Some(around) =
        node.parent().filter(|around| language.wrappers.contains(&around.kind()))
    {
        // Go's two kinds of type may stand in one group.
        let kind =
            |node: Node<'a>| if node.kind() == "type_alias" { "type_spec" } else { node.kind() };
        let has_another = |next: fn(&Node<'a>) -> Option<Node<'a>>| {
            let mut siblings = std::iter::successors(next(&node), next).take(200);
            siblings.find(|sibling| !sibling.is_extra()).map(kind) == Some(kind(node))
        };
        if has_another(Node::prev_named_sibling) || has_another(Node::next_named_sibling) {
            break;
        }
        node = around;
    }
    let is_attribute = |before: &Node<'_>| {
        matches!(before.kind(), "attribute_item" | "decorator")
            && !text_of(*before, text).starts_with("#!")
    };
    let attributes =
        std::iter::successors(Some(node), |node| node.prev_named_sibling().filter(is_attribute));
    (attributes.take(64).last().unwrap_or(node), node)
}

/// The comments on the lines just above, without their marks.
pub(super) fn above(first: Node<'_>, text: &str) -> Option<String> {
    let (mut comments, mut node) = (Vec::new(), first);
    // Python's grammar puts a comment above a block's first statement outside the block.
    while let Some(before) = node.prev_sibling().or_else(|| node.parent()?.prev_sibling())
        && before.kind().contains("comment")
        && comments.len() < 200
    {
        let own = text_of(before, text);
        let gap = text.get(before.start_byte() + own.trim_end().len()..node.start_byte())?;
        let line = text.get(..before.start_byte())?.trim_end_matches([' ', '\t']);
        let stands_alone = line.is_empty() || line.ends_with('\n');
        if gap.matches('\n').count() > 1
            || !stands_alone
            || own.starts_with("//!")
            || own.starts_with("#!")
        {
            break;
        }
        comments.push(own);
        node = before;
    }
    let unmarked = |comment: &str| {
        let marks: &[char] = if comment.starts_with("/*") { &['*'] } else { &['/', '#'] };
        let inside = comment.trim_end().trim_start_matches("/*").trim_end_matches("*/");
        let line = |line: &str| line.trim_start().trim_start_matches(marks).trim().to_owned();
        inside.lines().map(line).collect::<Vec<_>>().join("\n")
    };
    tidy(
        &comments
            .into_iter()
            .rev()
            .map(unmarked)
            .collect::<Vec<_>>()
            .join("\n")
            .replace("<summary>", "")
            .replace("</summary>", ""),
    )
}

/// A Python string without its quotes and its common indentation.
pub(super) fn unquoted(literal: &str) -> Option<String> {
    let quoted = literal.trim_start_matches(char::is_alphabetic);
    let inside = ["\"\"\"", "\'\'\'", "\"", "'"]
        .iter()
        .find_map(|quote| quoted.strip_prefix(quote)?.strip_suffix(quote))?;
    let depth = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = inside.lines().skip(1).filter(|line| !line.trim().is_empty()).map(depth).min();
    let lines = inside.lines().map(|line| &line[depth(line).min(common.unwrap_or(0))..]);
    tidy(&lines.collect::<Vec<_>>().join("\n"))
}

fn tidy(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| text[..text.floor_char_boundary(LONGEST_DOCSTRING)].to_owned())
}
