"""`tweetsent evaluate`, and the choice of the label column that it shares with `train`."""

import warnings
from pathlib import Path

import pandas as pd
import pytest

import tweetsent
from small_models import build_small_model
from tweetsent.errors import InputError
from tweetsent.files.labels import read_labeled_texts

GOOD, BAD = "I love it", "I hate it"
WRONG_CODES = f"id,text,gold\n1,{GOOD},0\n2,{BAD},2\n3,great,0\n"
CODE_FLAGS = "--map", "0=negative", "--map", "2=Positive"


def test_the_result_equals_that_of_the_python_function(run_cli):
    Path("a.csv").write_text(f"text,mood\n{GOOD},Positive \n{BAD},neutral\n{BAD},\n")
    expected = tweetsent.evaluate("cnn", [GOOD, BAD], ["Positive ", "neutral"])
    assert run_cli("evaluate", "a.csv", "--quiet") == (
        0,
        f"{expected}\n",
        "a.csv: 1 row with no label left out\n",
    )


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        (["--labels", "mood", "--by", "Brand"], {"by": ["acme", "day", None]}),
        (["--labels", "mood", "--target", "acme"], {"target": "acme"}),
        (["--labels", "mood", "--target-column", "brand"], {"target": ["acme", "day", None]}),
        (["--task", "emotion"], {"task": "emotion", "labels": [["joy"], ["joy", "fear"], []]}),
    ],
    ids=["by", "target", "target column", "multi-label"],
)
def test_flags_equal_the_python_arguments(run_cli, flags, arguments):
    Path("a.csv").write_text(
        "text,mood,feelings,brand\ngood acme,negative,joy,acme\nbad,,,other\n"
        "wow day,positive,joy|fear,day\nbad acme,negative,none,\n"
    )
    model = build_small_model()
    model.artifacts.write(Path("model"))
    texts, labels = ["good acme", "wow day", "bad acme"], ["negative", "positive", "negative"]
    expected = tweetsent.evaluate(model, texts, **{"labels": labels} | arguments)
    assert run_cli("evaluate", "a.csv", "--model", "model", *flags)[:2] == (0, f"{expected}\n")


@pytest.mark.parametrize("flags", [[], ["--features", "b,a"], ["--features", "c,b"]], ids=str)
def test_features_are_read_by_name(run_cli, flags):
    Path("a.csv").write_text("text,mood,b,a,c\nbad,,0,0,0\ngood,negative,0,9,9\n")
    build_small_model(feature_names=("a", "b")).artifacts.write(Path("model"))
    assert run_cli("evaluate", "a.csv", "--model", "model", *flags)[1].startswith("accuracy 100")


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        ("text,mood\ngood,positive\n", ["--by", "brand"], "no column 'brand'"),
        ("text,mood\ngood,positive\n", ["--task", "irony"], "has the --task 'irony'"),
        ("text,mood\ngood,positive\n", ["--model", "gru", "--target", "a"], "no target"),
        ("text,mood\ngood,\n", ["--labels", "mood", "--by", "mood"], "No row has a label"),
        ("text,mood\n", ["--by", "mood"], "No row has a label"),
    ],
)
def test_invalid_flags(run_cli, table, flags, message):
    Path("a.csv").write_text(table)
    exit_code, output, errors = run_cli("evaluate", "a.csv", *flags)
    assert (exit_code, output) == (1, "")
    assert message in errors


def test_the_plot_path_is_checked_before_scoring(run_cli):
    Path("a.csv").write_text(f"text,mood\n{GOOD},positive\n")
    exit_code, output, errors = run_cli("evaluate", "a.csv", "--plot", "matrix.jpg")
    assert (exit_code, output) == (1, "")
    assert "must end in .png" in errors


def test_labels_that_are_not_class_names(run_cli):
    Path("a.csv").write_text(f"text,y\n{GOOD},2.0\n{BAD},0\n")
    assert "Name it with --labels" in run_cli("evaluate", "a.csv")[2]
    errors = run_cli("evaluate", "a.csv", "--labels", "y")[2]
    assert "line 2: the label '2.0'" in errors
    assert "--map" in errors
    assert run_cli("evaluate", "a.csv", *CODE_FLAGS)[1].startswith("accuracy 100.0%")
    assert "one of 'negative'" in run_cli("evaluate", "a.csv", "--map", "2=great")[2]


@pytest.mark.parametrize(
    "flags", [["-o", "b.csv"], ["-o", "b.jsonl"], ["-o", "b.parquet", "--name", "label"]], ids=str
)
def test_predictions_are_not_taken_for_the_truth(run_cli, flags):
    Path("a.csv").write_text(WRONG_CODES)
    run_cli("score", "a.csv", *flags)
    run_cli("score", flags[1], *flags)
    exit_code, output, errors = run_cli("evaluate", flags[1])
    assert (exit_code, output) == (1, "")
    assert "the label '0' in 'gold'" in errors
    assert run_cli("evaluate", flags[1], *CODE_FLAGS)[1].startswith("accuracy 0.0%")
    assert read_labeled_texts(flags[1])[1] == ["0", "2", "0"]


def test_an_input_column_named_sentiment_is_the_truth(run_cli):
    Path("a.csv").write_text(f"text,sentiment\n{GOOD},negative\n{BAD},positive\n")
    run_cli("score", "a.csv", "-o", "b.csv")
    assert run_cli("evaluate", "b.csv")[1].startswith("accuracy 0.0%")
    assert read_labeled_texts("b.csv")[1] == ["negative", "positive"]


@pytest.mark.parametrize("header", ["id,text\n", ""], ids=["header", "no header"])
def test_a_file_with_only_predictions_has_no_labels(run_cli, header):
    Path("a.csv").write_text(f"{header}1,{GOOD} so very much\n2,{BAD} so very much\n")
    assert run_cli("score", "a.csv", "-o", "a.csv")[0] == 0
    exit_code, _, errors = run_cli("evaluate", "a.csv")
    assert (exit_code, "own predictions" in errors) == (1, True)
    with pytest.raises(InputError, match="own predictions"):
        read_labeled_texts("a.csv")


def test_the_columns_of_to_pandas_are_predictions(run_cli):
    posts = pd.DataFrame({"text": [GOOD, BAD]})
    posts.join(tweetsent.predict(posts["text"]).to_pandas()).to_csv("a.csv", index=False)
    assert "own predictions: 'label'" in run_cli("evaluate", "a.csv")[2]


@pytest.mark.parametrize(
    "table",
    ["text,gold,sentiment\ngood,0,positive\n", "text,mood,sentiment\ngood,joy,joy\n"],
    ids=["named like the truth", "same classes"],
)
def test_a_last_column_with_a_rival_is_ambiguous(run_cli, table):
    Path("a.csv").write_text(table)
    with pytest.raises(InputError, match=r"candidates: '\w+', 'sentiment'"):
        read_labeled_texts("a.csv")


def test_a_label_column_without_its_score_does_not_beat_coded_labels(run_cli):
    Path("a.csv").write_text(f"text,gold,sentiment\n{GOOD},0,positive\n")
    assert "candidates: 'gold', 'sentiment'" in run_cli("evaluate", "a.csv")[2]


def test_predictions_may_be_named_explicitly_with_a_warning(run_cli):
    Path("a.csv").write_text(WRONG_CODES)
    run_cli("score", "a.csv", "-o", "b.csv")
    for command in ["evaluate"], ["report", "-o", "b.html"]:
        exit_code, _, errors = run_cli(*command, "b.csv", "--labels", "sentiment", "--quiet")
        assert (exit_code, errors.count("own predictions")) == (0, 1)


def test_training_labels_take_their_most_common_spelling(run_cli):
    Path("a.csv").write_text("text,label\na,JOY\nb,Joy\nc, Joy\nd,Joy\ne,\nf,1.0\ng,x\n")
    with pytest.raises(InputError, match="line 6: the row has no label"):
        read_labeled_texts("a.csv")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        texts, labels = read_labeled_texts("a.csv", aliases={"X": "anger"}, skip_unlabelled=True)
    assert (texts, labels) == (list("abcdfg"), [*["Joy"] * 4, "1", "anger"])
    assert [str(warning.message) for warning in caught] == ["a.csv: 1 row with no label left out"]
