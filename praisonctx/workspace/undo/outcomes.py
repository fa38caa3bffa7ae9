"""Looking back on what a command or a prompt has changed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.contents import NoRoom, Room
from praisonctx.workspace.undo.names import git_folder_of, is_git_index
from praisonctx.workspace.undo.staging import note_staging
from praisonctx.workspace.undo.store import Store
from praisonctx.workspace.undo.tree import Tree
from praisonctx.workspace.undo.versions import describe

_LARGEST_KEPT_FOR_DIFF = 2**20
_MOST_KEPT_FOR_DIFF = 8 * 2**20  # for one command


def named_files(changes: Iterable[Change]) -> list[str]:
    """Return the files among the changes that a user would call changed."""
    files = (change for change in changes if change.is_shown and change.involves_a_file)
    return sorted(change.path for change in files if not git_folder_of(change.path))


def lost_among(store: Store, changes: list[Change]) -> list[Change]:
    """Return the changes whose old content is neither in the store nor, under any name, in the workspace."""
    still_there = {change.new.key for change in changes}
    gone = (change for change in changes if change.is_shown and change.old.key not in still_there)
    return [change for change in gone if not store.contents.holds(change.old)]


def keep_for_diff(store: Store, tree: Tree, changes: Iterable[Change]) -> None:
    """Keep the new text of files, so that their diff can be shown even once they have changed again."""
    room = _MOST_KEPT_FOR_DIFF
    with store.transaction():
        for change in changes:
            new = change.new
            is_text_sized = change.is_shown and new.size <= min(room, _LARGEST_KEPT_FOR_DIFF)
            if git_folder_of(change.path):
                _keep_state_of_repository(store, tree, change)
            elif is_text_sized and not new.is_unhashed and not store.contents.holds(new):
                room -= new.size
                with suppress(OSError):
                    now, data = describe(tree.path(change.path), tree.stat(change.path))
                    if data is not None and now.key == new.key and b"\0" not in data:
                        store.contents.keep_data(new, data)


def _keep_state_of_repository(store: Store, tree: Tree, change: Change) -> None:
    """Keep the files that git also rewrites without changing their meaning, so that undo can tell which it was."""
    new, path = change.new, tree.path(change.path)
    is_wanted = is_git_index(change.path) or change.path.endswith("/packed-refs")
    if is_wanted and change.is_real and not store.contents.holds(new):
        with suppress(OSError, NoRoom):
            now, data = describe(path, tree.stat(change.path))
            if now.has_content_of(new) and data is not None:
                store.contents.keep_data(new, data)
            elif now.has_content_of(new):
                store.contents.keep_file(new, path, Room(store.folder))


def tidy(store: Store, checkpoint: int, ended: float) -> None:
    """Mark a prompt as ended, and forget the paths that it touched but left as they were."""
    with store.transaction():
        store.db.execute("UPDATE checkpoints SET running = 0, time = ? WHERE id = ?", (ended, checkpoint))
        unchanged = [change for change in store.changes(checkpoint) if change.is_settled and not change.is_real]
        for change in unchanged:
            store.forget(checkpoint, change.path)
    for (root,) in store.db.execute("SELECT root FROM checkpoints WHERE id = ?", (checkpoint,)).fetchall():
        note_staging(store, Tree(Path(os.fsdecode(root))), checkpoint)
    if any(change.old.key for change in unchanged):
        store.sweep()
