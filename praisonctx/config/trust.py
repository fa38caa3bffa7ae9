"""Remembering which of a project's files the user trusts."""

import os
from pathlib import Path

from blake3 import blake3

from praisonctx.paths import config_dir, write_private


def is_trusted(path: Path) -> bool:
    return _marker(path).exists()


def trust(path: Path) -> None:
    write_private(_marker(path), os.fsencode(path))


def _marker(path: Path) -> Path:
    """Return the file that records trust. Its name follows from path and content, so any change ends the trust."""
    digest = blake3(os.fsencode(path) + b"\0" + path.read_bytes()).hexdigest(20)
    return config_dir() / "trusted" / digest
