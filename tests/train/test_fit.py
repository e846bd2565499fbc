"""`fit` from scratch, on small synthetic data."""

import json

import numpy as np
import pytest

import tweetsent
from constants import LABEL_KEYWORDS
from training import SHORT_SCHEDULE, SMALL_CNN_ARGUMENTS, make_vector_function, torch

# isort: split
from tweetsent.train import Network, Schedule, fit
from tweetsent.train.calibration import fit_calibration
from tweetsent.train.export import graph_builder
from tweetsent.train.export.weights import load_network


def test_defaults_save_a_model_directory_and_print_nothing(labeled_texts, tmp_path, capfd, caplog):
    texts, labels = labeled_texts
    directory = tmp_path / "model"
    model = fit([*texts, None], [*labels, "neutral"], directory, notes=lambda m: m.classes[0])
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
    assert tweetsent.evaluate(directory, texts, labels).accuracy == 1
    assert model.score("it was awful") < 0.1 < 0.9 < model.score("a lovely day")
    assert list(tmp_path.iterdir()) == [directory]
    assert (directory / "README.md").read_text().endswith("negative\n")


def test_soft_labels_are_learned(labeled_texts, tmp_path):
    texts, labels = labeled_texts
    soft_labels = np.array([[0.8, 0.2] if label == "negative" else [0.3, 0.7] for label in labels])
    model = fit(texts, soft_labels, tmp_path, classes=["low", "high"], **SMALL_CNN_ARGUMENTS)
    assert np.abs(model.score(texts) - soft_labels[:, 1]).mean() < 0.05


def test_unrecognized_classes_are_ordered_only_by_the_classes_argument(labeled_texts, tmp_path):
    texts, labels = labeled_texts[0], [LABEL_KEYWORDS[label] for label in labeled_texts[1]]
    assert fit(texts, labels, tmp_path, arch="nb").predict(["lovely"]).score is None
    model = fit(texts, labels, tmp_path, arch="nb", classes=["lovely", "monday", "awful"])
    assert model.score("it was awful") > 0.8


@pytest.mark.parametrize(
    ("spellings", "expected_classes"),
    [
        ([[1.0], [2.0], [3.0], [4.0], [5.0]], ("1", "2", "3", "4", "5")),
        ([["Negative", "Negative", "negative "], ["Positive"]], ("Negative", "Positive")),
    ],
    ids=["float ratings", "case and spaces"],
)
def test_fit_and_the_train_command_read_labels_alike(run_cli, spellings, expected_classes):
    pandas = pytest.importorskip("pandas")
    keywords = ["awful", "boring", "monday", "decent", "lovely"][: len(spellings)]
    rows = [
        (f"it was {keyword} {number}", labels[number % len(labels)])
        for keyword, labels in zip(keywords, spellings, strict=True)
        for number in range(12)
    ]
    frame = pandas.DataFrame(rows, columns=["text", "label"])
    frame.to_csv("labeled.csv", index=False)
    assert (
        run_cli("train", "labeled.csv", "--arch", "nb", "-o", "command", "--threads", "1")[0] == 0
    )
    model, command_model = fit(frame.text, frame.label, "api", arch="nb"), tweetsent.load("command")
    assert (model.classes, model.ordered) == (expected_classes, True)
    assert model.config == command_model.config
    np.testing.assert_array_equal(model.score(frame.text), command_model.score(frame.text))
    assert tweetsent.evaluate(command_model, frame.text, frame.label).accuracy == 1


def test_projected_vectors_generalize_to_words_with_no_training_signal(labeled_texts, tmp_path):
    """The words "dreadful" and "superb" occur only together, in one neutral text."""
    polarities = {"awful": -1, "dreadful": -1, "lovely": 1, "superb": 1}
    vectors = lambda tokens: np.array([[polarities.get(token, 0)] * 64 for token in tokens])
    texts, labels = labeled_texts[0] + ["dreadful superb " * 2], labeled_texts[1] + ["neutral"]
    model = fit(texts, labels, tmp_path, vectors=vectors, vector_use="guide", **SMALL_CNN_ARGUMENTS)
    assert model.score("it was dreadful") < 0.25 < 0.75 < model.score("it was superb")


@pytest.mark.parametrize(("vector_use", "is_updated"), [("freeze", False), ("tune", True)])
def test_vectors_are_frozen_or_tuned(labeled_texts, tmp_path, vector_use, is_updated):
    vectors = make_vector_function({"awful": [3, 0, 0], "monday": [0, 3, 0], "lovely": [0, 0, 3]})
    arguments = {"vectors": vectors, "vector_use": vector_use, "schedule": SHORT_SCHEDULE}
    model = fit(*labeled_texts, tmp_path, arch=Network(), **arguments)
    table = load_network(model.artifacts).embedding.weight.detach()
    row = table[model.encoder.vocabulary.tokens.index("awful")]
    assert (row.tolist() != pytest.approx([3, 0, 0], abs=0.02)) == is_updated


def test_validation_texts_calibrate_the_probabilities(labeled_texts, tmp_path):
    """In the validation texts, a keyword matches its label 60% of the time."""
    (texts, labels), classes = labeled_texts, list(LABEL_KEYWORDS)
    noisy_labels = [
        classes[(classes.index(label) + [0, 0, 0, 1, 2][row % 5]) % 3]
        for row, label in enumerate(labels)
    ]
    validation = [f"{text} indeed" for text in texts], noisy_labels
    model = fit(texts, labels, tmp_path, **SMALL_CNN_ARGUMENTS | {"validation": validation})
    assert 0.45 < model.predict(texts).probabilities.max(1).mean() < 0.65


def test_calibration_recovers_the_true_temperature_and_biases():
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(4, 3).requires_grad_(False), 5 * torch.randn(20_000, 4)
    expected = (layer(x) / 2 + torch.tensor([0.5, 0, -0.3])).softmax(1)
    class_indices = expected.multinomial(1)[:, 0].numpy()
    fit_calibration(layer(x).softmax(1).numpy(), np.eye(3)[class_indices]).apply(layer)
    torch.testing.assert_close(layer(x).softmax(1), expected, atol=0.02, rtol=0)


def test_seed_determines_the_model(labeled_texts, tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        fit(*labeled_texts, tmp_path / name, arch="dense", seed=seed, schedule=Schedule(steps=5))
    a, b, c = (
        json.loads((tmp_path / name / "config.json").read_text())["sha256"] for name in "abc"
    )
    assert a == b != c


@pytest.mark.parametrize(
    ("arch", "balance"),
    [
        ("dense", "weights"),
        ("svm", {"Rare": 9, "common": 1}),
        ("dense", "oversample"),
        ("dense", "undersample"),
        ("logistic", "smote"),
    ],
)
def test_class_balancing_predicts_minority_class(tmp_path, arch, balance):
    """Every rare text is "perhaps", but most texts that are "perhaps" are common."""
    texts, labels = ["perhaps"] * 90 + ["surely"] * 210, ["rare"] * 30 + ["common"] * 270
    schedule = Schedule(steps=100, rate=1e-2)
    for method, expected in (balance, "rare"), ("none", "common"):
        model = fit(texts, labels, tmp_path, arch=arch, balance=method, schedule=schedule)
        assert model.predict(["perhaps", "surely"]).label.tolist() == [expected, "common"]


def test_incorrect_graph_does_not_replace_a_saved_model(labeled_texts, tmp_path, monkeypatch):
    directory, quantize = tmp_path / "model", graph_builder.quantize_symmetric
    expected = fit(*labeled_texts, directory, **SMALL_CNN_ARGUMENTS).score("lovely")
    monkeypatch.setattr(graph_builder, "quantize_symmetric", lambda x, *rest: quantize(-x, *rest))
    with pytest.raises(RuntimeError, match="differ from PyTorch"):
        fit(*labeled_texts, directory, **SMALL_CNN_ARGUMENTS)
    assert tweetsent.load(directory).score("lovely") == expected
    assert sorted(path.name for path in tmp_path.iterdir()) == [".model.checkpoint", "model"]


def test_directory_with_other_files_is_not_replaced(labeled_texts, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(FileExistsError, match="would delete"):
        fit(*labeled_texts, tmp_path)


@pytest.mark.parametrize(
    ("labels", "arguments", "message"),
    [
        ("aaaaaaaaaa", {}, "two classes"),
        (["a", None], {}, "Row 1 has no label"),
        ("ababababab" * 2, {}, "10 texts and 20 labels"),
        ("abcdefghij", {}, "too many to be classes"),
        ("ababababab", {"classes": ["a", "c"]}, "each label once"),
        ("ababababab", {"arch": "ltsm"}, "`arch` must be one of .* got 'ltsm'"),
        ("ababababab", {"balance": "equal"}, "`balance` must be one of"),
        ("ababababab", {"balance": "smote"}, "requires `arch` to be svm"),
        ("ababababab", {"arch": "knn", "balance": "none"}, "always balances"),
        ("ababababab", {"arch": "gru", "base": "cnn"}, "`base` cannot be combined with `arch`"),
        ("ababababab", {"base": "cnn", "stem": True}, "`base` cannot be combined with `stem`"),
        ("ababababab", {"head": [8]}, "`head` requires a Hugging Face model"),
        ("ababababab", {"vector_use": "fix"}, "`vector_use` must be one of"),
        ("ababababab", {"validation": 1.5}, "`validation` must be at least 0 and under 1"),
        ("ababababab", {}, "No word occurs twice"),
        (np.eye(10), {}, "`classes` must name the 10 columns"),
        (np.ones((10, 2)), {"classes": ["a", "b"]}, "sum to 1"),
    ],
)
def test_invalid_input_raises_an_error_that_names_the_cause(tmp_path, labels, arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(list("qwertyuiop"), labels, tmp_path / "model", **arguments)


def test_too_few_texts_raise_an_error(tmp_path):
    with pytest.raises(ValueError, match="at least 10 non-blank texts, got 4"):
        fit(["good", "bad"] * 2, "abab", tmp_path)
