"""Giving each prompt of a run a checkpoint."""

import threading
from collections.abc import Callable

from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.git import distrust
from praisonctx.workspace.undo.places import writable_places
from praisonctx.workspace.undo.recording import Recording, Summary
lazy from praisonctx.workspace.undo.tracker import Tracker


class Checkpoints:
    """Knows the current prompt. Its `tracker` is loaded on first use, so that a run starts quickly."""

    def __init__(self, bounds: Bounds, run_id: str, redact: Callable[[str], str], warn: Callable[[str], None]) -> None:
        distrust(writable_places(bounds))  # now, since a search may run git before the tracker is loaded
        self._arguments = (bounds, run_id, redact, warn)
        self._recording = Recording("", is_running=False)
        self._tracker: Tracker | None = None
        self._lock = threading.Lock()

    @property
    def tracker(self) -> Tracker:
        with self._lock:
            if self._tracker is None:
                self._tracker = Tracker(self._recording, *self._arguments)
            return self._tracker

    @property
    def revision(self) -> int:
        """A number that grows with each change of ours."""
        return self._tracker.revision if self._tracker else 0

    def is_prompt_running(self) -> bool:
        return self._recording.is_running

    def begin(self, title: str, entry_id: str | None = None) -> None:
        """Start a checkpoint. `entry_id` is that of its prompt in the run's log, if it has one."""
        with self._lock:
            recording = self._recording = Recording(title, entry_id)
            tracker = self._tracker
        if tracker:
            tracker.begin(recording)

    def end(self) -> Summary:
        """End the checkpoint, and return what it holds."""
        self._recording.end()
        return self._tracker.end() if self._tracker else Summary([], [])

    def summary(self) -> Summary:
        return self._tracker.summary() if self._tracker else Summary([], [])

    def stop_watching(self) -> None:
        if self._tracker:
            self._tracker.stop_watching()

    def close(self) -> None:
        if self._tracker:
            self._tracker.close()
