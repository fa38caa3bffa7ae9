"""Finding and reading the files that people configure us with."""

import json
import os
from collections.abc import Callable
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any
lazy import tomllib

from praisonctx.errors import UsageError
from praisonctx.paths import PROJECT_DIR, config_dir

_LARGEST_FILE = 2**20
_REPLACEMENT_NOTE = "\n[\ufffd stands for bytes that are not UTF-8.]"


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


def read_text(path: Path, errors: str = "strict") -> str:
    """Return the text of a file in UTF-8 or UTF-16, which is empty if there is no such file."""
    not_text = UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    try:
        if not os.path.isfile(path):
            return ""
        if path.stat().st_size > _LARGEST_FILE:
            raise UsageError(f"{path} is over 1 MB, which is too large for what it is.")
        data = path.read_bytes()
        text = TextIOWrapper(BytesIO(data), json.detect_encoding(data), errors).read()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    return text


def read_for_model(path: Path) -> str:
    """Return the text of a file of instructions, with a note at its end if some of its bytes had to be replaced."""
    text = read_text(path, errors="replace")
    if "\ufffd" in text and text != read_text(path, errors="ignore"):
        return text.rstrip() + _REPLACEMENT_NOTE
    return text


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


def _nearest(workspace: Path, name: str) -> Path | None:
    for folder in reversed(folders_from_root(workspace)):
        if os.path.isfile(folder / name):
            return folder / name
    return None
