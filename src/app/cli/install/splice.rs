//! Gives a JSON file's text with one member more or less. Removing undoes adding, whatever the layout.

use jsonc_parser::cst::{CstNewlineKind, CstNode};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Serializer, Value};

fn texts(nodes: &[CstNode]) -> Vec<String> {
    nodes.iter().map(ToString::to_string).collect()
}

fn is_blank(node: &CstNode) -> bool {
    node.is_whitespace() || node.is_newline()
}

/// The whole file, with `text` in the place of `node`.
fn replaced(node: &CstNode, text: String) -> String {
    let Some(parent) = node.parent() else { return text };
    let mut parts = texts(&parent.children());
    parts[node.child_index()] = text;
    replaced(&parent.into(), parts.concat())
}

/// The member comes last, on lines of its own, and the space before the closing bracket stays as it is.
pub(super) fn added(container: &CstNode, name: Option<&str>, value: &Value) -> String {
    let (root, children) = (container.root_node(), container.children());
    let step =
        root.as_ref().and_then(|root| root.single_indent_text()).unwrap_or_else(|| "  ".into());
    let is_windows =
        root.is_some_and(|root| root.newline_kind() == CstNewlineKind::CarriageReturnLineFeed);
    let depth = container.ancestors().filter(|above| above.is_object() || above.is_array()).count();
    let mut pretty = Vec::new();
    let formatter = PrettyFormatter::with_indent(step.as_bytes());
    let _ = value.serialize(&mut Serializer::with_formatter(&mut pretty, formatter));
    let name = name.map(|name| format!("{}: ", Value::from(name))).unwrap_or_default();
    let line = format!("{}\n{}", if is_windows { "\r" } else { "" }, step.repeat(depth + 1));
    let mut member = format!("\n{name}{}", String::from_utf8_lossy(&pretty)).replace('\n', &line);
    let mut parts = texts(&children);
    match container.children_exclude_trivia_and_tokens().last() {
        Some(last) if last.trailing_comma().is_some() => member.push(','),
        Some(last) => parts[last.child_index()].push(','),
        None => {}
    }
    let end = children[..children.len() - 1].iter().rposition(|child| !is_blank(child));
    parts[end.unwrap_or(0)] += &member;
    replaced(container, parts.concat())
}

/// A list or an object that is left with only a line break goes too, since `added` made it. One that was
/// there as `[]` or `{}` is left so.
pub(super) fn removed(member: &CstNode) -> String {
    let Some(container) = member.parent() else { return String::new() };
    let mut parts = texts(&container.children());
    let comma = member.trailing_comma().map(CstNode::from);
    // Without the break before it, what follows on its line would join a comment.
    let last = comma.as_ref().unwrap_or(member);
    let follows_comment = member
        .previous_siblings()
        .find(|node| !is_blank(node))
        .is_some_and(|node| node.to_string().starts_with("//"));
    let ends_line = last
        .next_siblings()
        .find(|node| !node.is_whitespace())
        .is_some_and(|node| node.is_newline());
    let space = member
        .previous_siblings()
        .take_while(|node| is_blank(node) && (ends_line || !follows_comment));
    let comma = comma.or_else(|| member.previous_siblings().find(CstNode::is_comma));
    for node in space.chain(comma).chain([member.clone()]) {
        parts[node.child_index()].clear();
    }
    let text = parts.concat();
    match container.parent() {
        Some(field)
            if field.is_object_prop()
                && text.contains('\n')
                && text[1..text.len() - 1].trim().is_empty() =>
        {
            removed(&field.into())
        }
        _ => replaced(&container.into(), text),
    }
}
