"""`fit_head`: its arithmetic, and that its product is an ordinary model."""

import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import tweetsent
from tweetsent.heads import fit_head
from tweetsent.heads.cnn_weights import CnnWeights
from tweetsent.heads.folds import assign_folds
from tweetsent.heads.lbfgs import find_minimum
from tweetsent.heads.onnx_format import Linear
from tweetsent.heads.training import HeadTrainer
from tweetsent.inference.backends import KernelBackend, OnnxBackend
from tweetsent.inference.classifiers import LogitsClassifier
from tweetsent.inference.inputs import ModelInput
from tweetsent.inference.loading import build_model
from tweetsent.labels import EncodedLabels
from tweetsent.runtime.graphs import OnnxGraphs
from tweetsent.runtime.session import open_session
from tweetsent.storage.config import TaskSpec
from tweetsent.storage.directory import ModelArtifacts
from tweetsent.storage.training_record import TrainingRecord

RELEASED_DIRECTORY = Path(__file__).parents[1] / "fixtures/released-0.1.0"
TOPICS = {
    "food": ["pizza", "burger", "pasta", "salad"],
    "sport": ["tennis", "soccer", "golf", "hockey"],
    "travel": ["flight", "airport", "train", "luggage"],
}
TEMPLATES = ["I love the {}", "I hate the {}", "the {} is here", "what about the {} today"]
PAIRS = [(f.format(word), topic) for topic in TOPICS for word in TOPICS[topic] for f in TEMPLATES]
TEXTS, LABELS = map(list, zip(*PAIRS, strict=True))
NEW_TEXTS = ["my pizza was awful", "a wonderful game of golf", "", "we missed the flight"]
NEW_LABELS = ["food", "sport", None, "travel"]


@pytest.fixture(scope="module")
def topic_directory(tmp_path_factory):
    out = tmp_path_factory.mktemp("head") / "model"
    fit_head([*TEXTS, None], [*LABELS, "food"], out)
    return out


def predict_in_onnxruntime(model, texts, graphs=None):
    session = open_session(graphs or model.artifacts.graphs, "cpu")
    classifier = LogitsClassifier(model.config, OnnxBackend(model.config, model.encoder, session))
    chunk = ModelInput(tweetsent._core.Chunk.from_list(texts))
    return classifier.predict(chunk, [model.config.default_task]).values[0]


def test_product_loads_pickles_explains_and_runs_in_the_kernel(topic_directory):
    model = pickle.loads(pickle.dumps(tweetsent.load(topic_directory)))
    assert model.predict(NEW_TEXTS).label.tolist() == NEW_LABELS
    assert max(model.explain(NEW_TEXTS[0]), key=lambda span: span.weight).text == "pizza"
    assert isinstance(model._backend, KernelBackend)
    assert model.embed("good").shape == tweetsent.load().embed("good").shape
    expected = predict_in_onnxruntime(model, NEW_TEXTS)
    np.testing.assert_allclose(model.predict(NEW_TEXTS).probabilities, expected, atol=0.02)
    assert model.predict("Je ne sais pas pourquoi le train est en retard").label[0] is None


def test_graph_is_valid_onnx(topic_directory):
    onnx = pytest.importorskip("onnx")
    onnx.checker.check_model(str(topic_directory / "model.onnx"), full_check=True)


@pytest.mark.parametrize(
    ("base", "class_count"),
    [("cnn", 3), ("cnn", 24), ("gru", 3), ("bert", 2)],
)
def test_saved_graph_computes_the_fitted_head(base, class_count):
    labels = EncodedLabels.from_labels([f"c{row * class_count // 48}" for row in range(48)], None)
    trainer = HeadTrainer(tweetsent.load(base), TEXTS, labels, np.ones(48), 1)
    expected = trainer._fit_rows(trainer.is_readable).compute_probabilities(trainer._features)
    model = build_model(trainer.fit_artifacts())
    assert expected.std() > 0.02
    np.testing.assert_allclose(model.predict(TEXTS).probabilities, expected, atol=0.02)
    assert np.isfinite(model.predict("zebras zigzag 🦓").probabilities).all()


def test_float_graph_of_a_transformer_gets_the_head(tmp_path):
    from tweetsent.runtime.onnx_backend import create_cpu_session
    from tweetsent.runtime.session import Session

    model = fit_head(TEXTS, LABELS, tmp_path / "model", base="bert")
    session = Session(create_cpu_session(model.artifacts.graphs, float32=True))
    backend = OnnxBackend(model.config, model.encoder, session)
    chunk = ModelInput(tweetsent._core.Chunk.from_list(TEXTS))
    (actual,) = backend.run(chunk, [(model.config.default_task.output, "softmax")]).values
    np.testing.assert_allclose(actual, model.predict(TEXTS).probabilities, atol=0.1)
    with pytest.raises(ValueError, match="already has a head"):
        fit_head(TEXTS, LABELS, tmp_path / "second", base=model)


@pytest.mark.parametrize("base", ["cnn", RELEASED_DIRECTORY / "cnn"])
def test_rewritten_cnn_gives_the_same_probabilities(base, labeled_texts):
    model, texts = tweetsent.load(base), labeled_texts[0]
    graph = CnnWeights.read(model.artifacts.files["model.onnx"], "logits").serialize_graph()
    actual = predict_in_onnxruntime(model, texts, OnnxGraphs(graph))
    np.testing.assert_allclose(actual, model.predict(texts).probabilities, atol=0.03)


def test_base_with_other_widths_and_several_tasks(tmp_path):
    onnx = pytest.importorskip("onnx")
    cnn, rng = tweetsent.load(), np.random.default_rng(0)
    normal = lambda *shape: rng.normal(0, 0.3, shape).astype(np.float32)
    codes = rng.integers(-127, 128, (len(cnn.encoder.vocabulary), 5)).astype(np.int8)
    codes[0] = 0
    layers = Linear(normal(9, 14), normal(9)), Linear(normal(3, 9), normal(3))
    weights = CnnWeights(codes, np.full(5, 0.01), normal(7, 2, 5), 0, *layers)
    graph = onnx.load_from_string(weights.serialize_graph())
    # The second task is the first with its classes reversed.
    hidden_name = graph.graph.node[-1].input[0]
    for name, values in zip("wb", layers[1], strict=True):
        graph.graph.initializer.append(onnx.numpy_helper.from_array(values[::-1], name))
    graph.graph.node.append(onnx.helper.make_node("Gemm", [hidden_name, *"wb"], ["y"], transB=1))
    graph.graph.output.append(onnx.helper.make_tensor_value_info("y", 1, ["batch", 3]))
    tasks = {"sentiment": cnn.config.default_task, "topic": TaskSpec(tuple(TOPICS), output="y")}
    files = {"model.onnx": graph.SerializeToString()}
    files["vocabulary.txt"] = cnn.artifacts.files["vocabulary.txt"]
    base = build_model(ModelArtifacts(replace(cnn.config, precision="float32", tasks=tasks), files))

    base_labels = base.predict(TEXTS * 3, task="topic").label.tolist()
    model = fit_head([*TEXTS * 3, *"abc"], [*base_labels, *TOPICS], tmp_path / "a", base=base)
    assert model.tasks == ("topic",)
    model = fit_head(TEXTS, LABELS, tmp_path / "b", base=base, task="subject")
    assert (model.tasks, model.predict(TEXTS).label.tolist()) == (("subject",), LABELS)


def test_strong_regularization_keeps_the_base(tmp_path):
    texts, labels = ["I love it", "it is Monday", "I hate it"] * 2, ["pos", "neu", "neg"] * 2
    model = fit_head(texts, labels, tmp_path / "model", regularization=1e6)
    assert model.classes == ("neg", "neu", "pos")
    assert np.corrcoef(model.score(TEXTS), tweetsent.score(TEXTS))[0, 1] > 0.98


def test_a_scale_that_runs_against_sentiment_is_learned(tmp_path):
    texts = [text for text in TEXTS if text.startswith("I ")]
    model = fit_head(texts, [int("hate" in text) for text in texts], tmp_path / "model")
    assert model.predict(["what an awful day", "a wonderful day"]).label.tolist() == ["1", "0"]


def test_cross_validation_does_not_leak_copies(tmp_path):
    rng, messages = np.random.default_rng(0), []
    words = tweetsent.load().encoder.vocabulary.tokens[1000:3000]
    texts = [" ".join(rng.choice(words, 6)) for _ in range(100)]
    labels = rng.choice(["a", "b"], 100).tolist()
    copies = [f"RT @user{index}: {text}" for index in range(4) for text in texts]
    model = fit_head(copies, labels * 4, tmp_path / "model", say=messages.append)
    matches = TrainingRecord.read(model.artifacts).match_texts(texts)
    accuracy = np.mean(np.take(model.classes, matches.out_of_fold.argmax(1)) == labels)
    assert matches.is_trained.all()
    assert accuracy < 0.65 < 0.9 < tweetsent.evaluate(model, texts, labels).accuracy
    assert f"on 400 held-out texts:\naccuracy {accuracy:.1%}" in messages[0]


def test_folds_are_stratified():
    class_indices = np.repeat([0, 1], [40, 8])
    folds = assign_folds(TEXTS, class_indices, seed=1)
    assert np.bincount(folds[:40]).tolist() == [8] * 5
    assert sorted(np.bincount(folds[40:])) == [1, 1, 2, 2, 2]


def test_head_on_a_head_inherits_its_knowledge_and_record(topic_directory, tmp_path):
    texts, messages = ["a fine soup", "a fine race", "a fine hotel"] * 2, []
    labels = [*TOPICS, *TOPICS, "food"]
    out = tmp_path / "model"
    model = fit_head([*texts, TEXTS[0]], labels, out, base=topic_directory, say=messages.append)
    assert model.predict(NEW_TEXTS).label.tolist() == NEW_LABELS
    assert TrainingRecord.read(model.artifacts).match_texts(TEXTS).is_trained.all()
    assert "Before training, on 6 texts" in messages[0]


@pytest.mark.parametrize(
    ("language", "template", "words", "new_template"),
    [
        (
            "es",
            "el servicio de hoy fue {} para todos",
            ["malísimo", "buenísimo"],
            "la comida fue {}",
        ),
        ("ru", "сегодня всё было {} для всех нас", ["ужасно", "отлично"], "обслуживание {} вчера"),
    ],
)
def test_labels_in_another_language(tmp_path, language, template, words, new_template):
    texts = [f"{template.format(word)} {number}" for number in range(10) for word in words]
    model = fit_head(texts, ["negative", "positive"] * 10, tmp_path / "model")
    assert model.languages == (language, "en")
    predictions = model.predict([*map(new_template.format, words), "I really love this"])
    assert predictions.label.tolist() == ["negative", "positive", "positive"]


@pytest.mark.parametrize("base", ["cnn", "gru"])
def test_product_can_be_fine_tuned(base, tmp_path):
    pytest.importorskip("torch")
    from tweetsent.train import Schedule, fit

    texts, labels, schedule = TEXTS[:32], LABELS[:32], Schedule(1, 1e-6)
    head = fit_head(texts, labels, tmp_path / "head", base=base)
    tuned = fit(texts, labels, tmp_path / "tuned", base=tmp_path / "head", schedule=schedule)
    assert tuned.classes == head.classes
    if base == "cnn":
        expected = head.predict(NEW_TEXTS).probabilities
        np.testing.assert_allclose(tuned.predict(NEW_TEXTS).probabilities, expected, atol=0.05)


def test_no_package_of_the_train_extra_is_imported(tmp_path):
    script = f"""
import sys
from tweetsent.heads import fit_head
fit_head(['great', 'awful'], ['positive', 'negative'], {str(tmp_path / "model")!r})
packages = 'emoji imblearn onnx safetensors scipy sklearn torch transformers'.split()
assert not set(packages) & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_lbfgs_solves_an_ill_conditioned_quadratic():
    rng = np.random.default_rng(0)
    factor, solution = rng.normal(size=(30, 30)), rng.normal(size=30)
    hessian = factor @ factor.T + np.eye(30)
    compute_loss = lambda x: (
        1 + (x - solution) @ hessian @ (x - solution) / 2,
        hessian @ (x - solution),
    )
    np.testing.assert_allclose(find_minimum(compute_loss, np.ones(30)), solution, atol=0.01)


def test_500_airline_labels_reach_78_percent(data_directory, tmp_path):
    table = pq.read_table(data_directory / "airline/all.parquet")
    table = table.take(np.random.default_rng(0).permutation(len(table))[:5500]).to_pydict()
    model = fit_head(table["text"][:500], table["label"][:500], tmp_path / "model")
    assert tweetsent.evaluate(model, table["text"][500:], table["label"][500:]).accuracy >= 0.78


@pytest.mark.parametrize(
    ("texts", "labels", "options", "message"),
    [
        (TEXTS, LABELS[1:], {}, "48 texts and 47 labels"),
        (TEXTS, TEXTS, {}, "too many to be classes"),
        (["good", ""], "ab", {}, "none of the texts labelled 'b'"),
        (["", None], "ab", {}, "none of the texts labelled 'a'"),
        (TEXTS, [[label] for label in LABELS], {}, "one class for each text"),
        (TEXTS, LABELS, {"regularization": 0}, "`regularization` must be a positive"),
        (TEXTS, LABELS, {"balance": "smote"}, "must be weights, sqrt, none"),
        (TEXTS, LABELS, {"base": RELEASED_DIRECTORY / "knn"}, "not a KNN model"),
    ],
)
def test_errors(tmp_path, texts, labels, options, message):
    with pytest.raises(ValueError, match=message):
        fit_head(texts, labels, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
