"""`HeadNetwork`: what fitting a head needs from a base network of any architecture."""

from typing import Protocol

import numpy as np

from tweetsent.heads.onnx_format import Linear
from tweetsent.heads.regression import Head
from tweetsent.inference.backends import Backend
from tweetsent.inference.inputs import InputColumns
from tweetsent.storage.directory import ModelArtifacts
from tweetsent.text.encoders import Encoder
from tweetsent.utils.typing import Floats


class HeadNetwork(Protocol):
    """A base network, made for one list of texts."""

    @property
    def encoder(self) -> Encoder: ...

    @property
    def output_layer(self) -> Linear:
        """The last layer of the base's task."""

    @property
    def hidden(self) -> Floats:
        """The inputs of `output_layer`, with a row for each text."""

    @property
    def output_name(self) -> str:
        """The graph output that `attach_head` gives the head's logits."""

    def attach_head(self, head: Head) -> ModelArtifacts:
        """Return the network with `head`. The config still has the base's tasks and languages."""


def compute_graph_output(
    backend: Backend, texts: list[str], name: str, threads: int | None
) -> Floats:
    """Return the output `name` for texts in any language, with zeros for an unreadable text."""
    parts = InputColumns(texts, check_language=False).map_chunks(
        lambda chunk: backend.run(chunk, [(name, "identity")]).values[0],
        threads,
        backend.batch_config,
    )
    return np.concatenate(list(parts))
