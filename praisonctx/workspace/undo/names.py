"""What a path's name tells about it.

Names are relative to the workspace, which itself is ".". Whatever lies outside it has an absolute name.
"""

import re
from collections.abc import Container, Iterator

from praisonctx.workspace.path_text import is_within

GIT = ".git"
CACHES = frozenset(("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"))
REBUILDABLE = CACHES | frozenset(
    "node_modules bower_components .venv venv .tox .nox target build dist .next .nuxt .svelte-kit .turbo "
    ".parcel-cache .gradle .dart_tool .zig-cache _build".split()
)
_GIT_OBJECT = re.compile(
    r"/objects/((?:[0-9a-f]{2}/)+[0-9a-f]{38,64}|pack/pack-[0-9a-f]{40,64}\.(?:pack|idx|rev|bitmap|mtimes))$"
)

# A bare repository can have any name. That a path is one holds for every agent of the process.
_git_folders_outside: set[str] = set()


def note_place(name: str, is_git_folder: bool) -> None:
    """Note whether a covered place outside the workspace is itself a git folder."""
    if is_git_folder:
        _git_folders_outside.add(name)
    else:
        _git_folders_outside.discard(name)


def parent_of(name: str) -> str:
    """Return the folder that holds `name`, which is empty for the workspace's own entries."""
    return name.rpartition("/")[0]


def parents_of(name: str) -> Iterator[str]:
    """Yield the folders above `name`, nearest first."""
    while name := parent_of(name):
        yield name


def unknown_from_the_top(folder: str, known: Container[str]) -> list[str]:
    """Return a folder and those above it, outermost first, as far up as they are not `known`."""
    unknown = []
    while folder not in known:
        unknown.append(folder)
        folder = parent_of(folder)
    return unknown[::-1]


def git_folder_of(name: str) -> str | None:
    """Return the `.git`, or the place that is a git folder, that is or holds `name`."""
    if name.startswith("/"):
        for place in sorted(_git_folders_outside):  # the outermost first
            if is_within(name, place):
                return place
    start = f"/{name}/".find(f"/{GIT}/")
    return None if start < 0 else name[: start + len(GIT)]


def as_listed(name: str) -> str:
    """Return the name to show. All that is in a `.git` is shown as that folder."""
    return git_folder_of(name) or name


def is_git_index(name: str) -> bool:
    git_folder = git_folder_of(name) if name.endswith("/index") else None
    return git_folder is not None and "/refs/" not in name.removeprefix(git_folder)  # a branch can have that name


def git_object_name(name: str) -> str | None:
    """Return where an object or a pack lies in its `objects` folder, or None for any other file.

    git names these by their content, so it never changes them.
    """
    match = _GIT_OBJECT.search(name)
    return match[1] if match and git_folder_of(name) else None


def is_incidental(name: str) -> bool:
    """Return whether tools write this file merely by running. It is undone like any other, but never listed."""
    return is_git_index(name) or not CACHES.isdisjoint(name.split("/"))
