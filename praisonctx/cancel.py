"""Stopping work that runs on other threads."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from praisonctx.errors import Interrupted

Result = TypeVar("Result")
_TIME_TO_TIDY_UP = 0.6  # seconds in which a cancelled job can end its processes


class CancelToken:
    """Cancelled once, from any thread. Blocking code registers a callback that wakes it."""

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
                self._callbacks.pop()()

    def check(self) -> None:
        if self.cancelled:
            raise Interrupted("Interrupted.")

    def sleep(self, seconds: float) -> None:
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


def in_parallel(jobs: Sequence[Callable[[], Result]], cancel: CancelToken, limit: int = 8) -> Iterator[Result]:
    """The jobs' results, in order. Cancelling returns promptly, even from a job that ignores the token."""
    waiting = deque(enumerate(jobs))
    outcomes: dict[int, tuple[Result] | BaseException] = {}
    changed = threading.Condition()

    def work() -> None:
        with suppress(IndexError):
            while not cancel.cancelled:
                at, job = waiting.popleft()
                try:
                    outcomes[at] = (job(),)
                except BaseException as error:
                    outcomes[at] = error
                wake()

    def wake() -> None:
        with changed:
            changed.notify()

    workers = [threading.Thread(target=work, daemon=True) for _ in jobs[:limit]]
    try:
        with cancel.on_cancel(wake):
            for worker in workers:
                worker.start()
            for at in range(len(jobs)):
                with changed:
                    while at not in outcomes:
                        cancel.check()
                        changed.wait()
                if isinstance(outcome := outcomes.pop(at), BaseException):
                    raise outcome
                yield outcome[0]
    except (KeyboardInterrupt, Interrupted):
        cancel.cancel()
        deadline = time.monotonic() + _TIME_TO_TIDY_UP
        for worker in filter(threading.Thread.is_alive, workers):
            worker.join(max(deadline - time.monotonic(), 0))
        raise
    finally:
        waiting.clear()
