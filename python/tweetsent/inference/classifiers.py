"""A classifier takes a chunk of inputs to class probabilities for each requested task."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tweetsent import _core
from tweetsent.inference.backends import Backend, ChunkResult
from tweetsent.inference.inputs import ModelInput
from tweetsent.storage.config import ModelConfig, TaskSpec
from tweetsent.text.targets import mark_target

TARGET_ABSENT = _core.REASONS.index("target_absent")


class Classifier(Protocol):
    def predict(self, chunk: ModelInput, tasks: Sequence[TaskSpec]) -> ChunkResult: ...


class LogitsClassifier:
    """Applies each task's activation to the logits of its graph output."""

    def __init__(self, config: ModelConfig, backend: Backend) -> None:
        for task in config.tasks.values():
            for output in filter(None, [task.output, task.target_output]):
                if (width := backend.output_widths.get(output, 0)) != len(task.classes):
                    raise ValueError(
                        f"config.json lists {len(task.classes)} classes, "
                        f"but the graph's output {output!r} has {width}."
                    )
        self._backend, self._target_markers = backend, config.inputs.target_markers

    def predict(self, chunk: ModelInput, tasks: Sequence[TaskSpec]) -> ChunkResult:
        if chunk.targets is None:
            return self._backend.run(chunk, [(task.output, task.activation) for task in tasks])
        texts = chunk.texts.to_list()
        marked_texts = [
            mark_target(text or "", target, self._target_markers)
            for text, target in zip(texts, chunk.targets, strict=True)
        ]
        requests = [(task.target_output or task.output, task.activation) for task in tasks]
        result = self._backend.run(
            chunk._replace(texts=_core.Chunk.from_list(marked_texts)), requests
        )
        pairs = zip(texts, marked_texts, strict=True)
        is_absent = np.array([bool(text) and marked is None for text, marked in pairs], bool)
        result.reason_codes[is_absent] = TARGET_ABSENT
        return result
