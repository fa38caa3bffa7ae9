"""The command in a pseudo-terminal, with an emulated screen to read."""

import os
from contextlib import suppress

import pexpect
import pyte

from tests.conftest import COMMAND
from tests.helpers import eventually


class Terminal:
    def __init__(self, *arguments, rows=24, columns=80, **variables):
        environment = {**os.environ, "TERM": "xterm-256color", "LANG": "C.UTF-8", **variables}
        self.process = pexpect.spawn(COMMAND, list(arguments), env=environment, dimensions=(rows, columns))
        self.process.delaybeforesend = None
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)

    @property
    def text(self):
        """The scrollback and the screen."""
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            for _ in range(50):
                data = self.process.read_nonblocking(65536, 0.01)
                self.raw += data
                self._stream.feed(data)
        above = ("".join(cell.data for _, cell in sorted(row.items())) for row in self.screen.history.top)
        return "\n".join(line.rstrip() for line in (*above, *self.screen.display)).rstrip()

    def expect(self, wanted):
        try:
            eventually(lambda: wanted in self.text)
        except AssertionError:
            raise AssertionError(f"{wanted!r} did not appear in:\n{self.text}") from None

    def type(self, keys):
        self.process.send(keys)

    def say(self, line, then):
        self.type(line + "\r")
        self.expect(then)

    def exit_code(self):
        eventually(lambda: self.text is not None and not self.process.isalive())
        return self.process.exitstatus
