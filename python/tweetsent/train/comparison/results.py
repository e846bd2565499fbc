"""`Comparison`: the results of `compare`, with their confidence intervals."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tweetsent.utils.formatting import format_table
from tweetsent.utils.intervals import Z_95

type Row = dict[str, Any]

# Half-open ranges of word counts.
LENGTH_BINS = {
    "under 10": (0, 10),
    "10 to 19": (10, 20),
    "20 to 39": (20, 40),
    "40 up": (40, np.inf),
}
HEADER = ("Model", "Accuracy", "Behind the best", "Macro F1", "Training, s", "Texts/s", "MB")


class Run(NamedTuple):
    """One model with one seed. The fields after the first are columns of `Comparison.table`."""

    is_correct: NDArray[np.bool_]
    """For each test text."""
    macro_f1: float
    seconds: float
    texts_per_second: float
    megabytes: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Metrics are means over the seeds. Each `_margin` column is the half-width of a 95% interval
    that covers the variance of the test texts and of the seeds."""

    runs: dict[str, list[Run]]
    word_counts: NDArray[np.integer]
    """The length of each test text."""

    @cached_property
    def table(self) -> pa.Table:
        """One row for each model, best first. `behind` is the paired difference from the best."""
        rows = self._rank_models(np.ones(len(self.word_counts), bool))
        for row in rows:
            for name in Run._fields[1:]:
                row[name] = np.mean([getattr(run, name) for run in self.runs[row["model"]]])
        return pa.Table.from_pylist(rows)

    @cached_property
    def by_length(self) -> pa.Table:
        """The accuracy of each model for each range of word counts."""
        rows = []
        for name, (start, stop) in LENGTH_BINS.items():
            mask = (self.word_counts >= start) & (self.word_counts < stop)
            if (text_count := mask.sum()) > 1:
                rows += [{"words": name, "texts": text_count} | r for r in self._rank_models(mask)]
        return pa.Table.from_pylist(rows)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Plot accuracy against throughput and against text length.

        Args:
            path: The image to write, ending in .png, .svg or .pdf.

        Raises:
            ValueError: `path` has another suffix.
        """
        from tweetsent.train.comparison.plotting import plot_comparison

        plot_comparison(path, self.table, self.by_length)

    def __repr__(self) -> str:
        rows = self.table.to_pylist()
        tied_rows = [row for row in rows if row["behind"] <= row["behind_margin"]]
        fastest = max(tied_rows, key=lambda row: row["texts_per_second"])["model"]
        return (
            f"{_format_summary(rows)}\n\n{_format_by_length(rows, self.by_length.to_pylist())}\n\n"
            f"Use {fastest}: the fastest model that is not significantly behind the best."
        )

    def _rank_models(self, text_mask: NDArray[np.bool_]) -> list[Row]:
        outcomes = {
            name: np.array([run.is_correct[text_mask] for run in runs], float)
            for name, runs in self.runs.items()
        }
        names = sorted(outcomes, key=lambda name: -outcomes[name].mean())
        # The Wilson margin at 100% accuracy, where the sample variance of 0 would give no margin.
        min_margin = Z_95**2 / (int(text_mask.sum()) + Z_95**2)
        return [
            {"model": name}
            | _estimate_mean("accuracy", outcomes[name], min_margin)
            | _estimate_mean("behind", outcomes[names[0]] - outcomes[name])
            for name in names
        ]


def _estimate_mean(column: str, values: NDArray[np.float64], min_margin: float = 0) -> Row:
    """`values` has the shape [seeds, texts]."""
    marginal_means = values.mean(0), values.mean(1)
    variance = sum(float(x.var(ddof=1)) / len(x) for x in marginal_means if len(x) > 1)
    return {column: float(values.mean()), f"{column}_margin": max(Z_95 * variance**0.5, min_margin)}


def _format_summary(rows: list[Row]) -> str:
    cells = [
        [
            *(row["model"], _format_estimate(row, "accuracy"), _format_estimate(row, "behind")),
            *(f"{100 * row['macro_f1']:.1f}", f"{row['seconds']:,.0f}"),
            *(f"{row['texts_per_second']:,.0f}", f"{row['megabytes']:.1f}"),
        ]
        for row in rows
    ]
    return format_table(HEADER, cells, markdown=True)


def _format_by_length(rows: list[Row], length_rows: list[Row]) -> str:
    titles = {row["words"]: f"{row['words']} ({row['texts']:,})" for row in length_rows}
    cells = {row["model"]: [row["model"]] for row in rows}
    for row in length_rows:
        cells[row["model"]].append(_format_estimate(row, "accuracy"))
    header = ["Accuracy by words (texts)", *titles.values()]
    return format_table(header, cells.values(), markdown=True)


def _format_estimate(row: Row, column: str) -> str:
    return f"{100 * row[column]:.1f} ± {100 * row[f'{column}_margin']:.1f}"
