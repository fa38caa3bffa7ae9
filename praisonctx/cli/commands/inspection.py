"""The small commands that need no model."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from praisonctx.cli.commands.shared import AsJson, settings_here
from praisonctx.cli.render import reports
from praisonctx.cli.render.output import has_colour, say, say_json, width_of
from praisonctx.errors import UsageError
from praisonctx.runs import layout


def stage(prompt: list[str], as_json: AsJson = False) -> None:
    """Print a prompt's stage and signals.

    \b
      praisonai stage "Fix the bug in auth.py"
    """
    from praisonctx.autonomy.signals import analyze_prompt, stage_for

    if as_json:
        signals = analyze_prompt(" ".join(prompt))
        say_json({"stage": stage_for(signals), "signals": sorted(signals)})
    else:
        say(reports.stage_report(" ".join(prompt)))


def context(
    part: Annotated[str, Argument(metavar="config|stats|budget|history|dump", show_default=False)] = "",
    run: Annotated[str | None, Option("--run", metavar="RUN", help="In place of the latest in this folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what fills a run's window.

    \b
      praisonai context
      praisonai context config
    """
    from praisonctx.artifacts.store import FileSystemArtifactStore
    from praisonctx.context.manager import ContextManager
    from praisonctx.runs.catalog import find_run, list_runs
    from praisonctx.runs.log import read_entries

    settings = settings_here()
    store = FileSystemArtifactStore(settings.store, settings.queue_config())
    manager = ContextManager(settings.manager_config(), store)
    if run or part not in ("config", "budget") or list_runs(settings.store, Path.cwd()):
        stored = find_run(settings.store, Path.cwd(), run)
        manager.store = store.for_run(stored.folder)
        manager.replay(read_entries(stored.folder / layout.LOG))
    elif settings.context_window:
        manager.window.setup["window"] = settings.context_window
    text = reports.context_report(part, manager, width_of(sys.stdout), has_colour(sys.stdout))
    if not as_json:
        print(text, end="")
    elif part in ("config", "budget"):
        say_json({**vars(manager.config), **vars(store.config), "context_window": manager.window_size})
    else:
        say_json({part: text.splitlines()} if part in ("history", "dump") else manager.get_stats())


def undo(
    redo: Annotated[bool, Option("--redo", help="Take back the latest undo.")] = False, as_json: AsJson = False
) -> None:
    """Take back the latest prompt's file changes.

    Repeat it to go further back. Files that you have changed since are left, and listed.
    """
    from praisonctx.workspace.bounds import Bounds
    from praisonctx.workspace.undo import restore as undoing
    from praisonctx.workspace.undo.checkpoints import Checkpoints

    store = settings_here().store
    folder = layout.project_dir(store, Path.cwd()) / layout.CHECKPOINTS
    with closing(Checkpoints(Bounds(Path.cwd(), store, folder), folder)) as checkpoints:
        undone = undoing.undo(checkpoints, redo) if folder.exists() else None
    if as_json:
        say_json(vars(undone) if undone else {"prompt": None, "restored": [], "removed": [], "left": {}})
    else:
        say(reports.undo_report(undone, redo))


def trust() -> None:
    """Trust this project's settings and MCP servers.

    The trust lasts until either file changes.
    """
    from praisonctx.config import files as config_files

    files = [path for path in (config_files.project_settings(Path.cwd()), config_files.project_mcp(Path.cwd())) if path]
    if not files:
        raise UsageError("This project has no .praisonai/config.toml or .mcp.json.")
    for path in files:
        config_files.trust(path)
        say(f"Trusted {path}")


def doctor(as_json: AsJson = False) -> None:
    """Check the model, keys, sandbox and settings."""
    from praisonctx.cli.commands.doctor import describe, examine

    findings = examine(settings_here())
    say_json(findings) if as_json else say(describe(findings))


def completions(shell: Annotated[str, Argument(metavar="bash|zsh|fish")]) -> None:
    """Print a shell's completion script.

    \b
      source <(praisonai completions bash)
    """
    from praisonctx.cli.commands.completions import script

    print(script(shell), end="")
