"""Running commands, in the foreground or as jobs."""

import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache

from praisonctx import prompts
from praisonctx.artifacts.capture import Capture
from praisonctx.errors import StorageError, ToolError
from praisonctx.events import ToolProgress
from praisonctx.redaction.placeholders import SECRET
from praisonctx.redaction.restoring import FileSecrets, Restored, usable_value
from praisonctx.tools.jobs import Job
from praisonctx.tools.tool import ToolContext, ToolResponse, tool
from praisonctx.workspace.sandbox.process import Process
from praisonctx.workspace.watch import Confinement, Watch
from praisonctx.workspace.workspace import MAX_EDITED_BYTES
lazy from praisonctx.workspace.shell_quoting import substitute
lazy from praisonctx.workspace.shell_state import change_of_state

DEFAULT_TIMEOUT = 120
_NEW_JOB_WAIT = 0.2  # seconds, so that a job that fails at once is reported as failed
_PROGRESS_EVERY = 0.1  # seconds
_PROGRESS_CHARACTERS = 600
_LEAVES_ITS_GROUP = r"(?m)(?:^|[;&|(])\s*(?:nohup\s+)?setsid\s"
_CD = r"""(?m)(?:^|[;&|(])\s*(?:cd|pushd)\s+["']?([^\s"';&|]+)"""
_MAY_CHANGE_STATE = (
    r"\b(?:cd|pushd|export|unset|source|alias|umask|ulimit|activate|use)\b|\. |="  # quicker than reading it
)
_WAS_INTERRUPTED = r"[Ii]nterrupted system call"
_LACKED_PRIVILEGES = r"no new privileges|effective uid is not 0|snap-confine|newuidmap|not installed setuid"


@tool
def shell(
    context: ToolContext,
    command: str,
    timeout: float = DEFAULT_TIMEOUT,
    background: bool = False,
    unsandboxed: bool = False,
) -> ToolResponse:
    """Run bash in the workspace, for timeout seconds (120)."""
    if not command.strip() or "\0" in command:
        raise ToolError("The command is empty or holds a NUL character.")
    command = _with_secrets(command, context)
    confinement = context.workspace.confine(command, unsandboxed)
    response = run_command(context, command, confinement, timeout if timeout > 0 else DEFAULT_TIMEOUT, background)
    workspace = context.workspace
    if not background and re.search(_MAY_CHANGE_STATE, command):
        forgotten = change_of_state(command, lambda folder: workspace.locate(folder) == workspace.root)
        response.header += f"\n{prompts.DOES_NOT_LAST.format(command=forgotten)}" if forgotten else ""
    return response


@tool(idempotent=True)
def job_wait(context: ToolContext, job: str, timeout: float = 60) -> ToolResponse:
    """Wait for a background job."""
    found = context.jobs.find(job)
    found.wait(timeout, context.cancel)
    return _job_report(found)


@tool(idempotent=True)
def job_stop(context: ToolContext, job: str) -> ToolResponse:
    """End a background job."""
    found = context.jobs.find(job)
    found.stop()
    return _job_report(found)


def run_command(
    context: ToolContext,
    command: str,
    confinement: Confinement,
    timeout: float,
    background: bool = False,
    is_users: bool = False,
) -> ToolResponse:
    """Run a command that has been approved already, and return its output or, in the background, its job's state."""
    workspace = context.workspace
    with ExitStack() as cleanup:
        watch = workspace.watch(command, confinement, is_users)
        cleanup.callback(watch.close)
        context.cancel.check()  # a yes may come too late
        process = workspace.start([_shell_program(os.environ.get("PATH")), "-c", command], confinement, watch)
        cleanup.callback(process.close)
        if background:
            job = context.jobs.adopt(process, context.capture, watch, cleanup)
            job.wait(_NEW_JOB_WAIT, context.cancel)
            return _job_report(job)
        output = context.capture()
        exited = _follow_to_end(process, output, context, timeout, watch)
        content = output.finish()
        watch.ask_if_blocked(output.tail)
        failed = not exited or process.exit_code != 0
        watch.conclude(failed, output.tail)
        if exited:
            header = f"Exit code {process.exit_code}."
        elif output.failure:
            header = "Stopped."
        else:
            header = f"Timed out after {timeout:g} s. Give a longer timeout, or set background."
        if exited and not process.output_ended:  # a child of the command still holds the pipe open
            watch.catch_up()
            job = context.jobs.adopt(process, context.capture, watch, cleanup)
            header += f" What it left running is {job.name}."
        elif exited and (process.has_left_processes or re.search(_LEAVES_ITS_GROUP, command)):
            watch.linger()
    if output.failure:
        header += f" {output.failure} Not all of the output is kept."
    header += watch.notes(failed)
    was_hindered = failed and watch.is_exact and _was_hindered_by_watching(output.tail, confinement)
    if was_hindered and workspace.stop_watching(command, confinement):
        header += f"\n{prompts.WATCHED}"
    response = ToolResponse(content, header, failed, changed=watch.changed, undecoded=output.start)
    response.command = "" if is_users else command
    return response


def with_progress_events(output: Capture, context: ToolContext) -> Callable[[bytes], None]:
    """Return a function that writes to `output`, and now and then tells the user what came last."""
    due = 0.0

    def write(data: bytes) -> None:
        nonlocal due
        output.write(data)
        if time.monotonic() > due:
            due = time.monotonic() + _PROGRESS_EVERY
            context.emit(ToolProgress(context.call_id, output.tail[-_PROGRESS_CHARACTERS:]))

    return write


def _with_secrets(command: str, context: ToolContext) -> str:
    """Return the command with its placeholders restored. A here-document may carry a file's own secrets back to it."""
    if not SECRET.search(command):
        return command
    redactor = context.store.redactor

    folders = re.findall(_CD, command)

    def value_for(mark: re.Match[str], file: str) -> Restored:
        path = context.workspace.locate(os.path.join(*folders[:1], file))
        is_known_file = len(folders) <= 1 and path.is_file() and path.stat().st_size <= MAX_EDITED_BYTES
        own = FileSecrets(redactor, path, path.read_bytes()).value_of(mark) if is_known_file else None
        return Restored(own) if own else usable_value(redactor, mark)

    return substitute(command, SECRET, value_for)


@cache
def _shell_program(path: str | None) -> str:
    return shutil.which("bash", path=path) or "/bin/sh"


def _follow_to_end(process: Process, output: Capture, context: ToolContext, timeout: float, watch: Watch) -> bool:
    """Capture the command's output, and return whether it ended by itself. If it did not, it has been stopped."""
    try:
        if process.follow(with_progress_events(output, context), timeout, context.cancel, clock=watch.clock):
            return True
        process.stop(output.write)
    except StorageError:
        process.stop()
    except BaseException:
        process.stop()
        output.finish()
        raise
    return False


def _was_hindered_by_watching(output: str, confinement: Confinement) -> bool:
    """A watched program cannot gain privileges, and a signal can interrupt it while it waits for us."""
    lacked_privileges = confinement == "none" and re.search(_LACKED_PRIVILEGES, output)
    return bool(lacked_privileges or re.search(_WAS_INTERRUPTED, output))


def _job_report(job: Job) -> ToolResponse:
    """Return a job's state and its latest output."""
    if job.is_running:
        state = "is running"
        job.watch.catch_up()
    elif job.was_stopped:
        state = "was stopped"
    else:
        state = f"ended with exit code {job.process.exit_code}"
    problem = f"{job.output.failure} " if job.output.failure else ""
    header = f"{job.name} {state}. {problem}All its output is the artifact {job.name}; the latest:"
    if notes := job.watch.notes(job.has_failed):
        header = f"{notes.lstrip()}\n{header}"
    return ToolResponse(job.output.tail, header, job.has_failed and not job.is_running, changed=job.watch.changed)
