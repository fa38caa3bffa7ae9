"""Joining the two sources of changes, watching and comparing, to a run's edits and commands."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from praisonctx.errors import StorageError
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.effects import Effect, Effects, Touch
from praisonctx.workspace.undo.journal import Journal
from praisonctx.workspace.undo.names import as_listed
from praisonctx.workspace.undo.outcomes import keep_for_diff, lost_among, named_files, tidy
from praisonctx.workspace.undo.recorder import Recorder
from praisonctx.workspace.undo.recording import AskToLose, Recording, Summary, Work
from praisonctx.workspace.undo.scan import MOST_ENTRIES, nearest_names
from praisonctx.workspace.undo.tree import Tree, lstat
from praisonctx.workspace.undo.versions import describe
lazy from praisonctx.workspace.guard.calls import Guard
lazy from praisonctx.workspace.undo.comparison import Comparison
lazy from praisonctx.workspace.undo.watcher import Watcher

_TIME_FOR_A_WATCHER_TO_STOP = 2  # seconds; one may be waiting for the user's answer


class Tracker:
    """Records a run's edits and commands, each under the prompt that was current when it began."""

    def __init__(
        self,
        recording: Recording,
        bounds: Bounds,
        run_id: str,
        redact: Callable[[str], str],
        warn: Callable[[str], None],
    ) -> None:
        self._warn = warn
        self.journal = Journal(bounds, run_id, redact)
        self.revision = 0  # grows with each change of ours
        self._tree = Tree(bounds.root)
        self.lock = self.journal.lock
        self._recorder = Recorder(self.journal)
        self._recording = recording
        self._comparison: Comparison | None = None
        self._watchers: list[Watcher] = []
        self._stop_pipe: tuple[int, int] | None = None

    def paths(self, most_entries: int = MOST_ENTRIES) -> list[str]:
        """Return so many of the covered paths, nearest to a top first, without entering any git folder."""
        return [self._tree.path(name) for name in nearest_names(self._tree, self.journal.coverage, most_entries)]

    def is_in_rebuildable(self, path: str) -> bool:
        return self.journal.coverage.is_in_rebuildable(self._tree.name(path))

    def new_paths_of(self, work: Work) -> list[str]:
        with self.lock:
            return [self._tree.path(name) for name, first in work.first.items() if not first.exists]

    # Prompts

    def begin(self, recording: Recording) -> None:
        with self.lock:
            if self._recording.is_running:
                with suppress(StorageError):
                    self.end()
            self._recording = recording
            self.journal.coverage.forget()
            if self._comparison:
                self._comparison.begin_prompt()

    def end(self) -> Summary:
        """End the checkpoint, and return what it holds."""
        with self.lock:
            recording = self._recording
            ended = recording.end()
            try:
                self.catch_up()
            finally:
                if recording.checkpoint is not None:
                    tidy(self.journal.store, recording.checkpoint, ended)
            return self.summary()

    def summary(self) -> Summary:
        with self.lock:
            recording = self._recording
            changed = []
            if recording.checkpoint is not None:
                with self.journal.store.explaining_errors():
                    changed = named_files(self.journal.store.changes(recording.checkpoint))
            return Summary(changed, sorted(recording.lost))

    def catch_up(self) -> None:
        """Record what the jobs have changed so far."""
        with self.lock:
            self._recorder.settle()
            if self._comparison:
                self._comparison.catch_up()

    def is_writing_into(self, work: Work, checkpoint: int) -> bool:
        """Return whether a job's changes go into this checkpoint, or it has one of that checkpoint's files open."""
        return work.recording.checkpoint == checkpoint or checkpoint in self._recorder.checkpoints_open_in(work)

    def is_our_work(self, path: Path) -> bool:
        """Return whether the file is as this prompt's own commands or edits left it."""
        with self.lock:
            self.catch_up()
            checkpoint = self._recording.checkpoint
            change = checkpoint is not None and self.journal.store.change(checkpoint, self._tree.name(str(path)))
            return bool(change and change.is_real and describe(str(path), lstat(str(path)))[0].is_still(change.new))

    # Edits and commands

    def new_work(self, ask: AskToLose | None = None) -> Work:
        return Work(self._recording, ask, self._warn)

    def before_edit(self, work: Work, path: Path) -> None:
        """Record a file that we are about to write, wherever it is. Hold the `lock` until the work is reviewed.

        This raises `CannotKeep` if the file must not be written yet.
        """
        with suppress(StorageError):
            self.catch_up()
        missing = [str(parent) for parent in reversed(path.parents) if not parent.exists()]
        touches = [Touch(self._tree.name(folder), None, Effect.OVERWRITE) for folder in missing]
        name = self._tree.name(str(path))
        touches += Effects(self._tree, self.journal.coverage).in_place(name, lstat(str(path)), Effect.OVERWRITE)
        self._recorder.record(work, touches, call=None)

    @contextmanager
    def recording_edit(self, work: Work, path: str) -> Iterator[None]:
        """Count our change to a file within the block as the work's own. It must go ahead even if that fails."""
        with self.lock:
            with suppress(StorageError):
                self.before_edit(work, Path(path))
            yield
            with suppress(StorageError):
                self._recorder.settle()

    def session_file(self) -> int | None:
        """Return the descriptor on which a command's supervisor notes when it has ended the command."""
        with self.lock, suppress(StorageError):  # a command that then writes is stopped, with the reason
            return self.journal.session.descriptor
        return None

    def watch(self, work: Work, listener: int, guard: Guard | None) -> Watcher:
        """Start to serve the listener of a watched command."""
        with self.lock:
            self._stop_pipe = self._stop_pipe or os.pipe()
            watcher = Watcher(listener, self._stop_pipe[0], work, self.journal, self._recorder, guard)
            self._watchers = [*(other for other in self._watchers if other.thread.is_alive()), watcher]
            return watcher

    def compare(self, work: Work, may_remove_history: bool = False) -> list[str]:
        """Get ready for work that cannot be watched, and return the files that could not be kept."""
        with self.lock:
            self._recorder.settle()
            self._comparison = self._comparison or Comparison(self.journal)
            unkept = self._comparison.start(work, may_remove_history)
            threading.Thread(target=self.journal.session.renew_until, args=(work.ended,), daemon=True).start()
            return unkept

    def review(self, work: Work, has_ended: bool) -> Summary:
        """Record what a command or an edit has changed so far, and return that."""
        if has_ended:
            work.ask = None
            work.ended.set()
        with self.lock:
            try:
                self._record_so_far(work)
            except StorageError as error:  # the change itself has been made, and what is unsettled is tried again
                work.problem = str(error)
            changed = named_files(_changes_of(work))
            if changed and work.latest != work.reviewed:
                self.revision += 1
            work.reviewed = dict(work.latest)
            lost = work.lost | work.unrecorded
            work.recording.lost |= lost
            return Summary(changed, sorted(lost))

    def stop_watching(self) -> None:
        """Stop serving commands, which from now on wait until their supervisor ends them."""
        if self._stop_pipe:
            readable, writable = self._stop_pipe
            self._stop_pipe = None
            os.close(writable)
            for watcher in self._watchers:
                if watcher.thread is not threading.current_thread():
                    watcher.thread.join(_TIME_FOR_A_WATCHER_TO_STOP)
            os.close(readable)

    def close(self) -> None:
        """Call this once the commands have been ended."""
        with self.lock:
            for watcher in self._watchers:
                watcher.has_processes = False
            self._watchers = []
            comparison, self._comparison = self._comparison, None
            needs_recovery = True
            with suppress(StorageError):
                self._recorder.settle()
                if self._recording.is_running:
                    self.end()
                if comparison:
                    comparison.close()
                needs_recovery = self._recorder.has_pending
            self.journal.close(needs_recovery)

    def _record_so_far(self, work: Work) -> None:
        if self._comparison and work in self._comparison.running:
            self._comparison.catch_up()
        self._recorder.settle(ending=work)
        if work.latest:
            store = self.journal.store
            with store.explaining_errors():
                work.lost = {as_listed(name) for name in self._lost_by(work)}
            if work.ended.is_set():
                keep_for_diff(store, Tree(self.journal.root), _changes_of(work))

    def _lost_by(self, work: Work) -> list[str]:
        """Return the files that the work has put beyond undo. Only a file's first version in a prompt must be kept."""
        store, checkpoint = self.journal.store, work.recording.checkpoint
        suspects = {change.path for change in lost_among(store, _changes_of(work))}
        if not suspects or checkpoint is None:
            return []
        return [change.path for change in lost_among(store, store.changes(checkpoint)) if change.path in suspects]


def _changes_of(work: Work) -> list[Change]:
    return [Change(name, work.first[name], latest) for name, latest in work.latest.items()]
