"""Searching the workspace. git does the walking, since it knows the ignore rules and uses every core."""

import os
import re
import threading
from collections.abc import Iterator
from functools import lru_cache, partial
from io import BytesIO

from praisonctx.artifacts.capture import Capture
from praisonctx.artifacts.kinds import LISTING
from praisonctx.artifacts.lines import BLOCK
from praisonctx.artifacts.reader import require_count
from praisonctx.cancel import in_background
from praisonctx.errors import ToolError
from praisonctx.redaction.restoring import restore_in_pattern
from praisonctx.text import decode, one_line, plural
from praisonctx.tools.tool import ToolContext, ToolResponse, tool
from praisonctx.workspace.git import start_git
from praisonctx.workspace.permissions import Action, Permissions
lazy from praisonctx.tools.builtin.matches import grouped
lazy from praisonctx.workspace.search_area import GREP, LIST_FILES, Area, Scope

_TIMEOUT = 60  # seconds
_LONGEST_RULE_LIST = 200

# The path on a line of git's output that could come from the middle of a private key.
_BASE64_LINE = rb"(?m)^([^\n:]+):\d+:\d+:[ \t\"']*[A-Za-z0-9+/]{6,}+=*(?:\\n)?[\"' +,]*\r?$"

_QUOTED_PATH = rb'"((?:[^"\\]|\\.)*)"'  # how git prints one with odd characters
_END_OF_PATH = rb":(?=\d+:)|\n"
_LONGEST_PATH = 4 * 4096  # bytes, when quoted


class _BadPattern(ToolError):
    """git cannot compile it."""


@tool(effect="read")
def file_search(
    call: ToolContext,  # the model's own argument has the usual name
    pattern: str = "",
    glob: str = "",
    path: str = ".",
    context: int = 0,
    files_only: bool = False,
    ignore_case: bool = False,
) -> ToolResponse:
    """Search files by regex. With no pattern, list them."""
    require_count("context", context)
    pattern = pattern.strip("\n")
    if "\n" in pattern:
        raise ToolError("A pattern matches within one line. Search for one of them, and set context.")
    workspace = call.workspace
    area = Area(workspace, path or ".", glob)
    other_scopes = in_background(area.other_scopes)
    commands = [LIST_FILES]
    if pattern:
        options = ["--files-with-matches"] if files_only else ["--line-number", "--column"]
        options += ["--ignore-case"] if ignore_case else []
        readings = _readings(restore_in_pattern(call.store.redactor, pattern))
        commands = [[*GREP, "-I", *options, *reading] for reading in readings]

    capture = call.capture(mime_type=LISTING)
    count, problem = 0, None
    for command in commands:
        search = partial(_run_git, command, area, capture, call)
        try:
            count = search(area.main_scope)
        except _BadPattern as error:
            problem = error
            continue
        if count == 0 and area.is_ignored():  # it was asked for by name, so the ignore rules give way
            count = search(area.main_scope._replace(obeys_ignore_rules=False))
        else:
            count += sum(map(search, other_scopes()))
        if count:
            break

    lists_lines = bool(pattern) and not files_only
    title = plural(count, "matching line" if lists_lines else "file")
    if area.folder != workspace.root:
        title += f" in {area.folder}"
    if problem and not count:
        title += f" as plain text. It is no regex: {problem}"
    if denied := workspace.permissions.denied("read"):  # said whatever was found, or it would give matches away
        title += f" (the user's deny rules leave out {one_line(', '.join(denied), _LONGEST_RULE_LIST)})"
    if lists_lines and count:
        return grouped(capture.finish(), title, area.folder, context, call)
    return ToolResponse(capture.finish(), title)


def _readings(pattern: str) -> Iterator[list[str]]:
    """Yield git's arguments for each thing that the pattern may mean. The next is tried if one finds nothing."""
    as_text = ["--fixed-strings", "-e", pattern]
    if re.fullmatch(r"[\w ]+", pattern):
        yield as_text
        return
    for regex in dict.fromkeys([pattern, pattern.replace(r"\|", "|")]):  # plain grep writes "or" with a backslash
        # With this, $ also matches before a Windows line ending.
        yield ["--perl-regexp", "-e", f"(*ANYCRLF){regex}" if "$" in regex else regex]
        if "|" in regex and re.search(r"\w\(", regex):  # as in `open(|close(`
            yield ["--perl-regexp", "-e", re.sub(r"(?<!\\)[()]", r"\\\g<0>", regex)]
    if re.search(r"[()\[\]{}+*?$^]|\\$", pattern):
        yield as_text


def _run_git(command: list[str], area: Area, capture: Capture, call: ToolContext, scope: Scope) -> int:
    """Run git, write its output to `capture`, and return the number of lines."""
    ignoring = ["--exclude-standard"] if scope.obeys_ignore_rules else []
    git = start_git(scope.folder, *command, *ignoring, "--", *scope.pathspecs)
    stdout, stderr = git.stdout, git.stderr
    assert stdout and stderr
    timer = threading.Timer(_TIMEOUT, git.kill)
    # Errors are read on another thread, or git could block on a full pipe.
    errors = bytearray()
    error_reader = threading.Thread(target=lambda: errors.extend(stderr.read()), daemon=True)
    line_filter = _LineFilter(area, scope, call.workspace.permissions)
    count = 0

    with git, call.cancel.on_cancel(git.kill):
        timer.start()
        error_reader.start()
        try:
            while block := stdout.read(BLOCK):
                block += stdout.readline(BLOCK)  # the rest of its last line
                block = line_filter.apply(block)
                count += block.count(b"\n")
                # Such a line does not look like a secret, until its whole file has been seen.
                paths = {os.path.join(area.folder, os.fsdecode(path)) for path in re.findall(_BASE64_LINE, block)}
                call.store.redactor.learn_from_files(others=paths)
                capture.write(block)
        except BaseException:
            git.kill()
            raise
        finally:
            timer.cancel()
            error_reader.join()

    call.cancel.check()
    if git.returncode < 0:  # it was killed
        raise ToolError(f"The search took over {_TIMEOUT} s. Narrow it, or simplify the pattern.")
    if git.returncode > 1:  # 1 only means that nothing matched
        reason = decode(bytes(errors)).removeprefix("fatal: ")
        if reason.startswith("-e option"):
            raise _BadPattern(one_line(reason.rpartition("': ")[2]))
        raise ToolError(f"The search failed: {one_line(reason, 300)}")
    return count


class _LineFilter:
    """Takes out of git's output the files that a `read:` rule denies or the glob excludes, and names links."""

    def __init__(self, area: Area, scope: Scope, permissions: Permissions) -> None:
        self._area = area
        self._scope = scope
        self._permissions = permissions
        self._has_work = bool(permissions.denied("read") or scope.link)
        self._is_dropped = lru_cache(self._names_unwanted_file)
        self._is_in_mid_line = False  # a very long line comes in several blocks
        self._drops_line = False

    def apply(self, block: bytes) -> bytes:
        if not self._has_work:
            return block
        kept = []
        for line in BytesIO(block):
            if not self._is_in_mid_line:
                self._drops_line = any(map(self._is_dropped, _possible_paths(line[:_LONGEST_PATH])))
                quote = b'"' if line.startswith(b'"') else b""
                line = quote + os.fsencode(self._scope.link) + line.removeprefix(quote)
            self._is_in_mid_line = not line.endswith(b"\n")
            if not self._drops_line:
                kept.append(line)
        return b"".join(kept)

    def _names_unwanted_file(self, name: bytes) -> bool:
        real = os.path.join(self._scope.folder, os.fsdecode(name))
        shown = self._scope.link + os.fsdecode(name)
        paths = {real, os.path.join(self._area.folder, shown)}
        is_denied = any(self._permissions.denial_of(Action("read", path)) for path in paths)
        is_excluded = bool(self._scope.link) and not self._area.glob_matches(shown)
        return (is_denied or is_excluded) and os.path.lexists(real)


def _possible_paths(line: bytes) -> list[bytes]:
    """Return each start of a line of git's output that could be its path, since a path can hold `:1:` too."""
    if quoted := re.match(_QUOTED_PATH, line):
        return [quoted[1].decode("unicode_escape").encode("latin-1")]
    return [line[: end.start()] for end in re.finditer(_END_OF_PATH, line)]
