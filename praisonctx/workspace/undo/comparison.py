"""Recording what commands change where they cannot be watched, by comparing the workspace before and after."""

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
            self.running = [other for other in self.running if not other.ended.is_set() or _lingers(other)]
            unkept = self._snapshot.keep_everything(with_own_history=may_remove_history)
            self._note_running(work)
        self.running.append(work)
        return unkept

    def catch_up(self) -> None:
        """Compare, and be done with the work that has ended. If that fails, the work stays for the next try."""
        if not self.running:
            return
        with self._store.explaining_errors():
            self._compare()
            going_on = [work for work in self.running if not work.ended.is_set()]
            lingering = [work for work in self.running if work not in going_on and _lingers(work)]
            self.running = lingering + going_on
            self._note_running(self.running[-1] if self.running else None)
            if self.running:
                self._snapshot.keep_everything(with_own_history=False)

    def close(self) -> None:
        self.catch_up()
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
        location = self._journal.locate()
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


def _lingers(work: Work) -> bool:
    """Return whether what a command has left running may still write, which counts until its prompt ends."""
    return work.has_left_processes and work.recording.is_running
