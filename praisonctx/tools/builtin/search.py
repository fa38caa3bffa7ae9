"""Searching the workspace. git does the walking, since it knows the ignore rules and uses every core."""

import os
import re
import threading
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Annotated

from praisonctx.artifacts.capture import Capture
from praisonctx.artifacts.kinds import LISTING
from praisonctx.artifacts.lines import BLOCK
from praisonctx.errors import ToolError
from praisonctx.redaction.restoring import restore_in_pattern
from praisonctx.text import decode, one_line, plural
from praisonctx.tools.tool import ToolContext, ToolResponse, tool
from praisonctx.workspace.git import start_git
from praisonctx.workspace.permissions import Action, Permissions

_TIMEOUT = 60  # seconds
_MOST_GLOB_CHOICES = 20  # in one pair of braces
_LONGEST_RULE_LIST = 200
_GREP = ["grep", "--no-index", "--no-color", "--no-column", "--no-full-name", "--no-textconv"]
# No file holds a random string, so this lists them all. Unlike ls-files, it enters nested repositories and also works
# outside any repository.
_LIST_FILES = [*_GREP, "--files-without-match", "--fixed-strings", "-e", os.urandom(16).hex()]

# The path on a line of git's output that could come from the middle of a private key.
_BASE64_LINE = rb"(?m)^([^\n:]+):\d+:[ \t\"']*[A-Za-z0-9+/]{6,}+=*(?:\\n)?[\"' +,]*\r?$"

_QUOTED_PATH = rb'"((?:[^"\\]|\\.)*)"'  # how git prints one with odd characters
_END_OF_PATH = rb":(?=\d+:)|\n"
_LONGEST_PATH = 4 * 4096  # bytes, when quoted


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
    folder = _working_folder(place, workspace.root)
    pathspecs = _pathspecs(os.path.relpath(place, folder), glob if place.is_dir() else "")
    if workspace.mode != "full":
        for hidden in workspace.bounds.hidden:
            if place in hidden.parents:
                pathspecs.append(f":(exclude,literal){hidden.relative_to(folder)}")

    capture = context.capture(mime_type=LISTING)
    command = _grep_command(restore_in_pattern(context.store.redactor, pattern)) if pattern else _LIST_FILES
    count = _run_git([*command, "--exclude-standard", "--", *pathspecs], folder, capture, context)
    if count == 0 and place != folder and _is_ignored(place, folder):
        # It was asked for by name, so the ignore rules give way.
        count = _run_git([*command, "--", *pathspecs], folder, capture, context)

    title = plural(count, "matching line" if pattern else "file")
    if folder != workspace.root:
        title += f" in {folder}"
    if denied := workspace.permissions.denied("read"):  # said whatever was found, or it would give matches away
        title += f" (the user's deny rules leave out {one_line(', '.join(denied), _LONGEST_RULE_LIST)})"
    return ToolResponse(capture.finish(), title)


def _working_folder(place: Path, root: Path) -> Path:
    """Return the folder to run git in. The paths in the results are relative to it."""
    if place.is_relative_to(root):
        return root
    return place if place.is_dir() else place.parent


def _grep_command(pattern: str) -> list[str]:
    """Return git's arguments for finding the pattern in text files."""
    is_plain_words = re.fullmatch(r"[\w ]+", pattern)
    syntax = "--fixed-strings" if is_plain_words else "--perl-regexp"
    if "$" in pattern:
        pattern = f"(*ANYCRLF){pattern}"  # so that $ also matches before a Windows line ending
    return [*_GREP, "-I", "--line-number", syntax, "-e", pattern]


def _is_ignored(place: Path, folder: Path) -> bool:
    """Return whether git's ignore rules leave no file at `place`."""
    with start_git(folder, *_LIST_FILES, "--exclude-standard", "--", f":(literal){place.relative_to(folder)}") as git:
        assert git.stdout
        is_empty = not git.stdout.read(1)
        git.kill()
    return is_empty


def _pathspecs(place: str, glob: str) -> list[str]:
    """Return git's pathspecs for the files that match `glob` at any depth under `place`."""
    if not glob:
        return [f":(literal){place}"]
    # git does not expand braces, as in *.{js,ts}.
    if braces := re.search(r"\{([^{}]*)\}", glob):
        pathspecs = []
        for choice in braces[1].split(",")[:_MOST_GLOB_CHOICES]:
            pathspecs += _pathspecs(place, glob[: braces.start()] + choice + glob[braces.end() :])
        return pathspecs
    if ".." in glob.split("/"):
        raise ToolError("A glob cannot hold `..`; give the folder as path.")
    prefix = "" if place == "." else _escape_wildcards(place) + "/"
    relative_glob = glob.removeprefix("./").lstrip("/")
    return [f":(glob){prefix}**/{relative_glob}"]


def _escape_wildcards(path: str) -> str:
    return re.sub(r"([][*?\\])", r"\\\1", path)


def _run_git(arguments: list[str], folder: Path, capture: Capture, context: ToolContext) -> int:
    """Run git, write its output to `capture`, and return the number of lines."""
    git = start_git(folder, *arguments)
    stdout, stderr = git.stdout, git.stderr
    assert stdout and stderr
    timer = threading.Timer(_TIMEOUT, git.kill)
    # Errors are read on another thread, or git could block on a full pipe.
    errors = bytearray()
    error_reader = threading.Thread(target=lambda: errors.extend(stderr.read()), daemon=True)
    denied_files = _DeniedFiles(folder, context.workspace.permissions)
    count = 0

    with git, context.cancel.on_cancel(git.kill):
        timer.start()
        error_reader.start()
        try:
            while block := stdout.read(BLOCK):
                block += stdout.readline(BLOCK)  # the rest of its last line
                block = denied_files.drop_from(block)
                count += block.count(b"\n")
                # Such a line does not look like a secret, until its whole file has been seen.
                paths = {os.path.join(folder, os.fsdecode(path)) for path in re.findall(_BASE64_LINE, block)}
                context.store.redactor.learn_from_files(others=paths)
                capture.write(block)
        except BaseException:
            git.kill()
            raise
        finally:
            timer.cancel()
            error_reader.join()

    context.cancel.check()
    if git.returncode < 0:  # it was killed
        raise ToolError(f"The search took over {_TIMEOUT} s. Narrow it, or simplify the pattern.")
    if git.returncode > 1:  # 1 only means that nothing matched
        reason = decode(bytes(errors)).removeprefix("fatal: ")
        raise ToolError(f"The search failed: {one_line(reason, 300)}")
    return count


class _DeniedFiles:
    """Takes the lines of files that a `read:` rule denies out of git's output."""

    def __init__(self, folder: Path, permissions: Permissions) -> None:
        self._folder = folder
        self._permissions = permissions
        self._has_rules = bool(permissions.denied("read"))
        self._is_denied = lru_cache(self._names_denied_file)
        self._is_in_mid_line = False  # a very long line comes in several blocks
        self._drops_line = False

    def drop_from(self, block: bytes) -> bytes:
        if not self._has_rules:
            return block
        kept = []
        for line in BytesIO(block):
            if not self._is_in_mid_line:
                self._drops_line = any(map(self._is_denied, _possible_paths(line[:_LONGEST_PATH])))
            self._is_in_mid_line = not line.endswith(b"\n")
            if not self._drops_line:
                kept.append(line)
        return b"".join(kept)

    def _names_denied_file(self, name: bytes) -> bool:
        path = os.path.join(self._folder, os.fsdecode(name))
        return bool(self._permissions.denial_of(Action("read", path))) and os.path.lexists(path)


def _possible_paths(line: bytes) -> list[bytes]:
    """Return each start of a line of git's output that could be its path, since a path can hold `:1:` too."""
    if quoted := re.match(_QUOTED_PATH, line):
        return [quoted[1].decode("unicode_escape").encode("latin-1")]
    return [line[: end.start()] for end in re.finditer(_END_OF_PATH, line)]
