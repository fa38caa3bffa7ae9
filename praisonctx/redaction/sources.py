"""Where secrets are to be found before any output shows them: variables, env files, and files that a call names."""

import json
import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
lazy from glob import iglob

from praisonctx.redaction.names import Label, label_of
from praisonctx.redaction.verdicts import Setting, is_secret
from praisonctx.text import encode

_ENV_FILE = re.compile(r"\.env(?:[._-].+)?|.+\.env|\.envrc|\.flaskenv|\.dev\.vars")
_SAMPLE = re.compile(r"example|sample|template|\.dist$|\.tpl$|\.py$|\.[jt]s$")
_SKIPPED_FOLDERS = frozenset(
    ".git .venv .cache .tox node_modules site-packages vendor target venv dist __pycache__".split()
)
_MOST_ENTRIES = 10_000  # that are looked at for env files, nearest first
_LARGEST_FILE = 2**20
_READ_OF_A_COMMAND = 2000  # characters
_PATH_WORD = r"[\w.~/@+*-]+"
_QUOTED = r"""(?<=["'])[^"'\n]+(?=["'])"""
_MOST_MATCHED = 50  # of one pattern such as *.yml


def secrets_in(values: Mapping[str, str], setting: Setting) -> Iterator[bytes]:
    """Yield each line of each value that its name shows to be a secret."""
    for name, value in values.items():
        if name != "PWD" and (label := label_of(encode(name))):
            for line in map(bytes.strip, encode(value).splitlines()):
                if not line.startswith(b"-----") and is_secret(label, line, setting):
                    yield line


class SecretFiles:
    """The files of a workspace that may hold secrets. Each is read only once for as long as it stays the same."""

    def __init__(self, root: Path) -> None:
        self.needs_walk = True
        self._root = root
        self._env_files: set[str] = set()
        self._versions: dict[str, tuple[int, int, int]] = {}

    def read_news(
        self, command: str, changed: Iterable[str], others: Iterable[str], names: set[bytes]
    ) -> Iterator[bytes]:
        """Yield the content of each env file, each file that the command names and the `others`, if it is new.

        The `names` of the workspace's files and folders are collected on the way.
        """
        found = [os.path.join(self._root, name) for name in changed if _is_env_file(os.path.basename(name))]
        if self.needs_walk:
            found += _env_files_in(self._root, names)
        self._env_files = self._env_files.union(found)
        for path in [*self._env_files, *_files_named_in(command, self._root), *others]:
            with suppress(OSError, ValueError):
                if content := self._read_if_new(path):
                    yield content
        self.needs_walk = False

    def _read_if_new(self, path: str) -> bytes:
        """Return a small file in UTF-8. It must be a regular one, since an env file can be a pipe that would wait."""
        found = os.stat(path)
        version = (found.st_ino, found.st_size, found.st_ctime_ns)
        is_small_file = stat.S_ISREG(found.st_mode) and 0 < found.st_size <= _LARGEST_FILE
        if not is_small_file or self._versions.get(path) == version:
            return b""
        self._versions[path] = version
        data = Path(path).read_bytes()
        data = data.decode(json.detect_encoding(data), "surrogateescape").encode(errors="surrogateescape")
        is_nothing_but_a_secret = (
            len(data.split()) == 1 and b"=" not in data.rstrip(b"=\r\n") and is_named_as_secret(path)
        )
        return b"PASSWORD=" + data if is_nothing_but_a_secret else data


def is_named_as_secret(path: str) -> bool:
    """Return whether the file's name says that it holds one secret, as with Docker's `secrets/db_password.txt`."""
    folder, name = os.path.split(path.removesuffix(".txt"))
    return os.path.basename(folder) == "secrets" or label_of(os.fsencode(name)) in (Label.PASSWORD, Label.KEY)


def _is_env_file(name: str) -> bool:
    return bool(_ENV_FILE.fullmatch(name)) and not _SAMPLE.search(name)


def _env_files_in(root: Path, names: set[bytes]) -> Iterator[str]:
    names.add(os.fsencode(root.name))
    folders = deque([str(root)])
    entries_left = _MOST_ENTRIES
    while folders and entries_left > 0:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                entries_left -= 1
                names.add(os.fsencode(entry.name.partition(".")[0]))
                if not entry.is_dir(follow_symlinks=False):
                    if _is_env_file(entry.name):
                        yield entry.path
                elif entry.name not in _SKIPPED_FOLDERS:
                    folders.append(entry.path)


def _files_named_in(command: str, root: Path) -> Iterator[str]:
    """Yield the paths that the first words of a command may be, counted from the root and from after any `cd`."""
    start = command[:_READ_OF_A_COMMAND]
    folders = [root, *(root / folder for folder in re.findall(rf"\bcd +({_PATH_WORD})", start)[:1])]
    for word in {*re.findall(_PATH_WORD, start), *re.findall(_QUOTED, start)}:
        for folder in folders:
            path = os.path.join(folder, os.path.expanduser(word))
            is_pattern = "*" in os.path.basename(word) and "*" not in os.path.dirname(word) and "\0" not in word
            yield from islice(iglob(path), _MOST_MATCHED) if is_pattern else [path]
