"""`TrainingRecord`: which texts a model was trained on, as hashes that copies of a post share.

It holds no text. An out-of-fold prediction in it comes from a fit that saw no copy of that text.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from tweetsent.errors import ModelFolderError
from tweetsent.storage.directory import EXAMPLES_FILE, TRAINING_RECORD_FILE, ModelArtifacts
from tweetsent.text.deduplication import hash_duplicate_keys
from tweetsent.utils.serialization import DESERIALIZATION_ERRORS
from tweetsent.utils.typing import Floats, Indices, Texts

type Hashes = NDArray[np.uint64]

HASH_DTYPE, PROBABILITY_DTYPE = "<u8", "<f4"


class TrainingMatches(NamedTuple):
    """The result of `TrainingRecord.match_texts`, with a row for each text."""

    is_trained: NDArray[np.bool_]
    """Whether the text, or a copy of it, is a training text."""
    out_of_fold: Floats
    """Probabilities for the default task's classes, or NaN where the record has none."""


class _SerializedRecord(msgspec.Struct):
    hashes: bytes
    out_of_fold_hashes: bytes
    out_of_fold: bytes


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """Made by `add_training_record` or `read`. Both arrays of hashes are sorted and distinct."""

    hashes: Hashes
    out_of_fold_hashes: Hashes
    """The subset of `hashes` that has a row in `out_of_fold`."""
    out_of_fold: Floats

    @classmethod
    def read(cls, artifacts: ModelArtifacts) -> Self | None:
        """Read a model's record.

        Args:
            artifacts: `Model.artifacts`.

        Returns:
            The record, or `None` for a model that has none, such as a bundled or imported one.

        Raises:
            ModelFolderError: The record is damaged.
        """
        files, class_count = artifacts.files, len(artifacts.config.default_task.classes)
        try:
            if TRAINING_RECORD_FILE in files:
                return cls._deserialize(files[TRAINING_RECORD_FILE], class_count)
            if EXAMPLES_FILE not in files:
                return None
            # A KNN model of format 2 has no record, but it holds its training texts.
            hashes = hash_duplicate_keys(msgspec.json.decode(files[EXAMPLES_FILE])["texts"])
        except (msgspec.DecodeError, *DESERIALIZATION_ERRORS) as error:
            raise ModelFolderError(f"The model's training record is damaged: {error}") from error
        return cls(np.unique(hashes), hashes[:0], np.empty((0, class_count), np.float32))

    def match_texts(self, texts: Texts, threads: int | None = None) -> TrainingMatches:
        """Find which of `texts` the model was trained on.

        Args:
            texts: Any iterable or column of texts.
            threads: The maximum number of threads; by default every allowed core.

        Returns:
            A mask of the training texts and their copies, and their out-of-fold probabilities.
        """
        hashes = hash_duplicate_keys(texts, threads)
        probabilities = np.full((len(hashes), self.out_of_fold.shape[1]), np.nan, np.float32)
        indices, is_found = _search_hashes(self.out_of_fold_hashes, hashes)
        probabilities[is_found] = self.out_of_fold[indices[is_found]]
        return TrainingMatches(_search_hashes(self.hashes, hashes)[1], probabilities)

    def _serialize(self) -> bytes:
        fields = _SerializedRecord(
            self.hashes.astype(HASH_DTYPE).tobytes(),
            self.out_of_fold_hashes.astype(HASH_DTYPE).tobytes(),
            self.out_of_fold.astype(PROBABILITY_DTYPE).tobytes(),
        )
        return msgspec.msgpack.encode(fields)

    @classmethod
    def _deserialize(cls, content: bytes, class_count: int) -> Self:
        fields = msgspec.msgpack.decode(content, type=_SerializedRecord)
        out_of_fold_hashes = np.frombuffer(fields.out_of_fold_hashes, HASH_DTYPE)
        out_of_fold = np.frombuffer(fields.out_of_fold, PROBABILITY_DTYPE)
        return cls(
            np.frombuffer(fields.hashes, HASH_DTYPE),
            out_of_fold_hashes,
            out_of_fold.reshape(len(out_of_fold_hashes), class_count),
        )


def add_training_record(
    artifacts: ModelArtifacts,
    texts: Texts,
    *,
    out_of_fold: Floats | None = None,
    base: ModelArtifacts | None = None,
) -> ModelArtifacts:
    """Return `artifacts` with a record of its training texts, in place of any record it had.

    Args:
        artifacts: The trained model.
        texts: The texts whose labels were fitted.
        out_of_fold: For each text, probabilities of the default task's classes from a fit that
            saw no copy of it, or NaN. Of several copies, the first with a prediction is kept.
        base: The model that training started from. Its training texts are inherited, and they
            get no out-of-fold prediction, since every fold started from their labels.

    Raises:
        ValueError: `out_of_fold` does not have a row for each text and a column for each class.
        ModelFolderError: The record of `base` is damaged.
    """
    hashes = hash_duplicate_keys(texts)
    shape = len(hashes), len(artifacts.config.default_task.classes)
    if out_of_fold is None:
        out_of_fold = np.broadcast_to(np.float32(np.nan), shape)
    if out_of_fold.shape != shape:
        raise ValueError(f"`out_of_fold` must have the shape {shape}, got {out_of_fold.shape}.")
    base_record = TrainingRecord.read(base) if base else None
    inherited = base_record.hashes if base_record else hashes[:0]
    rows = np.flatnonzero(~np.isnan(out_of_fold[:, 0]) & ~_search_hashes(inherited, hashes)[1])
    out_of_fold_hashes, first_indices = np.unique(hashes[rows], return_index=True)
    record = TrainingRecord(
        np.union1d(inherited, hashes), out_of_fold_hashes, out_of_fold[rows[first_indices]]
    )
    return replace(artifacts, files={**artifacts.files, TRAINING_RECORD_FILE: record._serialize()})


def _search_hashes(sorted_hashes: Hashes, hashes: Hashes) -> tuple[Indices, NDArray[np.bool_]]:
    """Return each hash's index in `sorted_hashes`, and whether it is there."""
    indices = np.searchsorted(sorted_hashes, hashes)
    return indices, np.searchsorted(sorted_hashes, hashes, side="right") > indices
