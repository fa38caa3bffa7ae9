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
    """Finds many patterns at once. `cached` keeps them compiled on disk, for fixed sets that are slow to compile."""

    def __init__(self, patterns: Sequence[bytes], flags: int | list[int] = 0, cached: bool = False) -> None:
        self._database = _compile_with_cache(patterns, flags) if cached else _compile(patterns, flags)
        self._per_thread = threading.local()

    def scan(self, data: bytes, limit: int | None = None) -> list[Hit]:
        """Return the matches in `data`, stopping after `limit` of them."""
        hits: list[Hit] = []

        def on_match(pattern: int, start: int, end: int, _flags: int, _context: object) -> bool:
            hits.append((start, pattern, end))
            return len(hits) == limit  # True ends the scan

        scratch = getattr(self._per_thread, "scratch", None)  # Hyperscan's working memory, which threads cannot share
        if scratch is None:
            scratch = hyperscan.Scratch(self._database)
            self._per_thread.scratch = scratch
        with suppress(hyperscan.ScanTerminated):
            self._database.scan(data, match_event_handler=on_match, scratch=scratch)
        return hits


def _compile(patterns: Sequence[bytes], flags: int | list[int]) -> hyperscan.Database:
    database = hyperscan.Database()
    database.compile(list(patterns), ids=list(range(len(patterns))), flags=flags)
    return database


def _compile_with_cache(patterns: Sequence[bytes], flags: int | list[int]) -> hyperscan.Database:
    """Return the compiled patterns from the disk cache, or compile them and try to add them to it."""
    identity = (list(patterns), flags, os.uname().machine)
    key = blake3(repr(identity).encode()).hexdigest(12)
    path = cache_dir() / "patterns" / key
    with suppress(OSError, hyperscan.error):
        return hyperscan.loadb(path.read_bytes(), hyperscan.HS_MODE_BLOCK)
    database = _compile(patterns, flags)
    with suppress(OSError):
        write_private(path, hyperscan.dumpb(database))
    return database
