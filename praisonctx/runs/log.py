"""A run's log: one JSON object a line, only ever appended to."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from praisonctx.errors import UsageError
from praisonctx.messages import Json
from praisonctx.paths import make_private_dir
from praisonctx.text import decode, encode

FORMAT = 1
_TYPES: dict[str, type] = {
    **dict.fromkeys(
        "type id name text attached guidance call_id tool model artifact title keep step status".split(), str
    ),
    **dict.fromkeys("calls steps images changed handles tools".split(), list),
    **dict.fromkeys("arguments opaque usage".split(), dict),
    **dict.fromkeys("before room window".split(), int),
}


class RunLog:
    """With no `path`, or from the moment that its disk fails, the log is held in memory."""

    def __init__(self, path: Path | None = None, header: Json | None = None, warn: Callable[[str], None] = print):
        self.path = path
        self._header = {"type": "run", "format": FORMAT, **(header or {})}
        self._warn = warn
        self._descriptor: int | None = None
        self._size = 0
        self._unwritten: list[Json] = []

    def resume(self) -> list[Json]:
        """Become the only writer of a stored log, and give its entries."""
        assert self.path
        try:
            descriptor = self._open()
        except OSError as error:
            raise UsageError(f"Cannot resume {self.path}: {error.strerror}.") from error
        data = self.path.read_bytes()
        entries = _parse(data, self.path)
        self._size = data.rfind(b"\n") + 1
        if self._size < len(data):
            self._warn("The run's last entry was only partly written, and is left out.")
            os.ftruncate(descriptor, self._size)
        return entries

    def append(self, entry: Json) -> None:
        if self.path is None or self._unwritten:
            self._unwritten.append(entry)
            return
        entries = [entry] if self._size else [self._header, entry]
        data = encode("".join(json.dumps(item, ensure_ascii=False) + "\n" for item in entries))
        try:
            descriptor, rest = self._open(), data
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            self._size += len(data)
        except OSError as error:
            self._unwritten.append(entry)
            self._warn(
                f"Cannot write the run's log in {self.path.parent}: {error.strerror}. From here on it is not saved."
            )

    def entries(self) -> list[Json]:
        return (read_entries(self.path) if self.path and self._size else []) + self._unwritten

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _open(self) -> int:
        if self._descriptor is None:
            assert self.path
            make_private_dir(self.path.parent)
            descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            if not _lock(descriptor):
                os.close(descriptor)
                raise UsageError(f"The run {self.path.parent.name} is open in another process.")
            self._descriptor = descriptor
        return self._descriptor


def read_entries(path: Path) -> list[Json]:
    return _parse(path.read_bytes(), path)


def in_use(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return not _lock(file.fileno())
    return False


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _parse(data: bytes, path: Path) -> list[Json]:
    entries = []
    for number, line in enumerate(decode(data).split("\n")[:-1], 1):
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            entry = None
        if not _is_sound(entry) or "type" not in entry:
            raise UsageError(f"Line {number} of {path} is damaged. Remove it and the lines after it to open the rest.")
        entries.append(entry)
    if entries and entries[0].get("format") != FORMAT:
        raise UsageError(f"{path} has format {entries[0].get('format')}, which this release cannot read. Upgrade.")
    return entries


def _is_sound(entry: Any) -> bool:
    if not isinstance(entry, dict) or not all(
        isinstance(value, _TYPES.get(name, object)) for name, value in entry.items()
    ):
        return False
    return all(map(_is_sound, entry.get("calls") or entry.get("steps") or ()))
