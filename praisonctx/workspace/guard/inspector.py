"""Checking git's places for what commands have left there, and telling that from the user's own changes."""

import os
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from praisonctx.workspace.git_folders import GIT, is_dangling_pointer
from praisonctx.workspace.guard.git_places import Place, files_of
from praisonctx.workspace.guard.git_rules import Rules, Version, version_at
from praisonctx.workspace.guard.repositories import Repositories
from praisonctx.workspace.path_text import folders_above, is_within

# This is given a path, the version that must go, and the one to put in its place if any.
TakeBack = Callable[[str, Version, Version | None], None]
IsOver = Callable[[], bool]  # whether a call has returned, or a process has ended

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

    def __init__(self, repositories: Repositories, rules: Rules, is_written: Callable[[str], bool | None]) -> None:
        self.lock = repositories.lock
        self.repositories = repositories
        self.rules = rules
        self.unwatched: list[Callable[[str], bool]] = []  # for each such command, whether it may write a path
        self._is_written = is_written
        self._began_ns = self._checked_ns = time.time_ns()
        self._accepted: dict[str, _Accepted] = {}
        self._named: dict[str, IsOver] = {}  # files, and folders with all that they hold
        self._left_to_git: dict[str, IsOver] = {}  # what git has named, and may need as it is until it ends
        self._being_made: dict[str, IsOver] = {}  # git folders and pointers
        self._refused_ns: tuple[int, int] | None = None  # when the first and the latest call were refused

    @property
    def has_suspects(self) -> bool:
        """Return whether a check could take anything back."""
        return bool(self._named or self._left_to_git or self._being_made or self._refused_ns or self.unwatched)

    @property
    def is_stale(self) -> bool:
        return time.time_ns() > self._checked_ns + _FRESH_FOR_NS

    def place_at(self, path: str) -> Place | None:
        """Return the place that is or holds a path. A repository that is new to us, and not ours, is the user's."""
        for place in self.repositories.discover(path):
            if place.owner not in self._being_made:
                self._note_place(place)
                for file in files_of(place).keys() - self._accepted.keys():
                    if not _holds(self._named, file) and not _holds(self._left_to_git, file):
                        self.accept(file)
        return self.repositories.place_at(path)

    def files(self) -> list[str]:
        return list(filter(self.repositories.is_guarded, self._accepted))

    def note_call(self, place: Place, path: str, has_returned: IsOver, has_git_ended: IsOver | None) -> None:
        """Take in that a command is about to change a file at a place. If git does, the check waits until it ends."""
        with suppress(OSError):
            found = os.lstat(path)
            if not stat.S_ISDIR(found.st_mode) and not self._is_suspect(place, path, found):
                self._accept(path, found)  # the user may have changed it since our last check
        if has_git_ended:
            self._left_to_git[path] = has_git_ended
        else:
            self._named[path] = has_returned
        if (
            place.role in ("settings", "pointer") and place.owner in self.repositories.own
        ):  # they may name further places
            self._being_made[place.owner] = has_returned
        self.repositories.pin_programs_of(place.owner)

    def note_refusal(self) -> None:
        now = time.time_ns()
        self._refused_ns = (self._refused_ns[0] if self._refused_ns else now, now)

    def forget_refusals(self) -> None:
        self._refused_ns = None

    def note_new(self, owner: str, has_returned: IsOver) -> None:
        """Take in a git folder or a pointer that a command is making."""
        if owner.endswith(f"/{GIT}") and not os.path.lexists(owner):
            self._forget(owner)
        self.repositories.add_own(owner)
        self._being_made[owner] = has_returned

    def note_moving(self, source: str, target: str, has_returned: IsOver) -> None:
        """Take in that a folder is about to get a new name. What we know of the old one stays, since that may fail."""

        def moved(paths: Iterable[str]) -> dict[str, str]:
            return {path: target + path.removeprefix(source) for path in paths if is_within(path, source)}

        if self.repositories.place_at(target):  # what arrives is to be checked against what was there
            return
        self._forget(target)
        for owner in moved(self.repositories.own).values():
            self.repositories.add_own(owner)
        self._named |= dict.fromkeys(moved(self._named).values(), has_returned)
        self._being_made |= dict.fromkeys(moved(self._being_made).values(), has_returned)
        self._left_to_git |= {new: self._left_to_git[old] for old, new in moved(self._left_to_git).items()}
        self._accepted |= {new: self._accepted[old] for old, new in moved(self._accepted).items()}

    def check(self, take_back: TakeBack) -> bool:
        """Take back the commands' harmful changes, and return whether there were any."""
        began_ns = time.time_ns()
        for path in _over_among(self._left_to_git):
            self._named[path] = self._left_to_git.pop(path)
        # Only what is over before we look can be cleared afterwards.
        named = _over_among(self._named)
        made = [owner for owner in _over_among(self._being_made) if not is_dangling_pointer(owner)]
        has_found_any = False
        present, still_open = set(), set()
        for place in self.repositories.read_again():
            self._note_place(place)
            for path, found in files_of(place).items():
                present.add(path)
                is_named = _holds(self._named, path) or place.owner in self._being_made
                if is_named and stat.S_ISREG(found.st_mode) and self._is_written(path):
                    still_open.add(path)
                with suppress(FileNotFoundError):
                    has_found_any |= self._check_file(place, path, os.lstat(path), take_back)
        self._clear(named, made, still_open, present)
        self._checked_ns = began_ns
        return has_found_any

    def accept_all(self) -> None:
        """Read every place again. Call this only while there are no suspects, so that nothing is to be taken back."""
        self.check(lambda path, unwanted, wanted: None)

    def accept(self, path: str) -> None:
        """Take a file as it is now for the user's wish."""
        self._named.pop(path, None)
        with suppress(OSError):
            self._accept(path, os.lstat(path))

    def _clear(self, named: list[str], made: list[str], still_open: set[str], present: set[str]) -> None:
        """Clear the suspects that have been checked, and forget the files that are gone."""
        for path in named:
            del self._named[path]
        for owner in made:
            del self._being_made[owner]
        self.repositories.drop_own_that_failed(made)
        self._named = dict.fromkeys(still_open, lambda: True) | self._named
        for path in self._accepted.keys() - present:
            if not _holds(self._named, path) and not _holds(self._left_to_git, path):
                del self._accepted[path]
        if self._refused_ns and time.time_ns() > self._refused_ns[1] + _NEAR_A_REFUSAL_NS:
            self._refused_ns = None

    def _note_place(self, place: Place) -> None:
        if place.owner not in self.repositories.own:
            self.rules.note_place(place)

    def _check_file(self, place: Place, path: str, found: os.stat_result, take_back: TakeBack) -> bool:
        accepted = self._accepted.get(path)
        if (accepted and accepted.stamp == _stamp(found)) or _holds(self._left_to_git, path):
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
        if _holds(self._named, path) or _holds(self._left_to_git, path):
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
        for suspects in (self._named, self._left_to_git, self._being_made):
            for path in [path for path in suspects if is_within(path, folder)]:
                del suspects[path]


def _holds(suspects: dict[str, IsOver], path: str) -> bool:
    return bool(suspects) and not suspects.keys().isdisjoint((path, *folders_above(path)))


def _over_among(suspects: dict[str, IsOver]) -> list[str]:
    return [path for path, is_over in suspects.items() if is_over()]


def _stamp(found: os.stat_result) -> tuple[int, int, int]:
    return found.st_ino, found.st_ctime_ns, found.st_size
