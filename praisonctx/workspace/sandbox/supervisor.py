"""Starts commands for the agent, and ends them all when the agent goes, even by `kill -9`.

One supervisor lives in each sandbox for a whole run, so its commands share a loopback network. It runs as a
script, with nothing but the standard library.

Its input is a socket. For each command it receives descriptors: a channel, the output, and the input. On the
channel it reads the command, then signal numbers; it writes the exit code there.
"""

import marshal
import os
import select
import signal
import socket
import subprocess
from contextlib import suppress


def start(channel: socket.socket, output: int, stdin: int) -> int | None:
    size = int.from_bytes(channel.recv(4, socket.MSG_WAITALL))
    arguments, environment, folder = marshal.loads(channel.recv(size, socket.MSG_WAITALL))
    try:
        child = subprocess.Popen(
            arguments, stdin=stdin, stdout=output, stderr=output, cwd=folder, env=environment, start_new_session=True
        )
        child.returncode = 0  # `reap` waits for it, not Popen
        return child.pid
    except (OSError, ValueError) as error:
        os.write(output, f"Could not start the command: {error}\n".encode(errors="replace"))
        channel.sendall(bytes([126]))
        return None
    finally:
        os.close(output)
        os.close(stdin)


def signal_sessions(leaders: set[int], number: int) -> None:
    """A session holds a command's children even when they make process groups of their own."""
    for leader in leaders:
        with suppress(OSError):
            os.killpg(leader, number)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else [])):
        with suppress(OSError):
            if os.getsid(pid) in leaders and os.getpgid(pid) not in leaders:
                os.kill(pid, number)


def reap(commands: dict[socket.socket, int]) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(ended[1])
            for channel in (channel for channel, pid in commands.items() if pid == ended[0]):
                with suppress(OSError):
                    channel.sendall(bytes([code if code >= 0 else 128 - code]))


def group_lives(leader: int) -> bool:
    try:
        os.killpg(leader, 0)
    except OSError:
        return False
    return True


def main() -> None:
    control = socket.socket(fileno=0)
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGINT, lambda *_: None)  # an ignored signal would stay ignored in the commands
    commands: dict[socket.socket, int] = {}
    left_behind: set[int] = set()
    control.sendall(b"!")
    try:
        while True:
            for ready in select.select([woken, control, *commands], [], [])[0]:
                if ready is woken:
                    woken.recv(4096)
                    reap(commands)
                elif ready is control:
                    if not (descriptors := socket.recv_fds(control, 1, 3)[1]):
                        return
                    for descriptor in descriptors:
                        os.set_inheritable(descriptor, False)
                    channel = socket.socket(fileno=descriptors[0])
                    if pid := start(channel, *descriptors[1:]):
                        commands[channel] = pid
                elif order := receive(ready):
                    signal_sessions({commands[ready]}, order[0])
                else:  # a number is reused once its group is empty, so only living groups are remembered
                    left_behind = set(filter(group_lives, {*left_behind, commands.pop(ready)}))
                    ready.close()
    finally:
        signal_sessions({*left_behind, *commands.values()}, signal.SIGKILL)


def receive(channel: socket.socket) -> bytes:
    try:
        return channel.recv(1)
    except ConnectionError:
        return b""


if __name__ == "__main__":
    main()
    os._exit(0)
