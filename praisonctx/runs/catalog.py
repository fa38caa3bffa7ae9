"""Finding, listing and removing stored runs."""

from __future__ import annotations

import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from praisonctx.errors import UsageError
from praisonctx.messages import Json
from praisonctx.runs import layout
from praisonctx.runs.log import in_use
from praisonctx.text import one_line


class StoredRun(NamedTuple):
    modified: float
    id: str
    project: Path

    @property
    def folder(self) -> Path:
        return self.project / self.id

    def describe(self) -> Json:
        """Reads only as far as the first prompt."""
        found = {"id": self.id, "modified": self.modified, "workspace": "", "title": ""}
        with (
            suppress(OSError, ValueError, KeyError, TypeError),
            open(f"{self.project}/{self.id}/{layout.LOG}", "rb") as log,
        ):
            found["workspace"] = json.loads(log.readline().decode())["workspace"]
            prompt = next((line for line in log if line.startswith(b'{"type": "prompt"')), b"")
            found["title"] = one_line(json.loads(prompt.decode())["text"], 100)
        return found


def list_runs(store: Path, workspace: Path | None = None) -> list[StoredRun]:
    """The runs of one workspace or of all, most recently used first."""
    runs = []
    for project in [layout.project_dir(store, workspace)] if workspace else layout.projects(store):
        prefix = str(project)
        for name in layout.names_in(project):
            try:
                runs.append(StoredRun(os.stat(f"{prefix}/{name}/{layout.LOG}").st_mtime, name, project))
            except OSError:
                continue
    return sorted(runs, key=lambda run: (-run.modified, run.id))


def find_run(store: Path, workspace: Path, name: str | None = None) -> StoredRun:
    """By its id or a part of it that only one has; with no name, the workspace's latest."""
    if name is None:
        if runs := list_runs(store, workspace):
            return runs[0]
        raise UsageError(f"There is no stored run in {workspace}.")
    matches = [(run, project) for project in layout.projects(store) for run in layout.names_in(project) if name in run]
    matches = [(run, project) for run, project in matches if (project / run / layout.LOG).exists()]
    if len(matches) != 1:
        problem = f"{len(matches)} runs match" if matches else "No run matches"
        raise UsageError(f"{problem} {name!r}. `praisonai runs list` shows them.")
    run, project = matches[0]
    return StoredRun((project / run / layout.LOG).stat().st_mtime, run, project)


def remove_run(run: StoredRun) -> bool:
    """False if a process has it open. Sweep the store's content afterwards."""
    if in_use(run.folder / layout.LOG):
        return False
    shutil.rmtree(run.folder)
    return True


def disk_usage(folder: Path) -> int:
    """Bytes in all files, each counted once however many links it has."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                found = os.lstat(f"{parent}/{name}")
                sizes[found.st_ino] = found.st_size
    return sum(sizes.values())


def remove_leftovers(store: Path, before: float) -> None:
    """Old folders of runs that kept no log, and the drafts of writers that were killed."""
    for project in layout.projects(store):
        for name in set(layout.names_in(project)) - {layout.CHECKPOINTS}:
            folder, artifacts = project / name, project / name / layout.ARTIFACTS
            with suppress(OSError):
                if layout.is_run_id(name) and not (folder / layout.LOG).exists() and artifacts.stat().st_mtime < before:
                    shutil.rmtree(folder)
                for draft in artifacts.glob(".draft-*"):
                    if draft.stat().st_mtime < min(before, time.time() - 86400) and not in_use(folder / layout.LOG):
                        draft.unlink()
