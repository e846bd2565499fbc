"""A report's topics: what is chosen, what is merged, and that counts are exact."""

import random
import re

import pyarrow.parquet as pq
import pytest

import tweetsent
from tweetsent.files import dataframes
from tweetsent.report import breakdown, summarise

COMPLAINTS = [
    "the battery life is terrible",
    "this is the worst, my order was cancelled",
    "awful, they keep cancelling on me",
    "horrible #BatteryLife, I hate it",
]
PRAISE = ["I love the camera, thank you", "the camera is amazing"]


def make_posts(count, templates, seed=0):
    rng = random.Random(seed)
    return [f"{rng.choice(templates)} {seed}x{index}" for index in range(count)]


def get_topics(table, side):
    return {row["topic"]: row for row in table.to_pylist() if row["side"] == side}


def test_topics_are_subjects_with_exact_counts_beyond_the_sample(monkeypatch):
    monkeypatch.setattr(breakdown, "OVERALL_SAMPLE_SIZE", 300)
    monkeypatch.setattr(dataframes, "BATCH_ROWS", 700)
    texts = make_posts(2000, COMPLAINTS + PRAISE)
    dates = [f"2024-03-{1 + index % 20:02}" for index in range(1990)] + [None] * 10
    summary = summarise({"text": texts, "date": dates})
    negative = {
        frozenset(row["phrases"]): row for row in get_topics(summary.topics, "negative").values()
    }
    assert [*get_topics(summary.topics, "positive")] == ["camera"]
    assert not {"terrible", "worst", "awful", "horrible", "hate"} & set().union(*negative)
    for phrases, pattern in [({"battery life"}, "attery"), ({"cancelled", "cancelling"}, "cancel")]:
        row, matches = negative[frozenset(phrases)], [pattern in text for text in texts]
        assert row["posts"] == row["all_posts"] == sum(matches)
        assert row["trend"] == [sum(matches[day:1990:20]) for day in range(20)]
        assert [pattern in example for example in row["examples"]] == [True] * 3


def test_copies_are_counted_but_make_no_topic():
    posts = (
        make_posts(200, COMPLAINTS[:1] + PRAISE) + ["I hate this parrot and its battery life"] * 500
    )
    (row,) = get_topics(summarise(posts).topics, "negative").values()
    assert (row["topic"], row["posts"]) == ("battery life", sum("battery" in x for x in posts))


def test_each_group_has_its_own_topics_timeline_and_examples():
    texts = make_posts(300, COMPLAINTS[:1] + PRAISE) + make_posts(
        100, ["a slow Borealis van, sad", *PRAISE], 1
    )
    shops = ["Acme"] * 299 + ["ACME"] + ["Borealis"] * 100
    summary = summarise(
        {"text": texts, "shop": shops, "date": ["2024-03-01", "2024-03-02"] * 200}, by="shop"
    )
    topics = [row for row in summary.group_topics.to_pylist() if row["side"] == "negative"]
    assert (topics[0]["group"], topics[0]["topic"]) == ("Acme", "battery life")
    assert topics[0]["posts"] == sum("battery" in text for text in texts)
    assert summary.group_timelines.select(["group", "posts"]).to_pydict() == {
        "group": ["Acme", "Acme", "Borealis", "Borealis"],
        "posts": [150, 150, 50, 50],
    }
    assert sorted(summary.example_groups["negative"]) == ["Acme"] * 4 + ["Borealis"] * 4


def test_topics_and_their_examples_show_no_contact_details():
    posts = make_posts(60, ["terrible refund, mail sam@example.com or call 5551234567", *PRAISE])
    shown = str(summarise(posts).topics.to_pylist())
    assert "refund" in shown
    assert not re.search("example.com|5551234567", shown)


@pytest.mark.parametrize(
    "posts", [["😡"], ["good"], ["good ...", "bad"] * 3, ["so " * 100_000 + "bad"]]
)
def test_collection_with_no_subjects_has_no_topics(posts):
    summary = summarise(posts)
    assert (len(summary.topics), summary.findings) == (0, [])
    assert "Findings" in summary.html()


def test_airline_complaints_match_the_raters_reasons(data_directory):
    posts = pq.read_table(data_directory / "airline/posts.parquet")
    summary = summarise(posts, "cnn", column="text", by="airline")
    rows = [*get_topics(summary.topics, "negative").values()][:8]
    for pattern in "customer service", "delay", "cancel", "bag|luggage":
        assert any(re.match(pattern, row["topic"]) for row in rows)
    texts = posts["text"].to_pylist()
    negative = [
        t
        for t, label in zip(texts, tweetsent.predict(texts).label, strict=True)
        if label == "negative"
    ]
    (row,) = (row for row in rows if row["topic"].startswith("delay"))
    pattern = re.compile(rf"\b({'|'.join(row['phrases'])})\b", re.IGNORECASE)
    assert row["posts"] == pytest.approx(sum(map(bool, map(pattern.search, negative))), rel=0.02)
    assert all("<span" in post.to_html() for side in summary.examples.values() for post in side)
