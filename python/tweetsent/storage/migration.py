"""Reads the config of a format 2 model directory as a format 3 one, with the same results."""

from collections.abc import Mapping
from typing import Any

from tweetsent.storage.config import DEFAULT_TASK, Architecture, Precision

# Format 2 does not record the architecture, so it is inferred from the serialized `op_type`
# fields: a protobuf tag, a length and the name.
CNN_OPERATOR = b"\x22\x0bQLinearConv"
RECURRENT_OPERATORS = (b"\x22\x03GRU", b"\x22\x04LSTM")


def migrate_format_2(
    fields: Mapping[str, Any], graph: bytes, *, has_tokenizer: bool, has_float32_graph: bool
) -> dict[str, Any]:
    """Return the fields of a `ModelConfig`. Format 2 had no language check and no text repair."""
    if has_tokenizer:
        architecture = Architecture.TRANSFORMER
    elif CNN_OPERATOR in graph:
        architecture = Architecture.CNN
    elif any(operator in graph for operator in RECURRENT_OPERATORS):
        architecture = Architecture.RECURRENT
    else:
        architecture = Architecture.FEEDFORWARD
    options, knn = fields["preprocessing"], fields["knn"]
    return {
        "architecture": architecture,
        "precision": Precision.INT8 if has_float32_graph else Precision.FLOAT32,
        "languages": None,
        "inputs": {
            "window": fields["window"],
            "preprocessing": None if options is None else options | {"repair": False},
            "subwords": fields["subwords"],
        },
        "tasks": {DEFAULT_TASK: {"classes": fields["classes"], "ordered": fields["ordered"]}},
        "knn": knn and {"k": knn["k"], "lexical_weight": knn["words"]},
    }
