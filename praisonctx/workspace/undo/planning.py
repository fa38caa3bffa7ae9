"""Deciding, for each path of a checkpoint, whether an undo may put it back."""

import math
import os
import stat
from contextlib import suppress

from praisonctx.workspace.overwriting import is_partly_overwritten
from praisonctx.workspace.path_text import is_within
from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.filesystem import birth_time
from praisonctx.workspace.undo.names import git_folder_of, parents_of
from praisonctx.workspace.undo.outcomes import lost_among
from praisonctx.workspace.undo.repositories import repositories_in
from praisonctx.workspace.undo.steps import CHANGED_SINCE, REPOSITORY_USED, Step, Task
from praisonctx.workspace.undo.store import Store
from praisonctx.workspace.undo.tree import Tree
from praisonctx.workspace.undo.versions import Version, describe, is_locked
from praisonctx.workspace.undo.work_trees import group_by_work_tree, is_git_file

_STILL_WRITTEN = "a job is still writing it"
_NOT_KEPT = "its content was not kept"
_ONLY_COPY = "it may be the only copy of something that was not kept"
_MOVED_IN = "it was moved here from a place that undo does not cover"
_AS_ASKED = "as you asked"
_CLOCK_LAG = 0.05  # seconds by which a file's times may be behind


def plan(store: Store, tree: Tree, task: Task, opens_folders: bool) -> list[Step]:
    """Return a step for each change, each folder before what it holds.

    With `opens_folders`, each read-only folder on the way is made accessible, and has a step that locks it again.
    """
    changes = {change.path: change for change in store.changes(task.checkpoint)}
    places = store.places(task.checkpoint)
    above = {folder for name in changes for folder in parents_of(name)}
    folders = {name for name in above if not name.startswith("/") or any(is_within(name, place) for place in places)}
    steps = []
    for name in [".", *sorted((changes.keys() | folders) - {"."})]:
        if opens_folders and name not in changes and (change := _as_locked_folder(tree, name)):
            store.save(task.checkpoint, change)  # so that its mode is known, should we be stopped
            changes[name] = change
        if change := changes.get(name):
            step = Step(change, change.old, change.new) if task.redo else Step(change, change.new, change.old)
            _judge(step, store, tree, task)
            if opens_folders and is_locked(step.now.mode):
                with suppress(PermissionError):
                    os.chmod(tree.path(name), step.now.mode | stat.S_IRWXU)
            steps.append(step)
    _leave_what_is_behind_a_file(steps, tree)
    if not task.redo and _has_lost_a_file(steps, store):
        _leave_possible_copies(steps)
    if not task.redo:
        _leave_what_came_from_elsewhere(steps, tree, task)
    _leave_what_has_no_content(steps, store)
    _keep_repositories_whole(steps, store, tree, task)
    _leave_what_has_no_content(steps, store)  # again, since it may lie in a file that is now left
    return steps


def _as_locked_folder(tree: Tree, name: str) -> Change | None:
    with suppress(OSError):
        found = tree.stat(name)
        if found and is_locked(found.st_mode) and found.st_uid == os.geteuid():
            version, _ = describe(tree.path(name), found)
            return Change(name, version, version)
    return None


def _judge(step: Step, store: Store, tree: Tree, task: Task) -> None:
    try:
        step.now = _look(step, tree)
    except OSError as error:
        step.leave((error.strerror or "it cannot be read").lower())
        return
    now, expected, wanted = step.now, step.expected, step.wanted
    if expected.equals(wanted):
        step.is_due = task.is_resumed and now.is_folder and wanted.is_folder  # it may have been left open
        return
    is_our_folder = now.is_folder and expected.is_folder and not wanted.is_folder  # whatever its mode is by now
    if now.is_still(expected) or is_our_folder or (task.is_resumed and _is_half_done(step, store, tree)):
        step.is_due = True
    elif not now.is_still(wanted):
        step.leave(CHANGED_SINCE if step.change.is_settled else _STILL_WRITTEN)
    if step.is_due and task.keep and any(name in task.keep for name in (step.path, *tree.folders_around(step.path))):
        step.leave(_AS_ASKED)


def _look(step: Step, tree: Tree) -> Version:
    """Return what is at the path now, reading it only if a hash is needed to tell."""
    hashed = [version for version in (step.expected, step.wanted) if version.is_regular and not version.is_unhashed]
    has_unknown_size = any(version.owner is None for version in hashed)  # format 1 hashed edited files of any size
    limit = math.inf if has_unknown_size else max((version.size for version in hashed), default=-1)
    return describe(tree.path(step.path), tree.stat(step.path), hashed_up_to=limit)[0]


def _is_half_done(step: Step, store: Store, tree: Tree) -> bool:
    """Return whether the path is in a state that only a stopped undo or redo would have left it in."""
    now, expected, wanted = step.now, step.expected, step.wanted
    if not now.exists:  # it was removed to make way for a folder, or a folder for it
        return expected.exists and wanted.exists and expected.is_folder != wanted.is_folder
    is_changed_in_place = now.is_folder or now.inode == wanted.inode or expected.is_unhashed
    if not is_changed_in_place:  # it would have taken its place whole
        return False
    if now.has_content_of(wanted):  # so only its metadata may be lacking
        return not now.equals(wanted._replace(key=now.key, inode=now.inode))
    if now.has_content_of(expected):  # it was made writable
        return True
    was_rewritten_in_place = now.inode == wanted.inode and now.is_regular and expected.is_regular and wanted.is_regular
    if not (was_rewritten_in_place and store.contents.holds(expected) and store.contents.holds(wanted)):
        return False
    with store.contents.open(expected) as old, store.contents.open(wanted) as new:
        return is_partly_overwritten(tree.path(step.path), old, new)


def _keep_repositories_whole(steps: list[Step], store: Store, tree: Tree, task: Task) -> None:
    """Take back all of the changes to a git folder or, if the user has built on them, neither those nor the files."""
    git_folders: dict[str, list[Step]] = {}
    files = []
    for step in steps:
        git_folder = git_folder_of(step.path)
        if git_folder and not is_git_file(step):
            git_folders.setdefault(git_folder, []).append(step)
        else:
            files.append(step)
    if not git_folders:
        return
    work_trees = group_by_work_tree(files, store, tree)
    worked_in = {git_dir for git_dir, its_files in work_trees.items() if _any_shown(its_files)}
    for git_folder, its_steps in git_folders.items():
        repositories = repositories_in(git_folder, its_steps, store, tree, task, worked_in)
        for repository in repositories:
            repository.pass_over_housekeeping()
        reasons = {step.left for step in its_steps} - {""}
        if _AS_ASKED in reasons:
            _leave_all(its_steps, _AS_ASKED)
        elif CHANGED_SINCE in reasons or any(repository.has_moved_on() for repository in repositories):
            # A redo still brings the files back, since the user has no other way to them.
            if not task.redo and any(repository.is_changed() for repository in repositories):
                for git_dir, its_files in work_trees.items():
                    if git_folder_of(git_dir) == git_folder:
                        _leave_with_repository(its_files, files)
            _leave_all(its_steps, REPOSITORY_USED)
        elif reasons:
            _leave_all(its_steps, min(reasons))


def _leave_with_repository(its_files: list[Step], all_files: list[Step]) -> None:
    """Leave a work tree's files, and those that were moved out of it, which would otherwise be in neither place."""
    gone = {step.wanted.key for step in its_files if step.is_due and step.wanted.is_regular and not step.now.exists}
    moved_out = [step for step in all_files if step.expected.size and step.expected.key in gone]
    _leave_all([*its_files, *moved_out], REPOSITORY_USED)


def _any_shown(steps: list[Step]) -> bool:
    return any(step.change.is_shown for step in steps)


def _leave_all(steps: list[Step], why: str) -> None:
    for step in steps:
        if step.is_due or step.left:
            step.leave(why)


def _leave_what_is_behind_a_file(steps: list[Step], tree: Tree) -> None:
    """Nothing can be put in a folder whose place the user has given to a file or a symlink."""
    becomes_a_folder = {step.path for step in steps if step.is_due and step.wanted.is_folder}
    for step in steps:
        if step.is_due and step.wanted.exists and not step.now.exists:
            for parent in parents_of(step.path):
                if parent not in becomes_a_folder and not tree.is_real_folder(parent) and tree.stat(parent):
                    step.leave(f"{parent} is no longer a folder")


def _has_lost_a_file(steps: list[Step], store: Store) -> bool:
    back_already = {step.path for step in steps if step.now.has_content_of(step.wanted)}
    return any(change.path not in back_already for change in lost_among(store, [step.change for step in steps]))


def _leave_possible_copies(steps: list[Step]) -> None:
    for step in steps:
        is_new_file = step.expected.is_regular and not step.wanted.exists
        if step.is_due and is_new_file and step.change.is_shown and not git_folder_of(step.path):
            step.leave(_ONLY_COPY)


def _leave_what_came_from_elsewhere(steps: list[Step], tree: Tree, task: Task) -> None:
    """Comparison sees a file that was moved in from an uncovered place as a new one, and cannot move it back."""
    going_back = {step.wanted.inode for step in steps}
    for step in steps:
        arrived = step.expected
        is_new_file = step.is_due and arrived.is_regular and arrived.links == 1 and not step.wanted.exists
        if is_new_file and step.change.is_inferred and arrived.inode not in going_back:
            born = birth_time(tree.path(step.path))
            if born and born < task.began - _CLOCK_LAG:
                step.leave(_MOVED_IN)


def _leave_what_has_no_content(steps: list[Step], store: Store) -> None:
    in_workspace = {step.expected.key for step in steps if step.is_due and step.now.has_content_of(step.expected)}
    for step in steps:
        needs_content = step.is_due and not step.changes_only_metadata and step.wanted.key not in in_workspace
        if needs_content and not step.now.has_content_of(step.wanted) and not store.contents.holds(step.wanted):
            step.leave(_NOT_KEPT)
