"""Threads that Ctrl-C cannot hang.

In Python 3.14, a KeyboardInterrupt just after `with lock:` leaves the lock held. So the main
thread, which receives it, must take none. That rules out `concurrent.futures` and `queue.Queue`.
"""

import atexit
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, nullcontext
from queue import SimpleQueue

from tweetsent import _core

type _ResultQueue[T] = SimpleQueue[T | BaseException]


def map_in_threads[Item, T](
    function: Callable[[Item], T], items: Iterable[Item], *, threads: int, prefetch_count: int
) -> Generator[T]:
    """`map` on threads. It reads only `prefetch_count` items ahead, so memory stays flat."""
    pool = _ThreadPool(function, threads)
    # A traceback can keep this generator open, and no model may still run as Python shuts down.
    atexit.register(stop := pool.stop)
    try:
        # With the loop written here, Python 3.14 would leave its jump back outside the `try`.
        yield from pool.map(items, prefetch_count)
    finally:
        stop()
        atexit.unregister(stop)


class _ThreadPool[Item, T]:
    def __init__(self, function: Callable[[Item], T], threads: int) -> None:
        self._function, self._max_thread_count, self._stopped = function, threads, False
        self._jobs: SimpleQueue[tuple[Item, _ResultQueue[T]] | None] = SimpleQueue()
        self._workers: list[threading.Thread] = []

    def map(self, items: Iterable[Item], prefetch_count: int) -> Generator[T]:
        result_queues: deque[_ResultQueue[T]] = deque()
        for item in items:
            result_queues.append(SimpleQueue())
            self._jobs.put((item, result_queues[-1]))
            if len(self._workers) < self._max_thread_count:
                worker = threading.Thread(target=self._run_worker, name="tweetsent", daemon=True)
                worker.start()
                self._workers.append(worker)
            if len(result_queues) > prefetch_count:
                yield _get_result(result_queues.popleft())
        while result_queues:
            yield _get_result(result_queues.popleft())

    def stop(self) -> None:
        """Wait for the function that has started, and drop the rest."""
        self._stopped = True
        self._jobs.put(None)
        for worker in self._workers:
            worker.join()

    def _run_worker(self) -> None:
        while (job := self._jobs.get()) and not self._stopped:
            try:
                job[1].put(self._function(job[0]))
            except BaseException as error:
                job[1].put(error)
        self._jobs.put(None)


def _get_result[T](result_queue: _ResultQueue[T]) -> T:
    if isinstance(result := result_queue.get(), BaseException):
        raise result
    return result


def lock_unless_main_thread(lock: AbstractContextManager[bool]) -> AbstractContextManager[object]:
    """Return `lock` on worker threads, and a no-op on the main thread, where a `KeyboardInterrupt`
    could leave it acquired. Use it for throttling only, never for mutual exclusion."""
    return nullcontext() if threading.current_thread() is threading.main_thread() else lock


def get_default_thread_count() -> int:
    """Spark, Dask and joblib tell each worker its share of the cores through OMP_NUM_THREADS."""
    cores, share = _core.allowed_cores(), os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(share) or cores) if share.isdecimal() else cores
