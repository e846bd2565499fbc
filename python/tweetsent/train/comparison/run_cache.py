"""Records the finished runs of a comparison, so that a resumed one does not repeat them."""

import hashlib
import json
import time
from collections.abc import Mapping, Set
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tweetsent.inference.model import Model
from tweetsent.train.checkpoint import get_default_checkpoint_path
from tweetsent.train.dataset import Dataset
from tweetsent.train.fit import fit, load_trained_model
from tweetsent.utils.atomic_write import write_atomically


class RunCache:
    def __init__(self, dataset: Dataset, *, show_progress: bool) -> None:
        self._examples = dataset.texts, dataset.labels
        self._dataset_hash = _compute_hash(self._examples)
        # `fit` draws its progress bar only if it has a callback. Its messages are not shown.
        self._log_callback = (lambda _: None) if show_progress else None
        self._state_paths: list[Path] = []

    def get_or_fit_model(
        self, model_directory: Path, arguments: Mapping[str, Any]
    ) -> tuple[Model, float]:
        """Return the model and its training time in seconds, including interrupted attempts."""
        run_hash = _compute_hash([self._dataset_hash, _stringify_keys(arguments)])
        state_path = model_directory.with_name(f".{model_directory.name}.json")
        checkpoint_path = get_default_checkpoint_path(model_directory)
        self._state_paths.append(state_path)

        state, seconds = json.loads(state_path.read_bytes()) if state_path.exists() else {}, 0.0
        if state.get("run") == run_hash:
            if state["done"] and model_directory.exists():
                device = arguments.get("device", "auto")
                return load_trained_model(model_directory, device), state["seconds"]
            if checkpoint_path.exists():
                elapsed = checkpoint_path.stat().st_mtime - state_path.stat().st_mtime
                seconds = state["seconds"] + max(0, elapsed)
        _write_state(state_path, run=run_hash, seconds=seconds, done=False)
        start_time = time.perf_counter()
        model = fit(*self._examples, model_directory, **{**arguments, "say": self._log_callback})
        seconds += time.perf_counter() - start_time
        _write_state(state_path, run=run_hash, seconds=seconds, done=True)
        return model, seconds

    def clear(self) -> None:
        """Delete the records. A finished comparison is not reused: its input files may change."""
        for path in self._state_paths:
            path.unlink(missing_ok=True)


def _compute_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=_to_json_value).encode()).hexdigest()


def _write_state(path: Path, **state: object) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(state))


def _stringify_keys(value: object) -> object:
    """`json` rejects NumPy integers as keys, and `balance` may have them."""
    if isinstance(value, Mapping):
        return {str(key): _stringify_keys(item) for key, item in value.items()}
    return value


def _to_json_value(value: Any) -> object:
    """A value of an unknown type becomes a timestamp, so its run never matches a recorded one."""
    if isinstance(value, Set):
        return sorted(value)
    if isinstance(value, np.ndarray):
        return value.tolist()
    return repr(value) if is_dataclass(value) or isinstance(value, Path) else time.time_ns()
