"""Taking turns for the questions that commands raise as they run, which can come at any moment."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class QuestionTurns:
    """One question is open at a time, and none while the model speaks, whose words would bury it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting = 0  # the questions that are open or want to be
        self._is_taken = False
        self._interruptions = 0

    @contextmanager
    def asking(self) -> Iterator[bool]:
        """Wait for a turn, and give whether to ask. A question that waited behind a failed step comes too late."""
        with self._changed:
            interruptions = self._interruptions
            self._waiting += 1
            self._changed.wait_for(lambda: not self._is_taken)
            self._is_taken = True
        try:
            yield interruptions == self._interruptions
        finally:
            with self._changed:
                self._waiting -= 1
                self._is_taken = False
                self._changed.notify_all()

    @contextmanager
    def holding_back(self) -> Iterator[None]:
        """Wait until every question has been answered, and let no other be asked within the block."""
        with self._changed:
            self.wait()
            self._is_taken = True
        try:
            yield
        except BaseException:
            with self._changed:
                self._interruptions += 1
            raise
        finally:
            with self._changed:
                self._is_taken = False
                self._changed.notify_all()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting)
