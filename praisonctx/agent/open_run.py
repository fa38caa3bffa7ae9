"""The run that an agent is adding to."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from praisonctx.agent.services import Services
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.errors import StorageError
from praisonctx.runs import layout
from praisonctx.runs.catalog import StoredRun
from praisonctx.runs.entries import Header
from praisonctx.runs.log import FORMAT, FileLog
from praisonctx.tools.terminal import TerminalLog
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.shared import SharedWorkspace
from praisonctx.workspace.undo.checkpoints import Checkpoints
from praisonctx.workspace.undo.recording import Summary
from praisonctx.workspace.watch import beyond_undo_warning
lazy from praisonctx.workspace.undo.history import History

_LARGE_ARTIFACT = 10**6
_LARGE_STORE = 5 * 10**9


class OpenRun:
    """A run's folder, sandbox and checkpoints, which its conversation shares with its subagents' conversations.

    Nothing is written until there is something to keep.
    """

    def __init__(self, services: Services, agent_name: str, stored: StoredRun | None = None) -> None:
        settings = services.settings
        project_folder = layout.project_dir(settings.store, services.root)
        self.services = services
        self.id = stored.id if stored else layout.new_run_id()
        self.folder = stored.folder if stored else project_folder / self.id
        self.artifacts: list[ArtifactRef] = []  # what this process has stored in it, oldest first

        header = Header(FORMAT, time.time(), str(services.root), agent_name, id=self.id)
        is_saved = services.keeps_history or stored is not None
        self.log = FileLog(self.folder / layout.LOG, header, services.events.warn) if is_saved else None

        artifacts_folder = self.folder / layout.ARTIFACTS
        self.terminal = TerminalLog(artifacts_folder / layout.TERMINAL) if services.keeps_terminal_log else None
        bounds = Bounds(services.root, settings.store, artifacts_folder, services.added_folders)
        self.checkpoints = Checkpoints(bounds, self.id, services.redactor.text, services.events.warn)
        self.workspace = SharedWorkspace(
            bounds, services.permissions, self.checkpoints, settings.pass_env, services.redactor, services.events.warn
        )
        self._checkpoint_users = 0
        self._lock = threading.Lock()

    def keep_fingerprints(self) -> None:
        """Have the agent's redactor know the secrets that this run has hidden, and note any new ones in it."""
        self.services.redactor.known.keep_in(self.folder / layout.FINGERPRINTS if self.log else None)

    def new_store(self) -> FileSystemArtifactStore:
        """Return a store that writes into this run. Each conversation has one, with its own `history` and jobs."""
        services = self.services
        store = FileSystemArtifactStore(
            services.settings.store,
            services.queue_config,
            services.redactor,
            run_folder=self.folder,
            on_store=self.artifacts.append,
        )
        if self.terminal:
            store.live["terminal"] = self.terminal.file
        return store

    @contextmanager
    def checkpoint(self, title: str) -> Iterator[None]:
        """Record the changes of work that is not a prompt, such as `Agent.delegate`."""
        self.begin_checkpoint(title)
        try:
            yield
        finally:
            self.end_checkpoint()

    @property
    def is_recording(self) -> bool:
        """Whether a prompt, a subagent or a user's command is at work."""
        return self._checkpoint_users > 0

    def begin_checkpoint(self, title: str, entry_id: str | None = None) -> None:
        """Start a checkpoint. A prompt, which has an `entry_id`, gets its own; other work joins one that is open."""
        is_prompt = entry_id is not None
        with self._lock:
            if is_prompt or self._checkpoint_users == 0:
                self.checkpoints.begin(title, entry_id)
            self._checkpoint_users += 1

    def end_checkpoint(self) -> Summary:
        """Return what has changed in the checkpoint. It ends once all who began or joined it have ended."""
        warn = self.services.events.warn
        try:
            with self._lock:
                self._checkpoint_users -= 1
                if self._checkpoint_users:
                    return self.checkpoints.summary()
                summary = self.checkpoints.end()
        except StorageError as error:
            warn(str(error))
            summary = Summary([], [])
        if summary.beyond_undo:
            warn(beyond_undo_warning(summary.beyond_undo))
        return summary

    def history(self) -> History:
        """Return this run's checkpoints, with what its jobs have changed so far."""
        tracker = self.checkpoints.tracker
        tracker.catch_up()
        return History(tracker.journal, self.id)

    def warn_if_store_is_large(self, added: list[ArtifactRef]) -> None:
        if all(ref.size_bytes <= _LARGE_ARTIFACT for ref in added):  # measuring the store is not worth its time
            return
        store = self.services.settings.store
        if layout.disk_usage(store / layout.CONTENT) > _LARGE_STORE:
            self.services.events.warn(f"The store at {store} has grown large. `praisonai runs prune` frees space.")

    def close(self) -> None:
        if self.log:
            self.log.close()
        self.workspace.close()
