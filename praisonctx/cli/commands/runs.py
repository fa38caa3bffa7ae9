"""`praisonai runs`: stored conversations."""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from praisonctx.cli.app import new_group
from praisonctx.cli.commands.shared import AsJson, open_output, settings_here
from praisonctx.cli.render.output import say, say_json, table
from praisonctx.cli.render.reports import ago
from praisonctx.errors import UsageError
from praisonctx.runs import layout
from praisonctx.text import encode, human_size, one_line, plural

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
    from praisonctx.runs.catalog import list_runs

    found = [run.describe() for run in list_runs(settings_here().store, Path.cwd() if here else None)[:limit]]
    if as_json:
        say_json(found)
    elif found:
        say(
            table(
                [(run["id"], ago(run["modified"]), run["workspace"].rpartition("/")[2], run["title"]) for run in found]
            )
        )


@runs.command()
def show(run: Run = None, as_json: AsJson = False) -> None:
    """Print a run's prompts, calls and answers in brief."""
    from praisonctx.runs.catalog import disk_usage, find_run
    from praisonctx.runs.log import read_entries

    stored = find_run(settings_here().store, Path.cwd(), run)
    entries = read_entries(stored.folder / layout.LOG)
    if as_json:
        say_json({**stored.describe(), "entries": entries})
        return
    rows = [f"{stored.id} in {stored.describe()['workspace']}, {human_size(disk_usage(stored.folder))} on disk"]
    for entry in entries:
        if entry["type"] == "prompt":
            rows.append(f"\n> {entry['text']}")
        elif entry["type"] == "reply":
            rows += [entry["text"].strip()] if "text" in entry else []
            rows += [
                f"  {call['name']} {one_line(' '.join(map(str, call.get('arguments', {}).values())), 70)}"
                for call in entry.get("calls", ())
            ]
        elif entry["type"] == "end" and entry["status"] != "done":
            rows.append(f"({entry['status']})")
    say("\n".join(rows))


@runs.command()
def export(
    run: Run = None,
    output: Annotated[str | None, Option("-o", "--output", metavar="FILE", help="In place of stdout.")] = None,
) -> None:
    """Write a run as Markdown."""
    from praisonctx.runs.catalog import find_run
    from praisonctx.runs.entries import message_of, transcript
    from praisonctx.runs.log import read_entries

    stored = find_run(settings_here().store, Path.cwd(), run)
    messages = map(message_of, read_entries(stored.folder / layout.LOG))
    text = f"# Run {stored.id}\n\n{''.join(transcript(messages, fenced=True)).rstrip()}"
    if output is None:
        say(text)
        return
    with open_output(output) as target:
        target.write(encode(text + "\n"))


@runs.command()
def rm(runs: Annotated[list[str], Argument(help="Ids, or parts of them.")]) -> None:
    """Delete runs and their artifacts."""
    from praisonctx.runs.catalog import find_run, remove_run

    store = settings_here().store
    kept = [run.id for run in {find_run(store, Path.cwd(), name) for name in runs} if not remove_run(run)]
    layout.sweep_content(store)
    if kept:
        raise UsageError(f"Open in another process, and kept: {', '.join(kept)}")


@runs.command()
def prune(
    days: Annotated[float, Option("--older-than", metavar="DAYS", help="Unused for this long.")] = 30,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete old runs and checkpoints, of every project."""
    from praisonctx.runs.catalog import disk_usage, list_runs, remove_leftovers, remove_run
    from praisonctx.workspace.undo.vault import Vault

    if not days >= 0:
        raise UsageError(f"--older-than takes a number of days, not {days}.")
    store, before = settings_here().store, time.time() - days * 86400
    size = disk_usage(store)
    removed = [run.id for run in list_runs(store) if run.modified < before and (dry_run or remove_run(run))]
    if not dry_run:
        remove_leftovers(store, before)
        for project in layout.projects(store):
            if (project / layout.CHECKPOINTS).is_dir():
                with closing(Vault(project / layout.CHECKPOINTS)) as vault:
                    vault.forget_before(before)
        layout.sweep_content(store)
    freed = max(size - disk_usage(store), 0)
    if as_json:
        say_json({"removed": removed, "freed_bytes": freed, "dry_run": dry_run})
    else:
        done = (
            f"Would remove {plural(len(removed), 'run')}"
            if dry_run
            else f"Freed {human_size(freed)}: {plural(len(removed), 'run')}"
        )
        say(f"{done} unused for {days:g} days or more.")
