"""Finding a workspace's checkpoints in the store, even once the workspace has been renamed."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from praisonctx.paths import make_private_dir
from praisonctx.runs import layout
from praisonctx.workspace.undo.filesystem import birth_time

# A network or container's file system may give a folder a new inode, and an overlay makes it anew on its first write.
_IS_THIS_FOLDER = """(
    root IS NULL OR folder = ? OR root = ? AND (
        folder IS NULL OR folder LIKE ?
        OR ? BETWEEN began AND (SELECT max(changes.time) FROM changes WHERE checkpoint = checkpoints.id)))"""


class Location(NamedTuple):
    """A workspace and the `folder` of its checkpoints. A rename leaves its `identity` as it is."""

    root: Path
    identity: str | None
    folder: Path

    def register(self) -> None:
        """Note where the checkpoints are, under the workspace's identity."""
        if self.identity:
            with suppress(OSError):  # it is there already, or the disk is full
                index = make_private_dir(self.folder.parent.parent / layout.WORKSPACES)
                os.symlink(f"../{self.folder.parent.name}", index / self.identity)

    def condition(self, trusts_the_path: bool = False) -> tuple[str, tuple[object, ...]]:
        """Return the SQL that picks this workspace's checkpoints. A new folder of its old name shares their store."""
        if trusts_the_path or self.identity is None:
            return "(root IS NULL OR root = ? OR folder = ?)", (os.fsencode(self.root), self.identity)
        born = self.identity.partition("-")[2]
        return _IS_THIS_FOLDER, (self.identity, os.fsencode(self.root), f"%-{born}", float(born))


def identity_of_folder(root: Path) -> str | None:
    """Return its inode and birth time, if it has one. An inode's number alone is soon used again."""
    born = birth_time(str(root))
    return f"{root.stat().st_ino}-{born:.6f}" if born else None


def locate(store: Path, root: Path) -> Location:
    project = layout.project_dir(store, root)
    if identity := identity_of_folder(root):
        with suppress(OSError):
            project = store / Path(os.readlink(store / layout.WORKSPACES / identity)).name
    return Location(root, identity, project / layout.CHECKPOINTS)
