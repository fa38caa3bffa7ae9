"""Keeping what commands have printed until the model has had it, whatever interrupts them."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from praisonctx import prompts
from praisonctx.artifacts.capture import Capture
from praisonctx.artifacts.kinds import is_text
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.context.printout import Kind, Printout, Record, read_record
from praisonctx.context.tokens import Allowance
from praisonctx.errors import StorageError
from praisonctx.runs.log import FileLog
from praisonctx.text import clip, one_line
lazy from praisonctx.artifacts.previews.preview import preview

FOLDER = ".printouts"  # among a run's artifacts
_COMMAND_WIDTH = 200

# Given the number of outputs that share a message, this returns the room for each.
Room = Callable[[int], Allowance]
OnCutOff = Callable[[str, str | ArtifactRef], None]  # given an interrupted command and its output


class Printouts:
    """The printouts of one conversation. They go to disk only if the run has a `log`.

    Those of a subagent, which has a `parent` and a name as `agent`, also belong to the call that its parent is making.
    """

    def __init__(
        self,
        store: FileSystemArtifactStore,
        log: FileLog | None = None,
        on_cut_off: OnCutOff | None = None,
        parent: Printouts | None = None,
        agent: str = "",
    ) -> None:
        self.earlier_jobs: dict[str, Printout] = {}  # of the processes that had this run before us
        self._store = store
        self._folder = store.folder / FOLDER
        self._log = log
        self._on_cut_off = on_cut_off
        self._parent = parent
        self._agent = agent
        self._of_call: list[Printout] = []  # of the call that is running
        self._of_user: list[Printout] = []  # of the user's commands that have not run to their end
        self._lock = threading.Lock()

    def begin(self, kind: Kind, command: str, tool: str, output: Capture, job: str = "") -> Printout:
        """Return the printout of a command that is about to run. Nothing is written until it is saved."""
        record = Record(kind="call" if self._parent else kind, command=command, tool=tool, agent=self._agent, job=job)
        file = self._folder / f"{time.time_ns()}-{os.urandom(2).hex()}.json" if self._log else None
        if kind == "user" and self._log:  # with no log, there would be no run to resume
            printout = Printout(record, self._store, file, output, prepare=self._log.start)
        else:
            printout = Printout(record, self._store, file, output)
        if kind == "user":
            self._of_user.append(printout)
        elif kind == "call":
            self._add(printout)
        elif self._parent:
            self._parent._add(printout)
        return printout

    def mention(self, job: Printout) -> None:
        """Have the report on the running call show what this job has printed."""
        if job.record["kind"] == "job":
            self._add(job)

    def end_call(self) -> None:
        """Forget what the running call has printed, since its result is about to enter the log."""
        for printout in self._take_those_of_call():
            if printout.record["kind"] == "call":
                printout.drop()

    def report_call(self, room: Room) -> str:
        """Return what the interrupted call had printed, each part after a newline."""
        # A subagent's conversation ends here, so its parent is yet to report these, and to drop them.
        taken = self._take_those_of_call() if self._parent else list(self._of_call)
        printouts = [printout for printout in taken if not printout.is_dropped]
        reports = [self._report(printout, room(len(printouts))) for printout in printouts]
        # As for any result, a second look finds a secret that came without its name before it came with it.
        return self._store.redactor.text("".join(f"\n{report}" for report in reports if report))

    def end_users_command(self, has_finished: bool) -> None:
        """Forget the user's latest command if it has finished, and else keep its output for the next prompt."""
        for printout in [each for each in self._of_user if "ending" not in each.record]:
            if has_finished:
                self._of_user.remove(printout)
                printout.drop()
            else:
                self._cut_off(printout)
                printout.save()
        if self._log and not self._of_user:
            self._log.remove_if_empty()

    def news(self, room: Room) -> list[tuple[str, str]]:
        """Return what the next prompt must tell of earlier jobs and of the user's commands, each with a title."""
        jobs = [job for job in self.earlier_jobs.values() if not job.record.get("is_told")]
        news = [("a background job", f"$ {_brief(job)}\n{job_report(job)}") for job in jobs]
        for printout in self._of_user:
            output = self._shown(self._cut_off(printout), printout, room(len(self._of_user)))
            report = f"$ {printout.command}\n{prompts.COMMAND_INTERRUPTED}"
            news.append(("a command that the user ran", f"{report} {prompts.PRINTED}\n{output}" if output else report))
        return news

    def end_news(self) -> None:
        """Forget the news, since the prompt that has it is about to enter the log."""
        while self._of_user:
            self._of_user.pop().drop()
        for job in self.earlier_jobs.values():
            job.update({"is_told": True})

    def restore(self) -> None:
        """Take up what an earlier process has left, and delete its drafts. The run's log must be ours by now."""
        for file in sorted(self._folder.glob("*")):
            record = None if file.name.startswith(".") else read_record(file)
            if record is None:
                with suppress(OSError):
                    file.unlink()
                continue
            printout = Printout(record, self._store, file)
            printout.content()
            if record["kind"] == "user":
                self._of_user.append(printout)
            elif record["kind"] == "job":
                self.earlier_jobs[record.get("job", "")] = printout
            else:
                self._add(printout)
        for draft in self._store.folder.glob(".draft-*"):
            with suppress(OSError):
                draft.unlink()

    def _add(self, printout: Printout) -> None:
        with self._lock:
            self._of_call.append(printout)
        if self._parent:
            self._parent._add(printout)

    def _take_those_of_call(self) -> list[Printout]:
        with self._lock:
            taken, self._of_call = self._of_call, []
        return taken

    def _cut_off(self, printout: Printout) -> str | ArtifactRef:
        """Return the output of an interrupted command, and note that it has ended."""
        content = printout.content()
        if "ending" not in printout.record:
            printout.update({"ending": "was interrupted"})
            if self._on_cut_off:
                self._on_cut_off(printout.command, content)
        return content

    def _report(self, printout: Printout, allowance: Allowance) -> str:
        record = printout.record
        if record["kind"] == "job":  # which goes on, unless it was this call that started it
            tail = clip(printout.tail[::-1], allowance.sure_bytes)[::-1]
            title = prompts.JOB_PRINTED.format(job=record["job"], state=record.get("ending", "is running"))
            return f"{title}\n{tail}"
        output = self._shown(self._cut_off(printout), printout, allowance)
        if not output:
            return ""
        if record.get("agent", "") == self._agent:
            return f"{prompts.PRINTED}\n{output}"
        return f"{prompts.SUBAGENT_PRINTED.format(agent=record['agent'], command=_brief(printout))}\n{output}"

    def _shown(self, content: str | ArtifactRef, printout: Printout, allowance: Allowance) -> str:
        """Return an output whole if it fits, and else a preview with its handle."""
        if (
            isinstance(content, ArtifactRef)
            and is_text(content.mime_type)
            and content.size_bytes <= allowance.sure_bytes
        ):
            content = str(self._store.load(content))  # a job's is an artifact however small it is
        if isinstance(content, str) and allowance.fits(content):
            return content
        try:
            if isinstance(content, str):
                content = self._store.store(content, ArtifactMetadata(tool_name=printout.record.get("tool", "")))
        except StorageError as error:
            return f"{error} The end:\n{printout.tail[-allowance.sure_bytes :]}"
        ref = content
        with self._store.open(ref) as file:
            return allowance.fill(lambda room: preview(ref, file, room, failed=True))


def job_report(job: Printout) -> str:
    """Return how a job of an earlier process has ended, and its latest output."""
    name, ending = job.record["job"], job.record.get("ending", prompts.JOB_CUT_OFF)
    return f"{name} {ending}. {prompts.JOB_OUTPUT.format(job=name)}\n{job.tail}"


def _brief(printout: Printout) -> str:
    return one_line(printout.command, _COMMAND_WIDTH)
