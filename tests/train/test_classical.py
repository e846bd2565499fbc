"""The scikit-learn models and the KNN model that `fit` trains."""

import numpy as np
import pytest

import tweetsent
from training import make_vector_function

# isort: split
from tweetsent.train import Classic, fit

VECTORS = make_vector_function({"awful": [3, 0, 0], "monday": [0, 3, 0], "lovely": [0, 0, 3]})


@pytest.mark.parametrize("classifier", ["svm", "logistic", "nb", "knn"])
@pytest.mark.parametrize(("pca", "vectors"), [(0, VECTORS), (2, VECTORS), (7, None)])
def test_classifier_learns_from_dense_features(labeled_texts, tmp_path, classifier, pca, vectors):
    model = fit(*labeled_texts, tmp_path, arch=Classic(classifier, pca), vectors=vectors)
    assert tweetsent.evaluate(model, *labeled_texts).accuracy > 0.85


@pytest.mark.parametrize(("strength", "alpha"), [(None, 1), (0, 1), (30, 30)])
def test_naive_bayes_matches_scikit_learn(labeled_texts, tmp_path, strength, alpha):
    from sklearn.naive_bayes import MultinomialNB

    texts, labels = labeled_texts[0], [label == "positive" for label in labeled_texts[1]]
    arch = Classic("nb", strength=strength)
    model = fit(texts, labels, tmp_path, arch=arch, balance="none", validation=0)
    counts = model.encoder.vocabulary.counts(texts)
    expected = MultinomialNB(alpha=alpha).fit(counts, labels).predict_proba(counts)
    np.testing.assert_allclose(model.predict(texts).probabilities, expected, atol=0.01)


def test_knn_on_counts_outvotes_incorrect_labels(labeled_texts, tmp_path):
    """Each text is its own nearest neighbor, so with k=1 no incorrect label would be corrected."""
    texts, labels = labeled_texts
    noisy_labels = ["neutral" if row % 4 == 0 else label for row, label in enumerate(labels)]
    model = fit(texts, noisy_labels, tmp_path, arch=Classic("knn"), validation=0)
    rows = [row for row, label in enumerate(labels) if label != noisy_labels[row]]
    metrics = tweetsent.evaluate(model, [texts[row] for row in rows], [labels[row] for row in rows])
    assert metrics.accuracy > 0.8


def test_knn_preset_is_the_model_of_fit_knn(labeled_texts, tmp_path):
    messages = []
    model = fit(*labeled_texts, tmp_path / "a", arch="knn", say=messages.append)
    assert model.version == tweetsent.fit_knn(*labeled_texts, tmp_path / "b").version
    assert "accuracy" in messages[0]


def test_classical_model_cannot_be_fine_tuned(labeled_texts, tmp_path):
    fit(*labeled_texts, tmp_path / "base", arch="nb")
    with pytest.raises(ValueError, match="cannot be fine-tuned"):
        fit(*labeled_texts, tmp_path / "model", base=tmp_path / "base")
