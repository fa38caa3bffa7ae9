"""Noticing that the model is going round in circles."""

import json
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from blake3 import blake3

from praisonctx import prompts
from praisonctx.artifacts.json_values import json_pieces
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.config.defaults import Defaults
from praisonctx.errors import ToolError
from praisonctx.events import Notice
from praisonctx.messages import Json
from praisonctx.text import decode, encode, one_line
from praisonctx.tools.tool import CallNext, ToolContext, ToolRequest, ToolResponse

WAITING_BUDGET = 30 * 60  # seconds in one prompt
_SHORTEST_WAIT = 0.1  # seconds
_WAITING_WORD = r"(?i)(?<![a-z])(?:sleep|wait|poll|watch)"
_FILE_CHANGE_FACTOR = 3  # a repeat that changes files is progress until it has come this many times the threshold
_SAMPLE = 16 * 1024  # how much of each end of a long result is compared

# What differs between two runs of a command that otherwise give the same result.
_NOISE = (
    r"\d(?:"  # the shared first digit makes the search faster
    r"[\d.]*+ ?(?:[nmµu]?s|secs?|seconds?|mins?)\b"  # 12.5 ms
    r"|\d{0,3}m[\d.]+s"  # 1m30.5s
    r"|\d?:\d\d:\d\d(?:[.,]\d+)?"  # 12:34:56.789
    r"|\d{9,}+(?:\.\d+)?"  # a Unix time
    r")"
    r"|(?:artifact |0x)[0-9a-f]{6,}"  # an artifact's id or a memory address
    r"|job-\d+"
    r"|(?:elapsed|duration|took|time)\w{0,8}\W{1,3}\d[\d.]*"  # duration_ms: 12.5
)


class DoomLoopTracker:
    """Counts how often a call has given the same result since anything new was seen or changed."""

    def __init__(self, threshold: int = Defaults.doom_loop_threshold) -> None:
        self.threshold = threshold
        self.repeats = 0
        self.progressed = False  # whether the latest call and result were new
        self._seen: set[bytes] = set()
        self._since_progress: Counter[bytes] = Counter()  # how often each call and result has come since any progress
        self._with_changes: Counter[bytes] = Counter()  # how often each has come again and changed files

    def record(self, tool_name: str, arguments: Json, result: Any = "", changed: bool = False) -> int:
        """Note a call, and return how often it has now given this result without progress.

        `changed` says whether the call changed any files.
        """
        key = _fingerprint(tool_name, arguments, result)
        self.progressed = key not in self._seen
        if self.progressed:
            self._seen.add(key)
            self._since_progress.clear()
            self._with_changes.clear()
        elif changed:
            self._with_changes[key] += 1
            if self._with_changes[key] < self.threshold * _FILE_CHANGE_FACTOR:
                self._since_progress.clear()
        self._since_progress[key] += 1
        self.repeats = self._since_progress[key]
        return self.repeats

    def is_doom_loop(self) -> bool:
        """Return whether the latest call has reached the threshold."""
        return self.repeats >= self.threshold

    def reset(self) -> None:
        """Start counting again. What has been seen still does not count as new."""
        self.repeats = 0
        self._since_progress.clear()
        self._with_changes.clear()


class LoopGuard:
    """Middleware that warns the model one repeat before the limit, and sets `stuck` at it.

    The limit is `threshold`, times `idempotent_factor` for an idempotent tool. `revision` returns a number that
    changes whenever a file does.
    """

    def __init__(self, threshold: int, idempotent_factor: int, revision: Callable[[], int]) -> None:
        self.tracker = DoomLoopTracker(threshold)
        self.stuck = ""  # a description of the loop, once the limit is reached
        self._idempotent_factor = idempotent_factor
        self._revision = revision
        self._seconds_waited = 0.0
        self._warned = False
        self._lock = threading.Lock()

    def forgive(self) -> None:
        """Let the model go on after a loop, and start counting again."""
        self.stuck = ""
        self._seconds_waited = 0
        self.tracker.reset()

    def __call__(self, request: ToolRequest, call_next: CallNext) -> ToolResponse:
        if self.stuck:
            raise ToolError("Not run, since the calls before it went round in circles.")
        arguments = dict(request.arguments)  # a copy, since later middleware may change them
        started = time.monotonic()
        revision_before = self._revision()
        response = call_next(request)
        seconds = time.monotonic() - started

        # Polling gives the same result many times on purpose.
        if _was_waiting(request, seconds):
            self._seconds_waited += seconds
            if self._seconds_waited < WAITING_BUDGET:
                return response

        result = response.header + _sample_of_output(response.result, request.context)
        with self._lock:
            changed = self._revision() != revision_before
            repeats = self.tracker.record(request.tool_name, arguments, result, changed)
            return self._react(request, arguments, response, repeats)

    def _react(self, request: ToolRequest, arguments: Json, response: ToolResponse, repeats: int) -> ToolResponse:
        """Report a recovery, a near loop or a loop. Return the response, with a warning for the model if one is due."""
        limit = self._limit_for(request)
        warn_at = max(limit - 1, 2)  # the first call is no repeat
        if repeats < warn_at:
            if self._warned and self.tracker.progressed:
                self._warned = False
                request.context.emit(Notice("recovery", "The model took another way."))
            return response

        message = _describe_repeats(request.tool_name, arguments, repeats)
        if repeats >= limit:
            self.stuck = message
            request.context.emit(Notice("loop", message))
            return response

        self._warned = True
        request.context.emit(Notice("loop_warning", message))
        warning = prompts.REPEATED_CALL.format(repeats=repeats)
        return replace(response, header=f"{warning}\n{response.header}".rstrip())

    def _limit_for(self, request: ToolRequest) -> int:
        if request.tool and request.tool.idempotent:
            return self.tracker.threshold * self._idempotent_factor
        return self.tracker.threshold


def _was_waiting(request: ToolRequest, seconds: float) -> bool:
    """Return whether the call both took some time and reads as if it was meant to."""
    if seconds < _SHORTEST_WAIT:
        return False
    return bool(re.search(_WAITING_WORD, f"{request.tool_name} {request.arguments}"))


def _describe_repeats(tool_name: str, arguments: Json, repeats: int) -> str:
    values = ", ".join(str(value) for value in arguments.values())
    return f"{tool_name}({one_line(values, 60)}) gave the same result {repeats} times, with nothing new in between."


def _fingerprint(tool_name: str, arguments: Json, result: Any) -> bytes:
    """Return a hash of a call and its result that leaves out times and ids."""
    call = json.dumps([tool_name, arguments], sort_keys=True, default=str)
    stable_result = re.sub(_NOISE, "", _sample(result))
    return blake3(encode(call + stable_result)).digest(16)


def _sample_of_output(result: Any, context: ToolContext) -> str:
    """Return a sample of a tool's result. For an artifact, it is taken from the stored content."""
    if not isinstance(result, ArtifactRef):
        return _sample(result)
    with context.store.open(result) as file:
        head = file.read(0, _SAMPLE)
        tail = file.read(max(file.size - _SAMPLE, 0), file.size)
        return f"{file.count}{decode(head + tail)}"


def _sample(result: Any) -> str:
    """Return enough of a result to tell it from another. For a long text, that is its line count and its two ends."""
    if isinstance(result, bytes | bytearray):
        return blake3(result).hexdigest()
    text = result if isinstance(result, str) else _start_as_json(result)
    if len(text) <= 3 * _SAMPLE:  # above the size of a sample, so that sampling one again changes nothing
        return str(text)
    line_count = text.count("\n")
    return f"{line_count}{text[:_SAMPLE]}{text[-_SAMPLE:]}"


def _start_as_json(value: Any) -> str:
    text = ""
    for piece in json_pieces(value):
        text += piece
        if len(text) > _SAMPLE:
            break
    return text
