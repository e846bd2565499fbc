"""`compare` and its cache of finished runs."""

import numpy as np
import pytest

from training import SMALL_CNN_ARGUMENTS

# isort: split
from tweetsent.train import Comparison, compare, fit
from tweetsent.train.comparison import run_cache
from tweetsent.train.comparison.results import Run


@pytest.mark.parametrize(
    ("stop_word", "expected_runs"),
    [("the", ["b-0"]), ("it", ["a-0", "b-0"])],
    ids=["same", "other"],
)
def test_resumed_comparison_reuses_runs_with_the_same_arguments(
    labeled_texts, tmp_path, monkeypatch, stop_word, expected_runs
):
    runs = []

    def interrupt_second_run(texts, labels, out, **arguments):
        runs.append(out.name)
        if len(runs) == 2:
            raise KeyboardInterrupt
        return fit(texts, labels, out, **arguments)

    monkeypatch.setattr(run_cache, "fit", interrupt_second_run)
    entries = {"a": SMALL_CNN_ARGUMENTS, "b": {"arch": "nb"}}
    with pytest.raises(KeyboardInterrupt):
        compare(*labeled_texts, entries, keep=tmp_path, stop_words={"the"})
    table = compare(*labeled_texts, entries, keep=tmp_path, stop_words={stop_word}).table
    assert runs[2:] == expected_runs
    expected = compare(*labeled_texts, entries, stop_words={stop_word}).table
    assert table["accuracy"] == expected["accuracy"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-0", "b-0"]


def test_class_weights_can_have_numpy_keys(labeled_texts):
    texts, labels = labeled_texts[0], np.unique(labeled_texts[1], return_inverse=True)[1]
    table = compare(texts, labels, ["nb"], balance=dict.fromkeys(np.unique(labels), 1)).table
    assert table["accuracy"].to_pylist() == [1]


def test_messages_go_only_to_the_callback(labeled_texts, capfd):
    messages = []
    compare(*labeled_texts, ["nb"])
    compare(*labeled_texts, ["nb"], say=messages.append)
    assert capfd.readouterr() == ("", "")
    assert [message.split(" in ")[0] for message in messages] == ["nb, seed 0: accuracy 100.0%"]


def test_recommended_model_is_the_fastest_that_is_not_significantly_worse():
    rows = np.arange(400)
    outcomes = {"best": rows < 300, "close": rows > 102, "worse": rows < 290}
    runs = {
        name: [Run(is_correct, macro_f1=0.5, seconds=1, texts_per_second=speed, megabytes=1)]
        for speed, (name, is_correct) in enumerate(outcomes.items(), 1)
    }
    comparison = Comparison(runs, word_counts=np.where(rows < 100, 5, 25))
    assert comparison.table["accuracy"].to_pylist() == [0.75, 0.7425, 0.725]
    assert comparison.table["accuracy_margin"][0].as_py() == pytest.approx(0.0425, abs=1e-4)
    short_rows = [row for row in comparison.by_length.to_pylist() if row["words"] == "under 10"]
    assert [row["accuracy"] for row in short_rows] == [1, 1, 0]
    assert short_rows[0]["accuracy_margin"] == pytest.approx(0.037, abs=1e-3)
    assert "Use close" in repr(comparison)
