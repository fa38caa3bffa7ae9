"""Comparing real, absolute paths as text. The guard does that for every call, where `pathlib` would be too slow."""

from collections.abc import Iterator


def is_within(path: str, folder: str) -> bool:
    """Return whether `path` is the folder or lies in it."""
    return f"{path}/".startswith(f"{folder}/")


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders above a path, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path
