"""Model directories: moved, pickled, damaged, or from a later release."""

import json
import pickle
import shutil
from hashlib import sha256

import numpy as np
import pytest

import tweetsent
from constants import RELEASED_FIXTURES_DIRECTORY
from tweetsent import ModelFolderError, load, score
from tweetsent.storage.directory import BUNDLED_MODELS_DIRECTORY, is_model_directory


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(BUNDLED_MODELS_DIRECTORY / "cnn", tmp_path / "my model")


def edit_config(directory, key_path, value):
    path = directory / "config.json"
    config = parent = json.loads(path.read_bytes())
    *keys, last_key = key_path.split("/")
    for key in keys:
        parent = parent[key]
    parent[last_key] = value
    path.write_text(json.dumps(config))


def test_a_directory_is_pickled_by_content(directory):
    pickled = pickle.dumps(load(directory))
    shutil.rmtree(directory)
    assert pickle.loads(pickled).score("a good day") == score("a good day")


def test_a_changed_directory_is_loaded_again_and_has_another_version(directory):
    version = load(directory).version
    assert version == load("cnn").version.replace("cnn@", "custom@")
    assert tweetsent.predict("I love it", str(directory)).label[0] == "positive"
    edit_config(directory, "tasks/sentiment/classes", ["low", "mid", "high"])
    assert tweetsent.predict("I love it", str(directory)).label[0] == "high"
    assert load(directory).version != version


def test_classes_with_no_order_have_no_score(directory):
    edit_config(directory, "tasks/sentiment/ordered", False)
    assert load(directory).predict(["good"]).score is None
    with pytest.raises(ValueError, match="no order"):
        load(directory).score("good")


@pytest.mark.parametrize("name", ["config.json", "model.onnx", "vocabulary.txt"])
def test_a_truncated_or_missing_file(directory, name):
    (directory / name).write_bytes((directory / name).read_bytes()[:-20])
    with pytest.raises(ModelFolderError, match=r"damaged.*Copy the directory again"):
        load(directory)
    (directory / name).unlink()
    with pytest.raises(ModelFolderError, match=f"{name} is missing"):
        load(directory)


@pytest.mark.parametrize(
    ("key_path", "value", "message"),
    [
        ("format_version", 99, r"format version 99.*Upgrade tweetsent"),
        ("format_version", 1, "no release has written"),
        ("format", None, "not a tweetsent model"),
        ("architecture", "rnn", r"'rnn'.*\$\.architecture"),
        ("languages", ["English"], "English"),
        ("tasks", {}, "must name a task"),
        ("inputs/preprocessing", {}, "'urls' is missing"),
        ("inputs/width", 3, "unknown entries.*width"),
        ("inputs/target_markers", ["["], "not a valid tuple.*target_markers"),
        ("inputs", None, "None is not a valid dict.*inputs"),
        ("tasks/sentiment/logit_offsets", [0, 1], "one finite value for each class"),
        ("tasks/sentiment/logit_offsets", [0, 1, float("inf")], "one finite value"),
        ("inputs/window", 0, "window=0"),
        ("inputs/window", 10**30, "over the limit"),
        ("inputs/feature_count", 2, "2 features"),
        ("tasks/sentiment/ordered", "yes", r"'yes' is not a valid bool.*ordered"),
        ("tasks/sentiment/output", "other", "'other' has 0"),
        ("tasks/sentiment/activation", "sigmoid", "thresholds"),
        ("tasks/sentiment/classes", [0, 1, 2], r"0 is not a valid str.*classes"),
        ("tasks/sentiment/classes", ["a", "b", "\ud800"], "surrogates"),
        ("tasks/sentiment/classes", ["a", "a", "b"], "distinct"),
        ("tasks/sentiment/classes", ["a", "b"], "2 classes.*3"),
    ],
)
def test_an_invalid_config(directory, key_path, value, message):
    edit_config(directory, "tasks/sentiment/logit_offsets", None)
    edit_config(directory, key_path, value)
    with pytest.raises(ModelFolderError, match=message):
        load(directory)


@pytest.mark.parametrize("name", ["cnn", "gru"])
def test_logit_offsets_are_added_to_the_logits(tmp_path, name):
    directory = shutil.copytree(BUNDLED_MODELS_DIRECTORY / name, tmp_path / name)
    results = []
    for offsets in None, [1, 0, -2]:
        edit_config(directory, "tasks/sentiment/logit_offsets", offsets)
        results.append(load(directory, device="cpu").predict("a fine day").probabilities[0])
    expected = results[0] * np.exp([1, 0, -2])
    np.testing.assert_allclose(results[1], expected / expected.sum(), atol=1e-5)


def test_json_that_is_nested_too_deeply(directory):
    (directory / "config.json").write_text("[" * 100_000)
    with pytest.raises(ModelFolderError, match="JSON is damaged"):
        load(directory)
    with pytest.raises(ValueError, match="JSON is damaged"):
        tweetsent.Vocabulary.load(directory / "config.json")
    assert not is_model_directory(directory)


def test_a_config_that_only_mentions_the_format_is_not_a_model(tmp_path):
    (tmp_path / "config.json").write_text('{"note": "not a tweetsent model"}')
    assert not is_model_directory(tmp_path)


@pytest.mark.parametrize(
    ("words", "label", "message"),
    [(1, 0, "512 dimensions.*608"), (-1, 0, "words=-1"), (0.5, 10**12, "do not match")],
)
def test_inconsistent_knn_examples(tmp_path, words, label, message):
    directory = shutil.copytree(RELEASED_FIXTURES_DIRECTORY / "knn", tmp_path / "knn")
    examples = json.loads((directory / "examples.json").read_bytes())
    examples["labels"][0] = label
    (directory / "examples.json").write_text(json.dumps(examples))
    checksum = sha256((directory / "examples.json").read_bytes()).hexdigest()
    edit_config(directory, "sha256/examples.json", checksum)
    edit_config(directory, "knn/words", words)
    with pytest.raises(ModelFolderError, match=message):
        load(directory)
