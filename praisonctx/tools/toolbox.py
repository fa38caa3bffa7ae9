"""The one path that every call takes: record, redact and present, the given middleware, validate, run."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from praisonctx.cancel import in_parallel
from praisonctx.errors import Interrupted, LimitError, PraisonError, ToolError
from praisonctx.events import ToolFinished, ToolStarted
from praisonctx.messages import ToolCall
from praisonctx.tools.results import present
from praisonctx.tools.tool import CallNext, Middleware, Tool, ToolContext, ToolRequest, ToolResponse


class Toolbox:
    def __init__(
        self, tools: Iterable[Tool], middleware: Sequence[Middleware] = (), recorder: Middleware | None = None
    ) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self._call: CallNext = partial(_contained, self._invoke)
        for layer in reversed((*filter(None, [recorder]), present, *middleware)):
            self._call = partial(_contained, partial(_through, layer, self._call))

    def run(self, calls: Sequence[ToolCall], context_for: Callable[[ToolCall], ToolContext]) -> Iterator[ToolResponse]:
        """A response for each call, in order. Neighbours that only read run side by side."""
        for reads, group in groupby(
            calls, key=lambda call: call.name in self.tools and self.tools[call.name].effect == "read"
        ):
            work = [(call, context_for(call)) for call in group]
            jobs = [partial(self.run_one, call, context) for call, context in work]
            yield from in_parallel(jobs, work[0][1].cancel) if reads and len(jobs) > 1 else (job() for job in jobs)

    def run_one(self, call: ToolCall, context: ToolContext) -> ToolResponse:
        context.cancel.check()
        context.emit(ToolStarted(call.id, call.name, call.arguments))
        began = time.monotonic()
        response = self._call(
            ToolRequest(call.name, _copied(call.arguments), context, self.tools.get(call.name), call.problem)
        )
        stored = response.artifact
        finished = ToolFinished(call.id, call.name, response.result, response.failed, time.monotonic() - began)
        finished.diff = context.store.redactor.text(response.diff) if response.diff else ""
        if stored:
            finished.artifact, finished.size_bytes = stored.id, stored.size_bytes
        context.emit(finished)
        return response

    def _invoke(self, request: ToolRequest) -> Any:
        if request.problem:
            raise ToolError(request.problem)
        if not (tool := self.tools.get(request.tool_name)):
            raise ToolError(f"There is no tool {request.tool_name!r}. The tools are: {', '.join(self.tools)}.")
        return tool.signature.call(request.arguments, request.context)


def _through(layer: Middleware, call_next: CallNext, request: ToolRequest) -> Any:
    return layer(request, call_next)


def _contained(call: Callable[[ToolRequest], Any], request: ToolRequest) -> ToolResponse:
    """Whatever a tool or a hook returns or raises becomes a response, unless it ends the whole run."""
    try:
        value = call(request)
        if not isinstance(value, ToolResponse | str) and inspect.isawaitable(value):
            from praisonctx.tools.event_loop import EventLoop

            value = request.context.resources.get(EventLoop).wait(value, request.context.cancel)
    except (Interrupted, LimitError):
        raise
    except PraisonError as error:
        return ToolResponse(f"Error: {error}", failed=True)
    except Exception as error:
        return ToolResponse(f"Error: {type(error).__name__}: {error}", failed=True)
    return value if isinstance(value, ToolResponse) else ToolResponse(value)


def _copied(value: Any) -> Any:
    """A tool or a hook may change its arguments; the conversation must not change with them."""
    if isinstance(value, dict):
        return {name: _copied(item) for name, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value
