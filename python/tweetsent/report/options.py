"""`ReportOptions`: the arguments of `summarise` that shape a report, which documents them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReportOptions:
    date: str | None
    date_format: str | None
    step: str | None
    timezone: str | None
    where: Sequence[str]
    by: Sequence[str]
    track: Sequence[str]
    labels: str | None
    aliases: Mapping[str, str]
    title: str | None
    show_contacts: bool
    threads: int | None
