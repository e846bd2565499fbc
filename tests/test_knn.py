"""Embeddings, the KNN classifier and the `similar` command."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tweetsent
from tweetsent import _core
from tweetsent.storage.training_record import TrainingRecord

TOPICS = {
    "food": ["pizza", "burger", "pasta", "salad"],
    "travel": ["flight", "airport", "train", "luggage"],
}
TEMPLATES = ["I love the {}", "I hate the {}", "the {} is here", "what about the {} today"]
PAIRS = [(f.format(word), topic) for topic in TOPICS for word in TOPICS[topic] for f in TEMPLATES]
TEXTS, LABELS = map(list, zip(*PAIRS, strict=True))


@pytest.fixture(scope="module")
def topic_model(tmp_path_factory):
    out = tmp_path_factory.mktemp("knn") / "topic_model"
    return tweetsent.fit_knn([*TEXTS, None], [*LABELS, "food"], out)


@pytest.mark.parametrize("words", [0, 0.5, 1])
def test_embeddings_have_length_one_or_zero(words):
    model, texts = tweetsent.load(), ["good", None, "今日は晴れ", "so bad " * 20_000, *TEXTS * 40]
    vectors = model.embed(texts, words=words)
    np.testing.assert_allclose(np.linalg.norm(vectors[:5], axis=1), [1, 0, 0, 1, 1], atol=1e-5)
    expected = [model.embed(text, words=words)[0] for text in texts[:9]]
    np.testing.assert_allclose(vectors[:9], expected, atol=1e-4)


def test_lexical_weight_trades_sentiment_for_topic():
    texts = ["I love zorblax", "I hate zorblax", "what a wonderful morning"]
    for words, nearest in (0, 2), (1, 1):
        vectors = tweetsent.load().embed(texts, words=words)
        assert tweetsent.Index(vectors).search(vectors[0], 2)[1][1] == nearest


def test_sketches_never_change():
    """Saved models hold them. "good" has id 4, and "zorblax" is unknown."""
    encoder = tweetsent.Vocabulary(["a", "b", "good"]).encoder
    (sketch,) = encoder.compute_sketches(_core.Chunk("good zorblax"))
    assert np.packbits(sketch[::4] > 0).tobytes().hex() == "66318b0c7033da80b5447c1fe0c6e296"
    assert np.unique(abs(sketch)) == pytest.approx(np.log([25_000 / 2, 25_000 * 2]))


def test_own_classes(topic_model):
    texts = ["my pizza was awful", "", "a wonderful flight"]
    assert topic_model.predict(texts).label.tolist() == ["food", None, "travel"]
    assert not topic_model.ordered
    assert tweetsent.evaluate(topic_model, TEXTS, LABELS).accuracy == 1


def test_neighbor_weights_sum_to_the_probabilities(topic_model):
    text = "pizza at the airport"
    neighbours = topic_model.neighbours(text)
    shares = [sum(n.weight for n in neighbours if n.label == name) for name in topic_model.classes]
    np.testing.assert_allclose(shares, topic_model.predict(text).probabilities[0], atol=1e-6)
    assert {(n.text, n.label) for n in neighbours} <= set(PAIRS)
    assert topic_model.neighbours("") == []


def test_recorded_predictions_leave_out_the_text_and_its_copies(tmp_path):
    outlier = "the pasta was cold"
    texts, labels = [*TEXTS, outlier, f"RT @a: {outlier}"], [*LABELS, "travel", "travel"]
    model = tweetsent.fit_knn(texts, labels, tmp_path / "model", k=2, words=1)
    matches = TrainingRecord.read(model.artifacts).match_texts([outlier, "a new post"])
    assert model.predict(outlier).label[0] == "travel"
    assert matches.is_trained.tolist() == [True, False]
    np.testing.assert_allclose(matches.out_of_fold, [[1, 0], [np.nan, np.nan]])


def test_batches_and_pickles_change_nothing(topic_model):
    texts = [f"{a} and {b}" for a in TEXTS for b in TEXTS]
    batched = pickle.loads(pickle.dumps(topic_model)).predict(texts).probabilities
    expected = [topic_model.predict(text).probabilities[0] for text in texts[::7]]
    np.testing.assert_allclose(batched[::7], expected, atol=1e-4)


def test_two_texts_make_an_ordered_model_without_pytorch(tmp_path, run_cli):
    fit = "tweetsent.fit_knn(['great', 'awful'], ['positive', 'negative'], 'mine')"
    script = f"import sys, tweetsent; {fit}; {fit}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert tweetsent.score(["I love it", "I hate it"], "mine").tolist() == [1, 0]
    assert run_cli("score", "--model", "mine", "lovely")[1] == "positive\t1.0000\n"
    (tmp_path / "mine/examples.json").write_text("{}")
    with pytest.raises(tweetsent.ModelFolderError, match=r"examples\.json is damaged"):
        tweetsent.load("mine")


@pytest.mark.parametrize(
    ("texts", "labels", "options", "message"),
    [
        (TEXTS, LABELS[1:], {}, "32 texts and 31 labels"),
        (["good", ""], "ab", {}, "none of the texts labelled 'b'"),
        (TEXTS, LABELS, {"k": 32}, "k=32 must be less"),
        (TEXTS, LABELS, {"words": 2}, "words=2"),
    ],
)
def test_errors(tmp_path, texts, labels, options, message):
    with pytest.raises(ValueError, match=message):
        tweetsent.fit_knn(texts, labels, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_similar(run_cli):
    Path("a.txt").write_text("\n".join([*TEXTS, "", "RT @x: I hate the flight"]))
    repeated_text = "I hate the flight\n\x1b[2J I hate the flight"
    Path("b.csv").write_text(f'id,text\n1,I hate the flight\n2,"{repeated_text}"\n')
    _, output, _ = run_cli("similar", "I hate the flight", "a.txt", "b.csv", "-k", 2)
    first, second = (line.split("\t") for line in output.splitlines())
    assert first == ["1.000", "negative", "a.txt:18", "I hate the flight"]
    assert second[2:] == ["b.csv:3", "I hate the flight [2J I hate the flight"]
    assert "too few known words" in run_cli("similar", "", "a.txt")[2]
