"""The database that holds a project's checkpoints: file contents, and what each prompt changed."""

from __future__ import annotations

import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

from praisonctx.errors import StorageError
from praisonctx.paths import make_private_dir

FORMAT = 2
NOT_KEPT = "?"  # starts the digest of content that is not in the vault
_FORMAT_1 = """
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, data BLOB);
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp INT, mode INT, digest TEXT, inode INT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS bulky (path BLOB PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS prompts (
        id INTEGER PRIMARY KEY, title TEXT, time REAL, running_until REAL, undone INT DEFAULT 0);
    CREATE TABLE IF NOT EXISTS changes (
        prompt INT, path BLOB, old_mode INT, old_digest TEXT, old_inode INT, new_mode INT, new_digest TEXT,
        new_inode INT, follows_user INT, PRIMARY KEY (prompt, path));
"""
# Since format 2, a checkpoint names its run, and its prompt's entry in that run's log. Older ones name neither.
_TO_FORMAT_2 = ("ALTER TABLE prompts ADD COLUMN run TEXT", "ALTER TABLE prompts ADD COLUMN entry TEXT")


class Version(NamedTuple):
    """What is at a path. A mode of 0 means nothing."""

    mode: int = 0
    digest: str = ""
    inode: int = 0

    def same(self, other: Version) -> bool:
        return self[:2] == other[:2]

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_kept(self) -> bool:
        return not self.digest.startswith(NOT_KEPT)

    def is_moved(self, other: Version) -> bool:
        """For content that is not kept. A rename changes neither its size nor its mtime."""
        return self.inode == other.inode and self.digest.partition("/")[0] == other.digest.partition("/")[0]


class Change(NamedTuple):
    path: str
    old: Version
    new: Version
    follows_user: bool = False  # the user changed the file in mid-prompt, and `old` is their version

    @property
    def involves_a_file(self) -> bool:
        return any(version.mode and not version.is_folder for version in (self.old, self.new))


class Vault:
    def __init__(self, folder: Path) -> None:
        import sqlite3  # a prompt that changes nothing need not wait for it

        self.folder = folder
        with self._errors():
            path = make_private_dir(folder) / "vault.sqlite"
            path.touch(0o600)
            self.db = sqlite3.connect(path, timeout=60, check_same_thread=False, isolation_level=None)
            version = self._format()
            if version > FORMAT:
                raise StorageError(f"The checkpoints in {folder} are from a newer release. Upgrade to use them.")
            self.db.execute("PRAGMA synchronous = OFF")
            if not version:
                self.db.executescript(_FORMAT_1)
            if version < FORMAT:
                self._upgrade()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._errors(), self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield

    def look(self, path: str | Path, keep_up_to: float) -> Version:
        """What is at `path` now. Its content is kept, unless it is too large or unreadable."""
        try:
            found = os.lstat(path)
        except OSError:
            return Version()
        has_content = not (stat.S_ISDIR(found.st_mode) or stat.S_ISFIFO(found.st_mode))
        digest = f"{NOT_KEPT}{found.st_size}-{found.st_mtime_ns}/{found.st_ctime_ns}" * has_content
        try:
            if stat.S_ISLNK(found.st_mode):
                digest = self._keep(os.fsencode(os.readlink(path)))
            elif stat.S_ISREG(found.st_mode) and found.st_size <= keep_up_to:
                with open(path, "rb", buffering=0) as file:
                    digest = self._keep(file.read())
        except OSError:
            pass
        return Version(found.st_mode, digest, found.st_ino % 2**63)

    def content(self, version: Version) -> bytes:
        row = self.db.execute("SELECT data FROM contents WHERE digest = ?", (version.digest,)).fetchone()
        if row is None:
            raise FileNotFoundError(0, "its content is no longer kept")
        return zlib.decompress(row[0])

    def changes(self, prompt: int) -> list[Change]:
        rows = self.db.execute("SELECT * FROM changes WHERE prompt = ? ORDER BY path", (prompt,))
        return [Change(os.fsdecode(row[1]), Version(*row[2:5]), Version(*row[5:8]), bool(row[8])) for row in rows]

    def record(self, prompt: int, change: Change) -> None:
        """Extend the prompt's change to this path. If the user changed it in between, theirs is the old version."""
        key = (prompt, os.fsencode(change.path))
        row = self.db.execute("SELECT * FROM changes WHERE prompt = ? AND path = ?", key).fetchone()
        continues = row and Version(*row[5:8]).same(change.old)
        old, follows_user = (Version(*row[2:5]), row[8]) if continues else (change.old, bool(row))
        if old.same(change.new) and not follows_user:
            self.db.execute("DELETE FROM changes WHERE prompt = ? AND path = ?", key)
        else:
            self.db.execute(
                f"REPLACE INTO changes VALUES ({', '.join('?' * 9)})", (*key, *old, *change.new, follows_user)
            )

    def forget_before(self, time: float) -> None:
        with self.transaction():
            self.db.execute("DELETE FROM prompts WHERE time < ?", (time,))
            self.db.execute("DELETE FROM changes WHERE prompt NOT IN (SELECT id FROM prompts)")
            if not self.db.execute("SELECT 1 FROM prompts").fetchone():
                self.db.execute("DELETE FROM files")
            self.db.execute(
                "DELETE FROM contents WHERE digest NOT IN (SELECT digest FROM files "
                "UNION SELECT old_digest FROM changes UNION SELECT new_digest FROM changes)"
            )
        self.db.executescript("PRAGMA incremental_vacuum")

    def close(self) -> None:
        self.db.close()

    def _format(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def _upgrade(self) -> None:
        with self.transaction():
            if self._format() < FORMAT:  # another process may have done it while we waited
                for statement in _TO_FORMAT_2:
                    self.db.execute(statement)
                self.db.execute(f"PRAGMA user_version = {FORMAT}")

    def _keep(self, data: bytes) -> str:
        digest = blake3(data).hexdigest(16)
        if not self.db.execute("SELECT 1 FROM contents WHERE digest = ?", (digest,)).fetchone():
            self.db.execute("INSERT INTO contents VALUES (?, ?)", (digest, zlib.compress(data, 1)))
        return digest

    @contextmanager
    def _errors(self) -> Iterator[None]:
        import sqlite3

        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"Cannot keep checkpoints in {self.folder}: {error}.") from error
