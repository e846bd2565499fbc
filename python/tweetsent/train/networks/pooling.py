"""Poolings reduce a sequence to one vector for each text. Shapes are as in `layers`."""

import numpy as np
import torch
from torch import nn

from tweetsent.train.export.graph_builder import GraphBuilder
from tweetsent.train.networks.layers import MaskNames

TOKEN_AXIS = np.array([0], np.int64)
# Added to the attention logits of padding, so that its softmax weight is 0.
MASKED_LOGIT = -1e4


class Pooling(nn.Module):
    def __init__(self, width: int, forward_width: int) -> None:
        """The first `forward_width` channels were read from left to right, the rest backwards."""
        super().__init__()
        self.forward_width = forward_width

    def emit_onnx(self, graph: GraphBuilder, x: str, mask: MaskNames) -> str:
        raise NotImplementedError


class SumPooling(Pooling):
    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return x.sum(0)

    def emit_onnx(self, graph: GraphBuilder, x: str, mask: MaskNames) -> str:
        return add_token_sum(graph, x)


class MeanPooling(Pooling):
    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return x.sum(0) / mask.sum(0)

    def emit_onnx(self, graph: GraphBuilder, x: str, mask: MaskNames) -> str:
        return graph.add_node("Div", add_token_sum(graph, x), mask.token_counts)


class CountsPooling(Pooling):
    """Directly after the embedding, this is a dense ReLU layer on the word counts."""

    def __init__(self, width: int, forward_width: int) -> None:
        super().__init__(width, forward_width)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return (x.sum(0) + self.bias).relu()

    def emit_onnx(self, graph: GraphBuilder, x: str, mask: MaskNames) -> str:
        return graph.add_node("Relu", graph.add_node("Add", add_token_sum(graph, x), self.bias))


class SquaredMeanPooling(MeanPooling):
    """The square of the mean, which Gaussian naive Bayes needs."""

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return super().forward(x, mask).square()

    def emit_onnx(self, graph: GraphBuilder, x: str, mask: MaskNames) -> str:
        mean = super().emit_onnx(graph, x, mask)
        return graph.add_node("Mul", mean, mean)


class MaxPooling(Pooling):
    """The maximum, clamped at zero so that padding needs no mask."""

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return x.max(0).values.relu()

    def emit_onnx(self, graph: GraphBuilder, x: str, mask: MaskNames) -> str:
        # onnxruntime's ReduceMax is much faster along a middle axis than along the first.
        x = graph.add_node("Unsqueeze", x, TOKEN_AXIS)
        maxima = graph.add_node("ReduceMax", x, axes=[1], keepdims=0)
        return graph.add_node("Relu", graph.add_node("Squeeze", maxima, TOKEN_AXIS))


class LastStatePooling(Pooling):
    """The final hidden state of each direction."""

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        last = (x * (mask - nn.functional.pad(mask[1:], (0, 0, 0, 0, 0, 1)))).sum(0)
        return torch.cat([last[:, : self.forward_width], x[0, :, self.forward_width :]], 1)

    def emit_onnx(self, graph: GraphBuilder, x: str, mask: MaskNames) -> str:
        padded_mask = graph.add_node("Pad", mask.is_token, np.array([0, 0, 0, 1, 0, 0], np.int64))
        is_last = graph.add_node("Sub", mask.is_token, graph.add_slice(padded_mask, 0, 1, None))
        last = add_token_sum(graph, graph.add_node("Mul", x, is_last))
        first = graph.add_node("Gather", x, np.int64(0))
        forward_state = graph.add_slice(last, 1, 0, self.forward_width)
        backward_state = graph.add_slice(first, 1, self.forward_width, None)
        return graph.add_node("Concat", forward_state, backward_state, axis=1)


class AttentionPooling(Pooling):
    """A mean weighted by the softmax of each token's dot product with a learned query."""

    def __init__(self, width: int, forward_width: int) -> None:
        super().__init__(width, forward_width)
        self.query = nn.Parameter(torch.zeros(width, 1))

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return (x * (x @ self.query + (1 - mask) * MASKED_LOGIT).softmax(0)).sum(0)

    def emit_onnx(self, graph: GraphBuilder, x: str, mask: MaskNames) -> str:
        is_padding = graph.add_node("Sub", np.float32(1), mask.is_token)
        padding_bias = graph.add_node("Mul", is_padding, np.float32(MASKED_LOGIT))
        logits = graph.add_node("Add", graph.add_node("MatMul", x, self.query), padding_bias)
        weights = graph.add_node("Softmax", logits, axis=0)
        return add_token_sum(graph, graph.add_node("Mul", x, weights))


def add_token_sum(graph: GraphBuilder, x: str) -> str:
    return graph.add_node("ReduceSum", x, TOKEN_AXIS, keepdims=0)


POOLINGS: dict[str, type[Pooling]] = {
    "mean": MeanPooling,
    "max": MaxPooling,
    "last": LastStatePooling,
    "attention": AttentionPooling,
    "sum": SumPooling,
    "counts": CountsPooling,
    "squared": SquaredMeanPooling,
}
