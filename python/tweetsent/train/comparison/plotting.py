"""Plots the tables of a `Comparison`. Importing this loads Matplotlib."""

import os

import pyarrow as pa
from matplotlib import colormaps
from matplotlib.ticker import EngFormatter, NullFormatter

from tweetsent.utils.plotting import save_figure

COLORS, MARKERS = colormaps["tab10"], "os^D"
# A logarithmic axis with a narrower range may have no major tick, so its minor ticks get labels.
MAX_MINOR_LABEL_RANGE = 8


def plot_comparison(path: str | os.PathLike[str], table: pa.Table, by_length: pa.Table) -> None:
    with save_figure(path, 10, 4.2) as figure:
        speed_axes, length_axes = figure.subplots(1, 2)
        for index, row in enumerate(table.to_pylist()):
            marker_index, color_index = divmod(index, COLORS.N)
            style = {"color": COLORS(color_index), "marker": MARKERS[marker_index % len(MARKERS)]}
            accuracy, margin = 100 * row["accuracy"], 100 * row["accuracy_margin"]
            speed_axes.errorbar(
                row["texts_per_second"], accuracy, margin, label=row["model"], **style
            )
            bins = [entry for entry in by_length.to_pylist() if entry["model"] == row["model"]]
            accuracies = [100 * entry["accuracy"] for entry in bins]
            length_axes.plot([entry["words"] for entry in bins], accuracies, **style)
        speed_axes.set(title="Accuracy, %", xlabel="Texts per second", xscale="log")
        speed_axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        low, high = speed_axes.get_xlim()
        speed_axes.xaxis.set_minor_formatter(
            EngFormatter(sep="") if high < MAX_MINOR_LABEL_RANGE * low else NullFormatter()
        )
        length_axes.set(title="Accuracy by length, %", xlabel="Words")
        figure.legend(loc="outside right upper", frameon=False)
