"""The system calls of Linux that change files or reach out of a sandbox, and where each keeps its arguments."""

import os
from typing import Literal, NamedTuple

FileKind = Literal["read", "write", "create", "mkdir", "remove", "rename", "link", "metadata", "times"]
Kind = FileKind | Literal["socket", "connect", "send", "signal", "mount"]
Layout = Literal["plain", "open", "openat2", "address"]

# The kernel's ids of the instruction sets, in the order of the numbers below. Each machine runs two of them.
X86_64, I386, AARCH64, ARM = ARCHITECTURES = (0xC000003E, 0x40000003, 0xC00000B7, 0x40000028)
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class PathArgument(NamedTuple):
    """Which arguments name a file: a descriptor, a path, or a path that starts at a descriptor's folder."""

    descriptor: int | None
    path: int | None


class Syscall(NamedTuple):
    """What a system call does, and where it keeps its arguments. `follows` is whether it follows a last symlink."""

    kind: Kind
    paths: tuple[PathArgument, ...]
    follows: bool = False
    flags: int | None = None
    layout: Layout = "plain"


_PATH = (PathArgument(None, 0),)
_SECOND_PATH = (PathArgument(None, 1),)
_AT_PATH = (PathArgument(0, 1),)
_DESCRIPTOR = (PathArgument(0, None),)
_TWO_PATHS = (*_PATH, *_SECOND_PATH)
_TWO_AT_PATHS = (*_AT_PATH, PathArgument(2, 3))

# Calls that need a descriptor which is open for writing, such as ftruncate, are known from its opening.
SYSCALLS: dict[str, tuple[tuple[int | None, ...], Syscall]] = {
    "open": ((2, 5, None, 5), Syscall("write", _PATH, flags=1, layout="open")),
    "openat": ((257, 295, 56, 322), Syscall("write", _AT_PATH, flags=2, layout="open")),
    "openat2": ((437, 437, 437, 437), Syscall("write", _AT_PATH, flags=2, layout="openat2")),
    "creat": ((85, 8, None, 8), Syscall("write", _PATH, follows=True)),
    "truncate": ((76, 92, 45, 92), Syscall("write", _PATH, follows=True)),
    "truncate64": ((None, 193, None, 193), Syscall("write", _PATH, follows=True)),
    "unlink": ((87, 10, None, 10), Syscall("remove", _PATH)),
    "unlinkat": ((263, 301, 35, 328), Syscall("remove", _AT_PATH)),
    "rmdir": ((84, 40, None, 40), Syscall("remove", _PATH)),
    "rename": ((82, 38, None, 38), Syscall("rename", _TWO_PATHS)),
    "renameat": ((264, 302, 38, 329), Syscall("rename", _TWO_AT_PATHS)),
    "renameat2": ((316, 353, 276, 382), Syscall("rename", _TWO_AT_PATHS, flags=4)),
    "link": ((86, 9, None, 9), Syscall("link", _TWO_PATHS)),
    "linkat": ((265, 303, 37, 330), Syscall("link", _TWO_AT_PATHS, flags=4)),
    "symlink": ((88, 83, None, 83), Syscall("create", _SECOND_PATH)),
    "symlinkat": ((266, 304, 36, 331), Syscall("create", (PathArgument(1, 2),))),
    "mkdir": ((83, 39, None, 39), Syscall("mkdir", _PATH)),
    "mkdirat": ((258, 296, 34, 323), Syscall("mkdir", _AT_PATH)),
    "mknod": ((133, 14, None, 14), Syscall("create", _PATH)),
    "mknodat": ((259, 297, 33, 324), Syscall("create", _AT_PATH)),
    "bind": ((49, 361, 200, 282), Syscall("create", _SECOND_PATH, layout="address")),
    "chmod": ((90, 15, None, 15), Syscall("metadata", _PATH, follows=True)),
    "fchmod": ((91, 94, 52, 94), Syscall("metadata", _DESCRIPTOR)),
    "fchmodat": ((268, 306, 53, 333), Syscall("metadata", _AT_PATH, follows=True)),
    "fchmodat2": ((452, 452, 452, 452), Syscall("metadata", _AT_PATH, follows=True, flags=3)),
    "chown": ((92, 182, None, 182), Syscall("metadata", _PATH, follows=True)),
    "chown32": ((None, 212, None, 212), Syscall("metadata", _PATH, follows=True)),
    "lchown": ((94, 16, None, 16), Syscall("metadata", _PATH)),
    "lchown32": ((None, 198, None, 198), Syscall("metadata", _PATH)),
    "fchown": ((93, 95, 55, 95), Syscall("metadata", _DESCRIPTOR)),
    "fchown32": ((None, 207, None, 207), Syscall("metadata", _DESCRIPTOR)),
    "fchownat": ((260, 298, 54, 325), Syscall("metadata", _AT_PATH, follows=True, flags=4)),
    "setxattr": ((188, 226, 5, 226), Syscall("metadata", _PATH, follows=True)),
    "lsetxattr": ((189, 227, 6, 227), Syscall("metadata", _PATH)),
    "fsetxattr": ((190, 228, 7, 228), Syscall("metadata", _DESCRIPTOR)),
    "setxattrat": ((463, 463, 463, 463), Syscall("metadata", _AT_PATH, follows=True, flags=2)),
    "removexattr": ((197, 235, 14, 235), Syscall("metadata", _PATH, follows=True)),
    "lremovexattr": ((198, 236, 15, 236), Syscall("metadata", _PATH)),
    "fremovexattr": ((199, 237, 16, 237), Syscall("metadata", _DESCRIPTOR)),
    "removexattrat": ((466, 466, 466, 466), Syscall("metadata", _AT_PATH, follows=True, flags=2)),
    "utime": ((132, 30, None, None), Syscall("times", _PATH, follows=True)),
    "utimes": ((235, 271, None, 269), Syscall("times", _PATH, follows=True)),
    "futimesat": ((261, 299, None, 326), Syscall("times", _AT_PATH, follows=True)),
    "utimensat": ((280, 320, 88, 348), Syscall("times", _AT_PATH, follows=True, flags=3)),
    "utimensat_time64": ((None, 412, None, 412), Syscall("times", _AT_PATH, follows=True, flags=3)),
    "socket": ((41, 359, 198, 281), Syscall("socket", ())),
    "connect": ((42, 362, 203, 283), Syscall("connect", _SECOND_PATH, follows=True, layout="address")),
    "sendto": ((44, 369, 206, 290), Syscall("send", (PathArgument(None, 4),), follows=True, layout="address")),
    "mount": ((165, 21, 40, 21), Syscall("mount", ())),
    "open_tree": ((428, 428, 428, 428), Syscall("mount", ())),
    "open_tree_attr": ((467, 467, 467, 467), Syscall("mount", ())),
    "chroot": ((161, 61, 51, 61), Syscall("mount", _PATH, follows=True)),
    "kill": ((62, 37, 129, 37), Syscall("signal", ())),
}
BY_NUMBER = {
    (architecture, number): syscall
    for numbers, syscall in SYSCALLS.values()
    for architecture, number in zip(ARCHITECTURES, numbers, strict=True)
    if number is not None
}
