"""What we hold in memory of a prompt, and of each of its commands, while we record them."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from praisonctx.errors import StorageError, ToolError
lazy from praisonctx.workspace.undo.contents import Room
lazy from praisonctx.workspace.undo.versions import Version

# Given a file and why it cannot be kept, this returns if the user lets it change anyway, or else raises `ToolError`.
AskToLose = Callable[[str, str], None]

_MOST_READ_IN_PASSING = 32 * 2**20


class CannotKeep(StorageError):
    """A file that is about to change could not be kept."""

    def __init__(self, name: str, why: str) -> None:
        super().__init__(why)
        self.name = name


class Summary(NamedTuple):
    """The files that a prompt or a command changed, and those among its changes that undo cannot bring back."""

    changed: list[str]
    beyond_undo: list[str]


class Recording:
    """One prompt. Its jobs go on adding to it after it has ended."""

    def __init__(self, title: str, entry_id: str | None = None, is_running: bool = True) -> None:
        self.title = title
        self.entry_id = entry_id  # of the prompt in the run's log
        self.began = time.time()
        self.ended: float | None = None if is_running else self.began
        self.checkpoint: int | None = None  # its id, once it has something to store
        self.room: Room | None = None
        self.may_lose = False  # the user has agreed to changes that cannot be kept
        self.lost: set[str] = set()  # the files that it has changed without a copy

    @property
    def is_running(self) -> bool:
        return self.ended is None

    def end(self) -> float:
        """Note that the prompt has ended, and return when it did."""
        self.ended = self.ended or time.time()
        return self.ended


class Work:
    """One command or edit of a prompt. The user can be asked about it for as long as it has `ask`."""

    def __init__(self, recording: Recording, ask: AskToLose | None, warn: Callable[[str], None]) -> None:
        self.recording = recording
        self._warn = warn
        self.ask = ask
        self.ended = threading.Event()
        self.has_left_processes = False
        self.has_processes: Callable[[], bool] = lambda: False
        self.first: dict[str, Version] = {}  # each file as it found it
        self.latest: dict[str, Version] = {}  # and as it has left it
        self.reviewed: dict[str, Version] = {}  # `latest`, when it was last reported
        self.unrecorded: set[str] = set()  # what it was allowed to change when the store could not even note that
        self.lost: set[str] = set()  # what it has changed without a copy
        self.problem = ""  # why some of its changes are not on record yet
        self.refusal = ""  # why one of its changes was stopped
        self._left_to_read = _MOST_READ_IN_PASSING
        self._seconds_asking = 0.0
        self._asking_since: float | None = None

    def clock(self) -> float:
        """Return a time for timeouts, which stands still while the user is asked."""
        return (self._asking_since or time.monotonic()) - self._seconds_asking

    def may_read(self, size: int) -> bool:
        """Return whether to read a file that is only moved or removed. Past some point, speed matters more."""
        if size > self._left_to_read:
            return False
        self._left_to_read -= size
        return True

    def get_consent(self, problem: CannotKeep) -> None:
        """Return once the user agrees that this prompt may change what cannot be kept, or raise `ToolError`."""
        why = f"Undo could not bring back {problem.name}. {problem}"
        ask = self.ask
        if self.refusal:
            raise ToolError(self.refusal)
        if ask is None or not self.recording.is_running:
            self.refusal = f"{why} The user can be asked only while the prompt that started the command runs."
            self._warn(f"A job's change was stopped. {self.refusal}")
            raise ToolError(self.refusal)
        self._asking_since = time.monotonic()
        try:
            ask(problem.name, str(problem))
        except Exception as error:  # the user's callback may raise anything
            self.refusal = f"{why} {error}"
            raise ToolError(self.refusal) from error
        finally:
            self._seconds_asking += time.monotonic() - self._asking_since
            self._asking_since = None
        self.recording.may_lose = True
