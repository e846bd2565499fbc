"""A head on any network, as nodes appended to its serialized graph.

The base's bytes stay where they are, because float.onnx and weights.npz refer to their offsets.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tweetsent.errors import InputError
from tweetsent.heads.network import compute_graph_output
from tweetsent.heads.onnx_format import GraphReader, GraphWriter
from tweetsent.heads.regression import Head
from tweetsent.inference.backends import OnnxBackend
from tweetsent.inference.model import Model
from tweetsent.runtime.graphs import GRAPH_FILE, IDS_INPUT
from tweetsent.runtime.session import open_session
from tweetsent.storage.config import TaskSpec
from tweetsent.storage.directory import FLOAT_GRAPH_FILE, ModelArtifacts

HEAD_NAME = "head"
"""The head's dense layer has the initializers `head.weight` and `head.bias`."""
HEAD_OUTPUT, HIDDEN_OUTPUT = f"{HEAD_NAME}.logits", f"{HEAD_NAME}.hidden"


class AppendedNetwork:
    output_name = HEAD_OUTPUT

    def __init__(self, base: Model, task: TaskSpec, texts: list[str]) -> None:
        if task.output == HEAD_OUTPUT:
            raise InputError(
                "The model in `base` already has a head. Start from its own base, with both the "
                "old and the new labels."
            )
        self.encoder, self._artifacts = base.encoder, base.artifacts
        files = base.artifacts.files
        hidden_name, self.output_layer = GraphReader(files[GRAPH_FILE]).read_linear(task.output)
        self._hidden_names = {GRAPH_FILE: hidden_name}
        if FLOAT_GRAPH_FILE in files:
            inputs = GraphReader(files[FLOAT_GRAPH_FILE]).get_inputs(task.output)
            self._hidden_names[FLOAT_GRAPH_FILE] = inputs[0]

        def add_hidden_output(graph: GraphWriter, hidden_name: str) -> dict[str, int]:
            graph.add_node("Identity", hidden_name, output=HIDDEN_OUTPUT)
            return {HIDDEN_OUTPUT: self.output_layer.weight.shape[1]}

        session = open_session(self._extend_graphs(add_hidden_output).graphs, base.device)
        backend = OnnxBackend(base.config, base.encoder, session)
        self.hidden = compute_graph_output(backend, texts, HIDDEN_OUTPUT, base.threads)

    def attach_head(self, head: Head) -> ModelArtifacts:
        def add_head(graph: GraphWriter, hidden_name: str) -> dict[str, int]:
            ids = graph.add_node("Min", IDS_INPUT, np.int32(len(head.token_weights) - 1))
            token_logits = graph.add_token_mean(graph.add_node("Gather", head.token_weights, ids))
            logits = graph.add_linear(hidden_name, head.output_layer, HEAD_NAME)
            graph.add_node("Add", logits, token_logits, output=HEAD_OUTPUT)
            return {HEAD_OUTPUT: head.token_weights.shape[1]}

        return self._extend_graphs(add_head)

    def _extend_graphs(
        self, add_nodes: Callable[[GraphWriter, str], dict[str, int]]
    ) -> ModelArtifacts:
        """`add_nodes` takes the name of the last layer's input, and returns new output widths."""
        files = dict(self._artifacts.files)
        for name, hidden_name in self._hidden_names.items():
            graph = GraphWriter(prefix=f"{HEAD_NAME}.")
            files[name] += graph.serialize_extension(add_nodes(graph, hidden_name))
        return replace(self._artifacts, files=files)
