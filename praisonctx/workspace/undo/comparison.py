"""Recording what commands change where they cannot be watched, by comparing the workspace before and after."""

from __future__ import annotations

import os
import time

from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.inferring import record_inferred
from praisonctx.workspace.undo.journal import Journal
from praisonctx.workspace.undo.recording import Work
from praisonctx.workspace.undo.snapshot import Snapshot


class Comparison:
    """What differs while a command runs counts for the one that started last. What differs otherwise is the user's.

    Call each method with the journal's lock held.
    """

    def __init__(self, journal: Journal) -> None:
        self.running: list[Work] = []
        self._journal = journal
        self._store = journal.store
        self._snapshot = Snapshot(self._store, self._take_a_snapshot(), journal.root, journal.coverage)

    def begin_prompt(self) -> None:
        self._snapshot.search_again()
        self._snapshot.holders.try_again()

    def start(self, work: Work, may_remove_history: bool) -> list[str]:
        """Get ready for a command, and return the files that could not be kept."""
        with self._store.explaining_errors():
            self._compare()
            unkept = self._snapshot.keep_everything(with_own_history=may_remove_history)
            self._note_running(work)
        self.running.append(work)
        return unkept

    def catch_up(self) -> None:
        if self.running:
            with self._store.explaining_errors():
                self._compare()
                self._snapshot.keep_everything(with_own_history=False)

    def end(self, work: Work) -> None:
        with self._store.explaining_errors():
            try:
                self._compare()
            finally:
                self.running.remove(work)
            if self.running:
                self._snapshot.keep_everything(with_own_history=False)
            self._note_running(self.running[-1] if self.running else None)

    def close(self) -> None:
        with self._store.explaining_errors():
            self._snapshot.release()

    def _compare(self) -> None:
        self._snapshot.compare(self._record if self.running else None)

    def _record(self, change: Change, found: os.stat_result | None) -> bool:
        work = self.running[-1]
        recording = self._journal.recording_for(work, change.path)
        if not record_inferred(self._store, self._journal.checkpoint_of(recording), change, self._snapshot.compared_at):
            return False
        self._journal.last_changed_by[change.path] = recording
        self._journal.coverage.after_change(change.path)
        work.first.setdefault(change.path, change.old)
        work.latest[change.path] = change.new
        return True

    def _note_running(self, work: Work | None) -> None:
        """Store which checkpoint the differences belong to, should we be killed."""
        checkpoint = self._journal.checkpoint_of(work.recording) if work else None
        self._store.db.execute("UPDATE snapshots SET checkpoint = ? WHERE id = ?", (checkpoint, self._snapshot.id))

    def _take_a_snapshot(self) -> int:
        """Take over the snapshot that an earlier run left, since then only what has changed must be read."""
        location = self._journal.location
        folder = location.identity or os.fsencode(location.root).hex()
        session = self._journal.session.id
        with self._store.transaction():
            db = self._store.db
            row = db.execute("SELECT id FROM snapshots WHERE folder = ? AND session IS NULL", (folder,)).fetchone()
            if row:
                db.execute("UPDATE snapshots SET session = ? WHERE id = ?", (session, *row))
                return int(row[0])
            query = "INSERT INTO snapshots (folder, session, time) VALUES (?, ?, ?)"
            return db.execute(query, (folder, session, time.time())).lastrowid or 0
