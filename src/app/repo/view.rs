//! Showing a page's lines with their numbers. An agent without the checkout has no other way to them.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::workshop::{Host, Workshop};
use crate::base::tokens;
use crate::records::sessions::SessionId;
use crate::{Error, ErrorCode, RawJson, Result};

/// Lines on each side of an edit in a snippet, and its most lines and characters on one.
const AROUND: usize = 4;
const SNIPPET_LINES: usize = 40;
const LINE_CHARS: usize = 300;
const PAGE_TOKENS: usize = 3_800;

/// Reads a page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadDocFile {
    /// The session that analyze_repo returned.
    pub session_id: SessionId,
    /// The page's name in the output folder.
    pub filename: String,
    /// The next_offset of the part before.
    pub offset: Option<u32>,
    /// The user to act for.
    pub user_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct PageText {
    pub filename: String,
    /// Of the whole page.
    pub lines: usize,
    /// Each line after its number and a tab.
    pub content: String,
    /// The byte at which the next part starts, if there is one.
    pub next_offset: Option<usize>,
}

/// From 0.
pub(super) fn line_of(content: &str, at: usize) -> usize {
    memchr::memchr_iter(b'\n', &content.as_bytes()[..at.min(content.len())]).count()
}

fn numbered((index, line): (usize, &str)) -> String {
    format!("{}\t{line}\n", index + 1)
}

pub(super) fn snippet(content: &str, edited: Range<usize>) -> String {
    let (first, last) = (
        line_of(content, edited.start).saturating_sub(AROUND),
        line_of(content, edited.end) + AROUND,
    );
    let short = |(index, line): (usize, &str)| match line.char_indices().nth(LINE_CHARS) {
        Some((end, _)) => numbered((index, &format!("{}…", &line[..end]))),
        None => numbered((index, line)),
    };
    content.lines().enumerate().take(last + 1).skip(first).take(SNIPPET_LINES).map(short).collect()
}

pub(super) fn no_page() -> Error {
    Error::about(ErrorCode::NotFound, "filename", "is no page yet; make it with write_doc_file")
}

impl Host<'_> {
    pub async fn read_doc_file(self, request: ReadDocFile) -> Result<PageText> {
        let workshop = Workshop::open(self, request.session_id, &request.user_id).await?;
        let (filename, offset) =
            (workshop.page_name(&request.filename)?, request.offset.unwrap_or(0) as usize);
        let page = workshop.desk().read(&filename).await?.ok_or_else(no_page)?;
        let rest = page.get(offset..).ok_or_else(|| {
            Error::invalid("offset", "is no next_offset of this page; omit it to start again")
        })?;
        let first = line_of(&page, offset);
        let show = |part: &str| (first..).zip(part.lines()).map(numbered).collect::<String>();
        let mut part =
            tokens::longest_start(rest, PAGE_TOKENS, |part| RawJson::encode(&show(part)).into())
                .unwrap_or_default();
        if let Some(end) = part.rfind('\n').filter(|_| part.len() < rest.len()) {
            part = &part[..=end];
        }
        let next_offset = (part.len() < rest.len()).then_some(offset + part.len());
        Ok(PageText { filename, lines: page.lines().count(), content: show(part), next_offset })
    }
}
