//! Cuts a stream of bytes into lines, in bounded memory.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, TryStreamExt};

use super::line::Line;
use crate::error::excerpt;
use crate::{Error, ErrorCode, Result, cpu};

/// A summary of control characters takes six times its size as JSON.
const LINE_BYTES: usize = 32 << 20;

pub(super) struct Reader<'a> {
    body: BoxStream<'a, Result<Bytes>>,
    waiting: BytesMut,
    ended: bool,
    /// Of the line that was read last.
    pub number: u64,
    /// A line that is to be read again.
    pub unread: Option<Line>,
}

pub(super) fn invalid(problem: impl Into<String>) -> Error {
    Error::new(ErrorCode::Invalid, problem)
}

impl<'a> Reader<'a> {
    pub fn new(body: BoxStream<'a, Result<Bytes>>) -> Self {
        Self { body, waiting: BytesMut::new(), ended: false, number: 0, unread: None }
    }

    pub async fn next(&mut self) -> Result<Option<Line>> {
        while self.unread.is_none() {
            let Some(text) = self.next_text().await? else { return Ok(None) };
            self.unread = cpu::run(text.len(), move || parse(&text)).await?;
        }
        Ok(self.unread.take())
    }

    async fn next_text(&mut self) -> Result<Option<Bytes>> {
        let mut searched = 0;
        self.number += 1;
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.waiting[searched..]) {
                return Ok(Some(self.waiting.split_to(searched + end + 1).freeze()));
            }
            searched = self.waiting.len();
            if self.ended {
                return Ok((searched > 0).then(|| self.waiting.split().freeze()));
            }
            if searched > LINE_BYTES {
                return Err(Error::new(ErrorCode::TooLarge, "It is longer than 32 MiB."));
            }
            match self.body.try_next().await? {
                Some(chunk) => self.waiting.extend_from_slice(&chunk),
                None => self.ended = true,
            }
        }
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

/// `None` for a blank line.
fn parse(text: &[u8]) -> Result<Option<Line>> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).trim_ascii();
    if text.is_empty() {
        return Ok(None);
    }
    serde_json::from_slice(text).map(Some).map_err(|error| {
        let hint = match text {
            [0x1f, 0x8b, ..] | [0x28, 0xb5, ..] => "decompress the file first".into(),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "save the file as UTF-8".into(),
            _ => excerpt(error.to_string().split(" at line ").next().unwrap_or_default()),
        };
        invalid(format!("It is no line of an export, which has one JSON object on each: {hint}."))
    })
}
