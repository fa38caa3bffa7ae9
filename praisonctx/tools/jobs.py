"""Commands that go on in the background until they are stopped or their conversation ends."""

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from praisonctx.artifacts.capture import Capture
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.cancel import CancelToken
from praisonctx.errors import Interrupted, StorageError, ToolError
from praisonctx.workspace.sandbox.process import Process
from praisonctx.workspace.watch import Watch

_CANCEL_CHECK_EVERY = 0.1  # seconds


class Job:
    """A command that a thread of ours follows. It runs `cleanup` when the command ends."""

    def __init__(self, name: str, process: Process, output: Capture, watch: Watch, cleanup: ExitStack) -> None:
        self.name = name
        self.process = process
        self.output = output
        self.watch = watch
        self.path = output.on_disk()  # the file grows while the job runs, and moves when it ends
        self._stop = CancelToken()
        self._thread = threading.Thread(target=self._follow, args=(cleanup.pop_all(),), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def was_stopped(self) -> bool:
        return self._stop.cancelled

    @property
    def has_failed(self) -> bool:
        return bool(self.process.exit_code) and not self.was_stopped

    def wait(self, seconds: float, cancel: CancelToken) -> None:
        deadline = self.watch.clock() + seconds
        while self.is_running and (left := deadline - self.watch.clock()) > 0:
            cancel.check()
            self._thread.join(min(left, _CANCEL_CHECK_EVERY))

    def stop(self) -> None:
        self._stop.cancel()
        self._thread.join()

    def _follow(self, cleanup: ExitStack) -> None:
        process = self.process
        with suppress(StorageError), cleanup:
            try:
                process.follow(self.output.write, math.inf, self._stop, until=lambda: process.finished)
            except Interrupted, StorageError:
                process.stop()
            stored = self.output.finish()
            self.watch.conclude(self.has_failed, self.output.tail)
            if isinstance(stored, ArtifactRef):
                self.path = Path(stored.path)


class Jobs:
    """The jobs of one conversation. The output of each is an artifact under the job's name."""

    def __init__(self, store: FileSystemArtifactStore) -> None:
        self._store = store
        self._jobs: dict[str, Job] = {}

    def adopt(self, process: Process, capture: Callable[[str], Capture], watch: Watch, cleanup: ExitStack) -> Job:
        """Make a started command a job. `capture` makes the sink for its output, given its name."""
        name = f"job-{len(self._jobs) + 1}"
        job = Job(name, process, capture(name), watch, cleanup)
        self._jobs[name] = job
        self._store.live[name] = lambda: job.path
        return job

    def find(self, name: str) -> Job:
        if job := self._jobs.get(name) or self._jobs.get(f"job-{name}"):
            return job
        raise ToolError(f"There is no job {name!r}. The jobs are: {', '.join(self._jobs) or 'none'}.")

    def stop_those_of(self, checkpoint: int) -> list[str]:
        """Stop the running jobs whose changes go into this checkpoint, and return their names."""
        stopped = []
        for job in list(self._jobs.values()):
            if job.is_running and job.watch.is_writing_into(checkpoint):
                job.stop()
                stopped.append(job.name)
        return stopped

    def close(self) -> None:
        for job in self._jobs.values():
            job.stop()
