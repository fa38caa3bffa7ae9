"""Telling a change of what is staged from a mere refresh. git rewrites its index whenever a file's time has changed."""

from pathlib import Path
lazy from tempfile import NamedTemporaryFile

from praisonctx.workspace.git import ask_git
from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.names import is_git_index, parent_of
from praisonctx.workspace.undo.store import Store
from praisonctx.workspace.undo.tree import Tree
from praisonctx.workspace.undo.versions import Version


def ask_repository(git_dir: str, *arguments: str, index: str | None = None, input: bytes = b"") -> bytes | None:
    """Ask git about the repository at this path, which may be bare or have lost its work tree."""
    return ask_git(Path(git_dir), "--git-dir=.", "--work-tree=.", *arguments, index=index, input=input)


def staged_in(store: Store, tree: Tree, index: str, version: Version) -> bytes | None:
    """Return a listing of what a version of an index stages, or None if that cannot be told."""
    content = store.contents.find(version, tree, index)
    if not content:
        return content
    with NamedTemporaryFile() as copy:
        copy.write(content)
        copy.flush()
        return ask_repository(tree.path(parent_of(index)), "ls-files", "--stage", "-z", index=copy.name)


def changes_staging(store: Store, tree: Tree, change: Change) -> bool:
    """Return whether a change to an index is known to be more than a refresh."""
    if change.is_noteworthy:
        return True
    before, after = (staged_in(store, tree, change.path, version) for version in (change.old, change.new))
    return before is not None and after is not None and before != after


def note_staging(store: Store, tree: Tree, checkpoint: int) -> None:
    """Have each real change of staging shown. It may be all that a prompt did, as with `git restore --staged`."""
    with store.explaining_errors():
        for change in store.changes_named(checkpoint, "index"):
            is_unshown_index = is_git_index(change.path) and change.is_real and not change.is_shown
            if is_unshown_index and changes_staging(store, tree, change):
                store.save(checkpoint, change._replace(is_noteworthy=True))
