"""Word vector files, in each format that they are published in."""

import bz2
import gzip
import lzma
import zipfile
from compression import zstd

import numpy as np
import pytest

from tweetsent.vectors import read_vectors

ROWS = {"Good": [9, 9], "good": [1, 2], "good day": [8, 8], "Paris": [3, 4.5], "😂": [5, -6e-3]}
WORDS = ["paris", "good", "absent", "😂"]
EXPECTED = [[3, 4.5], [1, 2], [np.nan] * 2, [5, -6e-3]]
GLOVE = "".join(f"{word} {a} {b}\n" for word, (a, b) in ROWS.items()).encode()


def make_word2vec_binary(terminator):
    entries = (
        word.replace(" ", "_").encode() + b" " + np.float32(vector).tobytes() + terminator
        for word, vector in ROWS.items()
    )
    return b"5 2\n" + b"".join(entries)


FILES = {
    "glove": GLOVE,
    "header, BOM and CRLF": b"\xef\xbb\xbf5 2\r\n" + GLOVE.replace(b"\n", b" \r\n"),
    "tabs": GLOVE.replace(b"good day", b"good_day").replace(b" ", b"\t"),
    "binary": make_word2vec_binary(b"\n"),
    **{m.__name__: m.compress(make_word2vec_binary(b"")) for m in (gzip, bz2, lzma, zstd)},
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_rows(tmp_path, name):
    (tmp_path / "vectors").write_bytes(FILES[name])
    np.testing.assert_allclose(read_vectors(tmp_path / "vectors", WORDS), EXPECTED, rtol=1e-6)


def test_zip_archive_must_hold_one_file(tmp_path):
    path = tmp_path / "vectors.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("first.vec", b"5 2\n" + GLOVE)
    np.testing.assert_allclose(read_vectors(path, WORDS), EXPECTED, rtol=1e-6)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("second.vec", GLOVE)
    with pytest.raises(ValueError, match="holds 2 files"):
        read_vectors(path, WORDS)


INVALID_FILES = {
    "empty": (b"", "not a GloVe"),
    "csv": (b"text,label\nnice to see you,1\n", "not a GloVe"),
    "truncated text": (GLOVE[:-8], "entry 5 has 1 numbers"),
    "truncated binary": (make_word2vec_binary(b"\n")[:-4], "truncated"),
    "truncated xz": (lzma.compress(GLOVE)[:40], "ended before"),
    "corrupt bzip2": (bz2.compress(GLOVE)[:10] + bytes(100), "Invalid data"),
    "truncated zip": (b"PK\x03\x04" + bytes(40), "not a zip file"),
}


@pytest.mark.parametrize("name", INVALID_FILES)
def test_invalid_file_raises_an_error_that_names_the_cause(tmp_path, name):
    content, message = INVALID_FILES[name]
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(ValueError, match=f"Cannot read the word vectors in .*{message}"):
        read_vectors(tmp_path / "vectors", WORDS)


@pytest.mark.parametrize("min_n", [1, 3])
def test_fasttext_model_has_vectors_for_unknown_words(tmp_path, min_n):
    fasttext = pytest.importorskip("fasttext")
    (tmp_path / "corpus").write_text("good café day\n" * 500, "utf-8")
    # With fewer threads, fastText leaves part of its matrix uninitialized.
    model = fasttext.train_unsupervised(
        str(tmp_path / "corpus"), dim=8, bucket=500, minn=min_n, thread=11
    )
    model.save_model(str(tmp_path / "vectors.bin"))
    words = ["café", "goodish", "😂😂", "day"]
    expected = [model[word] for word in words]
    np.testing.assert_allclose(read_vectors(tmp_path / "vectors.bin", words), expected, atol=1e-6)


def test_published_files_are_read(data_directory):
    paths = list(data_directory.glob("vectors/*"))
    assert paths
    for path in paths:
        word, *numbers = path.read_text("utf-8").split("\n")[5].split()
        np.testing.assert_allclose(read_vectors(path, [word])[0], np.float32(numbers))
