"""Many patterns in one fast pass, with Hyperscan."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress

import hyperscan
from blake3 import blake3

from praisonctx.paths import cache_dir, write_private

Hit = tuple[int, int, int]  # start (0 without HS_FLAG_SOM_LEFTMOST), pattern number, end


class Scanner:
    """`cached` keeps the compiled patterns on disk, for fixed sets that are slow to compile."""

    def __init__(self, patterns: Sequence[bytes], flags: int | list[int] = 0, cached: bool = False) -> None:
        self._database = _load(patterns, flags) if cached else _compile(patterns, flags)
        self._per_thread = threading.local()

    def scan(self, data: bytes, limit: int | None = None) -> list[Hit]:
        hits: list[Hit] = []

        def found(pattern: int, start: int, end: int, _flags: int, _context: object) -> bool:
            hits.append((start, pattern, end))
            return len(hits) == limit

        if not (scratch := getattr(self._per_thread, "scratch", None)):
            scratch = self._per_thread.scratch = hyperscan.Scratch(self._database)
        with suppress(hyperscan.ScanTerminated):
            self._database.scan(data, match_event_handler=found, scratch=scratch)
        return hits


def _compile(patterns: Sequence[bytes], flags: int | list[int]) -> hyperscan.Database:
    database = hyperscan.Database()
    database.compile(list(patterns), ids=list(range(len(patterns))), flags=flags)
    return database


def _load(patterns: Sequence[bytes], flags: int | list[int]) -> hyperscan.Database:
    key = blake3(repr((list(patterns), flags, os.uname().machine)).encode()).hexdigest(12)
    path = cache_dir() / "patterns" / key
    with suppress(OSError, hyperscan.error):
        return hyperscan.loadb(path.read_bytes(), hyperscan.HS_MODE_BLOCK)
    database = _compile(patterns, flags)
    with suppress(OSError):
        write_private(path, hyperscan.dumpb(database))
    return database
