"""The places that commands may write."""

import os
from pathlib import Path

from praisonctx.workspace.bounds import Bounds


def writable_places(bounds: Bounds) -> list[Path]:
    """Return where commands may have left a program. In a workspace that is too wide, they may not write."""
    workspace = [] if bounds.too_wide else [bounds.root]
    return [*workspace, *bounds.elsewhere, *bounds.ours]


def is_git_folder(path: Path) -> bool:
    """Return whether a folder has what git itself looks for in a repository."""
    return os.path.isfile(path / "HEAD") and os.path.isdir(path / "objects") and os.path.isdir(path / "refs")
