"""Rewriting cargo's settings so that they mean the same in another folder."""

import json
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

_INDEX_TABLES = ("source", "registry", "registries", "http", "net")
# The keys whose values are relative to the folder above cargo's. A program's is so only if it holds a slash.
_PATHS = "paths build.*-dir build.dep-info-basedir http.*cainfo patch.*.path source.*.directory source.*.local-registry"
_PROGRAMS = "build.rustc build.rustc*-wrapper build.rustdoc doc.browser target.*.linker target.*.runner"


def moved(text: str, folder: Path, only_indexes: bool) -> str:
    """Return the settings that `folder` holds as `text`, with their relative paths made absolute."""
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return text  # cargo will say what is wrong
    kept = [key for key in settings if key in _INDEX_TABLES or not only_indexes]
    return "".join(f"{_toml(key)} = {_toml(_anchored(key, settings[key], folder))}\n" for key in kept)


def _anchored(key: str, value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        if key.startswith("env.") and value.get("relative"):
            return value | {"value": str(folder.parent / value.get("value", ""))}
        return {name: _anchored(f"{key}.{name}", inner, folder) for name, inner in value.items()}
    if isinstance(value, list):
        if _is_among(key, _PROGRAMS):  # the rest are its arguments
            return [_anchored(key, program, folder) for program in value[:1]] + value[1:]
        return [_anchored(key, item, folder) for item in value]
    if not isinstance(value, str) or value.startswith("{"):  # a template such as {workspace-root}
        return value
    if key in ("include", "include.path"):
        return str(folder / value)
    is_path = _is_among(key, _PATHS) or (_is_among(key, _PROGRAMS) and "/" in value.partition(" ")[0])
    return str(folder.parent / value) if is_path else value


def _is_among(key: str, patterns: str) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in patterns.split())


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(name)} = {_toml(inner)}" for name, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)
