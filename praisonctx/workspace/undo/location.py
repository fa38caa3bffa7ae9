"""Finding a workspace's checkpoints in the store, even once the workspace has been renamed."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from praisonctx.paths import make_private_dir
from praisonctx.runs import layout
from praisonctx.workspace.undo.filesystem import birth_time


class Location(NamedTuple):
    """A workspace and the `folder` of its checkpoints. A rename leaves its `identity` as it is."""

    root: Path
    identity: str | None
    folder: Path

    def register(self) -> None:
        """Note where the checkpoints are, under the workspace's identity."""
        if self.identity:
            index = make_private_dir(self.folder.parent.parent / layout.WORKSPACES)
            with suppress(FileExistsError):
                os.symlink(f"../{self.folder.parent.name}", index / self.identity)

    @property
    def condition(self) -> tuple[str, tuple[object, ...]]:
        """Return the SQL that picks this workspace's checkpoints. A new folder of its old name shares their store."""
        return "(root IS NULL OR root = ? OR folder = ?)", (os.fsencode(self.root), self.identity)


def locate(store: Path, root: Path) -> Location:
    project = layout.project_dir(store, root)
    identity = None
    if born := birth_time(str(root)):  # an inode's number alone is soon used again
        identity = f"{root.stat().st_ino}-{born:.6f}"
        with suppress(OSError):
            project = store / Path(os.readlink(store / layout.WORKSPACES / identity)).name
    return Location(root, identity, project / layout.CHECKPOINTS)
