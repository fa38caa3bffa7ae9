"""Converting the checkpoints that release 0.1.0 stored."""

import calendar
import os
import time
from contextlib import suppress
from pathlib import Path
lazy import sqlite3

from praisonctx.errors import UsageError
from praisonctx.paths import make_private_dir
from praisonctx.runs import layout
from praisonctx.runs.entries import Header, Prompt
from praisonctx.runs.log import read_entries
from praisonctx.text import one_line
from praisonctx.workspace.undo.changes import SAVE_CHANGE, Change
from praisonctx.workspace.undo.names import git_folder_of, is_incidental
from praisonctx.workspace.undo.scan import NOT_COVERED
from praisonctx.workspace.undo.session import SESSIONS
from praisonctx.workspace.undo.versions import UNHASHED, Version

_NOT_KEPT = "?"  # started a digest, which went on as SIZE-MTIME/CTIME
_KILLED_SESSION = "format-1"
_LONGEST_FIRST_COPY = 120  # seconds by which a killed run's checkpoint may follow its last entry


def set_aside(db: sqlite3.Connection) -> None:
    """Rename the tables whose names the new ones have too."""
    for table in ("changes", "files"):
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")


def convert(db: sqlite3.Connection, folder: Path) -> None:
    """Fill the new tables of the checkpoints in `folder` from the old ones, and drop those."""
    runs = _runs_in(folder.parent)
    prompts = db.execute("SELECT id, title, time, undone, running_until FROM prompts ORDER BY id").fetchall()
    for id, title, began, undone, _ in prompts:
        query = "INSERT INTO checkpoints (id, title, began, time, run, undone) VALUES (?, ?, ?, ?, ?, ?)"
        db.execute(query, (id, title, began, began, _run_of(title, began, runs), undone))
    for prompt, path, *versions, follows_user in db.execute("SELECT * FROM old_changes").fetchall():
        old, new = _version(*versions[:3]), _version(*versions[3:])
        db.execute(SAVE_CHANGE, Change(os.fsdecode(path), old, new, follows_user=bool(follows_user)).to_row(prompt))
    if prompts:
        last_id, *_, running_until = prompts[-1]
        if running_until:
            _leave_for_recovery(db, folder, last_id, running_until)
    for table in ("prompts", "old_changes", "old_files", "bulky"):
        db.execute(f"DROP TABLE {table}")


def is_change(difference: Change) -> bool:
    """Return whether a difference from a converted snapshot is real. That left out `.git`, caches and metadata."""
    if difference.path == "." or git_folder_of(difference.path) or is_incidental(difference.path):
        return False
    return not difference.new.is_still(difference.old)


def _leave_for_recovery(db: sqlite3.Connection, folder: Path, checkpoint: int, running_until: float) -> None:
    """The last prompt was killed in mid-command, so make the tree as it was last seen that of a dead session."""
    db.execute("UPDATE checkpoints SET session = ? WHERE id = ?", (_KILLED_SESSION, checkpoint))
    query = "INSERT INTO snapshots (session, checkpoint, time) VALUES (?, ?, ?)"
    snapshot = db.execute(query, (_KILLED_SESSION, checkpoint, time.time())).lastrowid
    not_entered = {path for (path,) in db.execute("SELECT path FROM bulky")}
    for path, stamp, *version in db.execute("SELECT * FROM old_files").fetchall():
        values = (snapshot, path, NOT_COVERED if path in not_entered else stamp, _version(*version).to_json())
        db.execute("INSERT INTO files VALUES (?, ?, ?, ?, 'store', NULL)", values)
    session = make_private_dir(folder / SESSIONS) / _KILLED_SESSION
    session.touch(0o600)
    ended = min(running_until, time.time())
    os.utime(session, (ended, ended))


def _version(mode: int, digest: str, inode: int) -> Version:
    if not digest.startswith(_NOT_KEPT):
        return Version(mode, digest, inode=inode)
    size, _, mtime_ns = digest.removeprefix(_NOT_KEPT).partition("/")[0].partition("-")
    key = f"{UNHASHED}{inode}-{size}-{mtime_ns}"  # the same wherever the file was moved
    return Version(mode, key, int(size or 0), int(mtime_ns or 0), inode)


def _runs_in(project: Path) -> dict[Path, tuple[float, float]]:
    """Return each run's log, with when it was made and last written."""
    spans = {}
    for name in sorted(filter(layout.is_run_id, layout.names_in(project))):
        log = project / name / layout.LOG
        with suppress(OSError, ValueError):
            made = calendar.timegm(time.strptime(name.rpartition("-")[0], "%Y%m%d-%H%M%S"))
            spans[log] = (float(made), log.stat().st_mtime)
    return spans


def _run_of(title: str, moment: float, runs: dict[Path, tuple[float, float]]) -> str | None:
    """Return the run that made a checkpoint: one that was in use then and, if there are several, has its prompt."""
    begun = {log: last_written for log, (made, last_written) in runs.items() if made <= moment}
    logs = [log for log, last_written in begun.items() if moment <= last_written]
    logs = logs or [log for log, last_written in begun.items() if moment <= last_written + _LONGEST_FIRST_COPY]
    if len(logs) > 1:
        logs = [log for log in logs if _had_prompt(log, title, moment)] or logs
    return logs[-1].parent.name if logs else None


def _had_prompt(log: Path, title: str, moment: float) -> bool:
    """Return whether a run has this prompt, and had begun by then. Its id gives that only to the second."""
    try:
        entries = read_entries(log)
    except OSError, UsageError:
        return False
    had_begun = any(isinstance(entry, Header) and entry.created <= moment for entry in entries)
    return had_begun and any(isinstance(entry, Prompt) and one_line(entry.text) == title for entry in entries)
