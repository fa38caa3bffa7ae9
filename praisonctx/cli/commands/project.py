"""`trust` and `doctor`: looking after the project in the current folder."""

from typing import Any

from praisonctx import human_size, plural
from praisonctx.cli.commands.shared import AsJson
from praisonctx.cli.render.output import complain, say, say_json, table
lazy from praisonctx import Project, trust_project


def trust() -> None:
    """Trust this project's settings and MCP servers.

    The trust lasts until either file changes.
    """
    for path in trust_project():
        say(f"Trusted {path}")


def doctor(as_json: AsJson = False) -> None:
    """Check the model, keys, sandbox and settings."""
    findings = Project().doctor()
    for warning in findings["warnings"]:
        complain(warning, "warning")
    if as_json:
        say_json(findings)
    else:
        say(f"{_facts(findings)}\n\n{_settings_table(findings['settings'])}")


def _facts(findings: dict[str, Any]) -> str:
    store = findings["store"]
    facts = {
        "version": findings["version"],
        "model": findings["model"],
        "keys": ", ".join(findings["keys"]) or "none",
        "sandbox": findings["sandbox"]
        + "".join(f"\n{'':<10}It does not stop {gap}." for gap in findings["not_stopped"]),
        "git": findings["git"] or "not found; file_search needs it",
        "store": f"{store['path']} ({human_size(store['bytes'])}, {plural(store['runs'], 'run')})",
        "MCP": ", ".join(findings["mcp_servers"]) or "none",
        "settings": findings["user_settings"],
    }
    return "\n".join(f"{name:<10}{text}" for name, text in facts.items())


def _settings_table(settings: dict[str, Any]) -> str:
    rows = []
    for name, setting in settings.items():
        is_unset = setting["value"] in (None, [], {})
        rows.append((name, "-" if is_unset else str(setting["value"]), setting["source"]))
    return table(rows)
