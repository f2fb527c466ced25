//! How a record's bytes are packed. Each starts with one of these codec bytes.

use std::borrow::Cow;
use std::cell::RefCell;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zstd::bulk::{Compressor, Decompressor};

use crate::base::limits::BODY_BYTES;
use crate::{Error, RawJson, Result};

pub(crate) const PLAIN: u8 = 0;
const ZSTD: u8 = 1;

/// Shorter values hardly shrink.
const WORTH_TRYING: usize = 192;

thread_local! {
    // Making a context costs more than packing a typical turn.
    static PACKER: RefCell<Option<Compressor<'static>>> = RefCell::new(Compressor::new(1).ok());
    static UNPACKER: RefCell<Option<Decompressor<'static>>> = RefCell::new(Decompressor::new().ok());
}

/// The codec that stores `bytes` smallest, and the result.
pub(crate) fn compress(bytes: &[u8]) -> (u8, Cow<'_, [u8]>) {
    let packed = (bytes.len() >= WORTH_TRYING)
        .then(|| PACKER.with_borrow_mut(|packer| packer.as_mut()?.compress(bytes).ok()))
        .flatten();
    match packed {
        Some(packed) if packed.len() < bytes.len() => (ZSTD, Cow::Owned(packed)),
        _ => (PLAIN, Cow::Borrowed(bytes)),
    }
}

/// The text in `packed`; `None` if the codec is unknown or the bytes are not its output.
pub(crate) fn decompress(codec: u8, packed: &[u8]) -> Option<String> {
    let bytes = match codec {
        PLAIN => packed.to_vec(),
        ZSTD => {
            let size = zstd::zstd_safe::get_frame_content_size(packed).ok()??;
            let size = usize::try_from(size).ok().filter(|size| *size <= BODY_BYTES)?;
            UNPACKER.with_borrow_mut(|unpacker| unpacker.as_mut()?.decompress(packed, size).ok())?
        }
        _ => return None,
    };
    String::from_utf8(bytes).ok()
}

/// A whole stored value: the codec byte, then the text.
pub(crate) fn pack(text: &str) -> Vec<u8> {
    let (codec, packed) = compress(text.as_bytes());
    [&[codec], &*packed].concat()
}

pub(crate) fn unpack(value: &[u8]) -> Option<String> {
    let (codec, packed) = value.split_first()?;
    decompress(*codec, packed)
}

pub(crate) fn pack_json(value: &impl Serialize) -> Vec<u8> {
    pack(RawJson::encode(value).as_str())
}

/// `what` names the value in the error if it cannot be read.
pub(crate) fn unpack_json<T: DeserializeOwned>(value: &[u8], what: &str) -> Result<T> {
    let decoded = unpack(value).and_then(|json| serde_json::from_str(&json).ok());
    decoded.ok_or_else(|| Error::unreadable(what))
}
