"""Telling whether the user has gone on working in a repository since a prompt changed it."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from praisonctx.workspace.git import ask_git
from praisonctx.workspace.undo.names import git_folder_of
from praisonctx.workspace.undo.tree import Tree

_LISTS_OF_COMMITS = ("HEAD", "packed-refs")
_FOLDERS_OF_COMMITS = ("/refs/", "/logs/", "/reftable/")


def has_moved_on(
    tree: Tree, git_folder: str, ours: Collection[str], since: float, own_times: Collection[tuple[float, float]]
) -> bool:
    """Return whether a branch, a tag or a stash that the prompt did not change has been written since it began.

    `git gc` rewrites reflogs and packed refs without changing them, so within `own_times` those do not count.
    """
    for name, entry in tree.walk(git_folder, lambda folder: not folder.endswith("/objects")):
        names_a_commit = entry.name in _LISTS_OF_COMMITS or any(part in name for part in _FOLDERS_OF_COMMITS)
        is_theirs = names_a_commit and name not in ours and entry.is_file(follow_symlinks=False)
        written = entry.stat(follow_symlinks=False).st_mtime if is_theirs else since
        is_loose_ref = "/refs/" in name and "/logs/" not in name
        may_be_ours = not is_loose_ref and any(began <= written <= ended for began, ended in own_times)
        if written > since and not may_be_ours:
            return True
    return False


def stages_the_same(tree: Tree, index: str, earlier_content: bytes | None) -> bool:
    """Return whether an index stages what an earlier one did. git rewrites it whenever a file's time has changed."""
    from tempfile import NamedTemporaryFile

    if not earlier_content:
        return False
    git_folder = Path(tree.path(git_folder_of(index) or ""))
    with NamedTemporaryFile() as earlier:
        earlier.write(earlier_content)
        earlier.flush()
        then, now = (
            ask_git(git_folder.parent, "ls-files", "--stage", "-z", index=path)
            for path in (earlier.name, tree.path(index))
        )
    return now is not None and now == then
