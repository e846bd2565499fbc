"""`Batcher`: runs one model on a thread of its own. Requests that arrive while it is busy form the
next batch, so none waits for a timer, and each gets its own result or its own error."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue

import numpy as np

from tweetsent.inference.model import Model
from tweetsent.runtime.device import CPU
from tweetsent.server.schemas import PredictRequest
from tweetsent.server.tasks import ServedTask
from tweetsent.storage.config import Architecture
from tweetsent.text.targets import collect_targets

# A batch's first request waits for its last, so a slow model gets smaller batches.
MAX_BATCH_TEXTS, MAX_CPU_TRANSFORMER_BATCH_TEXTS = 16_384, 256


@dataclass(slots=True, eq=False)
class Job:
    """A request whose features have one row for each text."""

    task: ServedTask
    request: PredictRequest
    response: asyncio.Future[bytes]
    is_abandoned: bool = False
    """Whether the client has disconnected. Such a job gets an empty response, without scoring."""


class Batcher:
    """`on_batch` receives each batch's text count."""

    def __init__(self, model: Model, on_batch: Callable[[int], None]) -> None:
        self._model, self._on_batch = model, on_batch
        is_slow = model.config.architecture == Architecture.TRANSFORMER and model.device == CPU
        self._max_texts = MAX_CPU_TRANSFORMER_BATCH_TEXTS if is_slow else MAX_BATCH_TEXTS
        self._inbox: SimpleQueue[Job | None] = SimpleQueue()
        self._thread: threading.Thread | None = None

    def submit(self, job: Job) -> None:
        """Queue `job`. Call this on the event loop."""
        # Started late, so that it works after a fork and in an application with no lifespan.
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="tweetsent-batch", daemon=True)
            self._thread.start()
        self._inbox.put(job)

    def stop(self) -> None:
        """Wait for the running batch, and drop the queued jobs."""
        if self._thread:
            self._inbox.put(None)
            self._thread.join()
            self._thread = None

    def _run(self) -> None:
        waiting: deque[Job] = deque()
        while True:
            while not (waiting and self._inbox.empty()):
                if (job := self._inbox.get()) is None:
                    return
                waiting.append(job)
            self._run_batch(self._take_batch(waiting))

    def _take_batch(self, waiting: deque[Job]) -> list[Job]:
        """Remove the oldest job, and as many later ones of the same task as fit."""
        batch: list[Job] = []
        task, text_count = waiting[0].task, 0
        for _ in range(len(waiting)):
            job = waiting.popleft()
            new_count = text_count + len(job.request.texts)
            if job.is_abandoned:
                _resolve(job, b"")
            elif job.task is task and (new_count <= self._max_texts or not batch):
                batch.append(job)
                text_count = new_count
            else:
                waiting.append(job)
        return batch

    def _run_batch(self, jobs: list[Job]) -> None:
        if not jobs:
            return
        try:
            responses = self._predict(jobs)
        except BaseException as error:  # A Rust panic is no `Exception`.
            if len(jobs) == 1:
                return _resolve(jobs[0], error)
            # One request's invalid input must not fail the others.
            for job in jobs:
                self._run_batch([job])
        else:
            for job, response in zip(jobs, responses, strict=True):
                _resolve(job, response)

    def _predict(self, jobs: list[Job]) -> list[bytes]:
        task, requests = jobs[0].task, [job.request for job in jobs]
        texts: list[str | None] = []
        targets: list[str] = []
        features: list[list[float | None]] = []
        for request in requests:
            texts += request.texts
            if request.target is not None:
                targets += collect_targets(request.target, len(request.texts))
            features += request.features or ()
        predictions = self._model.predict(
            texts,
            task=task.name,
            target=targets if task.with_target else None,
            features=np.array(features, np.float32) if features else None,
        )
        self._on_batch(len(texts))
        probabilities = predictions.probabilities
        reasons, languages = predictions.reason_codes, predictions.language_codes
        responses, start = [], 0
        for request in requests:
            rows = slice(start, start + len(request.texts))
            responses.append(
                task.encoder.encode(
                    probabilities[rows], reasons[rows], languages[rows], request.min_confidence
                )
            )
            start = rows.stop
        return responses


def _resolve(job: Job, result: bytes | BaseException) -> None:
    future = job.response

    def set_result() -> None:
        if future.cancelled():
            return
        if isinstance(result, BaseException):
            future.set_exception(result)
        else:
            future.set_result(result)

    future.get_loop().call_soon_threadsafe(set_result)
