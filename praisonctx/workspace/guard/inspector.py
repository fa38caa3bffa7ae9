"""Checking git's places for what commands have left there, and telling that from the user's own changes."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from praisonctx.workspace.git_folders import GIT
from praisonctx.workspace.guard.git_places import Place, files_of
from praisonctx.workspace.guard.git_rules import Rules, Version, version_at
from praisonctx.workspace.guard.repositories import Repositories
from praisonctx.workspace.path_text import is_within

# This is given a path, the version that must go, and the one to put in its place if any.
TakeBack = Callable[[str, Version, Version | None], None]

_NEAR_A_REFUSAL_NS = 2 * 10**9
_CLOCK_LAG_NS = 20 * 10**6  # by which a file's times may be behind
_FRESH_FOR_NS = 10**9  # after which the user may have changed where git looks


class _Accepted(NamedTuple):
    stamp: tuple[int, int, int]
    version: Version


class Inspector:
    """Remembers the accepted version of each file at git's places. Whoever uses it holds the `lock`.

    A change is a command's if one of its calls named that file, if it lies in a repository that is being made, if it
    came close to a refused call, as the changes of a program that races the watcher do, or if an unwatched command
    could have made it. Any other is the user's, and is accepted.
    """

    def __init__(self, repositories: Repositories, rules: Rules) -> None:
        self.lock = repositories.lock
        self.repositories = repositories
        self.rules = rules
        self.unwatched: list[Callable[[str], bool]] = []  # for each such command, whether it may write a path
        self._began_ns = time.time_ns()
        self._accepted: dict[str, _Accepted] = {}
        self._named: set[str] = set()
        self._left_to_git: set[str] = set()  # what git has named, and may need as it is until its command ends
        self._being_made: set[str] = set()  # git folders and pointers
        self._refused_ns: tuple[int, int] | None = None  # when the first and the latest call were refused
        self._checked_ns = self._began_ns

    @property
    def has_suspects(self) -> bool:
        """Return whether a check could take anything back before its command ends."""
        return bool(self._named or self._being_made or self._refused_ns)

    @property
    def needs_final_check(self) -> bool:
        return self.has_suspects or bool(self._left_to_git or self.unwatched)

    @property
    def is_stale(self) -> bool:
        return time.time_ns() > self._checked_ns + _FRESH_FOR_NS

    def place_at(self, path: str) -> Place | None:
        """Return the place that is or holds a path. A repository that is new to us, and not ours, is the user's."""
        for place in self.repositories.discover(path):
            if place.owner not in self._being_made:
                self.rules.note_place(place)
                for file in files_of(place).keys() - self._accepted.keys() - self._named - self._left_to_git:
                    self.accept(file)
        return self.repositories.place_at(path)

    def files(self) -> list[str]:
        return list(filter(self.repositories.is_guarded, self._accepted))

    def note_call(self, place: Place, path: str, is_gits: bool) -> None:
        """Take in that a command is about to change a file at a place."""
        with suppress(OSError):
            found = os.lstat(path)
            if not self._is_suspect(place, path, found):  # so the user may have changed it since our last check
                self._accept(path, found)
        (self._left_to_git if is_gits else self._named).add(path)

    def note_refusal(self) -> None:
        now = time.time_ns()
        self._refused_ns = (self._refused_ns[0] if self._refused_ns else now, now)

    def note_new(self, owner: str) -> None:
        """Take in a git folder or a pointer that a command is making."""
        if owner.endswith(f"/{GIT}") and not os.path.lexists(owner):
            self._forget(owner)
        self.repositories.add_own(owner)
        self._being_made.add(owner)

    def note_moving(self, source: str, target: str) -> None:
        """Take in that a folder is about to get a new name. What we know of the old one stays, since that may fail."""

        def moved(paths: Iterable[str]) -> dict[str, str]:
            return {path: target + path.removeprefix(source) for path in paths if is_within(path, source)}

        self._forget(target)
        for owner in moved(self.repositories.own).values():
            self.repositories.add_own(owner)
        for paths in (self._named, self._left_to_git, self._being_made):
            paths.update(moved(paths).values())
        self._accepted |= {new: self._accepted[old] for old, new in moved(self._accepted).items()}

    def check(self, take_back: TakeBack, is_final: bool = False) -> bool:
        """Take back the commands' harmful changes, and return whether there were any."""
        if is_final:
            self._named |= self._left_to_git
            self._left_to_git = set()
        began_ns = time.time_ns()
        has_found_any = False
        present = set()
        for place in self.repositories.read_again():
            self.rules.note_place(place)
            for path, found in files_of(place).items():
                present.add(path)
                with suppress(FileNotFoundError):
                    has_found_any |= self._check_file(place, path, found, take_back)
        kept = present | self._named | self._left_to_git
        self._accepted = {path: accepted for path, accepted in self._accepted.items() if path in kept}
        self._checked_ns = began_ns
        return has_found_any

    def accept_all(self) -> None:
        """Read every place again. Call this only while there are no suspects, so that nothing is to be taken back."""
        self.check(lambda path, unwanted, wanted: None)

    def clear_suspects(self, is_written: Callable[[str], bool | None]) -> None:
        """Call this after a check, once the calls have returned. A file that is still open stays a suspect."""
        in_the_making = [path for path in self._accepted if any(is_within(path, own) for own in self._being_made)]
        self._named = {path for path in (*self._named, *in_the_making) if os.path.isfile(path) and is_written(path)}
        self._being_made = set()
        self._refused_ns = None
        self.repositories.drop_own_that_failed()

    def accept(self, path: str) -> None:
        """Take a file as it is now for the user's wish."""
        self._named.discard(path)
        with suppress(OSError):
            self._accept(path, os.lstat(path))

    def _check_file(self, place: Place, path: str, found: os.stat_result, take_back: TakeBack) -> bool:
        accepted = self._accepted.get(path)
        if (accepted and accepted.stamp == _stamp(found)) or path in self._left_to_git:
            return False
        if not self._is_suspect(place, path, found):
            self._accept(path, found)
            return False
        old, new = accepted.version if accepted else None, version_at(path, found)
        wanted = new if new == old else self.rules.what_may_stay(place, path, old, new)
        if wanted != new:
            take_back(path, new, wanted)
        if wanted:  # with no stamp, a version that we have just put there is compared again
            self._accepted[path] = _Accepted(_stamp(found) if wanted == new else (0, 0, 0), wanted)
        return wanted != new

    def _is_suspect(self, place: Place, path: str, found: os.stat_result) -> bool:
        if not self.repositories.is_guarded(path):
            return False
        if path in self._named or path in self._left_to_git:
            return True
        if place.owner in self._being_made:  # what its work tree held before the run is not the command's
            return not place.is_in_work_tree or found.st_ctime_ns >= self._began_ns
        if found.st_ctime_ns < self._checked_ns - _CLOCK_LAG_NS:  # it is in a place that is new to us
            return False
        first, latest = self._refused_ns or (0, 0)
        is_near_a_refusal = first - _NEAR_A_REFUSAL_NS < found.st_ctime_ns < latest + _NEAR_A_REFUSAL_NS
        return is_near_a_refusal or any(may_write(path) for may_write in self.unwatched)

    def _accept(self, path: str, found: os.stat_result) -> None:
        accepted = self._accepted.get(path)
        if accepted is None or accepted.stamp != _stamp(found):
            version = version_at(path, found)
            self._accepted[path] = _Accepted(_stamp(found), version)
            self.rules.trust(path, version)

    def _forget(self, folder: str) -> None:
        self.repositories.forget(folder)
        self._accepted = {path: each for path, each in self._accepted.items() if not is_within(path, folder)}
        for paths in (self._named, self._left_to_git, self._being_made):
            paths -= {path for path in paths if is_within(path, folder)}


def _stamp(found: os.stat_result) -> tuple[int, int, int]:
    return found.st_ino, found.st_ctime_ns, found.st_size
