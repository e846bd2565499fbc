"""`Network`: an architecture as data. It exports as a float32 graph with an int8 embedding."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from tweetsent.runtime.graphs import EMBEDDING_OUTPUT, IDS_INPUT
from tweetsent.storage.config import Architecture, Precision
from tweetsent.train.export.graph_builder import GraphBuilder, OnnxExport, OutputWidths
from tweetsent.train.export.schema import RecurrentDescription, SequentialDescription
from tweetsent.train.networks.embeddings import create_embedding
from tweetsent.train.networks.features import FeatureBranch
from tweetsent.train.networks.layers import Conv, Gru, Lstm, MaskNames, build_layer
from tweetsent.train.networks.pooling import POOLINGS, add_token_sum


@dataclass(frozen=True)
class Network:
    """An embedding, a sequence of encoder layers, concatenated poolings and dense layers.

    Attributes:
        embedding: The embedding width.
        encoder: `Gru`, `Lstm` and `Conv` layers, applied in order.
        pooling: One or more of "mean", "max", "last", "attention", "sum", "counts" and "squared".
        head: The sizes of the hidden dense ReLU layers.
        dropout: The dropout probability before each hidden layer, or before the output layer if
            there is none.
        embedding_dropout: The dropout probability after the embedding.
        vocabulary: The maximum vocabulary size.

    Raises:
        ValueError: `pooling` is empty or has an unknown name.
    """

    embedding: int = 64
    encoder: tuple[Gru | Lstm | Conv, ...] = ()
    pooling: tuple[str, ...] = ("mean",)
    head: tuple[int, ...] = ()
    dropout: float = 0.1
    embedding_dropout: float = 0
    vocabulary: int = 50_000

    def __post_init__(self) -> None:
        if not self.pooling or not set(self.pooling) <= set(POOLINGS):
            raise ValueError(f"pooling={self.pooling!r} must be a tuple of {', '.join(POOLINGS)}.")

    def build_network(self, vocabulary_size: int, logit_count: int) -> SequentialClassifier:
        """Return a network of this shape with random weights."""
        description = SequentialDescription(
            embedding_width=int(self.embedding),
            layers=tuple(layer.to_description() for layer in self.encoder),
            poolings=tuple(self.pooling),
            hidden_sizes=tuple(map(int, self.head)),
            dropout=float(self.dropout),
            embedding_dropout=float(self.embedding_dropout),
        )
        return SequentialClassifier(description, vocabulary_size, logit_count)


class SequentialClassifier(nn.Module):
    precisions = (Precision.FLOAT32,)

    def __init__(
        self, description: SequentialDescription, vocabulary_size: int, logit_count: int
    ) -> None:
        super().__init__()
        self.description = description
        self.embedding = create_embedding(vocabulary_size, description.embedding_width)
        self._layers = []
        width = forward_width = description.embedding_width
        for layer_description in description.layers:
            self._layers.append(layer := build_layer(layer_description, width))
            width, forward_width = layer.output_width, layer.forward_width
        self._poolings = [POOLINGS[name](width, forward_width) for name in description.poolings]
        self.pooled_width = width * len(self._poolings)
        self.feature_branch: FeatureBranch | None = None
        widths = (self.pooled_width, *description.hidden_sizes, logit_count)
        *self._hidden, self.output = (nn.Linear(*pair) for pair in pairwise(widths))
        self.dropout = nn.Dropout(description.dropout)
        # These register the parameters. The plain lists above keep the modules' types.
        self.layers = nn.ModuleList(self._layers)
        self.poolings = nn.ModuleList(self._poolings)
        self.hidden = nn.ModuleList(self._hidden)

    @property
    def architecture(self) -> Architecture:
        is_recurrent = any(isinstance(x, RecurrentDescription) for x in self.description.layers)
        return Architecture.RECURRENT if is_recurrent else Architecture.FEEDFORWARD

    def forward(self, ids: torch.Tensor, features: torch.Tensor | None = None) -> torch.Tensor:
        x, mask = self.embedding(ids.T), (ids.T > 0)[..., None].to(self.output.weight.dtype)
        x = nn.functional.dropout(x, self.description.embedding_dropout, self.training)
        for layer in self._layers:
            x = layer(x, mask)
        x = torch.cat([pooling(x, mask) for pooling in self._poolings], 1)
        if self.feature_branch:
            x = self.feature_branch(x, features)
        for dense in self._hidden:
            x = dense(self.dropout(x)).relu()
        logits: torch.Tensor = self.output(x if self._hidden else self.dropout(x))
        return logits

    @torch.no_grad()
    def to_onnx(
        self, outputs: OutputWidths, calibration: Iterable[torch.Tensor], precision: Precision
    ) -> OnnxExport:
        graph = GraphBuilder(self)
        ids = graph.add_node("Transpose", IDS_INPUT)
        is_token = graph.add_node("Unsqueeze", graph.add_token_mask(ids), np.array([2], np.int64))
        mask = MaskNames(is_token, token_counts=add_token_sum(graph, is_token))
        x = graph.add_embedding(ids, self.embedding)
        for layer in self._layers:
            x = layer.emit_onnx(graph, x, mask)
        pooled = [pooling.emit_onnx(graph, x, mask) for pooling in self._poolings]
        x = graph.add_node("Concat", *pooled, axis=1, output=EMBEDDING_OUTPUT)
        if self.feature_branch:
            x = self.feature_branch.emit_onnx(graph, x)
        for dense in self._hidden:
            x = graph.add_node("Relu", graph.add_linear(x, dense))
        graph.add_outputs(x, self.output, outputs)
        return graph.build_export({**outputs, EMBEDDING_OUTPUT: self.pooled_width})
