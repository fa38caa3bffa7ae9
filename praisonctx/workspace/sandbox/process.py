"""Running a command, with no terminal and nothing to wait for."""

from __future__ import annotations

import fcntl
import marshal
import os
import re
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from praisonctx.cancel import CancelToken
from praisonctx.errors import ToolError
from praisonctx.text import decode, one_line
from praisonctx.workspace.sandbox.policy import NoSandbox

_PIPE_SIZE = 1024 * 1024
_GRACE = 0.3  # seconds between asking a command to end and making it
_TICK = 0.1
_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "false"),
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
}
_PROVIDER_KEY = re.compile(
    r"\w+_API_(?:KEY|TOKEN)|ANTHROPIC_AUTH_TOKEN|AZURE_AD_TOKEN|HF_TOKEN|VERTEXAI_CREDENTIALS"
    r"|AWS_(?:ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)"
)


def is_provider_key(name: str) -> bool:
    return bool(_PROVIDER_KEY.fullmatch(name))


def command_environment(passed: Collection[str] = ()) -> dict[str, str]:
    """Ours without the providers' keys, apart from the names in `passed`."""
    kept = {name: value for name, value in os.environ.items() if name in passed or not is_provider_key(name)}
    return kept | _UNATTENDED


class Launcher:
    """A supervisor, started behind `wrapper`, which is a sandbox or nothing."""

    def __init__(self, wrapper: list[str]) -> None:
        self._control, theirs = socket.socketpair()
        script = str(Path(__file__).with_name("supervisor.py"))
        with theirs:
            self._supervisor = subprocess.Popen(
                [*wrapper, os.path.realpath(sys.executable), "-I", "-S", script],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PATH") if name in os.environ},
                cwd="/",
                start_new_session=True,
            )
        if not self._control.recv(1):
            self._control.close()
            raise NoSandbox(one_line(decode(self._supervisor.communicate()[1]), 200) or "it did not start")

    @property
    def alive(self) -> bool:
        return self._supervisor.poll() is None

    def start(
        self, arguments: list[str], environment: dict[str, str], folder: Path, stdin: int | None = None
    ) -> Process:
        channel, their_channel = socket.socketpair()
        output, their_output = os.pipe()
        with suppress(OSError, AttributeError):  # fewer, larger reads; only Linux has this
            fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        process = Process(channel, output)
        try:
            with their_channel, open(os.devnull, "rb") as nothing:
                descriptors = [their_channel.fileno(), their_output, nothing.fileno() if stdin is None else stdin]
                socket.send_fds(self._control, [b"!"], descriptors)
            order = marshal.dumps((arguments, environment, str(folder)))
            channel.sendall(len(order).to_bytes(4) + order)
        except OSError as error:
            process.close()
            raise ToolError(f"Could not start the command: {error.strerror}.") from error
        finally:
            os.close(their_output)
        return process

    def close(self) -> None:
        """Ends every command that it started."""
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self._supervisor.communicate(timeout=2)


class Process:
    """A started command. Its stdout and stderr come through one pipe."""

    def __init__(self, channel: socket.socket, output: int) -> None:
        self._channel, self._output = channel, output
        self._lock = threading.Lock()
        self.exit_code: int | None = None
        self.output_ended = False

    def follow(
        self,
        write: Callable[[bytes], None],
        timeout: float,
        cancel: CancelToken,
        until: Callable[[], bool] | None = None,
        wake: int | None = None,
    ) -> bool:
        """Pass output on until the command exits or `until()` holds, which is asked on any input and each tick.

        False means that time ran out.
        """
        deadline = time.monotonic() + timeout
        while not (until() if until else self.exit_code is not None):
            cancel.check()
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._step(write, min(left, _TICK), wake)
        self.drain(write)
        return True

    def drain(self, write: Callable[[bytes], None]) -> None:
        """Take what is in the pipe now. A child that lives on may keep it open, and keep writing."""
        taken = 0
        patience = 0.02 if self.exit_code is not None else 0
        deadline = time.monotonic() + 0.1
        while taken <= _PIPE_SIZE and (size := self._step(write, patience if time.monotonic() < deadline else 0)):
            taken += size

    def stop(self, write: Callable[[bytes], None] = lambda data: None) -> None:
        """End the command and all that it started."""
        self.signal(signal.SIGTERM)
        try:
            self.follow(write, _GRACE, CancelToken(), until=lambda: self.finished)
        finally:
            self.signal(signal.SIGKILL)
        self.follow(write, 2, CancelToken())

    @property
    def finished(self) -> bool:
        return self.exit_code is not None and self.output_ended

    def signal(self, number: int) -> None:
        with self._lock, suppress(OSError):
            self._channel.sendall(bytes([number]))

    def close(self) -> None:
        with self._lock:
            if self._channel.fileno() >= 0:
                self._channel.close()
                os.close(self._output)

    def _step(self, write: Callable[[bytes], None], timeout: float, wake: int | None = None) -> int:
        """Wait for one thing to happen, and give the number of bytes that came."""
        if self.finished:
            return 0
        waiting = select.poll()
        output = None if self.output_ended else self._output
        channel = self._channel.fileno() if self.exit_code is None else None
        for descriptor in filter(None, (output, channel, wake)):
            waiting.register(descriptor, select.POLLIN)
        ready = dict(waiting.poll(timeout * 1000))
        if channel in ready:
            self.exit_code = 128 + signal.SIGKILL  # if the supervisor has gone
            with suppress(ConnectionError, IndexError):
                self.exit_code = self._channel.recv(1)[0]
        if output not in ready:
            return 0
        if data := os.read(self._output, _PIPE_SIZE):
            write(data)
        self.output_ended = not data
        return len(data)
