//! An embedding as it is stored and compared.
//!
//! | Bytes | Holds |
//! |---|---|
//! | 1 | codec |
//! | 8 | a hash of the model's name |
//! | 8 | a hash of the text |
//! | 4 | the scale, as a big-endian float |
//! | any | a signed byte for each dimension; zeros or none if the model refused the text |
//!
//! The last two come once for each of the text's passages. The bytes times the scale have a length of 1.

use crate::base::hash::digest;
use crate::storage::store::codec::PLAIN;

pub(crate) type ModelId = [u8; 8];
pub(crate) type TextHash = [u8; 8];

/// About the 512 tokens that e5 reads.
pub(super) const TEXT_BYTES: usize = 2_000;
const MOST_PASSAGES: usize = 16;

/// Format version 1 embedded only a long text's start, so that one's hash differs.
pub(crate) fn text_hash(text: &str) -> TextHash {
    digest(&[text.as_bytes(), b"in passages"][..1 + usize::from(text.len() > TEXT_BYTES)])
}

/// The stretches of a text that get a vector each. They are of one size, and end at spaces where they can.
pub(crate) fn passages(text: &str) -> impl Iterator<Item = &str> {
    const WORD_BYTES: usize = 40;
    let count =
        if text.len() > TEXT_BYTES { text.len().div_ceil(TEXT_BYTES - 2 * WORD_BYTES) } else { 1 };
    let cut = move |number: usize| {
        let at = text.floor_char_boundary(number * text.len() / count);
        let space = text.as_bytes()[at..].iter().take(WORD_BYTES).position(u8::is_ascii_whitespace);
        at + space.filter(|_| number > 0).unwrap_or(0)
    };
    (0..count.min(MOST_PASSAGES)).map(move |number| &text[cut(number)..cut(number + 1)])
}

/// The scale and the bytes of each passage.
pub(crate) struct Vector(Box<[u8]>);

impl Vector {
    pub(super) fn pack(
        model: ModelId,
        text: TextHash,
        passages: impl IntoIterator<Item = Vec<f32>>,
        dimensions: usize,
    ) -> Vec<u8> {
        let mut packed = [&[PLAIN][..], &model, &text].concat();
        for values in passages {
            let (scale, mut steps) = quantized(&values, i8::MAX.into());
            steps.resize(dimensions, 0);
            packed.extend(if values.is_empty() { 0.0 } else { scale }.to_be_bytes());
            packed.extend(steps.into_iter().map(|step| step as i8 as u8));
        }
        packed
    }

    /// `None` unless it is this model's, of this text.
    pub fn unpack(packed: &[u8], model: ModelId, text: TextHash) -> Option<Self> {
        let rest = packed.strip_prefix(&[PLAIN])?.strip_prefix(&model)?.strip_prefix(&text)?;
        (!rest.is_empty()).then(|| Self(rest.into()))
    }
}

/// A query's vector.
pub(crate) struct Probe {
    scale: f32,
    values: Vec<i16>,
}

impl Probe {
    /// With these many steps, a sum over the most dimensions still fits 32 bits.
    const STEPS: f32 = 2_000.0;
    pub(super) const MOST_DIMENSIONS: usize = 8_192;

    pub(super) fn new(values: &[f32]) -> Self {
        let (scale, values) = quantized(values, Self::STEPS);
        Self { scale, values }
    }

    /// Which passage is nearest, and its cosine.
    pub fn nearest(&self, other: &Vector) -> Option<(usize, f32)> {
        let cosine = |(at, passage): (usize, &[u8])| {
            let (scale, values) = passage.split_first_chunk()?;
            let scale = Some(f32::from_be_bytes(*scale)).filter(|scale| scale.is_normal())?;
            let product = |(a, b): (&i16, &u8)| i32::from(*a) * i32::from(*b as i8);
            let sum = self.values.iter().zip(values).map(product).fold(0, i32::wrapping_add);
            Some((at, sum as f32 * self.scale * scale))
        };
        let passages = other.0.chunks_exact(4 + self.values.len()).enumerate();
        passages.filter_map(cosine).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

fn quantized(values: &[f32], steps: f32) -> (f32, Vec<i16>) {
    let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    let whole: Vec<_> =
        values.iter().map(|value| (value / largest * steps).round() as i16).collect();
    let length = whole.iter().map(|step| f32::from(*step).powi(2)).sum::<f32>().sqrt();
    (1.0 / length.max(1.0), whole)
}

#[cfg(test)]
mod tests {
    use super::{Probe, TEXT_BYTES, Vector, passages};

    #[test]
    fn passages_are_short_and_together_are_the_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let letters = random.choice([&["会"][..], &["word ", "é", "\n"], &["a"]]).unwrap();
            let text: String =
                (0..random.usize(..6_000)).map(|_| *random.choice(letters).unwrap()).collect();
            assert!(passages(&text).all(|passage| passage.len() <= TEXT_BYTES));
            assert_eq!(String::from_iter(passages(&text)), text);
        }
    }

    #[test]
    fn a_stored_vector_keeps_its_angles_and_belongs_to_one_model_and_text() {
        let mut random = fastrand::Rng::with_seed(7);
        for dimensions in [3, 384, Probe::MOST_DIMENSIONS] {
            let mut draw = || (0..dimensions).map(|_| random.f32() * 9.0 - 3.0).collect::<Vec<_>>();
            let (a, b) = (draw(), draw());
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let exact = dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt();
            let packed = Vector::pack([1; 8], [2; 8], [Vec::new(), b], dimensions);
            let (at, cosine) =
                Probe::new(&a).nearest(&Vector::unpack(&packed, [1; 8], [2; 8]).unwrap()).unwrap();
            assert!(at == 1 && (cosine - exact).abs() < 0.004, "{cosine:?} {exact}");
            assert!(Vector::unpack(&packed, [9; 8], [2; 8]).is_none());
            assert!(Vector::unpack(&packed, [1; 8], [9; 8]).is_none());
        }
    }
}
