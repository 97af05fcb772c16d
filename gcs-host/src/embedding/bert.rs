//! The model's forward pass: six layers of a BERT encoder, and the mean over a text's tokens.

use std::ops::Range;

use gcs_contract::{Error, Result};
use ndarray::{Array1, Array2, Axis, s};
use safetensors::SafeTensors;

const LAYERS: usize = 6;
const HEAD_WIDTH: usize = 32;
const NORM_EPSILON: f32 = 1e-12;

/// A row for each token.
type States = Array2<f32>;

pub(super) struct Bert {
    words: Array2<f32>,
    /// With the embedding of the first token type added, since no text here has a second.
    positions: Array2<f32>,
    norm: Weights,
    layers: Vec<Layer>,
}

struct Layer {
    query: Weights,
    key: Weights,
    value: Weights,
    attention_output: Weights,
    attention_norm: Weights,
    intermediate: Weights,
    output: Weights,
    output_norm: Weights,
}

/// Those of a linear layer, or in one row those of a normalisation.
struct Weights {
    weight: Array2<f32>,
    bias: Array1<f32>,
}

impl Bert {
    pub(super) fn new(file: &[u8]) -> Result<Self> {
        let tensors = SafeTensors::deserialize(file).map_err(malformed)?;
        let matrix = |name: &str| {
            let tensor = tensors.tensor(name).map_err(malformed)?;
            let numbers: Vec<_> = tensor
                .data()
                .as_chunks()
                .0
                .iter()
                .map(|bytes| f32::from_le_bytes(*bytes))
                .collect();
            let columns = tensor.shape().last().copied().unwrap_or(1);
            Array2::from_shape_vec((numbers.len() / columns, columns), numbers).map_err(malformed)
        };
        let weights = |name: &str| -> Result<_> {
            Ok(Weights {
                weight: matrix(&format!("{name}.weight"))?,
                bias: matrix(&format!("{name}.bias"))?.remove_axis(Axis(0)),
            })
        };
        let layer = |number| {
            let part = |name: &str| weights(&format!("encoder.layer.{number}.{name}"));
            Ok(Layer {
                query: part("attention.self.query")?,
                key: part("attention.self.key")?,
                value: part("attention.self.value")?,
                attention_output: part("attention.output.dense")?,
                attention_norm: part("attention.output.LayerNorm")?,
                intermediate: part("intermediate.dense")?,
                output: part("output.dense")?,
                output_norm: part("output.LayerNorm")?,
            })
        };

        let token_types = matrix("embeddings.token_type_embeddings.weight")?;
        Ok(Self {
            words: matrix("embeddings.word_embeddings.weight")?,
            positions: matrix("embeddings.position_embeddings.weight")? + token_types.row(0),
            norm: weights("embeddings.LayerNorm")?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
        })
    }

    /// All the texts go through each linear layer as one matrix, which is faster than one by one.
    pub(super) fn embed(&self, texts: &[Vec<usize>]) -> Vec<Vec<f32>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        for tokens in texts {
            let start = spans.last().map_or(0, |span| span.end);
            spans.push(start..start + tokens.len());
        }

        let positions = Vec::from_iter(texts.iter().flat_map(|tokens| 0..tokens.len()));
        let embedded = self.words.select(Axis(0), &texts.concat())
            + self.positions.select(Axis(0), &positions);
        let states = self
            .layers
            .iter()
            .fold(self.norm.normalise(embedded), |states, layer| layer.apply(&states, &spans));

        let mean = |span: &Range<usize>| {
            states.slice(s![span.clone(), ..]).sum_axis(Axis(0)) / span.len() as f32
        };
        spans.iter().map(|span| mean(span).to_vec()).collect()
    }
}

impl Layer {
    fn apply(&self, states: &States, spans: &[Range<usize>]) -> States {
        let attended = self.attention_output.project(&self.attend(states, spans));
        let attended = self.attention_norm.normalise(attended + states);

        let expanded = self.intermediate.project(&attended).mapv_into(gelu);
        self.output_norm.normalise(self.output.project(&expanded) + attended)
    }

    fn attend(&self, states: &States, spans: &[Range<usize>]) -> States {
        let [queries, keys, values] =
            [&self.query, &self.key, &self.value].map(|weights| weights.project(states));
        let mut mixed = States::zeros(states.raw_dim());

        for span in spans {
            for first_column in (0..states.ncols()).step_by(HEAD_WIDTH) {
                let head = s![span.clone(), first_column..first_column + HEAD_WIDTH];
                let mut scores =
                    queries.slice(head).dot(&keys.slice(head).t()) / (HEAD_WIDTH as f32).sqrt();

                for mut row in scores.rows_mut() {
                    let highest = row.fold(f32::MIN, |highest, score| highest.max(*score));
                    row.mapv_inplace(|score| (score - highest).exp());
                    row /= row.sum();
                }
                mixed.slice_mut(head).assign(&scores.dot(&values.slice(head)));
            }
        }
        mixed
    }
}

impl Weights {
    fn project(&self, states: &States) -> States {
        states.dot(&self.weight.t()) + &self.bias
    }

    fn normalise(&self, mut states: States) -> States {
        for mut row in states.rows_mut() {
            let width = row.len() as f32;
            row -= row.sum() / width;
            row /= (row.dot(&row) / width + NORM_EPSILON).sqrt();
        }
        states * &self.weight + &self.bias
    }
}

fn gelu(value: f32) -> f32 {
    0.5 * value * (1.0 + libm::erff(value * std::f32::consts::FRAC_1_SQRT_2))
}

fn malformed(error: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the model cannot be read: {error}"))
}
