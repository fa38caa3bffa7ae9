"""What each kind of sandbox does not stop, as `doctor` says it."""

from praisonctx.workspace.confinement import Sandbox
from praisonctx.workspace.sandbox import landlock
lazy from praisonctx.workspace.guard.socket_calls import can_take_sockets

_READING = "reading any file of yours that is not hidden"
_SENDING = "sending data to a host that you have allowed"
_EVADING = "a program built to evade the watcher from removing history, leaving a hook or reading a denied file"
_UNWATCHED = "a command that names git from removing history, which undo brings back"
_ON_MACOS = [
    "a server from listening on every address",
    "a connection to a port that you open later, and perhaps to others",
    "whatever else we have missed, since this profile has never been run",
]
_UNDER_LANDLOCK = [
    "seeing the names of hidden files, and seeing your other processes or lowering their priority",
    "datagrams to this machine's own ports, and the use of shared memory",
    "a program built to evade the watcher from changing .praisonai, or the modes and times of your other files",
]


def what_is_not_stopped(sandbox: Sandbox) -> list[str]:
    gaps = [_READING, _SENDING, _EVADING if sandbox.launcher.can_watch else _UNWATCHED]
    if sandbox.kind == "seatbelt":
        gaps += _ON_MACOS
    if sandbox.kind == "landlock":
        gaps += _UNDER_LANDLOCK
        if not can_take_sockets():
            gaps.append("such a program from reaching this machine's ports and sockets")
        if landlock.version() < landlock.SCOPES_SIGNALS:
            gaps.append("such a program from signalling your other processes")
        if landlock.version() < landlock.TRUNCATES:
            gaps.append("such a program from emptying your other files")
        if landlock.version() < landlock.MOVES_FILES:
            gaps.append("tools from failing to rename a file into another folder, which this kernel forbids")
    return gaps
