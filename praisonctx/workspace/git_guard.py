"""Joining the guards of git's places to a run's commands and edits."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.git_folders import GIT, completes_a_git_folder
from praisonctx.workspace.guard.git_calls import GitCalls
from praisonctx.workspace.guard.git_places import GENERATED_BY_HUSKY
from praisonctx.workspace.guard.git_rules import Rules
from praisonctx.workspace.guard.inspection import Inspection
from praisonctx.workspace.guard.inspector import Inspector
from praisonctx.workspace.guard.repositories import Repositories
from praisonctx.workspace.layouts import Layouts
from praisonctx.workspace.undo.filesystem import has_writers
lazy from praisonctx.workspace.confinement import Sandbox
lazy from praisonctx.workspace.undo.tracker import Tracker
lazy from praisonctx.workspace.watch import Watch


class GitGuard:
    """Keeps a run from leaving git anything to run for the user."""

    def __init__(self, bounds: Bounds, layouts: Layouts, tracker: Tracker, warn: Callable[[str], None]) -> None:
        self._bounds = bounds
        self._layouts = layouts
        self._tracker = tracker
        self._warn = warn
        repositories = Repositories([bounds.root, *bounds.elsewhere], layouts.nearest_work_trees)
        rules = Rules(repositories.is_guarded, list(map(str, bounds.ours)))
        self._inspector = Inspector(repositories, rules, has_writers)
        self._inspector.accept_all()
        self._latest: Inspection | None = None
        self.calls = GitCalls(self._inspector, list(map(str, bounds.elsewhere)), tracker.is_in_rebuildable)

    @property
    def users_proxies(self) -> dict[str, str]:
        settings = self._inspector.repositories.users_settings
        return {each.key: each.value for each in settings if each.general_key in ("http.proxy", "http.*.proxy")}

    def inspect(self, sandbox: Sandbox, watch: Watch) -> Inspection:
        """Return the inspection of a command that is about to start."""

        def recording(path: str) -> AbstractContextManager[None]:
            work = watch.watcher.work if watch.watcher else watch.work
            assert work
            return self._tracker.recording_edit(work, path)

        def may_write(path: str) -> bool:
            return sandbox.places.access_to(path) == "write"

        self._latest = Inspection(
            self._inspector,
            self._bounds.artifacts,
            recording,
            None if watch.is_exact else may_write,
            watch.refusals,
            self._warn,
        )
        self._latest.begin()
        return self._latest

    def files_in_work_trees(self) -> list[str]:
        """Return what git runs from any of the work trees, but for the hooks that each install writes anew."""
        with self._inspector.lock:
            for work_tree in self._layouts.all_work_trees:
                self._inspector.place_at(str(work_tree / GIT))
            files = self._inspector.files()
        return [path for path in files if f"/{GIT}/" not in f"{path}/" and f"/{GENERATED_BY_HUSKY}/" not in path]

    def is_run_by_git(self, path: Path) -> bool:
        """Return whether writing this file could have git run a program, now or in a repository that it completes."""
        with self._inspector.lock:
            if not self._inspector.has_suspects:
                self._inspector.accept_all()
            return self._inspector.place_at(str(path)) is not None or completes_a_git_folder(str(path))

    @contextmanager
    def approved_change(self, path: Path) -> Iterator[None]:
        """Take what is written to a file within the block for the user's wish."""
        with self._inspector.lock:
            yield
            if self._inspector.repositories.place_at(str(path)):
                self._inspector.accept(str(path))

    def close(self) -> None:
        """Check what the commands that were still running have left."""
        if self._latest:
            self._latest.finish()
