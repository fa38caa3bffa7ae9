"""Keeping what a build or a test run leaves behind from crowding a list of changed files."""

import os
from collections.abc import Sequence
from pathlib import Path

from praisonctx.workspace.git import ignored_among
from praisonctx.workspace.undo.names import CACHES, parents_of

_FEW = 3  # so few files crowd nothing, and git need not be asked


def with_ignored_folded(root: Path, changed: Sequence[str]) -> list[str]:
    """Return the files that git does not ignore, then the others, each ignored folder as one name. Caches go."""
    files = [name for name in changed if CACHES.isdisjoint(name.split("/"))]
    if len(files) <= _FEW:
        return files
    inside = [name for name in files if not os.path.isabs(name)]
    folders = {f"{folder}/" for name in inside for folder in parents_of(name)}
    ignored = ignored_among(root, [*inside, *folders])
    kept = [name for name in files if name not in ignored]
    folded: dict[str, None] = {}
    for name in filter(ignored.__contains__, files):
        around = [f"{folder}/" for folder in parents_of(name) if f"{folder}/" in ignored]
        folded[around[-1] if around else name] = None
    return [*kept, *folded]
