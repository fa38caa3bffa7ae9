"""Reading the files that people configure us with, and remembering which of a project's they trust."""

import json
import os
import re
from pathlib import Path
from typing import Any

from blake3 import blake3

from praisonctx.errors import UsageError
from praisonctx.messages import Json
from praisonctx.paths import PROJECT_DIR, config_dir, write_private

_LARGEST = 2**20


def folders_from_root(workspace: Path) -> list[Path]:
    """From the repository's root down to the workspace; outside a repository, the workspace alone."""
    chain = [workspace, *workspace.parents]
    root = next((at for at, folder in enumerate(chain) if os.path.lexists(folder / ".git")), 0)
    return chain[root::-1]


def project_settings(workspace: Path) -> Path | None:
    return _nearest(workspace, f"{PROJECT_DIR}/config.toml")


def project_mcp(workspace: Path) -> Path | None:
    return _nearest(workspace, f"{PROJECT_DIR}/mcp.json") or _nearest(workspace, ".mcp.json")


def read_text(path: Path, errors: str = "strict") -> str:
    """Nothing, if there is no such file."""
    try:
        if not os.path.isfile(path):
            return ""
        if path.stat().st_size > _LARGEST:
            raise UsageError(f"{path} is over 1 MB, which is too large for what it is.")
        text = path.read_text("utf-8-sig", errors)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def read_toml(path: Path) -> Json:
    if not (text := read_text(path)):
        return {}
    import tomllib

    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path).strip() or "{}")
    except (json.JSONDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}.") from error


def is_trusted(path: Path) -> bool:
    return _trust_mark(path).exists()


def trust(path: Path) -> None:
    write_private(_trust_mark(path), os.fsencode(path))


def mcp_servers(workspace: Path, warnings: list[str]) -> dict[str, Json]:
    servers = _read_servers(config_dir() / "mcp.json")
    if path := project_mcp(workspace):
        if is_trusted(path):
            return servers | _read_servers(path)
        warnings.append(f"Ignored the MCP servers in {path}. Read it, then run `praisonai trust`.")
    return servers


def _read_servers(path: Path) -> dict[str, Json]:
    content = read_json(path)
    servers = content.get("mcpServers", None if content else {}) if isinstance(content, dict) else None
    if not isinstance(servers, dict):
        raise UsageError(f'{path} must hold {{"mcpServers": {{"NAME": {{...}}}}}}.')
    for name, server in servers.items():
        if "/" in name or not isinstance(server, dict) or not isinstance(server.get("command", server.get("url")), str):
            raise UsageError(f'{path}: the server {name} needs a "command" or a "url", and a name without a slash.')
    return {name: _expanded(server) for name, server in servers.items() if not server.get("disabled")}


def _expanded(value: Any) -> Any:
    """`${NAME}` and `${NAME:-default}` take the value of a variable."""
    if isinstance(value, str):
        return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", lambda match: os.environ.get(match[1]) or match[2] or "", value)
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    return [_expanded(item) for item in value] if isinstance(value, list) else value


def _nearest(workspace: Path, name: str) -> Path | None:
    return next(
        (folder / name for folder in reversed(folders_from_root(workspace)) if os.path.isfile(folder / name)), None
    )


def _trust_mark(path: Path) -> Path:
    """Trust is in this content at this place, so any change asks for it again."""
    return config_dir() / "trusted" / blake3(os.fsencode(path) + b"\0" + path.read_bytes()).hexdigest(20)
