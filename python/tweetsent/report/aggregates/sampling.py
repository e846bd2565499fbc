"""`StratifiedSample`: the rows of the lowest priorities in each stratum, in bounded memory."""

from collections.abc import Sequence

import numpy as np

from tweetsent.utils.typing import Array


class StratifiedSample:
    """Of rows with equal priorities only the first is kept, so a hash samples distinct posts.

    Args:
        capacities: The maximum number of rows in each stratum.
    """

    def __init__(self, capacities: Sequence[int]) -> None:
        self._capacities = capacities
        self._priorities = [np.empty(0, np.uint64) for _ in capacities]
        self._row_numbers = [np.empty(0, np.int64) for _ in capacities]

    def add(self, stratum: int, row_numbers: Array, priorities: Array) -> None:
        """Offer rows to a stratum. `priorities` are uint64."""
        kept_priorities, capacity = self._priorities[stratum], self._capacities[stratum]
        if capacity and len(kept_priorities) == capacity:
            is_candidate = priorities < kept_priorities[-1]
            row_numbers, priorities = row_numbers[is_candidate], priorities[is_candidate]
        if capacity and len(priorities):
            # The kept rows are sorted, which makes the stable sort of `np.unique` a merge.
            distinct, indices = np.unique(np.append(kept_priorities, priorities), return_index=True)
            row_numbers = np.append(self._row_numbers[stratum], row_numbers)
            self._priorities[stratum] = distinct[:capacity]
            self._row_numbers[stratum] = row_numbers[indices[:capacity]]

    def get_row_numbers(self) -> list[Array]:
        """Return each stratum's rows, lowest priority first."""
        return self._row_numbers
