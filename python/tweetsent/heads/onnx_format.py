"""Reads and writes the part of ONNX that a head needs. The `onnx` package is only in the `train`
extra, so the messages are declared here, with the field numbers of onnx.proto."""

import functools
from typing import Any, NamedTuple

import numpy as np

from tweetsent.errors import InputError
from tweetsent.runtime.graphs import IDS_INPUT
from tweetsent.utils.typing import Array, Floats

# Each field's number and type. A type in a list is repeated.
MESSAGE_FIELDS: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Model": {"ir_version": (1, "int64"), "graph": (7, "Graph"), "opset_import": (8, ["Opset"])},
    "Opset": {"version": (2, "int64")},
    "Graph": {
        "node": (1, ["Node"]),
        "name": (2, "string"),
        "initializer": (5, ["Tensor"]),
        "input": (11, ["Value"]),
        "output": (12, ["Value"]),
    },
    "Node": {
        "input": (1, ["string"]),
        "output": (2, ["string"]),
        "op_type": (4, "string"),
        "attribute": (5, ["Attribute"]),
    },
    "Attribute": {
        "name": (1, "string"),
        "i": (3, "int64"),
        "ints": (8, ["int64"]),
        "type": (20, "int32"),
    },
    "Tensor": {
        "dims": (1, ["int64"]),
        "data_type": (2, "int32"),
        "name": (8, "string"),
        "raw_data": (9, "bytes"),
    },
    "Value": {"name": (1, "string"), "type": (2, "Type")},
    "Type": {"tensor_type": (1, "TensorType")},
    "TensorType": {"elem_type": (1, "int32"), "shape": (2, "Shape")},
    "Shape": {"dim": (1, ["Dimension"])},
    "Dimension": {"dim_value": (1, "int64"), "dim_param": (2, "string")},
}
DATA_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
DTYPES = {code: np.dtype(name).newbyteorder("<") for name, code in DATA_TYPES.items()}
INT_ATTRIBUTE, INTS_ATTRIBUTE = 2, 7
OPSET, IR_VERSION = 17, 8


class Linear(NamedTuple):
    weight: Floats
    """Shape [outputs, inputs]."""
    bias: Floats

    def apply(self, inputs: Floats) -> Floats:
        outputs: Floats = inputs @ self.weight.T + self.bias
        return outputs


class GraphReader:
    """Finds nodes by their output, and initializers by their name."""

    def __init__(self, content: bytes) -> None:
        graph = _create_model_class().FromString(content).graph
        self._nodes = {name: node for node in graph.node for name in node.output}
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}

    def find_nodes(self, operator: str) -> list[Any]:
        return [node for node in self._nodes.values() if node.op_type == operator]

    def get_inputs(self, value: str) -> list[str]:
        """Return the inputs of the node that computes `value`."""
        return list(self._nodes[value].input)

    def read_tensor(self, name: str) -> Array:
        tensor = self._tensors[name]
        return np.frombuffer(tensor.raw_data, DTYPES[tensor.data_type]).reshape(tuple(tensor.dims))

    def read_linear(self, value: str) -> tuple[str, Linear]:
        """Return the name of the input, and the parameters, of the layer that computes `value`.

        Raises:
            InputError: That is not a float32 dense layer with a bias.
        """
        node = self._nodes[value]
        input_name, *parameter_names = node.input
        is_transposed = any(item.name == "transB" and item.i for item in node.attribute)
        stored_count = sum(name in self._tensors for name in parameter_names)
        if node.op_type != "Gemm" or not is_transposed or stored_count != 2:
            raise InputError("The model in `base` does not end in a dense layer to put a head on.")
        return input_name, Linear(*map(self.read_tensor, parameter_names))


class GraphWriter:
    """Each `add_` method returns the name of the value that it adds."""

    def __init__(self, prefix: str = "") -> None:
        """`prefix` starts every generated name."""
        self._model, self._prefix = _create_model_class()(), prefix
        self._graph = self._model.graph

    def add_node(
        self,
        operator: str,
        *inputs: str | Array | np.generic,
        output: str | None = None,
        **attributes: int | list[int],
    ) -> str:
        names = [value if isinstance(value, str) else self.add_tensor(value) for value in inputs]
        output = output or f"{self._prefix}{operator}_{len(self._graph.node)}"
        node = self._graph.node.add(op_type=operator, input=names, output=[output])
        for name, value in attributes.items():
            if isinstance(value, list):
                node.attribute.add(name=name, ints=value, type=INTS_ATTRIBUTE)
            else:
                node.attribute.add(name=name, i=value, type=INT_ATTRIBUTE)
        return output

    def add_tensor(self, values: Array | np.generic, name: str | None = None) -> str:
        name = name or f"{self._prefix}constant_{len(self._graph.initializer)}"
        data_type = DATA_TYPES[values.dtype.name]
        content = values.astype(DTYPES[data_type]).tobytes()
        self._graph.initializer.add(
            name=name, dims=values.shape, data_type=data_type, raw_data=content
        )
        return name

    def add_linear(self, x: str, layer: Linear, name: str, output: str | None = None) -> str:
        weight = self.add_tensor(layer.weight.astype(np.float32), f"{name}.weight")
        bias = self.add_tensor(layer.bias.astype(np.float32), f"{name}.bias")
        return self.add_node("Gemm", x, weight, bias, transB=1, output=output)

    def add_token_mean(self, x: str) -> str:
        """Average `x` of shape [batch, tokens, channels], which must be zero over padding."""
        token_axis = np.array([1], np.int64)
        ids = self.add_node("Cast", IDS_INPUT, to=DATA_TYPES["float32"])
        counts = self.add_node("ReduceSum", self.add_node("Min", ids, np.float32(1)), token_axis)
        return self.add_node("Div", self.add_node("ReduceSum", x, token_axis, keepdims=0), counts)

    def serialize_extension(self, output_widths: dict[str, int]) -> bytes:
        """Return bytes to append to another model. Protobuf parsers merge the two graphs."""
        for name, width in output_widths.items():
            _declare_value(self._graph.output.add(name=name), "float32", {"dim_value": width})
        return bytes(self._model.SerializeToString())

    def serialize_model(self, output_widths: dict[str, int]) -> bytes:
        """Return a whole model whose input is `ids`."""
        self._model.ir_version, self._graph.name = IR_VERSION, "tweetsent"
        self._model.opset_import.add(version=OPSET)
        _declare_value(self._graph.input.add(name=IDS_INPUT), "int32", {"dim_param": "tokens"})
        return self.serialize_extension(output_widths)


def _declare_value(value: Any, dtype: str, second_dimension: dict[str, int | str]) -> None:
    tensor_type = value.type.tensor_type
    tensor_type.elem_type = DATA_TYPES[dtype]
    tensor_type.shape.dim.add(dim_param="batch")
    tensor_type.shape.dim.add(**second_dimension)


@functools.cache
def _create_model_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="onnx_subset.proto")
    for message_name, fields in MESSAGE_FIELDS.items():
        message: Any = file.message_type.add(name=message_name)
        for name, (number, declared_type) in fields.items():
            is_repeated = isinstance(declared_type, list)
            label = "LABEL_REPEATED" if is_repeated else "LABEL_OPTIONAL"
            type_name = "".join(declared_type)
            field = message.field.add(name=name, number=number, label=label)
            if type_name in MESSAGE_FIELDS:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{type_name}"
            else:
                field.type = field.Type.Value(f"TYPE_{type_name.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))
