//! BERT's encoder, on candle.
//!
//! `candle-transformers` has one among a hundred other models, all of which would be compiled. This
//! one also joins the texts of a batch end to end, and so computes no padding.

use candle_core::{DType, Device, Error, Result, Tensor};
use candle_nn::{
    Embedding, LayerNorm, Linear, Module, VarBuilder, embedding, layer_norm, linear, ops,
};
use serde::Deserialize;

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
    layer_norm_eps: f64,
}

pub(super) struct Bert {
    words: Embedding,
    positions: Embedding,
    /// That of the first sentence, which every token is in.
    segment: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    mix_norm: LayerNorm,
    up: Linear,
    down: Linear,
    down_norm: LayerNorm,
}

impl Bert {
    pub fn new(config: &Config, weights: Vec<u8>) -> Result<Self> {
        let (size, heads) = (config.hidden_size, config.num_attention_heads);
        if (config.model_type.as_str(), config.hidden_act.as_str()) != ("bert", "gelu")
            || heads == 0
            || config.max_position_embeddings < 8
        {
            return Err(Error::Msg("config.json is not that of a BERT encoder".into()));
        }
        let all = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)?;
        let norm =
            |part: VarBuilder<'_>| layer_norm(size, config.layer_norm_eps, part.pp("LayerNorm"));
        let layer = |number| {
            let part = |name: &str| all.pp(format!("encoder.layer.{number}.{name}"));
            Ok(Layer {
                heads,
                query: linear(size, size, part("attention.self.query"))?,
                key: linear(size, size, part("attention.self.key"))?,
                value: linear(size, size, part("attention.self.value"))?,
                mix: linear(size, size, part("attention.output.dense"))?,
                mix_norm: norm(part("attention.output"))?,
                up: linear(size, config.intermediate_size, part("intermediate.dense"))?,
                down: linear(config.intermediate_size, size, part("output.dense"))?,
                down_norm: norm(part("output"))?,
            })
        };
        let table = |rows, name: &str| embedding(rows, size, all.pp("embeddings").pp(name));
        Ok(Self {
            words: table(config.vocab_size, "word_embeddings")?,
            positions: table(config.max_position_embeddings, "position_embeddings")?,
            segment: table(config.type_vocab_size, "token_type_embeddings")?.embeddings().get(0)?,
            norm: norm(all.pp("embeddings"))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }

    /// For each text, the mean of its tokens' last states.
    pub fn mean_states(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let mut spans: Vec<Span> = Vec::new();
        for ids in texts {
            spans.push((spans.last().map_or(0, |(start, length)| start + length), ids.len()));
        }
        let ids = Tensor::new(texts.concat(), &Device::Cpu)?;
        let places =
            Tensor::from_iter(texts.iter().flat_map(|ids| 0..ids.len() as u32), &Device::Cpu)?;
        let sum = (self.words.forward(&ids)? + self.positions.forward(&places)?)?;
        let mut states = self.norm.forward(&sum.broadcast_add(&self.segment)?)?;
        for layer in &self.layers {
            states = layer.forward(&states, &spans)?;
        }
        spans
            .iter()
            .map(|(start, length)| states.narrow(0, *start, *length)?.mean(0)?.to_vec1())
            .collect()
    }
}

/// Where one text's tokens start, and how many they are.
type Span = (usize, usize);

impl Layer {
    fn forward(&self, states: &Tensor, spans: &[Span]) -> Result<Tensor> {
        let width = states.dim(1)? / self.heads;
        let queries = (self.query.forward(states)? / (width as f64).sqrt())?;
        let (keys, values) = (self.key.forward(states)?, self.value.forward(states)?);
        let attend = |&(start, length): &Span| {
            let by_head = |all: &Tensor| {
                all.narrow(0, start, length)?
                    .reshape((length, self.heads, width))?
                    .transpose(0, 1)?
                    .contiguous()
            };
            let weights =
                ops::softmax_last_dim(&by_head(&queries)?.matmul(&by_head(&keys)?.t()?)?)?;
            weights.matmul(&by_head(&values)?)?.transpose(0, 1)?.flatten_from(1)
        };
        let attended = Tensor::cat(&spans.iter().map(attend).collect::<Result<Vec<_>>>()?, 0)?;
        let states = self.mix_norm.forward(&(self.mix.forward(&attended)? + states)?)?;
        let fed = self.down.forward(&self.up.forward(&states)?.gelu_erf()?)?;
        self.down_norm.forward(&(fed + states)?)
    }
}
