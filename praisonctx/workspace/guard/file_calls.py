"""Deciding which of a command's calls keep to the sandbox's layout and to the user's denials."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from praisonctx.workspace.bounds import TMP
from praisonctx.workspace.git import is_as_staged
from praisonctx.workspace.permissions import Action, Permissions
from praisonctx.workspace.refusals import Refusals
from praisonctx.workspace.sandbox.landlock import SHARED_MEMORY
lazy from praisonctx.workspace.confinement import Sandbox
lazy from praisonctx.workspace.sandbox.listener import Call

_REMOVED = " (deleted)"  # what the kernel adds to the path of a file that has no name
# Tools do without these, so the model need not hear of them.
_WRITTEN_IN_PASSING = "/__pycache__ /.pytest_cache /.mypy_cache /.ruff_cache /hsperfdata_ /go/telemetry /dev/".split()
_GIT_WORK = "add commit status stash switch checkout merge rebase reset restore pull update-index diff-files".split()
_GIT_PRINTING = "grep diff blame show log hash-object".split()


class FileCalls:
    """Under bubblewrap, the kernel refuses whatever lies outside the writable places, and we only take note.

    Landlock does not: it lets modes and times change anywhere, and knows no exception within a writable place.
    """

    def __init__(self, sandbox: Sandbox, permissions: Permissions, refusals: Refusals) -> None:
        self._places = sandbox.places
        self._has_mounts = sandbox.kind == "bubblewrap"
        self._own_memory = sandbox.own_memory
        self._permissions = permissions
        self._refusals = refusals
        self._has_denials = bool(permissions.denied("read") or permissions.denied("edit"))

    def error_for(self, call: Call, is_git: Callable[[], bool]) -> int:
        """Return the error that the call must fail with, or 0 if it may go on."""
        paths = [path for path in call.paths if path.startswith("/") and not path.startswith("/proc/")]
        for path in paths:
            if self._has_denials and self._is_denied(call, path, is_git):
                return errno.EACCES
            if call.kind == "read":
                return self._error_for_reading(path)
            is_only_linked_to = call.kind == "link" and path != call.paths[-1]
            if not is_only_linked_to and self._is_read_only(call, path):
                instead = " (use $TMPDIR)" if self._places.around(path) == str(TMP) else ""
                return self.refuse(call, path, f"a write to {path}{instead}")
        if len(paths) > 1 and self._places.around(paths[0]) != self._places.around(paths[1]):
            return errno.EXDEV  # as between two mounts, so programs copy the file, and we see what arrives
        return 0

    def refuse(self, call: Call, path: str, what: str) -> int:
        """Return the error that a read-only mount would give. A call that was sure to fail is no denial."""
        exists = os.path.lexists(f"/proc/{call.thread}/root{path}")
        if exists and call.kind in ("mkdir", "create"):
            return errno.EEXIST
        if not exists and (call.kind in ("remove", "metadata", "times") or not _has_folder(call, path)):
            return errno.ENOENT
        if not any(part in path for part in _WRITTEN_IN_PASSING):
            self._refusals.add(what, only_if_failed=path.endswith("/.config"))  # Go makes it, for its telemetry
        return errno.EROFS

    def _is_read_only(self, call: Call, path: str) -> bool:
        places = self._places
        if path.endswith(_REMOVED):
            return False
        if places.around(path) == SHARED_MEMORY:  # the machine's, of which only what is new is ours
            if not os.path.lexists(path):
                self._own_memory.add(path)
            return path not in self._own_memory
        if places.access_to(path) == "write":
            return path.startswith("/dev/") and call.kind != "write"
        if not self._has_mounts or places.is_within_writable(path):
            return True
        inside = f"/proc/{call.thread}/root{path}"
        for nearest in (inside, os.path.dirname(inside)):
            with suppress(OSError):
                return bool(os.statvfs(nearest).f_flag & os.ST_RDONLY) and not path.startswith("/dev/")
        return False

    def _error_for_reading(self, path: str) -> int:
        if self._places.access_to(path) == "none" and self._places.is_within_writable(path) and os.path.isfile(path):
            self._refusals.add(f"reading {path}", only_if_failed=True)
            return errno.EACCES
        return 0

    def _is_denied(self, call: Call, path: str, is_git: Callable[[], bool]) -> bool:
        if call.kind == "read" and not os.path.isfile(path):  # so a folder can be listed, and git misses no file
            return False
        rule = self._rule_against(call, path)
        if rule is None and call.kind == "rename" and path == call.paths[0]:
            inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
            rule = next(filter(None, (self._rule_against(call, each) for each in inside)), None)
        if rule and call.kind == "read" and is_git() and _only_stages(call.thread) and is_as_staged(Path(path)):
            return False  # else git would take it for a changed file, and could not commit the others
        if rule:
            self._refusals.explain(f"The rule {rule} denies access to {path}.", about=rule)
        return rule is not None

    def _rule_against(self, call: Call, path: str) -> str | None:
        rule = self._permissions.denial_of(Action("read", path))
        is_gits_lock = "/.git/" in path and path.endswith(".lock")  # `edit:*.lock` does not mean these
        if rule or call.kind == "read" or is_gits_lock:
            return rule
        return self._permissions.denial_of(Action("edit", path))


def _only_stages(thread: int) -> bool:
    """Return whether git has been asked to do something that does not print files."""
    with suppress(OSError), open(f"/proc/{thread}/cmdline", "rb") as file:
        words = set(os.fsdecode(file.read()).split("\0"))
        return not words.isdisjoint(_GIT_WORK) and words.isdisjoint(_GIT_PRINTING)
    return False


def _has_folder(call: Call, path: str) -> bool:
    return os.path.isdir(f"/proc/{call.thread}/root{os.path.dirname(path)}")
