"""The artifact named `history`: a run's log as text, made when it is asked for."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from praisonctx.errors import ArtifactError
from praisonctx.paths import write_private
from praisonctx.runs import layout
from praisonctx.text import encode

if TYPE_CHECKING:
    from praisonctx.artifacts.store import FileSystemArtifactStore
    from praisonctx.messages import Json


def write_history(path: Path, entries: Iterable[Json], store: FileSystemArtifactStore) -> Path:
    from praisonctx.runs.entries import message_of, transcript

    with store.writing():
        write_private(path, store.redactor.data(encode("".join(transcript(map(message_of, entries))))))
    return path


def open_latest(store: FileSystemArtifactStore) -> None:
    """Make `history` and `terminal` mean those of the current folder's latest run."""

    def latest() -> Path:
        from praisonctx.runs.catalog import find_run

        return find_run(store.base_dir, Path.cwd()).folder

    def history() -> Path:
        from praisonctx.runs.log import read_entries

        return write_history(latest() / layout.ARTIFACTS / "history.md", read_entries(latest() / layout.LOG), store)

    def terminal() -> Path:
        if not (path := latest() / layout.ARTIFACTS / layout.TERMINAL).exists():
            raise ArtifactError("The latest run in this folder ran no commands.")
        return path

    store.live |= {"history": history, "terminal": terminal}
