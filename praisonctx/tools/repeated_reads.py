"""Answering a second read of text that the model still has with one line."""

import re
from dataclasses import replace
from pathlib import Path

from praisonctx import prompts
from praisonctx.context.window import Window
from praisonctx.tools.tool import CallNext, ToolRequest, ToolResponse

_WORTH_REPLACING = 200  # characters
# A few lines out of an earlier read are probably wanted for their numbers, and cost little.
_WORTH_REPLACING_A_PART = 1000
_OUR_MARKS = r"\A\[Lines \d+-\d+\]\n|\[Lines \d+-\d+ of [^\n]*\]\Z"


class RepeatedReads:
    """Middleware for one conversation. It lies outside the loop guard, which must see that the results are the same."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._reads: dict[Path, tuple[bytes | None, set[str]]] = {}  # a file's digest, and the calls that read that

    def __call__(self, request: ToolRequest, call_next: CallNext) -> ToolResponse:
        response = call_next(request)
        is_read = request.tool_name == "file_read" and request.tool is not None and request.tool.is_ours
        if not is_read or response.failed or not isinstance(response.result, str):
            return response
        workspace = request.context.workspace
        path = workspace.locate(str(request.arguments.get("path")))
        digest = workspace.digest_seen(path)
        digest_before, calls = self._reads.get(path, (None, set()))
        if digest != digest_before:
            calls = set()
        if earlier := self._call_that_showed(response.result, calls):
            return replace(response, result=prompts.READ_BEFORE.format(name=workspace.name(path)), same_as=earlier)
        self._reads[path] = (digest, {*calls, request.context.call_id})
        return response

    def _call_that_showed(self, text: str, calls: set[str]) -> str:
        if not calls or len(text) < _WORTH_REPLACING:
            return ""
        part = re.sub(_OUR_MARKS, "", text)
        for call_id, shown in self._window.results_of(calls):
            is_part = len(part) > _WORTH_REPLACING_A_PART and part in shown
            if is_part or shown == text:
                return call_id
        return ""
