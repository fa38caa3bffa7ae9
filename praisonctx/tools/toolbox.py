"""The one path that every call takes: through layers of middleware, and then to its tool."""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from praisonctx.cancel import CancelToken, in_parallel
from praisonctx.errors import Interrupted, LimitError, PraisonError, ToolError
from praisonctx.events import ToolFinished, ToolStarted
from praisonctx.messages import ToolCall
from praisonctx.redaction.restoring import restore_in_json
from praisonctx.tools.event_loop import EventLoop
from praisonctx.tools.habits import as_meant
from praisonctx.tools.menus import offered, picked
from praisonctx.tools.results import present
from praisonctx.tools.tool import CallNext, Middleware, Tool, ToolContext, ToolRequest, ToolResponse, with_changes
from praisonctx.workspace.permissions import Action


class Toolbox:
    """Runs calls to some tools. `recorder` sees each result as the model will, and `middleware` sees it raw."""

    def __init__(
        self,
        tools: Iterable[Tool],
        event_loop: EventLoop,
        middleware: Sequence[Middleware] = (),
        recorder: Middleware | None = None,
    ) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._event_loop = event_loop
        self._layers: list[Middleware] = [present, *middleware]  # from the outside in
        if recorder:
            self._layers.insert(0, recorder)

    def meant(self, call: ToolCall) -> ToolCall:
        """Return the model's call as its tool takes it, which is how hooks, rules and events see it."""
        return as_meant(picked(call, self._tools), self._tools)

    def run(self, calls: Sequence[ToolCall], context_for: Callable[[ToolCall], ToolContext]) -> Iterator[ToolResponse]:
        """Yield a response for each call, in order. Neighbours that only read run side by side."""
        for only_reads, neighbours in groupby(calls, key=self._only_reads):
            group = list(neighbours)
            contexts = [context_for(call) for call in group]
            if only_reads and len(group) > 1:
                jobs = [partial(self.run_one, call, context) for call, context in zip(group, contexts, strict=True)]
                yield from in_parallel(jobs, contexts[0].cancel)
            else:
                yield from map(self.run_one, group, contexts, strict=True)

    def run_one(self, call: ToolCall, context: ToolContext) -> ToolResponse:
        context.cancel.check()
        context.emit(ToolStarted(call.id, call.name, call.arguments))
        began = time.monotonic()
        request = ToolRequest(call.name, _copied(call.arguments), context, self._tools.get(call.name), call.problem)
        response = self._run_layer(0, request)
        finished = ToolFinished(call.id, call.name, response.result, response.failed, time.monotonic() - began)
        if response.diff:
            finished.diff = context.store.redactor.text(response.diff)
        if response.artifact:
            finished.artifact = response.artifact.id
            finished.size_bytes = response.artifact.size_bytes
        context.emit(finished)
        return response

    def _only_reads(self, call: ToolCall) -> bool:
        return call.name in self._tools and self._tools[call.name].effect == "read"

    def _run_layer(self, depth: int, request: ToolRequest) -> ToolResponse:
        """Call the layer at `depth`, or below the last one the tool.

        Whatever it returns or raises becomes a response, unless it ends the whole run.
        """
        try:
            if depth < len(self._layers):
                value = self._layers[depth](request, partial(self._call_next, depth + 1))
            else:
                value = self._invoke(request)
            value = self._awaited(value, request.context.cancel)
        except Interrupted, LimitError:
            raise
        except PraisonError as error:
            return ToolResponse(f"Error: {error}", failed=True)
        except Exception as error:
            return ToolResponse(f"Error: {type(error).__name__}: {error}", failed=True)
        return value if isinstance(value, ToolResponse) else ToolResponse(value)

    def _call_next(self, depth: int, request: ToolRequest) -> Any:
        if not self._event_loop.is_current():
            return self._run_layer(depth, request)
        # The caller is an async hook. The layers below it may need the event loop, so they must not block it.
        work = partial(self._run_below_async_hook, depth, request)
        if self._event_loop.can_suspend():
            return self._event_loop.suspend_for(work)
        return self._event_loop.schedule(work)

    def _run_below_async_hook(self, depth: int, request: ToolRequest, hook_gave_up: CancelToken) -> ToolResponse:
        """Run a layer with a token of its own, so that a hook's timeout stops this call and not the whole prompt."""
        context, cancel = request.context, CancelToken()
        inner = copy(request)
        inner.context = replace(context, cancel=cancel)
        try:
            with context.cancel.on_cancel(cancel.cancel), hook_gave_up.on_cancel(cancel.cancel):
                return self._run_layer(depth, inner)
        finally:
            if not hook_gave_up.cancelled:  # what was done to the copies holds for the originals
                vars(request).update(vars(inner), context=context)
                if cancel.cancelled:
                    context.cancel.cancel()

    def _invoke(self, request: ToolRequest) -> Any:
        if request.problem:
            raise ToolError(request.problem)
        tool = self._tools.get(request.tool_name)
        if tool is None:
            names = ", ".join(schema["name"] for schema in offered(self._tools))
            raise ToolError(f"There is no tool {request.tool_name!r}. The tools are: {names}.")
        workspace = request.context.workspace
        arguments = request.arguments
        if not tool.is_ours:
            arguments = restore_in_json(request.context.store.redactor, arguments, only_reads=tool.effect == "read")
        if tool.needs_approval and workspace.mode in ("ask", "read-only"):
            workspace.approve(Action("tool", tool.name, detail=str(request.arguments)))
            request.context.cancel.check()  # a yes may come too late
        if not tool.needs_approval:
            return tool.signature.call(arguments, request.context)
        with closing(workspace.compare(Action("tool", tool.name))) as watch:  # it edits files in some way of its own
            value = self._awaited(tool.signature.call(arguments, request.context), request.context.cancel)
        return with_changes(value if isinstance(value, ToolResponse) else ToolResponse(value), watch)

    def _awaited(self, value: Any, cancel: CancelToken) -> Any:
        while _must_be_awaited(value):  # an async hook may return a future
            value = self._event_loop.wait(value, cancel)
        return value


def refuse_denied_tools(request: ToolRequest, call_next: CallNext) -> ToolResponse:
    """Apply `tool:` deny rules. This layer is for a model's calls, and not for the user's own command."""
    request.context.workspace.permissions.refuse_if_denied(Action("tool", request.tool_name))
    return call_next(request)


def _must_be_awaited(value: Any) -> bool:
    # A response is awaitable too, but only gives itself.
    return not isinstance(value, ToolResponse) and inspect.isawaitable(value)


def _copied(value: Any) -> Any:
    """Return a deep copy of some JSON. A tool or a hook may change its arguments, but not the conversation."""
    if isinstance(value, dict):
        return {name: _copied(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_copied(item) for item in value]
    return value
