"""Deciding whether a difference that comparison has found is a prompt's change."""

from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.store import Store


def record_inferred(store: Store, checkpoint: int, change: Change, since: float) -> bool:
    """Add a difference that arose after `since` to the checkpoint, unless it has been recorded already."""
    if store.is_accounted_for(change.path, change.new, since):  # by a file tool, a watched command or another agent
        return False
    so_far = store.change(checkpoint, change.path)
    if so_far and change.old.is_still(so_far.new):
        if so_far.new.is_unhashed and so_far.new.key != change.old.key:  # it was only moved, so ours is the only copy
            store.rename_content(checkpoint, so_far.new.key, change.old.key)
            so_far = store.change(checkpoint, change.path) or so_far
        change = change._replace(old=so_far.old, follows_user=so_far.follows_user)
    elif so_far:
        change = change._replace(follows_user=so_far.is_real)
    store.save(checkpoint, change)
    return True
