//! From a file's bytes to UTF-8.

use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub(super) const ZIP: &[u8] = b"PK\x03\x04";

/// The first bytes of a stream, and the stream with them still in it.
pub(super) fn peek(stream: &mut dyn Read, count: u64) -> io::Result<(Vec<u8>, impl Read)> {
    let mut start = Vec::new();
    stream.take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(stream)))
}

/// Undoes zstd or gzip, and follows a byte-order mark. Bytes that are not UTF-8 pass as they are.
pub(super) fn decoded(stream: &mut dyn Read) -> io::Result<impl Read> {
    let (start, stream) = peek(stream, 4)?;
    let plain: Box<dyn Read> = match start[..] {
        [0x28, 0xb5, 0x2f, 0xfd] => Box::new(zstd::Decoder::new(stream)?),
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(stream)),
        _ => Box::new(stream),
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain))
}
