"""Keeping what commands have printed until the model has had it, whatever interrupts them."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from praisonctx import prompts
from praisonctx.artifacts.capture import Capture
from praisonctx.artifacts.kinds import SNIFFED_BYTES, is_text, mime_type
from praisonctx.artifacts.refs import ArtifactMetadata, ArtifactRef
from praisonctx.artifacts.replacements import is_utf_8, tail_shows_replacements
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.context.printout import Kind, Printout, Record, read_record
from praisonctx.context.tokens import Allowance
from praisonctx.errors import StorageError
from praisonctx.runs.log import FileLog
from praisonctx.text import REPLACEMENT_NOTE, decode, encode, one_line
lazy from praisonctx.artifacts.previews.preview import preview

FOLDER = ".printouts"  # among a run's artifacts
_COMMAND_WIDTH = 200
_SMALL_JOB = 32 * 1024  # bytes; a job's output is an artifact however small it is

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
        news = [("a background job", _news_of_job(job)) for job in jobs]
        for printout in self._of_user:
            output = self._shown(printout, room(len(self._of_user)))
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

    def _cut_off(self, printout: Printout) -> bytes | ArtifactRef:
        """Return the output of an interrupted command, and note that it has ended."""
        content = printout.content()
        if isinstance(content, ArtifactRef) and printout.record.get("job") and _is_small_text(content):
            content = self._store.redactor.data(Path(content.path).read_bytes())
        if "ending" not in printout.record:
            printout.update({"ending": "was interrupted"})
            if self._on_cut_off:
                self._on_cut_off(printout.command, decode(content) if isinstance(content, bytes) else content)
        return content

    def _report(self, printout: Printout, allowance: Allowance) -> str:
        record = printout.record
        if record["kind"] == "job":  # which goes on, unless it was this call that started it
            tail = _end_that_fits(printout.tail, allowance)
            title = prompts.JOB_PRINTED.format(job=record["job"], state=record.get("ending", "is running"))
            return f"{title}\n{_note_on(tail)}{tail}"
        output = self._shown(printout, allowance)
        if not output:
            return ""
        if record.get("agent", "") == self._agent:
            return f"{prompts.PRINTED}\n{output}"
        return f"{prompts.SUBAGENT_PRINTED.format(agent=record['agent'], command=_brief(printout))}\n{output}"

    def _shown(self, printout: Printout, allowance: Allowance) -> str:
        """Return an interrupted command's output whole if it is text that fits, and else a preview with its handle."""
        content = self._cut_off(printout)
        if isinstance(content, bytes):
            text = decode(content)
            if is_text(mime_type(content[:SNIFFED_BYTES])) and allowance.fits(text):
                return text if is_utf_8(content) else f"{REPLACEMENT_NOTE}\n{text}"
            try:
                content = self._store.store_stream(
                    [content], ArtifactMetadata(tool_name=printout.record.get("tool", ""))
                )
            except StorageError as error:
                return f"{error} The end:\n{_end_that_fits(text, allowance)}"
        ref = content
        with self._store.open(ref) as file:
            return allowance.fill(lambda room: preview(ref, file, room, failed=True))


def job_report(job: Printout) -> str:
    """Return how a job of an earlier process has ended, and its latest output."""
    name, ending = job.record["job"], job.record.get("ending", prompts.JOB_CUT_OFF)
    return f"{name} {ending}. {prompts.JOB_OUTPUT.format(job=name)}\n{job.tail}"


def _news_of_job(job: Printout) -> str:
    return f"$ {_brief(job)}\n{_note_on(job.tail)}{job_report(job)}"


def _is_small_text(ref: ArtifactRef) -> bool:
    return is_text(ref.mime_type) and ref.size_bytes <= _SMALL_JOB


def _end_that_fits(text: str, allowance: Allowance) -> str:
    data = encode(text)
    return data[max(len(data) - allowance.sure_bytes, 0) :].decode(errors="ignore")


def _note_on(tail: str) -> str:
    """Return a line for the model if the end of an output has replaced bytes."""
    return f"{REPLACEMENT_NOTE}\n" if tail_shows_replacements(tail) else ""


def _brief(printout: Printout) -> str:
    return one_line(printout.command, _COMMAND_WIDTH)
