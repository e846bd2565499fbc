"""Restoring the network of a saved model, in either format, and fine-tuning it."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import tweetsent
from constants import LABEL_KEYWORDS, RELEASED_FIXTURES_DIRECTORY
from training import SHORT_SCHEDULE, predict_with_restored_network, torch

# isort: split
import onnx
from safetensors import safe_open

from tweetsent.heads import fit_head
from tweetsent.storage.training_record import TrainingRecord
from tweetsent.train import CnnShape, Conv, Gru, Lstm, Network, Schedule, fit
from tweetsent.train.dataset import Dataset
from tweetsent.train.export.weights import load_network
from tweetsent.train.objective import WindowedDataset

RELEASED_RESULTS = json.loads((RELEASED_FIXTURES_DIRECTORY / "expected.json").read_bytes())
NO_UPDATE = {"schedule": Schedule(steps=1, rate=1e-9), "validation": 0}
SEQUENTIAL_SHAPE = Network(8, (Gru(4, True), Lstm(4), Conv(2, (2,))), ("attention", "counts"), (6,))


@pytest.mark.parametrize("arch", ["cnn", "gru", "decr-lstm", "mlp"])
def test_restored_network_matches_the_saved_model(labeled_texts, tmp_path, arch):
    model = fit(*labeled_texts, tmp_path, arch=arch, schedule=Schedule(2, 1e-2, 32))
    texts = labeled_texts[0]
    expected = model.predict(texts).probabilities
    np.testing.assert_allclose(predict_with_restored_network(model, texts), expected, atol=5e-3)


def test_weights_are_found_by_name_after_the_graph_is_rewritten(labeled_texts, tmp_path):
    artifacts = fit(*labeled_texts, tmp_path, arch=SEQUENTIAL_SHAPE, **NO_UPDATE).artifacts
    graph = onnx.load_from_string(artifacts.files["model.onnx"])
    graph.producer_name = "another tool"
    graph.graph.initializer.reverse()
    rewritten = replace(
        artifacts, files={**artifacts.files, "model.onnx": graph.SerializeToString()}
    )
    actual, expected = load_network(rewritten).state_dict(), load_network(artifacts).state_dict()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def read_weights_file(directory):
    with safe_open(directory / "weights.safetensors", "numpy") as file:
        return json.loads(file.metadata()["tweetsent"]), set(file.keys())


def test_stored_names_of_a_cnn_are_stable(labeled_texts, tmp_path):
    fit(*labeled_texts, tmp_path, arch=CnnShape(100, 8, 6, 4, 0.5, 2), **NO_UPDATE)
    metadata, tensor_names = read_weights_file(tmp_path)
    assert metadata["network"] == {
        **{"kind": "cnn", "embedding_width": 8, "filter_count": 6, "filter_width": 2},
        **{"left_padding": 1, "hidden_size": 4, "dropout": 0.5},
    }
    assert metadata["initializers"] == {
        "embedding.weight": {"column_scale": "embedding.scale"},
        "filters.weight": {"transposed": True},
        **{name: {} for name in ("hidden.weight", "hidden.bias", "output.weight", "output.bias")},
    }
    assert not tensor_names


def test_stored_names_of_a_sequential_network_are_stable(labeled_texts, tmp_path):
    fit(*labeled_texts, tmp_path, arch=SEQUENTIAL_SHAPE, **NO_UPDATE)
    metadata, tensor_names = read_weights_file(tmp_path)
    assert metadata["network"] == {
        **{"kind": "sequential", "embedding_width": 8, "poolings": ["attention", "counts"]},
        **{"hidden_sizes": [6], "dropout": 0.1, "embedding_dropout": 0},
        "layers": [
            {"kind": "recurrent", "cell": "gru", "hidden_size": 4, "bidirectional": True},
            {"kind": "recurrent", "cell": "lstm", "hidden_size": 4, "bidirectional": False},
            {"kind": "convolution", "filter_count": 2, "filter_widths": [2]},
        ],
    }
    assert set(metadata["initializers"]) == {
        *("embedding.weight", "layers.2.filters.0.weight", "layers.2.filters.0.bias"),
        *("poolings.0.query", "poolings.1.bias", "hidden.0.weight", "hidden.0.bias"),
        *("output.weight", "output.bias"),
    }
    assert tensor_names == {
        f"layers.{direction}.{name}_l0"
        for direction in ("0.directions.0", "0.directions.1", "1.directions.0")
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    }


# The int8 graphs of the other two also quantize their activations, which PyTorch does not.
@pytest.mark.parametrize(
    ("name", "tolerance"), [("cnn", 0.03), ("recurrent", 1e-4), ("transformer", 0.01)]
)
def test_format_2_network_reproduces_its_recorded_probabilities(
    labeled_texts, tmp_path, name, tolerance
):
    base, texts = RELEASED_FIXTURES_DIRECTORY / name, RELEASED_RESULTS["texts"]
    expected = [row or [np.nan] * 3 for row in RELEASED_RESULTS["models"][name]["probabilities"]]
    restored = predict_with_restored_network(tweetsent.load(base), texts)
    np.testing.assert_allclose(restored, expected, atol=tolerance)

    model = fit(*labeled_texts, tmp_path, base=base, **NO_UPDATE)
    assert ("weights.safetensors" in model.artifacts.files, model.languages) == (True, None)
    assert not (tmp_path / "weights.npz").exists()
    np.testing.assert_allclose(model.predict(texts).probabilities, expected, atol=0.05)
    np.testing.assert_allclose(predict_with_restored_network(model, texts), expected, atol=0.05)


@pytest.mark.parametrize("name", ["cnn", "recurrent", "transformer"])
def test_format_2_network_learns_new_labels(labeled_texts, tmp_path, name):
    texts, opposites = labeled_texts[0], {"negative": "positive", "positive": "negative"}
    labels = [opposites.get(label, label) for label in labeled_texts[1]]
    base = RELEASED_FIXTURES_DIRECTORY / name
    model = fit(texts, labels, tmp_path, base=base, schedule=Schedule(15, 5e-3, 32), validation=0)
    assert tweetsent.evaluate(model, texts, labels).accuracy > 0.95


@pytest.mark.parametrize("name", ["cnn", "gru", "bert"])
def test_bundled_network_is_restored(name):
    model, texts = tweetsent.load(name, device="cpu"), ["what a lovely day", "this is not good"]
    expected = model.predict(texts).probabilities
    np.testing.assert_allclose(predict_with_restored_network(model, texts), expected, atol=0.03)


@pytest.mark.parametrize("name", ["recurrent", "transformer"])
def test_fine_tuning_starts_from_an_appended_head(labeled_texts, tmp_path, name):
    texts = labeled_texts[0]
    labels = ["spam" if label == "neutral" else "ham" for label in labeled_texts[1]]
    base = fit_head(texts, labels, tmp_path / "head", base=RELEASED_FIXTURES_DIRECTORY / name)
    graph = onnx.load_from_string(base.artifacts.files["model.onnx"]).graph
    (expected,) = (
        onnx.numpy_helper.to_array(x) for x in graph.initializer if x.name == "head.weight"
    )
    model = fit(texts, labels, tmp_path / "m", base=tmp_path / "head", **NO_UPDATE)
    np.testing.assert_allclose(
        load_network(model.artifacts).output.weight.data, expected, atol=1e-6
    )


def test_training_texts_are_recorded_and_inherited(labeled_texts, tmp_path):
    texts, labels = [f"{text} {row}" for row, text in enumerate(labeled_texts[0])], labeled_texts[1]
    arguments = NO_UPDATE | {"validation": (texts[200:], labels[200:])}
    fit(texts[:100], labels[:100], tmp_path / "base", **arguments)
    model = fit(
        texts[100:200], labels[100:200], tmp_path / "m", base=tmp_path / "base", **arguments
    )
    is_trained, _ = TrainingRecord.read(model.artifacts).match_texts(texts)
    assert is_trained.tolist() == [True] * 200 + [False] * 100


def test_small_updates_to_int8_weights_survive_requantization(labeled_texts, tmp_path):
    texts, labels = labeled_texts[0][:40], labeled_texts[1][:40]
    flipped_labels = [{"positive": "negative"}.get(label, "positive") for label in labels]
    schedule = Schedule(steps=10, rate=5e-5, batch_size=20)
    model = fit(texts, flipped_labels, tmp_path, base="bert", validation=0, schedule=schedule)
    error = re.search(r"differ from PyTorch's by (\S+)", (tmp_path / "README.md").read_text())
    assert (model.config.precision, float(error[1]) < 0.015) == ("int8", True)


def test_metrics_before_and_after_go_to_the_callback(labeled_texts, tmp_path):
    texts, base, messages = labeled_texts[0], tmp_path / "base", []
    fit(*labeled_texts, base, schedule=SHORT_SCHEDULE)
    stars = dict(zip(LABEL_KEYWORDS, ["5 stars", "1 star", "1 star"], strict=True))
    labels = [stars[label] for label in labeled_texts[1]]
    model = fit(
        texts, labels, tmp_path / "m", base=base, say=messages.append, schedule=SHORT_SCHEDULE
    )
    assert model.classes == ("1 star", "5 stars")
    assert [message.split()[0] for message in messages] == ["Before", "After"]
    assert ["accuracy 100.0%" in message for message in messages] == [False, True]


def test_bert_trains_on_every_window_of_the_first_512_tokens():
    encoder = tweetsent.load("bert", device="cpu").encoder
    texts = ["day " * 400 + "lovely " * 112 + "awful " * 50, "day " * 512, *["day"] * 8]
    dataset = Dataset.from_labels(texts, "ab" * 5, None)
    windows = WindowedDataset(dataset, encoder, {"sentiment": "none"}, torch.device("cpu"))
    day_id, lovely_id, awful_id = encoder.encode(tweetsent._core.Chunk("day lovely awful")).ids
    counts = [np.count_nonzero(windows.ids == token) for token in (day_id, lovely_id, awful_id)]
    assert counts == [400 + 512 + 8, 112, 0]
    assert windows.lengths.max() <= encoder.window + 2 < 512
    assert windows.truncated_text_count == 1
    assert windows.labels[0].positives.sum(0).tolist() == pytest.approx([5, 5])


def test_transformer_learns_from_tokens_past_its_first_window(tmp_path, caplog):
    """Texts differ only after their first window, so a truncated one has no signal at all."""
    base = RELEASED_FIXTURES_DIRECTORY / "transformer"
    prefix = "day " * tweetsent.load(base).encoder.window
    texts = [f"{prefix}{word * count}" for word in ("it ", "was ") for count in range(50, 60)]
    labels = ["a"] * 10 + ["b"] * 10
    schedule = Schedule(steps=40, rate=5e-3, batch_size=8)
    model = fit(texts, labels, tmp_path, base=base, schedule=schedule, validation=0)
    assert model.predict(["it " * 55, "was " * 55]).probabilities.diagonal().min() > 0.9
    assert not caplog.records

    fit([*texts, "day " * 512, "day " * 513], [*labels, "a", "b"], tmp_path, base=base, **NO_UPDATE)
    assert caplog.messages == [
        "Training uses only the first 512 tokens of 1 longer text. Scoring reads every token."
    ]
