//! A user's message, whose content is a text or a list of blocks.

use serde_json::value::RawValue;

use crate::RawJson;
use crate::app::capture::persons_words;
use crate::base::json::{self, Object};

/// The content without what the editor has put there. `None` if that was all.
pub(super) fn persons_own(content: &RawValue) -> Option<RawJson> {
    let Some(blocks) = json::array(content) else {
        return match json::string(content) {
            Some(text) => persons_words(&text).map(|words| RawJson::encode(&words)),
            None => Some(RawJson::encode(content)),
        };
    };
    let own = |block: &RawValue| match Object::of(block)
        .and_then(|block| block.string("text").zip(Some(block)))
    {
        // Codex puts these around a picture.
        Some((text, _))
            if text == "</image>" || text == "<image>" || text.starts_with("<image name=[") =>
        {
            None
        }
        Some((text, block)) => Some(block.with("text", &persons_words(&text)?).to_json()),
        None => Some(RawJson::encode(block)),
    };
    let blocks = Vec::from_iter(blocks.into_iter().filter_map(own));
    (!blocks.is_empty()).then(|| RawJson::encode(&blocks))
}

pub(super) fn text(content: &RawValue) -> String {
    let blocks = json::array(content).unwrap_or_default().into_iter();
    let texts = blocks.filter_map(|block| Object::of(block)?.string("text"));
    Vec::from_iter(json::string(content).into_iter().chain(texts)).join("\n")
}

pub(super) fn is_of_kind(block: &RawValue, kind: &str) -> bool {
    Object::of(block).and_then(|block| block.string("type")).is_some_and(|own| own == kind)
}
