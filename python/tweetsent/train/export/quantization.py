"""Quantizes a transformer's graph to int8.

Each token's activations get their own scale, so a text's result does not depend on its batch.
onnxruntime's dynamic quantization has one scale for a whole batch.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import onnx
from msgspec.structs import replace
from onnx.numpy_helper import to_array

from tweetsent.runtime.graphs import GRAPH_FILE, OnnxGraphs
from tweetsent.train.export.graph_builder import (
    MAX_INT8,
    GraphBuilder,
    OnnxExport,
    get_sibling_name,
    quantize_symmetric,
)
from tweetsent.train.export.schema import InitializerLayout
from tweetsent.utils.typing import Array, Floats

# Without VNNI, x86 adds two u8 * s8 products in 16 bits. Weights within ±64 cannot overflow that.
MAX_INT8_WEIGHT = 64
# A GELU's output is at least -0.17, so most of the uint8 range goes to positive values.
SYMMETRIC_ZERO_POINT, GELU_ZERO_POINT, GELU_MIN_MAGNITUDE = 128, 16, 0.17
# The exponent that sets how much of a channel's range moves from the activations to the weights.
SMOOTHQUANT_ALPHA = 0.6
# A smaller initializer is copied into the float32 graph instead of referenced.
MIN_SHARED_BYTES = 4096


class ActivationStatistics(NamedTuple):
    """The input of one dense layer over the calibration texts.

    After a layer norm, a few channels are many times larger than the rest, which would leave
    those no precision. So each channel is centered and divided by its smoothing scale, and the
    layer's weights and bias compensate, as in SmoothQuant.
    """

    mean: Floats
    smoothing_scales: Floats
    follows_gelu: bool

    @classmethod
    def from_moments(cls, moments: Array, follows_gelu: bool) -> Self:
        """`moments` has each channel's first four raw moments; the fourth detects rare outliers."""
        mean, second, third, fourth = moments
        central_fourth = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
        spread = central_fourth.clip(1e-24) ** 0.25
        scales = (spread / np.median(spread)).clip(1) ** SMOOTHQUANT_ALPHA
        return cls(mean.astype(np.float32), scales.astype(np.float32), follows_gelu)


def quantize_graph(
    source: onnx.GraphProto,
    layouts: Mapping[str, InitializerLayout],
    statistics: Mapping[str, ActivationStatistics],
) -> OnnxExport:
    """Return an int8 graph for the CPU, and a float32 graph that reads the same int8 weights.

    Args:
        source: A float32 graph whose outputs declare their widths.
        layouts: The parameters among its initializers, by name.
        statistics: The input statistics of its dense layers, by the name of the weight matrix.
    """
    widths = {value.name: value.type.tensor_type.shape.dim[1].dim_value for value in source.output}
    int8_graph = _Int8Rewriter(source, layouts, statistics).rewrite()
    float32_graph = _Float32Rewriter(source, layouts, statistics).rewrite()
    graphs = _share_initializers(int8_graph.build_model(widths), float32_graph.build_model(widths))
    return OnnxExport(graphs, int8_graph.layouts)


def _share_initializers(int8_model: onnx.ModelProto, float32_model: onnx.ModelProto) -> OnnxGraphs:
    """Serialize both, with the second's large initializers as external data inside the first."""
    content = int8_model.SerializeToString()
    for tensor in float32_model.graph.initializer:
        size = len(tensor.raw_data)
        if size >= MIN_SHARED_BYTES and (offset := content.find(tensor.raw_data)) >= 0:
            onnx.external_data_helper.set_external_data(tensor, GRAPH_FILE, offset, size)
            tensor.ClearField("raw_data")
    return OnnxGraphs(content, float32_model.SerializeToString())


class _QuantizedLinear(NamedTuple):
    weight_name: str
    weights: Array
    """int8 [inputs, outputs], with the smoothing scales multiplied in."""
    scales: Floats
    bias: Floats
    """For a centered input."""
    statistics: ActivationStatistics
    is_smoothed: bool


class _Rewriter:
    """Copies a graph, with its embedding tables and weight matrices stored as int8."""

    def __init__(
        self,
        source: onnx.GraphProto,
        layouts: Mapping[str, InitializerLayout],
        statistics: Mapping[str, ActivationStatistics],
    ) -> None:
        self._source, self._source_layouts, self._statistics = source, layouts, statistics
        self._graph = GraphBuilder()
        self._weights = {t.name: t for t in source.initializer if t.data_type == t.FLOAT}
        # A matrix that several nodes share stays float32: one name cannot have two encodings.
        use_counts = Counter(name for node in source.node for name in node.input)
        self._matrix_names = {
            name for name, t in self._weights.items() if len(t.dims) == 2 and use_counts[name] == 1
        }
        self._layer_norm_outputs = {
            node.output[0] for node in source.node if node.op_type == "LayerNormalization"
        }
        self._bias_nodes = {
            node.input[1]: node
            for node in source.node
            if node.op_type == "Add" and node.input[0] in self._weights
        }
        # By input name, since a layer's queries, keys and values share their input.
        self._smoothed_inputs: dict[str, tuple[str, str]] = {}
        self._quantized_inputs: dict[str, tuple[str, str]] = {}

    def rewrite(self) -> GraphBuilder:
        graph, replaced_outputs = self._graph, set()
        for node in self._source.node:
            if node.op_type == "Gather" and node.input[0] in self._matrix_names:
                self._replace_gather(node)
            elif node.op_type == "MatMul" and node.input[1] in self._matrix_names:
                replaced_outputs.add(self._replace_linear(node))
            elif node.output[0] not in replaced_outputs:
                graph.nodes.append(node)
        missing_names = {name for node in graph.nodes for name in node.input}
        missing_names -= {tensor.name for tensor in graph.initializers}
        graph.initializers += [t for t in self._source.initializer if t.name in missing_names]
        graph.layouts |= {n: x for n, x in self._source_layouts.items() if n in missing_names}
        return graph

    def _replace_gather(self, node: onnx.NodeProto) -> None:
        graph, (name, ids) = self._graph, node.input
        table, scales = quantize_symmetric(to_array(self._weights[name]), 1, MAX_INT8)
        scale_name = graph.add_constant(scales, get_sibling_name(name, "scale"))
        self._record_scales(name, row_scale=scale_name)
        rows = graph.add_float_cast(graph.add_node("Gather", graph.add_constant(table, name), ids))
        graph.add_node(
            "Mul", rows, graph.add_node("Gather", scale_name, ids), output=node.output[0]
        )

    def _replace_linear(self, node: onnx.NodeProto) -> str:
        """Replace a MatMul and the Add of its bias, and return the name of their output."""
        (x, name), output = node.input, node.output[0]
        matrix = to_array(self._weights[name])
        bias = np.zeros(matrix.shape[1], np.float32)
        if bias_node := self._bias_nodes.get(output):
            bias, output = to_array(self._weights[bias_node.input[0]]), bias_node.output[0]
        measured = self._statistics.get(name)
        if is_smoothed := measured is not None and x in self._layer_norm_outputs:
            statistics = self._statistics[name]
        else:
            zeros = np.zeros(len(matrix), np.float32)
            follows_gelu = measured is not None and measured.follows_gelu
            statistics = ActivationStatistics(zeros, zeros + 1, follows_gelu)
        smoothed_matrix = matrix * statistics.smoothing_scales[:, None]
        weights, scales = quantize_symmetric(smoothed_matrix, 0, MAX_INT8_WEIGHT)
        bias = bias + statistics.mean @ matrix
        layer = _QuantizedLinear(name, weights, scales.ravel(), bias, statistics, is_smoothed)
        return self._add_linear(x, layer, output)

    def _add_linear(self, x: str, layer: _QuantizedLinear, output: str) -> str:
        raise NotImplementedError

    def _record_scales(self, name: str, **scale_names: str | None) -> None:
        if name in self._source_layouts:
            self._graph.layouts[name] = replace(self._source_layouts[name], **scale_names)


class _Float32Rewriter(_Rewriter):
    def _add_linear(self, x: str, layer: _QuantizedLinear, output: str) -> str:
        """The weights undo the smoothing. onnxruntime computes that once, when it loads them."""
        graph, (mean, smoothing_scales, _) = self._graph, layer.statistics
        weights = graph.add_float_cast(graph.add_constant(layer.weights, layer.weight_name))
        weights = graph.add_node("Mul", weights, layer.scales)
        weights = graph.add_node("Div", weights, smoothing_scales[:, None])
        bias = layer.bias - (mean / smoothing_scales) @ (layer.weights * layer.scales)
        return graph.add_node("Add", graph.add_node("MatMul", x, weights), bias, output=output)


class _Int8Rewriter(_Rewriter):
    def _add_linear(self, x: str, layer: _QuantizedLinear, output: str) -> str:
        graph, name = self._graph, layer.weight_name
        x, input_scale_name = self._smooth_input(x, layer) if layer.is_smoothed else (x, None)
        scale_name = graph.add_constant(layer.scales, get_sibling_name(name, "scale"))
        self._record_scales(name, row_scale=input_scale_name, column_scale=scale_name)
        zero_point = GELU_ZERO_POINT if layer.statistics.follows_gelu else SYMMETRIC_ZERO_POINT
        step = np.float32(1 / (255 - zero_point))
        quantized, token_scales = self._quantize_input(x, step, zero_point)
        product = graph.add_node(
            "MatMulIntegerToFloat",
            *(quantized, graph.add_constant(layer.weights, name)),
            *(step, scale_name, np.uint8(zero_point)),
            domain="com.microsoft",
        )
        product = graph.add_node("Mul", product, token_scales)
        return graph.add_node("Add", product, layer.bias, output=output)

    def _smooth_input(self, x: str, layer: _QuantizedLinear) -> tuple[str, str]:
        """Return the names of the smoothed `x` and of the factors that were applied to it."""
        if x not in self._smoothed_inputs:
            graph, (mean, smoothing_scales, _) = self._graph, layer.statistics
            scale_name = get_sibling_name(layer.weight_name, "input_scale")
            graph.add_constant(1 / smoothing_scales, scale_name)
            smoothed = graph.add_node("Mul", graph.add_node("Sub", x, mean), scale_name)
            self._smoothed_inputs[x] = smoothed, scale_name
        return self._smoothed_inputs[x]

    def _quantize_input(self, x: str, step: np.float32, zero_point: int) -> tuple[str, str]:
        """Return the names of `x` as uint8 and of each token's scale."""
        if x not in self._quantized_inputs:
            graph = self._graph
            if zero_point == GELU_ZERO_POINT:
                magnitudes, min_scale = x, np.float32(GELU_MIN_MAGNITUDE / (zero_point * step))
            else:
                magnitudes, min_scale = graph.add_node("Abs", x), np.float32(1e-12)
            maxima = graph.add_node("ReduceMax", magnitudes, axes=[-1])
            token_scales = graph.add_node("Max", maxima, min_scale)
            normalized = graph.add_node("Mul", x, graph.add_node("Reciprocal", token_scales))
            quantized = graph.add_node("QuantizeLinear", normalized, step, np.uint8(zero_point))
            self._quantized_inputs[x] = quantized, token_scales
        return self._quantized_inputs[x]
