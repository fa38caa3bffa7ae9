"""Carrying out an undo or a redo, in such a way that it can be stopped at any instant and done again.

All that is to be replaced or removed is kept first. Each file then takes its place whole, by a rename, and only when
all have done so is anything removed. So every path is always in one of two known states.
"""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from praisonctx.workspace.overwriting import overwrite
from praisonctx.workspace.undo.contents import copy_file, link_or_copy
from praisonctx.workspace.undo.names import CACHES, GIT, REBUILDABLE, git_folder_of, parent_of, parents_of
from praisonctx.workspace.undo.steps import CHANGED_SINCE, HOLDS_OTHER_FILES, Step, Task
from praisonctx.workspace.undo.store import PATHS_IN_A_TRANSACTION, Store
from praisonctx.workspace.undo.tree import Tree, lstat
from praisonctx.workspace.undo.versions import (
    NOTHING,
    Identity,
    Version,
    describe,
    identity_of,
    is_locked,
    set_metadata,
)


class RestoreError(Exception):
    """A path could not be put back. The message names it and the cause."""


class Restorer:
    """Takes the steps that are due. A path that the user changes meanwhile is left."""

    def __init__(self, store: Store, root: Path, task: Task, steps: list[Step]) -> None:
        self._store = store
        self._contents = store.contents
        self._tree = Tree(root)
        self._task = task
        self._steps = steps
        due = [step for step in steps if step.is_due]
        # A large file that was only moved goes back by a link, and never passes through the store.
        arriving = [step for step in steps if step.wanted.is_unhashed and not step.left]
        wanted_keys = {step.wanted.key for step in arriving if not (step.is_due and self._goes_in_place(step))}
        leaving = [step for step in due if not step.wanted.exists and step.expected.key in wanted_keys]
        in_the_way = {step.path for step in due if step.wanted.exists and not step.wanted.is_folder}
        self._moved = {step.expected.key: step for step in leaving if in_the_way.isdisjoint(parents_of(step.path))}
        self._shared = {step.wanted.identity for step in due if step.wanted.is_regular and step.wanted.links > 1}
        self._put_back_keys = {step.wanted.key for step in steps if not (step.is_due or step.left)}
        self._rewritten: set[int] = set()  # inodes
        self._first_names: dict[tuple[Identity, str], str] = {}  # of restored files that had several

    def run(self) -> None:
        try:
            self._keep_for_redo()
            self._clear_the_way()
            self._for_each(self._put_back, lambda step: step.wanted.exists and not self._goes_in_place(step))
            self._move_back_what_was_not_recorded()
            self._for_each(self._remove, lambda step: not step.wanted.exists, deepest_first=True)
            self._for_each(self._put_back_in_place, self._goes_in_place)  # last, since its other names change too
        finally:
            for step in self._steps:
                for version in (step.expected, step.wanted):
                    self._contents.unshare(version, self._tree.path(step.path))
        _apply(_finish_folder, reversed(self._steps), self._tree)

    def _for_each(
        self, action: Callable[[Step, str], None], applies: Callable[[Step], bool], deepest_first: bool = False
    ) -> None:
        steps = [step for step in self._steps if step.is_due and applies(step)]
        _apply(action, reversed(steps) if deepest_first else steps, self._tree)

    def _keep_for_redo(self) -> None:
        def is_lost_otherwise(step: Step) -> bool:
            is_moved = self._moved.get(step.expected.key) is step
            return bool(step.now.key) and not (is_moved or step.changes_only_metadata)

        steps = [step for step in self._steps if step.is_due and is_lost_otherwise(step)]
        _apply(self._keep_large, [step for step in steps if _is_large(step)], self._tree)
        small = [step for step in steps if not _is_large(step)]
        for start in range(0, len(small), PATHS_IN_A_TRANSACTION):
            with self._store.transaction():
                _apply(self._keep_small, small[start : start + PATHS_IN_A_TRANSACTION], self._tree)

    def _keep_large(self, step: Step, path: str) -> None:
        if step.now.has_content_of(step.expected):
            self._contents.keep_file(step.expected, path, is_leaving=not self._goes_in_place(step))

    def _keep_small(self, step: Step, path: str) -> None:
        if step.now.key == step.expected.key and not self._contents.holds(step.expected):
            version, data = describe(path, lstat(path))
            if data is None or version.key != step.expected.key:
                step.leave(CHANGED_SINCE)
            else:
                self._contents.keep_data(version, data, path=path)

    def _clear_the_way(self) -> None:
        """Remove each file that a folder is to replace, and each folder that a file is to replace."""
        replaced = set()
        for step in self._steps:
            if step.is_due and step.now.exists and step.wanted.exists and step.now.is_folder != step.wanted.is_folder:
                replaced.add(step.path)

        def is_in_the_way(step: Step) -> bool:
            return step.path in replaced or (not step.wanted.exists and not replaced.isdisjoint(parents_of(step.path)))

        if replaced:
            self._for_each(self._remove, is_in_the_way, deepest_first=True)

    def _goes_in_place(self, step: Step) -> bool:
        """Return whether the file must keep its inode: for its other names, or since we could not replace it."""
        now, wanted = step.now, step.wanted
        if step.changes_only_metadata:
            return not wanted.is_folder
        if not (now.is_regular and wanted.is_regular and now.inode == wanted.inode):
            return False
        path = self._tree.path(step.path)
        has_other_names = now.links > 1 and wanted.links != 1
        is_anothers = now.owner is not None and os.geteuid() not in (0, now.owner[0])
        return has_other_names or is_anothers or not os.access(os.path.dirname(path), os.W_OK)

    def _put_back(self, step: Step, path: str) -> None:
        if step.wanted.is_folder:
            os.makedirs(path, stat.S_IRWXU, exist_ok=True)  # its own mode comes last, since that may forbid writing
            return
        if not _can_make(step.wanted):
            step.leave("only root can make such a file")
            return
        folder = os.path.dirname(path)
        if not step.now.exists:
            os.makedirs(folder, exist_ok=True)
        draft = os.path.join(folder, self._task.draft_name)
        try:
            self._make(step, draft)
            if _is_as_planned(step, path):
                os.replace(draft, path)
                self._put_back_keys.add(step.wanted.key)
                self._first_names.setdefault(_link_group(step.wanted), path)
            else:
                step.leave(CHANGED_SINCE)
        finally:
            Path(draft).unlink(missing_ok=True)

    def _make(self, step: Step, draft: str) -> None:
        wanted = step.wanted
        if wanted.identity in self._shared and (other_name := self._first_names.get(_link_group(wanted))):
            link_or_copy(other_name, draft)
        elif wanted.is_symlink:
            os.symlink(self._contents.read(wanted) or b"", os.fsencode(draft))
        elif stat.S_ISFIFO(wanted.mode):
            os.mkfifo(draft)
        elif not wanted.is_regular:
            os.mknod(draft, wanted.mode, wanted.device)
        elif moved := self._moved.get(wanted.key):
            link_or_copy(self._tree.path(moved.path), draft)
        elif self._contents.holds(wanted):
            self._contents.put_at(wanted, draft)
        else:  # it has the right content, and only its metadata differs
            copy_file(self._tree.path(step.path), draft)
        self._set_metadata(step, draft)

    def _put_back_in_place(self, step: Step, path: str) -> None:
        if not step.changes_only_metadata and step.now.inode not in self._rewritten:  # under another of its names
            if not _is_as_planned(step, path):
                step.leave(CHANGED_SINCE)
                return
            if not os.access(path, os.W_OK):
                os.chmod(path, stat.S_IRUSR | stat.S_IWUSR)
            with self._contents.open(step.wanted) as content:
                overwrite(path, content)
            self._rewritten.add(step.now.inode)
        self._set_metadata(step, path)

    def _set_metadata(self, step: Step, path: str) -> None:
        wanted = step.wanted
        if wanted.owner is None and step.now.exists:  # format 1 did not record it
            wanted = wanted._replace(owner=step.now.owner, attributes=step.now.attributes)
        if wanted.is_regular and self._keeps_its_time(step):
            with suppress(PermissionError):
                os.utime(path, ns=(wanted.mtime_ns, wanted.mtime_ns))
        set_metadata(path, wanted)

    def _keeps_its_time(self, step: Step) -> bool:
        """Return whether a file gets its old time. Changed content must not, or make would not build it again."""
        wanted = step.wanted
        if not wanted.mtime_ns:
            return False
        if wanted.is_unhashed or not step.expected.exists or git_folder_of(step.path):
            return True
        if step.changes_only_metadata:  # its time is right as it is
            return False
        return self._store.knows_by_time(step.path, wanted)

    def _move_back_what_was_not_recorded(self) -> None:
        """Follow a folder that was renamed, for the rebuildable folders in it. Format 1 left out `.git` as well."""
        due = [step for step in self._steps if step.is_due]
        leaving = {step.expected.inode: step for step in due if step.expected.is_folder and not step.wanted.exists}
        recorded = {step.path for step in self._steps}
        for step in due:
            if step.wanted.is_folder and not step.expected.exists and (source := leaving.get(step.wanted.inode)):
                names = REBUILDABLE if step.wanted.owner else REBUILDABLE | {GIT}
                with suppress(OSError):
                    for name in names.intersection(os.listdir(self._tree.path(source.path))):
                        if f"{source.path}/{name}" not in recorded:
                            os.rename(self._tree.path(f"{source.path}/{name}"), self._tree.path(f"{step.path}/{name}"))

    def _remove(self, step: Step, path: str) -> None:
        if step.now.is_folder:
            _remove_folder(step, path)
        elif self._moved.get(step.expected.key) is step and step.expected.key not in self._put_back_keys:
            step.leave("it could not be moved back")
        elif step.now.exists and _is_as_planned(step, path):
            os.unlink(path)
        elif step.now.exists:
            step.leave(CHANGED_SINCE)
        if step.is_due:
            step.now = NOTHING


def remove_drafts(tree: Tree, task: Task, names: Iterable[str]) -> None:
    """Remove what a stopped undo had not finished writing beside these paths."""
    for folder in {parent_of(name) for name in names}:
        if tree.is_real_folder(folder):
            with suppress(OSError):
                os.unlink(os.path.join(tree.path(folder), task.draft_name))


def _apply(action: Callable[[Step, str], None], steps: Iterable[Step], tree: Tree) -> None:
    for step in steps:
        try:
            action(step, tree.path(step.path))
        except OSError as error:
            raise RestoreError(f"{step.path}: {(error.strerror or str(error)).lower()}") from error


def _can_make(version: Version) -> bool:
    is_device = stat.S_ISCHR(version.mode) or stat.S_ISBLK(version.mode)
    needs_root = is_device or (stat.S_ISSOCK(version.mode) and sys.platform != "linux")
    return not needs_root or os.geteuid() == 0


def _is_large(step: Step) -> bool:
    return step.expected.is_unhashed or step.now.is_unhashed


def _is_as_planned(step: Step, path: str) -> bool:
    found = lstat(path)
    return identity_of(found) == step.now.identity if found else not step.now.exists


def _link_group(version: Version) -> tuple[Identity, str]:
    return (version.identity, "" if version.is_unhashed else version.key)


def _finish_folder(step: Step, path: str) -> None:
    """Give a folder the metadata that is wanted or, if it is left, the mode that it had before we opened it."""
    if step.is_due and step.wanted.is_folder:
        set_metadata(path, step.wanted)
    elif step.now.is_folder and is_locked(step.now.mode):
        os.chmod(path, stat.S_IMODE(step.now.mode))


def _remove_folder(step: Step, path: str) -> None:
    names = os.listdir(path)
    if CACHES.issuperset(names):  # an old `__pycache__` would make the folder pass for a package
        for cache in names:
            shutil.rmtree(os.path.join(path, cache), ignore_errors=True)
    try:
        os.rmdir(path)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
        step.leave(HOLDS_OTHER_FILES)
