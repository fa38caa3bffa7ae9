"""The rulesets of Landlock, with which a process confines itself. They need no privileges, and can only grant."""

import ctypes
import os
import stat
import struct
from contextlib import suppress
from functools import cache

from praisonctx.workspace.bounds import TMP
from praisonctx.workspace.path_text import folders_above
from praisonctx.workspace.sandbox.layout import Layout, Places

_CREATE_RULESET, _ADD_RULE = 444, 445
_ASK_FOR_VERSION = 1
_PATH_BENEATH = 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_MAKE_DEVICES = 1 << 6 | 1 << 11
_FIRST_RIGHTS = (1 << 13) - 1
_REFER, _TRUNCATE, _RESOLVE_UNIX = 1 << 13, 1 << 14, 1 << 16
_RIGHTS_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_OWN_ABSTRACT_SOCKETS_AND_SIGNALS = 1 | 2
MOVES_FILES, TRUNCATES, SCOPES_SIGNALS, SCOPES_SOCKETS = 2, 3, 6, 9  # the versions that first do so

SHARED_MEMORY = "/dev/shm"
_DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty", "ptmx")]

_libc = ctypes.CDLL(None, use_errno=True)


@cache
def version() -> int:
    """Return the kernel's version of Landlock, or 0 if it has none."""
    return max(int(_libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), _ASK_FOR_VERSION)), 0)


def as_seen_inside(layout: Layout) -> Places:
    """Return the places as commands find them. What bubblewrap would replace is hidden."""
    places = Places(layout)
    places.add("none", *{"/run", "/dev", str(TMP)} - places.table.keys())
    places.add("write", *_DEVICES, SHARED_MEMORY)
    return places


def supervisors_ruleset() -> int:
    """Return a ruleset within which all commands lie, so that they reach each other's processes and no others."""
    handled = _READ_DIR | _since(MOVES_FILES, _REFER) | _since(SCOPES_SOCKETS, _RESOLVE_UNIX)
    ruleset = _create(handled, _since(SCOPES_SIGNALS, _OWN_ABSTRACT_SOCKETS_AND_SIGNALS))
    _grant(ruleset, "/", handled & ~_RESOLVE_UNIX)
    return ruleset


class Ruleset:
    """Holds the rights of a command. To hide one entry of a folder, it must grant each of the others."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._handled = _FIRST_RIGHTS | _since(MOVES_FILES, _REFER) | _since(TRUNCATES, _TRUNCATE)
        hidden = [path for path, access in places.table.items() if access == "none"]
        self._above_hidden = {"/", *(folder for path in hidden for folder in folders_above(path))}
        self._listed: dict[str, int] = {}  # each folder whose entries were granted, and when it had last changed
        self._descriptor: int | None = None

    def current(self) -> int:
        """Return the ruleset's descriptor. It is made anew if the user has added a file that it should grant."""
        if self._descriptor is None or any(_changed_at(folder) != time for folder, time in self._listed.items()):
            self.close()
            self._descriptor = self._build()
        return self._descriptor

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _build(self) -> int:
        ruleset = _create(self._handled)
        self._listed = {}
        _grant(ruleset, "/", _READ_DIR)  # else no folder above a hidden place could be listed
        for path, access in self._places.table.items():
            if access == "write":
                _grant(ruleset, path, self._handled & ~_MAKE_DEVICES)
            elif access == "read":
                self._grant_reading(ruleset, path)
        return ruleset

    def _grant_reading(self, ruleset: int, path: str) -> None:
        if path not in self._above_hidden:
            _grant(ruleset, path, _READ_FILE | _EXECUTE)
            return
        self._listed[path] = _changed_at(path)
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if entry.path not in self._places.table and not entry.is_symlink():
                    self._grant_reading(ruleset, entry.path)


def _since(first_version: int, rights: int) -> int:
    return rights if version() >= first_version else 0


def _create(handled: int, scoped: int = 0) -> int:
    attributes = struct.pack("QQQ", handled, 0, scoped)
    return _checked(_libc.syscall(_CREATE_RULESET, attributes, ctypes.c_size_t(len(attributes)), 0))


def _grant(ruleset: int, path: str, rights: int) -> None:
    """Add a rule for a path. One that is missing, or that no rule can name, stays refused."""
    with suppress(OSError):
        opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            if not stat.S_ISDIR(os.fstat(opened).st_mode):
                rights &= _RIGHTS_OF_FILES
            _checked(_libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, opened), 0))
        finally:
            os.close(opened)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _changed_at(folder: str) -> int:
    try:
        return os.stat(folder).st_ctime_ns
    except OSError:
        return 0
