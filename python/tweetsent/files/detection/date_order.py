"""Decides the order of day, month and year from all the dates of one input."""

import numpy as np
import pyarrow as pa

from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.timestamps import DATE_ORDERS, DAY_FIRST, MONTH_FIRST, YEAR_FIRST, Timestamps
from tweetsent.utils.typing import Array

SWAPPED_ORDER = {DAY_FIRST: MONTH_FIRST, MONTH_FIRST: DAY_FIRST}


class DateOrderDetector:
    """Collects evidence batch by batch, since the deciding date may be the last.

    Args:
        date_format: The caller's `date_format`. "dmy" or "mdy" applies unless the dates prove the
            other, so that inputs in both orders can be read together.
        diagnostics: Raises the errors, with the input's name.
    """

    def __init__(self, date_format: str | None, diagnostics: ReadDiagnostics) -> None:
        self._requested_order = date_format if date_format in DATE_ORDERS else None
        self._diagnostics = diagnostics
        self.candidates = (YEAR_FIRST,) if date_format == YEAR_FIRST else (DAY_FIRST, MONTH_FIRST)
        """The orders that `resolve_order` can return."""
        self._counterexamples: dict[str, str] = {}
        self._ambiguous_example: str | None = None
        self._year_first_example: str | None = None
        self._ranges = dict.fromkeys(DATE_ORDERS, (np.inf, -np.inf))
        self._has_year_first_only_date = False

    def add(self, texts: pa.Array, timestamps: Timestamps) -> None:
        """Record which orders `texts` exclude.

        Raises:
            InputError: The dates exclude both "dmy" and "mdy", and no order was requested.
        """

        def get_first_text(mask: Array) -> str | None:
            return texts[int(mask.argmax())].as_py() if mask.any() else None

        minutes = timestamps.minutes_by_order
        is_valid = {order: ~np.isnan(values) for order, values in minutes.items()}
        is_year_last = is_valid[DAY_FIRST] | is_valid[MONTH_FIRST]
        for order in DATE_ORDERS:
            if example := get_first_text(is_year_last & ~is_valid[order]):
                self._counterexamples.setdefault(order, example)
        is_ambiguous = np.abs(minutes[DAY_FIRST] - minutes[MONTH_FIRST]) > 0
        self._ambiguous_example = self._ambiguous_example or get_first_text(is_ambiguous)

        has_short_year = is_valid[YEAR_FIRST] & (minutes[YEAR_FIRST] != minutes[DAY_FIRST])
        self._year_first_example = self._year_first_example or get_first_text(has_short_year)
        self._has_year_first_only_date |= bool((has_short_year & ~is_year_last).any())
        for order, (low, high) in self._ranges.items():
            days = minutes[order][has_short_year & is_valid[order]]
            self._ranges[order] = days.min(initial=low), days.max(initial=high)

        if self._requested_order is None and self._counterexamples.keys() >= SWAPPED_ORDER.keys():
            self._diagnostics.raise_input_error(
                f"the dates are in two orders: {self._counterexamples[MONTH_FIRST]!r} has the day "
                f"first, and {self._counterexamples[DAY_FIRST]!r} the month. Correct them, or pass "
                '`date_format="dmy"` or `date_format="mdy"`.'
            )

    def resolve_order(self) -> str:
        """Return the order of the input's dates, after its last batch.

        Raises:
            InputError: Several orders are plausible, and none was requested.
        """
        orders = [order for order in self.candidates if order not in self._counterexamples]
        if self._requested_order is not None:
            return orders[0] if len(orders) == 1 else self._requested_order
        if self._is_year_first_plausible(orders):
            self._diagnostics.raise_input_error(
                f"cannot tell whether dates such as {self._year_first_example!r} have the year "
                f'first or last. Pass `date_format="ymd"` or `date_format="{orders[0]}"`.'
            )
        if len(orders) > 1 and self._ambiguous_example:
            self._diagnostics.raise_input_error(
                f"cannot tell whether dates such as {self._ambiguous_example!r} have the day or "
                'the month first. Pass `date_format="dmy"` or `date_format="mdy"`.'
            )
        return orders[0]

    def _is_year_first_plausible(self, year_last_orders: list[str]) -> bool:
        """A two-digit year usually comes last, and the wrong order turns days into years."""
        if self._year_first_example is None or YEAR_FIRST in self._counterexamples:
            return False
        spans = {order: high - low for order, (low, high) in self._ranges.items()}
        excess = spans[YEAR_FIRST] - min(spans[order] for order in year_last_orders)
        is_iso_like = "-" in self._year_first_example[:6]
        return self._has_year_first_only_date or excess < 0 or (excess == 0 and is_iso_like)
