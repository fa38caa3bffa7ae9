"""What users are told of checkpoints and of an undo."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_MOST_LISTED = 30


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


def _abridged(rows: list[str], lead_in: str) -> list[str]:
    shown = rows[:_MOST_LISTED]
    if unlisted := len(rows) - len(shown):
        shown.append(f"{lead_in} {unlisted:,} more")
    return shown
