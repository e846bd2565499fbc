"""The `repair` option: escaped text is decoded, correct text is unchanged, and offsets hold."""

import json
import random

import pyarrow.parquet as pq
import pytest
from hypothesis import given

from reference_repair import repair_text
from strategies import ESCAPED_FRAGMENTS, escaped_texts
from tweetsent import Vocabulary, _core, clean, explain
from tweetsent.text.chunking import map_chunks


def repair_all(texts):
    return [text for part in map_chunks(_core.repair, texts, 1) for text in part]


def get_span_texts(text, repair):
    (spans,) = _core.spans(_core.Chunk(text), repair)
    return [text[start:end] for start, end, _ in spans]


def misdecode_as_windows_1252(text):
    """Pass the five undefined bytes through as C1 controls, as Windows does."""
    return "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in text.encode())


def escape_as_r(text):
    return "".join(
        c if c.isascii() else f"<U+{ord(c):0{4 if ord(c) < 0x10000 else 8}X}>" for c in text
    )


ESCAPERS = {
    "latin-1": lambda text: text.encode().decode("latin-1"),
    "windows-1252": misdecode_as_windows_1252,
    "windows-1252 twice": lambda text: misdecode_as_windows_1252(misdecode_as_windows_1252(text)),
    "latin-1 twice": lambda text: text.encode().decode("latin-1").encode().decode("latin-1"),
    "bytes": lambda text: repr(text.encode()),
    "bytes twice": lambda text: repr(repr(text.encode()).encode()),
    "json": lambda text: json.dumps(text)[1:-1],
    "json of latin-1": lambda text: json.dumps(text.encode().decode("latin-1"))[1:-1],
    "unicode_escape": lambda text: text.encode("unicode_escape").decode(),
    "r": escape_as_r,
    "r bytes": lambda text: "".join(chr(b) if b < 0x80 else f"<{b:02x}>" for b in text.encode()),
}


@pytest.mark.parametrize("escaper", ESCAPERS)
@pytest.mark.parametrize(
    "text",
    [
        "It wasn’t “great”…\nnever again",
        "😍 😁 😏 😐 😝 ❤️ 🤦🏽‍♀️ 🇫🇷",
        'Voilà, déjà l\'été à Zürich: "ça coûte 5 €"',
        "Привет, 你好, مرحبا, Tiếng Việt, İstanbul'da kış",
    ],
)
def test_escaping_round_trips(text, escaper):
    assert repair_all([ESCAPERS[escaper](text)]) == [text]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("don\x92t \x93go\x94\x85", "don’t “go”…"),
        ("donÂ\x92t", "don’t"),
        ("IÂ’m", "I’m"),
        ("LÃ“PEZ", "LÓPEZ"),
        ("déjà café…” isnâ€™t", "déjà café…” isn’t"),
        ("â€œfineâ€ and â€œfineâ€\ufffd", "“fine” and “fine”"),
        ("love â¤ï¸", "love ❤️"),
        ("ðŸ¤¦â€â™‚ï¸", "🤦‍♂️"),
        ("lost ðŸ˜ byte", "lost \ufffd byte"),
        ("voilÃ  tout", "voilà  tout"),
        ("b'no escapes'", "no escapes"),
        (r"b'truncated \xf0\x9f\x98\xa1", "truncated 😡"),
        (r"b'C:\\new\\table'", r"C:\new\table"),
        (r"Verdict:\nlovely", "Verdict:\nlovely"),
        (r"Q:\nwhy? It's:\nfine", "Q:\nwhy? It's:\nfine"),
        (r"¯\_(ツ)_/¯ \o/\nok", "¯\\_(ツ)_/¯ \\o/\nok"),
        (r"one\r\n\ttwo", "one\r\n\ttwo"),
        (r"escaped\\ntwice \\u2019", "escaped\ntwice ’"),
        (r"bad\u002c lone \ud83d", "bad, lone \ufffd"),
        (r"http:\/\/t.co\/a", "http://t.co/a"),
        (r"octal \342\200\231", "octal ’"),
        (r"it\u2019s in C:\new\table", r"it’s in C:\new\table"),
        ("<ed><U+00A0><U+00BD><ed><U+00B8><U+00A1>", "😡"),
        ("<ed><a0><bd><ed><b8><a1> <U+D83D><U+DE21>", "😡 😡"),
        ("<f0><U+009F><U+0098><U+00A1> í\xa0½í¸<U+00A1>", "😡 😡"),
        ("don<92>t caf<e9>", "don’t café"),
        ("<Emoji: Pouting face><Emoji: Heavy red heart>", "😡❤️"),
        ("<Emoji: Smiling face with heart-shaped eyes> <Emoji: Thumbs up>", "😍 👍"),
        ("<Emoji: Flag of France> <Emoji: Victory hand (medium dark skin tone)>", "🇫🇷 ✌🏾"),
        ("<Emoji: Woman facepalming (light skin tone)>", "🤦🏻‍♀️"),
        ("so<Emoji: Unlisted name>", "so Unlisted name "),
        ("<p>one &amp; two</p><p>three<br />four &lt;3</p>", "one & two\n\nthree\nfour <3"),
        ('<p><a href="https://a.example/@sam" class="mention">@<span>sam</span></a></p>', "@sam"),
        ('<a href="x"><span class="invisible">https://</span><span>a.org</span></a>', "https://a.org"),
        ('<p>hi <img alt="😍" src="a.png"></p>', "hi 😍"),
        ("<p>truncated befo", "truncated befo"),
        ("so <i>very</i> good <grin>", "so very good <grin>"),
        ("I <a great deal<br>x <y <i love it>", "I <a great deal\nx <y <i love it>"),
        (r"\u003cp\u003eItâ€™s\u003c/p\u003e", "It’s"),
    ],
)  # fmt: skip
def test_repairs(text, expected):
    assert repair_all([text]) == [expected]
    assert clean(text) == clean(expected, repair=False)


@pytest.mark.parametrize(
    "text",
    [
        r"C:\new\table",
        r"open 'c:\Program Files\nodejs' or %APPDATA%\npm",
        r"\\nas\new",
        r"Users\nick\Documents\notes",
        r"$\nabla f \times \alpha$",
        r"yes\no, and\then \m/ \/ :\ ",
        "a <b> c",
        "x<y and y>z <3 </3 <url> <user> </s> <ad> <90>",
        "b'day wishes",
        "AMANHÃ… HÂLÂ… IRMÃ e V E R Ã O",
        "« un café\xa0» “café…” NESCAFÉ® „groß“",
        "olé¡¡ VÝŠKA Beyoncé’s 2×£5",
    ],
)
def test_correct_text_is_unchanged(text):
    assert repair_all([text]) == [text]


def test_missing_rows_stay_missing():
    assert repair_all([None, "", "Ã©"]) == [None, "", "é"]


def test_option_reaches_clean_and_vocabulary():
    text = r"Good\u0021"
    assert (clean(text), clean(text, repair=False)) == ("good !", "good \\ u0021")
    assert Vocabulary.fit([text]).tokens[2:] == ("!", "good")
    assert Vocabulary(["!"], repair=False).encode([text], 3).tolist() == [[1, 1, 1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"b'I\ndon\xe2\x80\x99t \xe2\x98\xba'", ["I", r"don\xe2\x80\x99t", r"\xe2\x98\xba"]),
        ("é wasnâ€™t ðŸ˜¡ðŸ˜Š", ["é", "wasnâ€™t", "ðŸ˜¡", "ðŸ˜Š"]),
        ("<p>so <b>bad</b>&lt;3</p><p>ok</p>", ["so", "bad", "&lt;3", "ok"]),
        ("no<Emoji: Flag of France><U+2764>", ["no", "<Emoji: Flag of France>", "<U+2764>"]),
    ],
)  # fmt: skip
def test_spans_index_the_original_text(text, expected):
    assert get_span_texts(text, repair=True) == expected
    assert get_span_texts(text, repair=False) != expected


@pytest.mark.parametrize("escaper", ESCAPERS)
def test_escaping_does_not_change_an_explanation(escaper):
    text = "I don’t like the new timetable\nterrible 😡"
    actual, expected = explain(ESCAPERS[escaper](text)), explain(text)
    assert len(expected) > 0
    assert [span.weight for span in actual] == pytest.approx([span.weight for span in expected])


@given(escaped_texts)
def test_spans_pair_with_the_tokens_of_the_repaired_text(text):
    (spans,) = _core.spans(_core.Chunk(text), True)
    offsets = [offset for start, end, _ in spans for offset in (start, end)]
    assert [0, *offsets, len(text)] == sorted([0, *offsets, len(text)])
    assert len(spans) == len(get_span_texts(repair_all([text])[0], repair=False))


def test_matches_the_reference_on_random_fragments():
    rng = random.Random(0)
    texts = ["".join(rng.choices(ESCAPED_FRAGMENTS, k=rng.randint(1, 10))) for _ in range(10_000)]
    for text, repaired in zip(texts, repair_all(texts), strict=True):
        assert repaired == repair_text(text), ascii(text)


@pytest.mark.parametrize(
    "unit",
    ["\\", r"\n", r"\\a", r" \\aa", "b'", "<", "<p>", "<a ", '<a href="', "</b>", "<br>&",
     "<U+", "<ed>", "<Emoji: ", "Ã", "Ã©", "ðŸ"],
)  # fmt: skip
def test_megabyte_of_one_pattern_is_linear(unit):
    """A pass that rescanned its input would take hours on these."""
    text = unit * (999_000 // len(unit.encode())) + " fine"
    assert get_span_texts(text, repair=True)[-1] == "fine"


@pytest.fixture(scope="module")
def multilingual_texts(data_directory):
    column = pq.read_table(data_directory / "tatoeba/all.parquet", columns=["text"])["text"]
    return column.to_pylist()


def test_changes_only_what_ftfy_also_changes(multilingual_texts):
    ftfy = pytest.importorskip("ftfy")
    pairs = zip(multilingual_texts, repair_all(multilingual_texts), strict=True)
    changed = {text: repaired for text, repaired in pairs if repaired != text}
    assert changed
    assert changed == {text: ftfy.fix_encoding(text) for text in changed}


def test_recovers_misdecoded_sentences(multilingual_texts):
    texts = repair_all([text for text in multilingual_texts[::10] if not text.isascii()])
    repaired = repair_all([misdecode_as_windows_1252(text) for text in texts])
    assert sum(map(str.__eq__, texts, repaired, strict=True)) >= 0.999 * len(texts)
