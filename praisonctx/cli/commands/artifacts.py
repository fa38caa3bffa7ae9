"""`praisonai artifacts`: the store, with no model."""

import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from itertools import islice
from typing import Annotated, NamedTuple

from typer import Argument, Context, Option

from praisonctx import Defaults, UsageError, human_size, one_line
from praisonctx.cli.commands.shared import AsJson, OutputFile, open_output, project_here
from praisonctx.cli.parser import new_group
from praisonctx.cli.render.output import ago, complain, say, say_bytes, say_json, table
lazy from praisonctx import FileSystemArtifactStore, OpenArtifact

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
_READ_SIZE = 256 * 1024
_LINES_A_WRITE = 1000
_NOTHING_FOUND = 1  # the exit code, as for grep


class InChat(NamedTuple):
    """What chat gives these commands as their context's object: its own store, and its way to show a line."""

    store: FileSystemArtifactStore
    show: Callable[[str], None]


@artifacts.command("list")
def list_artifacts(
    context: Context, every: Annotated[bool, Option("--all", help="Of every project.")] = False, as_json: AsJson = False
) -> None:
    """List this project's artifacts, newest first."""
    refs = _store(context).list_artifacts(every)
    if as_json:
        say_json([asdict(ref) for ref in refs])
        return
    rows = []
    for ref in refs:
        rows.append(
            (ref.id, human_size(ref.size_bytes), f"{ref.lines:,} lines", ago(ref.created), one_line(ref.summary))
        )
    if rows:
        say(table(rows))


@artifacts.command()
def add(
    context: Context, file: Annotated[str, Argument(help="A file, or - for stdin.")], as_json: AsJson = False
) -> None:
    """Store a file, unpacked and redacted, and print its id."""
    store, is_stdin = _store(context), file == "-"
    if is_stdin and isinstance(context.obj, InChat):
        raise UsageError("In chat, name a file.")
    try:
        path_or_descriptor = sys.stdin.fileno() if is_stdin else os.path.expanduser(file)
        with open(path_or_descriptor, "rb", buffering=0, closefd=not is_stdin) as source:
            pieces = iter(lambda: source.read(_READ_SIZE), b"")
            ref = store.store_file(pieces, {"name": "stdin" if is_stdin else file}, on_progress=_progress(context))
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
    if ref.warning:
        _tell(context, ref.warning, "warning")
    if as_json:
        say_json(asdict(ref))
    else:
        say(ref.id)


@artifacts.command()
def show(context: Context, artifact: Artifact, as_json: AsJson = False) -> None:
    """Print the preview that a model would see."""
    with _store(context).open(artifact) as file:
        if as_json:
            say_json({**asdict(file.ref), "preview": file.preview()})
        else:
            say(file.preview())


@artifacts.command()
def head(context: Context, artifact: Artifact, lines: Count = Defaults.lines, as_json: AsJson = False) -> None:
    """Print the first lines."""
    with _store(context).open(artifact) as file:
        _print_lines(file, file.head_range(lines), as_json)


@artifacts.command()
def tail(context: Context, artifact: Artifact, lines: Count = Defaults.lines, as_json: AsJson = False) -> None:
    """Print the last lines."""
    with _store(context).open(artifact) as file:
        _print_lines(file, file.tail_range(lines), as_json)


@artifacts.command()
def chunk(
    context: Context,
    artifact: Artifact,
    start: int,
    end: Annotated[int | None, Argument()] = None,
    as_json: AsJson = False,
) -> None:
    """Print lines START to END, counted from 1; with no END, to the last."""
    with _store(context).open(artifact) as file:
        _print_lines(file, file.chunk_range(start, end), as_json)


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
    if ignore_case:
        pattern = f"(?i){pattern}"
    with _store(context).open(artifact) as file:
        if as_json:
            matches = [vars(match) for match in file.grep(pattern, around, most)]
            say_json(matches)
            return 0 if matches else _NOTHING_FOUND
        code = _NOTHING_FOUND
        lines = file.grep_text(pattern, around, most)
        while batch := list(islice(lines, _LINES_A_WRITE)):
            say("\n".join(batch))
            code = 0
        return code


@artifacts.command()
def toc(context: Context, artifact: Artifact, as_json: AsJson = False) -> None:
    """Print the outline, with line numbers."""
    with _store(context).open(artifact) as file:
        if as_json:
            say_json({"toc": file.toc()})
        else:
            say(file.toc())


@artifacts.command()
def search(context: Context, artifact: Artifact, query: list[str], as_json: AsJson = False) -> int:
    """Print the best passages for a query in plain words. Exit 1 if there are none."""
    with _store(context).open(artifact) as file:
        if as_json:
            passages = file.search(" ".join(query))
            say_json([{"first_line": passage.first_line, "text": passage.text} for passage in passages])
            return 0 if passages else _NOTHING_FOUND
        text = file.search_text(" ".join(query))
    if not text:
        return _NOTHING_FOUND
    say(text)
    return 0


@artifacts.command()
def export(context: Context, artifact: Artifact, output: OutputFile = None) -> None:
    """Write the original bytes or, if a secret was hidden, the redacted text."""
    with _store(context).open(artifact) as file:
        pieces = file.export(_progress(context))
        if output is None:
            say_bytes(pieces)
            return
        target_path = os.path.expanduser(output)
        own_paths = (file.ref.path, file.exported_path)
        if os.path.exists(target_path) and any(os.path.samefile(target_path, path) for path in own_paths):
            raise UsageError(f"{output} is the artifact itself.")
        with open_output(output) as target:
            target.writelines(pieces)


@artifacts.command()
def rm(context: Context, artifacts: Annotated[list[str], Argument(help="Ids, stored paths or names.")]) -> None:
    """Delete artifacts."""
    _store(context).delete_everywhere(artifacts)


def _store(context: Context) -> FileSystemArtifactStore:
    return context.obj.store if isinstance(context.obj, InChat) else project_here().store


def _progress(context: Context) -> Callable[[str], None]:
    return lambda size: _tell(context, f"{size} so far", "note")


def _tell(context: Context, text: str, label: str) -> None:
    if isinstance(context.obj, InChat):
        context.obj.show(text)
    else:
        complain(text, label)


def _print_lines(file: OpenArtifact, lines: tuple[int, int], as_json: bool) -> None:
    first, last = lines
    if as_json:
        say_json({"start_line": first, "end_line": last, "text": file.text(first, last)})
    else:
        say_bytes(file.pieces(first, last))
