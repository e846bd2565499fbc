//! Reads a CNN's weights from its ONNX graph, and checks that their shapes agree.
//!
//! ```text
//! x         = Relu(convolution of the embeddings of ids)     no bias; id 0 is a zero vector
//! embedding = Concat(ReduceMax(x), ReduceSum(x) / token count)
//! OUTPUT    = Gemm(Relu(Gemm(embedding)))                    for each other graph output
//! ```
//!
//! Model format 3 has the convolution's weights in the initializers `embedding.weight`,
//! `embedding.scale`, `filters.weight` and `filters.pads`. Format 2 has a `QLinearConv` node.

use prost::bytes::Bytes;

use super::onnx::{Graph, require};
use super::table::MAX_ID_COUNT;
use super::{EMBEDDING_OUTPUT, Error};
use crate::cpu::find_max_magnitude;

/// Outputs can share initializers, so without a limit a small file could take much memory.
const MAX_OUTPUTS: usize = 64;
/// The rounding errors of this many taps fit the headroom of the table's sums.
const MAX_FILTER_WIDTH: usize = 1024;
/// Keeps the products of all three layers finite in float32.
const MAX_WEIGHT: f32 = 1e9;

pub struct Weights {
    pub embeddings: Embeddings,
    pub convolution: Convolution,
    pub hidden_layers: Vec<Linear>,
    pub heads: Vec<Head<Linear>>,
}

/// An int8 matrix with a row for each id, which stays in the graph's buffer.
#[derive(Clone)]
pub struct Embeddings {
    data: Bytes,
    /// What a stored byte has added to its value, modulo 256.
    zero_point: u8,
    pub width: usize,
}

pub struct Convolution {
    /// With shape [filter, tap, embedding dimension], and the embeddings' scales multiplied in.
    pub weights: Vec<f32>,
    pub filter_width: usize,
    /// The right padding is always `filter_width - 1`.
    pub left_padding: usize,
    /// Where activations saturate.
    pub max_activation: f32,
}

pub struct Linear {
    /// With shape [output, input].
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

/// The last layer of a graph output.
pub struct Head<Layer> {
    pub name: String,
    pub hidden_index: usize,
    pub layer: Layer,
}

impl Embeddings {
    pub fn id_count(&self) -> usize {
        self.data.len() / self.width
    }

    #[inline(always)]
    pub fn get_row(&self, index: usize) -> impl Iterator<Item = i8> {
        let zero_point = self.zero_point;
        let bytes = self.data[index * self.width..][..self.width].iter();
        bytes.map(move |byte| byte.wrapping_sub(zero_point).cast_signed())
    }
}

impl Weights {
    pub fn read(model: Bytes) -> Result<Self, Error> {
        let graph = Graph::parse(model)?;
        require!(
            matches!(graph.inputs.as_slice(), [input] if input.name == "ids"),
            "its only input must be \"ids\""
        );
        require!(
            graph.outputs.len() <= MAX_OUTPUTS,
            "it has {} outputs, and the limit is {MAX_OUTPUTS}",
            graph.outputs.len()
        );
        let activations = find_pooling_input(&graph)?;
        let (embeddings, convolution) = if graph.find_input::<1>(activations, "Relu").is_ok() {
            read_float_convolution(&graph)?
        } else {
            read_quantized_convolution(&graph, activations)?
        };
        check_magnitudes(&convolution.weights, "the filters")?;
        require!(
            embeddings.id_count() <= MAX_ID_COUNT,
            "it has {} embeddings, and the limit is {MAX_ID_COUNT}",
            embeddings.id_count()
        );
        require!(
            embeddings.get_row(0).all(|value| value == 0),
            "the embedding of id 0, the padding, must be zero"
        );
        let filter_count = convolution.weights.len() / convolution.filter_width / embeddings.width;

        let (mut hidden_names, mut hidden_layers, mut heads) = (Vec::new(), Vec::new(), Vec::new());
        for output in (graph.outputs.iter()).filter(|output| output.name != EMBEDDING_OUTPUT) {
            let hidden_name = graph.find_input::<3>(&output.name, "Gemm")?;
            let hidden_name = graph.find_input::<1>(hidden_name, "Relu")?;
            let known_index = hidden_names.iter().position(|&name| name == hidden_name);
            let hidden_index = known_index.unwrap_or(hidden_layers.len());
            if known_index.is_none() {
                require!(
                    graph.find_input::<3>(hidden_name, "Gemm")? == EMBEDDING_OUTPUT,
                    "the input of {hidden_name:?} must be {EMBEDDING_OUTPUT:?}"
                );
                hidden_names.push(hidden_name);
                hidden_layers.push(read_linear(&graph, hidden_name, 2 * filter_count)?);
            }
            heads.push(Head {
                name: output.name.clone(),
                hidden_index,
                layer: read_linear(&graph, &output.name, hidden_layers[hidden_index].bias.len())?,
            });
        }
        Ok(Self {
            embeddings,
            convolution,
            hidden_layers,
            heads,
        })
    }
}

/// The name of the activations whose maximum and mean are the `embedding` output.
fn find_pooling_input(graph: &Graph) -> Result<&str, Error> {
    let (_, [maxima, means]) = graph.find_node(EMBEDDING_OUTPUT, "Concat")?;
    let activations = graph.find_input::<1>(maxima, "ReduceMax")?;
    let sums = graph.find_input::<2>(means, "Div")?;
    require!(
        graph.find_input::<2>(sums, "ReduceSum")? == activations,
        "{maxima:?} and {means:?} must pool the same activations"
    );
    Ok(activations)
}

/// Model format 3.
fn read_float_convolution(graph: &Graph) -> Result<(Embeddings, Convolution), Error> {
    let (data, [_, width]) = graph.get_raw_tensor::<i8, 2>("embedding.weight")?;
    let (scales, [scale_count]) = graph.read_tensor::<f32, 1>("embedding.scale")?;
    let (filters, [input_count, filter_count]) = graph.read_tensor::<f32, 2>("filters.weight")?;
    require!(
        scale_count == width && input_count.is_multiple_of(width),
        "embedding.weight has {width} columns, but embedding.scale has {scale_count} values and \
         filters.weight has {input_count} rows"
    );
    let pads = match *graph.read_tensor::<i64, 1>("filters.pads")?.0 {
        [0, left, 0, 0, right, 0] => vec![left, right],
        ref other => other.to_vec(),
    };
    let mut weights = Vec::with_capacity(filters.len());
    for filter in 0..filter_count {
        let column = filters[filter..].iter().step_by(filter_count);
        weights.extend(column.zip(scales.iter().cycle()).map(|(a, b)| a * b));
    }
    let embeddings = Embeddings {
        data: data.clone(),
        zero_point: 0,
        width,
    };
    let convolution = Convolution::new(weights, input_count / width, &pads, f32::INFINITY)?;
    Ok((embeddings, convolution))
}

/// Model format 2. Activations stay in the units of the node's uint8 output, but are not rounded.
fn read_quantized_convolution(
    graph: &Graph,
    activations: &str,
) -> Result<(Embeddings, Convolution), Error> {
    let output = graph.find_input::<1>(graph.find_input::<1>(activations, "Cast")?, "Transpose")?;
    let (node, inputs) = graph.find_node::<8>(output, "QLinearConv")?;
    let [x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero] = inputs;
    let table = graph.find_input::<2>(graph.find_input::<1>(x, "Transpose")?, "Gather")?;
    let (data, [_, width]) = graph.get_raw_tensor::<u8, 2>(table)?;
    let (codes, [filter_count, channel_count, filter_width]) = graph.read_tensor::<i8, 3>(w)?;
    let (scales, [scale_count]) = graph.read_tensor::<f32, 1>(w_scale)?;
    require!(
        channel_count == width && scale_count == filter_count,
        "the shapes of {table:?}, {w:?} and {w_scale:?} do not agree"
    );
    require!(
        graph.read_tensor::<u8, 0>(x_zero)?.0 == [128]
            && graph.read_tensor::<u8, 0>(y_zero)?.0 == [0]
            && (graph.read_tensor::<i8, 1>(w_zero)?.0.iter()).all(|&zero| zero == 0),
        "the zero points of {output:?} must be 128 for its input, and otherwise 0"
    );
    let pads = match node.attributes.as_slice() {
        [attribute] if attribute.name == "pads" => attribute.integers.as_slice(),
        _ => &[],
    };
    let read_scalar = |name| Ok::<_, Error>(graph.read_tensor::<f32, 0>(name)?.0[0]);
    let common_scale = read_scalar(x_scale)? / read_scalar(y_scale)?;
    let mut weights = Vec::with_capacity(codes.len());
    for (filter, scale) in codes.chunks_exact(width * filter_width).zip(scales) {
        for tap in 0..filter_width {
            let tap_codes = filter[tap..].iter().step_by(filter_width);
            weights.extend(tap_codes.map(|&code| f32::from(code) * scale * common_scale));
        }
    }
    let embeddings = Embeddings {
        data: data.clone(),
        zero_point: 128,
        width,
    };
    let convolution = Convolution::new(weights, filter_width, pads, u8::MAX.into())?;
    Ok((embeddings, convolution))
}

impl Convolution {
    fn new(
        weights: Vec<f32>,
        filter_width: usize,
        pads: &[i64],
        max_activation: f32,
    ) -> Result<Self, Error> {
        require!(
            filter_width <= MAX_FILTER_WIDTH,
            "the filter width is {filter_width}, and the limit is {MAX_FILTER_WIDTH}"
        );
        let right_padding = filter_width - 1;
        // With less right padding, a text's result would depend on the padding of its batch.
        match pads.as_array().map(|pads| pads.map(usize::try_from)) {
            Some([Ok(left_padding), Ok(right)])
                if left_padding <= right && right == right_padding =>
            {
                Ok(Self {
                    weights,
                    filter_width,
                    left_padding,
                    max_activation,
                })
            }
            _ => Err(Error::UnsupportedGraph(format!(
                "the convolution's pads are {pads:?}, but must be 0 to {right_padding} on the left \
                 and {right_padding} on the right"
            ))),
        }
    }
}

/// The layer that computes `value` from `input_count` inputs.
fn read_linear(graph: &Graph, value: &str, input_count: usize) -> Result<Linear, Error> {
    let (node, [_, weights_name, bias_name]) = graph.find_node(value, "Gemm")?;
    require!(
        matches!(node.attributes.as_slice(), [only] if only.name == "transB" && only.integer == 1),
        "the only attribute of {value:?} must be transB=1"
    );
    let (weights, shape) = graph.read_tensor(weights_name)?;
    let (bias, [output_count]) = graph.read_tensor(bias_name)?;
    require!(
        shape == [output_count, input_count],
        "initializer {weights_name:?} has shape {shape:?}, not [{output_count}, {input_count}]"
    );
    check_magnitudes(&weights, weights_name)?;
    check_magnitudes(&bias, bias_name)?;
    Ok(Linear { weights, bias })
}

fn check_magnitudes(values: &[f32], name: &str) -> Result<(), Error> {
    let magnitude = find_max_magnitude(values);
    require!(
        (0.0..=MAX_WEIGHT).contains(&magnitude),
        "a value in {name} has magnitude {magnitude:e}, and the limit is {MAX_WEIGHT:e}"
    );
    Ok(())
}
