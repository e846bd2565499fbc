//! The part of the ONNX protobuf schema that a CNN uses, with checked access to nodes and tensors.
//! Tensor data is never copied by the parser, and no size is taken from the file unchecked.

use bytemuck::Pod;
use prost::Message;
use prost::bytes::Bytes;

use super::Error;

/// `Matrix` relies on this to keep its sums within 32 bits.
const MAX_DIMENSION: usize = 1 << 17;

#[derive(Clone, Message)]
pub struct Model {
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
}

#[derive(Clone, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(message, repeated, tag = "5")]
    pub initializers: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<ValueInfo>,
}

#[derive(Clone, Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    pub name: String,
}

#[derive(Clone, Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int64, tag = "3")]
    pub integer: i64,
    #[prost(int64, repeated, tag = "8")]
    pub integers: Vec<i64>,
}

#[derive(Clone, Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "9")]
    pub raw_data: Bytes,
}

pub trait Element: Pod {
    /// The value of `TensorProto.DataType`.
    const DATA_TYPE: i32;
}

impl Element for f32 {
    const DATA_TYPE: i32 = 1;
}

impl Element for u8 {
    const DATA_TYPE: i32 = 2;
}

impl Element for i8 {
    const DATA_TYPE: i32 = 3;
}

impl Element for i64 {
    const DATA_TYPE: i32 = 7;
}

/// Returns `Error::UnsupportedGraph` with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(Error::UnsupportedGraph(format!($($message)+)));
        }
    };
}
pub(super) use require;

impl Graph {
    pub fn parse(model: Bytes) -> Result<Self, Error> {
        Ok(Model::decode(model)?.graph.unwrap_or_default())
    }

    /// The node that computes `value`, which must be an `operator` node with `N` inputs.
    pub fn find_node<const N: usize>(
        &self,
        value: &str,
        operator: &str,
    ) -> Result<(&Node, &[String; N]), Error> {
        (self.nodes.iter())
            .find(|node| node.outputs == [value] && node.operator == operator)
            .and_then(|node| Some((node, node.inputs.as_array()?)))
            .ok_or_else(|| {
                Error::UnsupportedGraph(format!(
                    "{value:?} is not the output of a {operator} node with {N} inputs"
                ))
            })
    }

    /// The first input of the node that `find_node` finds.
    pub fn find_input<const N: usize>(&self, value: &str, operator: &str) -> Result<&str, Error> {
        Ok(&self.find_node::<N>(value, operator)?.1[0])
    }

    /// The little-endian data and the shape of the initializer `name`, of type `T` and rank `RANK`.
    pub fn get_raw_tensor<T: Element, const RANK: usize>(
        &self,
        name: &str,
    ) -> Result<(&Bytes, [usize; RANK]), Error> {
        let tensor = (self.initializers.iter().find(|tensor| tensor.name == name))
            .ok_or_else(|| Error::UnsupportedGraph(format!("it has no initializer {name:?}")))?;
        require!(
            tensor.data_type == T::DATA_TYPE && tensor.dims.len() == RANK,
            "initializer {name:?} must have type {} and rank {RANK}",
            std::any::type_name::<T>()
        );
        let shape = std::array::from_fn(|axis| usize::try_from(tensor.dims[axis]).unwrap_or(0));
        let byte_count = shape
            .into_iter()
            .try_fold(size_of::<T>(), usize::checked_mul);
        require!(
            !tensor.raw_data.is_empty() && byte_count == Some(tensor.raw_data.len()),
            "initializer {name:?} has shape {:?} and {} bytes of raw_data",
            tensor.dims,
            tensor.raw_data.len()
        );
        Ok((&tensor.raw_data, shape))
    }

    /// Like `get_raw_tensor`, but copies the values.
    pub fn read_tensor<T: Element, const RANK: usize>(
        &self,
        name: &str,
    ) -> Result<(Vec<T>, [usize; RANK]), Error> {
        let (data, shape) = self.get_raw_tensor::<T, RANK>(name)?;
        require!(
            shape.iter().all(|&length| length <= MAX_DIMENSION),
            "initializer {name:?} has shape {shape:?}, and the limit is {MAX_DIMENSION} on each axis"
        );
        let values = data.chunks_exact(size_of::<T>());
        Ok((values.map(bytemuck::pod_read_unaligned).collect(), shape))
    }
}
