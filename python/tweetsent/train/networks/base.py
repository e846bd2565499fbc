"""`ExportableNetwork`: what the exporter needs from a network of any architecture."""

from collections.abc import Iterable
from typing import Protocol

import torch
from torch import nn

from tweetsent.storage.config import Architecture, Precision
from tweetsent.train.export.graph_builder import OnnxExport, OutputWidths
from tweetsent.train.export.schema import NetworkDescription


class ExportableNetwork(Protocol):
    @property
    def architecture(self) -> Architecture: ...

    @property
    def precisions(self) -> tuple[Precision, ...]:
        """The precisions that `to_onnx` supports, the preferred one first."""

    @property
    def description(self) -> NetworkDescription:
        """The hyperparameters from which the network can be built again."""

    @property
    def output(self) -> nn.Linear:
        """The last layer, which has one row for each class of each output."""

    def __call__(self, *inputs: torch.Tensor) -> torch.Tensor:
        """Return logits for ids of shape [batch, tokens], padded with 0 on the right, and for
        features of shape [batch, features] if the network takes any."""

    def state_dict(self) -> dict[str, torch.Tensor]: ...

    def to_onnx(
        self, outputs: OutputWidths, calibration: Iterable[torch.Tensor], precision: Precision
    ) -> OnnxExport:
        """Export the network. `calibration` has batches of ids, for setting any int8 scales."""
