"""The training loop that every network shares, and the device that it runs on."""

import copy
import logging
import math
import time
from collections.abc import Callable, Iterator
from itertools import count, islice

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from tweetsent.errors import DeviceError, InputError
from tweetsent.runtime.device import AUTO, parse_device_index
from tweetsent.train.checkpoint import Checkpoint, CheckpointStore, Progress, compute_run_hash
from tweetsent.train.config import ResolvedSchedule
from tweetsent.utils.typing import Indices

type LogCallback = Callable[[str], object]

logger = logging.getLogger("tweetsent.train")

CHECKPOINT_INTERVAL_SECONDS = 120.0
MIN_EVALUATION_INTERVAL_STEPS = 10
MAX_GRADIENT_NORM = 1.0
MAX_LENGTH_JITTER = 4


def resolve_torch_device(device: str) -> torch.device:
    """Return the PyTorch device for a `device` argument. A named GPU is used, or it raises."""
    index = parse_device_index(device)
    if index is not None and torch.cuda.is_available() and index < torch.cuda.device_count():
        return torch.device("cuda", index)
    if index is not None and device != AUTO:
        raise DeviceError(
            f"PyTorch {torch.__version__} cannot use {device}. Check that nvidia-smi lists the "
            "GPU, and install a CUDA build of PyTorch."
        )
    return torch.device("cpu")


def has_native_bfloat16(device: torch.device) -> bool:
    """bfloat16 is faster than float32 in hardware, and ten times slower when it is emulated."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


def make_length_batches(
    lengths: NDArray[np.integer], batch_size: int, rng: np.random.Generator | None = None
) -> list[Indices]:
    """Return row indices in batches of similar length, shuffled if `rng` is given."""
    # Jitter mixes neighboring lengths, so that the batches differ between epochs.
    keys = lengths if rng is None else lengths + rng.uniform(0, MAX_LENGTH_JITTER, len(lengths))
    batches = np.split(np.argsort(keys, kind="stable"), range(batch_size, len(lengths), batch_size))
    return batches if rng is None else [batches[index] for index in rng.permutation(len(batches))]


def run_training_loop(
    network: torch.nn.Module,
    compute_loss: Callable[[Indices], torch.Tensor],
    lengths: NDArray[np.integer],
    schedule: ResolvedSchedule,
    checkpoint: Checkpoint,
    *,
    seed: int = 0,
    compute_validation_score: Callable[[], float] | None = None,
    log_callback: LogCallback | None = None,
) -> int:
    """Minimize a loss with AdamW, and leave `network` in evaluation mode.

    Args:
        network: The module whose parameters are trained.
        compute_loss: Returns the loss for the row indices of a batch.
        lengths: The length of each row, by which rows are batched.
        schedule: The optimizer's settings.
        checkpoint: The file to resume from and to save in.
        seed: The seed of the batch order.
        compute_validation_score: Called twice in each epoch if the schedule has early stopping.
            The weights with the highest score are kept.
        log_callback: Receives status messages. With one, a terminal also gets a progress bar.

    Returns:
        The number of steps taken, including those before a resumption.

    Raises:
        InputError: The loss is not finite, or the checkpoint is from another run.
    """
    steps_per_epoch = math.ceil(len(lengths) / schedule.batch_size)
    step_count = schedule.step_count or schedule.epochs * steps_per_epoch
    evaluation_interval = max(steps_per_epoch // 2, MIN_EVALUATION_INTERVAL_STEPS)
    max_checks_since_best = schedule.early_stopping_evaluations or math.inf
    if not schedule.early_stopping_evaluations:
        compute_validation_score = None
    optimizer = torch.optim.AdamW(
        network.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    run_hash = compute_run_hash(network, schedule, seed, [lengths, *checkpoint.hashed_arrays])
    store = CheckpointStore(checkpoint, run_hash, network, optimizer)
    progress = store.restore_state()
    if progress.step:
        (log_callback or logger.info)(f"Resuming from step {progress.step:,} of {step_count:,}.")

    last_save_time, losses = time.monotonic(), []
    batches = islice(_iterate_batches(lengths, schedule.batch_size, seed), progress.step, None)
    network.train()
    # With `disable=None`, tqdm draws only on a terminal.
    with tqdm(
        total=step_count,
        initial=progress.step,
        unit=" steps",
        leave=False,
        disable=None if log_callback else True,
    ) as progress_bar:
        while progress.step < step_count and progress.checks_since_best < max_checks_since_best:
            learning_rate = schedule.compute_learning_rate((progress.step + 0.5) / step_count)
            losses.append(
                _take_step(network, optimizer, compute_loss(next(batches)), learning_rate)
            )
            if not math.isfinite(losses[-1]):
                raise InputError(
                    f"The loss became {losses[-1]} at step {progress.step + 1:,}. "
                    f"Lower the learning rate, `rate={schedule.learning_rate}`."
                )
            progress.step += 1
            progress_bar.update()

            is_last = progress.step == step_count
            if compute_validation_score and (is_last or progress.step % evaluation_interval == 0):
                _update_best_weights(network, compute_validation_score, progress)
                progress_bar.set_postfix_str(f"best {progress.best:.1%}")
            if is_last or time.monotonic() - last_save_time > CHECKPOINT_INTERVAL_SECONDS:
                logger.info("step %d of %d, loss %.4f", progress.step, step_count, np.mean(losses))
                last_save_time, losses = time.monotonic(), []
                store.save_state(progress)
    if progress.best_weights:
        network.load_state_dict(progress.best_weights)
    network.eval()
    return progress.step


def _iterate_batches(lengths: NDArray[np.integer], batch_size: int, seed: int) -> Iterator[Indices]:
    rng = np.random.default_rng(seed)
    return (batch for _ in count() for batch in make_length_batches(lengths, batch_size, rng))


def _take_step(
    network: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    loss: torch.Tensor,
    learning_rate: float,
) -> float:
    for group in optimizer.param_groups:
        group["lr"] = learning_rate
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
    optimizer.step()
    optimizer.zero_grad()
    return loss.item()


def _update_best_weights(
    network: torch.nn.Module, compute_validation_score: Callable[[], float], progress: Progress
) -> None:
    network.eval()
    with torch.no_grad():
        score = compute_validation_score()
    network.train()
    progress.checks_since_best += 1
    # A tie goes to the later weights, which have the lower training loss.
    if score >= progress.best:
        progress.best, progress.checks_since_best = score, 0
        progress.best_weights = copy.deepcopy(network.state_dict())
