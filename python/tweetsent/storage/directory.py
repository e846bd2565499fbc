"""The model directory: all that training hands to inference. It holds data only, never code."""

import functools
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from tweetsent.errors import ModelFolderError, NewerFormatError, UnknownModelError
from tweetsent.runtime.graphs import GRAPH_FILE, OnnxGraphs
from tweetsent.storage.config import ModelConfig, Precision
from tweetsent.storage.migration import migrate_format_2
from tweetsent.storage.model_card import render_model_card
from tweetsent.utils.records import convert_json
from tweetsent.utils.serialization import (
    DESERIALIZATION_ERRORS,
    describe_load_error,
    parse_document,
    serialize_document,
)
from tweetsent.utils.typing import ModelName

FORMAT, VERSION = "tweetsent model", 3
CONFIG_FILE, CARD_FILE, FLOAT_GRAPH_FILE = "config.json", "README.md", "float.onnx"
VOCABULARY_FILE, TOKENIZER_FILE = "vocabulary.txt", "tokenizer.json"
EXAMPLES_FILE, INDEX_FILE = "examples.json", "examples.index"
WEIGHTS_FILE, FORMAT_2_WEIGHTS_FILE = "weights.safetensors", "weights.npz"
TRAINING_RECORD_FILE = "training_record.msgpack"
CHECKSUMMED_FILES = (
    *(GRAPH_FILE, FLOAT_GRAPH_FILE, WEIGHTS_FILE, FORMAT_2_WEIGHTS_FILE),
    *(VOCABULARY_FILE, TOKENIZER_FILE, EXAMPLES_FILE, INDEX_FILE, TRAINING_RECORD_FILE),
)
BUNDLED_MODELS_DIRECTORY = Path(__file__).parents[1] / "models"


@functools.cache
def list_bundled_models() -> tuple[str, ...]:
    configs = BUNDLED_MODELS_DIRECTORY.glob(f"*/{CONFIG_FILE}")
    return tuple(sorted(config.parent.name for config in configs))


@functools.cache
def read_bundled_config(name: str) -> ModelConfig:
    """Return a bundled model's config without reading its weights."""
    content = (BUNDLED_MODELS_DIRECTORY / name / CONFIG_FILE).read_bytes()
    _, fields = parse_document(content, FORMAT, range(VERSION, VERSION + 1))
    del fields["sha256"]
    config: ModelConfig = convert_json(fields, ModelConfig)
    return config


def resolve_model_path(model: ModelName) -> Path:
    """Return the directory of a bundled name, or the given path. Nothing is ever downloaded."""
    if isinstance(model, str) and model in list_bundled_models():
        return BUNDLED_MODELS_DIRECTORY / model
    directory = Path(model).expanduser()
    if not any((directory / name).is_file() for name in (CONFIG_FILE, GRAPH_FILE)):
        raise UnknownModelError(
            f"model='{model}' is not a bundled model ({', '.join(list_bundled_models())}) "
            "or an existing model directory."
        )
    return directory


@dataclass(frozen=True)
class ModelArtifacts:
    """The content of a model directory, apart from its card."""

    config: ModelConfig
    files: Mapping[str, bytes]
    """By file name, from `CHECKSUMMED_FILES`."""

    @property
    def graphs(self) -> OnnxGraphs:
        is_int8 = self.config.precision == Precision.INT8
        return OnnxGraphs(self.files[GRAPH_FILE], self.files[FLOAT_GRAPH_FILE] if is_int8 else None)

    @classmethod
    def read(cls, directory: Path) -> Self:
        """Read a directory of format 2 or 3 and verify its checksums."""
        with translate_load_errors(directory):
            content = (directory / CONFIG_FILE).read_bytes()
            version, fields = parse_document(content, FORMAT, range(2, VERSION + 1))
            checksums = fields.pop("sha256")
            names = [name for name in CHECKSUMMED_FILES if name in checksums]
            files = {name: (directory / name).read_bytes() for name in names}
            for name, content in files.items():
                if _compute_checksum(content) != checksums[name]:
                    raise ValueError(f"{name} is damaged: it does not match its checksum.")
            if version == 2:
                fields = migrate_format_2(
                    fields,
                    files[GRAPH_FILE],
                    has_tokenizer=TOKENIZER_FILE in files,
                    has_float32_graph=FLOAT_GRAPH_FILE in files,
                )
            return cls(convert_json(fields, ModelConfig), files)

    def write(self, directory: Path) -> None:
        """Create `directory`. The caller makes that atomic with `write_atomically`."""
        directory.mkdir()
        for name, content in {**self.files, CONFIG_FILE: self._serialize_config()}.items():
            (directory / name).write_bytes(content)

    def write_card(self, directory: Path, name: str, body: str) -> None:
        (directory / CARD_FILE).write_bytes(render_model_card(name, self.config, body).encode())

    def compute_content_hash(self) -> str:
        """Return a SHA-256 that covers the config and every file."""
        return _compute_checksum(self._serialize_config())

    def _serialize_config(self) -> bytes:
        checksums = {name: _compute_checksum(self.files[name]) for name in sorted(self.files)}
        fields = asdict(self.config) | {"sha256": checksums}
        return serialize_document(FORMAT, VERSION, fields)


@contextmanager
def translate_load_errors(directory: Path) -> Iterator[None]:
    """Raise `ModelFolderError` for any error that invalid saved content causes in the block."""
    try:
        yield
    except NewerFormatError as error:
        raise ModelFolderError(f"Cannot load the model in {directory}: {error}") from None
    except (FileNotFoundError, *DESERIALIZATION_ERRORS) as error:
        raise ModelFolderError(
            f"Cannot load the model in {directory}: {describe_load_error(error)} "
            "Copy the directory again from its source, or train the model again."
        ) from error


def is_model_directory(directory: Path) -> bool:
    """A Hugging Face model has files of the same names, so this reads the config's format."""
    try:
        return bool(json.loads((directory / CONFIG_FILE).read_bytes())["format"] == FORMAT)
    except (OSError, *DESERIALIZATION_ERRORS):
        return False


def check_replaceable(directory: Path) -> None:
    """Refuse a target that holds anything but a model's own files, since saving replaces it."""
    if not directory.exists() or (directory.is_dir() and not any(directory.iterdir())):
        return
    model_files = {CONFIG_FILE, CARD_FILE, *CHECKSUMMED_FILES}
    if not (
        is_model_directory(directory) and {file.name for file in directory.iterdir()} <= model_files
    ):
        raise FileExistsError(
            f"{directory} holds something other than a model, which saving would delete. "
            "Choose a new or empty directory."
        )


def _compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
