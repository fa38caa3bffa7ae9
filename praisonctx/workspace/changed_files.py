"""Keeping what a build or a test run leaves behind from crowding a list of changed files."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from praisonctx.workspace.git import ignored_among
from praisonctx.workspace.undo.names import CACHES, parents_of

_FEW = 3  # so few files crowd nothing, and git need not be asked


def with_ignored_folded(root: Path, changed: Sequence[str]) -> list[str]:
    """Return the files that git does not ignore, then the others, by folder or kind if many. Caches go."""
    files = [name for name in changed if CACHES.isdisjoint(name.split("/"))]
    if len(files) <= _FEW:
        return files
    inside = [name for name in files if not os.path.isabs(name)]
    folders = {f"{folder}/" for name in inside for folder in parents_of(name)}
    ignored = ignored_among(root, [*inside, *folders])
    kept = [name for name in files if name not in ignored]
    groups: dict[str, list[str]] = defaultdict(list)
    for name in filter(ignored.__contains__, files):
        around = [f"{folder}/" for folder in parents_of(name) if f"{folder}/" in ignored]
        groups[around[-1] if around else _pattern_for(name)].append(name)
    for group, names in groups.items():
        kept += [group] if group.endswith("/") or len(names) > _FEW else names
    return kept


def _pattern_for(name: str) -> str:
    """Return a glob for the files beside this one that have its suffix."""
    return os.path.join(os.path.dirname(name), f"*{os.path.splitext(name)[1]}")
