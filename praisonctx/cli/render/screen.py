"""A terminal that we only write to: it keeps the view's live lines below what has been printed."""

import sys
import threading
from contextlib import suppress
from typing import TextIO
lazy import termios

from praisonctx.cli.render.output import can_redraw, extra_rows, width_of
from praisonctx.cli.render.view import View

_FRAME_SECONDS = 0.1


class Screen:
    """Progress goes to stderr, and with `prose` the model's words go to stdout as they come."""

    def __init__(self, prose: bool) -> None:
        self.view = View(sys.stderr, self._write, self._write_prose if prose else None)
        self._lock = threading.RLock()
        self._drawn: list[str] = []
        self._is_asking = False
        self._closed = threading.Event()
        if can_redraw(sys.stderr):
            threading.Thread(target=self._animate, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        with self._lock, suppress(OSError):
            self._redraw([])

    def ask(self, question: str) -> str:
        self._is_asking = True
        try:
            self._write(question)
            with suppress(termios.error):  # what was typed before the question is no answer to it
                termios.tcflush(sys.stdin, termios.TCIFLUSH)
            while True:
                self._write("> ")
                answer = sys.stdin.readline() or "n"  # the end of input is a no
                if answer.strip():
                    return answer
        finally:
            self._is_asking = False

    def _write_prose(self, text: str) -> None:
        self._write(text, sys.stdout)

    def _write(self, text: str, stream: TextIO | None = None) -> None:
        if text:
            with self._lock, suppress(OSError):
                self._redraw([])
                print(text, end="", file=stream or sys.stderr, flush=True)

    def _redraw(self, lines: list[str]) -> None:
        """Replace the live lines in one write, so that nothing flickers."""
        text = ""
        if self._drawn:
            width = width_of(sys.stderr)  # a terminal that has become narrower has wrapped what we drew
            rows = sum(1 + extra_rows(line, width) for line in self._drawn)
            text = f"\r\x1b[{rows}A\x1b[J"
        self._drawn = lines
        sys.stderr.write(text + "".join(f"{line}\n" for line in self._drawn))
        sys.stderr.flush()

    def _animate(self) -> None:
        while not self._closed.wait(_FRAME_SECONDS):
            lines = self.view.live()
            with self._lock, suppress(OSError):
                if lines != self._drawn and not self._is_asking and not self._closed.is_set():
                    self._redraw(lines)
