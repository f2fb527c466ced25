//! An embedding as it is stored and compared.
//!
//! | Bytes | Holds |
//! |---|---|
//! | 1 | codec |
//! | 8 | a hash of the model's name |
//! | 8 | a hash of the text |
//! | 4 | the scale, as a big-endian float |
//! | any | a signed byte for each dimension; none if the model refused the text |
//!
//! The bytes times the scale have a length of 1.

use crate::base::hash::digest;
use crate::storage::store::codec::PLAIN;

pub(crate) type ModelId = [u8; 8];
pub(crate) type TextHash = [u8; 8];

pub(crate) fn text_hash(text: &str) -> TextHash {
    digest(&[text.as_bytes()])
}

pub(crate) struct Vector {
    scale: f32,
    values: Box<[i8]>,
}

impl Vector {
    pub(super) fn pack(model: ModelId, text: TextHash, values: &[f32]) -> Vec<u8> {
        let (scale, steps) = quantized(values, i8::MAX.into());
        let head = [&[PLAIN][..], &model, &text, &scale.to_be_bytes()].concat();
        head.into_iter().chain(steps.into_iter().map(|step| step as i8 as u8)).collect()
    }

    /// `None` unless it is this model's, of this text.
    pub fn unpack(packed: &[u8], model: ModelId, text: TextHash) -> Option<Self> {
        let rest = packed.strip_prefix(&[PLAIN])?.strip_prefix(&model)?.strip_prefix(&text)?;
        let (scale, values) = rest.split_first_chunk()?;
        let scale = Some(f32::from_be_bytes(*scale)).filter(|scale| scale.is_finite())?;
        Some(Self { scale, values: values.iter().map(|byte| *byte as i8).collect() })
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

    pub fn cosine(&self, other: &Vector) -> Option<f32> {
        let product = |(a, b): (&i16, &i8)| i32::from(*a) * i32::from(*b);
        let sum = || self.values.iter().zip(&other.values).map(product).fold(0, i32::wrapping_add);
        (self.values.len() == other.values.len()).then(|| sum() as f32 * self.scale * other.scale)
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
    use super::{Probe, Vector};

    #[test]
    fn a_stored_vector_keeps_its_angles_and_belongs_to_one_model_and_text() {
        let mut random = fastrand::Rng::with_seed(7);
        for dimensions in [3, 384, Probe::MOST_DIMENSIONS] {
            let mut draw = || (0..dimensions).map(|_| random.f32() * 9.0 - 3.0).collect::<Vec<_>>();
            let (a, b) = (draw(), draw());
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let exact = dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt();
            let packed = Vector::pack([1; 8], [2; 8], &b);
            let cosine = Probe::new(&a).cosine(&Vector::unpack(&packed, [1; 8], [2; 8]).unwrap());
            assert!((cosine.unwrap() - exact).abs() < 0.004, "{cosine:?} {exact}");
            assert!(Vector::unpack(&packed, [9; 8], [2; 8]).is_none());
            assert!(Vector::unpack(&packed, [1; 8], [9; 8]).is_none());
        }
    }
}
