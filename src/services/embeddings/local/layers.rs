//! The two kinds of layer that BERT is made of, and their weights in a safetensors file.

use half::{bf16, f16};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array, Array1, Array2, Axis, Dimension, IntoDimension};
use rayon::prelude::*;
use safetensors::{Dtype, SafeTensors};

use super::Outcome;

pub(super) struct Weights<'a>(SafeTensors<'a>);

impl<'a> Weights<'a> {
    pub fn read(file: &'a [u8]) -> Outcome<Self> {
        Ok(Self(SafeTensors::deserialize(file)?))
    }

    pub fn get<Shape: IntoDimension>(
        &self,
        name: &str,
        shape: Shape,
    ) -> Outcome<Array<f32, Shape::Dim>> {
        let (tensor, shape) = (self.0.tensor(name)?, shape.into_dimension());
        if tensor.shape() != shape.slice() {
            return Err(format!("{name} has not the shape that config.json gives").into());
        }
        let (singles, halves) =
            (tensor.data().as_chunks().0.iter(), tensor.data().as_chunks().0.iter());
        let values = match tensor.dtype() {
            Dtype::F32 => singles.map(|bytes| f32::from_le_bytes(*bytes)).collect(),
            Dtype::F16 => halves.map(|bytes| f16::from_le_bytes(*bytes).to_f32()).collect(),
            Dtype::BF16 => halves.map(|bytes| bf16::from_le_bytes(*bytes).to_f32()).collect(),
            other => return Err(format!("{name} holds {other}, and not F32, F16 or BF16").into()),
        };
        Ok(Array::from_shape_vec(shape, values)?)
    }

    pub fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Outcome<Linear> {
        let weight = self.get(&format!("{name}.weight"), [outputs, inputs])?;
        Ok(Linear { weight, bias: self.get(&format!("{name}.bias"), outputs)? })
    }

    pub fn norm(&self, name: &str, size: usize, epsilon: f32) -> Outcome<Norm> {
        // Models that came from TensorFlow have other names for them.
        let is_old = self.0.tensor(&format!("{name}.gamma")).is_ok();
        let parts = if is_old { ["gamma", "beta"] } else { ["weight", "bias"] };
        let [weight, bias] = parts.map(|part| self.get(&format!("{name}.{part}"), size));
        Ok(Norm { weight: weight?, bias: bias?, epsilon })
    }
}

pub(super) struct Linear {
    weight: Array2<f32>,
    bias: Array1<f32>,
}

impl Linear {
    /// Each thread of the pool takes some of the outputs.
    pub fn forward(&self, inputs: &Array2<f32>) -> Array2<f32> {
        let mut outputs = Array2::zeros((inputs.nrows(), self.bias.len())) + &self.bias;
        let step = self.bias.len().div_ceil(rayon::current_num_threads()).max(1);
        let parts = outputs
            .axis_chunks_iter_mut(Axis(1), step)
            .zip(self.weight.axis_chunks_iter(Axis(0), step));
        Vec::from_iter(parts).into_par_iter().for_each(|(mut part, weight)| {
            general_mat_mul(1.0, inputs, &weight.t(), 1.0, &mut part)
        });
        outputs
    }
}

pub(super) struct Norm {
    weight: Array1<f32>,
    bias: Array1<f32>,
    epsilon: f32,
}

impl Norm {
    pub fn forward(&self, mut states: Array2<f32>) -> Array2<f32> {
        for mut row in states.rows_mut() {
            row -= row.sum() / row.len() as f32;
            row /= (row.dot(&row) / row.len() as f32 + self.epsilon).sqrt();
        }
        states * &self.weight + &self.bias
    }
}
