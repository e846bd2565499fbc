"""Fuzz the Python readers with atheris: `python fuzz/readers.py CORPUS -max_total_time=600`.

An input is one byte that picks a file, and then that file's content. Each is either refused with
the documented error, or works.
"""

import contextlib
import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tweetsent"]):
    import tweetsent

FIXTURE = Path(__file__).parents[1] / "tests" / "fixtures" / "released-0.1.0" / "knn"
FILES = ("config.json", "vocabulary.txt", "examples.json", "examples.index", "vocabulary.json")
TEXTS = ["lovely monday, zorblax!", "an AWFUL #day 😡", ""]


def check_input(directory: Path, originals: dict[str, bytes], data: bytes) -> None:
    name = FILES[sum(data[:1]) % len(FILES)]
    files = originals | {name: data[1:]}
    if name in (config := json.loads(originals["config.json"]))["sha256"]:
        # With a valid checksum, the damage reaches the code behind it.
        config["sha256"][name] = hashlib.sha256(files[name]).hexdigest()
        files["config.json"] = json.dumps(config).encode()
    for file_name, content in files.items():
        (directory / file_name).write_bytes(content)

    vocabulary = model = None
    if name == "vocabulary.json":
        with contextlib.suppress(ValueError):
            vocabulary = tweetsent.Vocabulary.load(directory / name)
        assert vocabulary is None or vocabulary.encode(TEXTS).max() < len(vocabulary)
    else:
        with contextlib.suppress(tweetsent.ModelFolderError):
            model = tweetsent.load(directory, device="cpu")
        # onnxruntime refuses an id past its table, with an error of its own.
        if model and files["vocabulary.txt"].count(b"\n") <= originals["vocabulary.txt"].count(
            b"\n"
        ):
            assert len(model.predict(TEXTS).to_arrow()) == len(TEXTS)
            if model.config.knn:
                model.neighbours(TEXTS[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory, corpus = (
            shutil.copytree(FIXTURE, Path(temporary_directory, "model")),
            Path(sys.argv[1]),
        )
        tweetsent.Vocabulary(["day", "lovely"], subwords=True).save(directory / "vocabulary.json")
        originals = {name: (directory / name).read_bytes() for name in FILES}
        corpus.mkdir(parents=True, exist_ok=True)
        for index, name in enumerate(FILES):
            (corpus / name).write_bytes(bytes([index]) + originals[name])
        atheris.Setup(sys.argv, lambda data: check_input(directory, originals, data))
        atheris.Fuzz()
