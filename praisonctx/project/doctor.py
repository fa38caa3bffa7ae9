"""What `praisonai doctor` finds. It shows no key, and contacts nothing."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from praisonctx import __version__
from praisonctx.config import files
from praisonctx.config.mcp import configured_servers
from praisonctx.config.settings import SETTINGS, Settings
from praisonctx.errors import UsageError
from praisonctx.messages import Json
from praisonctx.models.endpoints import public_url
from praisonctx.models.routing import route
from praisonctx.redaction.redactor import Redactor
from praisonctx.runs.catalog import list_runs
from praisonctx.runs.layout import disk_usage
from praisonctx.workspace.bounds import Bounds
from praisonctx.workspace.confinement import Network, open_sandbox
from praisonctx.workspace.gaps import what_is_not_stopped
from praisonctx.workspace.sandbox.layout import Layout
from praisonctx.workspace.sandbox.process import HOW_TO_GET_ONE, NoSandbox, is_provider_key

_WAYS = {"direct": "", "litellm": ", through litellm", "embedded": ", embedded"}


def examine(workspace: Path, settings: Settings) -> Json:
    redactor = Redactor([settings.api_key or ""])
    warnings = list(settings.warnings)
    store = settings.store
    return {
        "version": __version__,
        "model": redactor.text(_model(settings)),
        "keys": sorted(name for name, value in os.environ.items() if value and is_provider_key(name)),
        **_sandbox(workspace, store),
        "git": shutil.which("git"),
        "store": {"path": str(store), "bytes": disk_usage(store), "runs": len(list_runs(store))},
        "mcp_servers": list(configured_servers(workspace, warnings.append)),
        "user_settings": str(files.user_settings()),
        "settings": {name: _setting(name, settings, redactor) for name in SETTINGS},
        "warnings": warnings,
    }


def _setting(name: str, settings: Settings, redactor: Redactor) -> Json:
    value = getattr(settings, name)
    if name == "api_key" and value:
        value = "(set)"
    elif name.endswith("_url") and value:
        value = public_url(value)
    elif isinstance(value, str):
        value = redactor.text(value)
    return {"value": value, "source": settings.sources.get(name, "default")}


def _model(settings: Settings) -> str:
    try:
        found = route(settings.model_config())
    except UsageError as error:
        return f"none. {error}"
    place = f" at {public_url(found.base_url)}" if found.base_url else ""
    return f"{found.name}{place}{_WAYS[found.way]}"


def _sandbox(workspace: Path, store: Path) -> Json:
    with closing(Bounds(workspace, store, store / "none")) as bounds:
        layout = Layout(bounds.scratch, writable=(), read_only=tuple(bounds.kept_in_tmp), hidden=())
        try:
            with closing(open_sandbox(layout, bounds, Network(set()))) as sandbox:
                can_watch = sandbox.launcher.can_watch
                gaps = what_is_not_stopped(sandbox)
        except NoSandbox as error:
            return {
                "sandbox": f"none ({error}), so commands ask first. To get one, {HOW_TO_GET_ONE}.",
                "not_stopped": [],
            }
    undo = "undo watches each command's writes" if can_watch else "undo compares the workspace around each command"
    return {"sandbox": f"works ({sandbox.name}); {undo}", "not_stopped": gaps}
