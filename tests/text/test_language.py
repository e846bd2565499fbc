"""Language detection, the language filter and placeholders. The example texts are model-written."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tweetsent import Vocabulary, _core, detect_language
from tweetsent.text.language import infer_languages

EXAMPLES = {
    "en": "I love this so much, thank you!",
    "es": "No me gusta nada el servicio de esta compañía",
    "pt": "Não acredito que o jogo acabou assim, que saudade",
    "fr": "Je ne sais pas pourquoi le train est toujours en retard",
    "de": "Der Zug hat schon wieder Verspätung",
    "it": "Che schifo, non ci torno mai più",
    "id": "aku capek banget hari ini",
    "nl": "de trein is weer te laat",
    "tr": "berbat bir hizmet, çok kötü",
    "pl": "nie mam już siły na to wszystko",
    "tl": "sobrang pagod na ako, ayoko na talaga",
    "sv": "det här är inte okej, jag är så trött",
    "fi": "kiitos paljon kaikille, hyvää yötä",
    "hu": "nem tetszik ez a film",
    "ro": "nu îmi place deloc filmul acesta",
    "vi": "hôm nay trời đẹp quá",
    "sw": "asante sana kwa huduma yenu nzuri",
    "ru": "это просто ужасно",
    "uk": "дуже дякую, це чудово",
    "ar": "الخدمة سيئة جدا",
    "fa": "این فیلم خیلی خوب بود",
    "hi": "यह फिल्म बहुत अच्छी है",
    "ja": "新しい iPhone を買った",
    "zh": "这个电影太好看了",
    "ko": "진짜 좋아",
    "th": "ขอบคุณมาก",
    "el": "καλημέρα σε όλους",
    "he": "תודה רבה",
}
UNNAMED_EXAMPLES = ["eskerrik asko guztioi, oso ondo dago", "diolch yn fawr iawn i chi gyd"]
SHORT_ENGLISH_TEXTS = [
    *["lol", "ugh", "meh", "no", "ok", "die", "Excellent", "Horrible service", "Five Stars"],
    *["no cap fr fr", "ngl dis bussin", "mid af", "wat u doin", "gr8 m8", "ayy lmao"],
    *["Giannis Antetokounmpo MVP", "Kylian Mbappé 🔥", "Best carne asada tacos", "Los Angeles"],
    *["😂😂😂", ":)", "ಠ_ಠ really", "¯\\_(ツ)_/¯ whatever", "I love 방탄소년단 so much"],
    *["ha ha ha ha ha ha", "die die die die die", "F a k e  N e w s", "so bad " * 20_000],
]


def screen(texts, languages):
    """Returns the reason and the language of each text, by name."""
    reasons, codes = _core.screen_texts(_core.Chunk.from_list(texts), languages)
    return [
        (_core.REASONS[reason], _core.LANGUAGES[code])
        for reason, code in zip(reasons, codes, strict=True)
    ]


def get_reasons(texts, languages):
    return [reason for reason, _ in screen(texts, languages)]


def detect_with_vocabulary(vocabulary, texts):
    codes = vocabulary.encoder.encode_for_model(_core.Chunk.from_list(texts))[3]
    return [_core.LANGUAGES[code] for code in codes]


def read_columns(data_directory, name, excluded_languages=()):
    rows = pq.read_table(data_directory / f"{name}.parquet").to_pylist()
    rows = [row for row in rows if row.get("language") not in excluded_languages]
    return [row["text"] for row in rows], [row.get("language") for row in rows]


def get_rejected_share(texts):
    return np.mean([reason == "unsupported_language" for reason in get_reasons(texts, ["en"])])


@pytest.mark.parametrize(("language", "text"), EXAMPLES.items(), ids=list(EXAMPLES))
def test_a_language_is_named_and_only_its_models_read_it(language, text):
    assert detect_language(text) == language
    assert screen([text], ["km", language]) == [(None, language)]
    other_language = "de" if language == "en" else "en"
    assert screen([text], [other_language]) == [("unsupported_language", language)]


def test_an_unnamed_language_is_rejected_without_a_name():
    texts = [*UNNAMED_EXAMPLES, "ສະບາຍດີ ທຸກຄົນ"]
    assert screen(texts, ["en"]) == [("unsupported_language", None)] * 3


@pytest.mark.parametrize("text", SHORT_ENGLISH_TEXTS, ids=lambda text: text[:30])
def test_short_english_keeps_its_answer(text):
    assert screen([text], ["en"])[0] in [(None, "en"), (None, None)]


def test_a_word_that_languages_share_is_read_by_each():
    for language in "en", "es", "it":
        assert get_reasons(["no", "ok", "❤️"], [language]) == [None] * 3


def test_collections_give_a_list_with_none_for_no_evidence():
    texts = [EXAMPLES["de"], None, "", "😀 42 @bonjour https://merci.fr", "[deleted]"]
    expected = ["de", None, None, None, None]
    assert detect_language(texts) == detect_language(pa.array(texts)) == expected
    assert detect_language(iter(texts * 5_000), threads=2) == expected * 5_000
    assert detect_language([]) == []
    assert detect_language("😀") is None


def test_escaped_text_is_repaired_first():
    texts = [EXAMPLES["ru"].encode().decode("latin-1"), repr(EXAMPLES["ja"].encode())]
    assert detect_language(texts) == ["ru", "ja"]


@pytest.mark.parametrize("languages", [None, ["en"]])
def test_placeholders_are_whole_texts(languages):
    placeholders = ["[deleted]", " [Removed]\n", "N/A", "null", "NaN", "#NAME?", "<NA>"]
    placeholders += ["b'[deleted]'", "<p>[removed]</p>"]
    assert set(get_reasons(placeholders, languages)) == {"placeholder"}
    assert set(get_reasons(["deleted", "null and void", "none of it"], languages)) == {None}


def test_links_alone_are_rejected_only_by_a_filter():
    texts = [None, " ", "@sam https://t.co/a", "10/10"]
    assert get_reasons(texts, ["en"]) == ["empty", "empty", "no_words", None]
    assert get_reasons(texts, None) == ["empty", "empty", None, None]


def test_the_filter_is_a_copy_of_the_encoder():
    encoder = Vocabulary(["der", "zug", "love", "this"]).encoder
    chunk = _core.Chunk.from_list([EXAMPLES["de"], "love this"])
    ids, lengths, reasons, _ = encoder.with_languages(["en"]).encode_for_model(chunk)
    assert (ids.tolist(), lengths.tolist()) == ([4, 5], [0, 2])
    assert [_core.REASONS[reason] for reason in reasons] == ["unsupported_language", None]
    assert encoder.encode_for_model(chunk)[1].tolist() == [6, 2]


def test_a_language_that_cannot_be_named_disables_the_filter():
    assert get_reasons([UNNAMED_EXAMPLES[0], EXAMPLES["fr"]], ["en", "eu"]) == [None, None]


@pytest.mark.parametrize("languages", [[], ["English"], ["EN"], ["en-US"]])
def test_malformed_languages_are_an_error(languages):
    with pytest.raises(ValueError, match="`languages` must be"):
        screen(["good"], languages)


VOCABULARY_OPTIONS = [
    {},
    {"subwords": True, "urls": "remove", "mentions": "remove", "skin_tones": False},
    {"urls": "keep", "mentions": "keep", "emails": "mask", "cashtags": "remove"},
    {"numbers": "mask", "emoji": "remove", "punctuation": "remove"},
    {"stem": True, "stop_words": True},
    {"lowercase": False, "hashtags": "keep", "emoticons": "remove", "max_repeat": 2},
]
VOCABULARIES = [Vocabulary.fit(EXAMPLES.values(), 80, **options) for options in VOCABULARY_OPTIONS]
TOKENS = " ".join(EXAMPLES.values()).split()
TOKENS += ["RT", "@merci:", "#BuenosDías", "https://x.fr/le", "a@b.de", "$DE", "xD", "😀", "sooooo"]


@given(st.lists(st.sampled_from(TOKENS) | st.text(max_size=4), max_size=12).map(" ".join))
def test_every_vocabulary_detects_the_same_language(text):
    for vocabulary in VOCABULARIES:
        assert detect_with_vocabulary(vocabulary, [text]) == [detect_language(text)]


@pytest.mark.parametrize("options", VOCABULARY_OPTIONS)
def test_real_posts_have_the_same_language_in_a_model(data_directory, tweets, options):
    texts = tweets[:3_000] + read_columns(data_directory, "umsab/val")[0]
    vocabulary = Vocabulary.fit(texts, 3_000, **options)
    assert detect_with_vocabulary(vocabulary, texts) == detect_language(texts)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"en": 99, "fr": 1}, ("en",)),
        ({"en": 30, "es": 70}, ("es", "en")),
        ({"en": 20_000, "fr": 200}, ("en", "fr")),
        ({"en": 90, None: 10}, None),
        ({None: 100}, None),
        ({}, None),
    ],
)
def test_inferred_languages(counts, expected):
    examples = EXAMPLES | {None: UNNAMED_EXAMPLES[0]}
    texts = (examples[language] for language, count in counts.items() for _ in range(count))
    assert infer_languages(texts) == expected


def test_texts_that_are_not_natural_language_have_no_filter():
    generator = random.Random(0)
    for alphabet in "0123456789 ", "acgt ", "abcdefghijklmnopqrstuvwxyz0123456789   ", "😀😡":
        texts = ["".join(generator.choices(alphabet, k=40)) for _ in range(200)]
        assert infer_languages(texts) is None, alphabet


@pytest.mark.parametrize(
    ("name", "expected"),
    [("tse/train", ("en",)), ("smsa/val", ("id",)), ("germeval17/val", ("de",))],
)
def test_inferred_languages_of_real_sets(data_directory, name, expected):
    assert infer_languages(read_columns(data_directory, name)[0]) == expected


@pytest.mark.parametrize("name", ["semeval/test", "tse/test", "airline/all", "dynasent/all"])
def test_english_sets_keep_their_answers(data_directory, name):
    assert get_rejected_share(read_columns(data_directory, name)[0]) < 0.003


def test_umsab_is_rejected_and_named(data_directory):
    texts, languages = read_columns(data_directory, "umsab/test", ["en", "hi"])
    assert get_rejected_share(texts) >= 0.95
    assert np.mean(np.array(detect_language(texts)) == np.array(languages)) >= 0.95


def test_afrisenti_is_rejected(data_directory):
    assert get_rejected_share(read_columns(data_directory, "afrisenti/test", ["pcm"])[0]) >= 0.9
