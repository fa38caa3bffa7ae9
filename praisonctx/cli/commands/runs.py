"""`praisonai runs`: stored conversations."""

import os
from typing import Annotated

from typer import Argument, Option

from praisonctx import human_size, plural
from praisonctx.cli.commands.shared import AsJson, OutputFile, open_output, project_here
from praisonctx.cli.parser import new_group
from praisonctx.cli.render.output import ago, say, say_json, table

runs = new_group(
    """Stored conversations.

    \b
      praisonai runs list
      praisonai runs export -o session.md
      praisonai runs prune --older-than 7
    """
)
Run = Annotated[str | None, Argument(help="An id or a part of one. By default, the latest in this folder.")]


@runs.command("list")
def list_stored(
    here: Annotated[bool, Option("--here", help="Only this folder's.")] = False,
    limit: Annotated[int | None, Option("-n", "--limit", metavar="N", help="Only the latest N.")] = None,
    as_json: AsJson = False,
) -> None:
    """List runs, most recently used first."""
    found = [run.describe() for run in project_here().list_runs(every_project=not here)[:limit]]
    if as_json:
        say_json(found)
    elif found:
        rows = [(run["id"], ago(run["modified"]), os.path.basename(run["workspace"]), run["title"]) for run in found]
        say(table(rows))


@runs.command()
def show(run: Run = None, as_json: AsJson = False) -> None:
    """Print a run's prompts, calls and answers in brief."""
    stored = project_here().find_run(run)
    if as_json:
        say_json(stored.to_json())
    else:
        say(stored.summary())


@runs.command()
def export(run: Run = None, output: OutputFile = None) -> None:
    """Write a run as Markdown."""
    text = project_here().find_run(run).to_markdown()
    if output is None:
        say(text)
        return
    with open_output(output) as target:
        target.write(f"{text}\n".encode(errors="replace"))


@runs.command()
def rm(runs: Annotated[list[str], Argument(help="Ids, or parts of them.")]) -> None:
    """Delete runs and their artifacts."""
    project_here().remove_runs(runs)


@runs.command()
def prune(
    days: Annotated[float, Option("--older-than", metavar="DAYS", help="Unused for this long.")] = 30,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete old runs, checkpoints and caches, of every project."""
    pruned = project_here().prune(days, dry_run)
    old_runs = f"{plural(len(pruned.removed), 'run')} unused for {days:g} days or more"
    if as_json:
        say_json({"removed": pruned.removed, "freed_bytes": pruned.freed_bytes, "dry_run": dry_run})
    elif dry_run:
        say(f"Would remove {old_runs}.")
    else:
        say(f"Freed {human_size(pruned.freed_bytes)}: {old_runs}.")
