"""`Explanation`: the spans that moved a text's score, and how to show them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tweetsent.utils.formatting import CONTROL_CHARACTERS, NEGATIVE_RGB, POSITIVE_RGB

# A change this large gets the full color, if none is larger. It is 0.1 at a score of 0.5.
FULL_COLOR_LOG_ODDS = 0.4
# Scores are only promised to this precision.
MIN_PROBABILITY = 1e-4
DEFAULT_SPAN_COUNT = 3


class Span(NamedTuple):
    start: int
    end: int
    text: str
    weight: float
    """The text's score minus its score without this span."""


@dataclass(frozen=True, repr=False)
class Explanation(Sequence[Span]):
    """A sequence of spans, in the order of the text. It is empty where there is no answer."""

    text: str
    label: str | None
    score: float
    """If the model's classes have no order, this and the weights are the label's probability."""
    spans: tuple[Span, ...]

    @property
    def log_odds(self) -> tuple[float, ...]:
        """Each span's weight as a change in log-odds, which stays large near a score of 0 or 1."""
        whole = _compute_logit(self.score)
        return tuple(whole - _compute_logit(self.score - span.weight) for span in self.spans)

    def __getitem__(self, index: Any) -> Any:
        return self.spans[index]

    def __len__(self) -> int:
        return len(self.spans)

    def strongest(self, count: int = DEFAULT_SPAN_COUNT) -> list[Span]:
        """Return the `count` spans with the largest absolute weight, largest first."""
        return sorted(self.spans, key=lambda span: -abs(span.weight))[:count]

    def to_terminal_string(self, *, color: bool = False) -> str:
        """For a terminal: the label, the score, the text and its strongest spans."""
        parts = []
        for text, weight, shade in self._iter_shaded_pieces():
            rendered = CONTROL_CHARACTERS.sub(" ", text)
            if color and shade:
                base = POSITIVE_RGB if weight > 0 else NEGATIVE_RGB
                rgb = ";".join(str(round(255 - (255 - c) * shade)) for c in base)
                rendered = f"\x1b[30;48;2;{rgb}m{rendered}\x1b[0m"
            parts.append(rendered)
        top_spans = ", ".join(
            f"{CONTROL_CHARACTERS.sub(' ', s.text)} {s.weight:+.2f}" for s in self.strongest()
        )
        return f"{self._format_prediction()}  {''.join(parts).strip()}" + f"  ({top_spans})" * bool(
            top_spans
        )

    def to_html(self) -> str:
        """The text, escaped, with its spans marked."""
        from html import escape  # Its table of entities is slow to import.

        parts = []
        for text, weight, shade in self._iter_shaded_pieces():
            rendered = escape(text)
            if shade:
                rgb = ",".join(map(str, POSITIVE_RGB if weight > 0 else NEGATIVE_RGB))
                style = f"background:rgba({rgb},{shade:.2f});border-radius:3px"
                rendered = f'<span style="{style}" title="{weight:+.3f}">{rendered}</span>'
            parts.append(rendered)
        # Notebooks would otherwise typeset whatever stands between two dollar signs.
        return f'<bdi class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</bdi>'

    def __repr__(self) -> str:
        return self.to_terminal_string()

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p><b>{escape(self._format_prediction())}</b> {self.to_html()}</p>"

    def _format_prediction(self) -> str:
        label = CONTROL_CHARACTERS.sub(" ", self.label or "")
        return "no answer" if self.label is None else f"{label} {self.score:.2f}"

    def _iter_shaded_pieces(self) -> Iterator[tuple[str, float, float]]:
        """Yield the whole text in pieces, each with its weight and its color intensity."""
        magnitudes, position = [abs(change) for change in self.log_odds], 0
        max_magnitude = max([FULL_COLOR_LOG_ODDS, *magnitudes])
        for (start, end, text, weight), magnitude in zip(self.spans, magnitudes, strict=True):
            if magnitude >= max_magnitude / 10:
                yield self.text[position:start], 0, 0
                yield text, weight, 0.1 + 0.5 * magnitude / max_magnitude
                position = end
        yield self.text[position:], 0, 0


def _compute_logit(probability: float) -> float:
    probability = min(max(probability, MIN_PROBABILITY), 1 - MIN_PROBABILITY)
    return math.log(probability / (1 - probability))
