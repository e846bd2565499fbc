//! CNN inference on the CPU, from token ids to the outputs of the model's ONNX graph.
//!
//! A convolution over embeddings is a sum of table rows, so there is no padding to a common length
//! and the embedding width costs no time. A window's outputs are the same bits in any batch, on any
//! thread and with any instruction set.

#![expect(
    clippy::inline_always,
    reason = "each instruction set compiles the network with its own CPU features"
)]

mod dense;
mod onnx;
mod pooling;
mod simd;
mod table;
#[cfg(test)]
mod tests;
mod weights;

use prost::bytes::Bytes;

use crate::batch::{Window, Windows};
use crate::cpu::InstructionSet;
use dense::{Dense, DenseBuffers};
use pooling::{PooledConvolution, RowStream};
use simd::{Computation, Simd};
pub use table::Precision;
use weights::{Head, Weights};

pub const EMBEDDING_OUTPUT: &str = "embedding";
/// A hidden layer is about the size of the L1 cache, so this many windows share each load of it.
const GROUP_SIZE: usize = 4;
/// Few enough that the addresses of their rows stay in the L2 cache.
const WINDOWS_PER_PASS: usize = 128;
/// The limit on the root mean square error that an int8 table adds to a task's logits. A score moves by
/// up to about 2.5 times as much, and must stay within 0.02 of the graph's.
const MAX_INT8_ERROR: f32 = 0.006;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The graph is not a valid ONNX file: {0}.")]
    InvalidProtobuf(#[from] prost::DecodeError),
    #[error("The graph is not a supported CNN: {0}.")]
    UnsupportedGraph(String),
    #[error("The graph has no output named {0:?}.")]
    UnknownOutput(String),
    #[error("The vocabulary has the id {id}, but the graph's embedding table has {id_count} rows.")]
    IdOutOfRange { id: i32, id_count: usize },
    #[error("The CNN's lookup table needs {byte_count} bytes of memory: {source}.")]
    OutOfMemory {
        byte_count: usize,
        source: std::io::Error,
    },
}

/// One output of the `Cnn` that it came from.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub name: &'a str,
    pub width: usize,
    /// `None` for the embedding.
    head: Option<&'a Head<Dense>>,
}

pub struct Cnn {
    convolution: PooledConvolution,
    hidden_layers: Vec<Dense>,
    heads: Vec<Head<Dense>>,
}

impl Cnn {
    /// Reads a serialized ONNX model, and keeps `model` for its embedding table.
    ///
    /// The folded table is int8, unless this network amplifies the rounding errors too much.
    pub fn from_onnx(model: impl AsRef<[u8]> + Send + 'static) -> Result<Self, Error> {
        let weights = Weights::read(Bytes::from_owner(model))?;
        let mut cnn = Self::new(&weights, Precision::Int16)?;
        let expected = cnn.compute_sample_logits()?;
        let int16 = std::mem::replace(
            &mut cnn.convolution,
            PooledConvolution::new(&weights, Precision::Int8)?,
        );
        let actual = cnn.compute_sample_logits()?;
        let mut errors = (actual.iter().zip(&expected)).map(|(a, b)| compute_rms_error(a, b));
        if errors.any(|error| error > MAX_INT8_ERROR) {
            cnn.convolution = int16;
        }
        Ok(cnn)
    }

    fn new(weights: &Weights, precision: Precision) -> Result<Self, Error> {
        let hidden_layers = weights.hidden_layers.iter();
        let heads = weights.heads.iter().map(|head| Head {
            name: head.name.clone(),
            hidden_index: head.hidden_index,
            layer: Dense::new(&head.layer, false),
        });
        Ok(Self {
            convolution: PooledConvolution::new(weights, precision)?,
            hidden_layers: hidden_layers.map(|layer| Dense::new(layer, true)).collect(),
            heads: heads.collect(),
        })
    }

    /// Each task's logits for 64 fixed texts of the most frequent tokens, which have the lowest ids.
    fn compute_sample_logits(&self) -> Result<Vec<Vec<f32>>, Error> {
        let id_count = u8::try_from(self.convolution.table.id_count()).unwrap_or(u8::MAX);
        // Triangular numbers give a different trigram at nearly every position.
        let ids: Vec<_> = (0..512)
            .map(|index| (index * (index + 1) / 2 + index / 8) % i32::from(id_count))
            .collect();
        let sample = Windows::new(ids.chunks(8), 8, &[], &[]);
        let outputs: Vec<_> = self.outputs().take(self.heads.len()).collect();
        let instruction_set = InstructionSet::detect_fastest();
        self.run(&sample.ids, &sample.windows, &outputs, instruction_set)
    }

    /// Adds `offsets` to the logits of the output `name`, one for each class.
    pub fn add_logit_offsets(&mut self, name: &str, offsets: &[f32]) -> Result<(), Error> {
        let head = self.heads.iter_mut().find(|head| head.name == name);
        let head = head.ok_or_else(|| Error::UnknownOutput(name.into()))?;
        head.layer.add_to_bias(offsets);
        Ok(())
    }

    pub fn precision(&self) -> Precision {
        self.convolution.table.precision
    }

    /// The logits of each task in the graph's order, then the embedding.
    pub fn outputs(&self) -> impl Iterator<Item = Output<'_>> {
        let logits = self.heads.iter().map(|head| Output {
            name: &head.name,
            width: head.layer.output_count(),
            head: Some(head),
        });
        logits.chain([Output {
            name: EMBEDDING_OUTPUT,
            width: self.convolution.output_width(),
            head: None,
        }])
    }

    pub fn find_output(&self, name: &str) -> Result<Output<'_>, Error> {
        (self.outputs().find(|output| output.name == name))
            .ok_or_else(|| Error::UnknownOutput(name.into()))
    }

    /// For each of `outputs`, a row-major matrix with a row for each of `windows`, which are
    /// non-empty ranges of `ids`.
    pub fn run(
        &self,
        ids: &[i32],
        windows: &[Window],
        outputs: &[Output],
        instruction_set: InstructionSet,
    ) -> Result<Vec<Vec<f32>>, Error> {
        let group_size = GROUP_SIZE.min(windows.len());
        let allocate = |output: &Output| Vec::with_capacity(windows.len() * output.width);
        let mut results = outputs.iter().map(allocate).collect();
        for windows in windows.chunks(WINDOWS_PER_PASS) {
            let pass = ForwardPass {
                cnn: self,
                windows,
                outputs,
                rows: (self.convolution).gather_rows(ids, windows, instruction_set)?,
                embeddings: vec![0.0; group_size * self.convolution.output_width()],
                hidden_activations: vec![Vec::new(); self.hidden_layers.len()],
                buffers: DenseBuffers::default(),
                results,
            };
            results = simd::dispatch(instruction_set, pass);
        }
        Ok(results)
    }
}

#[expect(clippy::cast_precision_loss, reason = "a few hundred values")]
fn compute_rms_error(actual: &[f32], expected: &[f32]) -> f32 {
    let squares = actual.iter().zip(expected).map(|(a, b)| (a - b) * (a - b));
    (squares.sum::<f32>() / actual.len() as f32).sqrt()
}

struct ForwardPass<'a> {
    cnn: &'a Cnn,
    windows: &'a [Window],
    outputs: &'a [Output<'a>],
    rows: RowStream<'a>,
    /// For the current group of windows.
    embeddings: Vec<f32>,
    /// For the current group, from each hidden layer. Empty until an output needs it.
    hidden_activations: Vec<Vec<f32>>,
    buffers: DenseBuffers,
    results: Vec<Vec<f32>>,
}

impl Computation for ForwardPass<'_> {
    type Output = Vec<Vec<f32>>;

    #[inline(always)]
    fn run(mut self, simd: impl Simd) -> Self::Output {
        let (groups, remainder) = self.windows.as_chunks::<GROUP_SIZE>();
        for group in groups {
            self.run_group(simd, group);
        }
        for window in remainder {
            self.run_group(simd, std::array::from_ref(window));
        }
        self.results
    }
}

impl ForwardPass<'_> {
    #[inline(always)]
    fn run_group<S: Simd, const ROWS: usize>(&mut self, simd: S, windows: &[Window; ROWS]) {
        let width = self.cnn.convolution.output_width();
        let embeddings = &mut self.embeddings[..ROWS * width];
        for (window, embedding) in windows.iter().zip(embeddings.chunks_exact_mut(width)) {
            self.rows.pool_next(simd, window.range.len(), embedding);
        }
        self.hidden_activations.iter_mut().for_each(Vec::clear);
        for (output, result) in self.outputs.iter().zip(&mut self.results) {
            let Some(head) = output.head else {
                result.extend_from_slice(embeddings);
                continue;
            };
            let hidden = &mut self.hidden_activations[head.hidden_index];
            if hidden.is_empty() {
                let layer = &self.cnn.hidden_layers[head.hidden_index];
                layer.apply::<S, ROWS>(simd, embeddings, &mut self.buffers, hidden);
            }
            (head.layer).apply::<S, ROWS>(simd, hidden, &mut self.buffers, result);
        }
    }
}
