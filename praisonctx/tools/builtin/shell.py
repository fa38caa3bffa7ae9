"""Running commands, in the foreground or as jobs."""

import os
import re
import shutil
from contextlib import ExitStack
from functools import cache

from praisonctx import prompts
from praisonctx.context.printout import Printout
from praisonctx.context.printouts import job_report
from praisonctx.errors import StorageError, ToolError
from praisonctx.redaction.placeholders import SECRET
from praisonctx.redaction.restoring import FileSecrets, Restored, usable_value
from praisonctx.tools.following import Follower
from praisonctx.tools.jobs import Job
from praisonctx.tools.tool import ToolContext, ToolResponse, tool
from praisonctx.workspace.sandbox.process import Process
from praisonctx.workspace.watch import Confinement, Watch
from praisonctx.workspace.workspace import MAX_EDITED_BYTES
lazy from praisonctx.workspace.shell_quoting import substitute
lazy from praisonctx.workspace.shell_state import change_of_state

DEFAULT_TIMEOUT = 120
_NEW_JOB_WAIT = 0.2  # seconds, so that a job that fails at once is reported as failed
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
    written, command = command, _with_secrets(command, context)
    confinement = context.workspace.confine(command, unsandboxed)
    timeout = timeout if timeout > 0 else DEFAULT_TIMEOUT
    response = run_command(context, command, confinement, timeout, background, written=written)
    workspace = context.workspace
    if not background and re.search(_MAY_CHANGE_STATE, command):
        forgotten = change_of_state(command, lambda folder: workspace.locate(folder) == workspace.root)
        response.header += f"\n{prompts.DOES_NOT_LAST.format(command=forgotten)}" if forgotten else ""
    return response


@tool(idempotent=True)
def job_wait(context: ToolContext, job: str, timeout: float = 60) -> ToolResponse:
    """Wait for a background job."""
    found = context.jobs.find(job)
    if isinstance(found, Job):
        context.printouts.mention(found.printout)
        found.wait(timeout, context.cancel)
    return _job_report(found)


@tool(idempotent=True)
def job_stop(context: ToolContext, job: str) -> ToolResponse:
    """End a background job."""
    found = context.jobs.find(job)
    if isinstance(found, Job):
        found.stop()
    return _job_report(found)


def run_command(
    context: ToolContext,
    command: str,
    confinement: Confinement,
    timeout: float,
    background: bool = False,
    is_users: bool = False,
    written: str = "",
) -> ToolResponse:
    """Run a command that has been approved already, and return its output or, in the background, its job's state.

    `written` is the command before any secrets were put into it.
    """
    workspace = context.workspace
    written = written or command
    with ExitStack() as cleanup:
        watch = workspace.watch(command, confinement, is_users)
        cleanup.callback(watch.close)
        context.cancel.check()  # a yes may come too late
        process = workspace.start([_shell_program(os.environ.get("PATH")), "-c", command], confinement, watch)
        cleanup.callback(process.close)

        def make_job(earlier: Follower | None = None) -> Job:
            def follow(name: str) -> Follower:
                follower = context.follower(written, "job", name)
                if earlier:
                    follower.output.take_over(earlier.output)
                return follower

            job = context.jobs.adopt(process, follow, watch)
            cleanup.pop_all()
            return job

        if background:
            return _first_report(make_job(), context)
        follower = context.follower(written, "user" if is_users else "call")
        output = follower.output
        exited = _follow_to_end(process, follower, context, timeout, watch)
        content = follower.finish(is_cut_off=not (exited and process.output_ended))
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
            header += f" What it left running is {make_job(follower).name}."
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


def _follow_to_end(process: Process, follower: Follower, context: ToolContext, timeout: float, watch: Watch) -> bool:
    """Capture the command's output, and return whether it ended by itself. If it did not, it has been stopped."""
    try:
        if process.follow(follower.write, timeout, context.cancel, clock=watch.clock, meanwhile=follower.meanwhile):
            return True
    except StorageError:
        pass
    except BaseException:
        follower.stop(process)
        follower.finish(is_cut_off=True)
        raise
    follower.stop(process)
    return False


def _was_hindered_by_watching(output: str, confinement: Confinement) -> bool:
    """A watched program cannot gain privileges, and a signal can interrupt it while it waits for us."""
    lacked_privileges = confinement == "none" and re.search(_LACKED_PRIVILEGES, output)
    return bool(lacked_privileges or re.search(_WAS_INTERRUPTED, output))


def _first_report(job: Job, context: ToolContext) -> ToolResponse:
    """Return the state of a new job. If the call is interrupted, the job ends too."""
    context.printouts.mention(job.printout)
    try:
        job.wait(_NEW_JOB_WAIT, context.cancel)
    except BaseException:
        job.stop()
        raise
    return _job_report(job)


def _job_report(job: Job | Printout) -> ToolResponse:
    """Return a job's state and its latest output."""
    if isinstance(job, Printout):
        return ToolResponse(job_report(job))
    is_running, state = job.is_running, job.state
    if is_running:
        job.watch.catch_up()
    else:
        job.printout.update({"is_told": True})
    problem = f"{job.output.failure} " if job.output.failure else ""
    header = f"{job.name} {state}. {problem}{prompts.JOB_OUTPUT.format(job=job.name)}"
    if notes := job.watch.notes(job.has_failed):
        header = f"{notes.lstrip()}\n{header}"
    return ToolResponse(job.printout.tail, header, job.has_failed and not is_running, changed=job.watch.changed)
