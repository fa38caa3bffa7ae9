"""Passing events to whoever listens."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from praisonctx.config.options import require_plain_function
from praisonctx.events import Emit, Event, Notice

_MOST_HELD = 20


class EventHub:
    """Delivers events one at a time, from any thread. One that comes while the agent is idle is held for later."""

    def __init__(self, listeners: Iterable[Emit | None]) -> None:
        self._listeners = _checked(listeners)
        self._work_in_progress = 0
        self._held: deque[Event] = deque(maxlen=_MOST_HELD)
        self._state_lock = threading.RLock()
        self._main_turn = threading.RLock()  # held while the listeners have an event
        self._turn: ContextVar[threading.RLock] = ContextVar("turn")  # another, for work that is delivered apart

    def emit(self, event: Event) -> None:
        with self._turn.get(self._main_turn):
            with self._state_lock:
                if not self._work_in_progress:
                    self._held.append(event)
                    return
                listeners = list(self._listeners)
            for listener in listeners:
                listener(event)

    def warn(self, message: str) -> None:
        self.emit(Notice("warning", message))

    def take_held(self) -> list[Event]:
        with self._state_lock:
            held = list(self._held)
            self._held.clear()
        return held

    @contextmanager
    def delivering(self, *also_to: Emit | None, apart: bool = False) -> Iterator[None]:
        """Deliver the held events, and all that come within the block. Several such blocks may overlap.

        With `apart`, the block's events take turns only with each other. A listener can then wait for that work.
        """
        extra = _checked(also_to)
        with self._state_lock:
            self._listeners.extend(extra)
            self._work_in_progress += 1
        earlier_turn = self._turn.set(threading.RLock() if apart else self._main_turn)
        try:
            for event in self.take_held():
                self.emit(event)
            yield
        finally:
            self._turn.reset(earlier_turn)
            with self._state_lock:
                for listener in extra:
                    self._listeners.remove(listener)
                self._work_in_progress -= 1


def _checked(given: Iterable[Emit | None]) -> list[Emit]:
    listeners = [listener for listener in given if listener]
    for listener in listeners:
        require_plain_function("on_event", listener)
    return listeners
