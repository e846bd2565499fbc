"""`explain`: offsets, weights, faithfulness, and what it shows."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import tweetsent
from strategies import texts as mixtures
from tweetsent import _core, explain, score
from tweetsent.inference.explanation import Span
from tweetsent.storage.directory import list_bundled_models


def get_token_texts(text):
    (spans,) = _core.spans(_core.Chunk(text), True)
    return [text[start:end] for start, end, _ in spans]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @sam: so good!!", ["so", "good", "!!"]),
        ("👩🏽‍💻🇺🇸wow 1️⃣", ["👩🏽‍💻", "🇺🇸", "wow", "1️⃣"]),
        ("a &amp;amp; b &lt;3 &#x1F600;x", ["a", "&amp;amp;", "b", "&lt;3", "&#x1F600;", "x"]),
        ("𝐛𝐚𝐝 isn’t cafe\u0301…", ["𝐛𝐚𝐝", "isn’t", "cafe\u0301", "…"]),
        ("😂 #BestDay_ever #fail", ["😂", "Best", "Day", "ever", "#fail"]),
        ("½\xa0x\r\ny", ["½", "x", "y"]),
    ],
)
def test_offsets_point_into_the_original(text, expected):
    assert get_token_texts(text) == expected


@given(mixtures)
def test_spans_are_sorted_and_disjoint(text):
    (spans,) = _core.spans(_core.Chunk(text), True)
    offsets = [offset for start, end, _ in spans for offset in (start, end)]
    assert offsets == sorted(offsets)
    assert all(0 <= start < end <= len(text) for start, end, _ in spans)
    assert all(text[span.start : span.end] == span.text for span in explain(text))


@pytest.mark.parametrize("model", list_bundled_models())
def test_a_weight_is_what_the_span_adds_to_the_score(model):
    text = "@sam the 🚆 train was terrible today"
    explanation = explain(text, model)
    (top,) = explanation.strongest(1)
    assert (top.start, top.end, top.text, explanation.label) == (21, 29, "terrible", "negative")
    without = score("@sam the 🚆 train was today", model)
    assert top.weight == pytest.approx(score(text, model) - without, abs=1e-5)
    assert "@sam" not in [span.text for span in explanation]


def test_a_lone_or_repeated_token_is_compared_with_a_neutral_score():
    for text in "wonderful", "😍😍😍😍😍":
        (span,) = explain(text)
        assert (span.text, span.weight) == (text, pytest.approx(score(text) - 0.5))


def test_no_answer_has_no_spans():
    batch = tweetsent.load().explain([None, "good", "", "今日はとても悲しいです", "so bad"])
    assert [one.label for one in batch] == [None, "positive", None, None, "negative"]
    assert [len(one) for one in batch] == [0, 1, 0, 0, 2]
    assert batch[4] == explain("so bad")


def test_long_text_is_explained_to_its_end():
    text = "The meeting is at 3 on Monday. " * 500 + "What a horrible day"
    explanation = explain(text)
    assert explanation.score == pytest.approx(score(text))
    assert min(explanation, key=lambda span: span.weight).text == "horrible"


def test_classes_with_no_order_explain_the_label(labeled_texts, tmp_path):
    model = tweetsent.fit_knn(
        labeled_texts[0], [label[::-1] for label in labeled_texts[1]], tmp_path
    )
    explanation = model.explain("it was awful")
    assert (explanation.label, explanation.strongest(1)[0].text) == ("evitagen", "awful")
    assert explanation.strongest(1)[0].weight > 0


def test_the_top_span_moves_the_score_far_more_than_a_random_one(tweets):
    rng, top, other = random.Random(0), [], []
    for explanation in filter(None, tweetsent.load().explain(tweets[:300])):
        text = explanation.text
        for span, score_changes in (
            (explanation.strongest(1)[0], top),
            (rng.choice(explanation), other),
        ):
            score_changes.append(
                abs(explanation.score - score(text[: span.start] + text[span.end :]))
            )
    assert np.nanmean(top) > 3 * np.nanmean(other)


def test_text_stays_text_in_a_notebook_and_a_terminal():
    explanation = explain("awful <script>alert(1)</script> \x1b[2J\nday")
    assert "<script" not in explanation._repr_html_()
    assert ">awful</span>" in explanation._repr_html_()
    assert repr(explanation).isprintable()


def test_the_command_adds_spans_as_json(score_file):
    (row,) = score_file("a.csv", "text\n😂 an awful day\n", "--explain")
    top = min(json.loads(row["sentiment_spans"]), key=lambda span: span["weight"])
    assert (top["start"], top["end"], top["text"]) == (5, 10, "awful")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_color(no_color):
    pty = pytest.importorskip("pty", reason="needs a POSIX terminal")
    controller, terminal = pty.openpty()
    arguments = [Path(sys.executable), "-m", "tweetsent", "score", "--explain", "an awful day"]
    subprocess.run(arguments, stdout=terminal, env=os.environ | {"NO_COLOR": no_color}, check=True)
    output = os.read(controller, 1000).decode()
    os.close(controller), os.close(terminal)
    assert output.startswith("negative 0.")
    assert "(awful -0." in output
    assert ("mawful\x1b[0m" in output) == (not no_color)


def test_a_transformer_explains_long_text_in_short_passages(monkeypatch):
    model, word_counts = tweetsent.load("bert"), []
    predict = model._classifier.predict

    def count_words(chunk, tasks):
        if not chunk.check_language:
            word_counts.extend(len(text.split()) for text in chunk.texts.to_list())
        return predict(chunk, tasks)

    monkeypatch.setattr(model._classifier, "predict", count_words)
    explanation = model.explain("the meeting is on Monday " * 24 + "what a horrible day")
    assert max(word_counts) <= 20
    assert min(explanation, key=lambda span: span.weight).text == "horrible"


def test_escaped_text_has_the_weights_of_the_plain_text():
    plain = explain("they said that it was the worst 😡")
    escaped = explain(r"b'they said that it was the worst \xf0\x9f\x98\xa1'")
    assert [span.weight for span in escaped] == pytest.approx([span.weight for span in plain])
    assert escaped[-1].text == r"\xf0\x9f\x98\xa1"


def test_a_saturated_score_still_has_highlights():
    spans = (Span(0, 5, "awful", -0.004), Span(6, 9, "day", -0.0001))
    explanation = tweetsent.Explanation("awful day", "negative", 0.002, spans)
    assert explanation.log_odds == pytest.approx((-1.103, -0.049), abs=1e-3)
    assert ">awful</span> day<" in explanation.to_html()
