"""Deciding when two calls, or two results, are the same but for what differs by chance."""

import json
import re
from typing import Any

from blake3 import blake3

from praisonctx.artifacts.json_values import json_pieces
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.messages import Json
from praisonctx.text import decode, encode
from praisonctx.tools.tool import ToolContext

_SAMPLE = 16 * 1024  # how much of each end of a long result is compared
_SAMPLED_LINES = 100

# Giving a call more time does not make it another call.
_TIME_LIMIT_ARGUMENT = r"(?i)time_?(?:out|limit)"
_NUMBER = r"\d[\d.]*\w{0,2}"
_QUOTED = r"""(?P<quoted>'[^']*'|"[^"]*")"""
_NOT_PART_OF_A_COMMAND = (
    rf"(?<![\w./-])timeout(?: -[ks] \S+| -\S+)* {_NUMBER} "  # timeout 60 make
    rf"|(?i: --?[\w-]*(?:timeout|max-time)[= ]|\b\w*TIMEOUT\w*=){_NUMBER}"  # pytest --timeout=60
    rf"|(?<=curl)(?P<options>(?: -\w+)*?) -m {_NUMBER}"
    r"| +# [^\n]*\Z"  # a comment, such as "# attempt 3"
)

# What differs between two runs of a command that otherwise give the same result.
_TIMES = (
    r"\d(?:"  # the shared first digit makes the search faster
    r"[\d.]*+ ?(?:[nmµu]?s|secs?|seconds?|mins?)\b"  # 12.5 ms
    r"|\d{0,3}m[\d.]+s"  # 1m30.5s
    r"|\d?:\d\d:\d\d(?:[.,]\d+)?"  # 12:34:56.789
    r"|\d{9,}+(?:\.\d+)?"  # a Unix time
    r")"
    r"|(?:[Ee]lapsed|[Dd]uration|took|[Tt]ime)\w{0,8}\W{1,3}\d[\d.]*"  # duration_ms: 12.5
)
_IDS = (
    r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"  # a UUID
    r"|(?:artifact |0x)[0-9a-f]{6,}|job-\d+"
    r"|\btmp[._-]?\w{6,}|\bpytest-\d+"
    r"|(?i:request|trace|correlation|span)[_ -]?(?i:id)\W{1,4}[\w-]+"
    r"|\b(?i:p?pid|process|worker|thread|goroutine|child|seed|port)(?: id)?[\"']?[ :=#-]{1,3}\d+"
    r"|\[\d+\]:|==\d+==|\(node:\d+\)|(?<=: ) *\d+ (?=Seg|Abort|Kill)"  # as syslog, sanitisers, Node and bash give a pid
    r"|(?<=localhost|127\.0\.0\.1):\d{5}"  # a port that the system chose
)
_TEMPORARY_PATH = r"/(?:tmp|[Tt]emp|var/folders)/[^\s'\":,)]*"
_RANDOM_NAME = r"(?<![^\W_])(?:(?=[a-z]*[A-Z\d])[A-Za-z\d]{6,}|\d{3,})(?![^\W_])"
# In a failure, a number of this size is taken for a process id, unless its line counts or compares something.
_LIKE_A_PID = r"(?<![\w.,-])[1-9]\d{3,6}(?![\w,-]|\.\d)"
_COUNTS_OR_COMPARES = (
    r"(?i)\d (?:passed|failed|passing|failing|remaining|left|pending|of \d|[a-z]{3,}s\b)"
    r"|\d%|\d/\d|assert|expect|actual|\bgot\b|received"
)


def call_key(tool_name: str, arguments: Json) -> bytes:
    """Return a hash of a call that leaves out its time limits."""
    kept = {name: value for name, value in arguments.items() if not re.match(_TIME_LIMIT_ARGUMENT, name)}
    if isinstance(kept.get("command"), str):
        kept["command"] = re.sub(f"{_QUOTED}|{_NOT_PART_OF_A_COMMAND}", r"\g<quoted>\g<options>", kept["command"])
    return digest(json.dumps([tool_name, kept], sort_keys=True, default=str))


class DistinctResults:
    """Numbers the results of one call, and gives the same number to those that differ only by chance."""

    def __init__(self) -> None:
        # Most calls are made once, so the slow search for chance waits until there is a second result.
        self._first: tuple[str, bool] | None = None
        self._numbers: dict[bytes, int] = {}

    def number_of(self, output: str, failed: bool) -> int:
        if self._first is None and not self._numbers:
            self._first = (output, failed)
            return 0
        if self._first is not None:
            self._numbers[digest(_without_chance(*self._first))] = 0
            self._first = None
        return self._numbers.setdefault(digest(_without_chance(output, failed)), len(self._numbers))


def _without_chance(text: str, failed: bool) -> str:
    """Return a result without its times and ids."""
    text = re.sub(_TEMPORARY_PATH, lambda path: re.sub(_RANDOM_NAME, "", path[0]), text)
    text = re.sub(_TIMES, "", re.sub(_IDS, "", text))
    if not failed:
        return text
    lines = text.split("\n")
    return "\n".join(line if re.search(_COUNTS_OR_COMPARES, line) else re.sub(_LIKE_A_PID, "", line) for line in lines)


def digest(text: str) -> bytes:
    return blake3(encode(text)).digest(16)


def sample_of_output(result: Any, context: ToolContext) -> str:
    """Return a sample of a tool's result. For an artifact, it is taken from the stored content."""
    if not isinstance(result, ArtifactRef):
        return sample_of(result)
    with context.store.open(result) as file:
        head = file.read(0, _SAMPLE)
        tail = file.read(max(file.size - _SAMPLE, 0), file.size)
        return _ends(decode(head), decode(tail), file.count)


def sample_of(result: Any) -> str:
    """Return enough of a result to tell it from another. For a long text, that is its line count and its two ends."""
    if isinstance(result, bytes | bytearray):
        return blake3(result).hexdigest()
    text = result if isinstance(result, str) else _start_as_json(result)
    if len(text) <= 3 * _SAMPLE:  # above the size of a sample, so that sampling one again changes nothing
        return str(text)
    return _ends(text[:_SAMPLE], text[-_SAMPLE:], text.count("\n"))


def _ends(head: str, tail: str, line_count: int) -> str:
    """Join a text's ends. They are cut to a number of lines, since a longer id would move a cut by bytes."""
    first = head.split("\n")[:_SAMPLED_LINES]
    last = tail.split("\n")[-_SAMPLED_LINES:]
    return "\n".join([f"{line_count} lines", *first, *last])


def _start_as_json(value: Any) -> str:
    text = ""
    for piece in json_pieces(value):
        text += piece
        if len(text) > _SAMPLE:
            break
    return text
