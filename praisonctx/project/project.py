"""`Project`, the door for what needs no model.

Each method imports what it needs, so that a small command loads only its own part.
"""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from praisonctx.config import files
from praisonctx.config.settings import load_settings
from praisonctx.config.trust import trust
from praisonctx.errors import ArtifactError, UsageError
from praisonctx.paths import make_private_dir
from praisonctx.runs import layout
lazy from praisonctx.artifacts.history import write_history
lazy from praisonctx.artifacts.store import FileSystemArtifactStore
lazy from praisonctx.config.skills import Skill, find_skills
lazy from praisonctx.context.manager import ContextManager
lazy from praisonctx.project.checkpoints import open_history
lazy from praisonctx.project.doctor import examine
lazy from praisonctx.project.pruning import Pruned, prune
lazy from praisonctx.redaction.redactor import Redactor
lazy from praisonctx.runs.catalog import StoredRun, find_run, list_runs, remove_run
lazy from praisonctx.runs.entries import Setup
lazy from praisonctx.workspace.undo.history import History
lazy from praisonctx.workspace.undo.report import Checkpoint, Undone


class Project:
    """A workspace, by default the current folder, with its `settings` and what is stored of its runs.

    Further keyword arguments are settings, as for `Agent`.
    """

    def __init__(self, workspace: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        self.root = Path(workspace or ".").expanduser().resolve()
        if not self.root.is_dir():
            raise UsageError(f"The workspace {workspace} is not a folder.")
        self.settings = load_settings(self.root, settings)

    @cached_property
    def store(self) -> FileSystemArtifactStore:
        """The project's artifacts. `history` and `terminal` are those of its latest run."""
        config = self.settings.queue_config()
        redactor = self.new_redactor(config.redact_secrets)
        store = FileSystemArtifactStore(self.settings.store, config, redactor, workspace=self.root)
        store.live.update(history=self._latest_history, terminal=self._latest_terminal_log)
        return store

    def new_redactor(self, enabled: bool) -> Redactor:
        """Return a redactor that knows the model's key and the secrets in the workspace's env files."""
        return Redactor([self.settings.api_key or ""], enabled, self.root, self.settings.store / layout.KEY)

    def list_runs(self, every_project: bool = False) -> list[StoredRun]:
        """Return the stored runs, most recently used first."""
        return list_runs(self.settings.store, None if every_project else self.root)

    def find_run(self, name: str | None = None) -> StoredRun:
        """Return the one run of any project whose id contains `name` or, with no name, this project's latest."""
        return find_run(self.settings.store, self.root, name)

    def remove_runs(self, names: Iterable[str]) -> None:
        """Delete runs with their artifacts. Any that are open are kept, and named in a `UsageError` at the end."""
        if isinstance(names, str):
            names = [names]
        kept = []
        for run in {self.find_run(name) for name in names}:
            if not remove_run(run):
                kept.append(run.id)
        layout.sweep_content(self.settings.store)
        if kept:
            raise UsageError(f"Open in another process, and kept: {', '.join(kept)}")

    def prune(self, days: float, dry_run: bool = False) -> Pruned:
        """Delete the runs and checkpoints, of every project, that have gone unused for this long."""
        return prune(self.settings.store, days, dry_run)

    def context_manager(self, run: StoredRun | None = None) -> ContextManager:
        """Return a stored run's window, to look at. With no run it is empty, and shows the budgets in force."""
        settings = self.settings
        run_folder = run.folder if run else None
        store = FileSystemArtifactStore(
            settings.store, settings.queue_config(), workspace=self.root, run_folder=run_folder
        )
        manager = ContextManager(settings.manager_config(), store)
        manager.replay(run.entries() if run else [Setup(window=settings.context_window)])
        return manager

    def undo(
        self, redo: bool = False, *, run: str | None = None, dry_run: bool = False, keep: Iterable[str] = ()
    ) -> Undone | None:
        """Take back the latest prompt's file changes, or the latest undo. Return None if there is nothing to do.

        With `run`, an id or a part of one, only that run's prompts count. The paths in `keep` stay as they are.
        """
        with self._history(run) as history:
            return history.undo(redo, dry_run, [self.root / path for path in keep])

    def diff(self, run: str | None = None) -> str:
        """Return what `undo` would take back, as a unified diff with its secrets redacted."""
        with self._history(run) as history:
            return self.store.redactor.text(history.diff())

    def checkpoints(self, run: str | None = None) -> list[Checkpoint]:
        """Return the prompts that changed something, latest first."""
        with self._history(run) as history:
            return history.checkpoints()

    def skills(self) -> dict[str, Skill]:
        """Return the user's and the project's skills, by name."""
        return find_skills(self.root)

    def doctor(self) -> dict[str, Any]:
        """Return what `praisonai doctor --json` prints."""
        return examine(self.root, self.settings)

    def chat_history_file(self, create: bool = False) -> Path:
        """Return the file in which chat keeps what was typed. `create` makes it, readable only by the user."""
        path = self.settings.store / layout.CHAT_HISTORY
        if create:
            make_private_dir(path.parent)
            path.touch(0o600)
        return path

    def _history(self, run: str | None) -> AbstractContextManager[History]:
        return open_history(self.settings.store, self.root, None if run is None else self.find_run(run))

    def _latest_history(self) -> Path:
        run = self.find_run()
        return write_history(run.folder / layout.ARTIFACTS / "history.md", run.entries(), self.store)

    def _latest_terminal_log(self) -> Path:
        path = self.find_run().folder / layout.ARTIFACTS / layout.TERMINAL
        if not path.exists():
            raise ArtifactError("The latest run in this folder ran no commands.")
        return path


def trust_project(workspace: str | os.PathLike[str] = ".") -> list[Path]:
    """Trust a project's settings and MCP servers as they are now, and return their files."""
    root = Path(workspace).expanduser().resolve()
    paths = [path for path in (files.project_settings(root), files.project_mcp(root)) if path]
    if not paths:
        raise UsageError("This project has no .praisonai/config.toml or .mcp.json.")
    for path in paths:
        trust(path)
    return paths
