"""Searching the workspace. git does the walking, since it knows the ignore rules and uses every core."""

from __future__ import annotations

import os
import re
import threading
from functools import cache
from pathlib import Path
from typing import IO, Annotated

from praisonctx.artifacts.capture import Capture
from praisonctx.artifacts.kinds import LISTING
from praisonctx.artifacts.lines import BLOCK
from praisonctx.errors import ToolError
from praisonctx.redaction.placeholders import redacted
from praisonctx.text import decode, one_line, plural
from praisonctx.tools.tool import ToolContext, ToolResponse, tool
from praisonctx.workspace.git import start_git

_TIMEOUT = 60
_GREP = ["grep", "--no-index", "--no-color", "--no-column", "--no-full-name", "--no-textconv"]
# The files that lack a text which none has. Unlike ls-files, this enters nested repositories and needs none.
_LIST = [*_GREP, "--files-without-match", "--fixed-strings", "-e", os.urandom(16).hex()]
_KEY_LINE = re.compile(rb"(?m)^([^\n:]+)(:\d+:[ \t\"']*)(?:[A-Za-z0-9+/]{40,}+=*|[A-Za-z0-9+/]++=+\r?$)")


@tool(effect="read")
def file_search(
    context: ToolContext,
    pattern: Annotated[str, "Regex"] = "",
    glob: Annotated[str, "Such as *.py"] = "",
    path: str = ".",
) -> ToolResponse:
    """Search the contents of files, skipping what git ignores. With no pattern, list files."""
    workspace = context.workspace
    place = workspace.readable(path or ".")
    if not place.exists():
        raise ToolError(f"There is no file or folder {path}.")
    folder = workspace.root if place.is_relative_to(workspace.root) else place if place.is_dir() else place.parent
    hidden = [] if workspace.mode == "full" else workspace.bounds.hidden
    pathspecs = _pathspecs(os.path.relpath(place, folder), glob if place.is_dir() else "")
    pathspecs += [f":(exclude,literal){item.relative_to(folder)}" for item in hidden if place in item.parents]
    capture = context.capture(mime_type=LISTING)
    command = _grep(pattern) if pattern else _LIST
    count = _run([*command, "--exclude-standard", "--", *pathspecs], folder, capture, context)
    if not count and place != folder and _is_ignored(place, folder):  # but it was asked for by name
        count = _run([*command, "--", *pathspecs], folder, capture, context)
    where = "" if folder == workspace.root else f" in {folder}"
    title = f"{plural(count, 'matching line' if pattern else 'file')}{where}"
    return ToolResponse(capture.finish(), title)


def _grep(pattern: str) -> list[str]:
    if re.fullmatch(r"[\w ]+", pattern):
        return [*_GREP, "-I", "--line-number", "--fixed-strings", "-e", pattern]
    return [*_GREP, "-I", "--line-number", "--perl-regexp", "-e", f"(*ANYCRLF){pattern}" if "$" in pattern else pattern]


def _is_ignored(place: Path, folder: Path) -> bool:
    with start_git(folder, *_LIST, "--exclude-standard", "--", f":(literal){place.relative_to(folder)}") as git:
        assert git.stdout
        is_empty = not git.stdout.read(1)
        git.kill()
    return is_empty


def _pathspecs(place: str, glob: str) -> list[str]:
    if not glob:
        return [f":(literal){place}"]
    if choice := re.search(r"\{([^{}]*)\}", glob):
        options = (glob[: choice.start()] + option + glob[choice.end() :] for option in choice[1].split(",")[:20])
        return [pathspec for option in options for pathspec in _pathspecs(place, option)]
    prefix = "" if place == "." else re.sub(r"([][*?\\])", r"\\\1", place) + "/"
    if ".." in glob.split("/"):
        raise ToolError("A glob cannot hold `..`; give the folder as path.")
    return [f":(glob){prefix}**/{glob.removeprefix('./').lstrip('/')}"]


def _run(arguments: list[str], folder: Path, capture: Capture, context: ToolContext) -> int:
    git = start_git(folder, *arguments)
    assert git.stdout and git.stderr
    timer = threading.Timer(_TIMEOUT, git.kill)
    complaints: list[bytes] = []
    listener = threading.Thread(target=_collect, args=(git.stderr, complaints), daemon=True)
    count = 0

    @cache
    def holds_key(name: bytes) -> bool:
        with open(folder / os.fsdecode(name), "rb") as file:
            return b"PRIVATE KEY" in file.read(2**20)

    def hide_key(line: re.Match[bytes]) -> bytes:
        """A line from the middle of a private key does not look like one."""
        hide = context.store.redactor.enabled and (folder / os.fsdecode(line[1])).is_file() and holds_key(line[1])
        return line[1] + line[2] + redacted("private-key").encode() if hide else line[0]

    with git, context.cancel.on_cancel(git.kill):
        timer.start()
        listener.start()
        try:
            while block := git.stdout.read(BLOCK) + git.stdout.readline(BLOCK):
                count += block.count(b"\n")
                capture.write(_KEY_LINE.sub(hide_key, block))
        except BaseException:
            git.kill()
            raise
        finally:
            timer.cancel()
            listener.join()
    context.cancel.check()
    if git.returncode < 0:
        raise ToolError(f"The search took over {_TIMEOUT} s. Narrow it, or simplify the pattern.")
    if git.returncode > 1:
        raise ToolError(f"The search failed: {one_line(decode(b''.join(complaints)).removeprefix('fatal: '), 300)}")
    return count


def _collect(source: IO[bytes], into: list[bytes]) -> None:
    into.append(source.read())
