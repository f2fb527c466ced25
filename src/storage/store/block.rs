//! Several stored embeddings in one value: a codec byte, and then for each its number in 8 bytes, its
//! length in 4 and itself.

use std::collections::BTreeMap;

use bytes::{Buf, BufMut, Bytes};

use super::codec::PLAIN;

pub(crate) fn pack<'a>(embeddings: impl IntoIterator<Item = (&'a u64, &'a Bytes)>) -> Vec<u8> {
    let mut packed = vec![PLAIN];
    for (number, embedding) in embeddings {
        packed.put_u64(*number);
        packed.put_u32(embedding.len() as u32);
        packed.extend_from_slice(embedding);
    }
    packed
}

pub(crate) fn unpack(mut packed: Bytes) -> Option<BTreeMap<u64, Bytes>> {
    let mut block = Some(BTreeMap::new()).filter(|_| packed.try_get_u8() == Ok(PLAIN))?;
    while !packed.is_empty() {
        let (number, length) = (packed.try_get_u64().ok()?, packed.try_get_u32().ok()? as usize);
        block.insert(number, (length <= packed.len()).then(|| packed.split_to(length))?);
    }
    Some(block)
}
