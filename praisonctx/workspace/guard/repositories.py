"""Knowing the workspace's repositories, and the places in each from which git learns what to run."""

import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from praisonctx.workspace.git_folders import GIT, PARTS_OF_A_GIT_FOLDER, is_git_folder, is_repository
from praisonctx.workspace.guard.git_places import Place, places_of, users_places
from praisonctx.workspace.guard.git_settings import Setting
from praisonctx.workspace.path_text import folders_above, is_within


class Repositories:
    """Finds those in the `known` folders, and those on the way to each path that it is asked about.

    Whoever uses it holds the `lock`.
    """

    def __init__(self, tops: Iterable[Path], known: Iterable[Path]) -> None:
        self.lock = threading.RLock()
        self.places: dict[str, Place] = {}
        self.users_settings: list[Setting] = []
        self.own: set[str] = set()  # the git folders and pointers that commands have made, or may be making
        self._tops = tuple(os.path.join(top, "") for top in tops)
        self._folders = set(map(str, known))  # each work tree, and each git folder that is not a .git
        self._looked_at: set[str] = set()
        self._pinned: set[Place] = set()

    def is_guarded(self, path: str) -> bool:
        return f"{path}/".startswith(self._tops)

    def is_top(self, folder: str) -> bool:
        return f"{folder}/" in self._tops

    def read_again(self) -> Iterator[Place]:
        """Yield every place. Each is read only after it has been yielded, so the caller can mend it first."""
        self._looked_at.clear()
        self._folders |= {own.removesuffix(f"/{GIT}") for own in self.own}
        self._folders = set(filter(is_repository, self._folders))
        self.places = {}
        settings: list[Setting] = []
        yield from self._unknown_among(users_places(settings))
        self.users_settings = settings
        for folder in self._folders:
            yield from self._unknown_among(places_of(folder, settings))
        yield from self._unknown_among(place for place in self._pinned if os.path.lexists(place.owner))

    def discover(self, path: str) -> Iterator[Place]:
        """Yield the places of the repositories around a path that we did not know."""
        for folder in folders_above(path):
            if folder in self._looked_at:
                break
            self._looked_at.add(folder)
            if folder not in self._folders and self.is_guarded(folder) and is_repository(folder):
                self._folders.add(folder)
                yield from self._unknown_among(places_of(folder, self.users_settings))

    def place_at(self, path: str) -> Place | None:
        """Return the known place that is or holds a path."""
        around = (self.places.get(folder) for folder in folders_above(path))
        return self.places.get(path) or next((place for place in around if place and place.role == "hooks"), None)

    def place_below(self, folder: str) -> Place | None:
        """Return a place that would move with this folder, while its repository would not."""
        moved = (place for place in self.places.values() if is_within(place.path, folder))
        return next((place for place in moved if not is_within(place.owner, folder)), None)

    def knows_any_in(self, folder: str) -> bool:
        return any(is_within(path, folder) for path in (*self.own, *self.places))

    def owner_begun_by(self, path: str) -> str | None:
        """Return the git folder or pointer of a new repository that making this path may lead to."""
        folder, name = os.path.split(path)
        if name == GIT and not os.path.lexists(path):
            return path
        return folder if name in PARTS_OF_A_GIT_FOLDER and not is_git_folder(folder) else None

    def owner_made_with(self, path: str) -> str | None:
        """Do as `owner_begun_by`, for a path that has been made already."""
        folder, name = os.path.split(path)
        if name == GIT:
            return path
        return folder if name in PARTS_OF_A_GIT_FOLDER and f"{folder}/commondir" not in self.places else None

    def add_own(self, owner: str) -> None:
        self.own.add(owner)
        self._folders.discard(owner.removesuffix(f"/{GIT}"))
        self._looked_at.clear()

    def drop_own_that_failed(self, owners: list[str]) -> None:
        self.own -= {owner for owner in owners if not is_git_folder(owner) and not os.path.isfile(owner)}

    def pin_programs_of(self, owner: str) -> None:
        """Go on guarding them, even if a command removes the link that leads to one, since git could bring it back."""
        self._pinned |= {place for place in self.places.values() if place.owner == owner and place.role == "fixed"}

    def forget(self, folder: str) -> None:
        """Forget what was once in a folder that is missing or empty now."""
        self.own = {path for path in self.own if not is_within(path, folder)}
        self._pinned = {place for place in self._pinned if not is_within(place.owner, folder)}
        self._folders = {path for path in self._folders if not is_within(path, folder)}
        self.places = {path: place for path, place in self.places.items() if not is_within(place.owner, folder)}
        self._looked_at.clear()

    def _unknown_among(self, places: Iterable[Place]) -> Iterator[Place]:
        for place in places:
            if place.path not in self.places:
                self.places[place.path] = place
                yield place
