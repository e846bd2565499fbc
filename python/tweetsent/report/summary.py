"""`summarise` and its `Summary`. The input is read once, in memory that is bounded."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tweetsent.errors import InputError
from tweetsent.files import ReadDiagnostics, ReadOptions, Source
from tweetsent.files.dataframes import DataFrameSource
from tweetsent.files.opening import ProgressCallback
from tweetsent.inference.loading import select_model
from tweetsent.inference.model import Model
from tweetsent.inference.predictor import Predictor
from tweetsent.report.aggregates.groups import MAX_GROUPS
from tweetsent.report.aggregates.totals import OverallEstimates
from tweetsent.report.breakdown import Breakdown
from tweetsent.report.export import write_json, write_workbook
from tweetsent.report.first_pass import FirstPass
from tweetsent.report.html.render import render_page
from tweetsent.report.options import ReportOptions
from tweetsent.report.tables import ReportTables
from tweetsent.storage.config import DEFAULT_TASK
from tweetsent.storage.directory import list_bundled_models, read_bundled_config
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.formatting import format_count
from tweetsent.utils.typing import ModelName

MAX_TITLE_NAMES = 3
# From this proportion of rows with no answer, the page opens with a warning.
NO_ANSWER_WARNING_PROPORTION = 0.05
CUSTOM_MODEL_NAME = "a custom model"
TABLE_WRITERS = {".json": write_json, ".xlsx": write_workbook}


class Summary(ReportTables):
    """The result of `summarise`: the attributes of `ReportTables`, and their page."""

    def html(self) -> str:
        """Return the report as one HTML page, which has no scripts and loads nothing."""
        return render_page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tables if `path` ends in .xlsx or .json, and otherwise the page, atomically.

        Args:
            path: The file to create or replace.

        Raises:
            OSError: The file cannot be written. An existing file is left unchanged.
        """
        path = Path(path).expanduser()
        with write_atomically(path, preserve_owner=True) as temporary_path:
            if write_tables := TABLE_WRITERS.get(path.suffix.lower()):
                with temporary_path.open("wb") as file:
                    write_tables(self, file)
            else:
                temporary_path.write_bytes(self.html().encode(errors="backslashreplace"))


def summarise(
    posts: Any,
    model: Predictor | ModelName | None = None,
    *,
    column: str | None = None,
    date: str | None = None,
    date_format: str | None = None,
    step: str | None = None,
    timezone: str | None = None,
    where: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    track: str | Sequence[str] = (),
    labels: str | None = None,
    aliases: Mapping[str, str] | None = None,
    title: str | None = None,
    show_contacts: bool = False,
    device: str = "auto",
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Summary:
    """Score a collection of posts, and aggregate the results.

    Args:
        posts: A file's path, a data frame, a mapping of columns or a collection of texts.
        model: A bundled name, a model directory, a `Model`, or any object with `classes`,
            `ordered` and `predict`. By default `cnn` scores the posts, and the fastest bundled
            model that takes a target scores terms and mentions towards their names.
        column: The text column; detected by default.
        date: The date column; detected by default.
        date_format: "dmy", "mdy" or "ymd" for ambiguous dates, or a strptime pattern.
        step: The timeline's period: "minute", "10 minutes", "hour", "6 hours", "day", "week",
            "month" or "year". By default it fits the dates' range.
        timezone: An IANA name to convert times to. A time with no zone is then taken as UTC.
        where: Conditions that a row must all satisfy, such as "country=UK|IE", "likes>10" and
            "date>=2024-03-01".
        by: The columns whose values are groups.
        track: Words or phrases; the posts that contain one are a group. "|" separates a term's
            spellings, and a final "*" matches any word ending.
        labels: A column with true labels for a random sample of the rows and blanks elsewhere.
            They correct the totals and the groups for the model's bias.
        aliases: The class of each label that is not a class's name.
        title: The page's heading; by default the file's name.
        show_contacts: Do not mask e-mail addresses, phone numbers and links' query strings.
        device, threads: As for `load`, if `model` is not yet loaded.
        progress: Called with the row count of each finished batch.

    Returns:
        The findings and tables, and `save` to write them.

    Raises:
        InputError: An argument, a label or a record is invalid, a column is missing, the order of
            day, month and year is ambiguous, or no row has an answer.
        OSError: The file cannot be read, or the temporary directory is full.
    """
    predictor: Predictor
    if model is None or isinstance(model, str | os.PathLike | Model):
        predictor = select_model(model, device=device, threads=threads)
        threads = predictor.threads
    else:
        predictor = model
    if isinstance(where, Mapping):
        raise InputError("`where` must be conditions as text, such as 'country=UK'.")
    where, by, track = ([x] if isinstance(x, str) else list(x) for x in (where, by, track))
    options = ReportOptions(
        date, date_format, step, timezone, where, by, track, labels, aliases or {}, title,
        show_contacts, threads,
    )  # fmt: skip
    load_target_model = _get_target_model_loader(predictor, device, is_named=model is not None)
    with ExitStack() as exit_stack:
        first_pass = FirstPass(predictor, options, exit_stack)
        source = _open_source(posts, ReadOptions(column))
        first_pass.read_batches(source, progress)
        uses_predictions = first_pass.labels is None or first_pass.labels.uses_predictions
        overall = first_pass.totals.compute_estimates(uses_predictions=uses_predictions)
        breakdown = Breakdown(first_pass, overall, load_target_model, exit_stack)
    return _build_summary(first_pass, overall, breakdown, source.diagnostics)


def _open_source(posts: Any, options: ReadOptions) -> Source | DataFrameSource:
    if isinstance(posts, str | os.PathLike):
        return Source([os.fspath(Path(posts).expanduser())], options)
    return posts if isinstance(posts, Source) else DataFrameSource(posts, options)


def _get_target_model_loader(
    predictor: Predictor, device: str, *, is_named: bool
) -> Callable[[], Model] | None:
    """Loading is deferred, since a collection may have no mentions."""
    if not (isinstance(predictor, Model) and predictor.ordered):
        return None
    if predictor.tasks[0] in predictor.target_tasks:
        return lambda: predictor
    configs = () if is_named else map(read_bundled_config, list_bundled_models())
    if not any(DEFAULT_TASK in config.target_tasks for config in configs):
        return None
    return functools.partial(
        select_model, None, has_target=True, device=device, threads=predictor.threads
    )


def _build_summary(
    first_pass: FirstPass,
    overall: OverallEstimates,
    breakdown: Breakdown,
    inputs: Sequence[ReadDiagnostics],
) -> Summary:
    options, scheme, no_answers = first_pass.options, first_pass.scheme, first_pass.no_answers
    model = first_pass.predictor if isinstance(first_pass.predictor, Model) else None
    names, periods = [Path(item.name).name for item in inputs], breakdown.periods
    default_title = ", ".join(names[:MAX_TITLE_NAMES] + ["…"] * (len(names) > MAX_TITLE_NAMES))
    topics, period_topics, group_topics = breakdown.build_topic_tables()
    return Summary(
        title=options.title or default_title,
        findings=breakdown.build_findings(),
        model=(model and model.name) or CUSTOM_MODEL_NAME,
        model_version=model.version if model else CUSTOM_MODEL_NAME,
        target_model_version=breakdown.target_model.version if breakdown.target_model else None,
        classes=scheme.classes,
        ordered=scheme.ordered,
        where=list(options.where),
        rows=first_pass.store.row_count,
        excluded=first_pass.row_filter.excluded_count,
        unanswered=no_answers.total,
        unanswered_by_reason=dict(no_answers.by_reason.most_common()),
        unanswered_by_language=dict(no_answers.by_language.most_common()),
        effective_posts=overall.effective_posts,
        totals=overall.predicted,
        corrected=overall.corrected,
        evaluation=first_pass.labels.evaluate() if first_pass.labels else None,
        timeline=periods.build_table(scheme) if periods else None,
        step=periods.step if periods else None,
        timezone=options.timezone,
        date_columns=first_pass.timeline.date_columns if periods else [],
        notable_periods=breakdown.build_period_table(),
        groups=breakdown.group_tables,
        listed_groups=breakdown.get_listed_rows(),
        group_timelines=breakdown.build_group_timelines(),
        topics=topics,
        period_topics=period_topics,
        group_topics=group_topics,
        task_shares=breakdown.build_task_table(),
        **breakdown.highlights._asdict(),
        notes=_collect_notes(first_pass, overall, inputs),
        show_contacts=options.show_contacts,
    )


def _collect_notes(
    first_pass: FirstPass, overall: OverallEstimates, inputs: Sequence[ReadDiagnostics]
) -> list[str]:
    no_answers, row_count, notes = first_pass.no_answers, first_pass.store.row_count, []
    if (proportion := no_answers.total / row_count) >= NO_ANSWER_WARNING_PROPORTION:
        notes.append(
            f"{proportion:.1%} of the rows have no answer: {no_answers.describe()}. The results "
            f"describe only the other {format_count(row_count - no_answers.total, 'row')}."
        )
    return [
        *notes,
        *(
            f"{Path(diagnostics.name).name}: {warning.removesuffix('.')}."
            for diagnostics in inputs
            for warning in diagnostics.get_warnings()
        ),
        *first_pass.timeline.notes,
        *(
            f"There are too many groups ({grouping}; the limit is {MAX_GROUPS:,}), so the "
            "smallest were dropped and some counts may be low."
            for grouping in sorted(first_pass.groups.truncated_groupings)
        ),
        *overall.notes,
        *(first_pass.labels.get_notes() if first_pass.labels else ()),
    ]
