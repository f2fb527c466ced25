//! Hashes of names. They decide partitions, index entries, folders and ids, so they are part of the
//! stored format.

use sha2::{Digest, Sha256};

/// The first `N` bytes of the SHA-256 of `parts`, each preceded by its length in 8 bytes.
pub(crate) fn digest<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    start_of(hasher)
}

pub(crate) fn start_of<const N: usize>(hasher: Sha256) -> [u8; N] {
    let hash = hasher.finalize();
    std::array::from_fn(|i| hash[i])
}

#[cfg(test)]
mod tests {
    use super::digest;

    #[test]
    fn a_digest_is_that_of_version_1() {
        assert_eq!(hex::encode(digest::<8>(&[b"ab", b"c"])), "601d5476e2ccfe2c");
    }
}
