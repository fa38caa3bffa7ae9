"""Starts commands for the agent, and ends them all when the agent goes, even by `kill -9`.

One supervisor lives in each sandbox for a whole run, so its commands share a loopback network. It runs as a
script, with nothing but the standard library. Its arguments are the kind of sandbox and, for Landlock, the descriptor
of its own ruleset and the capabilities to keep.

Its input is a socket, on which each request arrives as descriptors, of which the first is the request's channel. For
a command, it writes there the listener of the seccomp filter, if one was asked for, then obeys orders, and
writes the exit code and whether any process is left. The other request is for a socket in the sandbox's network.
"""

import marshal
import os
import resource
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
MOST_DESCRIPTORS = 5
COMMAND, SOCKET = b"c", b"s"  # the kinds of request
TIME_TO_DIE, TIME_TO_KILL_ALL = 0.2, 1.5  # seconds

# An order is one byte: a signal's number or `IS_ANY_LEFT`, with any of these flags, or else one of the last two.
ONLY_LATEST, SPARE_LEADER = 0x40, 0x80
IS_ANY_LEFT = 0  # its answer is one byte
NEW_MARK = 0x3E  # its answer is `MARKED`, which cannot be taken for an exit code
LET_GO = 0x3F  # a command whose channel closes without this is killed
MARKED = bytes([0, 2])

RLIMIT_LOCKS = 10
OURSELVES = 0  # as a process id; Landlock's filter lets a limit be set by no other
LOWEST_MARK = 2**40
PARENT_FIELD, SESSION_FIELD, START_FIELD = 1, 3, 19  # of /proc/ID/stat, counted from the one after the program's name

PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 36, 38
LANDLOCK_RESTRICT_SELF = 446
CAPABILITY_VERSION = 0x20080522
SET_MODE_FILTER = 1
KEEP_SPECULATION, NEW_LISTENER, WAIT_KILLABLE = 4, 8, 32
INSTRUCTION_SIZE = 8
RECEIVE, SEND, NOTIFICATION_SIZE, CONTINUE = 0xC0502100, 0xC0182101, 80, 1


class Command:
    """A started program and all its descendants, wherever they have gone.

    A daemon leaves its parent, its session and perhaps its environment, but keeps its resource limits. So each command
    gets a random `mark` as its limit on file locks, which Linux does not enforce. Only our own descendants are looked
    at. Unless it `is_traced`, as on macOS, a command is just its process group.
    """

    def __init__(self, leader: int, mark: int | None, is_traced: bool) -> None:
        self.leader = leader  # its process id, which is also that of its group and its session
        self.marks = [] if mark is None else [mark]
        self.has_exited = False
        self.is_paused = False
        self.is_let_go = False
        self._is_traced = is_traced
        self._seen: set[tuple[int, int]] = set()  # the id and start of each member, which may yet lose its parent

    def mark_anew(self) -> None:
        """Tell what the leader starts from now on from what it has started so far."""
        if self.marks and not self.has_exited and (mark := set_new_mark(self.leader)):
            self.marks.append(mark)

    def signal(self, number: int, flags: int = 0) -> bool:
        """Send a signal to each member once, and return whether there were any."""
        if number in (signal.SIGSTOP, signal.SIGCONT):
            self.is_paused = number == signal.SIGSTOP
        if not self._is_traced:
            return not flags & SPARE_LEADER and send(-self.leader, number)
        done = {self.leader} if flags & SPARE_LEADER else set()
        has_found_any = False
        deadline = time.monotonic() + TIME_TO_KILL_ALL
        while found := [pid for pid in self._members(bool(flags & ONLY_LATEST)) if pid not in done]:
            done.update(found)
            for pid in found:
                has_found_any |= send(pid, number)
            # One may have forked meanwhile. After any other signal, a new child may be there to clean up.
            if number not in (signal.SIGKILL, signal.SIGSTOP) or time.monotonic() > deadline:
                break
        return has_found_any

    def _members(self, only_latest: bool) -> list[int]:
        """Return its processes, parents first. With `only_latest`, those that have an earlier mark are left out."""
        children = processes_by_parent()
        spared = self.marks[:-1] if only_latest else []
        members = []
        to_visit = [(child, False) for child in children.pop(os.getpid(), ())]
        while to_visit:
            (pid, session, start), has_member_as_parent = to_visit.pop()
            mark = mark_of(pid)
            if mark in spared:
                continue
            # `su` and `sudo` may reset the limits, so the mark is not the only sign.
            is_related = has_member_as_parent or session == self.leader or (pid, start) in self._seen
            is_member = is_related or mark in self.marks
            if is_member:
                self._seen.add((pid, start))
                members.append(pid)
            to_visit += [(child, is_member) for child in children.pop(pid, ())]
        return members


class Supervisor:
    """Serves the agent until it goes. Outside a sandbox, the daemons of finished commands may outlive both."""

    def __init__(self, sandbox: str) -> None:
        self.sandbox = sandbox
        self.control = socket.socket(fileno=0)
        self.commands: dict[socket.socket, Command] = {}
        self.left_behind: set[int] = set()  # the sessions of commands that the agent has let go of
        self.listeners: list[int] = []
        self.session_file: int | None = None
        self.can_trace = adopt_orphans()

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
                elif not self.take_request():
                    return

    def end(self) -> None:
        """Kill every command, and leave the time of it on the session file: what changes later is not their work."""
        for channel, command in list(self.commands.items()):
            if command.is_let_go:
                self.forget(channel)
        sessions = [Command(leader, None, self.can_trace) for leader in self.left_behind]
        for command in (*self.commands.values(), *sessions):
            command.signal(signal.SIGKILL)
        self.stamp_session()
        if self.sandbox == "landlock":  # it has no process namespace, which would end with us
            kill_descendants()
            self.stamp_session()
        deadline = time.monotonic() + TIME_TO_DIE
        while self.listeners and time.monotonic() < deadline:
            self.reap()
            self.let_calls_through(milliseconds=1)
        if self.listeners and os.fork() == 0:  # with no listener left, a daemon could never write a file again
            os.close(sys.stderr.fileno())
            while self.listeners:
                self.let_calls_through(milliseconds=None)

    def take_request(self) -> bool:
        """Serve one request, and return False if the agent has gone."""
        kind, descriptors, _, _ = socket.recv_fds(self.control, 1, MOST_DESCRIPTORS)
        if not descriptors:
            return False
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        channel = socket.socket(fileno=descriptors[0])
        size = int.from_bytes(channel.recv(4, socket.MSG_WAITALL))
        request = marshal.loads(channel.recv(size, socket.MSG_WAITALL))
        if kind == COMMAND:
            self.start_command(channel, descriptors[1:], *request)
        else:
            with channel, suppress(OSError), socket.socket(*request) as made:
                socket.send_fds(channel, [b"!"], [made.fileno()])
        return True

    def start_command(
        self,
        channel: socket.socket,
        descriptors: list[int],
        descriptor_names: list[str],
        arguments: list[str],
        environment: dict[str, str],
        folder: str,
        seccomp_filter: tuple[int, bytes] | None,
    ) -> None:
        given = dict(zip(descriptor_names, descriptors, strict=True))
        stdin, output = given["stdin"], given["output"]
        if "session" in given:
            if self.session_file is not None:
                os.close(self.session_file)
            self.session_file = given.pop("session")

        def start() -> None:
            try:
                if "ruleset" in given:
                    enter_ruleset(given["ruleset"])
                if seccomp_filter:
                    self.hand_over(install_filter(*seccomp_filter), channel)
                if arguments:
                    mark = set_new_mark(OURSELVES) if self.can_trace else None  # for it to inherit
                    leader = spawn(arguments, environment, folder, stdin, output)
                    self.commands[channel] = Command(leader, mark, self.can_trace)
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
        for descriptor in given.values():
            os.close(descriptor)

    def hand_over(self, listener: int, channel: socket.socket) -> None:
        socket.send_fds(channel, [b"!"], [listener])
        if self.sandbox:
            os.close(listener)
        else:
            self.close_unused_listeners()
            self.listeners.append(listener)

    def obey(self, channel: socket.socket) -> None:
        """Carry out the agent's next order for a command."""
        command = self.commands[channel]
        try:
            [order] = channel.recv(1)
        except ConnectionError, ValueError:  # the agent has gone, or has closed it
            if not command.is_let_go:
                command.signal(signal.SIGKILL)
            self.forget(channel)
            return
        flags = order & (ONLY_LATEST | SPARE_LEADER)
        number = order - flags
        with suppress(ConnectionError):
            if order == LET_GO:
                command.is_let_go = True
            elif order == NEW_MARK:
                command.mark_anew()
                channel.sendall(MARKED)
            elif number == IS_ANY_LEFT:
                channel.sendall(bytes([command.signal(0, flags)]))
            else:
                command.signal(number, flags)

    def forget(self, channel: socket.socket) -> None:
        command = self.commands.pop(channel)
        if command.is_paused:  # nobody could wake it later
            command.signal(signal.SIGCONT)
        # A number is reused once its group is empty, so only living groups are remembered.
        self.left_behind = set(filter(group_lives, {*self.left_behind, command.leader}))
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
            for channel, command in self.commands.items():
                if command.leader == ended and not command.has_exited:
                    command.has_exited = True
                    with suppress(OSError):
                        channel.sendall(bytes([code if code >= 0 else KILLED_BY_SIGNAL - code, group_lives(ended)]))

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


def adopt_orphans() -> bool:
    """Have our descendants' orphans come to us rather than to init, and return whether we can then find them all.

    The agent needs this too, since it may read only its descendants' memory.
    """
    if sys.platform != "linux":
        return False
    import ctypes

    with suppress(OSError):
        is_adopting = ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        return is_adopting and os.readlink("/proc/self") == str(os.getpid())  # else it is another namespace's
    return False


def install_filter(seccomp_number: int, program: bytes) -> int:
    """Put a seccomp filter on this thread, and return its listener."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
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


def enter_ruleset(ruleset: int) -> None:
    """Confine this thread, and whatever it starts, by a Landlock ruleset."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    if libc.syscall(LANDLOCK_RESTRICT_SELF, ruleset, 0) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def keep_capabilities(mask: int) -> None:
    """Give up all the others. With no new privileges, even root's programs do not get them back."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    effective_permitted_inheritable = struct.pack("6I", mask, mask, 0, 0, 0, 0)
    if libc.capset(struct.pack("Ii", CAPABILITY_VERSION, 0), effective_permitted_inheritable) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def kill_descendants() -> None:
    """Kill our children until there are none. The orphans of each become ours."""
    deadline = time.monotonic() + TIME_TO_KILL_ALL
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
                with suppress(OSError):
                    if parent_of(pid) == os.getpid():
                        os.kill(pid, signal.SIGKILL)


def status_of(pid: int) -> list[bytes]:
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        return file.read().rpartition(b")")[2].split()


def parent_of(pid: int) -> int:
    return int(status_of(pid)[PARENT_FIELD])


def processes_by_parent() -> dict[int, list[tuple[int, int, int]]]:
    """Return the id, the session and the start time of every process."""
    children: dict[int, list[tuple[int, int, int]]] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError, IndexError):  # it has ended
            fields = status_of(pid)
            process = (pid, int(fields[SESSION_FIELD]), int(fields[START_FIELD]))
            children.setdefault(int(fields[PARENT_FIELD]), []).append(process)
    return children


def set_new_mark(pid: int) -> int | None:
    """Give a process a mark, which its children inherit. Return that, or None if its hard limit is too low."""
    mark = LOWEST_MARK + int.from_bytes(os.urandom(7))
    try:
        _, hard_limit = resource.prlimit(pid, RLIMIT_LOCKS)
        resource.prlimit(pid, RLIMIT_LOCKS, (mark, hard_limit))
    except OSError, ValueError:
        return None
    return mark


def mark_of(pid: int) -> int | None:
    with suppress(OSError, ValueError, IndexError), open(f"/proc/{pid}/limits", "rb") as file:
        return int(file.read().partition(b"Max file locks")[2].split()[0])
    return None


def send(target: int, number: int) -> bool:
    """Signal a process or, by its negative, a group. Return whether it was there, and ours to signal."""
    try:
        os.kill(target, number)
    except OSError:
        return False
    return True


def group_lives(leader: int) -> bool:
    return send(-leader, 0)


if __name__ == "__main__":
    supervisor = Supervisor(sandbox=sys.argv[1])
    if supervisor.sandbox == "landlock":
        enter_ruleset(int(sys.argv[2]))
        os.close(int(sys.argv[2]))
        keep_capabilities(int(sys.argv[3]))
    try:
        supervisor.serve()
    finally:
        supervisor.end()
    os._exit(0)
