"""`Embedder`: unit vectors that combine a network's features with a sketch of a text's words."""

from dataclasses import dataclass

import numpy as np

from tweetsent import _core
from tweetsent.inference.backends import EMBEDDING_REQUEST, Backend, ChunkResult
from tweetsent.inference.inputs import ModelInput
from tweetsent.runtime.graphs import EMBEDDING_OUTPUT
from tweetsent.text.vocabulary import Vocabulary
from tweetsent.utils.typing import Floats


@dataclass(frozen=True)
class Embedder:
    backend: Backend
    vocabulary: Vocabulary
    lexical_weight: float
    """The default of `Model.embed`."""

    def count_dimensions(self, lexical_weight: float) -> int:
        network_width = self.backend.output_widths[EMBEDDING_OUTPUT]
        return network_width * (lexical_weight < 1) + _core.SKETCH_DIMENSIONS * (lexical_weight > 0)

    def embed(self, chunk: ModelInput, lexical_weight: float) -> ChunkResult:
        """`lexical_weight` is the share of a cosine similarity that comes from common words."""
        result = self.backend.run(chunk, [EMBEDDING_REQUEST])
        (features,) = result.values
        parts = []
        if lexical_weight < 1:
            parts.append(_scale_to_norm(features, (1 - lexical_weight) ** 0.5))
        if lexical_weight > 0:
            norms = np.where(features.any(axis=1), lexical_weight**0.5, 0).astype(np.float32)
            parts.append(
                _scale_to_norm(self.vocabulary.encoder.compute_sketches(chunk.texts), norms)
            )
        return result._replace(values=[np.hstack(parts)])


def _scale_to_norm(rows: Floats, norm: float | Floats) -> Floats:
    """Scale each nonzero row in place."""
    rows *= (norm / np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1e-20))[:, None]
    return rows
