"""The seccomp filters that make a command's calls wait for us."""

import errno
import os
import socket
import struct
import sys
from functools import cache
from typing import NamedTuple

from praisonctx.workspace.sandbox.syscalls import (
    AARCH64,
    ARCHITECTURES,
    ARM,
    BY_NUMBER,
    I386,
    WRITING_FLAGS,
    X86_64,
    Syscall,
)

_SECCOMP_NUMBER = {"x86_64": 317, "aarch64": 277}
_FIRST_X32_NUMBER = 0x40000000
_MSG_FASTOPEN, _TIOCGPTPEER = 0x20000000, 0x5441

# Numbers of calls, in the order of `ARCHITECTURES`.
_Numbers = tuple[int | None, ...]
_IO_URING_SETUP = (425, 425, 425, 425)
_SOCKETCALL = (None, 102, None, None)
_KEYRINGS = {"add_key": (248, 286, 217, 309), "request_key": (249, 287, 218, 310), "keyctl": (250, 288, 219, 311)}
_PIDFD_SEND_SIGNAL = (424, 424, 424, 424)
_IOCTL, _PRLIMIT = (16, 54, 29, 54), (302, 340, 261, 369)
_SENDMSG, _SENDMMSG = (46, 370, 211, 296), (307, 345, 269, 374)

# Classic BPF. An instruction has a code, how many to skip if its test is true and if it is false, and a value.
_LOAD, _SKIP, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x05, 0x15, 0x35, 0x45, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_ARGUMENT_SIZE = 8
_Instruction = tuple[int, int, int, int]
_ALLOW = (_RETURN, 0, 0, 0x7FFF0000)
_NOTIFY = (_RETURN, 0, 0, 0x7FC00000)
_NO_SUCH_CALL = (_RETURN, 0, 0, 0x00050000 | errno.ENOSYS)
_NOT_SUPPORTED = (_RETURN, 0, 0, 0x00050000 | errno.EOPNOTSUPP)


class Filter(NamedTuple):
    """A seccomp filter, and the number of the system call that installs it."""

    seccomp_number: int
    program: bytes


class Scope(NamedTuple):
    """What a filter picks besides the calls that change files."""

    is_guarded: bool = False  # so it picks connections and mounts
    reads: bool = False
    isolates: bool = False  # it stands in for the namespaces of the network and of processes


@cache
def seccomp_filter(scope: Scope | None = None) -> Filter | None:
    """Return the filter for this machine, or None if it is not one whose commands we can watch."""
    machine = os.uname().machine
    is_64_bit_linux = sys.platform == "linux" and sys.maxsize > 2**32
    if not is_64_bit_linux or machine not in _SECCOMP_NUMBER:
        return None
    program = [(_LOAD, 0, 0, _ARCHITECTURE_AT)]
    for architecture in (X86_64, I386) if machine == "x86_64" else (AARCH64, ARM):
        rules = _rules_for(architecture, scope or Scope())
        program += [(_IF_EQUAL, 1, 0, architecture), (_SKIP, 0, 0, len(rules)), *rules]
    program.append(_NO_SUCH_CALL)
    return Filter(_SECCOMP_NUMBER[machine], b"".join(struct.pack("HBBI", *each) for each in program))


def _rules_for(architecture: int, scope: Scope) -> list[_Instruction]:
    rules = [(_LOAD, 0, 0, _NUMBER_AT), (_IF_AT_LEAST, 0, 1, _FIRST_X32_NUMBER), _NO_SUCH_CALL]
    for numbers, rule in _refusals(scope):
        if number := numbers[ARCHITECTURES.index(architecture)]:
            rules += _if_equal(number, rule)
    for (its_architecture, number), syscall in BY_NUMBER.items():
        if its_architecture == architecture and (rule := _rule_for(syscall, scope)):
            rules += _if_equal(number, rule)
    return [*rules, _ALLOW]


def _refusals(scope: Scope) -> list[tuple[_Numbers, list[_Instruction]]]:
    """Return the calls that would do their work out of our sight. Programs do without them, as in a container."""
    missing: list[_Numbers] = [_IO_URING_SETUP]
    by_argument: list[tuple[_Numbers, list[_Instruction]]] = []
    if scope.isolates:
        missing += [_SOCKETCALL, _PIDFD_SEND_SIGNAL, *_KEYRINGS.values()]
        by_argument = [(_SENDMSG, [*_no_fast_open(2), _ALLOW]), (_SENDMMSG, [*_no_fast_open(3), _ALLOW])]
        by_argument += [(_IOCTL, _no_terminal_by_ioctl()), (_PRLIMIT, _only_own_limits())]
    return [*((numbers, [_NO_SUCH_CALL]) for numbers in missing), *by_argument]


def _rule_for(syscall: Syscall, scope: Scope) -> list[_Instruction]:
    if syscall.kind in ("connect", "mount"):
        return [_NOTIFY] if scope.is_guarded else []
    if syscall.kind in ("socket", "send", "signal") and not scope.isolates:
        return []
    if syscall.kind == "socket":
        return [_load_argument(0), *_if_equal(socket.AF_NETLINK, [_ALLOW]), _NOTIFY]
    if syscall.kind == "send":  # the last argument is the length of the address, and a connected socket needs none
        return [*_no_fast_open(3), _load_argument(5), *_if_equal(0, [_ALLOW]), _NOTIFY]
    if syscall.layout == "open" and syscall.flags is not None and not scope.reads:  # so reading costs nothing
        return [_load_argument(syscall.flags), (_IF_ANY_BIT, 0, 1, WRITING_FLAGS), _NOTIFY, _ALLOW]
    if syscall.kind == "times" and syscall.paths[0].descriptor is not None:
        return [_load_argument(1), *_if_equal(0, [_ALLOW]), _NOTIFY]  # with no path, it is for a file being written
    return [_NOTIFY]


def _no_fast_open(flags_argument: int) -> list[_Instruction]:
    """TCP Fast Open makes a connection with no call of `connect`."""
    return [_load_argument(flags_argument), (_IF_ANY_BIT, 0, 1, _MSG_FASTOPEN), _NOT_SUPPORTED]


def _no_terminal_by_ioctl() -> list[_Instruction]:
    """Programs then open their new terminal by its name, and we can do that for them."""
    return [_load_argument(1), *_if_equal(_TIOCGPTPEER, [_NO_SUCH_CALL]), _ALLOW]


def _only_own_limits() -> list[_Instruction]:
    own, only_reading = (_load_argument(0), _load_argument(2))
    return [own, *_if_equal(0, [_ALLOW]), only_reading, *_if_equal(0, [_ALLOW]), _NOT_SUPPORTED]


def _load_argument(index: int) -> _Instruction:
    return (_LOAD, 0, 0, _ARGUMENTS_AT + index * _ARGUMENT_SIZE)


def _if_equal(value: int, then: list[_Instruction]) -> list[_Instruction]:
    return [(_IF_EQUAL, 0, len(then), value), *then]
