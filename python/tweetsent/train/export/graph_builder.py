"""Builds ONNX graphs from `ids` to each output's logits and `embedding`, whose initializers keep
the names of the PyTorch parameters that they hold."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from tweetsent.runtime.graphs import FEATURES_INPUT, IDS_INPUT, OnnxGraphs
from tweetsent.train.export.schema import InitializerLayout
from tweetsent.utils.typing import Array, Floats

OPSET, IR_VERSION = 17, 8
MAX_INT8 = 127
END_OF_AXIS = 2**62

type Constant = Array | np.generic | torch.Tensor
type OutputWidths = Mapping[str, int]
"""The number of columns of each graph output, by name."""


class OnnxExport(NamedTuple):
    graphs: OnnxGraphs
    initializers: dict[str, InitializerLayout]
    """The parameters that can be read back from the default graph, by name."""


class GraphBuilder:
    """Each `add_` method returns the name of the value that it adds."""

    def __init__(self, network: nn.Module | None = None) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []
        self.layouts: dict[str, InitializerLayout] = {}
        self.feature_count = 0
        parameters = () if network is None else network.named_parameters()
        self._parameter_names: dict[torch.Tensor, str] = {value: key for key, value in parameters}

    def add_node(
        self, operator: str, *inputs: str | Constant, output: str | None = None, **attributes: Any
    ) -> str:
        """Each of `inputs` is a value's name, a parameter of the network or another constant."""
        output = output or f"{operator}_{len(self.nodes)}"
        input_names = [self._get_or_add_input(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, input_names, [output], **attributes))
        return output

    def add_constant(self, value: Constant, name: str | None = None) -> str:
        name = name or f"constant_{len(self.initializers)}"
        array = value.numpy(force=True) if isinstance(value, torch.Tensor) else np.asarray(value)
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def add_parameter(self, parameter: torch.Tensor, *, transposed: bool = False) -> str:
        name = self._parameter_names[parameter]
        self.layouts[name] = InitializerLayout(transposed)
        return self.add_constant(parameter.T if transposed else parameter, name)

    def add_embedding(self, ids: str, embedding: nn.Embedding) -> str:
        """Look up `ids` in a table that is stored as int8, with one scale for each column."""
        name = self._parameter_names[embedding.weight]
        table, scales = quantize_symmetric(embedding.weight.numpy(force=True), 0, MAX_INT8)
        scale_name = self.add_constant(scales.ravel(), get_sibling_name(name, "scale"))
        self.layouts[name] = InitializerLayout(column_scale=scale_name)
        rows = self.add_node("Gather", self.add_constant(table, name), ids)
        return self.add_node("Mul", self.add_float_cast(rows), scale_name)

    def add_linear(self, x: str, layer: nn.Linear, output: str | None = None) -> str:
        return self.add_node("Gemm", x, layer.weight, layer.bias, transB=1, output=output)

    def add_outputs(self, x: str, layer: nn.Linear, widths: OutputWidths) -> None:
        """Add one Gemm for each output's rows of `layer`, which is what the CNN kernel reads."""
        if len(widths) == 1:
            self.add_linear(x, layer, *widths)
            return
        sizes = list(widths.values())
        parts = zip(widths, layer.weight.split(sizes), layer.bias.split(sizes), strict=True)
        for name, weight, bias in parts:
            inputs = (
                self.add_constant(weight, f"{name}.weight"),
                self.add_constant(bias, f"{name}.bias"),
            )
            self.add_node("Gemm", x, *inputs, transB=1, output=name)

    def add_float_cast(self, x: str) -> str:
        return self.add_node("Cast", x, to=TensorProto.FLOAT)

    def add_token_mask(self, ids: str) -> str:
        """The result is float32: 1 for a token and 0 for padding."""
        return self.add_node("Min", self.add_float_cast(ids), np.float32(1))

    def add_slice(self, x: str, axis: int, start: int, end: int | None) -> str:
        bounds = np.array([[start], [END_OF_AXIS if end is None else end], [axis]], np.int64)
        return self.add_node("Slice", x, *bounds)

    def add_convolution(
        self, x: str, axis: int, filters: nn.Linear, width: int, padding: tuple[int, int]
    ) -> str:
        """Convolve a 3-d `x` along `axis`, without a bias.

        It is one MatMul over `width` shifted copies, because on a GPU the Conv operator selects
        its algorithm again for each new input shape.
        """
        pads = np.zeros((2, 3), np.int64)
        pads[:, axis] = padding
        weight_name = self.add_parameter(filters.weight, transposed=True)
        pads_name = self.add_constant(pads.ravel(), get_sibling_name(weight_name, "pads"))
        padded = self.add_node("Pad", x, pads_name)
        taps = [self.add_slice(padded, axis, tap, tap + 1 - width or None) for tap in range(width)]
        return self.add_node("MatMul", self.add_node("Concat", *taps, axis=2), weight_name)

    def build_model(self, widths: OutputWidths) -> onnx.ModelProto:
        make_value = helper.make_tensor_value_info
        inputs = [make_value(IDS_INPUT, TensorProto.INT32, ["batch", "tokens"])]
        if self.feature_count:
            shape: list[str | int] = ["batch", self.feature_count]
            inputs.append(make_value(FEATURES_INPUT, TensorProto.FLOAT, shape))
        outputs = describe_outputs(widths)
        domains = sorted({"", *(node.domain for node in self.nodes)})
        return helper.make_model(
            helper.make_graph(self.nodes, "tweetsent", inputs, outputs, self.initializers),
            opset_imports=[helper.make_opsetid(name, 1 if name else OPSET) for name in domains],
            ir_version=IR_VERSION,
        )

    def build_export(self, widths: OutputWidths) -> OnnxExport:
        model = self.build_model(widths)
        return OnnxExport(OnnxGraphs(model.SerializeToString()), self.layouts)

    def _get_or_add_input(self, value: str | Constant) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, nn.Parameter):
            return self.add_parameter(value)
        return self.add_constant(value)


def describe_outputs(widths: OutputWidths) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])
        for name, width in widths.items()
    ]


def get_sibling_name(weight_name: str, suffix: str) -> str:
    """Return "embedding.scale" for "embedding.weight" and "scale"."""
    return f"{weight_name.removesuffix('.weight')}.{suffix}"


def quantize_symmetric(
    weights: Array, axis: int, max_value: int
) -> tuple[NDArray[np.int8], Floats]:
    """Return integers within ±`max_value`, and their scales, which are constant along `axis`."""
    scales = np.abs(weights).max(axis, keepdims=True).clip(min=1e-12) / np.float32(max_value)
    return (weights / scales).round().astype(np.int8), scales
