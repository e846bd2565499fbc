"""`CnnWeights`: a CNN as arrays, read from a graph of either format and written in format 3.

The graph and the parameter names are those of train/networks/cnn.py, so that the Rust kernel runs
the result and `fit` can fine-tune it.
"""

from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from tweetsent.heads.onnx_format import DATA_TYPES, GraphReader, GraphWriter, Linear
from tweetsent.runtime.graphs import EMBEDDING_OUTPUT, IDS_INPUT, LOGITS_OUTPUT
from tweetsent.utils.typing import Floats

FINE_TUNING_DROPOUT = 0.1
END_OF_AXIS = 2**62
FORMAT_2_ZERO_POINT = np.uint8(128)


@dataclass(frozen=True)
class CnnWeights:
    embedding_codes: NDArray[np.int8]
    """Shape [ids, dimensions]."""
    embedding_scales: Floats
    """One for each dimension."""
    filters: Floats
    """Shape [filters, taps, dimensions]."""
    left_padding: int
    hidden_layer: Linear
    """Its inputs are each filter's maximum, and then each filter's mean."""
    output_layer: Linear

    @classmethod
    def read(cls, content: bytes, output: str) -> Self:
        """Read the weights behind one `output` of a graph that the kernel has accepted."""
        graph = GraphReader(content)
        activation_name, output_layer = graph.read_linear(output)
        _, hidden_layer = graph.read_linear(graph.get_inputs(activation_name)[0])
        if not (quantized_nodes := graph.find_nodes("QLinearConv")):
            codes, scales, filters, pads = map(
                graph.read_tensor,
                ["embedding.weight", "embedding.scale", "filters.weight", "filters.pads"],
            )
            filters = filters.T.reshape(filters.shape[1], -1, len(scales))
            return cls(codes, scales, filters, int(pads[1]), hidden_layer, output_layer)

        node = quantized_nodes[0]
        input_name, *parameter_names = node.input
        input_scale, _, filter_codes, filter_scales, _, output_scale, _ = map(
            graph.read_tensor, parameter_names
        )
        table = graph.read_tensor(graph.get_inputs(graph.get_inputs(input_name)[0])[0])
        return cls(
            embedding_codes=(table - FORMAT_2_ZERO_POINT).view(np.int8),
            embedding_scales=np.full(table.shape[1], input_scale),
            filters=filter_codes.transpose(0, 2, 1) * filter_scales[:, None, None],
            left_padding=node.attribute[0].ints[0],
            hidden_layer=hidden_layer._replace(weight=hidden_layer.weight / output_scale),
            output_layer=output_layer,
        )

    def serialize_graph(self) -> bytes:
        """Return the content of model.onnx."""
        graph, (filter_count, tap_count, _) = GraphWriter(), self.filters.shape
        table = graph.add_tensor(self.embedding_codes, "embedding.weight")
        scales = graph.add_tensor(self.embedding_scales.astype(np.float32), "embedding.scale")
        pads = np.array([0, self.left_padding, 0, 0, tap_count - 1, 0], np.int64)
        filters = self.filters.reshape(filter_count, -1).T.astype(np.float32)

        x = graph.add_node("Gather", table, IDS_INPUT)
        x = graph.add_node("Mul", graph.add_node("Cast", x, to=DATA_TYPES["float32"]), scales)
        x = graph.add_node("Pad", x, graph.add_tensor(pads, "filters.pads"))
        bounds = [[[tap], [tap + 1 - tap_count or END_OF_AXIS], [1]] for tap in range(tap_count)]
        taps = [graph.add_node("Slice", x, *item) for item in np.array(bounds, np.int64)]
        x = graph.add_node("Concat", *taps, axis=2)
        x = graph.add_node("MatMul", x, graph.add_tensor(filters, "filters.weight"))
        x = graph.add_node("Relu", x)
        maxima = graph.add_node("ReduceMax", x, axes=[1], keepdims=0)
        x = graph.add_node(
            "Concat", maxima, graph.add_token_mean(x), axis=1, output=EMBEDDING_OUTPUT
        )
        x = graph.add_node("Relu", graph.add_linear(x, self.hidden_layer, "hidden"))
        graph.add_linear(x, self.output_layer, "output", LOGITS_OUTPUT)
        return graph.serialize_model(
            {LOGITS_OUTPUT: len(self.output_layer.bias), EMBEDDING_OUTPUT: 2 * filter_count}
        )

    def serialize_metadata(self) -> bytes:
        """Return the content of weights.safetensors: a header alone, since the graph holds every
        parameter. train/export/schema.py defines its metadata."""
        filter_count, tap_count, embedding_width = self.filters.shape
        dense_names = "hidden.weight", "hidden.bias", "output.weight", "output.bias"
        metadata = {
            "network": {
                "kind": "cnn",
                "embedding_width": embedding_width,
                "filter_count": filter_count,
                "filter_width": tap_count,
                "left_padding": self.left_padding,
                "hidden_size": len(self.hidden_layer.bias),
                "dropout": FINE_TUNING_DROPOUT,
            },
            "initializers": {
                "embedding.weight": {"column_scale": "embedding.scale"},
                "filters.weight": {"transposed": True},
                **{name: {} for name in dense_names},
            },
        }
        encoded_metadata = msgspec.json.encode(metadata).decode()
        header = msgspec.json.encode({"__metadata__": {"tweetsent": encoded_metadata}})
        return len(header).to_bytes(8, "little") + header
