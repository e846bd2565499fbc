"""Embedding tables. Those that use pretrained word vectors become plain tables after training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from tweetsent.text.vocabulary import RESERVED_TOKENS
from tweetsent.utils.typing import Floats

# Rare tokens get few gradient updates, and would keep large random values.
INITIAL_EMBEDDING_SCALE = 0.05
# The standard deviation of projected vectors, which sets how fast the projection learns.
PROJECTED_VECTOR_STD = 0.2
INITIAL_PROJECTION_SCALE = 0.2


def create_embedding(vocabulary_size: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(vocabulary_size, width, padding_idx=0)
    embedding.weight.data *= INITIAL_EMBEDDING_SCALE
    return embedding


def fold_pretrained_embeddings(network: nn.Module) -> None:
    """Replace each `PretrainedEmbedding` in `network` by a plain table with the same rows."""
    for name, module in list(network.named_modules()):
        if isinstance(module, PretrainedEmbedding):
            network.set_submodule(name, module.to_table())


class PretrainedEmbedding(nn.Embedding):
    """Each of `sources` has a row for each known token, of NaN where it has no vector."""

    vectors: torch.Tensor

    def __init__(self, table: nn.Embedding, sources: Sequence[Floats]) -> None:
        vocabulary_size, width = table.weight.shape
        super().__init__(vocabulary_size, width, padding_idx=0, _weight=table.weight.data)
        vectors = torch.from_numpy(np.hstack(sources))
        self.register_buffer("vectors", nn.functional.pad(vectors, (0, 0, len(RESERVED_TOKENS), 0)))

    def compute_rows(self, ids: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        unique_ids, inverse_indices = torch.unique(ids, return_inverse=True)
        return nn.functional.embedding(inverse_indices, self.compute_rows(unique_ids))

    @torch.no_grad()
    def to_table(self) -> nn.Embedding:
        rows = self.compute_rows(torch.arange(self.num_embeddings))
        return nn.Embedding(len(rows), self.embedding_dim, padding_idx=0, _weight=rows)


class ProjectedEmbedding(PretrainedEmbedding):
    """The table plus a learned projection of the vectors, so similar words share their updates."""

    def __init__(self, table: nn.Embedding, sources: Sequence[Floats]) -> None:
        centered = [source - np.nanmean(source, 0) for source in sources]
        scaled = [x * PROJECTED_VECTOR_STD / np.nanstd(x, 0).clip(1e-8) for x in centered]
        super().__init__(table, [np.nan_to_num(source) for source in scaled])
        self.projection = nn.Linear(self.vectors.shape[1], self.embedding_dim, bias=False)
        self.projection.weight.data *= INITIAL_PROJECTION_SCALE

    def compute_rows(self, ids: torch.Tensor) -> torch.Tensor:
        rows: torch.Tensor = nn.Embedding.forward(self, ids) + self.projection(self.vectors[ids])
        return rows


class ConcatenatedEmbedding(PretrainedEmbedding):
    """The sources' vectors concatenated, with one learned weight for each source.

    A token that no source has is learned even if the vectors are frozen.
    """

    trainable_mask: torch.Tensor
    source_indices: torch.Tensor

    def __init__(self, table: nn.Embedding, sources: Sequence[Floats], *, frozen: bool) -> None:
        super().__init__(table, sources)
        is_missing = self.vectors.isnan().all(1, keepdim=True)
        is_missing[: len(RESERVED_TOKENS)] = True
        self.weight.data *= is_missing
        self.vectors.nan_to_num_()
        self.register_buffer("trainable_mask", (is_missing | (not frozen)).float())
        widths = torch.tensor([source.shape[1] for source in sources])
        self.register_buffer("source_indices", torch.repeat_interleave(widths))
        self.source_logits = nn.Parameter(torch.zeros(len(sources)))

    def compute_rows(self, ids: torch.Tensor) -> torch.Tensor:
        weights = len(self.source_logits) * self.source_logits.softmax(0)[self.source_indices]
        offsets = nn.Embedding.forward(self, ids) * self.trainable_mask[ids]
        return self.vectors[ids] * weights + offsets
