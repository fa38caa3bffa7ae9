"""Showing what a prompt changed."""

from praisonctx.workspace.diffs import unified_diff
from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.names import git_folder_of
from praisonctx.workspace.undo.store import Store
from praisonctx.workspace.undo.tree import Tree
from praisonctx.workspace.undo.versions import Version

_LARGEST_SHOWN = 20 * 2**20
_PERMISSION_BITS = 0o7777


def diff_of(store: Store, tree: Tree, changes: list[Change]) -> str:
    """Return a unified diff, with a line of its own for each change that a diff cannot show."""
    pieces = []
    repositories = set()
    moved_to = {change.new.key: change.path for change in changes if change.new.is_unhashed and not change.old.exists}
    moved = {change.old.key for change in changes if change.old.key in moved_to and not change.new.exists}
    for change in changes:
        if not change.is_shown:
            continue
        if git_folder := git_folder_of(change.path):
            repositories.add(git_folder)
        elif change.old.key in moved and not change.new.exists:
            pieces.append(f"{change.path} was moved to {moved_to[change.old.key]}\n")
        elif change.new.key not in moved:
            pieces += [_metadata_line(change), _content_diff(store, tree, change)]
    return "".join(pieces + [f"{name} changed\n" for name in sorted(repositories)])


def _metadata_line(change: Change) -> str:
    path, old, new = change.path, change.old, change.new
    if not (old.exists and new.exists and new.size >= 0):
        return ""
    if old.mode != new.mode:
        return f"{path}: mode {old.mode & _PERMISSION_BITS:o} -> {new.mode & _PERMISSION_BITS:o}\n"
    if old.key == new.key and not old.equals(new):
        return f"{path}: its owner or attributes changed\n"
    return ""


def _content_diff(store: Store, tree: Tree, change: Change) -> str:
    old, new = change.old, change.new
    if old.key == new.key:
        return ""
    before, after = (_content(store, tree, change.path, version) if version.key else None for version in (old, new))
    if (old.key and before is None) or (new.key and after is None):
        return f"{change.path} {_what_happened(change)}; its content is not shown\n"
    return unified_diff(change.path, before, after)


def _what_happened(change: Change) -> str:
    if not change.old.key:
        return "was made"
    return "changed" if change.new.key else "was removed"


def _content(store: Store, tree: Tree, name: str, version: Version) -> bytes | None:
    """Return a version's content from the store or, if it is still there, from the workspace."""
    if version.size > _LARGEST_SHOWN:
        return None
    return store.contents.find(version, tree, name)
