"""The schedule, early stopping and checkpoints."""

import hashlib

import numpy as np
import pytest

from training import SMALL_CNN_ARGUMENTS, torch

# isort: split
from tweetsent.train import Schedule, fit, trainer
from tweetsent.train.checkpoint import Checkpoint
from tweetsent.train.config import InitializationKind
from tweetsent.train.networks.cnn import Cnn


@pytest.mark.parametrize("kind", InitializationKind)
def test_none_and_zero_both_select_the_automatic_values(kind):
    resolved = Schedule().resolve_defaults(20_000, kind)
    assert resolved == Schedule(0, 0, 0, steps=0).resolve_defaults(20_000, kind)
    assert (resolved.epochs, resolved.learning_rate) == (kind.epochs, kind.learning_rate)
    assert resolved.batch_size == min(100, kind.max_batch_size)


def test_negative_schedule_value_raises_an_error():
    with pytest.raises(ValueError, match="`rate` must be at least 0, got -1"):
        Schedule(rate=-1)


def test_learning_rate_warms_up_and_then_decays():
    schedule = Schedule(rate=2).resolve_defaults(100, InitializationKind.SCRATCH)
    rates = [schedule.compute_learning_rate(progress) for progress in (0, 0.03, 0.06, 0.53, 1)]
    assert rates == pytest.approx([0, 1, 2, 1, 0])


def test_early_stopping_keeps_the_best_weights(tmp_path):
    network, scores, biases = torch.nn.Linear(1, 1), iter([0.1, 0.5, 0.4, 0.3, 0.9]), []

    def compute_validation_score():
        biases.append(network.bias.item())
        return next(scores)

    step_count = trainer.run_training_loop(
        network,
        lambda batch: network.bias.sum(),
        np.ones(20),
        Schedule(9, 0.1, 1, patience=2).resolve_defaults(20, InitializationKind.SCRATCH),
        Checkpoint(tmp_path / "run.pt"),
        compute_validation_score=compute_validation_score,
    )
    assert (step_count, network.bias.item()) == (40, biases[1])


def test_checkpoint_format_is_stable(tmp_path):
    """A change to the hash or the keys would make every existing checkpoint unusable."""
    network, lengths = torch.nn.Linear(1, 1), np.ones(4, np.int64)
    schedule = Schedule(1, 3e-4, 32).resolve_defaults(4, InitializationKind.TRANSFORMER)
    checkpoint = Checkpoint(tmp_path / "run.pt")
    trainer.run_training_loop(network, lambda _: network.bias.sum(), lengths, schedule, checkpoint)
    state = torch.load(checkpoint.path, weights_only=True)
    hashed_text = (
        f"{network}Schedule(epochs=1, rate=0.0003, batch_size=32, weight_decay=0.01, steps=0, "
        "constant=False, patience=6)0"
    )
    assert state["run"] == hashlib.sha256(hashed_text.encode() + lengths.tobytes()).hexdigest()
    assert list(state) == ["network", "optimiser", "rng", "gpu_rng", "progress", "run"]
    assert list(state["progress"]) == ["step", "best", "best_weights", "checks_since_best"]


def test_checkpoint_path_can_be_in_the_home_directory(labeled_texts, home_directory):
    arguments = SMALL_CNN_ARGUMENTS | {"schedule": Schedule(1)}
    fit(*labeled_texts, "~/model", checkpoint="~/run.pt", **arguments)
    assert sorted(path.name for path in home_directory.iterdir()) == ["model", "run.pt"]


def test_resumed_run_equals_an_uninterrupted_one(labeled_texts, tmp_path, monkeypatch):
    arguments = SMALL_CNN_ARGUMENTS | {"schedule": Schedule(2, 1e-2, 60)}
    expected = fit(*labeled_texts, tmp_path / "uninterrupted", **arguments)
    forward, training_flags, messages = Cnn.forward, [], []

    def interrupt_seventh_call(self, ids):
        training_flags.append(self.training)
        if len(training_flags) == 7:
            raise KeyboardInterrupt
        return forward(self, ids)

    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(Cnn, "forward", interrupt_seventh_call)
    arguments |= {"out": tmp_path / "resumed", "checkpoint": tmp_path / "run.pt"}
    with pytest.raises(KeyboardInterrupt):
        fit(*labeled_texts, **arguments)
    resumed = fit(*labeled_texts, **arguments, say=messages.append)
    assert (sum(training_flags), messages) == (10 + 1, ["Resuming from step 6 of 10."])
    assert resumed.artifacts.files == expected.artifacts.files
    with pytest.raises(ValueError, match="another run"):
        fit(labeled_texts[0], labeled_texts[1][::-1], **arguments)
