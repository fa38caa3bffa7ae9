"""`praisonai artifacts`: the store, with no model."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from praisonctx.cli.app import new_group
from praisonctx.cli.commands.shared import AsJson, open_output, settings_here
from praisonctx.cli.render.output import complain, say, say_bytes, say_json, table
from praisonctx.cli.render.reports import Place, ago
from praisonctx.errors import ArtifactError, UsageError
from praisonctx.text import decode, human_size, one_line

if TYPE_CHECKING:
    from praisonctx.artifacts.lines import Lines

artifacts = new_group(
    """Explore stored outputs.

    \b
      id=$(make 2>&1 | praisonai artifacts add -)
      praisonai artifacts grep $id 'error|failed' -C 2
      praisonai artifacts search $id "why did linking fail"
    """
)
Artifact = Annotated[str, Argument(help="An id, a stored path or a name.")]
Count = Annotated[int, Option("-n", "--lines", metavar="N", help="How many lines.")]
_PIECE = 2**20


@artifacts.command("list")
def list_artifacts(
    context: Context, every: Annotated[bool, Option("--all", help="Of every project.")] = False, as_json: AsJson = False
) -> None:
    """List this project's artifacts, newest first."""
    refs = _place(context).store.list_artifacts(every)
    if as_json:
        say_json([asdict(ref) for ref in refs])
    elif refs:
        say(
            table(
                [
                    (
                        ref.id,
                        human_size(ref.size_bytes),
                        f"{ref.lines:,} lines",
                        ago(ref.created),
                        one_line(ref.summary),
                    )
                    for ref in refs
                ]
            )
        )


@artifacts.command()
def add(
    context: Context, file: Annotated[str, Argument(help="A file, or - for stdin.")], as_json: AsJson = False
) -> None:
    """Store a file, redacted, and print its id."""
    place = _place(context)
    if file == "-" and context.obj:
        raise UsageError("In chat, name a file.")
    try:
        with open(
            sys.stdin.fileno() if file == "-" else Path(file).expanduser(), "rb", buffering=0, closefd=file != "-"
        ) as source:
            pieces = _with_progress(iter(lambda: source.read(_PIECE // 4), b""), place)
            ref = place.store.store_stream(pieces, {"name": "stdin" if file == "-" else file})
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    say_json(asdict(ref)) if as_json else say(ref.id)


@artifacts.command()
def show(context: Context, artifact: Artifact, as_json: AsJson = False) -> None:
    """Print the preview that a model would see."""
    from praisonctx.artifacts.previews.preview import preview

    store = _place(context).store
    ref = store.resolve(artifact)
    with store.open(artifact) as file:
        text = preview(ref, file)
    say_json({**asdict(ref), "preview": text}) if as_json else say(text)


@artifacts.command()
def head(context: Context, artifact: Artifact, lines: Count = 50, as_json: AsJson = False) -> None:
    """Print the first lines."""
    with _place(context).store.open(artifact) as file:
        _print_lines(file, 1, _counted(lines), as_json)


@artifacts.command()
def tail(context: Context, artifact: Artifact, lines: Count = 50, as_json: AsJson = False) -> None:
    """Print the last lines."""
    with _place(context).store.open(artifact) as file:
        _print_lines(file, max(file.count - _counted(lines) + 1, 1), file.count, as_json)


@artifacts.command()
def chunk(
    context: Context,
    artifact: Artifact,
    start: int,
    end: Annotated[int | None, Argument()] = None,
    as_json: AsJson = False,
) -> None:
    """Print lines START to END, counted from 1; with no END, to the last."""
    from praisonctx.artifacts.store import require_range

    require_range(start, end)
    with _place(context).store.open(artifact) as file:
        _print_lines(file, start, end or file.count, as_json)


@artifacts.command()
def grep(
    context: Context,
    artifact: Artifact,
    pattern: Annotated[str, Argument(help="An RE2 regular expression.")],
    around: Annotated[
        int, Option("-C", "--context", "--context-lines", metavar="N", help="Lines around each match.")
    ] = 0,
    most: Annotated[int | None, Option("-m", "--max-matches", metavar="N", help="Stop after this many.")] = None,
    ignore_case: Annotated[bool, Option("-i", "--ignore-case", help="Ignore case.")] = False,
    as_json: AsJson = False,
) -> int:
    """Print matching lines with their numbers. Exit 1 if there are none."""
    from praisonctx.artifacts.grep import Pattern
    from praisonctx.artifacts.pages import match_lines

    with _place(context).store.open(artifact) as file:
        found = Pattern("(?i)" * ignore_case + pattern).matches(file, _counted(around))
        matches = islice(found, None if most is None else _counted(most))
        if as_json:
            say_json(records := [vars(match) for match in matches])
            return int(not records)
        rows, any_match = match_lines(matches), False
        while batch := list(islice(rows, 1000)):
            say("\n".join(batch))
            any_match = True
    return int(not any_match)


@artifacts.command()
def toc(context: Context, artifact: Artifact, as_json: AsJson = False) -> None:
    """Print the outline, with line numbers."""
    from praisonctx.artifacts.previews.preview import summarise

    store = _place(context).store
    with store.open(artifact) as file:
        text = summarise(store.resolve(artifact), file, 32_000)
    say_json({"toc": text}) if as_json else say(text)


@artifacts.command()
def search(context: Context, artifact: Artifact, query: list[str], as_json: AsJson = False) -> int:
    """Print the best passages for a query in plain words. Exit 1 if there are none."""
    from praisonctx.artifacts.pages import passages_page
    from praisonctx.artifacts.search import search as ranked

    with _place(context).store.open(artifact) as file:
        passages = ranked(file, " ".join(query))
    if as_json:
        say_json([passage._asdict() for passage in passages])
    elif passages:
        say(passages_page(passages, 32_000))
    return int(not passages)


@artifacts.command()
def export(
    context: Context,
    artifact: Artifact,
    output: Annotated[str | None, Option("-o", "--output", metavar="FILE", help="In place of stdout.")] = None,
) -> None:
    """Write the stored bytes."""
    place = _place(context)
    with place.store.open(artifact) as file:
        pieces = _with_progress(_pieces(file, 0, file.size), place)
        if output is None:
            say_bytes(pieces)
            return
        with open_output(output, source=place.store.resolve(artifact).path) as target:
            target.writelines(pieces)


@artifacts.command()
def rm(context: Context, artifacts: Annotated[list[str], Argument(help="Ids, stored paths or names.")]) -> None:
    """Delete artifacts."""
    store = _place(context).store
    for ref in [store.resolve(artifact) for artifact in artifacts]:
        if ref.id in store.live:
            raise ArtifactError(f"{ref.id} is part of its run. `praisonai runs rm` deletes that.")
        while store.delete(ref.id):  # several runs may hold it
            pass


def _place(context: Context) -> Place:
    if isinstance(context.obj, Place):
        return context.obj
    from praisonctx.artifacts.history import open_latest
    from praisonctx.artifacts.store import FileSystemArtifactStore

    settings = settings_here()
    store = FileSystemArtifactStore(settings.store, settings.queue_config())
    open_latest(store)
    return Place(store, lambda text: complain(text, "note"))


def _counted(count: int) -> int:
    if count < 0:
        raise UsageError(f"A count cannot be negative; got {count}.")
    return count


def _print_lines(file: "Lines", first: int, last: int, as_json: bool) -> None:
    start, end = file.span(first, last)
    if as_json:
        say_json({"start_line": first, "end_line": min(last, file.count), "text": decode(file.read(start, end))})
    else:
        say_bytes(_pieces(file, start, end))


def _pieces(file: "Lines", start: int, end: int) -> Iterator[bytes]:
    return (file.read(at, min(at + _PIECE, end)) for at in range(start, end, _PIECE))


def _with_progress(pieces: Iterator[bytes], place: Place) -> Iterator[bytes]:
    from praisonctx.artifacts.capture import with_progress

    return with_progress(pieces, lambda size: place.progress(f"{size} so far"))
