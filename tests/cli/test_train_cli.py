"""`tweetsent train` and `tweetsent compare`."""

import numpy as np
import pandas as pd
import pytest

import tweetsent
from tweetsent.storage.training_record import TrainingRecord

pytest.importorskip("torch")

SHORT_RUN_FLAGS = ["--epochs", "6", "--rate", "0.01", "--threads", "1"]


@pytest.fixture
def labeled_file(labeled_texts, tmp_path):
    texts, labels = labeled_texts
    labels = [label.upper() + " " if row % 7 == 0 else label for row, label in enumerate(labels)]
    pd.DataFrame({"text": texts, "Airline Sentiment": labels}).to_csv(
        tmp_path / "a.csv", index=False
    )
    return tmp_path / "a.csv"


def test_train_then_evaluate(run_cli, labeled_file, tmp_path):
    exit_code, output, errors = run_cli(
        "train", labeled_file, "--arch", "lstm", "-o", "m", "--stem", *SHORT_RUN_FLAGS
    )
    assert (exit_code, "held-out texts:\naccuracy 100.0%" in output) == (0, True)
    assert "lowest first: negative, neutral, positive" in errors
    options = tweetsent.load("m").encoder.vocabulary.options
    assert (options["stem"], options["mentions"]) == (True, "remove")
    assert run_cli("evaluate", labeled_file, "--model", "m", "--plot", "c.png")[0] == 0
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


def test_small_set_is_cross_validated(run_cli, labeled_texts, tmp_path):
    texts, labels = [*labeled_texts[0], "the only one"], [*labeled_texts[1], "rare"]
    pd.DataFrame({"text": texts, "label": labels}).to_csv("a.csv", index=False)
    exit_code, output, _ = run_cli("train", "a.csv", "--arch", "logistic", "-o", "m")
    heading = "5-fold cross-validation on 301 held-out texts:\naccuracy 99.7%"
    assert (exit_code, heading in output, output.count("After training")) == (0, True, 1)
    assert heading in (tmp_path / "m/README.md").read_text()
    model = tweetsent.load("m")
    out_of_fold = TrainingRecord.read(model.artifacts).match_texts(texts).out_of_fold
    assert np.take(model.classes, out_of_fold.argmax(1))[:-1].tolist() == labels[:-1]
    assert out_of_fold[-1, model.classes.index("rare")] == 0


def test_features_are_saved_by_name(run_cli, labeled_texts):
    likes = np.tile([5, 90_000], 150)
    labels = np.where(likes > 5, "popular", "obscure")
    columns = {"text": labeled_texts[0], "age": None, "likes": likes, "label": labels}
    pd.DataFrame(columns).to_csv("a.csv", index=False)
    assert run_cli("train", "a.csv", "-o", "m", "--features", "likes,age", *SHORT_RUN_FLAGS)[0] == 0
    features = pd.DataFrame({"age": np.nan, "likes": [90_000, 5]})
    predictions = tweetsent.load("m").predict(["a day"] * 2, features=features)
    assert predictions.label.tolist() == ["popular", "obscure"]


def test_several_tasks_with_multi_label_columns(run_cli, labeled_texts):
    frame = pd.DataFrame({"text": labeled_texts[0], "label": labeled_texts[1]})
    frame = frame.assign(joy=frame.label == "positive", strong=frame.label != "neutral")
    frame.to_csv("a.csv", index=False)
    flags = "--task", "sentiment=label", "--task", "mood=joy,strong", "--multi-label", "joy,strong"
    exit_code, _, errors = run_cli("train", "a.csv", "-o", "m", *flags, *SHORT_RUN_FLAGS)
    assert (exit_code, "of mood, of which several can apply: joy, strong" in errors) == (0, True)
    probabilities = tweetsent.load("m").predict(frame.text, task="mood").probabilities
    np.testing.assert_array_equal(probabilities > 0.5, frame[["joy", "strong"]])


def test_target_column(run_cli):
    pairs = [("acme", "zed"), ("zed", "acme")] * 40
    rows = [
        (f"{winner} wins and {loser} loses {number}", target, label)
        for number, (winner, loser) in enumerate(pairs)
        for target, label in [(winner, "positive"), (loser, "negative")]
    ]
    pd.DataFrame(rows, columns=["text", "brand", "label"]).to_csv("a.csv", index=False)
    assert (
        run_cli("train", "a.csv", "-o", "m", "--target-column", "brand", *SHORT_RUN_FLAGS)[0] == 0
    )
    predictions = tweetsent.load("m").predict([rows[0][0]] * 2, target=["acme", "zed"])
    assert predictions.label.tolist() == ["positive", "negative"]


def test_rows_with_no_label_are_an_error_or_the_only_quiet_message(
    run_cli, labeled_texts, tmp_path
):
    ratings = [
        None,
        *({"negative": -1, "neutral": 0, "positive": 1}[x] for x in labeled_texts[1][1:]),
    ]
    pd.DataFrame({"text": labeled_texts[0], "rating": ratings}).to_csv("a.csv", index=False)
    exit_code, _, errors = run_cli("train", "a.csv", "-o", "m", "--arch", "nb")
    assert (exit_code, "line 2: the row has no label" in errors) == (1, True)
    flags = "--arch", "nb", "--skip-unlabelled", "--quiet"
    expected = 0, "", "a.csv: 1 row with no label left out\n"
    assert run_cli("train", "a.csv", "-o", "m", *flags) == expected
    assert tweetsent.load("m").classes == ("-1", "0", "1")


def test_compare_prints_a_table_and_plots_it(run_cli, labeled_file, tmp_path):
    flags = [
        "--arch",
        "svm,dense",
        "--seeds",
        "2",
        "--plot",
        "p.svg",
        "--keep",
        "all",
        *SHORT_RUN_FLAGS,
    ]
    exit_code, output, _ = run_cli("compare", labeled_file, *flags)
    assert exit_code == 0
    assert [line.count("100.0 ± 6.0") for line in output.splitlines()[2:4]] == [1, 1]
    assert "under 10" in output
    assert ">dense<" in (tmp_path / "p.svg").read_text()
    assert sorted(p.name for p in (tmp_path / "all").iterdir()) == [
        "dense-0",
        "dense-1",
        "svm-0",
        "svm-1",
    ]
