//! Learns an artifact's size, checksum and kind as its bytes pass.

use sha2::{Digest, Sha256};

#[derive(Debug, Clone, Copy)]
pub(super) struct Measured {
    pub size: u64,
    pub sha256: [u8; 32],
    /// UTF-8, with no NUL.
    pub is_text: bool,
}

#[derive(Default)]
pub(super) struct Meter {
    pub size: u64,
    hasher: Sha256,
    binary: bool,
    /// The start of a character that the last chunk ended in.
    unfinished: Vec<u8>,
}

impl Meter {
    pub fn add(&mut self, mut chunk: &[u8]) {
        self.size += chunk.len() as u64;
        self.hasher.update(chunk);
        self.binary = self.binary || memchr::memchr(0, chunk).is_some();
        while !self.binary && !chunk.is_empty() {
            // An unfinished character is completed a byte at a time, to avoid copying the chunk.
            let mut started = std::mem::take(&mut self.unfinished);
            let (now, later) = chunk.split_at(if started.is_empty() { chunk.len() } else { 1 });
            let text = if started.is_empty() {
                now
            } else {
                started.extend(now);
                &started
            };
            if let Err(error) = str::from_utf8(text) {
                self.binary = error.error_len().is_some();
                self.unfinished = text[error.valid_up_to()..].iter().copied().take(3).collect();
            }
            chunk = later;
        }
    }

    pub fn finish(self) -> Measured {
        let is_text = !self.binary && self.unfinished.is_empty();
        Measured { size: self.size, sha256: self.hasher.finalize().into(), is_text }
    }
}

#[cfg(test)]
mod tests {
    use super::Meter;

    #[test]
    fn text_is_recognised_however_it_is_cut_into_chunks() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut texts = 0;
        for _ in 0..5_000 {
            let text: String = (0..random.u8(0..8))
                .map(|_| random.choice(['a', 'é', '会', '😀']).unwrap())
                .collect();
            let mut bytes = text.into_bytes();
            match random.u8(0..4) {
                0 => bytes.insert(
                    random.usize(0..=bytes.len()),
                    random.choice([0, 0x80, 0xe4, 0xff]).unwrap(),
                ),
                1 => drop(bytes.pop()),
                _ => {}
            }
            let mut meter = Meter::default();
            bytes.chunks(random.usize(1..6)).for_each(|chunk| meter.add(chunk));
            let expected = str::from_utf8(&bytes).is_ok() && !bytes.contains(&0);
            assert_eq!(meter.finish().is_text, expected, "{bytes:?}");
            texts += usize::from(expected);
        }
        assert!((2_000..4_000).contains(&texts));
    }
}
