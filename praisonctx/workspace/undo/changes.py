"""What a prompt did to one path."""

import os
import time
from typing import NamedTuple

from praisonctx.workspace.undo.names import is_incidental
from praisonctx.workspace.undo.versions import Version

SAVE_CHANGE = "REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"


class Change(NamedTuple):
    """What a prompt did to one path."""

    path: str  # relative to the workspace, or absolute for what lies outside it
    old: Version
    new: Version
    is_settled: bool = True  # else a command may be writing it still, so `new` may be out of date
    follows_user: bool = False  # someone else changed the file in mid-prompt, and `old` is their version
    is_inferred: bool = False  # found by comparison, which cannot tell who wrote it
    is_noteworthy: bool = False  # it is shown whatever its name, as an index is whose staging has changed

    @property
    def is_real(self) -> bool:
        return self.follows_user or not self.old.equals(self.new)

    @property
    def is_shown(self) -> bool:
        return self.is_real and (self.is_noteworthy or not is_incidental(self.path))

    @property
    def involves_a_file(self) -> bool:
        return any(version.exists and not version.is_folder for version in (self.old, self.new))

    def to_row(self, checkpoint: int) -> tuple[object, ...]:
        """Return the values of its row in the table `changes`."""
        old = self.old.to_json()
        versions = (old, old if self.new is self.old else self.new.to_json())
        flags = (self.is_settled, self.follows_user, self.is_inferred, self.is_shown)
        return (checkpoint, os.fsencode(self.path), *versions, *flags, time.time())
