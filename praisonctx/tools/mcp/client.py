"""Connections to MCP servers. The SDK is asynchronous, so they live on a thread with an event loop."""

from __future__ import annotations

import asyncio
import logging
from base64 import b64decode
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TextIO

from mcp import Client, ConnectionClosedError, StdioServerParameters, types

from praisonctx.cancel import CancelToken
from praisonctx.errors import Interrupted, ToolError
from praisonctx.messages import Json
from praisonctx.text import one_line
from praisonctx.tools.event_loop import EventLoop
from praisonctx.tools.results import as_image
from praisonctx.tools.tool import ToolContext, ToolResponse

_START_TIMEOUT = 30
_STOP_TIMEOUT = 10
_CALL_TIMEOUT = 300
_LARGEST_EVENT = 256 * 2**20

logging.getLogger("mcp").addHandler(logging.NullHandler())  # we report its failures ourselves


class Servers:
    def __init__(self) -> None:
        self.tools: dict[str, types.Tool] = {}  # by `server/tool`
        self.failed: dict[str, str] = {}
        self._clients: dict[str, Client] = {}
        self._holders: dict[str, asyncio.Task[None]] = {}
        self._closing = asyncio.Event()
        self._loop = EventLoop()

    def connect(self, configs: dict[str, Json], folder: Path, cancel: CancelToken) -> dict[str, str]:
        """Start the servers that have not been tried, and give the failures among them."""
        new = {name: config for name, config in configs.items() if name not in self._clients | self.failed}

        async def start_all() -> None:
            await asyncio.gather(*(self._start(name, config, folder) for name, config in new.items()))

        self._loop.wait(start_all(), cancel)
        return {name: why for name, why in self.failed.items() if name in new}

    def call(self, name: str, arguments: Json, context: ToolContext) -> ToolResponse:
        server, _, tool = name.partition("/")
        try:
            result = self._loop.wait(self._clients[server].call_tool(tool, arguments, _CALL_TIMEOUT), context.cancel)
        except Interrupted:
            raise
        except Exception as error:
            if isinstance(error, ConnectionClosedError):
                self._forget(server)
            raise ToolError(f"The MCP server {server} failed: {_reason(error)}") from error
        texts, images = [], []
        for part in result.content:
            if isinstance(part, types.ImageContent) and context.sees_images():
                images.append(as_image(context.store.store(b64decode(part.data)), name, context))
            elif isinstance(part, types.ResourceLink):
                texts.append(f"[A link to {part.uri}]")
            else:
                texts.append(
                    getattr(getattr(part, "resource", part), "text", f"[Content of type {part.type}, not shown.]")
                )
        return ToolResponse("\n".join(texts) or result.structured_content, failed=result.is_error, images=tuple(images))

    def close(self) -> None:
        async def finish() -> None:
            self._closing.set()
            for name, holder in self._holders.items():
                if name not in self._clients:
                    holder.cancel()
            if self._holders:
                await asyncio.wait(self._holders.values(), timeout=_STOP_TIMEOUT)

        self._loop.wait(finish(), CancelToken())
        self._loop.close()

    def _forget(self, name: str) -> None:
        """So that the next use starts it again."""

        async def end() -> None:
            self._holders[name].cancel()
            await asyncio.wait([self._holders.pop(name)], timeout=_STOP_TIMEOUT)

        self._loop.wait(end(), CancelToken())
        del self._clients[name]
        self.tools = {full: tool for full, tool in self.tools.items() if not full.startswith(f"{name}/")}

    async def _start(self, name: str, config: Json, folder: Path) -> None:
        ready = asyncio.Event()
        self._holders[name] = asyncio.create_task(self._hold(name, config, folder, ready))
        try:
            await asyncio.wait_for(ready.wait(), _START_TIMEOUT)
        except TimeoutError:
            self.failed[name] = f"it did not answer in {_START_TIMEOUT} s"
            self._holders[name].cancel()

    async def _hold(self, name: str, config: Json, folder: Path, ready: asyncio.Event) -> None:
        """The SDK's connections must be closed by the task that opened them."""
        complaints = TemporaryFile("w+", errors="replace")  # noqa: SIM115
        try:
            async with AsyncExitStack() as stack:
                client = await stack.enter_async_context(Client(await _transport(config, folder, complaints, stack)))
                cursor = None
                while page := await client.list_tools(cursor=cursor):
                    self.tools |= {f"{name}/{tool.name}": tool for tool in page.tools}
                    if not (cursor := page.next_cursor):
                        break
                self._clients[name] = client
                ready.set()
                await self._closing.wait()
        except Exception as error:
            complaints.seek(0)
            self.failed[name] = " ".join([_reason(error), *complaints.read(2**20).strip().splitlines()[-2:]])[:1000]
        finally:
            complaints.close()
            ready.set()


async def _transport(config: Json, folder: Path, complaints: TextIO, stack: AsyncExitStack) -> Any:
    if "command" in config:
        from mcp.client.stdio import stdio_client

        server = StdioServerParameters(
            command=config["command"], args=config.get("args", []), env=config.get("env"), cwd=config.get("cwd", folder)
        )
        return stdio_client(server, errlog=complaints)
    if config.get("type") == "sse":
        from mcp.client.sse import sse_client

        return sse_client(config["url"], config.get("headers"), max_sse_event_size=_LARGEST_EVENT)
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    http = await stack.enter_async_context(httpx2.AsyncClient(headers=config.get("headers"), timeout=_CALL_TIMEOUT))
    return streamable_http_client(config["url"], http_client=http, max_sse_event_size=_LARGEST_EVENT)


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return one_line(str(error), 300) or type(error).__name__
