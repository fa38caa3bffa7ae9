"""Putting together the tool calls of a reply from the pieces in which they are streamed."""

import json
import os
from typing import Any

from praisonctx.messages import Json, ToolCall

CALL_ID_LENGTH = 9  # every provider accepts an id of nine letters and digits
_MAX_DEPTH = 100


class _PartialCall:
    """What has arrived of one call."""

    def __init__(self) -> None:
        self.id = ""
        self.name = ""
        self.arguments: list[str] = []
        self.opaque: Json = {}

    def is_ended_by(self, call_id: str, name: str) -> bool:
        """Return whether a piece with this id and name starts another call, although it has this call's index."""
        if not name or not self.name:
            return False
        if call_id and call_id != self.id:
            return True
        return self._has_whole_arguments()

    def finish(self, used_ids: set[str], cut_off: bool) -> ToolCall:
        """Return the finished call. If its arguments are unusable, its `problem` tells the model why."""
        call_id = _claim_id(self.id, used_ids)
        name = self.name or "unnamed"
        text = "".join(self.arguments).strip()
        if not text and not cut_off:
            text = "{}"
        try:
            return ToolCall(call_id, name, _parse_arguments(text), opaque=self.opaque)
        except (ValueError, RecursionError) as error:
            if cut_off:
                problem = "the output limit cut its arguments off. Do the same in smaller pieces"
            else:
                problem = f"its arguments were not valid JSON ({error}). Send it again"
            return ToolCall(call_id, name, {}, f"This call was not run: {problem}.", self.opaque)

    def _has_whole_arguments(self) -> bool:
        if not self.arguments or not self.arguments[-1].rstrip().endswith("}"):
            return False
        try:
            return isinstance(json.loads("".join(self.arguments)), dict)
        except ValueError, RecursionError:
            return False


class StreamedCalls:
    """Collects the tool calls of one reply."""

    def __init__(self) -> None:
        self.started: list[_PartialCall] = []
        self._latest_by_index: dict[Any, _PartialCall] = {}

    def add(self, piece: Json) -> int:
        """Add one item of a chunk's `tool_calls`, and return how many characters of arguments it held."""
        function = piece.get("function") or {}
        call_id = str(piece.get("id") or "")
        name = str(function.get("name") or "")
        index = piece.get("index")
        call = self._latest_by_index.get(index)
        if call is None or call.is_ended_by(call_id, name):  # some servers give every call the same index, or none
            call = _PartialCall()
            self._latest_by_index[index] = call
            self.started.append(call)
        call.id = call.id or call_id
        call.name = call.name or name
        for key in ("extra_content", "provider_specific_fields"):
            if piece.get(key):
                call.opaque[key] = piece[key]

        arguments = function.get("arguments")
        if arguments in (None, ""):
            return 0
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call.arguments.append(text)
        return len(text)

    def finish(self, used_ids: set[str], truncated: bool) -> tuple[ToolCall, ...]:
        """Return the finished calls. `truncated` says that the output limit ended the last of them."""
        calls = []
        for call in self.started:
            cut_off = truncated and call is self.started[-1]
            calls.append(call.finish(used_ids, cut_off))
        return tuple(calls)


def _claim_id(call_id: str, used_ids: set[str]) -> str:
    """Return `call_id`, or a random id if that one is missing or taken, and add the result to `used_ids`."""
    if not call_id or call_id in used_ids:
        call_id = os.urandom(CALL_ID_LENGTH).hex()[:CALL_ID_LENGTH]
    used_ids.add(call_id)
    return call_id


def _parse_arguments(text: str) -> Json:
    arguments = _parse_json(text)
    if isinstance(arguments, str):  # encoded twice
        arguments = _parse_json(arguments)
    if not isinstance(arguments, dict) or _is_too_deep(arguments):
        raise ValueError("expected one object, not too deeply nested")
    return arguments


def _parse_json(text: str) -> Any:
    """Parse JSON, allowing raw line breaks in strings but not NaN or Infinity."""
    return json.loads(text, strict=False, parse_constant=_refuse_constant)


def _refuse_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _is_too_deep(arguments: Json) -> bool:
    level: list[Any] = [arguments]
    for _ in range(_MAX_DEPTH):
        next_level = []
        for container in level:
            children = container.values() if isinstance(container, dict) else container
            next_level += [child for child in children if isinstance(child, dict | list)]
        if not next_level:
            return False
        level = next_level
    return True
