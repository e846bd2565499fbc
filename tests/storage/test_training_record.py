"""The record of a model's training texts."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tweetsent
from tweetsent.storage.directory import EXAMPLES_FILE, TRAINING_RECORD_FILE, ModelArtifacts
from tweetsent.storage.training_record import TrainingRecord, add_training_record

RELEASED_DIRECTORY = Path(__file__).parents[1] / "fixtures/released-0.1.0"
TEXTS = ["The zorblax lounge was lovely", "They lost my bag again", "they lost my bag AGAIN!"]
OUT_OF_FOLD = np.array([[0, 0.25, 0.75], [np.nan] * 3, [1, 0, 0]], np.float32)


@pytest.fixture(scope="module")
def artifacts():
    return add_training_record(tweetsent.load().artifacts, TEXTS, out_of_fold=OUT_OF_FOLD)


def test_copies_match_after_saving_and_pickling(artifacts, tmp_path):
    artifacts.write(tmp_path / "model")
    model = pickle.loads(pickle.dumps(tweetsent.load(tmp_path / "model")))
    queries = ["RT @a: The zorblax lounge was lovely https://t.co/x", "A new post", None, TEXTS[1]]
    matches = TrainingRecord.read(model.artifacts).match_texts(queries)
    assert matches.is_trained.tolist() == [True, False, False, True]
    np.testing.assert_array_equal(matches.out_of_fold, OUT_OF_FOLD[[0, 1, 1, 2]])
    assert b"zorblax" not in artifacts.files[TRAINING_RECORD_FILE]


def test_texts_of_the_base_are_inherited_without_out_of_fold_predictions(artifacts):
    texts = [TEXTS[0], "A new post"]
    tuned = add_training_record(artifacts, texts, out_of_fold=OUT_OF_FOLD[[0, 2]], base=artifacts)
    matches = TrainingRecord.read(tuned).match_texts([*texts, TEXTS[1]])
    assert matches.is_trained.all()
    np.testing.assert_array_equal(matches.out_of_fold, OUT_OF_FOLD[[1, 2, 1]])


def test_record_without_predictions(artifacts):
    record = TrainingRecord.read(add_training_record(artifacts, TEXTS[:1]))
    matches = record.match_texts(TEXTS)
    assert matches.is_trained.tolist() == [True, False, False]
    assert np.isnan(matches.out_of_fold).all()
    assert record.match_texts([]).out_of_fold.shape == (0, 3)


def test_released_models():
    assert TrainingRecord.read(ModelArtifacts.read(RELEASED_DIRECTORY / "cnn")) is None
    model = tweetsent.load(RELEASED_DIRECTORY / "knn")
    example = json.loads(model.artifacts.files[EXAMPLES_FILE])["texts"][0]
    matches = TrainingRecord.read(model.artifacts).match_texts([example, "A new post"])
    assert matches.is_trained.tolist() == [True, False]


def test_invalid_input(artifacts):
    with pytest.raises(ValueError, match=r"shape \(2, 3\), got \(3, 3\)"):
        add_training_record(artifacts, TEXTS[:2], out_of_fold=OUT_OF_FOLD)
    with pytest.raises(tweetsent.ModelFolderError, match="training record is damaged"):
        TrainingRecord.read(replace(artifacts, files={TRAINING_RECORD_FILE: b"\x81"}))
