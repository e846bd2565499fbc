"""Reports from models with targets, further tasks, unordered classes and a training record."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import tweetsent
from keyword_model import DEPARTMENT, EMOTION, OFFENSIVE, SENTIMENT, build_keyword_model
from tweetsent.inference.loading import build_model
from tweetsent.report import summarise
from tweetsent.report import summary as summary_module
from tweetsent.report.aggregates import targets
from tweetsent.storage.training_record import add_training_record

WORDS = ["acme", "borealis", "awfully", "["]
RELEASED_CNN = Path(__file__).parents[1] / "fixtures" / "released-0.1.0" / "cnn"


@pytest.fixture(scope="module")
def model():
    return build_keyword_model(WORDS, sentiment=SENTIMENT, emotion=EMOTION, offensive=OFFENSIVE)


def index_rows(table):
    return {row["group"]: row for row in table.to_pylist()}


def make_distinct(texts):
    return [f"{text} {index}" for index, text in enumerate(texts)]


def test_terms_and_mentions_are_scored_towards_their_names(model, monkeypatch):
    monkeypatch.setattr(targets, "MAX_GROUP_SAMPLE_SIZE", 100)
    posts = make_distinct(["@Acme awful , @Borealis great", "ACMES awful , borealis great"] * 150)
    summary = summarise(posts, model, track=["acme*", "aurora|borealis", "absent"])
    terms, mentions = index_rows(summary.groups["terms"]), index_rows(summary.groups["mentions"])
    rows = terms["acme*"], terms["aurora|borealis"], mentions["@acme"], mentions["@borealis"]
    assert [row["net"] for row in rows] == [-1] * 4
    assert [row["target_net"] for row in rows] == [-1, 1, -1, 1]
    assert [row["target_posts"] for row in rows] == [100] * 4
    assert terms["acme*"]["target_high"] > terms["acme*"]["net_high"]
    assert terms["absent"]["target_net"] is None
    assert summary.findings[0].startswith("Net sentiment towards acme* is the lowest of the track")
    assert "aimed at the name" in summary.html()


def test_default_models_score_mood_and_targets_separately(model, monkeypatch):
    def select_model(name, *, has_target=False, **options):
        return model if has_target else tweetsent.load(name or "cnn")

    monkeypatch.setattr(summary_module, "select_model", select_model)
    monkeypatch.setattr(summary_module, "read_bundled_config", lambda name: model.config)
    summary = summarise(make_distinct(["@acme awful , @borealis great"] * 40))
    assert (summary.model, summary.target_model_version) == ("cnn", model.version)
    assert summary.findings[1].startswith("Net sentiment towards @borealis is the highest")
    assert summarise(["no names here, great"]).target_model_version is None


def test_page_says_when_figures_are_the_mood_and_names_the_version():
    model = build_keyword_model(WORDS, sentiment=SENTIMENT.__replace__(target_output=None))
    summary = summarise(["@acme awful"], model)
    assert "target_net" not in summary.groups["mentions"].column_names
    assert "mood as a whole, not sentiment towards the name" in summary.html()
    assert model.version in summary.html()


def test_emotions_and_offensive_share_overall_and_by_group(model):
    posts = {"text": make_distinct(["awful"] * 10 + ["great okay"] * 30), "shop": [*"ab"] * 20}
    posts["shop"][:10] = "c" * 10
    summary = summarise(posts, model, by="shop")
    shares = {(row["group"], row["class"]): row["share"] for row in summary.task_shares.to_pylist()}
    names = "anger", "calm", "joy", "offensive"
    assert [shares[None, name] for name in names] == [0.25, 0.75, 0.75, 0.25]
    assert [shares["c", name] for name in names] == [1, 0, 0, 1]
    assert "<bdi>offensive</bdi> <b>25.0%</b>" in summary.html()


def test_unordered_classes_get_shares_findings_and_topics(tmp_path):
    model = build_keyword_model(["invoice", "quote"], department=DEPARTMENT)
    texts = ["awful invoice"] * 60 + ["okay quote"] * 60
    posts = {
        "text": make_distinct(texts),
        "shop": ["a"] * 50 + ["b"] * 70,
        "date": [f"2024-03-{1 + index // 10:02}" for index in range(120)],
        "truth": ["billing", None] * 30 + ["sales", None] * 30,
    }
    summary = summarise(posts, model, by="shop", labels="truth")
    for table in summary.totals, summary.corrected:
        assert table["value"].to_pylist() == [0.5, 0.5, 0]
    assert "net" not in summary.timeline.column_names + summary.groups["by shop"].column_names
    assert summary.topics.select(["side", "topic", "posts"]).to_pylist() == [
        {"side": "billing", "topic": "invoice", "posts": 60},
        {"side": "sales", "topic": "quote", "posts": 60},
    ]
    assert any("a has the highest share of “billing” by shop: 100%" in x for x in summary.findings)
    assert any("“sales” rose from 7 Mar 2024 on" in finding for finding in summary.findings)
    assert "Net sentiment" not in summary.html()
    summary.save(tmp_path / "a.xlsx")


def test_multi_label_model_counts_posts_with_no_class():
    model = build_keyword_model(WORDS, emotion=EMOTION)
    summary = summarise(["awful", "great", "acme", "acme acme", None], model)
    assert summary.totals["measure"].to_pylist() == ["anger", "calm", "joy", "none"]
    assert (summary.totals["value"].to_pylist(), summary.unanswered) == ([0.25, 0, 0.25, 0.5], 1)
    assert "none" in summary.html()


@pytest.mark.parametrize("has_out_of_fold", [False, True])
def test_training_labels_never_correct_the_model(model, has_out_of_fold):
    # Half of the posts are negative. The model is right on its training texts, and on no other.
    truth = np.array(["negative", "positive"] * 500)
    texts = make_distinct(["awful", "great"] * 50 + ["great"] * 900)
    posts = {"text": texts, "truth": [*truth[:100], *[None] * 900]}
    out_of_fold = np.tile(np.float32([0, 0, 1]), (100, 1)) if has_out_of_fold else None
    trained = build_model(
        add_training_record(model.artifacts, texts[:100], out_of_fold=out_of_fold)
    )
    summary = summarise(posts, trained, labels="truth")
    assert summary.corrected["value"].to_pylist() == [0.5, 0, 0.5, 0]
    assert any("trained on 100 of the labelled rows" in note for note in summary.notes)
    assert (summary.evaluation and summary.evaluation.accuracy) == (
        0.5 if has_out_of_fold else None
    )


def test_labels_correct_a_model_only_if_its_record_excludes_them(model):
    texts = make_distinct(["awful", "great"] * 500)
    posts = {"text": texts, "truth": ["negative", "positive"] * 50 + [None] * 900}
    recorded = build_model(add_training_record(model.artifacts, ["another text"]))
    with_record, without_record = (summarise(posts, m, labels="truth") for m in (recorded, model))
    assert with_record.notes == []
    assert "no record of its training texts" in without_record.notes[0]
    highs = [summary.corrected["high"][-1].as_py() for summary in (with_record, without_record)]
    assert highs == pytest.approx([0.07, 0.2], abs=0.01)


def test_released_model_has_no_record():
    label = tweetsent.load(RELEASED_CNN).classes[0]
    posts = {"text": make_distinct(["a good day"] * 40), "truth": [label] * 40}
    assert "no record" in summarise(posts, RELEASED_CNN, labels="truth").notes[-1]


def test_command_writes_the_page_and_masked_tables(run_cli, tmp_path):
    rows = [f"I love the coffee {n},=1+1,2024-03-{1 + n % 9:02}\n" for n in range(30)]
    content = "".join(["text,shop,date\n", *rows, "awful,sam@example.com,2024-03-01\n"])
    (tmp_path / "a.csv").write_text(content)
    outputs = "-o", "r.html", "-o", "r.xlsx", "-o", "r.json"
    assert run_cli("report", "a.csv", *outputs, "--by", "shop")[0] == 0
    data = json.loads((tmp_path / "r.json").read_bytes())
    assert (data["rows"], data["model"]) == (31, tweetsent.load().version)
    assert [(row["group"], row["posts"]) for row in data["groups"]] == [
        ("=1+1", 30),
        ("[email]", 1),
    ]
    assert (data["topics"][0]["topic"], sum(data["topics"][0]["trend"])) == ("coffee", 30)
    workbook = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert workbook.sheetnames[:4] == ["summary", "totals", "topics", "timeline"]
    _, first, second = workbook["groups"].iter_rows(max_col=3)
    assert [(cell.value, cell.data_type) for cell in first[1:]] == [("=1+1", "s"), (30, "n")]
    assert second[1].value == "[email]"
