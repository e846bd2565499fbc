"""The shared figure style and the confusion matrix plot. Importing this loads Matplotlib."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from tweetsent.utils.atomic_write import check_writable, write_atomically
from tweetsent.utils.typing import Array

TEXT_COLOR, GRID_COLOR = "#39424e", "#e4e7eb"
SUFFIXES = (".png", ".svg", ".pdf")
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tweetsent",
    "font.size": 9,
    # A class called "$5-$10" stays text.
    "text.parse_math": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], TEXT_COLOR),
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{"axes.edgecolor": GRID_COLOR, "grid.color": GRID_COLOR, "ytick.left": False},
    **{"axes.grid": True, "axes.grid.axis": "y", "axes.axisbelow": True},
    **{"axes.titlelocation": "left", "axes.titlesize": 10},
}


@contextmanager
def create_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure of that many inches, which leaves the caller's own settings as they were."""
    with style.context(["default", STYLE]):
        yield Figure((width, height), layout="constrained")


def validate_image_path(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise ValueError(f"An image path must end in {', '.join(SUFFIXES)}: {path}")
    check_writable(Path(path).expanduser())


@contextmanager
def save_figure(path: str | os.PathLike[str], width: float, height: float) -> Iterator[Figure]:
    """A figure that is saved when the block ends."""
    validate_image_path(path)
    with create_figure(width, height) as figure:
        yield figure
        with write_atomically(Path(path).expanduser()) as file:
            figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=150)


def plot_confusion_matrix(
    path: str | os.PathLike[str], counts: Array, classes: Sequence[str], title: str
) -> None:
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    inches = min(2.5 + 0.6 * len(classes), 30)
    with save_figure(path, inches, inches) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            color = "white" if shares[row, column] > 0.55 else TEXT_COLOR
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=color)
        axes.set_xticks(range(len(classes)), classes, rotation=30, ha="right")
        axes.set_yticks(range(len(classes)), classes)
        axes.set(title=title, xlabel="Predicted", ylabel="True")
        axes.grid(False)
