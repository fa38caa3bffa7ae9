"""Commands that go on in the background until they are stopped or the run ends."""

from __future__ import annotations

import math
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.cancel import CancelToken
from praisonctx.errors import Interrupted, StorageError, ToolError
from praisonctx.tools.tool import ToolContext, ToolResponse, tool
from praisonctx.workspace.sandbox.process import Process


class Job:
    """Its output is an artifact under its name, which grows while it runs."""

    def __init__(self, name: str, process: Process, context: ToolContext, cleanup: ExitStack) -> None:
        self.name, self._process = name, process
        self._capture = context.capture(name)
        self._path = self._capture.on_disk()
        self._cancel = CancelToken()
        self._thread = threading.Thread(target=self._follow, args=(cleanup.pop_all(),), daemon=True)
        context.store.live[name] = lambda: self._path
        self._thread.start()

    def report(self, context: ToolContext, wait: float) -> ToolResponse:
        deadline = time.monotonic() + wait
        while self._thread.is_alive() and (left := deadline - time.monotonic()) > 0:
            context.cancel.check()
            self._thread.join(min(left, 0.1))
        code = self._process.exit_code
        if running := self._thread.is_alive():
            state = "is running; job_wait waits for it and job_stop ends it"
        else:
            state = "was stopped" if self._cancel.cancelled else f"ended with exit code {code}"
        header = (
            f"{self.name} {state}. {self._capture.failure or ''}All its output is the artifact {self.name}; the latest:"
        )
        return ToolResponse(self._capture.tail, header, failed=not (running or self._cancel.cancelled or code == 0))

    def stop(self) -> None:
        self._cancel.cancel()
        self._thread.join()

    def _follow(self, cleanup: ExitStack) -> None:
        process = self._process
        with suppress(StorageError), cleanup:
            try:
                process.follow(self._capture.write, math.inf, self._cancel, until=lambda: process.finished)
            except (Interrupted, StorageError):
                process.stop()
            if isinstance(ref := self._capture.finish(), ArtifactRef):
                self._path = Path(ref.path)


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}

    def adopt(self, process: Process, context: ToolContext, cleanup: ExitStack) -> Job:
        """The job takes over what `cleanup` was to do."""
        name = f"job-{len(self._jobs) + 1}"
        self._jobs[name] = Job(name, process, context, cleanup)
        return self._jobs[name]

    def find(self, name: str) -> Job:
        if job := self._jobs.get(name) or self._jobs.get(f"job-{name}"):
            return job
        raise ToolError(f"There is no job {name!r}. The jobs are: {', '.join(self._jobs) or 'none'}.")

    def close(self) -> None:
        for job in self._jobs.values():
            job.stop()


@tool(idempotent=True)
def job_wait(context: ToolContext, job: str, timeout: float = 60) -> ToolResponse:
    """Wait for a background job."""
    return context.resources.get(Jobs).find(job).report(context, timeout)


@tool(idempotent=True)
def job_stop(context: ToolContext, job: str) -> ToolResponse:
    """End a background job."""
    found = context.resources.get(Jobs).find(job)
    found.stop()
    return found.report(context, 0)
