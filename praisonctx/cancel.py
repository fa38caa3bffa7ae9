"""Stopping work that runs on other threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from praisonctx.errors import Interrupted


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
