import itertools
import random
import signal
import subprocess
import sys
import threading

import pytest

from tweetsent.utils.parallel import lock_unless_main_thread, map_in_threads

needs_timer = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs setitimer")


@pytest.fixture
def schedule_interrupt():
    """Starts a timer whose signal does what Ctrl-C does, at any instruction."""
    rng, previous_handler = (
        random.Random(0),
        signal.signal(signal.SIGALRM, signal.default_int_handler),
    )
    yield lambda: signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, 3e-4))
    signal.signal(signal.SIGALRM, previous_handler)


def test_results_keep_their_order_and_an_error_is_raised_at_its_index():
    results = map_in_threads(lambda n: 60 // n, [6, 5, 4, 3, 0, 1], threads=3, prefetch_count=4)
    assert list(itertools.islice(results, 4)) == [10, 12, 15, 20]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert "tweetsent" not in {thread.name for thread in threading.enumerate()}


@needs_timer
def test_ctrl_c_at_any_moment_leaves_no_thread(schedule_interrupt):
    def items():
        yield from range(2)
        schedule_interrupt()
        yield from itertools.count()

    for _ in range(1000):
        with pytest.raises(KeyboardInterrupt):
            list(map_in_threads(abs, items(), threads=2, prefetch_count=50))
    assert "tweetsent" not in {thread.name for thread in threading.enumerate()}


@needs_timer
def test_keyboard_interrupt_releases_lock(schedule_interrupt):
    lock = threading.Lock()

    def acquire_repeatedly():
        schedule_interrupt()
        while True:
            with lock_unless_main_thread(lock):
                pass

    for _ in range(200):
        with pytest.raises(KeyboardInterrupt):
            acquire_repeatedly()
        assert not lock.locked()


def test_worker_threads_acquire_the_lock():
    lock = threading.Lock()

    def is_locked(_):
        with lock_unless_main_thread(lock):
            return lock.locked()

    assert list(map_in_threads(is_locked, [0], threads=1, prefetch_count=0)) == [True]


def test_python_waits_for_the_work_of_an_abandoned_call_but_starts_no_more():
    program = """
import time
from tweetsent.utils.parallel import map_in_threads
def work(n):
    started.append(n)
    time.sleep(n / 2)
    print(n)
started = []
results = map_in_threads(work, range(9), threads=1, prefetch_count=5)
next(results)
while 1 not in started:
    time.sleep(0.001)
"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (process.stdout.split(), process.stderr, process.returncode) == ([b"0", b"1"], b"", 0)
