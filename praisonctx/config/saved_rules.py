"""The rules that answers of "always" have added. They are kept outside the project, so that it cannot add any."""

import fcntl
import json
import os
from collections.abc import Callable, Collection
from pathlib import Path

from blake3 import blake3

from praisonctx.errors import StorageError
from praisonctx.paths import config_dir, make_private_dir, write_private


class SavedRules:
    """One workspace's file of rules. It is read at each use, so that another process's change holds at once."""

    def __init__(self, workspace: Path, warn: Callable[[str], None], redact: Callable[[str], str] = str) -> None:
        self.path = config_dir() / "rules" / f"{blake3(os.fsencode(workspace)).hexdigest(12)}.json"
        self._workspace = workspace
        self._warn = warn
        self._redact = redact
        self._last_problem = ""

    def read(self) -> list[str]:
        """Return the rules. A file that cannot be read has none, and gets one warning."""
        try:
            return self._load()
        except StorageError as error:
            if str(error) != self._last_problem:
                self._last_problem = str(error)
                self._warn(f"This project's saved rules are not in force. {error}")
            return []

    def add(self, rules: Collection[str]) -> bool:
        """Save the rules and return True, or warn and return False."""
        if any(self._redact(rule) != rule for rule in rules):
            self._warn("The rule holds a secret, so it was not saved, and holds only until you leave.")
            return False
        try:
            self._update(lambda saved: list(dict.fromkeys([*saved, *rules])))
        except StorageError as error:
            self._warn(f"The rule was not saved, so it holds only until you leave. {error}")
            return False
        return True

    def remove(self, rule: str) -> None:
        """Take a rule out of the file, or raise `StorageError`."""
        self._update(lambda saved: [other for other in saved if other != rule])

    def _load(self) -> list[str]:
        try:
            content = json.loads(self.path.read_bytes())
        except FileNotFoundError, NotADirectoryError:
            return []
        except OSError as error:
            raise StorageError(f"Cannot read {self.path}: {error.strerror}.") from error
        except ValueError, RecursionError:
            content = None
        rules = content.get("allow") if isinstance(content, dict) else None
        if not isinstance(rules, list) or not all(isinstance(rule, str) for rule in rules):
            raise StorageError(f"{self.path} is damaged. Repair it or delete it.")
        return rules

    def _update(self, change: Callable[[list[str]], list[str]]) -> None:
        """Replace the rules with `change(rules)`. A damaged file stays as it is, since it may be repaired."""
        try:
            # The lock is on the folder, because each write replaces the file.
            folder = os.open(make_private_dir(self.path.parent), os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                content = {"workspace": str(self._workspace), "allow": change(self._load())}
                write_private(self.path, json.dumps(content, indent=2).encode() + b"\n")
            finally:
                os.close(folder)
        except OSError as error:
            raise StorageError(f"Cannot write {self.path}: {error.strerror}.") from error
