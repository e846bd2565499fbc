"""The geometry of the report's charts. Paths are in a box of 100 by 100, which the page stretches,
and labels are HTML, so that one chart fits any width."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tweetsent.report.aggregates.timeline import get_inlier_range
from tweetsent.report.periods import STEP_MINUTES, floor_to_step, get_period_ends, to_datetime
from tweetsent.utils.typing import Array

MAX_TIME_TICKS, MIN_TIME_TICKS, MAX_VALUE_TICKS = 6, 3, 6
TICK_FORMATS = {
    "year": "%Y",
    "month": "%b %Y",
    "day": "%d %b",
    "6 hours": "%H:%M",
    "hour": "%H:%M",
    "10 minutes": "%H:%M",
    "minute": "%H:%M",
}
BAR_MARGIN = 0.08


class Tick(NamedTuple):
    position: float
    """From 0 at the left or the top, to 100."""
    label: str


@dataclass(frozen=True)
class NetChart:
    line: str
    dots: str
    band: str
    zero_position: float


def get_minutes(times: pa.ChunkedArray) -> Array:
    """Return timestamps in seconds as minutes since 1970."""
    return np.asarray(times.cast(pa.int64()).to_numpy() // 60)


class TimeAxis:
    """The horizontal axis that all charts share. It leaves out periods far from the rest.

    Args:
        timeline: `Summary.timeline`.
        step: `Summary.step`.

    Attributes:
        starts: The first minute of each period in `timeline`.
        is_drawn: Whether each of them is on the axis.
    """

    def __init__(self, timeline: pa.Table, step: str) -> None:
        self.starts, self._step = get_minutes(timeline["start"]), step
        first, last = get_inlier_range(self.starts, timeline["posts"].to_numpy())
        self._first, self._end = first, int(get_period_ends(np.array(last), step))
        self.is_drawn = (self.starts >= first) & (self.starts <= last)

    def get_positions(self, minutes: Array) -> Array:
        """Return the horizontal position of each of `minutes`."""
        return np.asarray(100 * (minutes - self._first) / (self._end - self._first))

    def get_ticks(self) -> list[Tick]:
        """Return evenly spaced ticks, at the coarsest calendar unit that gives enough of them."""
        for unit in TICK_FORMATS:
            stride = max(STEP_MINUTES[unit] // 2, 1)
            minutes = np.unique(floor_to_step(np.arange(self._first, self._end, stride), unit))
            minutes = minutes[minutes >= self._first]
            if len(minutes) >= MIN_TIME_TICKS or unit == self._step:
                break
        minutes = minutes[:: -(-len(minutes) // MAX_TIME_TICKS)]
        ticks = []
        for position, time in zip(
            self.get_positions(minutes), map(to_datetime, minutes), strict=True
        ):
            label = time.strftime(TICK_FORMATS[unit])
            is_day = unit == "day" or label == "00:00"
            ticks.append(Tick(position, f"{time.day} {time:%b}" if is_day else label))
        return ticks

    def draw_net(self, periods: pa.Table, low: float, high: float) -> NetChart:
        """Return net sentiment and its interval, on a scale from `low` to `high`."""

        def scale(values: Array) -> Array:
            return np.asarray((100 * (high - values) / (high - low)).clip(0, 100))

        starts = get_minutes(periods["start"])
        values = np.stack([periods[name].to_numpy() for name in ("net", "net_low", "net_high")])
        is_drawn = (starts >= self._first) & (starts < self._end) & ~np.isnan(values[0])
        starts, (nets, bottoms, tops) = starts[is_drawn], scale(values[:, is_drawn])
        ends = get_period_ends(starts, self._step)
        centers = self.get_positions((starts + ends) / 2)
        points = [f"{x:.1f} {y:.1f}" for x, y in zip(centers, nets, strict=True)]
        # The line breaks where a period has no posts.
        commands = ["M", *np.where(starts[1:] == ends[:-1], "L", "M")]
        return NetChart(
            line="".join(map(str.__add__, commands, points, strict=False)),
            dots="".join(f"M{point}h0" for point in points),
            band=self._draw_bars(starts, bottoms, tops, margin=0),
            zero_position=float(scale(np.array(0))),
        )

    def draw_stack(self, starts: Array, layers: Sequence[Array]) -> list[str]:
        """Return a path for each of `layers`, stacked so that the tallest bar fills the box."""
        is_drawn = (starts >= self._first) & (starts < self._end)
        heights = np.cumulative_sum(np.array(layers)[:, is_drawn], axis=0, include_initial=True)
        levels = 100 - 100 * heights / (heights.max(initial=0) or 1)
        return [
            self._draw_bars(starts[is_drawn], bottoms, tops, BAR_MARGIN)
            for bottoms, tops in pairwise(levels)
        ]

    def _draw_bars(self, starts: Array, bottoms: Array, tops: Array, margin: float) -> str:
        lefts, rights = map(self.get_positions, (starts, get_period_ends(starts, self._step)))
        gaps = margin * (rights - lefts)
        bars = np.column_stack([lefts + gaps, bottoms, tops, rights - gaps])[tops < bottoms]
        return "".join(
            f"M{x:.2f} {y:.0f}V{top:.0f}H{end:.2f}V{y:.0f}z" for x, y, top, end in bars.tolist()
        )


def choose_net_ticks(low: float, high: float) -> list[float]:
    """Return round values of net sentiment, in descending order, that span `low`, 0 and `high`."""
    low, high = min(low, 0), max(high, 0.001)
    for spacing in 0.05, 0.1, 0.2, 0.25, 0.5:
        first, last = int(np.floor(low / spacing)), int(np.ceil(high / spacing))
        if last - first < MAX_VALUE_TICKS:
            break
    return [index * spacing for index in range(last, first - 1, -1)]
