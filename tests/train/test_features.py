"""Numeric features beside the text."""

import numpy as np
import pytest

import tweetsent
from training import SMALL_CNN_ARGUMENTS, predict_with_restored_network, torch

# isort: split
from tweetsent.train import Schedule, fit
from tweetsent.train.networks.features import QuantileScaler

ROW_COUNT = 400
NO_UPDATE = {"schedule": Schedule(steps=1, rate=1e-9), "validation": 0}


def make_examples(seed):
    """A label needs the text and a heavy-tailed count. A missing count means "low"."""
    rng = np.random.default_rng(seed)
    counts, is_lovely = 10 ** rng.uniform(0, 8, ROW_COUNT), rng.random(ROW_COUNT) < 0.7
    counts[rng.random(ROW_COUNT) < 0.15] = np.nan
    texts = [
        f"a {'lovely' if flag else 'awful'} day {seed}x{row}" for row, flag in enumerate(is_lovely)
    ]
    labels = np.where(is_lovely & (counts > 300), "high", "low")
    features = np.column_stack([counts, rng.normal(size=ROW_COUNT), np.ones(ROW_COUNT)])
    return texts, labels, features


@pytest.mark.parametrize("start", [{"arch": "cnn"}, {"arch": "lstm"}, {"base": "cnn"}], ids=str)
def test_network_learns_from_text_and_features(tmp_path, start):
    texts, labels, features = make_examples(0)
    model = fit(texts, labels, tmp_path, features=features, schedule=Schedule(12), **start)
    texts, labels, features = make_examples(1)
    predictions = model.predict(texts, features=features)
    assert (predictions.label == labels).mean() > 0.92
    restored = predict_with_restored_network(model, texts, features=features)
    np.testing.assert_allclose(restored, predictions.probabilities, atol=1e-3)
    extremes = model.predict(texts[:2], features=[[np.inf, 3e38, np.nan], [-np.inf, -3e38, 0]])
    assert np.isfinite(extremes.probabilities).all()
    with pytest.raises(ValueError, match="takes 3 features"):
        model.predict(texts)


def test_scaler_gives_standardized_ranks_and_flags_only_learned_missing_values():
    rng = np.random.default_rng(0)
    counts, flags = rng.lognormal(5, 3, 1000), rng.random(1000) < 0.2
    features = np.column_stack([counts, flags, np.full(1000, np.nan)]).astype(np.float32)
    features[:100, 1] = np.nan
    scaler = QuantileScaler(3)
    scaler.fit(features)
    scaled = scaler(torch.from_numpy(features)).numpy()
    ranks = counts.argsort().argsort()
    np.testing.assert_allclose(scaled[:, 0], (ranks - ranks.mean()) / ranks.std(), atol=0.12)
    assert (scaled[100:, 1].mean(), scaled[100:, 1].std()) == pytest.approx((0, 1), abs=1e-3)
    missing_row = scaler(torch.full((1, 3), np.nan))[0]
    assert missing_row[[0, 2, 3, 4, 5]].tolist() == pytest.approx([0, 0, 0, 1, 0], abs=0.05)


def test_fine_tuning_starts_from_the_predictions_of_the_base(labeled_texts, tmp_path):
    texts, features = labeled_texts[0], np.arange(300)
    model = fit(*labeled_texts, tmp_path / "a", base="cnn", features=features, **NO_UPDATE)
    expected = tweetsent.score(texts, "cnn")
    np.testing.assert_allclose(model.score(texts, features=features), expected, atol=0.03)
    text_model = fit(*labeled_texts, tmp_path / "b", base=tmp_path / "a", **NO_UPDATE)
    np.testing.assert_allclose(text_model.score(texts), expected, atol=0.03)


def test_columns_of_a_data_frame_are_matched_by_name(tmp_path):
    pandas, messages = pytest.importorskip("pandas"), []
    names = ["followers", "noise", "constant"]
    (texts, labels, features), (*held_out, held_out_features) = make_examples(0), make_examples(1)
    reversed_frame = pandas.DataFrame(held_out_features, columns=names).iloc[:, ::-1]
    arguments = SMALL_CNN_ARGUMENTS | {"validation": (*held_out, {"features": reversed_frame})}
    frame = pandas.DataFrame(features, columns=names).convert_dtypes()
    model = fit(texts, labels, tmp_path, features=frame, say=messages.append, **arguments)
    accuracy = (model.predict(held_out[0], features=reversed_frame).label == held_out[1]).mean()
    assert accuracy > 0.92
    assert f"accuracy {accuracy:.1%}" in messages[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": np.zeros((299, 2))}, r"each of 300 texts, got the shape \(299, 2\)"),
        ({"features": ["many"] * 300}, "only numbers"),
        ({"arch": "svm"}, "A classical model takes no `features`"),
        ({"base": "bert"}, "A transformer takes no `features`"),
        ({"validation": (["a day"], ["neutral"])}, "2 columns, but `validation` has 0"),
    ],
)
def test_invalid_features_are_refused(labeled_texts, tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(*labeled_texts, tmp_path, **{"features": np.zeros((300, 2))} | arguments)
