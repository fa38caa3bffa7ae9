"""Finding, listing and removing stored runs."""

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
from praisonctx.runs.codec import encode_entry
from praisonctx.runs.entries import Entry, Header, Prompt
from praisonctx.runs.log import in_use, read_entries, read_opening
from praisonctx.runs.transcript import messages_in, summary_lines, transcript
from praisonctx.text import human_size, one_line

_TITLE_WIDTH = 100
_LONGEST_WRITE = 24 * 3600  # seconds; a draft that has not grown for this long was abandoned


class StoredRun(NamedTuple):
    """A run on disk. `modified` is when it was last used, and `project` the store's folder for its workspace."""

    modified: float
    id: str
    project: Path

    @property
    def folder(self) -> Path:
        return self.project / self.id

    def describe(self) -> Json:
        """Return its `id`, `modified`, `workspace` and `title`. A log that cannot be read leaves the last two empty."""
        description = {"id": self.id, "modified": self.modified, "workspace": "", "title": ""}
        with suppress(OSError, ValueError):
            for entry in read_opening(f"{self.project}/{self.id}/{layout.LOG}"):
                if isinstance(entry, Header):
                    description["workspace"] = entry.workspace
                elif isinstance(entry, Prompt):
                    description["title"] = one_line(entry.text, _TITLE_WIDTH)
        return description

    def entries(self) -> list[Entry]:
        return read_entries(self.folder / layout.LOG)

    def summary(self) -> str:
        """Return the prompts, calls and answers in brief."""
        title = f"{self.id} in {self.describe()['workspace']}, {human_size(layout.disk_usage(self.folder))} on disk"
        return "\n".join([title, *summary_lines(self.entries())])

    def to_markdown(self) -> str:
        text = "".join(transcript(messages_in(self.entries()), fenced=True))
        return f"# Run {self.id}\n\n{text.rstrip()}"

    def to_json(self) -> Json:
        """Return its description, with the log's entries under `entries`."""
        return {**self.describe(), "entries": [json.loads(encode_entry(entry)) for entry in self.entries()]}


def list_runs(store: Path, workspace: Path | None = None) -> list[StoredRun]:
    """Return the runs of one workspace or of all, most recently used first."""
    projects = [layout.project_dir(store, workspace)] if workspace else layout.projects(store)
    runs = []
    for project in projects:
        for name in layout.names_in(project):
            if run := _run_at(project, name):
                runs.append(run)
    return sorted(runs, key=lambda run: (-run.modified, run.id))


def find_run(store: Path, workspace: Path, name: str | None = None) -> StoredRun:
    """Return the one run whose id contains `name` or, with no name, the workspace's latest."""
    if name is None:
        if runs := list_runs(store, workspace):
            return runs[0]
        raise UsageError(f"There is no stored run in {workspace}.")
    matches = []
    for project in layout.projects(store):
        for run_id in layout.names_in(project):
            if name in run_id and (run := _run_at(project, run_id)):
                matches.append(run)
    if len(matches) != 1:
        problem = f"{len(matches)} runs match" if matches else "No run matches"
        raise UsageError(f"{problem} {name!r}. `praisonai runs list` shows them.")
    return matches[0]


def remove_run(run: StoredRun) -> bool:
    """Delete the run unless a process has it open, and return whether it is gone. Call `sweep_content` afterwards."""
    if in_use(run.folder / layout.LOG):
        return False
    shutil.rmtree(run.folder)
    return True


def remove_leftovers(store: Path, before: float) -> None:
    """Delete the old folders of runs that kept no log, and the drafts of writers that were killed."""
    for project in layout.projects(store):
        for name in layout.names_in(project):
            if name != layout.CHECKPOINTS:
                with suppress(OSError):
                    _remove_leftovers_in(project / name, before)


def _remove_leftovers_in(folder: Path, before: float) -> None:
    log, artifacts = folder / layout.LOG, folder / layout.ARTIFACTS
    if layout.is_run_id(folder.name) and not log.exists() and artifacts.stat().st_mtime < before:
        shutil.rmtree(folder)
        return
    abandoned_before = min(before, time.time() - _LONGEST_WRITE)
    for draft in artifacts.glob(".draft-*"):
        if draft.stat().st_mtime < abandoned_before and not in_use(log):
            draft.unlink()


def _run_at(project: Path, name: str) -> StoredRun | None:
    try:
        modified = os.stat(f"{project}/{name}/{layout.LOG}").st_mtime  # joining Paths is slow over thousands of runs
    except OSError:
        return None
    return StoredRun(modified, name, project)
