"""Connections to MCP servers. The SDK is asynchronous, so they live on a thread with an event loop."""

import asyncio
import logging
import threading
from base64 import b64decode
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TextIO

from mcp import Client, ConnectionClosedError, StdioServerParameters, types
lazy import httpx2
lazy from mcp.client.sse import sse_client
lazy from mcp.client.stdio import stdio_client
lazy from mcp.client.streamable_http import streamable_http_client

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
_MOST_STDERR_READ = 2**20
_LONGEST_FAILURE = 1000
_LONGEST_REASON = 300

logging.getLogger("mcp").addHandler(logging.NullHandler())  # we report its failures ourselves


class Connections:
    """The open connections, which any number of threads can share.

    They have an event loop of their own, since they outlive any loop that a caller of `achat` lends.
    """

    def __init__(self) -> None:
        self.tools: dict[str, types.Tool] = {}  # by `server/tool`; replaced, never changed, so that it is safe to read
        self.failed: dict[str, str] = {}  # the reason, by server
        self._clients: dict[str, Client] = {}
        self._holders: dict[str, asyncio.Task[None]] = {}
        self._ready: dict[str, asyncio.Event] = {}  # each is set once its server has started or failed
        self._closing = asyncio.Event()
        self._loop = EventLoop()
        self._one_change = threading.Lock()  # held while servers start or are dropped

    def connect(self, configs: dict[str, Json], folder: Path, cancel: CancelToken) -> dict[str, str]:
        """Start the servers that have not been tried, and return the failures among them."""

        async def start_all(names: list[str]) -> None:
            await asyncio.gather(*(self._start(name, configs[name], folder) for name in names))

        with self._one_change:
            untried = [name for name in configs if name not in self._clients and name not in self.failed]
            self._loop.wait(start_all(untried), cancel)
            return {name: self.failed[name] for name in untried if name in self.failed}

    def call(self, name: str, arguments: Json, context: ToolContext) -> ToolResponse:
        server, _, tool = name.partition("/")
        client = self._clients.get(server)
        if client is None:
            raise ToolError(f"The MCP server {server} has just stopped. Call again to restart it.")
        try:
            result = self._loop.wait(client.call_tool(tool, arguments, _CALL_TIMEOUT), context.cancel)
        except Interrupted:
            raise
        except Exception as error:
            if isinstance(error, ConnectionClosedError):
                self._drop(server, client)
            raise ToolError(f"The MCP server {server} failed: {_reason(error)}") from error
        texts, images = [], []
        for part in result.content:
            if isinstance(part, types.ImageContent) and context.sees_images():
                images.append(as_image(context.store.store(b64decode(part.data)), name, context))
            else:
                texts.append(_text_of(part))
        return ToolResponse("\n".join(texts) or result.structured_content, failed=result.is_error, images=tuple(images))

    def close(self) -> None:
        async def finish() -> None:
            self._closing.set()
            for name, holder in self._holders.items():
                if name not in self._clients:
                    holder.cancel()
            if self._holders:
                await asyncio.wait(self._holders.values(), timeout=_STOP_TIMEOUT)

        if self._loop.is_current():  # the garbage collector closes an agent on whichever thread it runs
            threading.Thread(target=self.close).start()
            return
        self._loop.wait(finish(), CancelToken())
        self._loop.close()

    def _drop(self, name: str, client: Client) -> None:
        """Forget a server that has died, so that its next use starts it again."""

        async def end_holder() -> None:
            holder = self._holders.pop(name)
            holder.cancel()
            await asyncio.wait([holder], timeout=_STOP_TIMEOUT)

        with self._one_change:
            if self._clients.get(name) is not client:  # another thread has seen it die already
                return
            self._loop.wait(end_holder(), CancelToken())
            del self._clients[name]
            self.tools = {full: tool for full, tool in self.tools.items() if not full.startswith(f"{name}/")}

    async def _start(self, name: str, config: Json, folder: Path) -> None:
        if name not in self._holders:  # else it is still starting, for a call that was cancelled
            self._ready[name] = asyncio.Event()
            self._holders[name] = asyncio.create_task(self._hold(name, config, folder, self._ready[name]))
        try:
            await asyncio.wait_for(self._ready[name].wait(), _START_TIMEOUT)
        except TimeoutError:
            self.failed[name] = f"it did not answer in {_START_TIMEOUT} s"
            self._holders[name].cancel()

    async def _hold(self, name: str, config: Json, folder: Path, ready: asyncio.Event) -> None:
        """Keep one server connected until we close. The SDK's connections must end in the task that opened them."""
        stderr = TemporaryFile("w+", errors="replace")  # noqa: SIM115
        try:
            async with AsyncExitStack() as stack:
                client = await stack.enter_async_context(Client(await _transport(config, folder, stderr, stack)))
                listed = await _list_tools(client)
                self.tools = self.tools | {f"{name}/{tool.name}": tool for tool in listed}
                self._clients[name] = client
                ready.set()
                await self._closing.wait()
        except Exception as error:
            stderr.seek(0)
            last_lines = stderr.read(_MOST_STDERR_READ).strip().splitlines()[-2:]
            self.failed[name] = " ".join([_reason(error), *last_lines])[:_LONGEST_FAILURE]
        finally:
            stderr.close()
            ready.set()


async def _list_tools(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


async def _transport(config: Json, folder: Path, stderr: TextIO, stack: AsyncExitStack) -> Any:
    if "command" in config:
        server = StdioServerParameters(
            command=config["command"], args=config.get("args", []), env=config.get("env"), cwd=config.get("cwd", folder)
        )
        return stdio_client(server, errlog=stderr)
    if config.get("type") == "sse":
        return sse_client(config["url"], config.get("headers"), max_sse_event_size=_LARGEST_EVENT)
    http = await stack.enter_async_context(httpx2.AsyncClient(headers=config.get("headers"), timeout=_CALL_TIMEOUT))
    return streamable_http_client(config["url"], http_client=http, max_sse_event_size=_LARGEST_EVENT)


def _text_of(part: Any) -> str:
    if isinstance(part, types.ResourceLink):
        return f"[A link to {part.uri}]"
    content = part.resource if isinstance(part, types.EmbeddedResource) else part
    return getattr(content, "text", f"[Content of type {part.type}, not shown.]")


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return one_line(str(error), _LONGEST_REASON) or type(error).__name__
