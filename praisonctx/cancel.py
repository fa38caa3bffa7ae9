"""Stopping work that runs on other threads."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context

from praisonctx.errors import Interrupted

_TIME_TO_TIDY_UP = 0.6  # seconds in which a cancelled job can end its processes


class CancelToken:
    """A flag that any thread can set, once, to stop work. Blocking code registers a callback that wakes it."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._lock = threading.RLock()
        self._callbacks: list[Callable[[], object]] = []

    @property
    def cancelled(self) -> bool:
        return self._event.is_set()

    def cancel(self) -> None:
        with self._lock:
            self._event.set()
            while self._callbacks:
                wake = self._callbacks.pop()
                wake()

    def check(self) -> None:
        """Raise Interrupted if the token is cancelled."""
        if self.cancelled:
            raise Interrupted("Interrupted.")

    def sleep(self, seconds: float) -> None:
        """Wait for `seconds`, or raise Interrupted as soon as the token is cancelled."""
        self._event.wait(seconds)
        self.check()

    @contextmanager
    def on_cancel(self, wake: Callable[[], object]) -> Iterator[None]:
        """Call `wake`, which must not block, if the token is cancelled inside the block."""
        with self._lock:
            self.check()
            self._callbacks.append(wake)
        try:
            yield
        finally:
            with self._lock:
                if wake in self._callbacks:
                    self._callbacks.remove(wake)


def in_background[Result](job: Callable[[], Result]) -> Callable[[], Result]:
    """Start a short job on a thread, and return a function that waits for its result or raises its exception."""
    results: list[Result] = []
    errors: list[Exception] = []

    def work() -> None:
        try:
            results.append(job())
        except Exception as error:
            errors.append(error)

    def wait() -> Result:
        thread.join()
        if errors:
            raise errors[0]
        return results[0]

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return wait


def in_parallel[Result](jobs: Sequence[Callable[[], Result]], cancel: CancelToken, limit: int = 8) -> Iterator[Result]:
    """Run the jobs on up to `limit` threads, and yield their results in order.

    A job's exception is raised in its turn. Cancelling returns promptly, even from a job that ignores the token.
    """
    waiting = deque(enumerate(jobs))
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    changed = threading.Condition()

    def work() -> None:
        while not cancel.cancelled:
            try:
                index, job = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = job()
            except BaseException as error:
                errors[index] = error
            wake()

    def wake() -> None:
        with changed:
            changed.notify()

    def wait_for(index: int) -> Result:
        with changed:
            while index not in results and index not in errors:
                cancel.check()
                changed.wait()
        if index in errors:
            raise errors.pop(index)
        return results.pop(index)

    workers = [threading.Thread(target=copy_context().run, args=(work,), daemon=True) for _ in jobs[:limit]]
    try:
        with cancel.on_cancel(wake):
            for worker in workers:
                worker.start()
            for index in range(len(jobs)):
                yield wait_for(index)
    except KeyboardInterrupt, Interrupted:
        cancel.cancel()
        _join_all(workers, _TIME_TO_TIDY_UP)
        raise
    finally:
        waiting.clear()


def _join_all(threads: list[threading.Thread], timeout: float) -> None:
    """Wait for the threads to end, for at most `timeout` seconds in all."""
    deadline = time.monotonic() + timeout
    for thread in threads:
        if thread.is_alive():  # one that was never started cannot be joined
            thread.join(max(deadline - time.monotonic(), 0))
