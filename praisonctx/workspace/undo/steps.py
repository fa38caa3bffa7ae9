"""An undo or a redo, and its step for each path."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from praisonctx.workspace.undo.changes import Change
from praisonctx.workspace.undo.versions import NOTHING, Version

CHANGED_SINCE = "it has changed since"
HOLDS_OTHER_FILES = "it holds other files"
REPOSITORY_USED = "the repository has been used since"


class Task(NamedTuple):
    """An undo or a redo of one checkpoint."""

    checkpoint: int
    began: float  # when its prompt began
    own_times: Collection[tuple[float, float]]  # when it ran, and when each prompt did that has been undone
    redo: bool
    is_resumed: bool  # an earlier attempt was stopped
    keep: Collection[str]  # the paths and folders that the user wants left alone

    @property
    def draft_name(self) -> str:
        """Return what a file is called until it is whole. It is the same for every attempt, and no user's file."""
        return f".praisonai-undo-{int(self.began * 1000):x}"


@dataclass(eq=False)
class Step:
    """One path on its way from the `expected` version to the `wanted` one. It is due, done already, or `left`."""

    change: Change
    expected: Version
    wanted: Version
    now: Version = NOTHING
    is_due: bool = False
    left: str = ""

    @property
    def path(self) -> str:
        return self.change.path

    @property
    def changes_only_metadata(self) -> bool:
        if self.now.is_folder and self.wanted.is_folder:
            return True
        is_same_file = self.expected.inode == self.wanted.inode and self.expected.key == self.wanted.key
        return self.now.exists and self.wanted.exists and is_same_file and self.now.has_content_of(self.wanted)

    def leave(self, why: str) -> None:
        self.is_due = False
        self.left = why

    def pass_over(self) -> None:
        """Leave the path without a word."""
        self.leave("")

    @property
    def has_changed_since(self) -> bool:
        return self.left == CHANGED_SINCE
