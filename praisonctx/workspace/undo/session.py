"""Telling whether the process that records a checkpoint lives and, if it was killed, when its commands ended."""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from praisonctx.paths import make_private_dir, private_opener
from praisonctx.runs.layout import names_in

SESSIONS = "sessions"
RENEW_EVERY = 0.1  # seconds
_LEASE_NS = 300_000_000
_LEAST_EXTENSION_NS = 50_000_000


class Session:
    """A file that one process keeps locked. Its time is that up to which a change may be this process's work.

    We keep the time a little ahead while commands write. If we are killed, their supervisor sets it exactly.
    """

    def __init__(self, store_folder: Path) -> None:
        self._until = 0
        self.id = os.urandom(8).hex()
        self._path = make_private_dir(store_folder / SESSIONS) / self.id
        draft = self._path.with_name(f".{self.id}")  # until it is locked, it would pass for that of a dead process
        self._lock = private_opener(str(draft), os.O_WRONLY | os.O_CREAT)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        draft.rename(self._path)
        self.descriptor = os.open(self._path, os.O_RDONLY)  # for the supervisor, which must not hold the lock

    def renew(self) -> None:
        until = time.time_ns() + _LEASE_NS
        if until - self._until > _LEAST_EXTENSION_NS:
            self._until = until
            with suppress(OSError):
                os.utime(self._path, ns=(until, until))

    def renew_until(self, ended: threading.Event) -> None:
        self.renew()
        while not ended.wait(RENEW_EVERY):
            self.renew()

    def close(self, needs_recovery: bool) -> None:
        if not needs_recovery:
            self._path.unlink(missing_ok=True)
        os.close(self.descriptor)
        os.close(self._lock)


def live_sessions(store_folder: Path) -> set[str]:
    live = set()
    for name in names_in(store_folder / SESSIONS):
        with _locking(store_folder / SESSIONS / name, fcntl.LOCK_SH) as is_dead:
            if not is_dead:
                live.add(name)
    return live


def dead_sessions(store_folder: Path) -> Iterator[Path]:
    """Yield the file of each session that was killed, and meanwhile keep other processes from taking it."""
    for name in names_in(store_folder / SESSIONS):
        path = store_folder / SESSIONS / name
        with _locking(path, fcntl.LOCK_EX) as is_dead:
            if is_dead and path.exists():
                yield path


@contextmanager
def _locking(path: Path, kind: int) -> Iterator[bool]:
    """Lock a file for the block, and give False if another holds it."""
    with ExitStack() as opened:
        try:
            fcntl.flock(opened.enter_context(open(path, "rb")), kind | fcntl.LOCK_NB)
            is_free = True
        except FileNotFoundError:
            is_free = True
        except BlockingIOError:
            is_free = False
        yield is_free
