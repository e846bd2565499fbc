"""`FirstPass`: scores the input, counts what needs no later pass, and stores the rest."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

from tweetsent.errors import InputError
from tweetsent.files import Batch
from tweetsent.files.opening import ProgressCallback
from tweetsent.inference.no_answer import NoAnswerCounts
from tweetsent.inference.predictions import Predictions
from tweetsent.inference.predictor import Predictor
from tweetsent.report.aggregates.counts import ScoredRows
from tweetsent.report.aggregates.extra_tasks import ExtraTasks
from tweetsent.report.aggregates.groups import Groups
from tweetsent.report.aggregates.timeline import Timeline
from tweetsent.report.aggregates.totals import Totals
from tweetsent.report.aggregates.true_labels import TrueLabels
from tweetsent.report.class_scheme import ClassScheme
from tweetsent.report.filtering import RowFilter
from tweetsent.report.options import ReportOptions
from tweetsent.report.periods import load_time_zone
from tweetsent.report.row_store import RowDetails, RowStore
from tweetsent.report.scanning import ScannedPosts, scan_posts
from tweetsent.utils.parallel import map_in_threads
from tweetsent.utils.typing import Array


class _ScoredBatch(NamedTuple):
    batch: Batch
    predictions: Predictions
    task_flags: Array
    scanned: ScannedPosts


class FirstPass:
    """The aggregates that see every batch.

    Args:
        predictor: What scores the posts.
        options: The caller's arguments.
        exit_stack: Deletes the stored rows when it closes.

    Raises:
        InputError: An option is invalid.
    """

    def __init__(self, predictor: Predictor, options: ReportOptions, exit_stack: ExitStack) -> None:
        self.predictor, self.options = predictor, options
        self.scheme = scheme = ClassScheme.from_predictor(predictor)
        zone, has_labels = load_time_zone(options.timezone), options.labels is not None
        self.row_filter = RowFilter(options.where, options.date_format, zone)
        self.tasks, self.no_answers = ExtraTasks(predictor), NoAnswerCounts()
        self.totals = Totals(scheme.classes, has_labels=has_labels, ordered=scheme.ordered)
        self.timeline = Timeline(options.date, options.date_format, options.step, zone, exit_stack)
        self.groups = Groups(
            scheme, options.by, options.track, options.threads, has_labels=has_labels
        )
        self.labels: TrueLabels | None = None
        if options.labels is not None:
            self.labels = TrueLabels(predictor, scheme.classes, options.labels, options.aliases)
        self.store = RowStore(exit_stack)

    def read_batches(self, batches: Iterable[Batch], progress: ProgressCallback | None) -> None:
        """Score and aggregate `batches`.

        Args:
            batches: The input.
            progress: Called with the number of input rows that were finished since its last call.

        Raises:
            InputError: The input is invalid, or no row has an answer.
        """
        selected = (
            batch for batch in map(self.row_filter.filter_batch, batches) if len(batch.rows)
        )
        reported_count = 0
        # One batch is scored while the previous one is aggregated and the next is read.
        for scored in map_in_threads(self._score_batch, selected, threads=1, prefetch_count=2):
            self._add_batch(*scored)
            finished_count = self.store.row_count + self.row_filter.excluded_count
            if progress:
                progress(finished_count - reported_count)
            reported_count = finished_count
        if self.no_answers.total == self.store.row_count:
            raise InputError(f"There is nothing to report: {self._describe_empty_result()}.")

    def _score_batch(self, batch: Batch) -> _ScoredBatch:
        scanned = scan_posts(batch.texts, self.options.threads)
        return _ScoredBatch(batch, *self.tasks.predict(batch.texts), scanned)

    def _add_batch(
        self, batch: Batch, predictions: Predictions, task_flags: Array, scanned: ScannedPosts
    ) -> None:
        rows = ScoredRows(self.scheme.get_class_indices(predictions), scanned.post_hashes)
        if self.labels:
            rows = self.labels.add(batch, rows, self.scheme.get_probabilities(predictions))
        self.no_answers.add(predictions)
        self.totals.add(rows)
        self.timeline.add(batch)
        memberships = self.groups.find_memberships(batch, scanned)
        self.groups.add(memberships, rows)
        scores = predictions.confidence if predictions.score is None else predictions.score
        strengths = self.scheme.get_strengths(predictions)
        details = RowDetails(strengths, scores, predictions.language_codes, task_flags)
        self.store.add(batch.texts, scanned.words, rows, details, memberships)

    def _describe_empty_result(self) -> str:
        if self.store.row_count:
            return f"no row has an answer ({self.no_answers.describe()})"
        if excluded_count := self.row_filter.excluded_count:
            return f"`where` excludes all {excluded_count:,} rows"
        return "there are no rows"
