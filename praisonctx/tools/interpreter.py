"""A Python process that keeps its variables between calls, confined as the shell is. `kernel.py` is its other end."""

import json
import os
import select
import socket
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.cancel import CancelToken
from praisonctx.errors import Interrupted, LimitError, PraisonError
from praisonctx.messages import Json
from praisonctx.paths import make_private_dir
from praisonctx.redaction.names import is_secret_name
from praisonctx.tools.following import Follower
from praisonctx.workspace.watch import Confinement, Watch
from praisonctx.workspace.workspace import Workspace

AskModel = Callable[[list[str]], list[str]]  # answers the prompts of `llm_query_batched`

CODE_FAILED = "The code raised an error."
_TIME_TO_NOTICE = 2  # seconds for interrupted code to stop, before its process is ended
_TIME_FOR_A_MESSAGE = 30  # seconds of silence within one message
_LONGEST_MESSAGE = 512 * 2**20
_READ_SIZE = 2**20


class Interpreter:
    """The Python of one conversation. Its process starts with the first code, and again after a crash."""

    def __init__(self, workspace: Workspace, store: FileSystemArtifactStore, timeout: float) -> None:
        self.timeout = timeout
        self._workspace = workspace
        self._store = store
        self._kernel: _Kernel | None = None

    def run(
        self,
        code: str,
        confinement: Confinement,
        watch: Watch,
        follower: Follower,
        ask_model: AskModel,
        cancel: CancelToken,
    ) -> str:
        """Run `code`, pass what it prints to `follower`, and return what went wrong, if anything."""
        cancel.check()
        if self._kernel and not self._kernel.suits(confinement, watch):
            self.close()
        if self._kernel is None:
            self._kernel = _Kernel(self._workspace, confinement, watch)
        else:
            watch.take_over(self._kernel.watch)
        kernel = self._kernel
        time_left = self.timeout
        try:
            kernel.process.mark_anew()  # so that a timeout spares what earlier code has left running
            kernel.send({"value": code})
            while True:
                began = watch.clock()
                message = kernel.next_message(follower, time_left, cancel, watch.clock)
                time_left -= watch.clock() - began  # the time that we take to answer does not count
                if message is None:
                    return self._interrupt(kernel, follower, cancel)
                if "done" in message:
                    return "" if message["done"] else CODE_FAILED
                if "prompts" in message:  # which take long to answer
                    follower.save()
                kernel.send(self._answer(message, ask_model))
        except OSError, ValueError:
            self._abandon(follower)
            return f"Python ended with exit code {kernel.process.exit_code}. The variables are lost."
        except BaseException:
            self._abandon(follower)
            raise

    def close(self) -> None:
        """End the process, and all that any code has started."""
        if kernel := self._kernel:
            self._kernel = None
            with closing(kernel):
                kernel.process.stop()

    def _abandon(self, follower: Follower) -> None:
        """End the process, and all that the running code has started."""
        if kernel := self._kernel:
            self._kernel = None
            with closing(kernel):
                follower.stop(kernel.process, only_latest=True)

    def _interrupt(self, kernel: _Kernel, follower: Follower, cancel: CancelToken) -> str:
        follower.before_signal(kernel.process)
        kernel.process.interrupt_latest()
        message = kernel.next_message(follower, _TIME_TO_NOTICE, cancel)
        if message and "done" in message:
            kernel.process.kill_latest_children()
            return f"Timed out after {self.timeout:g} s. The variables are kept."
        self._abandon(follower)
        return f"Timed out after {self.timeout:g} s. The variables are lost."

    def _answer(self, message: Json, ask_model: AskModel) -> Json:
        """Answer the code's call of `llm_query_batched` or `artifact`."""
        try:
            if "prompts" in message:
                return {"value": ask_model([self._store.redactor.text(str(text)) for text in message["prompts"]])}
            return {"value": str(self._visible_path(str(message.get("artifact"))))}
        except Interrupted, LimitError:
            raise
        except PraisonError as error:
            return {"error": str(error)}

    def _visible_path(self, artifact: str) -> Path:
        """Return a path to the artifact in this run's folder, which is all of the store that the sandbox shows."""
        store = self._store
        path = Path(store.resolve(artifact).path)
        with store.writing(), suppress(FileExistsError):
            os.link(path, make_private_dir(store.folder) / path.name)
        return (store.folder / path.name).resolve()


class _Kernel:
    """The running process, and the socket on which we exchange lines of JSON with it."""

    def __init__(self, workspace: Workspace, confinement: Confinement, watch: Watch) -> None:
        self._terms = (confinement, watch.is_exact, watch.read_only)
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(_TIME_FOR_A_MESSAGE)
        arguments = [sys.executable, "-P", "-B", "-X", "utf8", str(Path(__file__).with_name("kernel.py"))]
        with theirs:
            self.process = workspace.start(arguments, confinement, watch, theirs.fileno(), withhold=is_secret_name)
        self.watch = watch

    def suits(self, confinement: Confinement, watch: Watch) -> bool:
        """Return whether it runs on these terms, which follow from the permissions."""
        return self._terms == (confinement, watch.is_exact, watch.read_only)

    def send(self, message: Json) -> None:
        self._channel.sendall(json.dumps(message).encode() + b"\n")

    def next_message(
        self, follower: Follower, seconds: float, cancel: CancelToken, clock: Callable[[], float] | None = None
    ) -> Json | None:
        """Pass output to `follower` until a message comes, and return that. None means that time ran out."""

        def has_spoken_or_ended() -> bool:
            return self.process.exit_code is not None or self._is_readable(0)

        wake = self._channel.fileno()
        if self.process.follow(follower.write, seconds, cancel, has_spoken_or_ended, wake, clock, follower.meanwhile):
            return self._receive()
        return None

    def close(self) -> None:
        self._channel.close()
        self.process.close()

    def _is_readable(self, within_seconds: float) -> bool:
        readable, _, _ = select.select([self._channel], [], [], within_seconds)
        return bool(readable)

    def _receive(self) -> Json:
        # The process runs the model's code, so what it sends is not trusted.
        data = bytearray()
        while not data.endswith(b"\n"):
            is_ready = self._is_readable(_TIME_FOR_A_MESSAGE if data else 0)
            piece = self._channel.recv(_READ_SIZE) if is_ready else b""
            if not piece:
                raise ConnectionError("the process has stopped talking")
            data += piece
            if len(data) > _LONGEST_MESSAGE:
                raise ValueError("the message is too long")
        message = json.loads(data)
        if not isinstance(message, dict):
            raise ValueError("the message is not an object")
        return message
