"""`ReportTables`: the data of a report. docs/reports.md lists the tables' columns."""

from dataclasses import dataclass

import pyarrow as pa

from tweetsent.inference.explanation import Explanation
from tweetsent.metrics import Evaluation


@dataclass(frozen=True, eq=False)
class ReportTables:
    """Everything that the page shows.

    Attributes:
        title: The page's heading.
        findings: Sentences about the groups and periods that differ significantly.
        model: The model's name.
        model_version: Its name and content hash.
        target_model_version: That of the model behind the `target_` columns, if there are any.
        classes: The model's classes.
        ordered: Whether they run from the lowest to the highest, so that there is net sentiment.
        where: The conditions that selected the rows.
        rows: The number of selected rows.
        excluded: The number of other rows.
        unanswered: The number of rows with no answer.
        unanswered_by_reason: That number for each `Predictions.reason`, largest first.
        unanswered_by_language: The rows in each unsupported language, largest first.
        effective_posts: The effective sample size of the answered rows, given their copies.
        totals: Each class's proportion and the net sentiment, as predicted.
        corrected: `totals` corrected with the true labels, if there are enough of them.
        evaluation: The model's metrics on the labelled rows, if there are any.
        timeline: The counts for each period, if there are dates.
        step: The length of a period, such as "hour".
        timezone: The time zone that dates were converted to, if one was named.
        date_columns: The columns that the dates were read from.
        notable_periods: The runs of periods that differ significantly from the others.
        groups: A table for each grouping.
        listed_groups: For each grouping, the rows of its table that the page lists.
        group_timelines: `timeline` for each listed group.
        topics: What each side's posts are about, best first on each side.
        period_topics: `topics` for each notable period.
        group_topics: `topics` for each listed group.
        task_shares: The shares of emotions and of offensive posts, overall and by listed group.
        phrases: The phrases with the largest weights of each sign.
        explained: The number of posts that `phrases` is computed from.
        examples: The strongest posts of each side.
        example_groups: The group that each of `examples` was drawn from, if any.
        notes: Warnings about excluded rows and uncertain results.
        show_contacts: Whether contact details are left unmasked.
    """

    title: str
    findings: list[str]
    model: str
    model_version: str
    target_model_version: str | None
    classes: tuple[str, ...]
    ordered: bool
    where: list[str]
    rows: int
    excluded: int
    unanswered: int
    unanswered_by_reason: dict[str, int]
    unanswered_by_language: dict[str, int]
    effective_posts: float
    totals: pa.Table
    corrected: pa.Table | None
    evaluation: Evaluation | None
    timeline: pa.Table | None
    step: str | None
    timezone: str | None
    date_columns: list[str]
    notable_periods: pa.Table
    groups: dict[str, pa.Table]
    listed_groups: dict[str, list[int]]
    group_timelines: pa.Table | None
    topics: pa.Table
    period_topics: pa.Table
    group_topics: pa.Table
    task_shares: pa.Table
    phrases: pa.Table
    explained: int
    examples: dict[str, list[Explanation]]
    example_groups: dict[str, list[str | None]]
    notes: list[str]
    show_contacts: bool
