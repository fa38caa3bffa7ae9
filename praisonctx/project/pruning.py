"""Freeing space in the store and in the sandbox's caches."""

import time
from pathlib import Path
from typing import NamedTuple

from praisonctx.errors import UsageError
from praisonctx.runs import layout
from praisonctx.runs.catalog import list_runs, remove_leftovers, remove_run
from praisonctx.workspace.sandbox.caches import prune_caches
from praisonctx.workspace.undo.pruning import prune_checkpoints

_DAY = 24 * 3600


class Pruned(NamedTuple):
    """The ids of the runs that were deleted, or in a dry run would be, and the space that was freed."""

    removed: list[str]
    freed_bytes: int


def prune(store: Path, days: float, dry_run: bool) -> Pruned:
    if not days >= 0:  # NaN fails this too
        raise UsageError(f"The age of what is pruned must be a number of days, not {days}.")
    before = time.time() - days * _DAY
    runs = list_runs(store)
    old_runs = [run for run in runs if run.modified < before]
    if dry_run:
        return Pruned([run.id for run in old_runs], 0)

    size_before = layout.disk_usage(store)
    removed = []
    for run in old_runs:
        if remove_run(run):
            removed.append(run.id)
    remove_leftovers(store, before)
    kept_runs = {run.id for run in runs} - set(removed)
    for project in layout.projects(store):
        if (project / layout.CHECKPOINTS).is_dir():
            prune_checkpoints(project / layout.CHECKPOINTS, before, kept_runs)
    layout.sweep_content(store)
    freed_in_store = max(size_before - layout.disk_usage(store), 0)
    return Pruned(removed, freed_in_store + prune_caches(before))
