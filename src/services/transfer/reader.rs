//! Reads the lines of an export.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::Stream;
use futures_util::stream::{self, BoxStream};

use super::line::Line;
use crate::base::cpu;
use crate::base::json::{Lines, complaint};
use crate::{Error, ErrorCode, Result};

pub(super) struct Reader<'a> {
    pub lines: Lines<'a>,
    /// A line that is to be read again.
    pub unread: Option<Line>,
}

pub(super) fn invalid(problem: impl Into<String>) -> Error {
    Error::new(ErrorCode::Invalid, problem)
}

impl<'a> Reader<'a> {
    pub fn new(body: BoxStream<'a, Result<Bytes>>) -> Self {
        Self { lines: Lines::new(body), unread: None }
    }

    pub async fn next(&mut self) -> Result<Option<Line>> {
        if self.unread.is_some() {
            return Ok(self.unread.take());
        }
        let Some(text) = self.lines.next().await? else { return Ok(None) };
        cpu::run(text.len(), move || parse(&text)).await.map(Some)
    }

    /// The lines of an artifact's bytes, up to its size. Another line is left to be read again.
    pub fn bytes(&mut self, size: u64) -> impl Stream<Item = Result<Bytes>> + Send {
        stream::try_unfold((self, size), |(reader, left)| async move {
            if left == 0 {
                return Ok(None);
            }
            let piece = match reader.next().await? {
                Some(Line::Bytes(text)) => {
                    BASE64_STANDARD.decode(text).map_err(|_| invalid("It is no base64."))?
                }
                other => {
                    reader.unread = other;
                    return Err(invalid("The artifact before it lacks some of its bytes."));
                }
            };
            let left = left
                .checked_sub(piece.len() as u64)
                .ok_or_else(|| invalid("It takes an artifact past its size."))?;
            Ok(Some((piece.into(), (reader, left))))
        })
    }
}

fn parse(text: &[u8]) -> Result<Line> {
    serde_json::from_slice(text).map_err(|error| {
        let hint = match text {
            [0x1f, 0x8b, ..] | [0x28, 0xb5, ..] => "decompress the file first".into(),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "save the file as UTF-8".into(),
            _ => complaint(&error),
        };
        invalid(format!("It is no line of an export, which has one JSON object on each: {hint}."))
    })
}
