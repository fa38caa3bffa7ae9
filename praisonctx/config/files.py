"""Finding and reading the files that people configure us with."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
lazy import tomllib

from praisonctx.config.encodings import UTF_16_MARKS, end_of_utf_16
from praisonctx.errors import UsageError
from praisonctx.paths import PROJECT_DIR, config_dir
from praisonctx.text import REPLACEMENT_NOTE

_LARGEST_FILE = 2**20


def folders_from_root(workspace: Path) -> list[Path]:
    """Return the folders from the repository's root down to the workspace, or outside one the workspace alone."""
    folders: list[Path] = []
    for folder in (workspace, *workspace.parents):
        folders.insert(0, folder)
        if os.path.lexists(folder / ".git"):
            return folders
    return [workspace]


def user_settings() -> Path:
    return config_dir() / "config.toml"


def user_mcp() -> Path:
    return config_dir() / "mcp.json"


def project_settings(workspace: Path) -> Path | None:
    return _nearest(workspace, f"{PROJECT_DIR}/config.toml")


def project_mcp(workspace: Path) -> Path | None:
    return _nearest(workspace, f"{PROJECT_DIR}/mcp.json") or _nearest(workspace, ".mcp.json")


def stays_within(path: Path, root: Path) -> bool:
    """Return whether `path` really lies under `root`. A cloned repository's link must not have us send a file."""
    return path.resolve().is_relative_to(root)


def read_text(path: Path) -> str:
    """Return the text of a file in UTF-8 or UTF-16, which is empty if there is no such file."""
    try:
        return _decode(path, _read_bytes(path))
    except UnicodeDecodeError:
        raise _not_text(path) from None


def read_for_model(path: Path) -> str:
    """Return the text of a file of instructions, with a note at its end if some of its bytes had to be replaced."""
    data = _read_bytes(path)
    try:
        return _decode(path, data)
    except UnicodeDecodeError:
        text = _decode(path, data, errors="replace")
        return f"{text.rstrip()}\n{REPLACEMENT_NOTE}"


def read_or_warn(path: Path, warn: Callable[[str], None]) -> str | None:
    """Do as `read_for_model` does, but warn and return None if the file cannot be read."""
    try:
        return read_for_model(path)
    except UsageError as error:
        warn(f"{error} It was left out.")
        return None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if not text:
        return {}
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path).strip() or "{}")
    except (json.JSONDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from error


def _read_bytes(path: Path) -> bytes:
    try:
        if not os.path.isfile(path):
            return b""
        if path.stat().st_size > _LARGEST_FILE:
            raise UsageError(f"{path} is over 1 MB, which is too large for what it is.")
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def _decode(path: Path, data: bytes, errors: str = "strict") -> str:
    """Return the file's bytes as text, with LF for each line end."""
    is_utf_16 = data.startswith(UTF_16_MARKS)
    if is_utf_16 and end_of_utf_16(data) < len(data):
        raise UsageError(f"{path} mixes UTF-16 with another encoding. Save it in just one.")
    text = data.decode("utf-16" if is_utf_16 else "utf-8-sig", errors)
    if "\0" in text:
        raise _not_text(path)
    return re.sub(r"\r\n?", "\n", text)


def _not_text(path: Path) -> UsageError:
    return UsageError(f"{path} is not UTF-8 text, nor UTF-16 with a byte order mark.")


def _nearest(workspace: Path, name: str) -> Path | None:
    for folder in reversed(folders_from_root(workspace)):
        if os.path.isfile(folder / name):
            return folder / name
    return None
