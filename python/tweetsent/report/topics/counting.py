"""`SegmentTopics`: each segment's topics, counted over all of its rows in a third pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tweetsent import _core
from tweetsent.report.aggregates.counts import ScoredRows
from tweetsent.report.aggregates.segments import SegmentScan
from tweetsent.report.class_scheme import ClassScheme
from tweetsent.report.excerpts import make_excerpts
from tweetsent.report.row_store import RowStore
from tweetsent.report.scanning import PostWords
from tweetsent.report.significance import compare_proportions, get_min_z_score
from tweetsent.report.topics.discovery import MIN_BACKGROUND_POSTS, PhraseIndex, Topic
from tweetsent.utils.parallel import map_in_threads
from tweetsent.utils.typing import Array

OVERALL_TOPIC_COUNT, SEGMENT_TOPIC_COUNT = 20, 6
EXAMPLE_COUNT, MAX_EXAMPLE_LENGTH = 3, 300
# An example should be clearly on its side. The most extreme posts are mostly abuse.
MAX_EXAMPLE_STRENGTH = 0.8
MAX_EXPLAINING_TOPICS, TOPIC_ALPHA = 3, 0.05
MIN_LANGUAGE_PROPORTION = 0.1
# Each thread holds a batch in memory.
MAX_COUNTING_THREADS = 4
TOPIC_SCHEMA = pa.schema(
    {
        "side": pa.string(),
        "topic": pa.string(),
        "posts": pa.int64(),
        "share": pa.float64(),
        "all_posts": pa.int64(),
        "phrases": pa.list_(pa.string()),
        "trend": pa.list_(pa.int64()),
        "examples": pa.list_(pa.string()),
    }
)

type _StoredBatch = tuple[PostWords, ScoredRows, tuple[Array, list[Array]]]


@dataclass
class _TopicCounts:
    """One segment's topics, of all sides."""

    topics: list[Topic]
    sides: Array
    side_totals: Array
    all_posts: Array
    trends: Array
    """Shape [topics, 1 + periods]: the posts on the topic's side, the undated ones first."""


class SegmentTopics:
    """Finds the topics in `scan`'s samples, and counts them in `store`.

    A side's posts are compared with the segment's other posts or, in a notable period, with that
    side's posts at other times. A group with few other posts is compared with all other posts.

    Args:
        scan: The segments and their samples.
        store: The rows.
        scheme: The model's classes.
        period_count: The number of periods in the timeline.
        threads: The maximum number of threads for counting.
    """

    def __init__(
        self,
        scan: SegmentScan,
        store: RowStore,
        scheme: ClassScheme,
        period_count: int,
        threads: int,
    ) -> None:
        self._scan, self._scheme = scan, scheme
        self._post_sides = scheme.side_indices[scan.posts.class_indices]
        languages = _find_languages(scan.posts.details.language_codes)
        self._index = PhraseIndex(scan.posts.texts, languages)
        self._counts = [self._find_topics(i, period_count) for i in range(len(scan.segments))]
        self._count_rows(store, threads)
        text_lengths = np.array(list(map(len, scan.posts.texts)))
        strengths = scan.posts.details.strengths.clip(max=MAX_EXAMPLE_STRENGTH)
        self._example_scores = strengths - (text_lengths > MAX_EXAMPLE_LENGTH)

    def build_table(self, segment_index: int, *, show_contacts: bool) -> pa.Table:
        """Return one segment's topics, best first on each side, with the `TOPIC_SCHEMA`."""
        counts, rows = self._counts[segment_index], []
        is_available = np.zeros(len(self._post_sides), bool)
        is_available[self._scan.samples[segment_index].distinct] = True
        is_used = np.zeros_like(is_available)
        for topic, side, all_posts, trend in zip(
            counts.topics, counts.sides, counts.all_posts, counts.trends, strict=True
        ):
            posts = topic.posts[is_available[topic.posts] & (self._post_sides[topic.posts] == side)]
            scores = self._example_scores[posts] - is_used[posts]
            posts = posts[np.argsort(-scores, kind="stable")[:EXAMPLE_COUNT]]
            is_used[posts] = True
            texts = [self._scan.posts.texts[index] for index in posts]
            rows.append(
                {
                    "side": self._scheme.sides[side],
                    "topic": topic.phrases[0],
                    "posts": trend.sum(),
                    "share": trend.sum() / counts.side_totals[side],
                    "all_posts": all_posts,
                    "phrases": topic.phrases,
                    "trend": trend[1:],
                    "examples": make_excerpts(texts, show_contacts=show_contacts),
                }
            )
        return pa.Table.from_pylist(rows, TOPIC_SCHEMA)

    def find_explanations(self, segment_index: int, side_name: str) -> list[str]:
        """Return the side's topics that take a significantly larger part of the segment than of
        all other posts, with the largest excess first."""
        counts, sample = self._counts[segment_index], self._scan.samples[segment_index]
        side = self._scheme.sides.index(side_name)
        topics = [topic for topic, s in zip(counts.topics, counts.sides, strict=True) if s == side]
        if not (topics and len(sample.outside)):
            return []
        inside, outside = (
            np.array(
                [np.isin(t.posts, posts[self._post_sides[posts] == side]).sum() for t in topics]
            )
            for posts in (sample.distinct, sample.outside)
        )
        z_scores = compare_proportions(inside, len(sample.distinct), outside, len(sample.outside))
        # The topics were chosen from this sample, so every candidate phrase is a comparison.
        on_side = sample.distinct[self._post_sides[sample.distinct] == side]
        min_z = get_min_z_score(TOPIC_ALPHA, self._index.count_candidates(on_side))
        order = np.argsort(outside / len(sample.outside) - inside / len(sample.distinct))
        return [topics[i].phrases[0] for i in order if z_scores[i] > min_z][:MAX_EXPLAINING_TOPICS]

    def _find_topics(self, segment_index: int, period_count: int) -> _TopicCounts:
        sample, topics, sides = self._scan.samples[segment_index], [], []
        segment = self._scan.segments[segment_index]
        count = SEGMENT_TOPIC_COUNT if segment_index else OVERALL_TOPIC_COUNT
        for side in range(len(self._scheme.sides)):
            is_on_side = self._post_sides[sample.distinct] == side
            background = sample.distinct[~is_on_side]
            if segment.periods:
                background = sample.outside[self._post_sides[sample.outside] == side]
            elif len(background) < MIN_BACKGROUND_POSTS:
                background = np.append(background, sample.outside)
            side_topics = self._index.find_topics(
                sample.distinct[is_on_side], background, count, "".join(segment.keys[:1])
            )
            topics += side_topics
            sides += [side] * len(side_topics)
        shapes = len(self._scheme.sides), len(topics), (len(topics), 1 + period_count)
        return _TopicCounts(topics, np.array(sides, int), *(np.zeros(s, np.int64) for s in shapes))

    def _count_rows(self, store: RowStore, threads: int) -> None:
        matchers = [_core.PhraseMatcher([t.phrases for t in item.topics]) for item in self._counts]

        def match_batch(batch: _StoredBatch) -> tuple[_StoredBatch, list[tuple[Array, Array]]]:
            words, _, (_, members) = batch
            pairs = zip(matchers, members, strict=True)
            return batch, [matcher.find(*words, indices) for matcher, indices in pairs]

        batches = zip(store.words, store.rows, self._scan.members, strict=True)
        thread_count = min(threads, MAX_COUNTING_THREADS)
        for (_, rows, (periods, members)), results in map_in_threads(
            match_batch, batches, threads=thread_count, prefetch_count=thread_count
        ):
            sides = self._scheme.side_indices[rows.class_indices]
            for counts, indices, (matches, topics) in zip(
                self._counts, members, results, strict=True
            ):
                side_counts = np.bincount(sides[indices] + 1, minlength=len(counts.side_totals) + 1)
                counts.side_totals += side_counts[1:]
                counts.all_posts += np.bincount(topics, minlength=len(counts.topics))
                matched_rows = indices[matches]
                is_on_side = sides[matched_rows] == counts.sides[topics]
                cells = (topics * counts.trends.shape[1] + periods[matched_rows] + 1)[is_on_side]
                np.add.at(counts.trends.reshape(-1), cells, 1)


def _find_languages(language_codes: Array) -> Iterable[str]:
    is_common = np.bincount(language_codes) >= MIN_LANGUAGE_PROPORTION * len(language_codes)
    return filter(None, (_core.LANGUAGES[code] for code in np.flatnonzero(is_common)))
