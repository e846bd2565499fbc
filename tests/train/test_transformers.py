"""Importing and fine-tuning Hugging Face models: tiny random ones, and one from the hub."""

import json
import math
import os
import pickle
import random

import numpy as np
import pytest

import tweetsent
from training import WORDS, predict_with_restored_network, save_tiny_model, torch

# isort: split
import transformers
from safetensors import safe_open

from tweetsent.train import Schedule, fit, import_model
from tweetsent.train.export.weights import load_network
from tweetsent.train.huggingface import PretrainedModel
from tweetsent.train.networks.transformer import Transformer

TEXTS = [
    "it was a lovely day",
    "AWFUL",
    "Café   déjà vu 😂 @sam #monday https://t.co/x the day\nit was",
    " i love it ",
]


def predict_with_pipeline(name, texts, classes):
    results = transformers.pipeline("text-classification", str(name), top_k=None)(texts)
    by_label = [{entry["label"]: entry["score"] for entry in result} for result in results]
    return [[scores[name] for name in classes] for scores in by_label]


@pytest.fixture(scope="module", params=["bert", "roberta"])
def checkpoint_directory(request, tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture(scope="module")
def int8_model(checkpoint_directory, tmp_path_factory):
    return import_model(checkpoint_directory, tmp_path_factory.mktemp("int8"), int8=True)


def test_float32_export_matches_transformers(checkpoint_directory, tmp_path):
    model = import_model(checkpoint_directory, tmp_path)
    assert (model.classes, model.ordered) == (("negative", "neutral", "positive"), True)
    expected = predict_with_pipeline(checkpoint_directory, TEXTS, model.classes)
    np.testing.assert_allclose(model.predict(TEXTS).probabilities, expected, atol=1e-5)
    assert model.languages is None
    assert str(checkpoint_directory.parent) not in (tmp_path / "README.md").read_text()


def test_int8_is_close_and_does_not_depend_on_the_batch(checkpoint_directory, int8_model):
    expected = predict_with_pipeline(checkpoint_directory, TEXTS, int8_model.classes)
    np.testing.assert_allclose(int8_model.predict(TEXTS).probabilities, expected, atol=0.01)
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=rng.randint(1, 12))) for _ in range(200)]
    np.testing.assert_allclose(
        int8_model.score(texts), list(map(int8_model.score, texts)), atol=1e-6
    )


def test_int8_is_accurate_with_an_outlier_channel(tmp_path):
    """Pretrained encoders have such channels, RoBERTa above all."""
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        save_tiny_model(tmp_path / "hf")
    )
    with torch.no_grad():
        network.bert.embeddings.LayerNorm.bias[3] = 300
        network.bert.encoder.layer[0].attention.output.dense.bias[3] = -300
        for projection in "query", "key", "value":
            layer = getattr(network.bert.encoder.layer[0].attention.self, projection)
            layer.bias -= 300 * layer.weight[:, 3]
    network.save_pretrained(tmp_path / "hf")
    model = import_model(tmp_path / "hf", tmp_path / "m", int8=True)
    expected = predict_with_pipeline(tmp_path / "hf", TEXTS, model.classes)
    np.testing.assert_allclose(model.predict(TEXTS).probabilities, expected, atol=0.003)


def test_calibration_finds_the_layer_after_each_gelu(checkpoint_directory):
    network = Transformer(PretrainedModel.load(checkpoint_directory).network)
    statistics = network.measure_activations([torch.tensor([[6, 7, 8]], dtype=torch.int32)])
    names = [name.split("layer.")[1] for name, entry in statistics.items() if entry.follows_gelu]
    assert names == ["0.output.dense.weight", "1.output.dense.weight"]


def test_long_text_is_averaged_over_windows(int8_model):
    window = int8_model.encoder.window
    a, b = " day" * window, " awful" * window
    assert int8_model.score(a + b) == pytest.approx(
        (int8_model.score(a) + int8_model.score(b)) / 2, abs=1e-6
    )
    assert int8_model.score(a) != int8_model.score(b)


def test_blank_text_gets_no_answer(int8_model):
    assert np.isnan(int8_model.score([None, "", " \n"])).all()
    assert not int8_model.embed([None]).any()


def test_imported_model_supports_pickling_and_knn(int8_model, labeled_texts, tmp_path):
    assert pickle.loads(pickle.dumps(int8_model)).score(TEXTS[0]) == int8_model.score(TEXTS[0])
    knn = tweetsent.fit_knn(*labeled_texts, tmp_path, base=int8_model, k=1, words=0.5)
    assert tweetsent.evaluate(knn, *labeled_texts).accuracy == 1


def test_import_command_names_numbered_labels(run_cli, tmp_path):
    save_tiny_model(tmp_path / "hf", labels=["LABEL_0", "LABEL_1"])
    code, _, errors = run_cli("import", "hf", "-o", "m")
    assert (code, tweetsent.load("m").ordered) == (0, False)
    assert "no known order" in errors
    assert run_cli("import", "hf", "-o", "m", "--int8", "--classes", "sad, glad")[0] == 0
    assert tweetsent.load("m").classes == ("sad", "glad")
    assert math.isnan(tweetsent.score("今日 zzz", "m"))
    assert 0 < tweetsent.score("it was", "m") < 1


@pytest.mark.parametrize(
    ("model_arguments", "arguments", "message"),
    [
        ({"has_head": False}, ["hf"], "not a trained classifier"),
        ({"labels": ["stars"]}, ["hf"], "predicts numbers"),
        ({"problem_type": "regression"}, ["hf"], "predicts numbers"),
        ({"kind": "gpt2"}, ["hf"], "is a decoder (gpt2)"),
        ({"labels": ["a", "a"]}, ["hf"], "needs its own name"),
        ({}, ["hf", "--classes", "positive=a,negative=b"], "must list each of"),
        ({}, ["hf", "--classes", "a,b,c"], "must list each of"),
        ({}, ["fh"], "no directory 'fh'"),
        ({}, ["./no/such"], "no directory"),
        ({}, ["hf/checkpoint-5"], "has no model 'checkpoint-5'"),
        ({}, ["hf", "-o", "hf"], "would delete"),
    ],
)
def test_unsupported_model_raises_an_error_that_names_the_cause(
    run_cli, tmp_path, model_arguments, arguments, message
):
    save_tiny_model(tmp_path / "hf", **model_arguments)
    code, _, errors = run_cli("import", "-o", "m", *arguments)
    assert (code, (tmp_path / "m").exists()) == (1, False)
    assert message in errors


@pytest.mark.parametrize(
    ("fields", "deleted_files", "message"),
    [
        ({"architectures": ["BertForTokenClassification"]}, [], "no class for a whole text"),
        ({"model_type": "custom", "auto_map": {}}, [], "its own Python code"),
        ({"model_type": "bert-9"}, [], "model_type='bert-9'"),
        ({"model_type": "vit"}, [], "cannot classify a text"),
        ({"model_type": "t5"}, [], "is an encoder-decoder"),
        ({"format": "tweetsent model"}, [], "already a tweetsent model"),
        ({}, ["config.json"], "has no config.json"),
        ({}, ["tokenizer.json", "tokenizer_config.json"], "has no tokenizer"),
    ],
)
def test_unsupported_directory_is_explained(tmp_path, fields, deleted_files, message):
    path = save_tiny_model(tmp_path / "hf") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))
    for name in deleted_files:
        path.with_name(name).unlink()
    with pytest.raises(ValueError, match=message):
        import_model(path.parent, tmp_path / "m")


@pytest.mark.parametrize(
    ("classes", "expected_classes", "logit_indices"),
    [
        ("LABEL_2=low,LABEL_0=mid,LABEL_1", ("low", "mid", "LABEL_1"), [2, 0, 1]),
        ("neutral,positive,negative", ("negative", "neutral", "positive"), [2, 0, 1]),
        ("LABEL_1,LABEL_0,LABEL_2", ("LABEL_1", "LABEL_0", "LABEL_2"), [1, 0, 2]),
    ],
)
def test_numbered_labels_are_named_and_ordered(
    run_cli, tmp_path, classes, expected_classes, logit_indices
):
    source = save_tiny_model(tmp_path / "hf", labels=["LABEL_0", "LABEL_1", "LABEL_2"])
    assert run_cli("import", "hf", "-o", "m", "--classes", classes)[0] == 0
    model = tweetsent.load("m")
    assert (model.classes, model.ordered) == (expected_classes, True)
    expected = predict_with_pipeline(source, TEXTS, [f"LABEL_{i}" for i in logit_indices])
    np.testing.assert_allclose(model.predict(TEXTS).probabilities, expected, atol=1e-5)


def test_multi_label_head_keeps_independent_probabilities(tmp_path):
    labels, problem_type = ["joy", "fear", "anger"], "multi_label_classification"
    source = save_tiny_model(tmp_path / "hf", labels=labels, problem_type=problem_type)
    predictions = import_model(source, tmp_path / "m").predict(TEXTS)
    assert (predictions.task.thresholds, predictions.score) == ((0.5,) * 3, None)
    expected = predict_with_pipeline(source, TEXTS, labels)
    np.testing.assert_allclose(predictions.probabilities, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "kind", "mask", "is_masked"),
    [
        ("twitter-roberta-base-sentiment", "roberta", None, True),
        ("twitter-roberta-base-sentiment", "roberta", False, False),
        ("hf", "roberta", None, False),
        ("hf", "bert", True, True),
    ],
)
def test_mentions_and_links_are_masked_for_cardiffnlp(tmp_path, name, kind, mask, is_masked):
    source = save_tiny_model(tmp_path / name, kind)
    texts = ["@sam's LOVELY day https://t.co/x @ a@b.c", "a day\n@sam @kim, http://a.b"]
    masked_texts = ["@user LOVELY day http @ a@b.c", "a day\n@user @user http"]
    model = import_model(source, tmp_path / "m", mask=mask)
    expected = predict_with_pipeline(source, masked_texts if is_masked else texts, model.classes)
    np.testing.assert_allclose(model.predict(texts).probabilities, expected, atol=1e-5)


def test_encoder_is_fine_tuned_and_learns_emoji(labeled_texts, tmp_path):
    texts = [text.replace("lovely", "❤").replace("awful", "💀") for text in labeled_texts[0]]
    base = save_tiny_model(tmp_path / "hf", has_head=False)
    model = fit(
        texts,
        labeled_texts[1],
        tmp_path / "m",
        base=base,
        head=[16],
        schedule=Schedule(8, 5e-3, 32),
    )
    assert model.predict(["it was ❤️", "a 💀 day"]).label.tolist() == ["positive", "negative"]
    fine_tuned = fit(
        texts,
        labeled_texts[1],
        tmp_path / "n",
        base=tmp_path / "m",
        schedule=Schedule(1, 1e-9),
        validation=0,
    )
    np.testing.assert_allclose(fine_tuned.score(texts), model.score(texts), atol=0.02)


def test_fit_falls_back_to_float32_when_int8_fails_the_parity_check(
    labeled_texts, tmp_path, monkeypatch
):
    monkeypatch.setattr("tweetsent.train.export.exporter.MAX_MEAN_ABSOLUTE_ERROR", 1e-6)
    base, messages = save_tiny_model(tmp_path / "hf", has_head=False), []
    schedule = Schedule(steps=5, rate=1e-3)
    model = fit(*labeled_texts, tmp_path / "m", base=base, schedule=schedule, say=messages.append)
    assert "saved in float32" in messages[0]
    assert "saved in float32" in (tmp_path / "m/README.md").read_text()
    assert model.config.precision == "float32"
    expected = model.predict(TEXTS).probabilities
    np.testing.assert_allclose(predict_with_restored_network(model, TEXTS), expected, atol=1e-5)


def test_int8_weights_are_restored_by_name(checkpoint_directory, labeled_texts, tmp_path, capfd):
    capfd.readouterr()
    schedule = Schedule(steps=1, rate=1e-9)
    model = fit(
        *labeled_texts, tmp_path, base=checkpoint_directory, schedule=schedule, validation=0
    )
    assert capfd.readouterr() == ("", "")
    assert transformers.logging.is_progress_bar_enabled()
    with safe_open(tmp_path / "weights.safetensors", "numpy") as file:
        metadata = json.loads(file.metadata()["tweetsent"])
        assert {file.get_tensor(name).ndim for name in file.keys()} == {1}  # noqa: SIM118
    assert set(metadata["network"]) == {"kind", "config", "hidden_sizes"}
    original = PretrainedModel.load(checkpoint_directory).network
    query = f"network.{original.base_model_prefix}.encoder.layer.0.attention.self.query"
    assert metadata["initializers"][f"{query}.weight"] == {
        "transposed": True,
        "row_scale": f"{query}.input_scale",
        "column_scale": f"{query}.scale",
    }
    restored = load_network(model.artifacts).network.state_dict()
    for name, expected in original.state_dict().items():
        # Emoji rows were appended to the word embeddings.
        torch.testing.assert_close(restored[name][: len(expected)], expected, atol=0.01, rtol=0)


def test_hub_weights_are_not_converted_in_the_background():
    assert os.environ["DISABLE_SAFETENSORS_CONVERSION"] == "1"


def test_int8_import_that_fails_the_parity_check_names_the_remedy(
    checkpoint_directory, tmp_path, monkeypatch
):
    monkeypatch.setattr("tweetsent.train.export.exporter.MAX_MEAN_ABSOLUTE_ERROR", 1e-6)
    with pytest.raises(RuntimeError, match="Import it without `int8`"):
        import_model(checkpoint_directory, tmp_path / "m", int8=True)
    assert not (tmp_path / "m").exists()


def test_hub_model_matches_transformers(tmp_path):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    try:
        transformers.AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip(f"cannot download {name}")
    model = import_model(name, tmp_path)
    assert model.classes == ("NEGATIVE", "POSITIVE")
    expected = predict_with_pipeline(name, TEXTS, model.classes)
    np.testing.assert_allclose(model.predict(TEXTS).probabilities, expected, atol=1e-4)
