"""Telling whether a change has broken a file's syntax."""

import warnings
from collections.abc import Callable
from typing import NamedTuple
lazy import ast
lazy import json
lazy import tomllib

from praisonctx.messages import Json
from praisonctx.source.languages import LARGEST_PARSED, Language, language_of, suffix_of
from praisonctx.text import decode, one_line

_BROKEN: Json = {"any": [{"kind": "ERROR"}, {"regex": "^$"}]}  # an empty node marks what is missing
_SHOWN_WIDTH = 120
# Macros in C and new features of CSS often defeat the parser, so a new file of these kinds is not judged.
_OFTEN_UNPARSED = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".hh", ".css")
_JSON_WITH_COMMENTS = ("tsconfig", "jsconfig", "devcontainer", ".vscode/", ".eslintrc")


class Fault(NamedTuple):
    line: int
    problem: str


def new_fault(name: str, old: bytes | None, new: bytes, redact: Callable[[bytes], bytes]) -> str:
    """Return a sentence on the syntax error that a change has brought into a file, if it has."""
    if len(new) > LARGEST_PARSED or (not old and suffix_of(name) in _OFTEN_UNPARSED):
        return ""
    faults = _faults(name, new)
    if not faults:
        return ""
    lines, old_lines = decode(new).split("\n"), decode(old or b"").split("\n")
    known = _faults(name, old) if old else []
    known_lines = {_line_at(old_lines, fault.line) for fault in known}
    fresh = [fault for fault in faults if _line_at(lines, fault.line) not in known_lines]
    is_certain = suffix_of(name) in _EXACT_PARSERS  # tree-sitter's grammars lag behind their languages
    if len(faults) <= len(known) and not (fresh and is_certain):
        return ""
    line, problem = (fresh or faults)[0]
    shown = one_line(_line_at(decode(redact(new)).split("\n"), line), _SHOWN_WIDTH)
    return f"{'Syntax' if is_certain else 'Possible syntax'} error at line {line} ({problem}): {shown}"


def _line_at(lines: list[str], number: int) -> str:
    return "".join(lines[number - 1 : number])


def _faults(name: str, content: bytes) -> list[Fault]:
    suffix, language = suffix_of(name), language_of(name)
    if suffix == ".json" and any(word in name for word in _JSON_WITH_COMMENTS):
        return []
    if suffix in _EXACT_PARSERS:
        return _faults_by(_EXACT_PARSERS[suffix], content)
    if language is None or language.name == "markdown" or (language.name == "yaml" and b"{{" in content):
        return []
    if language.name in ("javascript", "tsx"):  # the parser wrongly refuses a bare & in JSX
        content = content.replace(b"&", b"|")
    return _faults_in_tree(language, decode(content))


def _faults_by(parse: Callable[[bytes], object], content: bytes) -> list[Fault]:
    try:
        parse(content)
    except (SyntaxError, json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        return [Fault(error.lineno or 1, error.msg)]
    except ValueError, RecursionError, MemoryError:  # another encoding, or nested too deeply to tell
        pass
    return []


def _faults_in_tree(language: Language, text: str) -> list[Fault]:
    faults = []
    for node in language.parse(text).find_all(**_BROKEN):
        span = node.range()
        line, last = span.start.line + 1, span.end.line + 1
        if node.kind() == "ERROR":
            faults.append(Fault(line, "cannot be parsed" if last == line else f"cannot be parsed, up to line {last}"))
        elif not node.is_named() or node.kind().endswith("identifier"):
            faults.append(Fault(line, f"missing {node.kind()}"))
    return faults


def _parse_python(content: bytes) -> None:
    with warnings.catch_warnings(action="ignore"):
        ast.parse(content)


def _parse_json(content: bytes) -> None:
    if content.strip():
        json.loads(content)


def _parse_toml(content: bytes) -> None:
    tomllib.loads(content.decode("utf-8-sig"))


# These say more than tree-sitter does, which also lets a wrong indent pass.
_EXACT_PARSERS = {
    ".py": _parse_python,
    ".pyi": _parse_python,
    ".json": _parse_json,
    ".ipynb": _parse_json,
    ".toml": _parse_toml,
}
