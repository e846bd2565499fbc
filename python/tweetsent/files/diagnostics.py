"""The notes, warnings and errors of reading one input."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NoReturn

from tweetsent.errors import InputError
from tweetsent.utils.formatting import format_count

MAX_RECORD_BYTES = 32_000_000
"""The size limit of one line or CSV record."""
MAX_WARNINGS_PER_KIND = 5


@dataclass
class ReadDiagnostics:
    """Collects what the user must be told about one input."""

    name: str
    position_unit: str = "line"
    """What a position counts: "line", "row" or "text"."""
    skip_broken: bool = False
    inferred_settings: list[str] = field(default_factory=list)
    """Phrases that state what was detected, such as "text in 'body'"."""
    is_lossless: bool = True
    """Whether the rows hold everything that the input does."""
    skipped_count: int = 0
    """The number of malformed records that were skipped."""
    api_error_count: int = 0
    """The number of API responses that hold an error instead of posts."""
    undecodable_count: int = 0
    """The number of bytes that are invalid in the input's encoding."""
    _warnings: list[str] = field(default_factory=list)
    _warning_counts: Counter[str] = field(default_factory=Counter)

    def get_warnings(self) -> list[str]:
        """Return the messages about lost or doubtful data, which are shown even in quiet mode."""
        warnings = list(self._warnings)
        if self.skipped_count:
            warnings.append(f"{format_count(self.skipped_count, 'broken record')} skipped")
        if self.api_error_count:
            warnings.append(f"{format_count(self.api_error_count, 'API error')} instead of posts")
        if self.undecodable_count:
            warnings.append(
                f"{format_count(self.undecodable_count, 'undecodable byte')} kept as escapes such "
                "as \\xe9. If the file has another encoding, pass `encoding`."
            )
        return warnings

    def add_warning(self, message: str, kind: str = "") -> None:
        """Record `message`, unless it is a duplicate or its `kind` already has several."""
        if self._warning_counts[kind or message] < MAX_WARNINGS_PER_KIND:
            self._warning_counts[kind or message] += 1
            if message not in self._warnings:
                self._warnings.append(message)

    def raise_input_error(self, message: str, position: int | None = None) -> NoReturn:
        """Raise `InputError` with `message`, prefixed by the input's name and `position`."""
        location = "" if position is None else f", {self.position_unit} {position}"
        raise InputError(f"{self.name}{location}: {message}")

    def handle_malformed_record(self, position: int, reason: str) -> None:
        """Skip the record at `position` if `skip_broken` is set, or else raise `InputError`."""
        if not self.skip_broken:
            self.raise_input_error(f"{reason}. Fix the record, or pass `skip_broken`.", position)
        self.skip_record(position, reason)

    def skip_record(self, position: int, reason: str) -> None:
        """Count the record at `position` as skipped for `reason`."""
        self.skipped_count += 1
        self.is_lossless = False
        self.add_warning(f"skipped {self.position_unit} {position}: {reason}", "skipped record")

    def skip_api_error(self, position: int, description: str) -> None:
        """Count the API response at `position` as the error in `description`."""
        self.api_error_count += 1
        self.is_lossless = False
        self.add_warning(f"{self.position_unit} {position}: API error {description}", "API error")

    def skip_titles(self, title_count: int) -> None:
        """Warn that `title_count` rows above the table are not in the output."""
        if title_count:
            self.is_lossless = False
            self.add_warning(f"{format_count(title_count, f'title {self.position_unit}')} left out")

    def check_record_size(self, size: int, position: int, limit: int = MAX_RECORD_BYTES) -> None:
        """Raise `InputError` if the `size` of the record at `position` is over `limit`."""
        if size > limit:
            self.raise_input_error(
                f"the record is over the limit of {limit // 10**6} MB.", position
            )
