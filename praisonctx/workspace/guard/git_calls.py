"""Deciding which of a command's changes to a repository may go on. git may do its work, and others may not undo it."""

import os
import re
import stat
from collections.abc import Callable
from contextlib import suppress

from praisonctx.workspace.git_folders import GIT, content_of, is_git_folder
from praisonctx.workspace.guard.git_places import GENERATED_BY_HUSKY, SAMPLE, Place
from praisonctx.workspace.guard.git_rules import may_have_commondir
from praisonctx.workspace.guard.inspector import Inspector
from praisonctx.workspace.sandbox.supervisor import parent_of
lazy from praisonctx.workspace.sandbox.listener import Call

_HISTORY = re.compile(r"(?:^|/)(?:HEAD|index|packed-refs|shallow|refs|logs|objects|reftable|gitdir)(?:/|$)")
_RENAME_EXCHANGE = 2
_MAKING = ("write", "create", "mkdir", "rename", "link")
_LOCK = ".lock"
_RUN_LATER = "which git would later run or obey"


class GitCalls:
    """Serves a whole run. A repository in a folder that `is_rebuildable` may be removed like any file there."""

    def __init__(self, inspector: Inspector, outer: list[str], is_rebuildable: Callable[[str], bool]) -> None:
        self.inspector = inspector
        self._repositories = inspector.repositories
        self._outer = [folder for folder in outer if is_git_folder(folder)]  # whatever their names are
        self._is_rebuildable = is_rebuildable
        self._made: set[str] = set()  # in the user's git folders, and no part of their history

    def refusal(self, call: Call, is_git: Callable[[], bool]) -> str:
        """Return what is refused, such as "a change to ...", or an empty string if the call may go on."""
        with self.inspector.lock:
            for path in filter(self._repositories.is_guarded, call.paths):
                if refusal := self._for_path(call, path, is_git):
                    return refusal
            target = call.paths[-1]
            if call.kind == "rename" and _is_folder(call.paths[0]) and _is_vacant(target):
                self.inspector.note_moving(call.paths[0], target, call.check_if_returned)
            may_make = call.kind in _MAKING and self._repositories.is_guarded(target)
            if may_make and (owner := self._repositories.owner_begun_by(target)):
                self.inspector.note_new(owner, call.check_if_returned)
            return ""

    def note_refused(self, call: Call) -> None:
        """Take in a call that has been refused for another reason."""
        with self.inspector.lock:
            if any(map(self._repositories.place_at, call.paths)):
                self.inspector.note_refusal()

    def _for_path(self, call: Call, path: str, is_git: Callable[[], bool]) -> str:
        is_swap = call.kind == "rename" and bool(call.flags & _RENAME_EXCHANGE)
        is_leaving = is_swap or call.kind == "remove" or (call.kind == "rename" and path != call.paths[-1])
        place = self.inspector.place_at(path)
        if is_swap and self._repositories.knows_any_in(path):
            return f"to swap {path}, which is or holds a part of a repository"
        if place is None or (place.role == "hooks" and (path.endswith(SAMPLE) or call.kind == "mkdir")):
            refusal = self._for_moving(call, path) or self._for_other_names(call, path)
            if not refusal:
                return self._for_history(call, path, is_leaving, is_git)
        else:
            refusal = self._for_place(call, path, place, is_leaving, is_git)
            if not refusal:
                is_left_to_git = place.role in ("todo", "strategy", "hooks", "fixed") and is_git()
                has_git_ended = _end_of_git(call.thread) if is_left_to_git else None
                self.inspector.note_call(place, path, call.check_if_returned, has_git_ended)
        if refusal:
            self.inspector.note_refusal()
        return refusal

    def _for_place(self, call: Call, path: str, place: Place, is_leaving: bool, is_git: Callable[[], bool]) -> str:
        if is_leaving and (self._is_disposable(place.owner) or self._is_rebuildable(path) or is_git()):
            return ""
        if call.kind == "metadata" and place.role == "settings" and is_git():  # `git init` tries the file's mode
            return ""
        if call.kind == "remove" and place.role == "pointer" and not self._repositories.is_top(os.path.dirname(path)):
            return ""  # a work tree can go, since its history lies elsewhere
        if place.role == "settings" and call.kind == "rename" and not is_leaving:
            keys = self.inspector.rules.harmful_settings(place, content_of(path), content_of(call.paths[0]))
            return f"a change to git's setting {', '.join(keys)}, which is not known to be harmless" if keys else ""
        if self._is_checked_afterwards(path, place, is_git):
            return ""
        return f"a change to {path}, {_RUN_LATER}"

    def _is_checked_afterwards(self, path: str, place: Place, is_git: Callable[[], bool]) -> bool:
        """Return whether a write may go on because honest work needs it, though we cannot see yet what it writes."""
        is_own = place.owner in self._repositories.own
        match place.role:
            case "settings":
                return is_own
            case "pointer":
                return is_own or is_git()
            case "commondir":
                return may_have_commondir(place.owner) and (is_own or is_git())
            case "hooks" if path.startswith(f"{place.path}/{GENERATED_BY_HUSKY}/"):  # each install writes them anew
                return True
        return place.role in ("todo", "strategy") or ((is_own or place.is_in_work_tree) and is_git())

    def _for_moving(self, call: Call, path: str) -> str:
        place = self._repositories.place_below(path) if call.kind in ("rename", "create", "link") else None
        if place is None or self._is_disposable(place.owner):
            return ""
        return f"a change to {path}, since it holds {place.path}, {_RUN_LATER}"

    def _for_other_names(self, call: Call, path: str) -> str:
        """Refuse to change a file in place that has another name at one of git's places."""
        with suppress(OSError):
            found = os.lstat(path)
            if call.kind in ("write", "metadata") and found.st_nlink > 1 and stat.S_ISREG(found.st_mode):
                for other in filter(os.path.lexists, self.inspector.files()):
                    if os.path.samestat(found, os.lstat(other)):
                        return f"a change to {path}, which is also {other}, {_RUN_LATER}"
        return ""

    def _for_history(self, call: Call, path: str, is_leaving: bool, is_git: Callable[[], bool]) -> str:
        git_folder = self._git_folder_around(path)
        if git_folder is None or self._is_disposable(git_folder) or path in self._made or path.endswith(_LOCK):
            return ""
        is_history = bool(_HISTORY.search(path.removeprefix(git_folder)))
        if not os.path.lexists(path):
            if not is_history or not is_git():
                self._made.add(path)
            return ""
        is_replaced_as_git_does = call.kind == "rename" and call.paths[0] == path + _LOCK
        if is_git() or is_replaced_as_git_does or not (is_leaving or is_history):
            return ""
        return f"a change to {git_folder} by a program other than git"

    def _git_folder_around(self, path: str) -> str | None:
        start = f"{path}/".find(f"/{GIT}/")
        if start >= 0:
            return path[: start + len(f"/{GIT}")]
        return next((folder for folder in self._outer if f"{path}/".startswith(f"{folder}/")), None)

    def _is_disposable(self, git_folder: str) -> bool:
        return git_folder in self._repositories.own or self._is_rebuildable(git_folder)


def _end_of_git(thread: int) -> Callable[[], bool]:
    """Return a test of whether a git process has ended, together with any git that has started it."""
    outermost = pid = thread
    with suppress(OSError):
        while pid := parent_of(pid):
            if os.path.basename(os.readlink(f"/proc/{pid}/exe")) != "git":
                break
            outermost = pid
    return lambda: not os.path.exists(f"/proc/{outermost}/exe")


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_vacant(path: str) -> bool:
    """Return whether a folder can be renamed to this path."""
    return not os.path.lexists(path) or (_is_folder(path) and not os.listdir(path))
