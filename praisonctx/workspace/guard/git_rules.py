"""Judging a new version of one of git's places, and finding what should stand there instead."""

import os
import re
import stat
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from praisonctx.workspace.git import ask_git
from praisonctx.workspace.git_folders import GIT, content_of, pointed_to, repository_around
from praisonctx.workspace.guard import git_settings
from praisonctx.workspace.guard.git_places import GENERATED_BY_HUSKY, HOOKS, Place
from praisonctx.workspace.path_text import is_within

_RUNS_A_COMMAND = re.compile(rb"\s*(?:exec|x)\s")
_GITS_STRATEGIES = {"", "ort", "recursive", "resolve", "octopus", "ours", "subtree"}
_USUAL_COMMONDIR = b"../.."


class Version(NamedTuple):
    """A file's mode and content, or a symlink's target."""

    mode: int
    content: bytes

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


def version_at(path: str, found: os.stat_result) -> Version:
    is_link = stat.S_ISLNK(found.st_mode)
    return Version(found.st_mode, os.fsencode(os.readlink(path)) if is_link else content_of(path))


class Rules:
    """`is_guarded` says whether a real path lies where commands are checked. They can write `unguarded` unchecked."""

    def __init__(self, is_guarded: Callable[[str], bool], unguarded: list[str]) -> None:
        self._is_guarded = is_guarded
        self._unguarded = unguarded
        self._trusted: set[tuple[str, int, bytes]] = set()
        self._trusted_names: set[str] = set()
        self._earlier_commits: dict[Path, bytes] = {}  # the tips of each work tree's refs, one on each line

    def trust(self, path: str, version: Version) -> None:
        """Let a version of the user's come back, as from a stash, or be copied, as into a new work tree."""
        self._trusted.add(_key_of(path, version))
        self._trusted_names.add(os.path.basename(path))

    def note_place(self, place: Place) -> None:
        """If git may track what is at a place, learn which commits were there before any command could make one."""
        if place.owner.endswith(f"/{GIT}") and place.is_in_work_tree and place.role != "pointer":
            work_tree = Path(place.owner).parent
            if work_tree not in self._earlier_commits:
                self._earlier_commits[work_tree] = ask_git(work_tree, "rev-parse", "--all") or b""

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
        if place.role == "strategy":  # git runs `git-merge-NAME` for one that is not its own
            return new if _strategies_in(path, new.content) <= _GITS_STRATEGIES else old
        if place.role == "todo":
            return new._replace(content=_without_new_commands(old.content if old else b"", new.content))
        is_copy_of_users = old is None and _key_of(path, new) in self._trusted
        if is_copy_of_users or not self.harmful_settings(place, old.content if old else b"", new.content):
            return new
        if old:
            return old
        settings = git_settings.parse(new.content) or ()
        harmless = [each for each in settings if git_settings.is_harmless(each, partial(self._is_safe_place, place))]
        return new._replace(content=git_settings.as_text(harmless))

    def harmful_settings(self, place: Place, old: bytes, new: bytes) -> list[str]:
        return git_settings.harmful_changes(old, new, partial(self._is_safe_place, place))

    def _is_safe_place(self, place: Place, setting: git_settings.Setting) -> bool:
        if setting.key == "core.worktree":  # one that lay elsewhere would have git write the user's other files
            return self._leads_to_guarded(place.owner, setting.value)
        # A push to a folder runs the hooks there.
        folder = os.path.expanduser(unquote(setting.value.removeprefix("file://")))
        remote = os.path.realpath(os.path.join(os.path.dirname(place.owner), folder))
        return not any(is_within(remote, unguarded) for unguarded in self._unguarded)

    def _leads_to_guarded(self, folder: str, target: str) -> bool:
        """A symlink on the way could be changed later, unseen."""
        path = os.path.join(folder, target)
        return os.path.realpath(path) == os.path.normpath(path) and self._is_guarded(os.path.normpath(path))

    def _is_harmless_hook(self, place: Place, path: str, old: Version | None, new: Version) -> bool:
        names = path.removeprefix(place.path).split("/")
        is_named_as_a_hook = any(name.partition(".")[0] in HOOKS for name in names)
        may_be_run = is_named_as_a_hook or GENERATED_BY_HUSKY in names or os.path.basename(path) in self._trusted_names
        if old is None and path != place.path and not may_be_run:
            return True
        return _key_of(path, new) in self._trusted or self._was_committed(path, new)

    def _was_committed(self, path: str, version: Version) -> bool:
        """Return whether a file had this content in a commit that was there before, as when git switches branch."""
        work_tree = repository_around(Path(path).parent)
        tips = b"".join(self._earlier_commits.values())
        if work_tree is None or not tips:
            return False
        blob = ask_git(work_tree, "hash-object", "--no-filters", "--stdin", input=version.content)
        options = ("--objects", "--ignore-missing", "--full-history", "--stdin")
        history = ask_git(work_tree, "rev-list", *options, "--", f":(literal){path}", input=tips)
        return bool(blob and history and blob.strip() in history)


def _strategies_in(path: str, content: bytes) -> set[str]:
    if path.endswith("/strategy"):
        return {os.fsdecode(content).strip()}
    return {value for key, value in git_settings.parse(content) or () if key == "options.strategy"}


def _key_of(path: str, version: Version) -> tuple[str, int, bytes]:
    """A copy's mode follows the umask, so only its type and whether it can be run are a part of this."""
    return os.path.basename(path), stat.S_IFMT(version.mode) | version.mode & stat.S_IXUSR, version.content


def may_have_commondir(git_folder: str) -> bool:
    """Return whether this is the git folder of a linked work tree, inside the one that it shares."""
    worktrees = os.path.dirname(git_folder)
    return os.path.basename(worktrees) == "worktrees" and os.path.lexists(f"{os.path.dirname(worktrees)}/HEAD")


def _without_new_commands(old: bytes, new: bytes) -> bytes:
    earlier = set(old.splitlines())
    lines = new.splitlines(keepends=True)
    return b"".join(line for line in lines if not _RUNS_A_COMMAND.match(line) or line.rstrip(b"\r\n") in earlier)
