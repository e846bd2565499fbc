"""A trained model reads the languages of its training texts."""

import re
from itertools import product

import pytest

import tweetsent
from training import SHORT_SCHEDULE

# isort: split
from tweetsent.train import Schedule, fit

ENGLISH_TEXT = "I really think that the train was late again this morning, and nobody told us why"
SENTENCE_PARTS = {
    "fr": (
        ["Je pense que", "Nous savons tous que", "Elle dit toujours que", "Il est vrai que"],
        [f"{x} est" for x in ("ce film", "le repas", "votre travail", "ce livre", "le voyage")],
        {"positive": "vraiment magnifique", "negative": "vraiment horrible"},
        ["pour nous", "depuis le matin", "dans cette ville", "avec mes amis", "cette semaine"],
    ),
    "id": (
        ["Saya pikir", "Kami semua tahu bahwa", "Dia selalu bilang", "Menurut saya"],
        [f"{x} ini" for x in ("film", "makanan", "pekerjaan", "buku", "perjalanan")],
        {"positive": "sangat bagus", "negative": "sangat buruk"},
        ["untuk kami", "sejak tadi pagi", "di kota itu", "dengan teman saya", "minggu ini"],
    ),
}


def make_labeled_texts(language):
    openings, subjects, opinions, endings = SENTENCE_PARTS[language]
    rows = list(product(openings, subjects, opinions, endings))
    return [f"{a} {b} {opinions[label]} {c}" for a, b, label, c in rows], [row[2] for row in rows]


@pytest.mark.parametrize("language", SENTENCE_PARTS)
@pytest.mark.parametrize("arch", ["cnn", "nb", "knn"])
def test_new_model_reads_only_its_training_language(tmp_path, language, arch):
    texts, labels = make_labeled_texts(language)
    model = fit(texts, labels, tmp_path, arch=arch, schedule=SHORT_SCHEDULE)
    assert model.languages == (language,)
    assert tweetsent.evaluate(model, texts, labels).accuracy > 0.95
    assert model.predict(ENGLISH_TEXT).reason[0] == "unsupported_language"


@pytest.mark.parametrize("language", SENTENCE_PARTS)
def test_fine_tuning_adds_the_training_language_to_those_of_the_base(tmp_path, language):
    (texts, labels), messages = make_labeled_texts(language), []
    assert set(tweetsent.predict(texts, "cnn").reason) == {"unsupported_language"}
    model = fit(texts, labels, tmp_path, base="cnn", schedule=SHORT_SCHEDULE, say=messages.append)
    assert model.languages == (language, "en")
    assert tweetsent.evaluate(model, texts, labels).accuracy == 1
    assert model.predict(ENGLISH_TEXT).label[0] is not None
    assert [re.search(r"no answer (\d+)", message)[1] for message in messages] == ["0", "0"]


@pytest.mark.parametrize("base", ["cnn", "gru"])
def test_vocabulary_is_extended_only_for_a_new_language(tmp_path, base):
    base_tokens, schedule = tweetsent.load(base).encoder.vocabulary.tokens, Schedule(steps=1)
    texts, labels = make_labeled_texts("id")
    tokens = fit(texts, labels, tmp_path, base=base, schedule=schedule).encoder.vocabulary.tokens
    assert tokens[: len(base_tokens)] == base_tokens
    assert {"bagus", "buruk"} <= set(tokens[len(base_tokens) :])

    english_texts = [f"{ENGLISH_TEXT} zorblax"] * len(labels)
    model = fit(english_texts, labels, tmp_path, base=base, schedule=schedule)
    assert (model.encoder.vocabulary.tokens, model.languages) == (base_tokens, ("en",))


def test_export_check_accepts_a_training_text_in_another_language(tmp_path):
    texts, labels = make_labeled_texts("fr")
    english_texts = [ENGLISH_TEXT, f"{ENGLISH_TEXT} today"]
    model = fit(texts + english_texts, labels + ["negative"] * 2, tmp_path, arch="nb", validation=0)
    assert model.predict(english_texts).reason.tolist() == ["unsupported_language"] * 2
