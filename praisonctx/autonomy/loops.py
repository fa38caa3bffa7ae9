"""Noticing that the model is going round in circles."""

from __future__ import annotations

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
from praisonctx.errors import ToolError
from praisonctx.events import Notice
from praisonctx.messages import Json
from praisonctx.text import decode, encode, one_line
from praisonctx.tools.tool import CallNext, ToolContext, ToolRequest, ToolResponse

WAITING_BUDGET = 30 * 60  # seconds in one prompt
_REPEATS_WITH_EFFECT = 4  # times the threshold, for a call that gives the same result but changes files
_SAMPLE = 16 * 1024
_WAITS = r"(?i)(?<![a-z])(?:sleep|wait|poll|watch)"
_NOISE = (
    r"\d(?:[\d.]*+ ?(?:[nmµu]?s|secs?|seconds?|mins?)\b|\d{0,3}m[\d.]+s|\d?:\d\d:\d\d(?:[.,]\d+)?|\d{9,}+(?:\.\d+)?)"
    r"|(?:artifact |0x)[0-9a-f]{6,}|job-\d+"
    r"|(?:elapsed|duration|took|time)\w{0,8}\W{1,3}\d[\d.]*"
)


class DoomLoopTracker:
    """Counts how often a call has given the same result since anything new was seen or changed."""

    def __init__(self, threshold: int = 3) -> None:
        self.threshold = threshold
        self.repeats = 0
        self.progressed = False  # whether the latest call and result were new
        self._seen: set[bytes] = set()
        self._since_progress: Counter[bytes] = Counter()
        self._with_effect: Counter[bytes] = Counter()

    def record(self, tool_name: str, arguments: Json, result: Any = "", changed: bool = False) -> int:
        """How often this has now happened without progress."""
        call = json.dumps([tool_name, arguments], sort_keys=True, default=str)
        key = blake3(encode(call + re.sub(_NOISE, "", _sample(result)))).digest(16)
        self.progressed = key not in self._seen
        if self.progressed:
            self._seen.add(key)
            self._since_progress.clear()
            self._with_effect.clear()
        elif changed:
            self._with_effect[key] += 1
            if self._with_effect[key] < self.threshold * (_REPEATS_WITH_EFFECT - 1):
                self._since_progress.clear()
        self._since_progress[key] += 1
        self.repeats = self._since_progress[key]
        return self.repeats

    def is_doom_loop(self) -> bool:
        return self.repeats >= self.threshold

    def reset(self) -> None:
        self.repeats = 0
        self._since_progress.clear()
        self._with_effect.clear()


class LoopGuard:
    """Middleware that nudges one repeat before the limit, and sets `stuck` at it.

    A tool that is not idempotent may repeat `threshold` times, and one that is, `lenience` times as often.
    """

    def __init__(self, threshold: int, lenience: int, revision: Callable[[], int]) -> None:
        self.tracker = DoomLoopTracker(threshold)
        self.stuck = ""
        self._lenience, self._revision = lenience, revision
        self._waited = 0.0
        self._nudged = False
        self._lock = threading.Lock()

    def forgive(self) -> None:
        self.stuck, self._waited = "", 0
        self.tracker.reset()

    def __call__(self, request: ToolRequest, call_next: CallNext) -> ToolResponse:
        if self.stuck:
            raise ToolError("Not run, since the calls before it went round in circles.")
        arguments = dict(request.arguments)
        began, revision = time.monotonic(), self._revision()
        response = call_next(request)
        if self._was_waiting(request, time.monotonic() - began):
            return response
        limit = self.tracker.threshold * (self._lenience if request.tool and request.tool.idempotent else 1)
        result = response.header + _raw(response.result, request.context)
        with self._lock:
            repeats = self.tracker.record(request.tool_name, arguments, result, self._revision() != revision)
            if repeats < max(limit - 1, 2):
                if self._nudged and self.tracker.progressed:
                    self._nudged = False
                    request.context.emit(Notice("recovery", "The model took another way."))
                return response
            what = f"{request.tool_name}({one_line(', '.join(map(str, arguments.values())), 60)})"
            message = f"{what} gave the same result {repeats} times, with nothing new in between."
            if repeats >= limit:
                self.stuck = message
                request.context.emit(Notice("loop", message))
                return response
            self._nudged = True
            request.context.emit(Notice("loop_warning", message))
        return replace(response, header=f"{prompts.REPEATED_CALL.format(repeats=repeats)}\n{response.header}".rstrip())

    def _was_waiting(self, request: ToolRequest, seconds: float) -> bool:
        if seconds < 0.1 or not re.search(_WAITS, f"{request.tool_name} {request.arguments}"):
            return False
        self._waited += seconds
        return self._waited < WAITING_BUDGET


def _raw(result: Any, context: ToolContext) -> str:
    if not isinstance(result, ArtifactRef):
        return _sample(result)
    with context.store.open(result) as file:
        return f"{file.count}{decode(file.read(0, _SAMPLE) + file.read(max(file.size - _SAMPLE, 0), file.size))}"


def _sample(result: Any) -> str:
    """The two ends of a long result tell it from another."""
    if isinstance(result, bytes | bytearray):
        return blake3(result).hexdigest()
    if not isinstance(result, str):
        text = ""
        for piece in json_pieces(result):
            if len(text := text + piece) > _SAMPLE:
                break
        result = text
    if len(result) <= 3 * _SAMPLE:
        return str(result)
    return f"{result.count(chr(10))}{result[:_SAMPLE]}{result[-_SAMPLE:]}"
