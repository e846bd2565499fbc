"""`RowStore`: what the passes after the first need from each row, in temporary files."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetsent.report.aggregates.counts import Memberships, ScoredRows
from tweetsent.report.excerpts import MAX_STORED_LENGTH
from tweetsent.report.scanning import PostWords
from tweetsent.report.spill import SpillFile
from tweetsent.utils.typing import Array


class RowDetails(NamedTuple):
    strengths: Array
    """From `ClassScheme.get_strengths`."""
    scores: Array
    """The score or, if the classes have no order, the confidence."""
    language_codes: Array
    task_flags: Array
    """Shape [rows, flags], from `ExtraTasks.compute_flags`."""


@dataclass(frozen=True)
class SampledPosts:
    """Some rows, in ascending order of `row_numbers`."""

    row_numbers: Array
    texts: list[str]
    class_indices: Array
    post_hashes: Array
    details: RowDetails

    def get_indices(self, row_numbers: Array) -> Array:
        """Return the index of each of `row_numbers`, which must all be sampled."""
        return np.asarray(self.row_numbers.searchsorted(row_numbers))


class RowStore:
    """Each attribute has one item for each batch.

    Args:
        exit_stack: Deletes the files when it closes.
    """

    def __init__(self, exit_stack: ExitStack) -> None:
        self.rows: SpillFile[ScoredRows] = SpillFile(exit_stack)
        self.details: SpillFile[RowDetails] = SpillFile(exit_stack)
        self.memberships: SpillFile[dict[str, Memberships]] = SpillFile(exit_stack)
        self.words: SpillFile[PostWords] = SpillFile(exit_stack)
        self._texts: SpillFile[pa.Array] = SpillFile(exit_stack)
        self.row_count = self.word_count = 0

    def add(
        self,
        texts: pa.Array,
        words: PostWords,
        rows: ScoredRows,
        details: RowDetails,
        memberships: dict[str, Memberships],
    ) -> None:
        """Store one batch."""
        if (pc.max(pc.binary_length(texts)).as_py() or 0) > MAX_STORED_LENGTH:
            texts = pc.utf8_slice_codeunits(texts, 0, MAX_STORED_LENGTH)
        # Pickling a slice would write the whole buffer that it points into.
        self._texts.append(pa.concat_arrays([texts]))
        self.rows.append(ScoredRows(rows.class_indices.astype(np.int32), rows.post_hashes))
        self.words.append(words)
        self.details.append(details)
        self.memberships.append(memberships)
        self.row_count += len(texts)
        self.word_count += len(words.word_ids)

    def read_posts(self, row_numbers: Array) -> SampledPosts:
        """Return the rows at the sorted, distinct `row_numbers`."""
        texts: list[str] = []
        parts, first_row = [], 0
        for batch_texts, rows, details in zip(self._texts, self.rows, self.details, strict=True):
            start, end = row_numbers.searchsorted([first_row, first_row + len(batch_texts)])
            indices = row_numbers[start:end] - first_row
            first_row += len(batch_texts)
            texts += pc.fill_null(batch_texts.take(indices), "").to_pylist()
            parts.append([x[indices] for x in (rows.class_indices, rows.post_hashes, *details)])
        class_indices, post_hashes, *columns = map(np.concatenate, zip(*parts, strict=True))
        return SampledPosts(row_numbers, texts, class_indices, post_hashes, RowDetails(*columns))
