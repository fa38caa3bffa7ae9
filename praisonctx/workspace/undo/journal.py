"""A run's place in the store: its session, and the checkpoint of each of its prompts."""

import os
import threading
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from praisonctx.errors import StorageError
from praisonctx.text import one_line
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.git import distrust
from praisonctx.workspace.undo.contents import Room
from praisonctx.workspace.undo.coverage import Coverage
from praisonctx.workspace.undo.location import Location, identity_of_folder, locate
from praisonctx.workspace.undo.names import note_place
from praisonctx.workspace.undo.places import is_git_folder, writable_places
from praisonctx.workspace.undo.recording import Recording, Work
from praisonctx.workspace.undo.recovery import recover
from praisonctx.workspace.undo.session import Session
from praisonctx.workspace.undo.store import DATABASE, Store

_TITLE_SOURCE = 1000  # characters of a prompt that are redacted to make its checkpoint's title


class Journal:
    """Opens each part when it is first needed. Whoever uses the `store` holds the `lock`."""

    def __init__(self, bounds: Bounds, run_id: str | None = None, redact: Callable[[str], str] = str) -> None:
        self.root: Path = bounds.root
        self.tops = [bounds.root, *bounds.elsewhere]  # all that is covered lies in these
        self.lock = threading.RLock()
        self.coverage = Coverage(bounds.root, bounds.ours, bounds.elsewhere)
        self._bounds = bounds
        self._places = {name: is_git_folder(self.root / name) for name in self.coverage.places}
        _note_places(self._places)
        self.last_changed_by: dict[str, Recording] = {}
        self._store_folder = bounds.store
        self._run_id = run_id
        self._redact = redact
        self._store: Store | None = None
        self._session: Session | None = None

    @cached_property
    def folder(self) -> Path:
        """Return the folder of the checkpoints."""
        return locate(self._store_folder, self.root).folder

    def locate(self) -> Location:
        """Return the workspace's identity as it is now, with that folder."""
        return Location(self.root, identity_of_folder(self.root), self.folder)

    @property
    def has_store(self) -> bool:
        return self._store is not None or (self.folder / DATABASE).exists()

    @property
    def store(self) -> Store:
        if self._store is None:
            store = Store(self.folder)
            try:
                self.locate().register()
                self.catch_up_with_other_runs(store)  # before we change anything that a killed run left
            except BaseException:
                store.close()
                raise
            self._store = store
        return self._store

    @property
    def session(self) -> Session:
        if self._session is None:
            try:
                self._session = Session(self.folder)
            except OSError as error:
                raise StorageError(f"Cannot keep checkpoints in {self.folder}: {error.strerror}.") from error
        return self._session

    def catch_up_with_other_runs(self, store: Store) -> None:
        """Learn which places other runs have covered, and complete the checkpoints of those that were killed."""
        with store.explaining_errors():
            places = store.places()
        _note_places(places | self._places)
        distrust([*writable_places(self._bounds), *(self.root / name for name in places)])
        recover(store, self.locate(), self.coverage)

    def room_for(self, recording: Recording) -> Room:
        if recording.room is None:
            recording.room = Room(self.folder)
        return recording.room

    def recording_for(self, work: Work, name: str) -> Recording:
        """Return the work's prompt, or a later one that has changed the file. Else neither could be undone."""
        latest = self.last_changed_by.get(name)
        if latest and latest.began > work.recording.began and self.is_in_force(latest):
            return latest
        return work.recording

    def checkpoint_of(self, recording: Recording) -> int:
        """Return the id to record under. What a job writes after its prompt was undone gets a new checkpoint."""
        store = self.store
        with store.explaining_errors():
            if recording.checkpoint is None or not self.is_in_force(recording):
                location = self.locate()
                location.register()
                title = one_line(self._redact(recording.title[:_TITLE_SOURCE]))
                values = (title, recording.began, recording.ended or time.time(), self._run_id, recording.entry_id)
                place = (os.fsencode(self.root), location.identity, self.session.id, recording.is_running)
                recording.checkpoint = store.db.execute(
                    "INSERT INTO checkpoints (title, began, time, run, entry, root, folder, session, running) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (*values, *place),
                ).lastrowid
                store.save_places(recording.checkpoint or 0, self._places)
        assert recording.checkpoint is not None
        return recording.checkpoint

    def is_in_force(self, recording: Recording) -> bool:
        query = "SELECT 1 FROM checkpoints WHERE id = ? AND NOT undone AND NOT unfinished"
        return bool(self.store.db.execute(query, (recording.checkpoint,)).fetchone())

    def close(self, needs_recovery: bool = False) -> None:
        if store := self._store:
            self._store = None
            store.close()
        if session := self._session:
            self._session = None
            session.close(needs_recovery)


def _note_places(places: dict[str, bool]) -> None:
    for name, is_git in places.items():
        if name.startswith("/"):
            note_place(name, is_git)
