"""Opening a file for a command under Landlock, where bubblewrap would have mounted another in its place."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from praisonctx.workspace.bounds import TMP
from praisonctx.workspace.sandbox.layout import Layout
from praisonctx.workspace.sandbox.listener import Call
from praisonctx.workspace.sandbox.supervisor import parent_of

_TERMINAL = re.compile(r"/dev/pts/(\d+)")
_KEPT_FLAGS = os.O_ACCMODE | os.O_NONBLOCK


class StandIns:
    """`supervisor` is the id of the process from which every command descends."""

    def __init__(self, layout: Layout, supervisor: int) -> None:
        self._copies = {str(original): copy for original, copy in layout.replaced}
        self._scratch = layout.scratch
        self._supervisor = supervisor

    def open_for(self, call: Call) -> int | None:
        """Return a descriptor with which to answer the call, or None if it is not one that needs a stand-in."""
        if call.kind not in ("read", "write") or not call.paths:
            return None
        path = call.paths[0]
        if call.kind == "read" and path in self._copies:  # settings without their tokens
            return os.open(self._copies[path], os.O_RDONLY)
        if path == str(TMP) and call.flags & os.O_TMPFILE == os.O_TMPFILE:  # C's `tmpfile` ignores TMPDIR
            return os.open(self._scratch, os.O_TMPFILE | os.O_RDWR, 0o600)
        # A rule could only grant every terminal, and with it what the user types in another window.
        if (terminal := _TERMINAL.fullmatch(path)) and terminal[1] in self._terminals_of(call.thread):
            return os.open(path, call.flags & _KEPT_FLAGS | os.O_NOCTTY)
        return None

    def _terminals_of(self, pid: int) -> Iterator[str]:
        """Yield the number of each terminal that a process has made, or any process above it in the sandbox."""
        with suppress(OSError):
            while pid and pid != self._supervisor:
                for descriptor in Path(f"/proc/{pid}/fdinfo").iterdir():
                    with suppress(OSError):
                        yield from re.findall(r"(?m)^tty-index:\s+(\d+)$", descriptor.read_text())
                pid = parent_of(pid)
