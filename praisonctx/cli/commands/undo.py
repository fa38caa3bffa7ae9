"""`undo` and `diff`: what the prompts in this folder have changed."""

import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Annotated, Any

from typer import Option

from praisonctx import UsageError, plural
from praisonctx.cli.commands.shared import AsJson, project_here
from praisonctx.cli.render import reports
from praisonctx.cli.render.blocks import agrees_to_undo, diff_block
from praisonctx.cli.render.output import ago, can_ask, complain, has_colour, say, say_json, table
lazy from praisonctx import Checkpoint, Project, Undone
lazy from praisonctx.cli.render.screen import Screen

Run = Annotated[str | None, Option("--run", metavar="ID", help="Only this run's prompts.")]


def undo(
    redo: Annotated[bool, Option("--redo", help="Take back the latest undo.")] = False,
    show_list: Annotated[bool, Option("--list", help="List the prompts that changed files.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would change.")] = False,
    run: Run = None,
    keep: Annotated[list[str] | None, Option(metavar="PATH", help="Leave this file or folder as it is.")] = None,
    as_json: AsJson = False,
) -> int:
    """Take back the latest prompt's file changes.

    Repeat it to go further back. Files that you have changed since are left, and listed.
    """
    project = project_here()
    if show_list:
        if redo or dry_run or keep:
            raise UsageError("--list changes nothing, so it takes no --redo, --dry-run or --keep.")
        _show_list(project.checkpoints(run), as_json)
        return 0
    if (
        can_ask()
        and not (redo or dry_run)
        and not _agrees(partial(project.undo, run=run, dry_run=True, keep=keep or ()))
    ):
        complain("Nothing was undone.", "note")
        return 1
    try:
        undone = project.undo(redo, run=run, dry_run=dry_run, keep=keep or ())
    except KeyboardInterrupt:
        if not dry_run:
            complain("Stopped, and nothing is lost. Run the same command to finish.", "note")
        raise
    if as_json:
        say_json(_as_json(undone))
    else:
        say(_where(undone, project) + reports.undo_report(undone, redo, "that run" if run else "this folder"))
    return 0


def diff(run: Run = None, as_json: AsJson = False) -> None:
    """Show what the latest prompt changed."""
    text = project_here().diff(run)
    if as_json:
        say_json({"diff": text})
    elif not text:
        complain("No prompt has changed a file.", "note")
    else:
        print(diff_block(text, has_colour(sys.stdout)) if sys.stdout.isatty() else text, end="")


def _agrees(make_plan: Callable[[], Undone | None]) -> bool:
    """Ask about the inferred changes, and again if another prompt has ended while the user was thinking."""
    agreed = None
    with closing(Screen(prose=False)) as screen:
        while (plan := make_plan()) and plan.inferred and plan != agreed:
            if not agrees_to_undo(plan, screen.ask, "--keep PATH"):
                return False
            agreed = plan
    return True


def _where(undone: Undone | None, project: Project) -> str:
    return f"In {undone.workspace}:\n" if undone and undone.workspace != project.root else ""


def _as_json(undone: Undone | None) -> dict[str, Any]:
    if undone is None:
        return {"prompt": None, "restored": [], "removed": [], "left": {}, "inferred": []}
    return {name: getattr(undone, name) for name in ("prompt", "restored", "removed", "left", "inferred")}


def _show_list(checkpoints: list[Checkpoint], as_json: bool) -> None:
    if as_json:
        say_json([checkpoint._asdict() for checkpoint in checkpoints])
    elif checkpoints:
        rows = [
            (each.run or "-", ago(each.time), plural(len(each.files), "file"), _state(each), each.prompt)
            for each in checkpoints
        ]
        say(table(rows))
    else:
        complain("No prompt has changed a file.", "note")


def _state(checkpoint: Checkpoint) -> str:
    if checkpoint.unfinished:
        return "half undone"
    return "undone" if checkpoint.undone else ""
