"""Running commands."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Annotated

from praisonctx import prompts
from praisonctx.artifacts.capture import Capture
from praisonctx.errors import StorageError, ToolError
from praisonctx.events import ToolProgress
from praisonctx.tools.jobs import Jobs
from praisonctx.tools.tool import ToolContext, ToolResponse, tool
from praisonctx.workspace.commands import only_looks
from praisonctx.workspace.sandbox.policy import may_have_blocked
from praisonctx.workspace.sandbox.process import Process
from praisonctx.workspace.workspace import Confinement

DEFAULT_TIMEOUT = 120
_PROGRESS_EVERY = 0.1


@tool
def shell(
    context: ToolContext,
    command: str,
    timeout: Annotated[float, "Seconds; default 120"] = DEFAULT_TIMEOUT,
    background: bool = False,
    unsandboxed: Annotated[bool, "Only after the sandbox blocked it"] = False,
) -> ToolResponse:
    """Run a bash command in the workspace."""
    if not command.strip() or "\0" in command:
        raise ToolError("The command is empty or holds a NUL character.")
    confinement = context.workspace.confine(command, unsandboxed)
    return run_command(context, command, confinement, timeout if timeout > 0 else DEFAULT_TIMEOUT, background)


def run_command(
    context: ToolContext, command: str, confinement: Confinement, timeout: float, background: bool = False
) -> ToolResponse:
    workspace, jobs = context.workspace, context.resources.get(Jobs)
    with ExitStack() as cleanup:
        if not only_looks(command):
            cleanup.callback(workspace.watch(command, confinement, timeout))
        arguments = [_shell(os.environ.get("PATH")), "-c", command]
        process = workspace.launcher(confinement).start(arguments, workspace.environment(confinement), workspace.root)
        cleanup.callback(process.close)
        if background:
            return jobs.adopt(process, context, cleanup).report(context, wait=0.2)
        capture = context.capture()
        exited = _finish(process, capture, context, timeout)
        content = capture.finish()
        header = f"Exit code {process.exit_code}."
        if not exited:
            header = (
                "Stopped."
                if capture.failure
                else f"Timed out after {timeout:g} s. Give a longer timeout, or set background."
            )
        elif not process.output_ended:
            header += f" What it left running is {jobs.adopt(process, context, cleanup).name}."
    failed = not exited or process.exit_code != 0
    if capture.failure:
        header += f" {capture.failure} Not all of the output is kept."
    if failed and confinement != "none" and may_have_blocked(command, capture.tail, workspace.bounds):
        header += "\n" + (prompts.READ_ONLY_SANDBOX if workspace.mode == "read-only" else prompts.SANDBOX)
    return ToolResponse(content, header, failed)


def reporting(capture: Capture, context: ToolContext) -> Callable[[bytes], None]:
    """Write to `capture`, and now and then tell the user what came last."""
    due = 0.0

    def write(data: bytes) -> None:
        nonlocal due
        capture.write(data)
        if time.monotonic() > due:
            due = time.monotonic() + _PROGRESS_EVERY
            context.emit(ToolProgress(context.call_id, capture.tail[-600:]))

    return write


@cache
def _shell(path: str | None) -> str:
    return shutil.which("bash", path=path) or "/bin/sh"


def _finish(process: Process, capture: Capture, context: ToolContext, timeout: float) -> bool:
    """Whether the command ended by itself."""
    try:
        if process.follow(reporting(capture, context), timeout, context.cancel):
            return True
        process.stop(capture.write)
    except StorageError:
        process.stop()
    except BaseException:
        process.stop()
        capture.finish()
        raise
    return False
