//! BERT's encoder. It joins the texts of a batch end to end, and so computes no padding.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::Deserialize;

use super::Outcome;
use super::layers::{Linear, Norm, Weights};

#[derive(Deserialize)]
pub(super) struct Config {
    model_type: String,
    hidden_act: String,
    vocab_size: usize,
    type_vocab_size: usize,
    pub hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    pub max_position_embeddings: usize,
    layer_norm_eps: f32,
}

pub(super) struct Bert {
    words: Array2<f32>,
    positions: Array2<f32>,
    /// That of the first sentence, which every token is in.
    segment: Array1<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    mix_norm: Norm,
    up: Linear,
    down: Linear,
    down_norm: Norm,
}

impl Bert {
    pub fn new(config: &Config, weights: &[u8]) -> Outcome<Self> {
        let (size, heads) = (config.hidden_size, config.num_attention_heads);
        if (config.model_type.as_str(), config.hidden_act.as_str()) != ("bert", "gelu")
            || size.checked_rem(heads) != Some(0)
            || config.type_vocab_size == 0
            || config.max_position_embeddings < 8
        {
            return Err("config.json is not that of a BERT encoder".into());
        }
        let (all, wide) = (Weights::read(weights)?, config.intermediate_size);
        let norm = |part: &str| all.norm(&format!("{part}.LayerNorm"), size, config.layer_norm_eps);
        let layer = |number| {
            let part = |name: &str| format!("encoder.layer.{number}.{name}");
            Ok(Layer {
                heads,
                query: all.linear(&part("attention.self.query"), size, size)?,
                key: all.linear(&part("attention.self.key"), size, size)?,
                value: all.linear(&part("attention.self.value"), size, size)?,
                mix: all.linear(&part("attention.output.dense"), size, size)?,
                mix_norm: norm(&part("attention.output"))?,
                up: all.linear(&part("intermediate.dense"), size, wide)?,
                down: all.linear(&part("output.dense"), wide, size)?,
                down_norm: norm(&part("output"))?,
            })
        };
        let table =
            |rows, name| all.get(&format!("embeddings.{name}_embeddings.weight"), [rows, size]);
        Ok(Self {
            words: table(config.vocab_size, "word")?,
            positions: table(config.max_position_embeddings, "position")?,
            segment: table(config.type_vocab_size, "token_type")?.row(0).to_owned(),
            norm: norm("embeddings")?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Outcome<_>>()?,
        })
    }

    /// For each text, the mean of its tokens' last states.
    pub fn mean_states(&self, texts: &[Vec<u32>]) -> Outcome<Vec<Vec<f32>>> {
        let (mut spans, mut ids, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for text in texts {
            spans.push(ids.len()..ids.len() + text.len());
            ids.extend(text.iter().map(|id| *id as usize));
            places.extend(0..text.len());
        }
        if ids.iter().any(|id| *id >= self.words.nrows()) {
            return Err("tokenizer.json has tokens that the model lacks".into());
        }
        let sum = self.words.select(Axis(0), &ids) + self.positions.select(Axis(0), &places);
        let first = self.norm.forward(sum + &self.segment);
        let last = self.layers.iter().fold(first, |states, layer| layer.forward(states, &spans));
        let mean = |span: Range<usize>| last.slice_axis(Axis(0), span.into()).mean_axis(Axis(0));
        spans
            .into_iter()
            .map(|span| Ok(mean(span).ok_or("a text has no tokens")?.to_vec()))
            .collect()
    }
}

impl Layer {
    /// `spans` are the rows of each text.
    fn forward(&self, states: Array2<f32>, spans: &[Range<usize>]) -> Array2<f32> {
        let width = states.ncols() / self.heads;
        let queries = self.query.forward(&states) / (width as f32).sqrt();
        let (keys, values) = (self.key.forward(&states), self.value.forward(&states));
        let mut attended = Array2::zeros(states.dim());
        for span in spans {
            let [queries, keys, values] =
                [&queries, &keys, &values].map(|all| all.slice_axis(Axis(0), span.clone().into()));
            let mut own = attended.slice_axis_mut(Axis(0), span.clone().into());
            for head in 0..self.heads {
                let columns = (head * width..(head + 1) * width).into();
                let [queries, keys, values] =
                    [queries, keys, values].map(|all| all.slice_axis_move(Axis(1), columns));
                own.slice_axis_mut(Axis(1), columns).assign(&attend(queries, keys, values));
            }
        }
        let states = self.mix_norm.forward(self.mix.forward(&attended) + states);
        let gelu = |x: f32| 0.5 * x * (1.0 + libm::erff(x * std::f32::consts::FRAC_1_SQRT_2));
        self.down_norm
            .forward(self.down.forward(&self.up.forward(&states).mapv_into(gelu)) + states)
    }
}

/// One head's attention within one text.
fn attend(
    queries: ArrayView2<'_, f32>,
    keys: ArrayView2<'_, f32>,
    values: ArrayView2<'_, f32>,
) -> Array2<f32> {
    let mut weights = queries.dot(&keys.t());
    for mut row in weights.rows_mut() {
        let most = row.fold(f32::MIN, |most, weight| most.max(*weight));
        row.mapv_inplace(|weight| (weight - most).exp());
        row /= row.sum();
    }
    weights.dot(&values)
}
