"""Completing the checkpoints of runs that were killed. What has changed since their commands ended is not theirs."""

import os
import stat
import time
from contextlib import suppress
from functools import cache

from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.coverage import Coverage
from praisonctx.workspace.undo.filesystem import birth_time
from praisonctx.workspace.undo.location import Location
from praisonctx.workspace.undo.names import parents_of
from praisonctx.workspace.undo.session import dead_sessions
from praisonctx.workspace.undo.staging import note_staging
from praisonctx.workspace.undo.store import Store
from praisonctx.workspace.undo.tree import Tree
from praisonctx.workspace.undo.versions import UNKNOWN, Identity, Version, describe, identity_of
lazy from praisonctx.workspace.undo import format_1
lazy from praisonctx.workspace.undo.inferring import record_inferred
lazy from praisonctx.workspace.undo.snapshot import Snapshot


def recover(store: Store, location: Location, coverage: Coverage) -> None:
    is_here, values = location.condition()
    with store.explaining_errors():
        for session in dead_sessions(store.folder):
            query = f"SELECT id, {is_here} FROM checkpoints WHERE session = ?"
            checkpoints = dict(store.db.execute(query, (*values, session.name)))
            if not all(checkpoints.values()):  # they are of a folder that once had this one's name
                continue
            ended_ns = session.stat().st_mtime_ns
            for checkpoint in checkpoints:
                _settle(store, Tree(location.root), checkpoint, ended_ns)
            _finish_comparison(store, location, coverage, session.name, ended_ns)
            for checkpoint in checkpoints:
                note_staging(store, Tree(location.root), checkpoint)
            query = "UPDATE checkpoints SET running = 0, time = ? WHERE session = ? AND running"
            store.db.execute(query, (min(ended_ns / 1e9, time.time()), session.name))
            session.unlink()


def _settle(store: Store, tree: Tree, checkpoint: int, ended_ns: int) -> None:
    if not store.has_unsettled(checkpoint):
        return
    with store.transaction():
        changes = store.changes(checkpoint)
        large = {change.old.identity: change.old for change in changes if change.old.is_unhashed}
        for change in changes:
            if not change.is_settled:
                with suppress(PermissionError):
                    change = change._replace(new=_as_it_was_left(store, tree, change, large, ended_ns))
                store.save(checkpoint, change._replace(is_settled=True))


def _as_it_was_left(store: Store, tree: Tree, change: Change, large: dict[Identity, Version], ended_ns: int) -> Version:
    path, found = tree.path(change.path), tree.stat(change.path)
    same = large.get(identity_of(found)) if found else None
    now, _ = describe(path, found, same.key if same else "")
    store.contents.unshare(change.old, path)  # its removal may not have happened
    if found is None or stat.S_ISDIR(found.st_mode) or found.st_ctime_ns <= ended_ns or now.equals(change.old):
        return now
    return change.new if now.is_still(change.new) else UNKNOWN


def _finish_comparison(store: Store, location: Location, coverage: Coverage, session: str, ended_ns: int) -> None:
    row = store.db.execute("SELECT id, checkpoint, folder FROM snapshots WHERE session = ?", (session,)).fetchone()
    if row is None:
        return
    snapshot_id, checkpoint, folder = row
    coverage = coverage.with_places(store.places(checkpoint))
    snapshot = Snapshot(store, snapshot_id, location.root, coverage)
    is_format_1 = folder is None

    known = set(snapshot.names)
    tree = Tree(location.root)

    @cache
    def is_brought_later(folder: str) -> bool:
        """A folder that the user has moved here holds files whose times say nothing of that."""
        found = None if folder in known else tree.stat(folder)
        if found is None or found.st_ctime_ns <= ended_ns:
            return False
        return not snapshot.compared_at <= (birth_time(tree.path(folder)) or 0) <= ended_ns / 1e9

    def record(change: Change, found: os.stat_result | None) -> bool:
        folders = (folder for folder in parents_of(change.path) if not coverage.is_outside(folder))
        if found and (found.st_ctime_ns > ended_ns or any(map(is_brought_later, folders))):
            return False
        if is_format_1 and not format_1.is_change(change):
            return False
        return record_inferred(store, checkpoint, change, snapshot.compared_at)

    if checkpoint is not None:
        for top in coverage.tops:  # the repository may have been renamed
            snapshot.holders.git.borrow_from(location.root / top)
        snapshot.compare(record, keep=False)
    snapshot.release()
