//! Keeps a tool's default reply small enough for a model's context, and marks what is left out.

use super::endpoint::Door;
use crate::json::Object;
use crate::threads::{ListedThread, ThreadContext, ThreadPage};
use crate::{Page, tokens};

/// A reply goes out twice, as structured content and as text, and both stay under 10,000 tokens.
const REPLY_TOKENS: usize = 4_200;
/// The share of `get_thread`'s reply that is turns.
pub(super) const TURNS_TOKENS: u64 = 2_800;
/// The share of each field that can be large.
const FIELD_TOKENS: usize = 300;
const HOW: &str = "call get_thread with max_tokens to read it whole";

pub(super) fn limit(door: Door) -> Option<usize> {
    (door == Door::Tool).then_some(REPLY_TOKENS)
}

pub(super) fn thread(thread: &mut ThreadContext, door: Door) {
    if door == Door::Tool {
        fields(thread, FIELD_TOKENS * 4);
    }
}

pub(super) fn page(page: &mut ThreadPage) {
    fields(&mut page.thread, FIELD_TOKENS);
    text(&mut page.summary, FIELD_TOKENS);
}

/// Also cuts the page short, if the caller did not say how long it should be.
pub(super) fn listing(page: &mut Page<ListedThread>, door: Door, by_default: bool) {
    if door != Door::Tool {
        return;
    }
    for item in &mut page.items {
        fields(&mut item.thread, FIELD_TOKENS);
    }
    let fitting = tokens::how_many_fit(&page.items, REPLY_TOKENS).max(1);
    if by_default && fitting < page.items.len() {
        page.items.truncate(fitting);
        page.next_cursor = page.items.last().map(|last| last.cursor.clone());
    }
}

fn fields(thread: &mut ThreadContext, share: usize) {
    text(&mut thread.title, FIELD_TOKENS / 2);
    for json in [&mut thread.initial_context, &mut thread.metadata].into_iter().flatten() {
        if !tokens::fits(json.as_str(), share) {
            let note = format!("{} bytes; {HOW}", json.as_str().len());
            *json = Object::default().with("left_out", &note).to_json();
        }
    }
}

fn text(text: &mut Option<String>, share: usize) {
    if let Some(text) = text.as_mut().filter(|text| !tokens::fits(text, share)) {
        let marked = |start: &str| format!("{start} […shortened; {HOW}]");
        let start = tokens::longest_start(text, share, marked).unwrap_or_default();
        *text = marked(start);
    }
}
