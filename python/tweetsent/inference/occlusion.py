"""Explains any model by scoring a text again without each of its tokens."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from tweetsent import _core
from tweetsent.inference.classifiers import Classifier
from tweetsent.inference.explanation import Explanation, Span
from tweetsent.inference.inputs import InputColumns, ModelInput
from tweetsent.inference.predictions import find_label_codes, get_label_names
from tweetsent.storage.config import Architecture, ModelConfig, TaskSpec
from tweetsent.text.batching import BatchConfig
from tweetsent.utils.typing import Floats, Indices

# The work grows with the square of a passage's length, so a long text is split into several.
PASSAGE_TOKENS = 100
# A transformer costs hundreds of times more for each token, so its long texts are split finer.
TRANSFORMER_PASSAGE_TOKENS = 20


@dataclass(slots=True)
class Explainer:
    config: ModelConfig
    classifier: Classifier
    task: TaskSpec
    threads: int | None
    batch_config: BatchConfig

    def explain(self, chunk: ModelInput) -> list[Explanation]:
        texts = [text or "" for text in chunk.texts.to_list()]
        probabilities = self._predict(InputColumns(texts, chunk.targets, chunk.features))
        codes, label_names = find_label_codes(self.task, probabilities), get_label_names(self.task)
        labels = [label_names[code] for code in codes.tolist()]
        is_transformer = self.config.architecture == Architecture.TRANSFORMER
        occlusions = _core.Occlusions(
            chunk.texts,
            [label is not None for label in labels],
            self.config.inputs.repairs_text,
            TRANSFORMER_PASSAGE_TOKENS if is_transformer else PASSAGE_TOKENS,
        )
        scores = self._compute_scores(probabilities, codes).tolist()
        span_lists = occlusions.compute_spans(self._score_variants(occlusions, chunk, codes))
        return [
            Explanation(text, label, score, _make_spans(text, spans))
            for text, label, score, spans in zip(texts, labels, scores, span_lists, strict=True)
        ]

    def _score_variants(
        self, occlusions: _core.Occlusions, chunk: ModelInput, codes: Indices
    ) -> Floats:
        counts, targets, features = occlusions.variant_counts, chunk.targets, chunk.features
        passages = map(occlusions.generate_variants, range(occlusions.passage_count))
        variants = InputColumns(
            next(passages) if occlusions.passage_count == 1 else chain.from_iterable(passages),
            None if targets is None else np.array(targets, object).repeat(counts).tolist(),
            None if features is None else features.repeat(counts, axis=0),
            check_language=False,  # Removing a word must not make the rest a foreign text.
        )
        codes = codes.repeat(counts)
        scores = self._compute_scores(self._predict(variants), codes)
        # A variant that lacks the target keeps NaN, so the target's own name gets no span.
        if targets is None:
            is_even = self.task.ordered or self.task.thresholds is not None
            scores[np.isnan(scores)] = 0.5 if is_even else 1 / len(self.task.classes)
        return scores

    def _predict(self, columns: InputColumns) -> Floats:
        parts = list(columns.map_chunks(self._predict_chunk, self.threads, self.batch_config))
        if len(parts) == 1:
            return parts[0]
        return np.concatenate([np.empty((0, len(self.task.classes)), np.float32), *parts])

    def _predict_chunk(self, chunk: ModelInput) -> Floats:
        return self.classifier.predict(chunk, [self.task]).values[0]

    def _compute_scores(self, probabilities: Floats, codes: Indices) -> Floats:
        """Return each row's score or, if the classes have no order, its label's probability."""
        if self.task.ordered:
            return _core.compute_scores(probabilities)
        # The added column is for a multi-label task's "none".
        extended = np.column_stack([probabilities, 1 - probabilities.max(axis=1)])
        return extended[np.arange(len(codes)), codes.clip(max=len(self.task.classes))]


def _make_spans(text: str, spans: list[tuple[int, int, float]]) -> tuple[Span, ...]:
    # `Span(...)` would add a Python call for each token, which costs as much as the tuple.
    new = tuple.__new__
    return tuple([new(Span, (start, end, text[start:end], weight)) for start, end, weight in spans])
