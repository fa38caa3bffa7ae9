"""What `praisonai doctor` finds. It shows no key, and contacts nothing."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from praisonctx import __version__
from praisonctx.cli.render.output import table
from praisonctx.config import files as config_files
from praisonctx.config.settings import FIELDS, Settings
from praisonctx.errors import UsageError
from praisonctx.messages import Json
from praisonctx.models.routing import route
from praisonctx.paths import config_dir
from praisonctx.redaction.redactor import Redactor
from praisonctx.runs.catalog import disk_usage, list_runs
from praisonctx.text import human_size, plural
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.sandbox import policy as sandbox
from praisonctx.workspace.sandbox.process import Launcher, is_provider_key


def examine(settings: Settings) -> Json:
    hide = Redactor([settings.api_key or ""]).text
    values = {name: getattr(settings, name) for name in FIELDS} | {"api_key": settings.api_key and "(set)"}
    warnings = list(settings.warnings)
    return {
        "version": __version__,
        "model": hide(_model(settings)),
        "keys": sorted(name for name, value in os.environ.items() if value and is_provider_key(name)),
        "sandbox": _sandbox(settings),
        "git": shutil.which("git"),
        "store": {
            "path": str(settings.store),
            "bytes": disk_usage(settings.store),
            "runs": len(list_runs(settings.store)),
        },
        "mcp_servers": list(config_files.mcp_servers(Path.cwd(), warnings)),
        "user_settings": str(config_dir() / "config.toml"),
        "settings": {
            name: {
                "value": hide(value) if isinstance(value, str) else value,
                "source": settings.sources.get(name, "default"),
            }
            for name, value in values.items()
        },
        "warnings": warnings,
    }


def describe(findings: Json) -> str:
    store = findings["store"]
    facts = {
        "version": findings["version"],
        "model": findings["model"],
        "keys": ", ".join(findings["keys"]) or "none",
        "sandbox": findings["sandbox"],
        "git": findings["git"] or "not found; file_search needs it",
        "store": f"{store['path']} ({human_size(store['bytes'])}, {plural(store['runs'], 'run')})",
        "MCP": ", ".join(findings["mcp_servers"]) or "none",
        "settings": findings["user_settings"],
    }
    rows = [
        (name, "-" if item["value"] in (None, [], {}) else str(item["value"]), item["source"])
        for name, item in findings["settings"].items()
    ]
    return "\n".join(f"{name:<10}{text}" for name, text in facts.items()) + f"\n\n{table(rows)}"


def _model(settings: Settings) -> str:
    try:
        found = route(settings.model_config())
    except UsageError as error:
        return f"none. {error}"
    way = {"direct": "", "litellm": ", through litellm", "embedded": ", embedded"}[found.way]
    return f"{found.name}{f' at {found.base_url}' if found.base_url else ''}{way}"


def _sandbox(settings: Settings) -> str:
    with closing(Bounds(Path.cwd(), settings.store, settings.store / "none")) as bounds:
        bounds.artifacts = bounds.scratch
        try:
            wrapper = sandbox.wrapper(bounds, writable=False, repositories=[])
            Launcher(wrapper).close()
        except sandbox.NoSandbox as error:
            return f"none ({error}), so commands ask first. To get one, {sandbox.HOW_TO_GET_ONE}."
    return f"works ({wrapper[0]})"
