"""Built-in tools that a program can call as plain functions, such as `execute_code`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from praisonctx.agent.agent import Agent
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.cancel import CancelToken
from praisonctx.messages import ToolCall
from praisonctx.tools.builtin import code
from praisonctx.tools.tool import Tool
from praisonctx.tools.toolbox import Toolbox


class CallableTool(Tool):
    """A built-in tool that a program can also call itself. It then runs in the conversation of `host()`."""

    def __init__(self, tool: Tool, host: Callable[[], Agent], store: FileSystemArtifactStore | None = None) -> None:
        super().__init__(tool.function, name=tool.name, effect=tool.effect, idempotent=tool.idempotent)
        self.__doc__ = tool.function.__doc__
        self._host = host
        self._store = store

    def __call__(self, *args: Any, **kwargs: Any) -> str:
        names = self.schema["parameters"]["properties"]
        arguments = dict(zip(names, args, strict=False)) | kwargs
        conversation = self._host()._conversation
        context = conversation.tool_context(self.name, CancelToken())
        if self._store:
            context = replace(context, store=self._store)
        toolbox = Toolbox([self], conversation.services.event_loop)
        return str(toolbox.run_one(ToolCall("", self.name, arguments), context).result)


@cache
def _host_in(folder: Path) -> Agent:
    return Agent(workspace=folder)


execute_code = CallableTool(code.execute_code, lambda: _host_in(Path.cwd()))
