"""What users are told of checkpoints and of an undo."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from praisonctx.workspace.undo.names import as_listed, git_folder_of, parents_of
from praisonctx.workspace.undo.steps import HOLDS_OTHER_FILES, REPOSITORY_USED, Step, Task

_MOST_LISTED = 30
_FOLLOWS_USER = "you changed it meanwhile, and only what followed is undone"


class Checkpoint(NamedTuple):
    """A prompt that changed something. `time` is when it ended, and `files` are those that it changed."""

    prompt: str
    run: str | None
    time: float
    files: list[str]
    undone: bool
    unfinished: bool  # an undo or a redo of it was stopped


@dataclass
class Undone:
    """What an undo did, or with `redo` a redo, or in a `dry_run` what either would do.

    `left` gives the reason for each path that it leaves as it is. `inferred` names those of the restored and removed
    paths that only changed while a command ran, so that someone else may have changed them.
    """

    prompt: str
    redo: bool = False
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    inferred: list[str] = field(default_factory=list)
    dry_run: bool = False
    workspace: Path | None = None
    stopped_jobs: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        if self.dry_run:
            title, restored, removed, left = "Would redo" if self.redo else "Would undo", "restore", "remove", "leave"
        else:
            title, restored, removed, left = "Redid" if self.redo else "Undid", "restored", "removed", "left"
        if self._leaves_everything():
            title = "Would leave" if self.dry_run else "Left"
        marks = dict.fromkeys(self.inferred, " (inferred)")
        done = [f"{restored} {path}{marks.get(path, '')}" for path in self.restored]
        done += [f"{removed} {path}{marks.get(path, '')}" for path in self.removed]
        not_done = [f"{left} {path}: {why}" for path, why in self.left.items()]
        rows = (
            [f"stopped {job}" for job in self.stopped_jobs]
            + _abridged(done, "and")
            + _abridged(not_done, f"and {left}")
        )
        return "\n  ".join([f"{title} the changes of: {self.prompt}", *rows])

    def _leaves_everything(self) -> bool:
        is_partly_undone = _FOLLOWS_USER in self.left.values()
        return bool(self.left) and not (self.restored or self.removed or is_partly_undone)


def report_on(steps: list[Step], task: Task, report: Undone) -> Undone:
    """Fill in the report. It names files, a repository as one, and a folder only if something is amiss with it."""
    shown = [step for step in steps if step.change.is_shown]
    holds_something_left = {parent for step in shown if step.left for parent in parents_of(step.path)}
    for step in shown:
        is_in_git = as_listed(step.path) != step.path
        if step.left == HOLDS_OTHER_FILES:
            goes_without_saying = is_in_git or step.path in holds_something_left
        else:
            is_plain_folder = step.path in holds_something_left and not git_folder_of(step.path)
            goes_without_saying = step.left == REPOSITORY_USED and is_plain_folder
        if step.left and not goes_without_saying:
            report.left[as_listed(step.path)] = step.left
        elif step.change.follows_user and not task.redo:
            report.left[as_listed(step.path)] = _FOLLOWS_USER

    taken = [
        step for step in shown if step.change.involves_a_file and not step.left and (step.is_due or task.is_resumed)
    ]
    names = {as_listed(step.path) for step in taken} - report.left.keys()
    gone = {step.path for step in steps if not step.wanted.exists}
    report.restored = sorted(names - gone)
    report.removed = sorted(names & gone)
    report.inferred = sorted({as_listed(step.path) for step in taken if step.change.is_inferred})
    return report


def _abridged(rows: list[str], lead_in: str) -> list[str]:
    shown = rows[:_MOST_LISTED]
    if unlisted := len(rows) - len(shown):
        shown.append(f"{lead_in} {unlisted:,} more")
    return shown
