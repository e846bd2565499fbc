"""Builds a `Model`. Its encoder, backend and classifier are chosen here, once, from the config."""

import functools
import pickle
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tweetsent.errors import InputError
from tweetsent.inference.backends import Backend, KernelBackend, OnnxBackend
from tweetsent.inference.classifiers import LogitsClassifier
from tweetsent.inference.embedding import Embedder
from tweetsent.inference.encoder_files import restore_encoder
from tweetsent.inference.model import KnnModel, LoadOptions, Model
from tweetsent.runtime.device import AUTO, CPU, parse_device_index
from tweetsent.runtime.session import open_session
from tweetsent.storage.config import DEFAULT_TASK, Architecture
from tweetsent.storage.directory import (
    BUNDLED_MODELS_DIRECTORY,
    CONFIG_FILE,
    ModelArtifacts,
    list_bundled_models,
    read_bundled_config,
    resolve_model_path,
    translate_load_errors,
)
from tweetsent.text.encoders import Encoder, WordEncoder
from tweetsent.text.vocabulary import Vocabulary
from tweetsent.utils.typing import ModelName
from tweetsent.utils.validation import validate_integer

DEFAULT_MODEL = "cnn"
ARCHITECTURES_BY_SPEED = (Architecture.CNN, Architecture.RECURRENT, Architecture.TRANSFORMER)


def load(model: ModelName = "cnn", *, device: str = "auto", threads: int | None = None) -> Model:
    """Open a model. Nothing is downloaded.

    Args:
        model: A bundled name, or the path of a model directory.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: The maximum number of threads in a call; by default every allowed core.

    Returns:
        The loaded model.

    Raises:
        UnknownModelError: `model` is neither a bundled name nor a model directory.
        ModelFolderError: The directory is damaged, or was saved by a later release.
        DeviceError: The named GPU cannot run the model.
    """
    parse_device_index(device)
    threads = None if threads is None else validate_integer("threads", threads)
    directory = resolve_model_path(model)
    name = directory.name if directory.parent == BUNDLED_MODELS_DIRECTORY else None
    artifacts = ModelArtifacts.read(directory)
    with translate_load_errors(directory):
        return build_model(artifacts, device, threads, name)


def build_model(
    artifacts: ModelArtifacts,
    device: str = AUTO,
    threads: int | None = None,
    bundled_name: str | None = None,
) -> Model:
    """Return a model for artifacts in memory. Raises `ValueError` if they are inconsistent."""
    config, encoder = artifacts.config, restore_encoder(artifacts)
    backend = _open_backend(artifacts, encoder, device)
    lexical_weight = config.knn.lexical_weight if config.knn else 0
    embedder = Embedder(backend, encoder.vocabulary or Vocabulary([]), lexical_weight)
    parts = artifacts, encoder, backend, embedder
    options = LoadOptions(device, threads, bundled_name, _load_cached)
    if config.knn:
        from tweetsent.inference.neighbors import KnnClassifier

        classifier = KnnClassifier(config.knn, config.default_task, artifacts.files, embedder)
        return KnnModel(*parts, classifier, options)
    kernel = backend.kernel if isinstance(backend, KernelBackend) else None
    return Model(*parts, LogitsClassifier(config, backend), options, kernel)


def remove_language_check(model: Model) -> Model:
    """Return `model`, or a copy of it, that answers texts in any language."""
    if model.languages is None:
        return model
    config = replace(model.config, languages=None)
    return build_model(replace(model.artifacts, config=config), model.device, model.threads)


def get_or_load_model(
    model: Model | ModelName, device: str = AUTO, threads: int | None = None
) -> Model:
    """Return the model that a one-line call names, from a cache if it was loaded before."""
    if isinstance(model, Model):
        if (device, threads) != (AUTO, None):
            raise ValueError("A loaded model has its device and threads: pass them to `load`.")
        return model
    if model in list_bundled_models():
        return _load_bundled_cached(model, device, threads)
    # The config has the checksums, so a directory that was trained again is loaded again.
    path = resolve_model_path(model) / CONFIG_FILE
    config = path.read_bytes() if path.exists() else None
    return _load_directory_cached(path.parent, device, threads, config)


def select_model(
    model: Model | ModelName | None,
    tasks: Sequence[str | None] = (),
    *,
    has_target: bool = False,
    device: str = AUTO,
    threads: int | None = None,
) -> Model:
    """Return `model` or, for `None`, the fastest bundled model that has all `tasks` and, with
    `has_target`, takes a target for one of them."""
    if model is None:
        names = tuple(task or DEFAULT_TASK for task in tasks) or (DEFAULT_TASK,)
        model = _find_fastest_bundled_model(names, has_target)
    return get_or_load_model(model, device, threads)


def _find_fastest_bundled_model(tasks: tuple[str, ...], has_target: bool) -> str:
    if tasks == (DEFAULT_TASK,) and not has_target:
        return DEFAULT_MODEL
    configs = {name: read_bundled_config(name) for name in list_bundled_models()}
    for name in sorted(
        configs, key=lambda n: ARCHITECTURES_BY_SPEED.index(configs[n].architecture)
    ):
        takes_target = not set(tasks).isdisjoint(configs[name].target_tasks)
        if set(tasks) <= set(configs[name].tasks) and (takes_target or not has_target):
            return name
    known_tasks = dict.fromkeys(task for config in configs.values() for task in config.tasks)
    if unknown_tasks := [task for task in tasks if task not in known_tasks]:
        raise InputError(
            f"No bundled model has the `task` {unknown_tasks[0]!r}. They have "
            f"{', '.join(known_tasks)}. Name a model that has it with `model`."
        )
    ability = "takes a `target` for" if has_target else "has all the tasks"
    raise InputError(
        f"No bundled model {ability} {', '.join(tasks)}. Name a model that does with `model`."
    )


def _open_backend(artifacts: ModelArtifacts, encoder: Encoder, device: str) -> Backend:
    """With "auto" a CNN stays on the CPU: its kernel costs less than encoding the text does."""
    config = artifacts.config
    is_plain_cnn = config.architecture == Architecture.CNN and not config.inputs.feature_count
    if is_plain_cnn and isinstance(encoder, WordEncoder) and device in (AUTO, CPU):
        return KernelBackend(config, encoder, artifacts.graphs.default_graph)
    return OnnxBackend(config, encoder, open_session(artifacts.graphs, device))


def _load_cached(source: str | bytes, device: str, threads: int | None) -> Model:
    """A cluster sends the pickled model with every task, and a worker opens it only once."""
    if isinstance(source, str):
        return _load_bundled_cached(source, device, threads)
    return _load_artifacts_cached(source, device, threads)


@functools.lru_cache(maxsize=8)
def _load_bundled_cached(name: str, device: str, threads: int | None) -> Model:
    return load(name, device=device, threads=threads)


@functools.lru_cache(maxsize=2)
def _load_directory_cached(
    directory: Path, device: str, threads: int | None, config: bytes | None
) -> Model:
    return load(directory, device=device, threads=threads)


@functools.lru_cache(maxsize=2)
def _load_artifacts_cached(pickled_artifacts: bytes, device: str, threads: int | None) -> Model:
    return build_model(pickle.loads(pickled_artifacts), device, threads)
