"""Knowing the workspace's repositories, and taking back whatever a command leaves in one for git to run."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from praisonctx.workspace.git_folders import (
    GIT,
    PARTS_OF_A_GIT_FOLDER,
    completes_a_git_folder,
    is_git_folder,
    is_repository,
)
from praisonctx.workspace.guard.git_places import (
    Place,
    files_of,
    places_of,
    settings_files,
    users_settings_files,
)
from praisonctx.workspace.guard.git_rules import Rules, Version, version_at
from praisonctx.workspace.guard.git_settings import Setting

# This is given a path, the version that must go, and the one to put in its place if any.
TakeBack = Callable[[str, Version, Version | None], None]


class _Seen(NamedTuple):
    stamp: tuple[int, int, int]
    version: Version


class Repositories:
    """Remembers their places as they were while no command was writing. What changes at such times is the user's.

    Repositories are those that hold the `known` folders, and those on the way to each path that a command changes.
    """

    def __init__(self, tops: Iterable[Path], known: Iterable[Path]) -> None:
        self._lock = threading.RLock()
        self.users_settings: list[Setting] = []
        self._tops = [os.path.join(top, "") for top in tops]
        self._began_ns = time.time_ns()
        self._writers = 0
        self._folders = {str(folder) for folder in known}  # each work tree, and each git folder that is not a .git
        self._looked_at: set[str] = set()
        self._own: set[str] = set()  # the git folders and pointers that commands have made, or may be making
        self._places: dict[str, Place] = {}
        self._seen: dict[str, _Seen] = {}
        self._left_to_git: set[str] = set()  # what git has written and may need until its command ends
        self._known_hooks: set[tuple[str, bytes]] = set()
        self.rules = Rules(self.is_guarded, self._known_hooks)
        self._accept_all()

    def is_guarded(self, path: str) -> bool:
        return f"{path}/".startswith(tuple(self._tops))

    def begin_writing(self) -> None:
        """Note that a command may write from now on, until `end_writing`."""
        with self._lock:
            if not self._writers:
                self._accept_all()
            self._writers += 1

    def end_writing(self) -> None:
        with self._lock:
            self._writers -= 1

    def place_at(self, path: str) -> Place | None:
        """Return the place that is or holds a path, once the repositories on the way there are known."""
        with self._lock:
            for folder in _folders_above(path):
                if folder in self._looked_at:
                    break
                self._looked_at.add(folder)
                self._look_at(folder)
            if place := self._places.get(path):
                return place
            around = (self._places.get(folder) for folder in _folders_above(path))
            return next((place for place in around if place and place.role == "hooks"), None)

    def place_below(self, folder: str) -> Place | None:
        """Return a place that would move with this folder, while its repository would not."""
        with self._lock:
            moved = (place for place in self._places.values() if _is_within(place.path, folder))
            return next((place for place in moved if not _is_within(place.owner, folder)), None)

    def knows_any_in(self, folder: str) -> bool:
        with self._lock:
            return any(_is_within(path, folder) for path in (*self._own, *self._places))

    def is_own(self, git_folder: str) -> bool:
        return git_folder in self._own

    def files(self) -> list[str]:
        """Return the files that are at the places."""
        with self._lock:
            return list(filter(self.is_guarded, self._seen))

    def note_making(self, path: str) -> None:
        """Take in that a command is about to make this path, which may complete a repository."""
        folder, name = os.path.split(path)
        if name == GIT and not os.path.lexists(path):
            self._forget(path)
            self._note_own(path)
        elif name in PARTS_OF_A_GIT_FOLDER and not is_git_folder(folder):
            self._note_own(folder)

    def note_made(self, path: str) -> None:
        """Take in a new path that an unwatched command has made."""
        folder, name = os.path.split(path)
        is_known = folder in self._folders or f"{folder}/commondir" in self._places
        if name == GIT:
            self._note_own(path)
        elif name in PARTS_OF_A_GIT_FOLDER and not is_known:
            self._note_own(folder)

    def know(self, folders: Iterable[Path]) -> None:
        with self._lock:
            for folder in folders:
                self._look_at(str(folder))

    def note_moving(self, source: str, target: str) -> None:
        """Take in that a folder is about to get a new name. What we know of the old one stays, since that may fail."""

        def moved(path: str) -> str:
            return target + path.removeprefix(source) if _is_within(path, source) else path

        with self._lock:
            self._forget(target)
            self._own |= set(map(moved, self._own))
            self._folders |= set(map(moved, self._folders))
            self._left_to_git |= set(map(moved, self._left_to_git))
            self._seen |= {moved(path): seen for path, seen in self._seen.items()}
            for path, role, owner in list(self._places.values()):
                self._places.setdefault(moved(path), Place(moved(path), role, moved(owner)))

    def is_run_by_git(self, path: str) -> bool:
        """Return whether writing this file could have git run a program, now or in a repository that it completes."""
        with self._lock:
            if not self._writers:
                self._accept_all()
            return self.place_at(path) is not None or completes_a_git_folder(path)

    @contextmanager
    def approved_change(self, path: str) -> Iterator[None]:
        """Take what is written to a file within the block for the user's wish."""
        with self._lock:
            yield
            self._accept(Place(path, "fixed", ""), math.inf, {})

    def leave_to_git(self, path: str) -> None:
        with self._lock:
            self._left_to_git.add(path)

    def check(self, take_back: TakeBack, is_final: bool, may_be_ours: Callable[[str], bool]) -> bool:
        """Take back harmful changes, and return whether there were any. What git wrote waits for a final check."""
        has_found_any = False
        with self._lock:
            if is_final:
                self._left_to_git.clear()
            self._folders |= {own.removesuffix(f"/{GIT}") for own in self._own}
            for folder in list(self._folders):
                for place in places_of(folder, self.users_settings):
                    self._add(place, is_new_to_repository=True)
                    for path, found in files_of(place).items():
                        if self.is_guarded(path) and path not in self._left_to_git and may_be_ours(path):
                            with suppress(FileNotFoundError):
                                has_found_any |= self._check_file(place, path, found, take_back)
        return has_found_any

    @property
    def awaits_final_check(self) -> bool:
        return bool(self._left_to_git)

    def _note_own(self, path: str) -> None:
        with self._lock:
            self._own.add(path)
            self._looked_at.clear()

    def _forget(self, folder: str) -> None:
        """Forget what was once in a folder that is missing or empty now."""
        with self._lock:
            self._own = {path for path in self._own if not _is_within(path, folder)}
            self._seen = {path: seen for path, seen in self._seen.items() if not _is_within(path, folder)}
            self._places = {path: place for path, place in self._places.items() if not _is_within(place.owner, folder)}
            self._looked_at.clear()

    def _check_file(self, place: Place, path: str, found: os.stat_result, take_back: TakeBack) -> bool:
        seen = self._seen.get(path)
        if seen and seen.stamp == _stamp(found):
            return False
        old, new = seen.version if seen else None, version_at(path, found)
        wanted = new if new == old else self.rules.what_may_stay(place, path, old, new)
        if wanted == new:
            self._seen[path] = _Seen(_stamp(found), new)
        else:
            take_back(path, new, wanted)
        return wanted != new

    def _accept_all(self) -> None:
        """Take the places as they are now for the user's wish."""
        earlier = self._seen
        self._seen = {path: earlier[path] for path in self._left_to_git & earlier.keys()}
        self._places = {}
        self._looked_at.clear()
        self._own = {own for own in self._own if is_git_folder(own) or os.path.isfile(own)}
        self._folders = set(filter(is_repository, self._folders))
        settings: list[Setting] = []
        places = [
            place for path in users_settings_files() for place in settings_files(Place(path, "fixed", ""), settings)
        ]
        self.users_settings = settings
        templates = [value for key, value in settings if key == "init.templatedir"]
        for template in filter(None, [*templates, os.environ.get("GIT_TEMPLATE_DIR")]):
            places.append(Place(os.path.realpath(f"{os.path.expanduser(template)}/hooks"), "hooks", ""))
        for place in [
            *places,
            *(place for folder in self._folders for place in places_of(folder, self.users_settings)),
        ]:
            self._places[place.path] = place
            self._accept(place, math.inf, earlier)

    def _look_at(self, folder: str) -> None:
        if self.is_guarded(folder) and is_repository(folder):
            self._folders.add(folder)
            is_own = folder in self._own or f"{folder}/{GIT}" in self._own
            for place in places_of(folder, self.users_settings):
                if is_own and place.role in ("fixed", "hooks") and place.is_in_work_tree:
                    continue  # what names it has not been checked yet
                self._add(place, is_new_to_repository=False)

    def _add(self, place: Place, is_new_to_repository: bool) -> None:
        """Get to know a place. What is there counts as the user's, as far as no command can have put it there."""
        if place.path in self._places:
            return
        self._places[place.path] = place
        if place.is_in_work_tree and is_new_to_repository:
            self._accept(place, self._began_ns, {})
        elif place.owner not in self._own:
            self._accept(place, math.inf, {})

    def _accept(self, place: Place, before_ns: float, earlier: dict[str, _Seen]) -> None:
        for path, found in files_of(place).items():
            if path in self._left_to_git or found.st_ctime_ns >= before_ns:
                continue
            seen = earlier.get(path)
            with suppress(OSError):
                if seen is None or seen.stamp != _stamp(found):
                    seen = _Seen(_stamp(found), version_at(path, found))
                    if place.role == "hooks":
                        self._known_hooks.add((os.path.basename(path), seen.version.content))
                self._seen[path] = seen


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _stamp(found: os.stat_result) -> tuple[int, int, int]:
    return found.st_ino, found.st_ctime_ns, found.st_size


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
