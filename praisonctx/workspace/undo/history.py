"""Listing, showing and taking back the checkpoints of a workspace, or of one run in it."""

import json
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from praisonctx.errors import StorageError, UsageError
from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.diffing import diff_of
from praisonctx.workspace.undo.journal import Journal
from praisonctx.workspace.undo.outcomes import named_files
from praisonctx.workspace.undo.planning import plan
from praisonctx.workspace.undo.report import Checkpoint, Undone, report_on
from praisonctx.workspace.undo.restore import RestoreError, Restorer, remove_drafts
from praisonctx.workspace.undo.session import live_sessions
from praisonctx.workspace.undo.steps import Step, Task
from praisonctx.workspace.undo.store import Store, locked
from praisonctx.workspace.undo.tree import Tree

_HAS_CHANGES = """(
    EXISTS (SELECT 1 FROM changes WHERE checkpoint = id AND (shown OR NOT settled AND running))
    OR running AND id IN (SELECT checkpoint FROM snapshots))"""
_NO_LIMIT = -1
_LATEST_FIRST = "max(time, unfinished) DESC, id DESC"
_LATEST_UNDO_FIRST = "unfinished DESC, undone DESC"


class _Row(NamedTuple):
    id: int
    title: str
    began: float
    time: float
    run: str | None
    session: str | None
    running: int
    undone: int
    unfinished: float  # when an attempt began that was stopped
    keep: str | None  # that attempt's, in JSON


class History:
    """The checkpoints that a `journal` can reach. With a `run`, only that run's."""

    def __init__(self, journal: Journal, run: str | None = None) -> None:
        self._journal = journal
        self._run = run

    def is_empty(self) -> bool:
        if not self._journal.has_store:
            return True
        with self._opened():
            return not self._rows(most=1)

    def checkpoints(self) -> list[Checkpoint]:
        """Return them, latest first."""
        if not self._journal.has_store:
            return []
        with self._opened() as store:
            return [
                Checkpoint(
                    row.title,
                    row.run,
                    row.time,
                    named_files(store.changes(row.id)),
                    bool(row.undone),
                    bool(row.unfinished),
                )
                for row in self._rows()
            ]

    def next_to_undo(self) -> int | None:
        if not self._journal.has_store:
            return None
        with self._opened():
            row = self._next(redo=False)
            return row.id if row else None

    def diff(self) -> str:
        """Return what the latest checkpoint that is in force has changed."""
        checkpoint = self.next_to_undo()
        if checkpoint is None:
            return ""
        with self._opened() as store:
            return diff_of(store, Tree(self._journal.root), store.changes(checkpoint))

    def undo(self, redo: bool = False, dry_run: bool = False, keep: Collection[Path] = ()) -> Undone | None:
        """Take back the latest checkpoint or, with `redo`, the latest undo. The paths in `keep` are left."""
        if not self._journal.has_store:
            return None
        with self._opened() as store, locked(store.folder):
            row = self._next(redo)
            if row is None:
                return None
            if row.running and row.session in live_sessions(store.folder):
                raise UsageError(f"The latest prompt is still running, in {row.run}. Stop it, or name another run.")
            own_times = [(each.began, each.time) for each in (row, *self._rows("undone"))]
            kept = self._names_of(keep, store.changes(row.id) if keep else []) | set(json.loads(row.keep or "[]"))
            task = Task(row.id, row.began, own_times, redo, bool(row.unfinished), kept)
            if dry_run:
                steps = plan(store, Tree(self._journal.root), task, opens_folders=False)
            else:
                steps = self._carry_out(store, task)
        return report_on(steps, task, Undone(row.title, redo, dry_run=dry_run, workspace=self._journal.root))

    def _carry_out(self, store: Store, task: Task) -> list[Step]:
        root = self._journal.root
        query = "UPDATE checkpoints SET undone = 0, unfinished = ?, keep = ? WHERE id = ?"
        store.db.execute(query, (time.time(), json.dumps(sorted(task.keep)), task.checkpoint))
        try:
            steps = plan(store, Tree(root), task, opens_folders=True)
            if task.is_resumed:
                remove_drafts(Tree(root), task, (step.path for step in steps))
            Restorer(store, root, task, steps).run()
        except (RestoreError, StorageError) as error:
            again = "praisonai undo --redo" if task.redo else "praisonai undo"
            raise StorageError(
                f"The {'redo' if task.redo else 'undo'} is not finished: {str(error).removesuffix('.')}. "
                f"Nothing is lost. Once that is fixed, `{again}` finishes it."
            ) from error
        order = "0" if task.redo else "(SELECT max(undone) + 1 FROM checkpoints)"
        with store.transaction():
            store.db.execute(
                f"UPDATE checkpoints SET undone = {order}, unfinished = 0, keep = NULL WHERE id = ?", (task.checkpoint,)
            )
            for step in steps:
                if step.change.is_settled and not step.change.is_real:  # such as a folder that we had to open
                    store.forget(task.checkpoint, step.path)
            # A run that is comparing the workspace must not take this for its own work.
            store.db.execute("UPDATE changes SET time = ? WHERE checkpoint = ?", (time.time(), task.checkpoint))
        return steps

    def _names_of(self, paths: Collection[Path], changes: list[Change]) -> set[str]:
        """Return the names of paths that are to be kept. One that the prompt did not change is likely a typo."""
        tree = Tree(self._journal.root)
        changed = {name for change in changes for name in (change.path, *tree.folders_around(change.path))}
        names = set()
        for path in paths:
            as_written = os.path.normpath(path.parent.resolve() / path.name)
            matches = changed & {tree.name(as_written), tree.name(str(path.resolve()))}
            if not matches:
                raise UsageError(f"{tree.name(as_written)} is not among that prompt's changes. Nothing was undone.")
            names |= matches
        return names

    @contextmanager
    def _opened(self) -> Iterator[Store]:
        journal = self._journal
        with journal.lock, journal.store.explaining_errors():
            journal.catch_up_with_other_runs(journal.store)
            yield journal.store

    def _next(self, redo: bool) -> _Row | None:
        if redo:
            rows = self._rows("(undone OR unfinished)", _LATEST_UNDO_FIRST, most=1)
        else:
            rows = self._rows("NOT undone", most=1)
        return rows[0] if rows else None

    def _rows(self, condition: str = "TRUE", order: str = _LATEST_FIRST, most: int = _NO_LIMIT) -> list[_Row]:
        is_here, values = self._journal.locate().condition(trusts_the_path=self._run is not None)
        query = (
            f"SELECT {', '.join(_Row._fields)} FROM checkpoints "
            f"WHERE {is_here} AND (? IS NULL OR run = ?) AND {_HAS_CHANGES} AND {condition} "
            f"ORDER BY {order} LIMIT {most}"
        )
        return [_Row(*row) for row in self._journal.store.db.execute(query, (*values, self._run, self._run))]
