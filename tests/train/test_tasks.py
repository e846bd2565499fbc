"""Multi-label data, targets, and several tasks in one model."""

import random

import numpy as np
import pyarrow as pa
import pytest

import tweetsent
from training import SMALL_CNN_ARGUMENTS, predict_with_restored_network, save_tiny_model

# isort: split
from tweetsent.heads import fit_head
from tweetsent.inference.loading import build_model
from tweetsent.runtime.onnx_backend import create_cpu_session
from tweetsent.train import CnnShape, Schedule, Task, fit
from tweetsent.train.calibration import choose_thresholds
from tweetsent.train.dataset import Dataset

EMOTION_WORDS = {"fear": "skull", "joy": "love"}
POLARITIES = {"awful": "negative", "lovely": "positive"}
NO_UPDATE = {"schedule": Schedule(steps=1, rate=1e-9), "validation": 0}
SMALL_CNN = SMALL_CNN_ARGUMENTS | {"arch": CnnShape(embedding=16, filters=32, hidden=16)}


def make_rows(seed, row_count=400):
    """Each text praises one of two names and blames the other. Its mood is its last word."""
    rng, rows = random.Random(seed), []
    for _ in range(row_count):
        names, words = rng.sample(["red", "heart"], 2), rng.sample(list(POLARITIES), 2)
        emotions = [name for name in EMOTION_WORDS if rng.random() < 0.4]
        filler = [*map(EMOTION_WORDS.get, emotions), *rng.choices(["the", "a", "it"], k=4)]
        mood, side = rng.choice(["day", "was"]), rng.randrange(2)
        text = f"@{names[0]} {words[0]} {' '.join(filler)} {names[1]} {words[1]} {mood}"
        rows.append((text, emotions, names[side], POLARITIES[words[side]], mood))
    texts, emotions, targets, attitudes, moods = map(list, zip(*rows, strict=True))
    moods = ["positive" if mood == "day" else "negative" for mood in moods]
    return texts, emotions, targets, attitudes, moods


def get_label_sets(predictions):
    applies = predictions.probabilities >= predictions.task.thresholds
    return [np.array(predictions.classes)[row].tolist() for row in applies]


def fit_all_tasks(directory, **arguments):
    """Half of the rows have a target. Of the others, half have each task's soft labels."""
    texts, emotions, targets, attitudes, moods = make_rows(0, 800)
    soft_emotions = np.array(
        [[0.9 if x in row else 0.1 for x in EMOTION_WORDS] for row in emotions]
    )
    soft_emotions[:600] = np.nan
    labels = {
        "sentiment": attitudes[:400] + moods[400:600] + [None] * 200,
        "emotion": Task(soft_emotions, list(EMOTION_WORDS), multi_label=True),
    }
    return fit(texts, labels, directory, target=targets[:400] + [None] * 400, **arguments)


def check_all_tasks(model):
    texts, emotions, targets, attitudes, moods = make_rows(1)
    assert (model.tasks, model.target_tasks) == (("sentiment", "emotion"), ("sentiment",))
    assert (model.predict(texts).label == moods).mean() > 0.95
    assert (model.predict(texts, target=targets).label == attitudes).mean() > 0.95
    predictions = model.predict(texts, task="emotion")
    assert get_label_sets(predictions) == emotions
    restored = predict_with_restored_network(model, texts)
    np.testing.assert_allclose(restored[:, -2:], predictions.probabilities, atol=0.03)


@pytest.fixture(scope="module")
def multi_task_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tasks")
    fit_all_tasks(directory, **SMALL_CNN)
    return directory


def test_cnn_kernel_serves_every_output(multi_task_directory):
    model = tweetsent.load(multi_task_directory, device="cpu")
    check_all_tasks(model)
    session, texts = create_cpu_session(model.artifacts.graphs), make_rows(1)[0]
    names = [output.name for output in session.get_outputs()]
    assert names == ["logits", "target_logits", "logits_1", "embedding"]
    (logits,) = session.run(["logits_1"], {"ids": model.encoder.vocabulary.encode(texts)})
    actual = build_model(model.artifacts, "cpu").predict(texts, task="emotion").probabilities
    np.testing.assert_allclose(actual, 1 / (1 + np.exp(-logits)), atol=0.01)


def test_int8_transformer_serves_every_output(tmp_path):
    base = save_tiny_model(tmp_path / "hf", "roberta", has_head=False, hidden_dropout_prob=0)
    schedule = Schedule(25, 4e-3, 32, patience=0)
    model = fit_all_tasks(tmp_path / "m", base=base, schedule=schedule, validation=0)
    assert model.config.precision == "int8"
    check_all_tasks(model)


def test_head_is_fitted_on_a_model_with_several_outputs(multi_task_directory, tmp_path):
    texts, *_, moods = make_rows(1)
    model = fit_head(texts, moods, tmp_path, base=multi_task_directory)
    assert (model.predict(texts).label == moods).mean() > 0.95


def test_metrics_are_reported_for_each_output(multi_task_directory, tmp_path):
    messages = []
    fit_all_tasks(tmp_path, base=multi_task_directory, say=messages.append, schedule=Schedule(1))
    for message in messages:
        for title in "sentiment: accuracy", "sentiment towards a target: accuracy", "emotion: ":
            assert f"\n{title}" in message
    assert [message.split()[0] for message in messages] == ["Before", "After"]
    check_all_tasks(tweetsent.load(tmp_path))


def test_fine_tuning_starts_from_the_matching_output_of_the_base(multi_task_directory, tmp_path):
    texts, emotions, targets, attitudes, moods = make_rows(1)
    base, arguments = (
        tweetsent.load(multi_task_directory),
        {"base": multi_task_directory, **NO_UPDATE},
    )
    for labels, task, target in (
        (moods, None, None),
        (emotions, "emotion", None),
        (attitudes, None, targets),
    ):
        model = fit(texts, labels, tmp_path, target=target, **arguments)
        assert model.tasks == ("sentiment",)
        expected = base.predict(texts, task=task, target=target).probabilities
        actual = model.predict(texts, target=target).probabilities
        np.testing.assert_allclose(actual, expected, atol=0.03)


def test_model_that_saw_only_targets_requires_one(tmp_path, caplog):
    texts, _, targets, attitudes, _ = make_rows(0)
    model = fit(texts, attitudes, tmp_path, target=["acme", *targets[1:]], **SMALL_CNN)
    assert caplog.messages == ["Training skips 1 text without the target's name."]
    assert model.predict(texts, target=targets).label.tolist() == attitudes
    with pytest.raises(ValueError, match="target"):
        model.predict(texts)


def test_thresholds_are_chosen_on_the_validation_texts(tmp_path):
    """A text with "skull" has the label a third of the time, so its probability is under 0.5."""
    texts, emotions, *_ = make_rows(0, 1200)
    labels = [
        [x for x in names if x == "joy" or row % 3 == 0] for row, names in enumerate(emotions)
    ]
    model = fit(
        texts, labels, tmp_path, **SMALL_CNN | {"validation": 0.3, "schedule": Schedule(8, 1e-2)}
    )
    predictions = model.predict(texts)
    has_word = np.array(["fear" in names for names in emotions])
    assert predictions.probabilities[has_word, 0].mean() == pytest.approx(1 / 3, abs=0.1)
    is_predicted = predictions.probabilities[:, 0] >= predictions.task.thresholds[0]
    assert is_predicted[has_word].mean() > 0.7 > 0.05 > is_predicted[~has_word].mean()


def test_threshold_is_in_the_middle_of_the_best_gap_and_ignores_missing_labels():
    probabilities = np.repeat([[0.1], [0.3], [0.2]], 5, 0).repeat(2, 1)
    labels = np.repeat([[0, 0], [1, 0], [np.nan, 0]], 5, 0)
    assert choose_thresholds(probabilities, labels) == pytest.approx((0.2, 0.5))


LABEL_SETS = [["fear", "joy"], [], ["joy"]] * 4
INDICATORS = [[1, 1], [0, 0], [0, 1]] * 4


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (LABEL_SETS, None),
        (map(set, LABEL_SETS), None),
        (pa.array(LABEL_SETS), None),
        ([["fear", "Joy "], *LABEL_SETS[1:]], None),
        (Task(["fear, joy", "none", "joy"] * 4, multi_label=True), None),
        (INDICATORS, ["fear", "joy"]),
        (pa.table({"fear": [1, 0, 0] * 4, "joy": [1, 0, 1] * 4}), None),
        (pa.table({"joy": [1, 0, 1] * 4, "fear": [1, 0, 0] * 4}), ["fear", "joy"]),
        (np.array(INDICATORS, bool), ["fear", "joy"]),
    ],
)
def test_multi_label_formats_are_equivalent(labels, classes):
    task = Dataset.from_labels(["text"] * 12, labels, classes).default_task
    assert (task.spec.classes, task.is_multi_label, task.is_soft) == (("fear", "joy"), True, False)
    assert task.probabilities.tolist() == INDICATORS


@pytest.mark.parametrize(
    ("labels", "arguments", "message"),
    [
        ([None, *LABEL_SETS[1:]], {}, "Row 0 has no label"),
        (LABEL_SETS, {"arch": "svm"}, "one class for each text"),
        (LABEL_SETS, {"balance": "oversample"}, "must be weights or none"),
        (Task(np.full((12, 2), 2), "ab", multi_label=True), {}, "from 0 to 1"),
        ({"a": "ab" * 6, "b": "ab" * 5}, {}, "one label for each text"),
        ({"a": "ab" * 6, "b": Task(np.full((12, 2), np.nan), "ab")}, {}, "'b' has no label"),
        (dict(enumerate("ab" * 6)), {}, "task names"),
        ("ab" * 6, {"target": "acme"}, "None of the 12 texts"),
        ("ab" * 6, {"target": [None] * 12}, "`target` has no name"),
        ("ab" * 6, {"target": "day", "punctuation": "remove"}, "keeps brackets"),
        ("ab" * 6, {"target": "day", "validation": (["other"], "a")}, "must have a target"),
    ],
)
def test_invalid_labels_and_targets_are_refused(tmp_path, labels, arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(["a day"] * 12, labels, tmp_path, **arguments)
