"""The MCP servers that the user and the project have listed."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from praisonctx.config import files
from praisonctx.config.trust import is_trusted
from praisonctx.errors import UsageError
from praisonctx.messages import Json

_VARIABLE = r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}"


def configured_servers(workspace: Path, warn: Callable[[str], None]) -> dict[str, Json]:
    """Return the user's servers by name, with the project's if its file is trusted."""
    servers = _read_servers(files.user_mcp())
    project_file = files.project_mcp(workspace)
    if project_file is None:
        return servers
    if not is_trusted(project_file):
        warn(f"Ignored the MCP servers in {project_file}. Read it, then run `praisonai trust`.")
        return servers
    return servers | _read_servers(project_file)


def _read_servers(path: Path) -> dict[str, Json]:
    content = files.read_json(path)
    if content == {}:
        return {}
    if not isinstance(content, dict) or not isinstance(content.get("mcpServers"), dict):
        raise UsageError(f'{path} must hold {{"mcpServers": {{"NAME": {{...}}}}}}.')
    servers = {}
    for name, server in content["mcpServers"].items():
        if "/" in name or not isinstance(server, dict) or not isinstance(server.get("command", server.get("url")), str):
            raise UsageError(f'{path}: the server {name} needs a "command" or a "url", and a name without a slash.')
        if not server.get("disabled"):
            servers[name] = _expand_variables(server)
    return servers


def _expand_variables(value: Any) -> Any:
    """Replace each `${NAME}` and `${NAME:-default}` with the value of that environment variable."""
    if isinstance(value, str):
        return re.sub(_VARIABLE, lambda match: os.environ.get(match["name"]) or match["default"] or "", value)
    if isinstance(value, dict):
        return {key: _expand_variables(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand_variables(item) for item in value]
    return value
