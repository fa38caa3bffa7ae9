"""Rewriting a file in place, which keeps its hard links, its owner and its attributes."""

import os
from typing import IO

_PIECE = 2**20
_PAGE = 4096  # a write that is cut short ends at a multiple of this


def overwrite(path: str | os.PathLike[str], content: IO[bytes]) -> None:
    """Give a file this content, making it if need be. If the disk is full, the file stays as it was."""
    is_new = not os.path.lexists(path)
    new_size = content.seek(0, os.SEEK_END)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        old_size = os.fstat(descriptor).st_size
        try:  # the part that needs new space goes first
            _copy_range(content, descriptor, old_size, new_size)
        except OSError:
            os.ftruncate(descriptor, old_size)
            if is_new:
                os.unlink(path)
            raise
        _copy_range(content, descriptor, 0, min(old_size, new_size))
        os.ftruncate(descriptor, new_size)
    finally:
        os.close(descriptor)


def is_partly_overwritten(path: str, old: IO[bytes], new: IO[bytes]) -> bool:
    """Return whether a file holds what `overwrite` could have left, had it been stopped between these contents."""
    with open(path, "rb") as file:
        while True:
            page, old_page, new_page = file.read(_PAGE), old.read(_PAGE), new.read(_PAGE)
            if not page:
                return not (old_page and new_page)
            extended = old_page + new_page[len(old_page) :]
            not_yet_cut = new_page + old_page[len(new_page) :]
            if page not in (old_page, new_page, extended, not_yet_cut):
                return False


def _copy_range(content: IO[bytes], descriptor: int, start: int, end: int) -> None:
    while start < end:
        content.seek(start)
        start += os.pwrite(descriptor, content.read(min(end - start, _PIECE)), start)
