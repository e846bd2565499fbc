import json
import os
import pickle

import numpy as np
import pytest

from constants import RELEASED_FIXTURES_DIRECTORY
from tweetsent import Vocabulary


@pytest.fixture
def vocabulary():
    return Vocabulary.fit(["b a B", "c b a", None], max_size=4)


def test_fit_keeps_the_most_frequent_within_max_size(vocabulary):
    assert vocabulary.tokens == ("<pad>", "<unk>", "b", "a")
    assert len(vocabulary) == 4
    assert Vocabulary.fit(["b a b"], min_count=2).tokens[2:] == ("b",)


@pytest.mark.parametrize(
    ("pad", "truncate", "expected"),
    [
        ("right", "right", [[3, 0], [3, 2], [0, 0]]),
        ("left", "right", [[0, 3], [3, 2], [0, 0]]),
        ("right", "left", [[3, 0], [2, 1], [0, 0]]),
    ],
)
def test_pad_and_truncate(vocabulary, pad, truncate, expected):
    ids = vocabulary.encode(["A", "a b new", None], max_length=2, pad=pad, truncate=truncate)
    assert ids.dtype == np.int32
    assert ids.tolist() == expected


def test_encode_shapes(vocabulary):
    assert vocabulary.encode([]).shape == (0, 64)
    assert vocabulary.encode("one text").shape == (1, 64)
    assert vocabulary.encode(("a" for _ in range(20_001)), 2).tolist() == [[3, 0]] * 20_001


def test_tokens_of_every_length_get_distinct_ids():
    tokens = [("ab" * 20)[:length] for length in range(1, 41)]
    assert Vocabulary(tokens).encode(" ".join(tokens), 40).tolist() == [list(range(2, 42))]


def test_encode_ragged(vocabulary):
    ids, offsets = vocabulary.encode_ragged(["a b", None, "new"])
    assert (ids.tolist(), offsets.tolist()) == ([3, 2, 1], [0, 2, 2, 3])


def test_counts(vocabulary):
    counts = vocabulary.counts(["b a b new", None] * 5000, threads=2)
    assert counts.format == "csr"
    assert counts.toarray().tolist() == [[0, 1, 2, 1], [0, 0, 0, 0]] * 5000
    assert vocabulary.counts([]).shape == (0, 4)


def test_saving_and_pickling_keep_tokens_and_options(tmp_path):
    texts = ["The CATS ran 😀 #Far", "the cats, lol"]
    fitted = Vocabulary.fit(texts, stem=True, stop_words=iter(["the"]), replace={"ran": "run"})
    assert {"cat", "run"} <= set(fitted.tokens)
    assert "the" not in fitted.tokens
    fitted.save(tmp_path / "v.json")
    assert [file.name for file in tmp_path.iterdir()] == ["v.json"]
    for copy in Vocabulary.load(tmp_path / "v.json"), pickle.loads(pickle.dumps(fitted)):
        assert (copy.tokens, copy.options) == (fitted.tokens, fitted.options)
        np.testing.assert_array_equal(copy.encode(texts), fitted.encode(texts))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade tweetsent"),
        ({"format_version": 1}, "format version, 1"),
        ({"format": "other"}, "not a tweetsent vocabulary"),
        ({"tokens": ["a", "a"]}, "listed twice"),
        ({"preprocessing": {}}, "'urls' is missing"),
    ],
)
def test_load_error_names_the_cause(vocabulary, tmp_path, change, message):
    path = tmp_path / "v.json"
    vocabulary.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        Vocabulary.load(path)


def test_tilde_expands_to_the_home_directory(vocabulary, home_directory):
    vocabulary.save("~/v.json")
    assert (home_directory / "v.json").exists()
    assert Vocabulary.load("~/v.json").tokens == vocabulary.tokens


def test_save_refuses_to_replace_a_directory(vocabulary, tmp_path):
    (tmp_path / "directory").mkdir()
    (tmp_path / "directory" / "existing").write_text("keep")
    with pytest.raises(OSError, match="directory"):
        vocabulary.save(tmp_path / "directory")
    assert (tmp_path / "directory" / "existing").read_text() == "keep"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_save_refuses_to_replace_a_named_pipe(vocabulary, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a file"):
        vocabulary.save(tmp_path / "pipe")


@pytest.mark.parametrize("argument", [{"max_length": 0}, {"pad": "pre"}, {"truncate": "post"}])
def test_error_names_the_invalid_argument(vocabulary, argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        vocabulary.encode(["a"], **argument)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("goooood", "good"),
        ("haaaateee", "hate"),
        ("#bestdayever", "best day ever"),
        ("disapointing", "disap## ##ting"),
        ("zzqx", "<unk>"),
    ],
)
def test_an_unknown_word_backs_off(tmp_path, text, tokens):
    known = ["good", "god", "hate", "best", "day", "ever", "disa##", "disap##", "##ting"]
    Vocabulary(known, subwords=True).save(tmp_path / "v.json")
    vocabulary = pickle.loads(pickle.dumps(Vocabulary.load(tmp_path / "v.json")))
    assert [vocabulary.tokens[i] for i in vocabulary.encode_ragged([text])[0]] == tokens.split()
    assert Vocabulary(known).encode_ragged([text])[0].tolist() == [1]


def test_subwords_come_from_excluded_words():
    texts = ["a a b b walking talking"]
    assert Vocabulary.fit(texts, min_count=2, subwords=True).tokens[2:] == (
        *("a", "b", "##alking", "##king", "##lking"),
    )


@pytest.mark.parametrize("repair", [True, False])
def test_saved_vocabulary_keeps_its_repair_option(tmp_path, repair):
    Vocabulary(["café"], repair=repair).save(tmp_path / "v.json")
    ids = Vocabulary.load(tmp_path / "v.json").encode(["cafÃ©"], 1)
    assert ids.tolist() == [[2 if repair else 1]]


def test_format_2_loads_without_repair():
    vocabulary = Vocabulary.load(RELEASED_FIXTURES_DIRECTORY / "vocabulary.json")
    assert vocabulary.options["repair"] is False
