"""The encoder layers of a `Network`, each in PyTorch and in ONNX.

A sequence has the shape [tokens, batch, width], with zeros at padding. Every layer preserves that,
and its result for a text does not depend on the padding.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from tweetsent.train.export.graph_builder import GraphBuilder
from tweetsent.train.export.schema import (
    ConvolutionDescription,
    LayerDescription,
    RecurrentDescription,
)

# For each gate in ONNX's order, its index in PyTorch's.
GATE_ORDERS = {"gru": [1, 0, 2], "lstm": [0, 3, 1, 2]}


class MaskNames(NamedTuple):
    """The names of the graph values that describe the padding."""

    is_token: str
    """float32 [tokens, batch, 1]: 1 for a token, 0 for padding."""
    token_counts: str
    """float32 [batch, 1]."""


@dataclass(frozen=True)
class Gru:
    """A GRU layer.

    Attributes:
        units: The hidden size of each direction.
        bidirectional: Whether a second direction reads the text backwards.
    """

    units: int
    bidirectional: bool = False

    def to_description(self) -> LayerDescription:
        return RecurrentDescription("gru", int(self.units), bool(self.bidirectional))


@dataclass(frozen=True)
class Lstm:
    """An LSTM layer.

    Attributes:
        units: The hidden size of each direction.
        bidirectional: Whether a second direction reads the text backwards.
    """

    units: int
    bidirectional: bool = False

    def to_description(self) -> LayerDescription:
        return RecurrentDescription("lstm", int(self.units), bool(self.bidirectional))


@dataclass(frozen=True)
class Conv:
    """Parallel convolutions with a ReLU, whose outputs are concatenated.

    Attributes:
        filters: The number of filters of each width.
        widths: The filter widths, in tokens.
    """

    filters: int
    widths: tuple[int, ...] = (3,)

    def to_description(self) -> LayerDescription:
        return ConvolutionDescription(int(self.filters), tuple(map(int, self.widths)))


class RecurrentLayer(nn.Module):
    def __init__(self, description: RecurrentDescription, input_width: int) -> None:
        super().__init__()
        self.description = description
        cell_type = nn.GRU if description.cell == "gru" else nn.LSTM
        self.directions = nn.ModuleList(
            cell_type(input_width, description.hidden_size)
            for _ in range(1 + description.bidirectional)
        )
        self.forward_width = description.hidden_size
        self.output_width = description.hidden_size * len(self.directions)

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        # Reversing each text within its own length is faster than a packed sequence.
        positions = torch.arange(len(x), device=x.device)[:, None]
        reversed_positions = (mask.sum(0).long().T - 1 - positions) % len(x)
        reversal = reversed_positions, torch.arange(x.shape[1], device=x.device)
        outputs = [self.directions[0](x)[0]]
        outputs += [backward(x[reversal])[0][reversal] for backward in self.directions[1:]]
        return torch.cat(outputs, 2) * mask

    def emit_onnx(self, graph: GraphBuilder, x: str, mask: MaskNames) -> str:
        """Append the padding mask as an input channel and move the biases into its weights.

        A zero hidden state then stays zero over padding, so the node needs no `sequence_lens`,
        which is slow in cuDNN.
        """
        cell, hidden_size = self.description.cell, self.description.hidden_size
        # A GRU's last hidden bias is multiplied by the reset gate, which is 0.5 over padding.
        gated_bias = self._stack_parameters("bias_hh")
        gated_bias[:, : -hidden_size if cell == "gru" else None] = 0
        input_bias = self._stack_parameters("bias_ih") + self._stack_parameters("bias_hh")
        input_bias -= gated_bias / 2
        x = graph.add_node(
            cell.upper(),
            graph.add_node("Concat", x, mask.is_token, axis=2),
            torch.cat([self._stack_parameters("weight_ih"), input_bias[..., None]], 2),
            self._stack_parameters("weight_hh"),
            torch.cat([-gated_bias / 2, gated_bias], 1),
            hidden_size=hidden_size,
            direction="bidirectional" if self.description.bidirectional else "forward",
            linear_before_reset=1 if cell == "gru" else None,
        )
        x = graph.add_node("Transpose", x, perm=[0, 2, 1, 3])
        x = graph.add_node("Reshape", x, np.array([0, 0, -1], np.int64))
        return graph.add_node("Mul", x, mask.is_token)

    def _stack_parameters(self, name: str) -> torch.Tensor:
        """Return a copy of that parameter of each direction, with the gates in ONNX's order."""
        order = GATE_ORDERS[self.description.cell]
        stacked = torch.stack([cell.get_parameter(f"{name}_l0") for cell in self.directions])
        return torch.unflatten(stacked, 1, (len(order), -1))[:, order].flatten(1, 2)


class ConvolutionLayer(nn.Module):
    def __init__(self, description: ConvolutionDescription, input_width: int) -> None:
        super().__init__()
        filter_count, widths = description.filter_count, description.filter_widths
        self._filters = [(width, nn.Linear(width * input_width, filter_count)) for width in widths]
        self.filters = nn.ModuleList(filters for _, filters in self._filters)
        self.forward_width = self.output_width = filter_count * len(widths)

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        outputs = []
        for width, filters in self._filters:
            padded = nn.functional.pad(x, (0, 0, 0, 0, *_get_same_padding(width)))
            taps = [padded[tap : tap + len(x)] for tap in range(width)]
            outputs.append(filters(torch.cat(taps, 2)))
        return torch.cat(outputs, 2).relu() * mask

    def emit_onnx(self, graph: GraphBuilder, x: str, mask: MaskNames) -> str:
        outputs = []
        for width, filters in self._filters:
            product = graph.add_convolution(x, 0, filters, width, _get_same_padding(width))
            outputs.append(graph.add_node("Add", product, filters.bias))
        activations = graph.add_node("Relu", graph.add_node("Concat", *outputs, axis=2))
        return graph.add_node("Mul", activations, mask.is_token)


def build_layer(
    description: LayerDescription, input_width: int
) -> RecurrentLayer | ConvolutionLayer:
    match description:
        case RecurrentDescription():
            return RecurrentLayer(description, input_width)
        case ConvolutionDescription():
            return ConvolutionLayer(description, input_width)


def _get_same_padding(filter_width: int) -> tuple[int, int]:
    return (filter_width - 1) // 2, filter_width // 2
