"""The database of a workspace's checkpoints: what each prompt changed, and whether it has been undone."""

import fcntl
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
lazy import sqlite3

from praisonctx.errors import StorageError
from praisonctx.paths import make_private_dir
from praisonctx.workspace.undo.changes import SAVE_CHANGE, Change
from praisonctx.workspace.undo.contents import Contents
from praisonctx.workspace.undo.versions import Version, is_unhashed_in, key_in
lazy from praisonctx.workspace.undo import format_1

FORMAT = 2
DATABASE = "vault.sqlite"
PATHS_IN_A_TRANSACTION = 500  # so that another agent never waits long
_SECONDS_TO_WAIT_FOR_A_WRITER = 60
_TABLES = (
    "CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, data BLOB)",
    """CREATE TABLE checkpoints (
        id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT, began REAL, time REAL, run TEXT, entry TEXT,
        root BLOB, folder TEXT, session TEXT, running INT DEFAULT 0,
        undone INT DEFAULT 0, unfinished REAL DEFAULT 0, keep TEXT)""",
    """CREATE TABLE changes (
        checkpoint INT, path BLOB, old TEXT, new TEXT, settled INT, follows_user INT, inferred INT, shown INT,
        time REAL, PRIMARY KEY (path, checkpoint)) WITHOUT ROWID""",
    "CREATE INDEX changes_by_checkpoint ON changes (checkpoint)",
    "CREATE TABLE snapshots (id INTEGER PRIMARY KEY, folder TEXT, session TEXT, checkpoint INT, time REAL)",
    """CREATE TABLE files (
        snapshot INT, path BLOB, stamp INT, version TEXT, holder TEXT, blob TEXT,
        PRIMARY KEY (snapshot, path)) WITHOUT ROWID""",
    "CREATE INDEX files_by_holder ON files (snapshot, holder)",
)
# What each checkpoint covered besides the workspace. A store may lack this table and still be of this format.
_PLACES = "CREATE TABLE IF NOT EXISTS places (checkpoint INT, path BLOB, is_git_folder INT)"
_CHANGE_COLUMNS = "path, old, new, settled, follows_user, inferred, shown"
# A snapshot's large file counts while nothing holds it yet, since another process may be copying it.
_USED_KEYS = f"""
    SELECT {key_in("old")} FROM changes UNION ALL SELECT {key_in("new")} FROM changes
    UNION ALL SELECT {key_in("version")} FROM files
    WHERE holder = 'store' OR holder = '' AND {is_unhashed_in("version")}
"""


class Store:
    """One process's connection to the checkpoints in `folder`. Several processes may use them at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with self.explaining_errors():
            path = make_private_dir(folder) / DATABASE
            if not path.exists():  # closing a file would drop the locks of this process's other connections to it
                path.touch(0o600)
            self.db = sqlite3.connect(
                path, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER, check_same_thread=False, isolation_level=None
            )
            self.contents = Contents(self.db, folder / "contents")
            try:
                self._prepare()
                self.db.execute(_PLACES)
            except BaseException:
                self.db.close()
                raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.explaining_errors(), self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StorageError(f"Cannot keep checkpoints in {self.folder}: {error}.") from error
        except OSError as error:
            raise StorageError(f"Cannot keep checkpoints in {self.folder}: {error.strerror or error}.") from error

    def change(self, checkpoint: int, path: str) -> Change | None:
        changes = self._select_changes("checkpoint = ? AND path = ?", checkpoint, os.fsencode(path))
        return changes[0] if changes else None

    def changes(self, checkpoint: int) -> list[Change]:
        """Return a checkpoint's changes, each folder before what it holds."""
        return self._select_changes("checkpoint = ? ORDER BY path", checkpoint)

    def places(self, checkpoint: int | None = None) -> dict[str, bool]:
        """Return the places of one checkpoint or of all, each with whether it is a git folder."""
        query = "SELECT path, is_git_folder FROM places WHERE :id IS NULL OR checkpoint = :id ORDER BY checkpoint"
        return {os.fsdecode(path): bool(is_git) for path, is_git in self.db.execute(query, {"id": checkpoint})}

    def save_places(self, checkpoint: int, places: Mapping[str, bool]) -> None:
        rows = [(checkpoint, os.fsencode(name), is_git_folder) for name, is_git_folder in places.items()]
        self.db.executemany("INSERT INTO places VALUES (?, ?, ?)", rows)

    def changes_named(self, checkpoint: int, base: str) -> list[Change]:
        """Return a checkpoint's changes to the files of this name, in any folder but the workspace itself."""
        return self._select_changes("checkpoint = ? AND CAST(path AS TEXT) LIKE ?", checkpoint, f"%/{base}")

    def is_accounted_for(self, path: str, version: Version, since: float) -> bool:
        """Return whether a checkpoint, or the undoing of one, has put this version there since then, or is writing."""
        rows = self.db.execute(
            "SELECT settled, CASE WHEN undone THEN old ELSE new END FROM changes JOIN checkpoints ON id = checkpoint "
            "WHERE path = ? AND (changes.time >= ? OR NOT settled)",
            (os.fsencode(path), since),
        )
        return any(not is_settled or version.is_still(Version.from_json(left)) for is_settled, left in rows)

    def knows_by_time(self, path: str, version: Version) -> bool:
        """Return whether some checkpoint can know this version of a file only by its size and time."""
        changes = self._select_changes("path = ?", os.fsencode(path))
        sides = (side for change in changes for side in (change.old, change.new))
        return any(side.is_unhashed and side.has_content_of(version) for side in sides)

    def has_unsettled(self, checkpoint: int) -> bool:
        query = "SELECT 1 FROM changes WHERE checkpoint = ? AND NOT settled"
        return bool(self.db.execute(query, (checkpoint,)).fetchone())

    def save(self, checkpoint: int, change: Change) -> None:
        self.db.execute(SAVE_CHANGE, change.to_row(checkpoint))

    def save_new_version(self, checkpoint: int, change: Change) -> None:
        """Do as `save`, more quickly, for a change that has been saved before."""
        values = (change.new.to_json(), change.is_settled, change.is_shown, time.time())
        query = "UPDATE changes SET new = ?, settled = ?, shown = ?, time = ? WHERE checkpoint = ? AND path = ?"
        self.db.execute(query, (*values, checkpoint, os.fsencode(change.path)))

    def rename_content(self, checkpoint: int, key: str, new_key: str) -> None:
        """Have a checkpoint's old versions refer to the same content under another key."""
        for change in self._select_changes(f"checkpoint = ? AND {key_in('old')} = ?", checkpoint, key):
            self.save(checkpoint, change._replace(old=change.old._replace(key=new_key)))

    def forget(self, checkpoint: int, path: str) -> None:
        self.db.execute("DELETE FROM changes WHERE checkpoint = ? AND path = ?", (checkpoint, os.fsencode(path)))

    def sweep(self, keep_drafts: bool = True) -> None:
        """Free the contents that no change and no snapshot refers to."""
        with self.transaction():
            rows = self.db.execute(_USED_KEYS)
            self.contents.sweep({key for (key,) in rows}, keep_drafts)
        with self.explaining_errors():
            self.db.executescript("PRAGMA incremental_vacuum")

    def close(self) -> None:
        self.db.close()

    def has_table(self, name: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone())

    def _select_changes(self, condition: str, *values: object) -> list[Change]:
        rows = self.db.execute(f"SELECT {_CHANGE_COLUMNS} FROM changes WHERE {condition}", values)
        return [
            Change(os.fsdecode(path), Version.from_json(old), Version.from_json(new), *map(bool, flags))
            for path, old, new, *flags in rows
        ]

    def _prepare(self) -> None:
        [version] = self.db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise StorageError(f"The checkpoints in {self.folder} are from a newer release. Upgrade to use them.")
        self.db.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = FAST")
        if self.has_table("checkpoints"):
            return
        with locked(self.folder):  # SQLite does not wait for another process that is changing the journal mode
            self.db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
            if not self.has_table("checkpoints"):
                self._create_tables()

    def _create_tables(self) -> None:
        with self.transaction():
            is_format_1 = self.has_table("prompts")
            if is_format_1:
                format_1.set_aside(self.db)
            for statement in _TABLES:
                self.db.execute(statement)
            if is_format_1:
                format_1.convert(self.db, self.folder)
            self.db.execute(f"PRAGMA user_version = {FORMAT}")
        if is_format_1:
            self.sweep()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other process is undoing, pruning or upgrading these checkpoints, and keep them out."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
