"""`OnnxGraphs`: a model's serialized graphs, and the names of their inputs and outputs."""

from typing import NamedTuple

GRAPH_FILE = "model.onnx"
IDS_INPUT = "ids"
"""int32 [batch, tokens], padded with 0 on the right."""
FEATURES_INPUT = "features"
"""float32 [batch, feature_count]."""
LOGITS_OUTPUT, EMBEDDING_OUTPUT = "logits", "embedding"


class OnnxGraphs(NamedTuple):
    default_graph: bytes
    float32_graph: bytes | None = None
    """Present if `default_graph` has int8 operators, which only the CPU runs. Its large weights
    are external data in `default_graph`."""
