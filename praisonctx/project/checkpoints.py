"""Finding the checkpoints that a user in some folder means."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from praisonctx.runs.catalog import StoredRun
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.undo.history import History
from praisonctx.workspace.undo.journal import Journal


@contextmanager
def open_history(store: Path, folder: Path, run: StoredRun | None) -> Iterator[History]:
    """Give the history of the nearest workspace, at or above `folder`, that has any. A `run` may be of another."""
    candidates = [Bounds(root, store, store) for root in (folder, *folder.parents)]
    # What a prompt did in the home folder is not what a user in some project means.
    candidates[1:] = [bounds for bounds in candidates[1:] if not bounds.too_wide]
    if run and (workspace := run.describe()["workspace"]) and Path(workspace).is_dir():
        candidates.append(Bounds(Path(workspace), store, store))
    for bounds in candidates:
        with closing(Journal(bounds)) as journal:
            history = History(journal, run.id if run else None)
            if bounds is candidates[-1] or not history.is_empty():
                yield history
                return
