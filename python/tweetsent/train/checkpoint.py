"""Saves and restores the state of a training run, so that a resumed run equals an unbroken one.

The state's keys, the fields of `Progress` and the inputs of the run hash are the file's format.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch

from tweetsent.errors import InputError
from tweetsent.train.config import ResolvedSchedule
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.typing import Array


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    hashed_arrays: Sequence[Array] = ()
    """Only a run with the same arrays, network, schedule, seed and row lengths resumes the file."""
    is_temporary: bool = False
    """Whether a file from another run is overwritten, rather than refused."""


@dataclass
class Progress:
    step: int = 0
    best: float = -math.inf
    """The best validation score so far."""
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)
    checks_since_best: int = 0


def get_default_checkpoint_path(output_directory: Path) -> Path:
    return output_directory.with_name(f".{output_directory.name}.checkpoint")


def compute_run_hash(
    network: torch.nn.Module, schedule: ResolvedSchedule, seed: int, arrays: Sequence[Array]
) -> str:
    digest = hashlib.sha256(f"{network}{schedule}{seed}".encode())
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class CheckpointStore:
    """The checkpoint file of one run."""

    checkpoint: Checkpoint
    run_hash: str
    network: torch.nn.Module
    optimizer: torch.optim.Optimizer

    def restore_state(self) -> Progress:
        """Load the network, the optimizer and the random state, if this run has saved them."""
        path = self.checkpoint.path
        if not path.exists():
            return Progress()
        state = torch.load(path, "cpu", weights_only=True)
        if state["run"] != self.run_hash:
            if self.checkpoint.is_temporary:
                return Progress()
            raise InputError(
                f"The checkpoint {path} is from another run: the network, schedule, seed or data "
                "differ. Delete it, or pass another path as `checkpoint`."
            )
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimiser"])
        torch.set_rng_state(state["rng"])
        if state["gpu_rng"] is not None and self._device.type == "cuda":
            torch.cuda.set_rng_state(state["gpu_rng"], self._device)
        return Progress(**state["progress"])

    def save_state(self, progress: Progress) -> None:
        is_on_gpu = self._device.type == "cuda"
        state = {
            "network": self.network.state_dict(),
            "optimiser": self.optimizer.state_dict(),
            "rng": torch.get_rng_state(),
            "gpu_rng": torch.cuda.get_rng_state(self._device) if is_on_gpu else None,
            "progress": vars(progress),
            "run": self.run_hash,
        }
        with write_atomically(self.checkpoint.path) as temporary_path:
            torch.save(state, temporary_path)

    @property
    def _device(self) -> torch.device:
        return next(self.network.parameters()).device
