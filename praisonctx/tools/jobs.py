"""Commands that go on in the background until they are stopped or their conversation ends."""

import math
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path

from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.cancel import CancelToken
from praisonctx.context.printout import Printout
from praisonctx.errors import Interrupted, StorageError, ToolError
from praisonctx.tools.following import Follower
from praisonctx.workspace.clock import TICK
from praisonctx.workspace.sandbox.process import Process
from praisonctx.workspace.watch import Watch


class Job:
    """A command that a thread of ours follows, and whose `process` and `watch` it closes."""

    def __init__(self, name: str, process: Process, follower: Follower, watch: Watch) -> None:
        self.name = name
        self.process = process
        self.output = follower.output
        self.printout = follower.printout
        self.watch = watch
        self._follower = follower
        self._draft = self.output.on_disk()
        self._stop = CancelToken()
        self._is_closing = False
        follower.save()
        self._thread = threading.Thread(target=self._follow, daemon=True)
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

    @property
    def state(self) -> str:
        return "is running" if self.is_running else self._ending

    def file(self) -> Path:
        """Return the file of its output, which grows while the job runs, and moves when it ends."""
        self.output.refresh()
        content = self.output.so_far()
        return Path(content.path) if isinstance(content, ArtifactRef) else self._draft

    def wait(self, seconds: float, cancel: CancelToken) -> None:
        deadline = self.watch.clock() + seconds
        while self.is_running and (left := deadline - self.watch.clock()) > 0:
            cancel.check()
            self._thread.join(min(left, TICK))

    def stop(self) -> None:
        """End it and all that it started, even if only a daemon is left."""
        self._stop.cancel()
        self._thread.join()
        if not self.process.is_closed:
            with closing(self.process):
                self.process.stop()

    def close(self) -> None:
        """End it with its conversation. The daemon of a finished command is let go, as it would be with no job."""
        self._is_closing = True
        self._stop.cancel()
        self._thread.join()
        self.process.close()

    @property
    def _ending(self) -> str:
        return "was stopped" if self.was_stopped else f"ended with exit code {self.process.exit_code}"

    def _follow(self) -> None:
        process, follower = self.process, self._follower
        with suppress(StorageError), closing(self.watch):
            try:
                process.follow(
                    follower.write, math.inf, self._stop, until=lambda: process.finished, meanwhile=follower.meanwhile
                )
                is_cut_off = False
            except Interrupted, StorageError:
                follower.stop(process)
                is_cut_off = True
            if is_cut_off or not process.has_descendants():
                process.close()
            else:  # it stays open for `stop`
                process.let_go()
            follower.finish(is_cut_off)
            if not (is_cut_off and self._is_closing):
                self.printout.update({"ending": self._ending})
            self.watch.conclude(self.has_failed, self.output.tail)


class Jobs:
    """The jobs of one conversation. The output of each is an artifact under the job's name."""

    def __init__(self, store: FileSystemArtifactStore) -> None:
        self._store = store
        self._jobs: dict[str, Job] = {}
        self._earlier: dict[str, Printout] = {}

    def restore(self, earlier: dict[str, Printout]) -> None:
        """Take up the jobs that the run had before it was resumed, of which only the output is left."""
        self._earlier = earlier
        for name, printout in earlier.items():
            if isinstance(content := printout.content(), ArtifactRef):
                self._store.live[name] = partial(Path, content.path)

    def adopt(self, process: Process, follow: Callable[[str], Follower], watch: Watch) -> Job:
        """Make a started command a job. `follow` makes the sink for its output, given its name."""
        names = (f"job-{number}" for number in count(1))
        name = next(name for name in names if name not in self._jobs and name not in self._earlier)
        job = Job(name, process, follow(name), watch)
        self._jobs[name] = job
        self._store.live[name] = job.file
        return job

    def find(self, name: str) -> Job | Printout:
        """Return a job or, for one from before the run was resumed, its printout."""
        jobs = self._earlier | self._jobs
        if job := jobs.get(name) or jobs.get(f"job-{name}"):
            return job
        raise ToolError(f"There is no job {name!r}. The jobs are: {', '.join(jobs) or 'none'}.")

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
            job.close()
