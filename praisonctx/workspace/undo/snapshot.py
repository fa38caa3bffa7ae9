"""The workspace as it was last seen, and what has changed since. It is stored, so that it outlasts a kill."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.coverage import Coverage
from praisonctx.workspace.undo.holders import Holders, Row
from praisonctx.workspace.undo.names import GIT, git_folder_of, git_object_name, parent_of, parents_of
from praisonctx.workspace.undo.scan import (
    LOOK_AGAIN,
    NOT_COVERED,
    NOT_READABLE,
    Scanner,
    find_inner_repositories,
    is_fresh,
)
from praisonctx.workspace.undo.store import PATHS_IN_A_TRANSACTION, Store
from praisonctx.workspace.undo.tree import Tree
from praisonctx.workspace.undo.versions import LARGEST_HASHED, NOTHING, Identity, describe, identity_of

# This is given a change and the path's `lstat`, within a transaction. It returns whether it has recorded the change.
OnChange = Callable[[Change, os.stat_result | None], bool]

_BYTES_IN_A_TRANSACTION = 64 * 2**20


class Snapshot:
    """One of the store's snapshots. A run has one to itself, and leaves it to the next run."""

    def __init__(self, store: Store, id: int, root: Path, coverage: Coverage) -> None:
        self.id = id
        self.holders = Holders(store, id, root)
        self._store = store
        self._root = root
        self._coverage = coverage
        self._scanner = Scanner(coverage)
        self._has_borrowed = False
        rows = store.db.execute("SELECT path, stamp FROM files WHERE snapshot = ?", (id,))
        self._stamps: dict[str, int] = {os.fsdecode(path): stamp for path, stamp in rows}
        [self.compared_at] = store.db.execute("SELECT time FROM snapshots WHERE id = ?", (id,)).fetchone()
        self._inner_repositories: list[str] = []
        self._should_search = True

    @property
    def names(self) -> Collection[str]:
        return self._stamps.keys()

    def search_again(self) -> None:
        """Have the next comparison look for repositories in the rebuildable folders, which takes long."""
        self._should_search = True

    def compare(self, on_change: OnChange | None = None, keep: bool = True) -> None:
        """Bring the snapshot up to date. With `keep`, the small files that are new to it are kept on the way."""
        began = time.time()
        tree = Tree(self._root)
        stamps = self._scan(tree)
        if stamps != self._stamps:
            if keep:
                self._borrow_from_repositories(stamps)
            try:
                self._update(tree, stamps, on_change, keep, int(began * 1e9))
            finally:
                self.holders.git.stop_reading()
        self.compared_at = began
        self._store.db.execute("UPDATE snapshots SET time = ? WHERE id = ?", (began, self.id))

    def keep_everything(self, with_own_history: bool) -> list[str]:
        """Keep what is not kept yet, and return what cannot be."""
        if not self._has_borrowed:
            self._borrow_from_repositories(self._stamps)
        return self.holders.keep_the_rest(with_own_history)

    def release(self) -> None:
        """Leave the snapshot to a later run, and free what need not wait for that."""
        self.holders.release()
        self._store.db.execute("UPDATE snapshots SET session = NULL, checkpoint = NULL WHERE id = ?", (self.id,))
        self._store.sweep()

    def _scan(self, tree: Tree) -> dict[str, int]:
        stamps = self._scanner.scan(tree, self._inner_repositories)
        if self._should_search:
            self._should_search = False
            uncovered = [name for name, stamp in stamps.items() if stamp == NOT_COVERED]
            found = find_inner_repositories(tree, self._coverage, uncovered)
            if found != self._inner_repositories:
                self._inner_repositories = found
                stamps = self._scanner.scan(tree, found)
        return stamps

    def _borrow_from_repositories(self, stamps: dict[str, int]) -> None:
        self._has_borrowed = True
        suffix = f"/{GIT}"
        nested = [parent_of(name) for name in stamps if name.endswith(suffix)]
        tops = [top for top in self._coverage.tops if not git_folder_of(top)]
        self.holders.borrow_from([*tops, *nested])

    def _update(
        self, tree: Tree, stamps: dict[str, int], on_change: OnChange | None, keep: bool, began_ns: int
    ) -> None:
        before = self._stamps
        found = {name: _stat(tree, name) for name, stamp in stamps.items() if before.get(name) != stamp}
        gone = [name for name in before.keys() - stamps.keys() if not _is_hidden(name, stamps)]
        found |= {name: _stat(tree, name) for name in gone}
        newly_seen = {name for name in found if name not in before and _was_not_entered(name, before)}
        moved = self._large_files_among(gone)
        self._follow_changes_of_case(gone, found)

        for batch in _in_batches(found):
            new_stamps = {}
            with self._store.transaction():
                for name in batch:
                    stamp, status = stamps.get(name), found[name]
                    if status and is_fresh(status, began_ns) and stamp not in (None, NOT_COVERED, NOT_READABLE):
                        stamp = LOOK_AGAIN
                    has_only_left_sight = stamp is None and status is not None
                    is_comparable = NOT_COVERED not in (stamp, before.get(name)) and name not in newly_seen
                    report = on_change if is_comparable and not has_only_left_sight else None
                    self._replace(tree, name, stamp, status, moved, report, keep)
                    new_stamps[name] = stamp
            for name, stamp in new_stamps.items():
                if stamp is None:
                    del before[name]
                else:
                    before[name] = stamp

    def _follow_changes_of_case(self, gone: list[str], found: dict[str, os.stat_result | None]) -> None:
        """Where case does not matter, `README` is what `readme` was. Taken for a new file, undo would remove it."""
        old_names = {name.casefold(): name for name in gone if found[name]}
        for name in found.keys() - self._stamps.keys() if old_names else ():
            if row := self.holders.row(old_names.get(name.casefold(), "")):
                self.holders.save(row._replace(path=name), LOOK_AGAIN)
                self._stamps[name] = LOOK_AGAIN

    def _large_files_among(self, names: list[str]) -> dict[Identity, Row]:
        rows = filter(None, map(self.holders.row, names))
        return {row.version.identity: row for row in rows if row.version.is_unhashed}

    def _replace(
        self,
        tree: Tree,
        name: str,
        stamp: int | None,
        found: os.stat_result | None,
        moved: dict[Identity, Row],
        on_change: OnChange | None,
        keep: bool,
    ) -> None:
        """Bring one path's row up to date, or with no `stamp` delete it."""
        if stamp is None and on_change is None:  # such as all of a folder that only an earlier run had added
            self.holders.delete(name)
            return
        old = (self.holders.row(name) if name in self._stamps else None) or Row(name, NOTHING)
        is_object = git_object_name(name) is not None
        same = moved.get(identity_of(found)) if found else None
        if found and old.version.is_unhashed and (is_object or old.version.identity == identity_of(found)):
            same = old if is_object or self.holders.is_unchanged(old) else None
        version, data = NOTHING, None
        with suppress(FileNotFoundError):
            key = same.version.key if same else ""
            version, data = describe(tree.path(name), found, key, -1 if is_object else LARGEST_HASHED)

        if on_change and not old.version.equals(version):
            is_recorded = on_change(Change(name, old.version, version, is_inferred=True), found)
            if is_recorded:
                self.holders.move_into_store(old)
        if stamp is None:
            self.holders.delete(name)
            return
        row = Row(name, version)
        if held_row := same or (old if old.version.key == version.key else None):
            row = held_row._replace(path=name, version=version)
        if keep and data is not None and not row.holder:
            row = self.holders.keep_data(row, data)
        self.holders.save(row, stamp)


def _stat(tree: Tree, name: str) -> os.stat_result | None:
    with suppress(PermissionError):
        return tree.stat(name)
    return None


def _is_hidden(name: str, stamps: dict[str, int]) -> bool:
    """Return whether a path lies in a folder that we may not read now, so that nothing is known of it."""
    return any(stamps.get(parent) == NOT_READABLE for parent in parents_of(name))


def _was_not_entered(name: str, stamps: dict[str, int]) -> bool:
    """Return whether a path that is new to us may have been there before, out of our sight."""
    nearest_known = next((parent for parent in parents_of(name) if parent in stamps), ".")
    return stamps.get(nearest_known) in (NOT_COVERED, NOT_READABLE)


def _in_batches(found: dict[str, os.stat_result | None]) -> Iterator[list[str]]:
    """Yield the names, those of the smallest files first, so that those are kept if not all can be."""
    sizes = {name: status.st_size if status else 0 for name, status in found.items()}
    batch: list[str] = []
    size = 0
    for name in sorted(sizes, key=sizes.__getitem__):
        batch.append(name)
        size += sizes[name]
        if len(batch) == PATHS_IN_A_TRANSACTION or size > _BYTES_IN_A_TRANSACTION:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
