"""A terminal that we only write to: it keeps the view's live lines below what has been printed."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from praisonctx.cli.render.output import is_rich, width_of
from praisonctx.cli.render.view import View
from praisonctx.text import strip_escapes
from praisonctx.workspace.permissions import Action, Decision

_FRAME = 0.1


class Screen:
    """Progress goes to stderr, and with `prose` the model's words to stdout as they come."""

    def __init__(self, prose: bool) -> None:
        self.view = View(sys.stderr, self._write, (lambda text: self._write(text, sys.stdout)) if prose else None)
        self._lock = threading.RLock()
        self._drawn: list[str] = []
        self._paused = False
        self._closed = threading.Event()
        if is_rich(sys.stderr):
            threading.Thread(target=self._animate, daemon=True).start()

    def approve(self, action: Action) -> Decision:
        return decision_from(self.ask(self.view.question(action)))

    def go_on(self, reason: str) -> bool:
        return decision_from(self.ask(STUCK_QUESTION)).allow

    def ask(self, question: str) -> str:
        import termios

        with self._still():
            self._write(question)
            with suppress(termios.error):  # what was typed before the question is no answer to it
                termios.tcflush(sys.stdin, termios.TCIFLUSH)
            while True:
                self._write("> ")
                if (answer := sys.stdin.readline() or "n").strip():
                    return answer

    def close(self) -> None:
        self._closed.set()
        self._write("")

    @contextmanager
    def _still(self) -> Iterator[None]:
        self._paused = True
        try:
            yield
        finally:
            self._paused = False

    def _write(self, text: str, stream: TextIO | None = None) -> None:
        if text or self._closed.is_set():
            with self._lock, suppress(OSError):
                sys.stderr.write(self._eraser())
                sys.stderr.flush()
                print(text, end="", file=stream or sys.stderr, flush=True)

    def _eraser(self) -> str:
        """A terminal that has become narrower has wrapped what we drew."""
        width = width_of(sys.stderr) if self._drawn else 1
        rows = sum(max(len(strip_escapes(line)) - 1, 0) // width + 1 for line in self._drawn)
        self._drawn = []
        return f"\r\x1b[{rows}A\x1b[J" if rows else ""

    def _animate(self) -> None:
        while not self._closed.wait(_FRAME):
            lines = self.view.live()
            with self._lock, suppress(OSError):
                if not (self._paused or self._closed.is_set()) and lines != self._drawn:
                    sys.stderr.write(self._eraser() + "".join(f"{line}\n" for line in lines))
                    sys.stderr.flush()
                    self._drawn = lines


STUCK_QUESTION = "? The model seems stuck. Let it go on?  y: yes   n: no\n"


def decision_from(answer: str) -> Decision:
    word = answer.strip().lower()
    if word in ("y", "yes", "a", "always"):
        return Decision(True, always=word.startswith("a"))
    return Decision(False, reason="" if word in ("n", "no") else answer.strip())
