"""Choosing the layout for each command. One that is not watched needs more to be read-only or hidden."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from praisonctx.paths import make_private_dir
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.git import untracked_among
from praisonctx.workspace.git_folders import GIT, history_of, repository_around
from praisonctx.workspace.permissions import Action, Permissions
from praisonctx.workspace.sandbox.caches import LOCK_FILES, ToolSetup, set_up_tools
from praisonctx.workspace.sandbox.layout import Layout
from praisonctx.workspace.sandbox.policy import layout_for
lazy from praisonctx.workspace.undo.tracker import Tracker

_NEAREST = 1000  # entries of the workspace, which is as far as we search where the watcher will find the rest
_MOST_MOUNTS = 200


class Layouts:
    """Serves one run. It keeps what it has found in the workspace, since each new layout takes a new sandbox."""

    def __init__(self, bounds: Bounds, permissions: Permissions, tracker: Tracker) -> None:
        self._bounds = bounds
        self._permissions = permissions
        self._tracker = tracker
        self._usual: dict[bool, Layout] = {}

    def usual(self, may_write: bool) -> Layout:
        """Return that of a watched command. The hooks and the denied files in it are a second guard."""
        if may_write not in self._usual:
            root = self._bounds.root
            with suppress(OSError):
                make_private_dir(self._bounds.artifacts)
            denied = [path for path in self._denied_among(self.nearest_paths) if path.is_file()]
            hidden = untracked_among(root, denied)  # git would take a hidden file for a changed one
            hooks = _hooks_folders([repository_around(root) or root])
            layout = layout_for(self._bounds, self.tools, may_write)
            self._usual[may_write] = _with(layout, hooks, [*hidden, *self._denied_outside()])
        return self._usual[may_write]

    def unwatched(
        self, may_write: bool, may_write_history: bool, unkept: Iterable[str], run_by_git: Iterable[str]
    ) -> Layout:
        """Return that of a command that is not watched. `unkept` names the files that undo has no copy of."""
        names = set(unkept)
        while len(names) > _MOST_MOUNTS:
            names = {os.path.dirname(name) for name in names}
        read_only = [self._bounds.root / name for name in sorted(names)]
        if may_write and may_write_history:
            read_only += _hooks_folders(self.all_work_trees)
        elif may_write:
            read_only += map(Path, sorted(run_by_git))
            read_only += [top / GIT for top in self.all_work_trees]
            read_only += [place for place in self._bounds.elsewhere if place not in self._bounds.added]
        has_denials = self._permissions.denied("read") and not self._bounds.too_wide
        return _with(self.usual(may_write), read_only, self._denied_among(self._tracker.paths() if has_denials else []))

    @cached_property
    def nearest_paths(self) -> list[str]:
        return [] if self._bounds.too_wide else self._tracker.paths(_NEAREST)

    @cached_property
    def nearest_work_trees(self) -> list[Path]:
        around = map(repository_around, (self._bounds.root, *self._bounds.added))
        return [*filter(None, around), *_work_trees_among(self.nearest_paths)]

    @cached_property
    def all_work_trees(self) -> list[Path]:
        return _work_trees_among(self._tracker.paths())

    @cached_property
    def tools(self) -> ToolSetup:
        root = self._bounds.root
        lock_files = [Path(path) for path in self.nearest_paths if os.path.basename(path) in LOCK_FILES]
        try:
            return set_up_tools(root, os.environ, lock_files)
        except OSError:  # the home folder is full or read-only, so the caches last only for this run
            return set_up_tools(root, os.environ, lock_files, self._bounds.own_temporary / "tools")

    def needs_copies(self, command: str) -> bool:
        """Return whether a tool may stop unless it can open a file with tokens, for which we have a copy."""
        uses_yarn = "yarn" in command or os.path.exists(self._bounds.root / "yarn.lock")
        return uses_yarn or bool(self.tools.replaced_if_mounted)

    def _denied_among(self, paths: Iterable[str]) -> list[Path]:
        if not self._permissions.denied("read"):
            return []
        return [Path(path).resolve() for path in paths if self._permissions.denial_of(Action("read", path))]

    def _denied_outside(self) -> list[Path]:
        patterns = [os.path.expanduser(pattern).removesuffix("/**") for pattern in self._permissions.denied("read")]
        found = [path for each in filter(os.path.isabs, patterns) for path in glob.glob(each, include_hidden=True)]
        tops = (self._bounds.root, *self._bounds.elsewhere)
        return [path for path in self._denied_among(found) if not any(map(path.is_relative_to, tops))]


def _with(layout: Layout, read_only: list[Path], hidden: list[Path]) -> Layout:
    within = [path for path in map(Path.resolve, read_only) if any(map(path.is_relative_to, layout.writable))]
    return layout._replace(
        read_only=tuple(dict.fromkeys((*layout.read_only, *within))),
        hidden=tuple(dict.fromkeys((*layout.hidden, *hidden))),
    )


def _work_trees_among(paths: list[str]) -> list[Path]:
    return [Path(path).parent for path in paths if path.endswith(f"/{GIT}")]


def _hooks_folders(work_trees: list[Path]) -> list[Path]:
    folders = [history / "hooks" for history in map(history_of, work_trees) if history]
    return [folder for folder in folders if folder.is_dir() and not folder.is_symlink()]
