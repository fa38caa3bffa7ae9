"""Deleting old checkpoints."""

from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from praisonctx.workspace.bounds import remove_tree
from praisonctx.workspace.undo.holders import git_folder_of_snapshot
from praisonctx.workspace.undo.session import live_sessions
from praisonctx.workspace.undo.store import Store, locked


def prune_checkpoints(folder: Path, before: float, kept_runs: Collection[str]) -> None:
    """Delete what is older than `before`, unless its run is kept, its process lives or its undo is unfinished."""
    with closing(Store(folder)) as store, locked(folder):
        db = store.db
        with store.transaction():
            live = live_sessions(folder)
            rows = db.execute("SELECT id, run, session FROM checkpoints WHERE time < ? AND NOT unfinished", (before,))
            old = [(id,) for id, run, session in rows if run not in kept_runs and session not in live]
            db.executemany("DELETE FROM changes WHERE checkpoint = ?", old)
            db.executemany("DELETE FROM places WHERE checkpoint = ?", old)
            db.executemany("DELETE FROM checkpoints WHERE id = ?", old)

            awaits_recovery = "EXISTS (SELECT 1 FROM checkpoints WHERE id = snapshots.checkpoint)"
            rows = db.execute(f"SELECT id, session FROM snapshots WHERE time < ? AND NOT {awaits_recovery}", (before,))
            old = [(id,) for id, session in rows if session not in live]
            db.executemany("DELETE FROM files WHERE snapshot = ?", old)
            db.executemany("DELETE FROM snapshots WHERE id = ?", old)
            for (snapshot,) in old:
                remove_tree(git_folder_of_snapshot(store, snapshot))
        store.sweep(keep_drafts=bool(live))
