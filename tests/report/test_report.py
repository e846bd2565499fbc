"""A report's aggregates, from Python and from the command."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tweetsent
from tweetsent.errors import InputError
from tweetsent.report import summarise
from tweetsent.report.aggregates import groups

POSITIVE, NEUTRAL = "I love it, thank you!", "The meeting is at 3"
NEGATIVE = "This is awful, I hate it"
FRENCH = "Je ne suis pas du tout content de cette livraison, elle est encore en retard"


def index_rows(table, key="group"):
    return {row[key]: row for row in table.to_pylist()}


def make_distinct(texts):
    return [f"{text} {index}" for index, text in enumerate(texts)]


def test_totals_exclude_rows_with_no_answer():
    summary = summarise([*make_distinct([POSITIVE] * 50 + [NEUTRAL] * 30 + [NEGATIVE] * 20), None])
    totals = index_rows(summary.totals, "measure")
    assert (summary.rows, summary.unanswered, summary.timeline) == (101, 1, None)
    assert [row["value"] for row in totals.values()] == [0.2, 0.3, 0.5, 0.3]
    wilson_interval = totals["negative"]["low"], totals["negative"]["high"]
    assert wilson_interval == pytest.approx((0.1334, 0.2888), abs=1e-4)
    assert summary.notes == []


def test_rows_with_no_answer_are_counted_by_reason_and_language():
    summary = summarise([POSITIVE] * 4 + [FRENCH] * 3 + ["[deleted]"] * 2 + [None])
    assert summary.unanswered_by_reason == {"unsupported_language": 3, "placeholder": 2, "empty": 1}
    assert summary.unanswered_by_language == {"fr": 3}
    assert summary.notes[0].startswith("60.0% of the rows have no answer: 3 in a language")
    assert "<th>fr</th><td>3</td><td>30.0%</td>" in summary.html()


def test_collection_with_no_answers_names_the_language():
    with pytest.raises(InputError, match=r"no row has an answer.*fr 2"):
        summarise([FRENCH] * 2)


def test_retweets_do_not_narrow_intervals():
    texts = make_distinct([POSITIVE, NEUTRAL, NEGATIVE, NEGATIVE] * 10)
    posts = pd.DataFrame({"text": [f"{text} #tag" for text in texts], "date": "2024-03-15"})
    retweets = pd.concat(
        posts.assign(text=f"RT @u{index}: " + posts["text"] + f" https://t.co/{index}")
        for index in range(100)
    )
    expected, actual = summarise(posts), summarise(retweets)
    assert (actual.rows, actual.effective_posts) == (4000, 40)
    assert actual.totals["low"].to_pylist() == pytest.approx(expected.totals["low"].to_pylist())
    for table in actual.timeline, actual.groups["hashtags"]:
        assert table["net_low"].to_pylist() == pytest.approx([expected.totals["low"][-1].as_py()])


def test_file_and_data_frames_give_the_same_groups(tmp_path):
    frame = pd.DataFrame({"text": [POSITIVE, NEGATIVE, NEGATIVE], "shop": ["a", 7, None]})
    frame.to_csv(tmp_path / "a.csv", index=False)
    inputs = tmp_path / "a.csv", frame, pl.read_csv(tmp_path / "a.csv")
    first, *others = (summarise(posts, by="shop").groups["by shop"] for posts in inputs)
    nets = {name: row["net"] for name, row in index_rows(first).items()}
    assert nets == {"": -1, "7": -1, "a": 1}
    assert others == [first, first]


def test_any_predictor_gives_a_report_without_spans():
    model = tweetsent.load()
    predictor = SimpleNamespace(classes=model.classes, ordered=True, predict=model.predict)
    summary = summarise([POSITIVE, NEGATIVE], predictor)
    assert summary.totals == summarise([POSITIVE, NEGATIVE]).totals
    (example,) = summary.examples["negative"]
    assert (example.text, example.label, example.spans) == (NEGATIVE, "negative", ())
    assert NEGATIVE in summary.html()


def test_spellings_of_a_value_are_one_group():
    shops = ["CAFÉ", "Café", "Café", " Cafe\u0301"]
    table = summarise({"text": [POSITIVE] * 4, "shop": shops}, by="shop").groups["by shop"]
    assert {name: row["posts"] for name, row in index_rows(table).items()} == {"Café": 4}


def test_post_counts_once_for_each_hashtag_mention_and_term():
    posts = [
        f"{POSITIVE} #Acme #acme @Sam ## #1 #️⃣ @_@",
        f"RT @kim: {NEGATIVE} #AcmeFail @sam",
        "Acme's C++ (beta) is at https://example.com/#borealis, not in Macmen",
        None,
    ]
    tables = summarise(posts, track=["acme", "c++ (beta)", "borealis", "#acme"]).groups
    counts = {
        grouping: {name: row["posts"] for name, row in index_rows(table).items()}
        for grouping, table in tables.items()
    }
    assert counts == {
        "terms": {"acme": 3, "c++ (beta)": 1, "#acme": 1, "borealis": 0},
        "hashtags": {"#acme": 1, "#acmefail": 1},
        "mentions": {"@sam": 2},
    }


def test_counts_sum_across_batches(tweets):
    posts = tweets * 4
    labels, sizes = tweetsent.predict(posts).label, [len(post) % 7 for post in posts]
    table = summarise({"text": posts, "size": sizes}, by="size").groups["by size"]
    actual = {
        (int(size), label): row[f"n_{label}"]
        for size, row in index_rows(table).items()
        for label in set(labels) - {None}
    }
    assert actual == Counter(pair for pair in zip(sizes, labels, strict=True) if pair[1])


def test_small_groups_are_not_significant_by_chance():
    rng = np.random.default_rng(0)
    shops = [*map(str, rng.integers(0, 2000, 8000)), *["poor"] * 60, *["copies"] * 60]
    texts = [*rng.choice([POSITIVE, NEUTRAL, NEGATIVE], 8000), *[NEGATIVE] * 50, *[POSITIVE] * 10]
    posts = {"text": make_distinct(texts) + [NEGATIVE] * 60, "shop": shops}
    rows = index_rows(summarise(posts, by="shop").groups["by shop"])
    assert sum(row["net"] == -1 for row in rows.values()) > 50
    assert [name for name, row in rows.items() if row["lead"]] == ["poor"]


def test_smallest_groups_are_evicted_with_a_note(monkeypatch):
    monkeypatch.setattr(groups, "MAX_GROUPS", 100)
    summary = summarise([f"{POSITIVE} #all #tag{index}" for index in range(500)])
    assert summary.groups["hashtags"].num_rows == 50
    assert summary.groups["hashtags"]["posts"][0].as_py() == 500
    assert "dropped" in summary.notes[0]


def test_retweets_count_once_in_examples_and_phrases():
    viral = "I love love love this wonderful amazing film so much, it is the best thing I saw"
    posts = [f"RT @u{i}: {viral[: 70 + i % 9]}… https://t.co/{i}" for i in range(300)]
    posts += [f"the {noun} was not good" for noun in ("tea", "bus", "room")]
    summary = summarise([*posts, "a nice day", NEUTRAL])
    assert sorted(example.text[:4] for example in summary.examples["positive"]) == ["RT @", "a ni"]
    top = summary.phrases.to_pylist()[0]
    assert (top["side"], top["phrase"], top["posts"]) == ("negative", "not good", 3)


def test_examples_show_repaired_text():
    (example,) = summarise(["Slow &amp; awful ðŸ˜¡"]).examples["negative"]
    assert example.text == "Slow & awful 😡"


def test_labels_give_a_confusion_matrix_and_corrected_totals():
    posts = {"text": [POSITIVE, NEUTRAL] * 500, "truth": ["Positive", "0"] * 50 + [""] * 900}
    summary = summarise(posts, labels="truth", aliases={"0": "negative"})
    assert summary.evaluation.confusion.tolist() == [[0, 50, 0], [0, 0, 0], [0, 0, 50]]
    assert summary.corrected["value"].to_pylist() == pytest.approx([0.5, 0, 0.5, 0], abs=1e-6)
    assert not summary.notes


def test_labels_correct_each_group_separately():
    posts = {
        "text": make_distinct([POSITIVE] * 1000),
        "shop": ["sincere", "sarcastic"] * 495 + ["unlabelled"] * 10,
        "truth": ["positive", "negative"] * 50 + [None] * 900,
    }
    rows = index_rows(summarise(posts, by="shop", labels="truth").groups["by shop"])
    assert {
        name: (row["net"], row["labels"], row["corrected_net"]) for name, row in rows.items()
    } == {
        "sincere": (1, 50, pytest.approx(1, abs=0.01)),
        "sarcastic": (1, 50, pytest.approx(-1, abs=0.01)),
        "unlabelled": (1, 0, None),
    }
    assert rows["sarcastic"]["corrected_high"] < -0.9


@pytest.mark.parametrize(("label_count", "note"), [(10, "30 labels"), (100, "picked at random")])
def test_too_few_or_unrepresentative_labels_give_a_note(label_count, note):
    labels = ["positive"] * label_count + [None] * (1000 - label_count)
    posts = {"text": [POSITIVE] * 500 + [NEGATIVE] * 500, "truth": labels}
    assert note in summarise(posts, labels="truth").notes[0]


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("text,id\n,1\n", [], "no row has an answer (1 empty)"),
        ("text,id\ngood,1\n", ["--by", "shop"], "no column 'shop'"),
        ("text,id\ngood,1\n", ["--track", "https://a.com"], "blank or a link"),
        ("text,id\ngood,1\n", ["--date-format", "DD/MM"], "must be dmy"),
        ("text,id\ngood,1\n", ["-o", "a.csv"], ".html"),
    ],
)
def test_command_error_names_the_cause(run_cli, tmp_path, content, flags, message):
    (tmp_path / "a.csv").write_text(content)
    exit_code, _, errors = run_cli("report", "a.csv", "-o", "r.html", *flags)
    assert (exit_code, [path.name for path in tmp_path.iterdir()]) == (1, ["a.csv"])
    assert message in errors
    assert (tmp_path / "a.csv").read_text() == content
