"""Numeric features beside the text. Their scaling is part of the network, and of its graph.

The constants and the parameter names here are part of the format of weights.safetensors.
"""

import numpy as np
import torch
from torch import nn

from tweetsent.runtime.graphs import FEATURES_INPUT
from tweetsent.train.export.graph_builder import GraphBuilder
from tweetsent.utils.typing import Floats

KNOT_COUNT, HIDDEN_SIZE = 32, 32
# With a ReLU or a gain of 1, the first steps shift the pooled vector enough to kill later units.
GAIN = 0.2
# Values are clamped to this, so that no difference between two of them overflows float32.
MAX_MAGNITUDE = 1e37
MIN_SEGMENT_WIDTH = 1e-30
SEGMENT_AXIS = np.array([2], np.int64)


class QuantileScaler(nn.Module):
    """Maps each feature to its standardized rank among the training values, and a missing flag.

    Ranks suit heavy tails such as follower counts, and bound a value outside the training range.
    The map is piecewise linear: a sum of one clamped ramp for each segment between two knots.
    """

    starts: torch.Tensor
    widths: torch.Tensor
    heights: torch.Tensor
    offsets: torch.Tensor
    medians: torch.Tensor
    can_be_missing: torch.Tensor
    """0 for a feature that training never saw missing, which then counts as its median."""

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        for name in "starts", "heights":
            self.register_buffer(name, torch.zeros(feature_count, KNOT_COUNT - 1))
        self.register_buffer("widths", torch.ones(feature_count, KNOT_COUNT - 1))
        for name in "offsets", "medians", "can_be_missing":
            self.register_buffer(name, torch.zeros(feature_count))

    def fit(self, features: Floats) -> None:
        for index, column in enumerate(features.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE).T):
            values = np.sort(column[~np.isnan(column)]).astype(np.float64)
            if not len(values):
                continue
            knots = np.unique(np.quantile(values, np.linspace(0, 1, KNOT_COUNT), method="nearest"))
            # Tied values share their mean rank.
            ranks = values.searchsorted(knots, "left") + values.searchsorted(knots, "right")
            sample = np.interp(values, knots, ranks)
            scaled_ranks, segments = (ranks - sample.mean()) / (sample.std() or 1), len(knots) - 1
            self.starts[index, :segments] = torch.tensor(knots[:-1])
            self.widths[index, :segments] = torch.tensor(np.diff(knots).clip(MIN_SEGMENT_WIDTH))
            self.heights[index, :segments] = torch.tensor(np.diff(scaled_ranks))
            self.offsets[index], self.medians[index] = scaled_ranks[0], values[len(values) // 2]
            self.can_be_missing[index] = len(values) < len(column)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        is_missing = features.isnan()
        values = torch.where(is_missing, self.medians, features)
        ramps = ((values[..., None] - self.starts) / self.widths).clamp(0, 1)
        ranks = (ramps * self.heights).sum(2) + self.offsets
        return torch.cat([ranks, is_missing * self.can_be_missing], 1)

    def emit_onnx(self, graph: GraphBuilder) -> str:
        is_missing = graph.add_node("IsNaN", FEATURES_INPUT)
        x = graph.add_node("Where", is_missing, self.medians, FEATURES_INPUT)
        x = graph.add_node("Sub", graph.add_node("Unsqueeze", x, SEGMENT_AXIS), self.starts)
        x = graph.add_node("Div", x, self.widths)
        x = graph.add_node("Clip", x, np.float32(0), np.float32(1))
        x = graph.add_node("Mul", x, self.heights)
        x = graph.add_node("ReduceSum", x, SEGMENT_AXIS, keepdims=0)
        flags = graph.add_node("Mul", graph.add_float_cast(is_missing), self.can_be_missing)
        return graph.add_node("Concat", graph.add_node("Add", x, self.offsets), flags, axis=1)


class FeatureBranch(nn.Module):
    """Adds a function of the features to a network's pooled vector.

    That function starts as zero, so a fine-tuned network starts from its base's predictions.
    """

    def __init__(self, feature_count: int, pooled_width: int) -> None:
        super().__init__()
        self.feature_count, self.scaler = feature_count, QuantileScaler(feature_count)
        self.hidden = nn.Linear(2 * feature_count, HIDDEN_SIZE)
        self.projection = nn.Linear(HIDDEN_SIZE, pooled_width)
        for parameter in self.projection.parameters():
            nn.init.zeros_(parameter)

    def forward(self, pooled: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        shift: torch.Tensor = self.projection(self.hidden(self.scaler(features)).tanh() * GAIN)
        return pooled + shift

    def emit_onnx(self, graph: GraphBuilder, pooled: str) -> str:
        graph.feature_count = self.feature_count
        x = graph.add_node("Tanh", graph.add_linear(self.scaler.emit_onnx(graph), self.hidden))
        x = graph.add_node("Mul", x, np.float32(GAIN))
        return graph.add_node("Add", pooled, graph.add_linear(x, self.projection))
