//! Cuts a stream of bytes into lines, in bounded memory.

use bytes::{Bytes, BytesMut};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;

use crate::base::text::mark_length;
use crate::{Error, ErrorCode, Result};

/// A text of control characters takes six times its size as JSON.
pub(crate) const LINE_BYTES: usize = 32 << 20;
/// Between two values. A small file can unpack to gigabytes of that.
pub(crate) const BLANK_BYTES: usize = 1 << 20;

pub(crate) struct Lines<'a> {
    body: BoxStream<'a, Result<Bytes>>,
    waiting: BytesMut,
    ended: bool,
    /// Of the line that was read last.
    pub number: u64,
}

impl<'a> Lines<'a> {
    pub fn new(body: BoxStream<'a, Result<Bytes>>) -> Self {
        Self { body, waiting: BytesMut::new(), ended: false, number: 0 }
    }

    /// The next that is not blank, without a byte-order mark.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        let mut blank = 0;
        while let Some(line) = self.cut().await? {
            let text = line[mark_length(&line)..].trim_ascii();
            if !text.is_empty() {
                return Ok(Some(line.slice_ref(text)));
            }
            blank += line.len();
            if blank > BLANK_BYTES {
                return Err(Error::new(
                    ErrorCode::TooLarge,
                    "It follows more than 1 MiB of blank lines.",
                ));
            }
        }
        Ok(None)
    }

    async fn cut(&mut self) -> Result<Option<Bytes>> {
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
}
