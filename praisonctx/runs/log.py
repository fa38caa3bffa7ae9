"""A run's log: one entry a line, only ever appended to."""

import fcntl
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from praisonctx.errors import UsageError
from praisonctx.paths import make_private_dir
from praisonctx.runs.codec import decode_entry, encode_entry, starts_entry_of
from praisonctx.runs.entries import Entry, Header, Prompt
from praisonctx.text import decode, encode

FORMAT = 2  # the one that we write; we read every earlier one too


class Log:
    """A log that is held in memory, as a subagent's is."""

    def __init__(self) -> None:
        self._in_memory: list[Entry] = []

    def append(self, entry: Entry) -> None:
        self._in_memory.append(entry)

    def entries(self) -> list[Entry]:
        return list(self._in_memory)

    def close(self) -> None:
        """There is nothing to release."""


class FileLog(Log):
    """A log on disk, which has one writer at a time. From the moment that its disk fails, it goes on in memory."""

    def __init__(self, path: Path, header: Header, warn: Callable[[str], None]) -> None:
        super().__init__()
        self._path = path
        self._header = header
        self._warn = warn
        self._descriptor: int | None = None
        self._is_started = False  # whether the file has its header
        self._has_only_header = False  # which `start` wrote

    def resume(self) -> list[Entry]:
        """Become the only writer of a stored log, and return its entries."""
        try:
            descriptor = self._open()
        except OSError as error:
            raise UsageError(f"Cannot resume {self._path}: {error.strerror}.") from error
        entries = read_entries(self._path)
        data = self._path.read_bytes()
        whole_lines = data.rfind(b"\n") + 1
        if whole_lines < len(data):
            self._warn("The run's last entry was only partly written, and is left out.")
            os.ftruncate(descriptor, whole_lines)
        self._is_started = whole_lines > 0
        return entries

    def start(self) -> None:
        """Write the header now, so that the run can be resumed though it has no entry. This may raise `OSError`."""
        if not self._is_started and not self._in_memory:
            self._write([self._header])
            self._is_started = self._has_only_header = True

    def remove_if_empty(self) -> None:
        """Take back `start`, unless an entry has followed."""
        if self._has_only_header:
            with suppress(OSError):
                self._path.unlink()
                self.close()
                self._is_started = self._has_only_header = False

    def append(self, entry: Entry) -> None:
        self._has_only_header = False
        if self._in_memory:
            super().append(entry)
            return
        try:
            self._write([entry] if self._is_started else [self._header, entry])
            self._is_started = True
        except OSError as error:
            super().append(entry)
            folder = self._path.parent
            self._warn(f"Cannot write the run's log in {folder}: {error.strerror}. From here on it is not saved.")

    def entries(self) -> list[Entry]:
        saved = read_entries(self._path) if self._is_started else []
        return saved + self._in_memory

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _write(self, entries: Iterable[Entry]) -> None:
        data = encode("".join(f"{encode_entry(entry)}\n" for entry in entries))
        descriptor = self._open()
        while data:
            written = os.write(descriptor, data)
            data = data[written:]

    def _open(self) -> int:
        if self._descriptor is None:
            make_private_dir(self._path.parent)
            descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            if not _try_lock(descriptor):
                os.close(descriptor)
                raise UsageError(f"The run {self._path.parent.name} is open in another process.")
            self._descriptor = descriptor
        return self._descriptor


def read_entries(path: Path) -> list[Entry]:
    """Return a stored log's entries, starting with its header. A torn last line is left out."""
    *whole_lines, _ = decode(path.read_bytes()).split("\n")
    entries = []
    for number, line in enumerate(whole_lines, 1):
        try:
            entry = decode_entry(line, number)
        except ValueError:
            raise _damaged(path, number) from None
        if number == 1:
            _check_header(entry, path)
        if entry:
            entries.append(entry)
    return entries


def read_opening(path: str) -> Iterator[Entry | None]:
    """Yield the header and the first prompt alone, which is all that a list of thousands of runs has time for."""
    with open(path, "rb") as file:
        yield decode_entry(decode(file.readline()), 1)
        for number, line in enumerate(file, 2):
            if starts_entry_of(line, Prompt):
                yield decode_entry(decode(line), number)
                return


def in_use(path: Path) -> bool:
    """Return whether a process is writing to this log."""
    try:
        with path.open("rb") as file:
            return not _try_lock(file.fileno())
    except FileNotFoundError:
        return False


def _check_header(entry: Entry | None, path: Path) -> None:
    if not isinstance(entry, Header):
        raise _damaged(path, 1)
    if not 1 <= entry.format <= FORMAT:
        raise UsageError(f"{path} has format {entry.format}, which this release cannot read. Upgrade.")


def _damaged(path: Path, number: int) -> UsageError:
    return UsageError(f"Line {number} of {path} is damaged. Remove it and the lines after it to open the rest.")


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
