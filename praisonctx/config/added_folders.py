"""Checking the folders that `add_dirs` names."""

import os
from collections.abc import Callable
from pathlib import Path

from praisonctx.config.settings import OPTION, Settings
from praisonctx.errors import UsageError


def added_folders(settings: Settings, workspace: Path, warn: Callable[[str], None]) -> list[Path]:
    """Return the real paths of the folders to add, without those that the workspace or another of them holds.

    A bad one is an error as an option. In a file it is only a warning, since that may serve several machines.
    """
    folders = []
    for name, source in settings.items_with_sources["add_dirs"]:
        start = Path.cwd() if source == OPTION else workspace
        folder = Path(os.path.realpath(start / os.path.expanduser(name)))
        problem = _problem_with(folder)
        if problem and source == OPTION:
            raise UsageError(f"Cannot add the folder {name}: {problem}.")
        if problem:
            warn(f"Ignored {name} of add_dirs in {source}: {problem}.")
        elif not folder.is_relative_to(workspace) and folder not in folders:
            folders.append(folder)
    return [folder for folder in folders if not any(other in folder.parents for other in folders)]


def _problem_with(folder: Path) -> str:
    if not os.path.isdir(folder):
        return f"there is no folder {folder}"
    if Path.home().resolve().is_relative_to(folder):
        return "that would open all of your home folder, so name the folders that you need"
    if folder == Path("/tmp").resolve():
        return "every program shares /tmp, so name a folder inside it"
    return ""
