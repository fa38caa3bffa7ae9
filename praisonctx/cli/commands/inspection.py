"""`stage` and `context`: how a prompt would be handled, and what a run's window holds."""

import sys
from typing import Annotated

from typer import Argument, Option

from praisonctx.cli.commands.shared import AsJson, project_here
from praisonctx.cli.render import reports
from praisonctx.cli.render.output import has_colour, say, say_json, width_of
lazy from praisonctx import analyze_prompt, stage_for

_ABOUT_SETTINGS = ("config", "budget")  # the parts of `context` that need no run


def stage(prompt: list[str], as_json: AsJson = False) -> None:
    """Print a prompt's stage and signals.

    \b
      praisonai stage "Fix the bug in auth.py"
    """
    text = " ".join(prompt)
    if as_json:
        signals = analyze_prompt(text)
        say_json({"stage": stage_for(signals), "signals": sorted(signals)})
    else:
        say(reports.stage_report(text))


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
    project = project_here()
    has_no_run = part in _ABOUT_SETTINGS and not run and not project.list_runs()
    manager = project.context_manager(None if has_no_run else project.find_run(run))
    text = reports.context_report(part, manager, width_of(sys.stdout), has_colour(sys.stdout))
    if not as_json:
        print(text, end="")
    elif part in _ABOUT_SETTINGS:
        say_json({**vars(manager.config), **vars(manager.store.config), "context_window": manager.window_size})
    elif part in ("history", "dump"):
        say_json({part: text.splitlines()})
    else:
        say_json(manager.get_stats())
