"""Reads weights.npz, in which format 2 saved a network. Nothing writes that file any more.

Its `about` entry is JSON. `shape` describes the network; `copies` has the byte offset in model.onnx
of each float32 matrix, and `places` that of each int8 matrix, whose scales are in the archive.
"""

import io
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from tweetsent.train.export.saved_tensor import SavedTensor
from tweetsent.train.export.schema import (
    CnnDescription,
    ConvolutionDescription,
    LayerDescription,
    NetworkDescription,
    RecurrentDescription,
    SequentialDescription,
    TransformerDescription,
)

CNN_FILTER_WIDTH, CNN_LEFT_PADDING = 3, 1


class Format2Weights:
    def __init__(self, content: bytes, graph: bytes) -> None:
        self._arrays, self._graph = np.load(io.BytesIO(content), allow_pickle=False), graph
        about = json.loads(self._arrays["about"].tobytes())
        self._float32_offsets, self._int8_locations = about["copies"], about["places"]
        self.description = _migrate_description(about["shape"])
        self._get_saved_name = _create_name_mapping(self.description)

    def read_tensor(self, name: str, shape: tuple[int, ...]) -> SavedTensor:
        name, count = self._get_saved_name(name), int(np.prod(shape))
        if name in self._float32_offsets:
            values = np.frombuffer(self._graph, "<f4", count, self._float32_offsets[name])
            return SavedTensor(values.reshape(shape))
        if name not in self._int8_locations:
            return SavedTensor(self._arrays[name])
        offset, transposed, is_unsigned = self._int8_locations[name]
        integers = np.frombuffer(self._graph, np.int8, count, offset)
        if is_unsigned:
            integers = integers ^ np.int8(-128)
        scales = self._arrays[name] / self._arrays[f"{name}/damping"]
        return SavedTensor(
            integers.reshape(shape[::-1] if transposed else shape), scales, transposed
        )


def _migrate_description(fields: dict[str, Any]) -> NetworkDescription:
    if fields["kind"] == "Transformer":
        return TransformerDescription(fields["config"], tuple(fields["head"]))
    if fields["kind"] == "CnnShape":
        return CnnDescription(
            embedding_width=fields["embedding"],
            filter_count=fields["filters"],
            filter_width=CNN_FILTER_WIDTH,
            left_padding=CNN_LEFT_PADDING,
            hidden_size=fields["hidden"],
            dropout=fields["dropout"],
        )
    return SequentialDescription(
        embedding_width=fields["embedding"],
        layers=tuple(_migrate_layer(*layer) for layer in fields["encoder"]),
        poolings=tuple(fields["pooling"]),
        hidden_sizes=tuple(fields["head"]),
        dropout=fields["dropout"],
        embedding_dropout=fields["embedding_dropout"],
    )


def _migrate_layer(kind: str, fields: dict[str, Any]) -> LayerDescription:
    if kind == "Conv":
        return ConvolutionDescription(fields["filters"], tuple(fields["widths"]))
    return RecurrentDescription(
        "gru" if kind == "Gru" else "lstm", fields["units"], fields["bidirectional"]
    )


def _create_name_mapping(description: NetworkDescription) -> Callable[[str], str]:
    """Format 2 numbered a sequential network's layers, poolings and hidden layers in one list."""
    if not isinstance(description, SequentialDescription):
        return str
    layer_count, pooling_count = len(description.layers), len(description.poolings)
    first_indices = {"layers": 0, "poolings": layer_count, "hidden": layer_count + pooling_count}

    def get_saved_name(name: str) -> str:
        group, _, remainder = name.partition(".")
        if group not in first_indices:
            return name
        index, _, remainder = remainder.partition(".")
        return f"parts.{first_indices[group] + int(index)}.{remainder}"

    return get_saved_name
