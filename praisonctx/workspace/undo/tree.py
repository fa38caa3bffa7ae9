"""Walking the workspace to see what changed."""

from __future__ import annotations

import os
import shutil
import stat
import subprocess
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

from praisonctx.workspace.git import ignored_among, in_repository

MAX_ENTRIES = 500_000
CACHES = frozenset(("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"))
NEVER_ENTERED = CACHES | {".git"}
BULKY_FILES = 300
BULKY_BYTES = 20 * 2**20
_DEPENDENCIES = frozenset(("node_modules", ".venv", ".tox"))
_USUALLY_IGNORED = _DEPENDENCIES | {"venv", "target", "build", "dist", ".next", ".gradle"}


class TooManyFiles(Exception):
    pass


def stamp(found: os.stat_result) -> int:
    """A number that changes whenever the content or the mode may have. No program can set a ctime back."""
    return hash((found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino, found.st_mode))


def walk(root: Path, skipped: Collection[str]) -> dict[str, int]:
    """The stamp of each path under `root`."""
    stamps: dict[str, int] = {}
    folders = [""]
    while folders:
        prefix = folders.pop()
        try:
            descriptor = os.open(f"{root}/{prefix}", os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            continue
        try:
            for name in os.listdir(descriptor):
                if name not in NEVER_ENTERED:
                    path = prefix + name
                    try:
                        found = os.lstat(name, dir_fd=descriptor)
                    except OSError:
                        continue
                    stamps[path] = stamp(found)
                    if stat.S_ISDIR(found.st_mode) and path not in skipped:
                        folders.append(path + "/")
        finally:
            os.close(descriptor)
        if len(stamps) > MAX_ENTRIES:
            raise TooManyFiles(f"the workspace holds over {MAX_ENTRIES:,} files")
    return stamps


def repositories(root: Path, skipped: Collection[str]) -> list[Path]:
    found = []
    folders, visited = [str(root)], 0
    skipped = {f"{root}/{path}" for path in skipped}
    while folders and visited < MAX_ENTRIES:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                visited += 1
                if entry.name == ".git":
                    found.append(Path(entry.path))
                elif (
                    entry.is_dir(follow_symlinks=False)
                    and entry.path not in skipped
                    and entry.name not in _DEPENDENCIES
                ):
                    folders.append(entry.path)
    return found


def bulky_folders(root: Path, sizes: dict[str, int]) -> set[str]:
    """The ignored folders that hold too much of `sizes` to be worth a copy."""
    if len(sizes) <= BULKY_FILES and sum(sizes.values()) <= BULKY_BYTES:
        return set()
    is_ignored = _ignored_test(root, {folder for path in sizes for folder in parents(path)})
    files: Counter[str] = Counter()
    weight: Counter[str] = Counter()
    for path, size in sizes.items():
        outermost = next(filter(is_ignored, parents(path)), None)
        if outermost:
            files[outermost] += 1
            weight[outermost] += size
    return {folder for folder in files if files[folder] > BULKY_FILES or weight[folder] > BULKY_BYTES}


def still_bulky(root: Path, folders: set[str]) -> set[str]:
    return {folder for folder in filter(_ignored_test(root, folders), folders) if _holds_much(root / folder)}


def _holds_much(folder: Path) -> bool:
    count = size = 0
    for parent, folders, files in os.walk(folder):
        count += len(folders) + len(files)
        with suppress(OSError):
            size += 0 if count > BULKY_FILES else sum(os.lstat(f"{parent}/{name}").st_size for name in files)
        if count > BULKY_FILES or size > BULKY_BYTES:
            return True
    return False


def _ignored_test(root: Path, folders: set[str]) -> Callable[[str], bool]:
    """Without git to ask, the usual names decide."""
    has_git = bool(folders) and in_repository(root) and shutil.which("git")
    ignored = ignored_among(root, folders) if has_git else set()
    names = _DEPENDENCIES if has_git else _USUALLY_IGNORED
    return lambda folder: folder in ignored or folder.rpartition("/")[2] in names


def parents(path: str) -> Iterable[str]:
    at = path.find("/")
    while at > 0:
        yield path[:at]
        at = path.find("/", at + 1)


def changed_since(folder: Path, marker: Path) -> bool:
    skip_caches = [word for name in CACHES for word in ("-name", name, "-prune", "-o")]
    command = ["find", str(folder), *skip_caches, "-cnewer", str(marker), "-print", "-quit"]
    return bool(subprocess.run(command, capture_output=True, check=False).stdout)
