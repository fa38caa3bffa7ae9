"""Passing events to whoever listens."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from praisonctx.events import Emit, Event, Notice

_MOST_HELD = 20


class EventHub:
    """Delivers events one at a time, from any thread. One that comes while the agent is idle is held for later."""

    def __init__(self, listeners: Iterable[Emit]) -> None:
        self._listeners = list(listeners)
        self._work_in_progress = 0
        self._held: deque[Event] = deque(maxlen=_MOST_HELD)
        self._state_lock = threading.RLock()
        # A listener may start subagents and wait for them. Their events cannot wait for the listener's turn to end,
        # so whatever a listener starts takes turns with a lock of its own.
        self._turn = ContextVar("turn", default=threading.RLock())  # noqa: B039

    def emit(self, event: Event) -> None:
        with self._turn.get():
            with self._state_lock:
                if not self._work_in_progress:
                    self._held.append(event)
                    return
                listeners = list(self._listeners)
            outer_turn = self._turn.set(threading.RLock())
            try:
                for listener in listeners:
                    listener(event)
            finally:
                self._turn.reset(outer_turn)

    def warn(self, message: str) -> None:
        self.emit(Notice("warning", message))

    def take_held(self) -> list[Event]:
        with self._state_lock:
            held = list(self._held)
            self._held.clear()
        return held

    @contextmanager
    def delivering(self, *also_to: Emit | None) -> Iterator[None]:
        """Deliver the held events, and all that come within the block. Several such blocks may overlap."""
        extra = [listener for listener in also_to if listener]
        with self._state_lock:
            self._listeners.extend(extra)
            self._work_in_progress += 1
        try:
            for event in self.take_held():
                self.emit(event)
            yield
        finally:
            with self._state_lock:
                for listener in extra:
                    self._listeners.remove(listener)
                self._work_in_progress -= 1
