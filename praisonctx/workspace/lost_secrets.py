"""Putting back the secrets that a command has overwritten with placeholders, such as by copying an artifact."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

from praisonctx.errors import StorageError
from praisonctx.prompts import KEEP_OR_REMOVE_SECRET
from praisonctx.redaction.redactor import Redactor
from praisonctx.redaction.restoring import FileSecrets, as_text
from praisonctx.workspace.overwriting import overwrite
from praisonctx.workspace.undo.recording import Work
from praisonctx.workspace.undo.tracker import Tracker

_LARGEST_CHECKED = 16 * 2**20


def put_secrets_back(tracker: Tracker, work: Work, redactor: Redactor) -> Iterator[str]:
    """Repair the files that the work has changed, and yield a note for the model on each."""
    for name, latest in list(work.latest.items()):
        first, path = work.first[name], tracker.journal.root / name
        if not (first.is_regular and latest.is_regular) or max(first.size, latest.size) > _LARGEST_CHECKED:
            continue
        with suppress(OSError, StorageError):
            new = b"" if path.is_symlink() else path.read_bytes()
            if b"[REDACTED" not in new:
                continue
            with tracker.lock:
                old = tracker.journal.store.contents.read(first) or b""
            secrets = FileSecrets(redactor, path, old)
            repaired = secrets.with_displaced_secrets(secrets.restore_own(as_text(new))).encode(
                errors="surrogateescape"
            )
            if repaired != new:
                with tracker.recording_edit(work, str(path)):
                    overwrite(path, BytesIO(repaired))
                yield f"Placeholders took the place of secrets in {name}, which are back. {KEEP_OR_REMOVE_SECRET}"
