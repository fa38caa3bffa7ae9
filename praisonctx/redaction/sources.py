"""Where secrets are to be found before any output shows them: variables, env files, and files that a call names."""

import json
import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from praisonctx.redaction.names import label_of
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
_PATH_WORD = r"[\w.~/@+-]+"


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

    def read_news(self, command: str, changed: Iterable[str], others: Iterable[str]) -> Iterator[bytes]:
        """Yield the content of each env file, each file that the command names and the `others`, if it is new."""
        found = [os.path.join(self._root, name) for name in changed if _is_env_file(os.path.basename(name))]
        if self.needs_walk:
            found += _env_files_in(self._root)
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
        return data.decode(json.detect_encoding(data), "surrogateescape").encode(errors="surrogateescape")


def _is_env_file(name: str) -> bool:
    return bool(_ENV_FILE.fullmatch(name)) and not _SAMPLE.search(name)


def _env_files_in(root: Path) -> Iterator[str]:
    folders = deque([str(root)])
    entries_left = _MOST_ENTRIES
    while folders and entries_left > 0:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                entries_left -= 1
                if not entry.is_dir(follow_symlinks=False):
                    if _is_env_file(entry.name):
                        yield entry.path
                elif entry.name not in _SKIPPED_FOLDERS:
                    folders.append(entry.path)


def _files_named_in(command: str, root: Path) -> Iterator[str]:
    """Yield the paths that the first words of a command may be, counted from the root and from after any `cd`."""
    start = command[:_READ_OF_A_COMMAND]
    folders = [root, *(root / folder for folder in re.findall(rf"\bcd +({_PATH_WORD})", start)[:1])]
    for word in set(re.findall(_PATH_WORD, start)):
        for folder in folders:
            yield os.path.join(folder, os.path.expanduser(word))
