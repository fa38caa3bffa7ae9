"""Starts commands for the agent, and ends them all when the agent goes, even by `kill -9`.

One supervisor lives in each sandbox for a whole run, so its commands share a loopback network. It runs as a
script, with nothing but the standard library.

Its input is a socket. For each command it receives descriptors: a channel, the output, the input and perhaps the
agent's session file. On the channel it reads the command, then signal numbers. It writes there the listener of the
command's seccomp filter, if one was asked for, and at last the exit code and whether it has left any process.
"""

import marshal
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial

CANNOT_START = 126
KILLED_BY_SIGNAL = 128  # the exit code is this plus the signal's number
MOST_DESCRIPTORS = 4
TIME_TO_DIE = 0.2  # seconds

PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 36, 38
SET_MODE_FILTER = 1
KEEP_SPECULATION, NEW_LISTENER, WAIT_KILLABLE = 4, 8, 32
INSTRUCTION_SIZE = 8
RECEIVE, SEND, NOTIFICATION_SIZE, CONTINUE = 0xC0502100, 0xC0182101, 80, 1


class Supervisor:
    """Serves the agent until it goes. Outside a sandbox, daemons may outlive both."""

    def __init__(self, is_sandboxed: bool) -> None:
        self.is_sandboxed = is_sandboxed
        self.control = socket.socket(fileno=0)
        self.commands: dict[socket.socket, int] = {}  # the process id of each, which is also its session's
        self.left_behind: set[int] = set()  # the sessions of commands that the agent has let go of
        self.listeners: list[int] = []
        self.session_file: int | None = None

    def serve(self) -> None:
        woken, wake = socket.socketpair()
        wake.setblocking(False)
        signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGINT, lambda *_: None)  # an ignored signal would stay ignored in the commands
        self.control.sendall(b"!")
        while True:
            for ready in select.select([woken, self.control, *self.commands], [], [])[0]:
                if ready is woken:
                    woken.recv(4096)
                    self.reap()
                elif ready is not self.control:
                    self.obey(ready)
                elif descriptors := socket.recv_fds(self.control, 1, MOST_DESCRIPTORS)[1]:
                    self.accept(descriptors)
                else:
                    return

    def end(self) -> None:
        """Kill every command, and leave the time of it on the session file: what changes later is not their work."""
        leaders = {*self.left_behind, *self.commands.values()}
        signal_groups(leaders, signal.SIGKILL)
        self.stamp_session()
        if signal_other_groups(leaders, signal.SIGKILL):
            self.stamp_session()
        deadline = time.monotonic() + TIME_TO_DIE
        while self.listeners and time.monotonic() < deadline:
            self.reap()
            self.let_calls_through(milliseconds=1)
        if self.listeners and os.fork() == 0:  # with no listener left, a daemon could never write a file again
            os.close(sys.stderr.fileno())
            while self.listeners:
                self.let_calls_through(milliseconds=None)

    def accept(self, descriptors: list[int]) -> None:
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        channel_descriptor, output, stdin, *session_file = descriptors
        if session_file:
            if self.session_file is not None:
                os.close(self.session_file)
            [self.session_file] = session_file
        channel = socket.socket(fileno=channel_descriptor)
        size = int.from_bytes(channel.recv(4, socket.MSG_WAITALL))
        arguments, environment, folder, seccomp_filter = marshal.loads(channel.recv(size, socket.MSG_WAITALL))

        def start() -> None:
            try:
                if seccomp_filter:
                    self.hand_over(install_filter(*seccomp_filter), channel)
                if arguments:
                    self.commands[channel] = spawn(arguments, environment, folder, stdin, output)
                else:  # the agent only tries whether it hears of a write
                    os.close(os.open(os.devnull, os.O_WRONLY))
            except (OSError, ValueError) as error:
                os.write(output, f"Could not start the command: {error}\n".encode(errors="replace"))
                channel.sendall(bytes([CANNOT_START]))

        if seccomp_filter:  # a filter holds for the thread that installs it, and for what that thread starts
            thread = threading.Thread(target=start)
            thread.start()
            thread.join()
        else:
            start()
        os.close(output)
        os.close(stdin)

    def hand_over(self, listener: int, channel: socket.socket) -> None:
        socket.send_fds(channel, [b"!"], [listener])
        if self.is_sandboxed:
            os.close(listener)
        else:
            self.close_unused_listeners()
            self.listeners.append(listener)

    def obey(self, channel: socket.socket) -> None:
        """Send the signal that the agent asks for, or forget a command whose channel it has closed."""
        with suppress(ConnectionError):
            if order := channel.recv(1):
                signal_groups({self.commands[channel]}, order[0])
                signal_other_groups({self.commands[channel]}, order[0])
                return
        # A number is reused once its group is empty, so only living groups are remembered.
        self.left_behind = set(filter(group_lives, {*self.left_behind, self.commands.pop(channel)}))
        channel.close()

    def reap(self) -> None:
        """Tell the agent the exit code of each command that has ended."""
        while True:
            try:
                ended, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not ended:
                return
            code = os.waitstatus_to_exitcode(status)
            for channel, pid in self.commands.items():
                if pid == ended:
                    with suppress(OSError):
                        channel.sendall(bytes([code if code >= 0 else KILLED_BY_SIGNAL - code, group_lives(pid)]))

    def stamp_session(self) -> None:
        if self.session_file is not None:
            with suppress(OSError):
                os.utime(self.session_file)

    def close_unused_listeners(self) -> None:
        for listener, events in self.poll_listeners(milliseconds=0):
            if events & select.POLLHUP:
                self.listeners.remove(listener)
                os.close(listener)

    def let_calls_through(self, milliseconds: int | None) -> None:
        import fcntl

        for listener, events in self.poll_listeners(milliseconds):
            if events & select.POLLIN:
                with suppress(OSError):
                    (call_id,) = struct.unpack_from("Q", fcntl.ioctl(listener, RECEIVE, bytes(NOTIFICATION_SIZE)))
                    fcntl.ioctl(listener, SEND, struct.pack("QqiI", call_id, 0, 0, CONTINUE))
        self.close_unused_listeners()

    def poll_listeners(self, milliseconds: int | None) -> list[tuple[int, int]]:
        poller = select.poll()
        for listener in self.listeners:
            poller.register(listener, select.POLLIN)
        return poller.poll(milliseconds)


def spawn(arguments: list[str], environment: dict[str, str], folder: str, stdin: int, output: int) -> int:
    child = subprocess.Popen(
        arguments, stdin=stdin, stdout=output, stderr=output, cwd=folder, env=environment, start_new_session=True
    )
    child.returncode = 0  # `reap` waits for it, not Popen
    return child.pid


def install_filter(seccomp_number: int, program: bytes) -> int:
    """Put a seccomp filter on this thread, and return its listener."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    # The agent may read only its descendants' memory, so orphans must come to us rather than to init.
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    instructions = ctypes.create_string_buffer(program)
    description = struct.pack("HP", len(program) // INSTRUCTION_SIZE, ctypes.addressof(instructions))
    install = partial(libc.syscall, seccomp_number, SET_MODE_FILTER)
    listener: int = install(NEW_LISTENER | KEEP_SPECULATION | WAIT_KILLABLE, description)
    if listener < 0:  # before Linux 5.19, a signal can always interrupt a call that waits
        listener = install(NEW_LISTENER | KEEP_SPECULATION, description)
    if listener < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return listener


def signal_groups(leaders: set[int], number: int) -> None:
    for leader in leaders:
        with suppress(OSError):
            os.killpg(leader, number)


def signal_other_groups(leaders: set[int], number: int) -> bool:
    """Signal the commands' children that have made process groups of their own, and return whether there were any."""
    has_found_any = False
    processes = os.listdir("/proc") if os.path.isdir("/proc") else []
    for pid in map(int, filter(str.isdigit, processes)):
        with suppress(OSError):
            if os.getsid(pid) in leaders and os.getpgid(pid) not in leaders:
                os.kill(pid, number)
                has_found_any = True
    return has_found_any


def group_lives(leader: int) -> bool:
    try:
        os.killpg(leader, 0)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    supervisor = Supervisor(is_sandboxed="sandboxed" in sys.argv)
    try:
        supervisor.serve()
    finally:
        supervisor.end()
    os._exit(0)
