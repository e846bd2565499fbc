"""Opens a trained student, and runs it on examples."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from common.examples import Examples
from common.student_tasks import StudentTask
from tweetsent import Model
from tweetsent.inference.encoder_files import restore_encoder
from tweetsent.inference.loading import build_model
from tweetsent.inference.predictions import Predictions
from tweetsent.storage.directory import ModelArtifacts
from tweetsent.text.encoders import SubwordEncoder
from tweetsent.train.export.exporter import TrainedModel
from tweetsent.train.export.weights import load_network
from tweetsent.train.inputs import InputRows
from tweetsent.utils.typing import Floats

LANGUAGES = ("en",)
CALIBRATION_ROW_COUNT = 1_000


def restore_student(directory: Path) -> TrainedModel:
    """Return a student's PyTorch network, with the logits that training gave it."""
    artifacts = ModelArtifacts.read(directory)
    network, encoder = load_network(artifacts), restore_encoder(artifacts)
    return TrainedModel(network, encoder, artifacts.config.tasks, LANGUAGES, is_tunable=True)


def to_input_rows(examples: Examples) -> InputRows:
    return InputRows(examples.texts, examples.targets if any(examples.targets) else None)


def compile_student(student: TrainedModel, examples: Examples) -> Model:
    """Return the student in its fastest precision, with int8 scales from a sample of `examples`."""
    sample = to_input_rows(examples.sample_rows(CALIBRATION_ROW_COUNT))
    return build_model(student.to_artifacts(sample, student.network.precisions[0]))


def predict_examples(model: Model, task: StudentTask, examples: Examples) -> Predictions:
    target = examples.targets if task.takes_target else None
    return model.predict(examples.texts, task=task.name, target=target)


class TokenEmbedder:
    """`fit`'s `vectors` from the `bert` student: its embedding of each word or piece alone."""

    def __init__(self, bert: TrainedModel, examples: Examples) -> None:
        # Its vocabulary and its language check would refuse the rare words, which gain the most.
        assert isinstance(bert.encoder, SubwordEncoder)
        encoder = replace(bert.encoder, vocabulary=None)
        self._model = compile_student(replace(bert, encoder=encoder, languages=None), examples)

    def __call__(self, tokens: Sequence[str]) -> Floats:
        rows = self._model.embed([token.strip("#") or token for token in tokens])
        return np.where(rows.any(1, keepdims=True), rows, np.nan)
