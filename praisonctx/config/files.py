"""Finding and reading the files that people configure us with."""

import json
import os
from pathlib import Path
from typing import Any
lazy import tomllib

from praisonctx.errors import UsageError
from praisonctx.paths import PROJECT_DIR, config_dir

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


def read_text(path: Path, errors: str = "strict") -> str:
    """Return the file's text, which is empty if there is no such file."""
    not_text = UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    try:
        if not os.path.isfile(path):
            return ""
        if path.stat().st_size > _LARGEST_FILE:
            raise UsageError(f"{path} is over 1 MB, which is too large for what it is.")
        text = path.read_text("utf-8-sig", errors)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    return text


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
