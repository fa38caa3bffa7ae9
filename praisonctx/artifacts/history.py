"""The artifact named `history`: a run's log as text, made when it is asked for."""

from collections.abc import Iterable
from pathlib import Path

from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.paths import write_private
from praisonctx.runs.entries import Entry
from praisonctx.runs.transcript import messages_in, transcript
from praisonctx.text import encode


def write_history(path: Path, entries: Iterable[Entry], store: FileSystemArtifactStore) -> Path:
    """Write a redacted transcript of the entries to `path`, and return that path."""
    text = "".join(transcript(messages_in(entries)))
    with store.writing():
        write_private(path, store.redactor.data(encode(text)))
    return path
