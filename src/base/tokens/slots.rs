//! The vocabulary's hash table, which `build.rs` fills. From the top, a slot has 17 bits of its token's
//! hash, 8 of its length, 21 of its text's place and 18 of its rank. An empty one is 0.

pub const COUNT: usize = 400_000;
pub const RANK_BITS: u32 = 18;
pub const MARK_SHIFT: u32 = 39;

/// The slots in which a token may be, in order, and the top of its slot.
pub fn search(token: &[u8]) -> (impl Iterator<Item = usize> + use<>, u64) {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    for byte in token {
        hash = (hash ^ *byte as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    }
    let first = (((hash >> 32) * COUNT as u64) >> 32) as usize;
    ((first..COUNT).chain(0..first), (hash << 8 | token.len() as u64) << MARK_SHIFT)
}
