"""The metadata of weights.safetensors. Every tag and field name here is part of the file format.

So are the parameter names in each network's `state_dict`. Renaming any of them needs a migration.
"""

from typing import Any, Literal

from msgspec import Struct


class _Record(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class _TaggedRecord(_Record, frozen=True, tag_field="kind"):
    pass


class CnnDescription(_TaggedRecord, frozen=True, tag="cnn"):
    embedding_width: int
    filter_count: int
    filter_width: int
    left_padding: int
    hidden_size: int
    dropout: float


class RecurrentDescription(_TaggedRecord, frozen=True, tag="recurrent"):
    cell: Literal["gru", "lstm"]
    hidden_size: int
    bidirectional: bool


class ConvolutionDescription(_TaggedRecord, frozen=True, tag="convolution"):
    filter_count: int
    filter_widths: tuple[int, ...]


type LayerDescription = RecurrentDescription | ConvolutionDescription


class SequentialDescription(_TaggedRecord, frozen=True, tag="sequential"):
    embedding_width: int
    layers: tuple[LayerDescription, ...]
    poolings: tuple[str, ...]
    hidden_sizes: tuple[int, ...]
    dropout: float
    embedding_dropout: float


class TransformerDescription(_TaggedRecord, frozen=True, tag="transformer"):
    config: dict[str, Any]
    """The content of a Hugging Face config.json."""
    hidden_sizes: tuple[int, ...]


type NetworkDescription = CnnDescription | SequentialDescription | TransformerDescription


class InitializerLayout(_Record, frozen=True, omit_defaults=True):
    """How the ONNX initializer that has a parameter's name encodes that parameter.

    The parameter is the initializer times each scale, then transposed if `transposed` is set.
    """

    transposed: bool = False
    row_scale: str | None = None
    """The name of an initializer with one factor for each row."""
    column_scale: str | None = None
    """The name of an initializer with one factor for each column."""


class WeightsMetadata(_Record, frozen=True):
    network: NetworkDescription
    initializers: dict[str, InitializerLayout]
    """The parameters that model.onnx holds. The others are tensors in weights.safetensors."""
