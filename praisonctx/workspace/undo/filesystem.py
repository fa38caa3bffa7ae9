"""What we ask of the kernel about files, beyond what `os` offers."""

import ctypes
import fcntl
import os
import signal
import stat
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from praisonctx.paths import private_opener

_FICLONE = 0x40049409
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX = struct.Struct("I76xqI164x")  # which fields are filled in, then the birth time's seconds and nanoseconds
_MOST_LISTINGS = 5  # a busy machine always has a new process

_libc = ctypes.CDLL(None)


def clone(source: str, target: str) -> bool:
    """Make a copy that shares the source's blocks, and return whether the file system could."""
    if sys.platform == "darwin":
        return bool(_libc.clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    with open(source, "rb", buffering=0) as original, open(target, "xb", buffering=0, opener=private_opener) as copy:
        try:
            fcntl.ioctl(copy, _FICLONE, original.fileno())
        except OSError:
            os.unlink(target)
            return False
    return True


def has_writers(path: str) -> bool | None:
    """Return whether any process has this file open for writing, or None if that cannot be told."""
    if sys.platform != "linux":
        return None
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        # The kernel grants a read lease only on a file with no writer. Should one come in the moment that we hold
        # it, we get a signal, and this one is ignored by default.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    finally:
        os.close(descriptor)
    return False


def writers_of(path: str, among: Iterable[str] | None = None) -> Iterator[str]:
    """Yield the ids of the processes that have this file open for writing. That takes long, unless `among` a few."""
    for process in _all_processes() if among is None else filter(None, among):
        with suppress(OSError):
            links = [f"/proc/{process}/fd/{name}" for name in os.listdir(f"/proc/{process}/fd")]
            if any(_is_for_writing(link, path) for link in links):
                yield process


def _all_processes() -> Iterator[str]:
    """Yield each process's id. One may pass its files to a child and end while we look, so the new ones follow."""
    seen: set[str] = set()
    for _ in range(_MOST_LISTINGS):
        new = [name for name in os.listdir("/proc") if name.isdigit() and name not in seen]
        if not new:
            return
        seen.update(new)
        yield from new


def _is_for_writing(link: str, path: str) -> bool:
    try:
        return os.readlink(link) == path and bool(os.lstat(link).st_mode & stat.S_IWUSR)
    except OSError:
        return False


def birth_time(path: str) -> float | None:
    """Return when the file was made, if its file system knows."""
    if sys.platform == "darwin":
        return os.stat(path).st_birthtime if os.path.exists(path) else None
    result = ctypes.create_string_buffer(_STATX.size)
    if not hasattr(_libc, "statx") or _libc.statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, result) != 0:
        return None
    filled_in, seconds, nanoseconds = _STATX.unpack(result.raw)
    return float(seconds + nanoseconds / 1e9) if filled_in & _STATX_BTIME else None
