"""The CNN, in PyTorch and as the ONNX graph from which the Rust kernel reads its weights.

Padding needs no mask. Its embedding is zero and the filters have no bias, so a window of padding
alone gives zero, which changes neither a maximum nor a sum after a ReLU. Every window that overlaps
the text's end is always computed, whether or not padding follows.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from tweetsent.runtime.graphs import EMBEDDING_OUTPUT, IDS_INPUT
from tweetsent.storage.config import Architecture, Precision
from tweetsent.train.export.graph_builder import GraphBuilder, OnnxExport, OutputWidths
from tweetsent.train.export.schema import CnnDescription
from tweetsent.train.networks.embeddings import create_embedding
from tweetsent.train.networks.features import FeatureBranch
from tweetsent.utils.validation import validate_integer


@dataclass(frozen=True)
class CnnShape:
    """The sizes of a CNN: an embedding, one convolution, max and mean pooling, one hidden layer.

    Attributes:
        vocabulary: The maximum vocabulary size.
        embedding: The embedding width.
        filters: The number of convolution filters.
        hidden: The number of units in the hidden layer.
        dropout: The dropout probability before the hidden layer.
        width: The filter width, in tokens.

    Raises:
        ValueError: A size is not a positive integer.
    """

    vocabulary: int = 50_000
    embedding: int = 32
    filters: int = 128
    hidden: int = 64
    dropout: float = 0.1
    width: int = 3

    def __post_init__(self) -> None:
        for name in "vocabulary", "embedding", "filters", "hidden", "width":
            validate_integer(name, getattr(self, name))

    def build_network(self, vocabulary_size: int, logit_count: int) -> Cnn:
        """Return a network of this shape with random weights."""
        description = CnnDescription(
            embedding_width=int(self.embedding),
            filter_count=int(self.filters),
            filter_width=int(self.width),
            left_padding=int(self.width) - 1,
            hidden_size=int(self.hidden),
            dropout=float(self.dropout),
        )
        return Cnn(description, vocabulary_size, logit_count)


class Cnn(nn.Module):
    architecture = Architecture.CNN
    precisions = (Precision.FLOAT32,)

    def __init__(self, description: CnnDescription, vocabulary_size: int, logit_count: int) -> None:
        super().__init__()
        self.description = description
        self._padding = description.left_padding, description.filter_width - 1
        window_size = description.filter_width * description.embedding_width
        self.embedding = create_embedding(vocabulary_size, description.embedding_width)
        self.filters = nn.Linear(window_size, description.filter_count, bias=False)
        self.dropout = nn.Dropout(description.dropout)
        self.pooled_width = 2 * description.filter_count
        self.feature_branch: FeatureBranch | None = None
        self.hidden = nn.Linear(self.pooled_width, description.hidden_size)
        self.output = nn.Linear(description.hidden_size, logit_count)

    def forward(self, ids: torch.Tensor, features: torch.Tensor | None = None) -> torch.Tensor:
        windows = nn.functional.pad(ids, self._padding).unfold(1, self.description.filter_width, 1)
        activations = torch.relu(self.filters(self.embedding(windows).flatten(2)))
        mean = activations.sum(1) / ids.count_nonzero(1)[:, None]
        pooled = torch.cat([activations.max(1).values, mean], 1)
        if self.feature_branch:
            pooled = self.feature_branch(pooled, features)
        logits: torch.Tensor = self.output(torch.relu(self.hidden(self.dropout(pooled))))
        return logits

    def to_onnx(
        self, outputs: OutputWidths, calibration: Iterable[torch.Tensor], precision: Precision
    ) -> OnnxExport:
        """The Rust kernel accepts only these nodes and initializer names."""
        graph, token_axis = GraphBuilder(self), np.array([1], np.int64)
        x = graph.add_embedding(IDS_INPUT, self.embedding)
        x = graph.add_convolution(x, 1, self.filters, self.description.filter_width, self._padding)
        x = graph.add_node("Relu", x)
        token_counts = graph.add_node("ReduceSum", graph.add_token_mask(IDS_INPUT), token_axis)
        sums = graph.add_node("ReduceSum", x, token_axis, keepdims=0)
        means = graph.add_node("Div", sums, token_counts)
        maxima = graph.add_node("ReduceMax", x, axes=[1], keepdims=0)
        x = graph.add_node("Concat", maxima, means, axis=1, output=EMBEDDING_OUTPUT)
        if self.feature_branch:
            x = self.feature_branch.emit_onnx(graph, x)
        x = graph.add_node("Relu", graph.add_linear(x, self.hidden))
        graph.add_outputs(x, self.output, outputs)
        return graph.build_export({**outputs, EMBEDDING_OUTPUT: self.pooled_width})
