"""A Python process that keeps its variables between calls, confined as the shell is."""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from praisonctx.cancel import CancelToken
from praisonctx.errors import Interrupted, LimitError, PraisonError, StorageError, ToolError
from praisonctx.messages import Json
from praisonctx.paths import make_private_dir
from praisonctx.redaction.rules import is_secret_name
from praisonctx.tools.builtin.shell import reporting
from praisonctx.tools.tool import ToolContext, ToolResponse, tool
from praisonctx.workspace.sandbox.process import Process
from praisonctx.workspace.workspace import Confinement

_TIME_TO_NOTICE = 2  # seconds for interrupted code to stop, before its process is ended
_LONGEST_MESSAGE = 512 * 2**20


def _no_model(prompts: list[str]) -> list[str]:
    raise ToolError("There is no model to ask outside a run.")


@dataclass
class CodeSettings:
    """`ask` answers the prompts of `llm_query_batched`."""

    timeout: float = 120
    ask: Callable[[list[str]], list[str]] = _no_model


class Kernel:
    def __init__(self) -> None:
        self._running: tuple[Process, socket.socket, Confinement] | None = None

    def run(self, code: str, context: ToolContext, confinement: Confinement, write: Callable[[bytes], None]) -> str:
        """What went wrong, or nothing."""
        settings = context.resources.get(CodeSettings)
        process, channel = self._started(context, confinement)

        def wait(seconds: float, cancel: CancelToken) -> Json | None:
            def has_spoken() -> bool:
                return process.exit_code is not None or bool(select.select([channel], [], [], 0)[0])

            return _receive(channel) if process.follow(write, seconds, cancel, has_spoken, channel.fileno()) else None

        left, answer = settings.timeout, {"value": code}
        try:
            while True:
                channel.sendall(json.dumps(answer).encode() + b"\n")
                began = time.monotonic()
                message = wait(left, context.cancel)
                left -= time.monotonic() - began  # time spent waiting for the model does not count
                if message is None:
                    process.signal(signal.SIGINT)
                    kept = "done" in (wait(_TIME_TO_NOTICE, context.cancel) or {})
                    if not kept:
                        self.close()
                    return f"Timed out after {settings.timeout:g} s. The variables are {'kept' if kept else 'lost'}."
                if "done" in message:
                    return "" if message["done"] else "The code raised an error."
                answer = _serve(message, context, settings)
        except (OSError, ValueError):
            self.close(write)
            return f"Python ended with exit code {process.exit_code}. The variables are lost."
        except BaseException:
            self.close()
            raise

    def close(self, write: Callable[[bytes], None] = lambda data: None) -> None:
        if self._running:
            (process, channel, _), self._running = self._running, None
            channel.close()
            process.stop(write)
            process.close()

    def _started(self, context: ToolContext, confinement: Confinement) -> tuple[Process, socket.socket]:
        if self._running and self._running[2] != confinement:  # the permissions have changed
            self.close()
        if not self._running:
            workspace = context.workspace
            environment = {
                name: value for name, value in workspace.environment(confinement).items() if not is_secret_name(name)
            }
            ours, theirs = socket.socketpair()
            ours.settimeout(30)
            with theirs:
                arguments = [sys.executable, "-P", "-B", "-X", "utf8", str(Path(__file__).with_name("kernel.py"))]
                process = workspace.launcher(confinement).start(arguments, environment, workspace.root, theirs.fileno())
            self._running = (process, ours, confinement)
        return self._running[:2]


def _receive(channel: socket.socket) -> Json:
    """The process runs the model's code, so what it sends is not trusted."""
    data = bytearray()
    while not data.endswith(b"\n"):
        if not select.select([channel], [], [], 30 if data else 0)[0] or not (piece := channel.recv(2**20)):
            raise ConnectionError
        data += piece
        if len(data) > _LONGEST_MESSAGE:
            raise ValueError
    message = json.loads(data)
    if not isinstance(message, dict):
        raise ValueError
    return message


def _serve(message: Json, context: ToolContext, settings: CodeSettings) -> Json:
    store = context.store
    try:
        if "prompts" in message:
            return {"value": settings.ask([store.redactor.text(str(prompt)) for prompt in message["prompts"]])}
        path = Path(store.resolve(str(message.get("artifact"))).path)
        visible = store.folder / path.name  # the sandbox shows only this run's folder
        with store.writing(), suppress(FileExistsError):
            os.link(path, make_private_dir(store.folder) / path.name)
        return {"value": str(visible.resolve())}
    except (Interrupted, LimitError):
        raise
    except PraisonError as error:
        return {"error": str(error)}


@tool
def execute_code(context: ToolContext, code: str) -> ToolResponse:
    """Run Python; variables persist, and you see what it prints. artifact(id) has .text(), .lines(), .json() and
    .path. llm_query(prompt) and llm_query_batched(prompts) ask a model that sees only the prompt.
    """
    workspace = context.workspace
    confinement = workspace.confine("execute_code", code=code)
    ended = workspace.watch("execute_code", confinement, context.resources.get(CodeSettings).timeout)
    capture = context.capture()
    try:
        problem = context.resources.get(Kernel).run(code, context, confinement, reporting(capture, context))
    except StorageError as error:
        problem = f"Stopped, and the variables are lost. {error}"
    finally:
        content = capture.finish()
        ended()
    return ToolResponse(content, problem, bool(problem))
