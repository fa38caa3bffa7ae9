"""Which places a run's commands may write, only read, or not see."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from praisonctx.paths import PROJECT_DIR, config_dir
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.sandbox.caches import ToolSetup
from praisonctx.workspace.sandbox.layout import Layout

_RUN = Path("/run")
_NIXOS_PROGRAMS = Path("/run/current-system")
_MOST_SYMLINKS = 40


def layout_for(bounds: Bounds, tools: ToolSetup, may_write: bool) -> Layout:
    tops = _outermost([bounds.root, *bounds.elsewhere])
    settings = [(top / PROJECT_DIR).resolve() for top in (bounds.root, *bounds.added)]
    protected = [path for path in (*settings, config_dir().resolve()) if _is_in(path, tops)]
    shown = [*bounds.kept_in_tmp, *tops, *_programs(bounds), bounds.artifacts, *tools.readable]
    writable = [*tops, *tools.writable] if may_write else tools.writable
    read_only = [path for path in shown if not _is_in(path, writable) or bounds.is_hidden(path.parent)]
    replaced = tools.replaced + (tools.replaced_if_mounted if sys.platform == "linux" else [])
    return Layout(
        scratch=bounds.scratch,
        writable=tuple(writable),
        read_only=tuple(path for path in (*read_only, *protected) if path not in writable),
        hidden=tuple(path for path in bounds.hidden if path not in dict(replaced)),
        replaced=tuple(replaced),
    )


def symlinks_to_programs() -> list[Path]:
    """Return each symlink on the way to a folder of the user's PATH, by its real name."""
    found: list[Path] = []
    waiting = [path for path in (*_path_folders(), _NIXOS_PROGRAMS) if os.path.realpath(path) != str(path)]
    while waiting and len(found) < _MOST_SYMLINKS:
        path = waiting.pop()
        for link in filter(os.path.islink, (path, *path.parents)):
            link = Path(os.path.realpath(link.parent), link.name)
            if link not in found:
                found.append(link)
                waiting.append(link.parent / os.readlink(link))
    return found


def _programs(bounds: Bounds) -> list[Path]:
    """Return the folders of the user's PATH that lie in a hidden place, such as fnm's in /run/user."""
    found = []
    for folder in map(Path, map(os.path.realpath, (*_path_folders(), _NIXOS_PROGRAMS))):
        if folder.is_relative_to(_RUN) and folder != _RUN:
            has_libraries = folder.name == "bin" and (folder.parent / "lib").is_dir() and folder.parent != _RUN
            found.append(folder.parent if has_libraries else folder)
        elif bounds.is_hidden(folder.parent):
            found.append(folder)
    return found


def _path_folders() -> list[Path]:
    return [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]


def _outermost(paths: list[Path]) -> list[Path]:
    return [path for path in paths if not any(other in path.parents for other in paths)]


def _is_in(path: Path, places: Iterable[Path]) -> bool:
    return any(path.is_relative_to(place) for place in places)
