"""What deny rules cover. They reach further than allow rules, since a miss here lets an action through unasked."""

import glob
import os
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase, translate
from pathlib import Path

from praisonctx.config.rules import COMMAND_KINDS, Kind
from praisonctx.workspace import hosts
lazy from praisonctx.workspace.wrappers import commands_run_by

_PATH_WILDCARD = r"(\*\*/|\*+|\?|\[!?+\]?+[^\]/]*\])"
_PATH_FLAGS = re.DOTALL | (re.IGNORECASE if sys.platform == "darwin" else 0)  # a Mac's disk ignores case


class Denials:
    """Some deny rules, ready to match. `folders` are the workspace and then the added folders."""

    def __init__(self, rules: Sequence[str], folders: Sequence[Path]) -> None:
        self._root = str(folders[0])
        self.rules = rules
        self._paths = {
            kind: [(rule, _path_regex(pattern, folders)) for rule, pattern in self._of_kinds(kind)]
            for kind in ("read", "edit")
        }

    def rule_against(self, kind: Kind, subject: str) -> str | None:
        """Return the first rule that covers an action, if any does."""
        if kind == "read":
            return self._against_path(subject, self._paths["read"])
        if kind == "edit":  # what may not be read may not be written either
            return self._against_path(subject, self._paths["edit"] + self._paths["read"])
        if kind in COMMAND_KINDS:
            return self._against_command(subject)
        if kind == "tool":
            return self._against_tool(subject)
        return self._against_host(subject, ("fetch", "net") if kind == "fetch" else ("net",))

    def _of_kinds(self, *kinds: str) -> list[tuple[str, str]]:
        """Return each rule of these kinds with its pattern."""
        return [(rule, rule.partition(":")[2]) for rule in self.rules if rule.partition(":")[0] in kinds]

    def _against_path(self, subject: str, rules: list[tuple[str, re.Pattern[str]]]) -> str | None:
        if not rules:
            return None
        path = os.path.normpath(os.path.join(self._root, subject))
        return next((rule for rule, regex in rules if regex.match(path)), None)

    def _against_command(self, line: str) -> str | None:
        rules = self._of_kinds(*COMMAND_KINDS)
        if not rules:
            return None
        commands = {" ".join(words) for words in commands_run_by(line)}
        return next((rule for rule, pattern in rules if _covers_line(pattern, line, commands)), None)

    def _against_tool(self, name: str) -> str | None:
        names = [name, *name.split("/", 1)]  # an MCP tool is covered by its server's name and by its own
        for rule, pattern in self._of_kinds("tool"):
            if any(fnmatchcase(form, pattern) for form in names):
                return rule
        return None

    def _against_host(self, subject: str, kinds: tuple[Kind, ...]) -> str | None:
        for rule, pattern in self._of_kinds(*kinds):
            if hosts.matches(pattern, hosts.endpoint_of(subject)):
                return rule
        return None


def _covers_line(pattern: str, line: str, commands: set[str]) -> bool:
    """Return whether a pattern covers one of a line's commands, with any further arguments or with none."""
    spans_commands = re.search(r"[;&|<>]", pattern)  # as `curl * | sh` does
    if spans_commands and fnmatchcase(f" {' '.join(line.split())} ", f"* {pattern} *"):
        return True
    with suppress(ValueError):  # a quote is not closed
        pattern = " ".join(shlex.split(pattern))
    start = pattern.removesuffix(" *").removeprefix("./")
    return any(fnmatchcase(f"{command.removeprefix('./')} ", f"{start} *") for command in commands)


def _path_regex(pattern: str, folders: Sequence[Path]) -> re.Pattern[str]:
    """Return a regex that matches the start of each absolute path that the pattern covers."""
    pattern = os.path.expanduser(pattern)
    is_bare_name = "/" not in pattern.rstrip("/") and pattern.rstrip("/") not in ("", ".", "..")
    pattern = re.sub(r"/\*\*/?$", "/", pattern)  # a folder covers what it holds anyway
    at_any_depth = is_bare_name or pattern.startswith("**/")
    fixed, rest = _split_at_wildcard(pattern.removeprefix("**/"), at_any_depth)
    choices = []
    for folder in folders if at_any_depth else folders[:1]:
        start = os.path.normpath(folder / fixed)
        # A bare name's `*` stays within the name. In a path it also crosses folders, as in an allow rule.
        star = "[^/]*" if is_bare_name else ".*"
        below = "/" + _translated(rest, star) if rest else ""
        depth = "(?:/.*)?" if at_any_depth else ""
        for spelling in {start, os.path.realpath(start)}:
            choices.append(re.escape(spelling.rstrip("/")) + depth + below)
        choices += [re.escape(target.rstrip("/")) for target in _link_targets(start, rest)]
    return re.compile(f"(?:{'|'.join(choices)})(?:/|\\Z)", _PATH_FLAGS)


def _split_at_wildcard(pattern: str, at_any_depth: bool) -> tuple[str, str]:
    """Return the folders before the first part that can vary, and the rest."""
    parts = Path(pattern).parts
    varying = [at for at, part in enumerate(parts) if at_any_depth or glob.has_magic(part)]
    first = varying[0] if varying else len(parts)
    return str(Path(*parts[:first])), "/".join(parts[first:])


def _link_targets(start: str, rest: str) -> list[str]:
    """Return where the nearest matches lead, if they are links, since the same content is found there."""
    found = glob.glob(os.path.join(glob.escape(start), rest), include_hidden=True) if rest else []
    return [os.path.realpath(path) for path in found if os.path.realpath(path) != path]


def _translated(pattern: str, star: str) -> str:
    """Return the regex for a pattern's text, with `star` for each `*`."""
    regex = ""
    for at, piece in enumerate(re.split(_PATH_WILDCARD, pattern)):
        is_wildcard = at % 2 == 1
        if not is_wildcard:
            regex += re.escape(piece)
        elif piece == "**/":
            regex += "(?:.*/)?"
        elif piece.startswith("*"):
            regex += star
        elif piece == "?":
            regex += "[^/]"
        else:  # a set of characters, or a name with brackets such as a web framework's `[id]`
            regex += f"(?:{re.escape(piece)}|{_character_set(piece)})"
    return regex


def _character_set(piece: str) -> str:
    # fnmatch knows the odd cases, such as a range that runs backwards, but anchors what it returns.
    return re.sub(r"\\[Zz]$", "", translate(piece))
