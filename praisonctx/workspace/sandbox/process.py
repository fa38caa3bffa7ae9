"""Running a command unattended: it has no terminal, and no pager, editor or prompt can hold it up."""

import errno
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
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from praisonctx.cancel import CancelToken
from praisonctx.errors import ToolError
from praisonctx.text import decode, one_line
from praisonctx.workspace.clock import TICK, AwakeClock
from praisonctx.workspace.interrupts import interrupts_deferred
from praisonctx.workspace.sandbox.supervisor import (
    COMMAND,
    IS_ANY_LEFT,
    LET_GO,
    MARKED,
    NEW_MARK,
    ONLY_LATEST,
    SOCKET,
    SPARE_LEADER,
)
lazy from praisonctx.workspace.sandbox.filters import Filter, seccomp_filter
lazy from praisonctx.workspace.sandbox.listener import works

HOW_TO_GET_ONE = "install bubblewrap (apt install bubblewrap), or use a kernel that has Landlock"
_PIPE_SIZE = 1024 * 1024
_GRACE = 0.3  # seconds between SIGTERM and SIGKILL
_EXIT_TIMEOUT = 2  # seconds to wait for a process that has been made to end
_LOOK_AGAIN_AFTER = 0.01  # seconds, while processes are ending
_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL"), "false"),
    **dict.fromkeys(("GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),  # so that a rebase takes the text that git offers
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "TERM": "dumb",
    "npm_config_update_notifier": "false",  # it would contact a host for nothing
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
}
_PROVIDER_KEY = re.compile(
    r"\w+_API_(?:KEY|TOKEN)|ANTHROPIC_AUTH_TOKEN|AZURE_AD_TOKEN|HF_TOKEN|VERTEXAI_CREDENTIALS"
    r"|AWS_(?:ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)"
)


def is_provider_key(name: str) -> bool:
    """Return whether an environment variable of this name holds a provider's key."""
    return bool(_PROVIDER_KEY.fullmatch(name))


def command_environment(passed: Collection[str] = ()) -> dict[str, str]:
    """Return our environment, set up for an unattended command. Of the providers' keys, only those in `passed` stay."""
    kept = {name: value for name, value in os.environ.items() if name in passed or not is_provider_key(name)}
    return kept | _UNATTENDED


class NoSandbox(Exception):
    """The message says why there is none."""


class Launcher:
    """Starts commands through one `supervisor.py` process.

    `wrapper` starts its command line and `arguments` end it. It inherits the `descriptors`.
    """

    def __init__(
        self, wrapper: Sequence[str] = (), arguments: Sequence[str] = ("",), descriptors: Sequence[int] = ()
    ) -> None:
        self._control, theirs = socket.socketpair()
        script = str(Path(__file__).with_name("supervisor.py"))
        with theirs:
            self._supervisor = subprocess.Popen(
                [*wrapper, os.path.realpath(sys.executable), "-I", "-S", script, *arguments],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=descriptors,
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PATH") if name in os.environ},
                cwd="/",
                start_new_session=True,
            )
        self.pid = self._supervisor.pid

    def wait_until_ready(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Raise `NoSandbox` if the supervisor does not start. Do other work `meanwhile`, since that takes a while."""
        meanwhile()
        if not self._control.recv(1):
            self._control.close()
            _, errors = self._supervisor.communicate()
            raise NoSandbox(one_line(decode(errors).strip().rpartition("\n")[2], 200) or "it did not start")

    @property
    def alive(self) -> bool:
        return self._supervisor.poll() is None

    @cached_property
    def can_watch(self) -> bool:
        """Whether the kernel lets us hear of its commands' writes. The supervisor makes one, to try."""
        if (trial_filter := seccomp_filter()) is None:
            return False
        with closing(self.start([], {}, Path("/"), trial_filter)) as trial:
            return trial.listener is not None and works(trial.listener)

    def start(
        self,
        arguments: list[str],
        environment: dict[str, str],
        folder: Path,
        seccomp_filter: Filter | None = None,
        stdin: int | None = None,
        session_file: int | None = None,
        ruleset: int | None = None,
    ) -> Process:
        """Start a command in `folder`, within a Landlock `ruleset` if given. Its input is `stdin`, or else is empty.

        The calls that its filter picks wait for an answer on its `listener`, which the caller must give. If we are
        killed, the supervisor sets the time of `session_file` to the moment when it has ended our commands.
        """
        channel, their_channel = socket.socketpair()
        output, their_output = os.pipe()
        with suppress(OSError, AttributeError):  # fewer, larger reads; only Linux has this
            fcntl.fcntl(output, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        process = Process(channel, output)
        try:
            with their_channel, open(os.devnull, "rb") as devnull:
                stdin = devnull.fileno() if stdin is None else stdin
                offered = {"output": their_output, "stdin": stdin, "session": session_file, "ruleset": ruleset}
                given = {name: descriptor for name, descriptor in offered.items() if descriptor is not None}
                socket.send_fds(self._control, [COMMAND], [their_channel.fileno(), *given.values()])
            plain_filter = tuple(seccomp_filter) if seccomp_filter else None
            _send_request(channel, (list(given), arguments, environment, str(folder), plain_filter))
            if seccomp_filter:
                process.receive_listener()
        except OSError as error:
            process.close()
            raise ToolError(f"Could not start the command: {error.strerror}.") from error
        finally:
            os.close(their_output)
        return process

    def has_processes(self) -> bool:
        """Return whether any command, or anything that one has left, is still running under bubblewrap."""
        with suppress(OSError):
            return any(_children_of(supervisor) for supervisor in _children_of(self.pid))
        return True

    def new_socket(self, family: int, type: int = socket.SOCK_STREAM, protocol: int = 0) -> socket.socket:
        """Return a socket that the supervisor has made. It belongs to the sandbox's network, whoever uses it."""
        channel, their_channel = socket.socketpair()
        with channel:
            with their_channel:
                socket.send_fds(self._control, [SOCKET], [their_channel.fileno()])
            _send_request(channel, (int(family), int(type), protocol))
            _, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
        if not descriptors:
            raise OSError(errno.EAFNOSUPPORT, "The sandbox has no such socket")
        os.set_inheritable(descriptors[0], False)
        return socket.socket(family, type, protocol, descriptors[0])

    def close(self) -> None:
        """End the supervisor, and with it every command that it started."""
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self._supervisor.communicate(timeout=_EXIT_TIMEOUT)


def _children_of(pid: int | str) -> list[str]:
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def _send_request(channel: socket.socket, request: tuple[Any, ...]) -> None:
    data = marshal.dumps(request)
    channel.sendall(len(data).to_bytes(4) + data)


class Process:
    """Follows and controls a started command.

    Its stdout and stderr both come through the pipe `output`. On `channel`, we send the supervisor orders
    and receive the exit code.
    """

    def __init__(self, channel: socket.socket, output: int) -> None:
        self._channel = channel
        self._output = output
        self._lock = threading.Lock()
        self.exit_code: int | None = None
        self.output_ended = False
        self.has_left_processes = False  # in its process group, when it exited
        self.listener: int | None = None  # of its seccomp filter; whoever answers there closes it
        self.is_filter_in_use: Callable[[], bool] = lambda: False  # for whoever answers there to set

    def receive_listener(self) -> None:
        """Wait for the listener. If the filter was refused, the exit code comes in its place."""
        code, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if descriptors:
            [self.listener] = descriptors
            os.set_inheritable(self.listener, False)
        elif code:
            self.exit_code = code[0]

    def follow(
        self,
        write: Callable[[bytes], None],
        timeout: float,
        cancel: CancelToken,
        until: Callable[[], bool] | None = None,
        wake: int | None = None,
        clock: Callable[[], float] | None = None,
        meanwhile: Callable[[], float] = lambda: TICK,
    ) -> bool:
        """Pass output to `write` until the command exits, and return False if time runs out first on `clock`.

        If `until` is given, wait for it to return True instead. It is checked after any output, at each tick, and
        when the descriptor `wake` becomes readable. `meanwhile` is called as often, and returns the most seconds that
        may pass before its next call.
        """
        is_done = until or self._has_exited
        clock = clock or AwakeClock()
        deadline = clock() + timeout
        while not is_done():
            cancel.check()
            seconds_left = deadline - clock()
            if seconds_left <= 0:
                return False
            self._poll(write, min(seconds_left, meanwhile(), TICK), wake)
        self.drain(write)
        return True

    def drain(self, write: Callable[[bytes], None]) -> None:
        """Pass on what is in the pipe now, without waiting for its end: a child that lives on may keep writing."""
        # After an exit the last output may still be on its way, so at first each read waits a moment for it.
        timeout = 0.02 if self._has_exited() else 0
        stop_waiting_at = time.monotonic() + 0.1
        taken = 0
        while taken <= _PIPE_SIZE:
            if time.monotonic() >= stop_waiting_at:
                timeout = 0
            size = self._poll(write, timeout)
            if not size:
                break
            taken += size

    def stop(self, write: Callable[[bytes], None] = lambda data: None, only_latest: bool = False) -> None:
        """End the command and all that it started or, with `only_latest`, started since `mark_anew`."""
        flags = ONLY_LATEST if only_latest else 0
        try:
            self._order(signal.SIGTERM | flags)
            self._order(signal.SIGCONT)  # it may be paused for a question
            self._wait_for_all(write, _GRACE, flags)
        finally:
            self._order(signal.SIGKILL | flags)
        self._wait_for_all(write, _EXIT_TIMEOUT, flags)

    def mark_anew(self) -> None:
        """Set what the program has started so far apart from what it starts next, for one that runs many commands."""
        if not self._has_exited():
            self._order(NEW_MARK)
            self._read_report()

    def interrupt_latest(self) -> None:
        """Send SIGINT to the program, and to what it has started since `mark_anew`."""
        self._order(signal.SIGINT | ONLY_LATEST)

    def kill_latest_children(self) -> None:
        """End what the program has started since `mark_anew`, but not the program."""
        self._order(signal.SIGKILL | ONLY_LATEST | SPARE_LEADER)

    def has_descendants(self, flags: int = 0) -> bool:
        """Return whether anything that the command started still runs, a daemon included. It must have exited."""
        self._order(IS_ANY_LEFT | flags)
        poller = select.poll()
        with suppress(OSError, ValueError):  # the channel has closed
            poller.register(self._channel, select.POLLIN)
            return bool(poller.poll(_EXIT_TIMEOUT * 1000)) and any(self._channel.recv(1))
        return False

    @property
    def finished(self) -> bool:
        """Return whether the command has exited and its output has ended."""
        return self._has_exited() and self.output_ended

    def may_have_processes(self) -> bool:
        """Return whether the command, or anything that it has left behind, may still be running."""
        if self.listener is not None:
            return self.is_filter_in_use()
        return not self.is_closed or self.has_left_processes

    def signal(self, number: int) -> None:
        """Have the supervisor send a signal to the command and all that it started."""
        self._order(number)

    def let_go(self) -> None:
        """Spare the command's daemons when we close it or are killed. Until then, `stop` can still end them."""
        self._order(LET_GO)

    def close(self) -> None:
        """Let go of what the command has left running. If it has not exited, it is killed with all that it started."""
        if self._has_exited():
            self.let_go()
        with self._lock:
            if not self.is_closed:
                self._channel.close()
                os.close(self._output)

    @property
    def is_closed(self) -> bool:
        return self._channel.fileno() < 0

    def _order(self, order: int) -> None:
        with self._lock, suppress(OSError):
            self._channel.sendall(bytes([order]))

    def _wait_for_all(self, write: Callable[[bytes], None], seconds: float, flags: int) -> None:
        """Pass output to `write` until the command and its descendants have ended, or for at most `seconds`."""
        clock = AwakeClock()
        self.follow(write, seconds, CancelToken(), clock=clock)
        while self._has_exited() and self.has_descendants(flags) and clock() < seconds:
            if not self._poll(write, 0):
                time.sleep(_LOOK_AGAIN_AFTER)
        self.drain(write)

    def _has_exited(self) -> bool:
        return self.exit_code is not None

    def _poll(self, write: Callable[[bytes], None], timeout: float, wake: int | None = None) -> int:
        """Wait for output, the exit code or `wake`, and return the number of bytes that were passed to `write`."""
        if self.finished:
            return 0
        output = None if self.output_ended else self._output
        channel = None if self._has_exited() else self._channel.fileno()
        poller = select.poll()
        for descriptor in (output, channel, wake):
            if descriptor is not None:
                poller.register(descriptor, select.POLLIN)
        ready = dict(poller.poll(timeout * 1000))
        data = b""
        with interrupts_deferred() if ready else nullcontext():  # else what has been read could be lost
            if channel in ready:
                self._read_report()
            if output in ready:
                data = os.read(self._output, _PIPE_SIZE)
                self.output_ended = not data
            if data:
                write(data)
        return len(data)

    def _read_report(self) -> None:
        """Take in what the supervisor sends next. If it has gone, the exit code is that of a killed command."""
        try:
            report = self._channel.recv(len(MARKED))
        except ConnectionError:
            report = b""
        if report != MARKED:
            self.exit_code = report[0] if report else 128 + signal.SIGKILL
            self.has_left_processes = any(report[1:])
