"""`NoAnswerCounts`: how many texts got no answer, by reason and by unsupported language."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tweetsent import _core
from tweetsent.inference.predictions import Predictions
from tweetsent.utils.typing import Codes

UNSUPPORTED_LANGUAGE = "unsupported_language"
UNIDENTIFIED_LANGUAGE = "unidentified"
REASON_DESCRIPTIONS = {
    "empty": "empty",
    "no_words": "with no words",
    "placeholder": "placeholders such as [deleted]",
    UNSUPPORTED_LANGUAGE: "in a language that the model does not read",
    "unknown_words": "with too few known words",
    "target_absent": "that do not name the target",
    "low_confidence": "below the minimum confidence",
}


class NoAnswerCounts:
    def __init__(self) -> None:
        self.by_reason: Counter[str] = Counter()
        self.by_language: Counter[str] = Counter()
        """Of the texts whose reason is `unsupported_language`."""

    @property
    def total(self) -> int:
        return self.by_reason.total()

    def add(self, predictions: Predictions) -> None:
        reason_codes = predictions.reason_codes
        self.by_reason += _count_names(reason_codes[reason_codes > 0], _core.REASONS)
        is_unsupported = reason_codes == _core.REASONS.index(UNSUPPORTED_LANGUAGE)
        self.by_language += _count_names(
            predictions.language_codes[is_unsupported], _core.LANGUAGES
        )

    def describe(self) -> str:
        """Return text such as "7 in a language that the model does not read (fr 7), 2 empty"."""
        languages = ", ".join(f"{name} {count:,}" for name, count in self.by_language.most_common())
        return ", ".join(
            f"{count:,} {REASON_DESCRIPTIONS[reason]}"
            + (f" ({languages})" if reason == UNSUPPORTED_LANGUAGE else "")
            for reason, count in self.by_reason.most_common()
        )


def _count_names(codes: Codes, names: Sequence[str | None]) -> Counter[str]:
    counts = enumerate(np.bincount(codes).tolist())
    return Counter({names[code] or UNIDENTIFIED_LANGUAGE: count for code, count in counts if count})
