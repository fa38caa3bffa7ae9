"""Judging a new version of one of git's places, and finding what should stand there instead."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Container
from functools import partial
from typing import NamedTuple

from praisonctx.workspace.git_folders import content_of, pointed_to
from praisonctx.workspace.guard import git_settings
from praisonctx.workspace.guard.git_places import HOOKS, Place

_RUNS_A_COMMAND = re.compile(rb"\s*(?:exec|x)\s")
_USUAL_COMMONDIR = b"../.."


class Version(NamedTuple):
    """A file's mode and content, or a symlink's target."""

    mode: int
    content: bytes

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


def version_at(path: str, found: os.stat_result) -> Version:
    return Version(found.st_mode, os.fsencode(os.readlink(path)) if stat.S_ISLNK(found.st_mode) else content_of(path))


class Rules:
    """`is_guarded` says whether a real path lies where commands are checked. `known_hooks` has names and contents."""

    def __init__(self, is_guarded: Callable[[str], bool], known_hooks: Container[tuple[str, bytes]]) -> None:
        self._is_guarded = is_guarded
        self._known_hooks = known_hooks

    def what_may_stay(self, place: Place, path: str, old: Version | None, new: Version) -> Version | None:
        """Return `new` if it is harmless, or else the version to put in its place. None means no file."""
        if place.role == "pointer":
            return new if self._leads_to_guarded(os.path.dirname(path), pointed_to(new.content)) else old
        if place.role in ("hooks", "fixed"):
            return new if self._is_harmless_hook(place, path, old, new) else old
        if not stat.S_ISREG(new.mode):
            return old
        if place.role == "commondir":
            return new if may_have_commondir(place.owner) and new.content.strip() in (b"", _USUAL_COMMONDIR) else old
        if place.role == "todo":
            return new._replace(content=_without_new_commands(old.content if old else b"", new.content))
        if not self.harmful_settings(place, old.content if old else b"", new.content):
            return new
        if old:
            return old
        settings = git_settings.parse(new.content) or ()
        harmless = [each for each in settings if git_settings.is_harmless(each, partial(self._is_safe_tree, place))]
        return new._replace(content=git_settings.as_text(harmless))

    def harmful_settings(self, place: Place, old: bytes, new: bytes) -> list[str]:
        return git_settings.harmful_changes(old, new, partial(self._is_safe_tree, place))

    def _is_safe_tree(self, place: Place, work_tree: str) -> bool:
        """A work tree that lay elsewhere would have git write the user's other files."""
        return self._leads_to_guarded(place.owner, work_tree)

    def _leads_to_guarded(self, folder: str, target: str) -> bool:
        """A symlink on the way could be changed later, unseen."""
        path = os.path.join(folder, target)
        return os.path.realpath(path) == os.path.normpath(path) and self._is_guarded(os.path.normpath(path))

    def _is_harmless_hook(self, place: Place, path: str, old: Version | None, new: Version) -> bool:
        """A copy of one of the user's own hooks is harmless, as in a new work tree, and so is a file that none runs."""
        is_same_kind = old is None or old.mode == new.mode
        if not new.is_link and is_same_kind and (os.path.basename(path), new.content) in self._known_hooks:
            return True
        names = path.removeprefix(place.path).split("/")
        is_named_as_a_hook = any(name.partition(".")[0] in HOOKS for name in names)
        return old is None and path != place.path and not is_named_as_a_hook


def may_have_commondir(git_folder: str) -> bool:
    """Return whether this is the git folder of a linked work tree, inside the one that it shares."""
    worktrees = os.path.dirname(git_folder)
    return os.path.basename(worktrees) == "worktrees" and os.path.lexists(f"{os.path.dirname(worktrees)}/HEAD")


def _without_new_commands(old: bytes, new: bytes) -> bytes:
    earlier = set(old.splitlines())
    lines = new.splitlines(keepends=True)
    return b"".join(line for line in lines if not _RUNS_A_COMMAND.match(line) or line.rstrip(b"\r\n") in earlier)
