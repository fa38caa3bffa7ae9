"""Noticing that the model is going round in circles."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from praisonctx import prompts
from praisonctx.autonomy.purposes import asks_for_repeats, measures, was_waiting
from praisonctx.autonomy.sameness import DistinctResults, call_key, digest, sample_of, sample_of_output
from praisonctx.config.defaults import Defaults
from praisonctx.errors import ToolError
from praisonctx.events import Notice
from praisonctx.messages import Json
from praisonctx.text import one_line
from praisonctx.tools.tool import CallNext, ToolRequest, ToolResponse

WAITING_BUDGET = 30 * 60  # seconds in one prompt
_EXCUSE_FACTOR = 3  # a repeat with a reason is progress until it has come this many times the threshold

type _Key = tuple[bytes, int]  # a call, and the number of one of its results


@dataclass
class _History:
    """What one call has given since files last changed."""

    outputs: set[bytes] = field(default_factory=set)  # exactly
    results: list[int] = field(default_factory=list)  # by their numbers, and none twice in a row
    outcomes: set[bool] = field(default_factory=set)  # whether it failed

    def add(self, output: bytes, result: int, failed: bool) -> None:
        self.outputs.add(output)
        self.outcomes.add(failed)
        if self.results[-1:] != [result]:
            self.results.append(result)

    @property
    def varies(self) -> bool:
        """Whether it has both failed and succeeded, or has gone back to an earlier result, as a flaky test does."""
        return len(self.outcomes) > 1 or len(set(self.results)) < len(self.results)


class DoomLoopTracker:
    """Counts how often a call has given the same result since anything new was seen or changed."""

    def __init__(self, threshold: int = Defaults.doom_loop_threshold) -> None:
        self.threshold = threshold
        self.repeats = 0
        self.progressed = False  # whether the latest call and result were new
        self.expects_repeats = False  # whether the user has asked for something to be run again and again
        self._results: defaultdict[bytes, DistinctResults] = defaultdict(DistinctResults)  # by call
        self._seen: set[_Key] = set()
        self._since_progress: Counter[_Key] = Counter()  # how often each call and result has come since any progress
        self._excused: Counter[_Key] = Counter()  # how often each has come again with a reason
        self._histories: dict[bytes, _History] = {}
        self._calls_of_reply: set[bytes] | None = None

    def begin_reply(self) -> None:
        """Note that the calls from here on were written in one reply. Until this is called, each stands alone."""
        self._calls_of_reply = set()

    def record(
        self, tool_name: str, arguments: Json, result: Any = "", changed: bool = False, failed: bool = False
    ) -> int:
        """Note a call, and return how often it has now given this result without progress.

        `changed` says whether the call changed any files.
        """
        call = call_key(tool_name, arguments)
        output = sample_of(result)
        number = self._results[call].number_of(output, failed)
        key = (call, number)
        history = self._histories.setdefault(call, _History())
        exact = digest(output)
        has_new_numbers = exact not in history.outputs
        history.add(exact, number, failed)
        if changed:  # which explains any difference in what the other calls give next
            self._histories = {call: history}

        is_in_same_reply = self._was_in_this_reply(call)

        self.progressed = key not in self._seen
        if self.progressed:
            self._seen.add(key)
            self._since_progress.clear()
            self._excused.clear()
        elif (
            changed
            or is_in_same_reply
            or history.varies
            or (self.expects_repeats and "command" in arguments)
            or (has_new_numbers and measures(tool_name, arguments, output, failed))
        ):
            self._excuse(key)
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
        self._excused.clear()

    def _was_in_this_reply(self, call: bytes) -> bool:
        """Note a call, and return whether the model had written it already, before it could see the result."""
        if self._calls_of_reply is None:
            return False
        was_there = call in self._calls_of_reply
        self._calls_of_reply.add(call)
        return was_there

    def _excuse(self, key: _Key) -> None:
        """Count a repeat as progress, unless it has been excused too often."""
        self._excused[key] += 1
        if self._excused[key] < self.threshold * _EXCUSE_FACTOR:
            self._since_progress.clear()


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

    def hear(self, prompt: str) -> None:
        """Take note of the user's words, which may ask for repeats."""
        self.tracker.expects_repeats |= asks_for_repeats(prompt)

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
        if was_waiting(request.tool_name, arguments, seconds):
            self._seconds_waited += seconds
            if self._seconds_waited < WAITING_BUDGET:
                return response

        result = f"{_status_line(response)}\n{sample_of_output(response.result, request.context)}"
        with self._lock:
            changed = self._revision() != revision_before
            repeats = self.tracker.record(request.tool_name, arguments, result, changed, response.failed)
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


def _status_line(response: ToolResponse) -> str:
    """Return the header without our advice, which comes now and then and is no part of the result."""
    return response.header.replace(prompts.REPEATED_FAILURES, "").partition("\n")[0]


def _describe_repeats(tool_name: str, arguments: Json, repeats: int) -> str:
    values = ", ".join(str(value) for value in arguments.values())
    return f"{tool_name}({one_line(values, 60)}) gave the same result {repeats} times, with nothing new in between."
