"""The sandbox on macOS: a Seatbelt profile for sandbox-exec. It follows published behaviour and has never been run.

Among the rules for one operation, the last that matches wins. A rule that names an operation exactly, such as
`file-write-unlink`, also beats any for its family, `file-write*`, wherever the two stand.

Seatbelt sees real paths, and on a case-blind disk it ignores their case, even in a name that is being created.
"""

import os
import re
import subprocess
from collections.abc import Collection, Iterable
from enum import IntEnum
from pathlib import Path

from praisonctx.workspace.sandbox.layout import Layout

_NETSTAT = ("/usr/sbin/netstat", "-an", "-p", "tcp")
_LSOF = ("/usr/sbin/lsof", "-bwnP", "-iTCP", "-sTCP:LISTEN", "-Fn")
_DATA_VOLUME = Path("/System/Volumes/Data")

# The keychain, the pasteboard, Launch Services and DNS are shut by their absence here. So are dirhelper and
# opendirectoryd.membership: without them, mktemp, xcrun and Java use TMPDIR instead of the user's temporary folder.
_SERVICES = (
    "com.apple.FSEvents",  # file watchers
    "com.apple.PowerManagement.control",  # builds that keep the machine awake
    "com.apple.SystemConfiguration.configd",  # uv and other Rust programs panic if they cannot ask for proxy settings
    "com.apple.system.opendirectoryd.libinfo",  # users and groups
    "com.apple.trustd.agent",  # certificate checks, for Go and pip
)
# Neither `kern.` nor `kern.proc` may join these: they would show other processes' environments.
_SYSCTL_PREFIXES = (
    "hw. machdep. net.routetable. sysctl. vm. kern.argmax kern.boottime kern.hostname kern.hv_ kern.ipc.somaxconn "
    "kern.max kern.ngroups kern.os kern.proc.pid. kern.secure_kernel kern.sysv. kern.tcsm_ kern.usrstack kern.version"
).split()
_SHARED_MEMORY_PREFIXES = ("/psm_", "/torch_", "/__KMP_REGISTERED_LIB_")  # multiprocessing, PyTorch, OpenMP
_DEVICES = "autofs_nowait null ptmx random stderr stdin stdout tty urandom zero".split()

_START = """\
(version 1)
(deny default)

; That default leaves these open. The two fcntl commands can alter a file that was opened only for reading.
(deny file-link nvram* process-info*)
(deny system-fcntl (fcntl-command 80 110))
(deny mach-lookup (xpc-service-name-prefix ""))

(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow file-read* file-clone file-map-executable)
(allow ipc-posix-sem pseudo-tty)
(allow system-socket (socket-domain AF_UNIX))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))

; Java asks about the processor with a call that counts as a write.
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
"""


class _Access(IntEnum):
    """What commands may do in a place. Where a layout names one place twice, the higher number holds."""

    WRITABLE = 0
    READ_ONLY = 1
    HIDDEN = 2


class _Parameters:
    """Carries paths beside the profile, so that no character of theirs is ever parsed."""

    def __init__(self) -> None:
        self.names: dict[Path, str] = {}

    def refer_to(self, path: Path) -> str:
        name = self.names.setdefault(path, f"PATH_{len(self.names)}")
        return f'(param "{name}")'

    def options(self) -> list[str]:
        return [f"-D{name}={path}" for path, name in self.names.items()]


def arguments(layout: Layout, ports: Collection[int]) -> list[str]:
    """Return what stands between `sandbox-exec` and a command that keeps to `layout` and may not connect to `ports`."""
    places = _places(layout)
    parameters = _Parameters()
    rules = [_START, *_system_rules()]
    for path, access in places:
        rules += _place_rules(f"(subpath {parameters.refer_to(path)})", access)
    rules += _folder_rules(places, parameters)
    rules += [*_git_rules(), *_device_rules(), *_loopback_rules(ports)]
    return ["-p", "\n".join(rules), *parameters.options(), "--"]


def variables(layout: Layout) -> dict[str, str]:
    """Return the variables that tools need in this sandbox, besides TMPDIR."""
    # Java reaches 127.0.0.1 as ::ffff:127.0.0.1, which no rule can allow without allowing every host.
    java_options = f"{os.environ.get('JAVA_TOOL_OPTIONS', '')} -Djava.net.preferIPv4Stack=true"
    return {
        "JAVA_TOOL_OPTIONS": java_options.lstrip(),
        "CLANG_MODULE_CACHE_PATH": str(layout.scratch / "clang-modules"),
        "TMPPREFIX": str(layout.scratch / "zsh"),  # for its here-documents
        "xcrun_db": str(layout.scratch / "xcrun_db"),  # the user's own decides what /usr/bin/git runs for them
    }


def listening_ports() -> set[int]:
    """Return the TCP ports on which anything listens, at any address. Raise OSError if that cannot be learned."""
    netstat = subprocess.run(_NETSTAT, stdin=subprocess.DEVNULL, capture_output=True)
    if netstat.returncode != 0:
        raise OSError(f"netstat failed: {netstat.stderr.decode(errors='replace').strip()}")
    ports = re.findall(rb"(?m)^tcp.*\.(\d+) +\S+ +LISTEN\b", netstat.stdout)
    if not ports:  # macOS 27 shows some callers an empty table; lsof sees only this user's processes
        lsof = subprocess.run(_LSOF, stdin=subprocess.DEVNULL, capture_output=True)
        ports = re.findall(rb"(?m)^n.*:(\d+)$", lsof.stdout)
    return {int(port) for port in ports}


def _places(layout: Layout) -> list[tuple[Path, _Access]]:
    """Return the layout's places, each after those that it must override."""
    originals = [original for original, _ in layout.replaced]
    paths_by_access = {
        _Access.WRITABLE: (layout.scratch, *layout.writable),
        _Access.READ_ONLY: layout.read_only,
        _Access.HIDDEN: (*layout.hidden, *originals),
    }
    places = [(_usual_name(path), access) for access, paths in paths_by_access.items() for path in paths]
    return sorted(places, key=lambda place: (len(place[0].parts), place[1]))


def _usual_name(path: Path) -> Path:
    """Seatbelt knows /System/Volumes/Data/Users only as /Users, and resolving a path does not make that change."""
    if _DATA_VOLUME in path.parents:
        return "/" / path.relative_to(_DATA_VOLUME)
    return path


def _system_rules() -> list[str]:
    return [
        f"(allow mach-lookup {_any_of('global-name', _SERVICES)})",
        f"(allow sysctl-read {_any_of('sysctl-name-prefix', _SYSCTL_PREFIXES)})",
        f"(allow ipc-posix-shm* {_any_of('ipc-posix-name-prefix', _SHARED_MEMORY_PREFIXES)})",
    ]


def _place_rules(place: str, access: _Access) -> list[str]:
    read = "deny" if access is _Access.HIDDEN else "allow"
    write = "allow" if access is _Access.WRITABLE else "deny"
    return [
        f"({read} file-read* file-clone {place})",
        f"({write} file-write* file-link {place})",
        f"({write} network-bind network-inbound (local unix-socket {place}))",
        f"({write} network-outbound (remote unix-socket {place}))",
    ]


def _folder_rules(places: list[tuple[Path, _Access]], parameters: _Parameters) -> list[str]:
    """Keep folders in place, since a rule holds for a name and what is renamed leaves its rules behind."""
    unmovable: set[Path] = set()
    uncreatable: set[Path] = set()
    passable: set[Path] = set()
    for path, access in places:
        unmovable.update(path.parents)
        if access is _Access.WRITABLE:
            unmovable.update((path, path / ".git", path / ".git/hooks"))
        else:  # a missing folder could arrive as a symbolic link, or with the protected file already in it
            uncreatable.update(path.parents)
        if access is not _Access.HIDDEN:  # realpath examines each folder on the way, which may be a hidden one
            passable.update(path.parents)
    folders_by_rule = {
        "deny file-write-unlink": unmovable,
        "deny file-write-create": uncreatable,
        "allow file-read-metadata": passable,
    }
    return [
        f"({rule} (literal {parameters.refer_to(folder)}))"
        for rule, folders in folders_by_rule.items()
        for folder in sorted(folders)
    ]


def _git_rules() -> list[str]:
    """Refuse hooks and `commondir` in every repository, but let git make a hooks folder and its samples."""
    module = "(worktrees/[^/]+/)?modules/([^/]+/)+"  # a submodule's name may hold slashes
    git_folder = rf"/\.git/({module})?"
    hook = _regex(f"{git_folder}hooks/")
    sample = _regex(rf"{git_folder}hooks/[^/]+\.sample$")
    hooks_folder = _regex(f"{git_folder}hooks$")
    commondir = _regex(f"{git_folder}commondir$")
    worktree_commondir = _regex(rf"/\.git/{module}worktrees/[^/]+/commondir$")
    return [
        f"(deny file-write* file-link (require-all {hook} (require-not {sample})))",
        f"(deny file-write* (require-all {hooks_folder} (vnode-type SYMLINK)))",
        f"(deny file-write* file-link (require-all {commondir} (require-not {worktree_commondir})))",
    ]


def _device_rules() -> list[str]:
    """Shut /dev, where reading another terminal would take the user's keystrokes, and reopen what is harmless."""
    harmless = _any_of("literal", (f"/dev/{name}" for name in _DEVICES))
    # The kernel gives this extension, for that one terminal, to the process that makes a pseudo-terminal.
    own_terminal = '(require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty"))'
    return [
        '(deny file-read-data file-write* (subpath "/dev"))',
        '(allow file-read-data (literal "/dev"))',
        f'(allow file-read-data file-write* file-ioctl {harmless} (subpath "/dev/fd") {own_terminal})',
    ]


def _loopback_rules(ports: Collection[int]) -> list[str]:
    """Allow TCP within this machine. Seatbelt's `localhost` is its narrowest host, and means all our addresses."""
    # Some releases ignore the denial of a port after a rule for `ip`, or for `tcp` alone. It is reported to hold after
    # one rule for `tcp` and one for `udp`, which is the only reason why UDP is allowed and then taken back.
    return [
        '(allow network-bind network-inbound (local tcp "localhost:*"))',
        '(allow network-outbound (remote tcp "localhost:*"))',
        '(allow network-outbound (remote udp "localhost:*"))',
        *(f'(deny network-outbound (remote tcp "localhost:{port:d}"))' for port in sorted(ports)),
        '(deny network-outbound (remote udp "*:*"))',
    ]


def _any_of(kind: str, names: Iterable[str]) -> str:
    return " ".join(f'({kind} "{name}")' for name in names)


def _regex(pattern: str) -> str:
    """Return a filter that ignores case on any disk. Seatbelt rejects `(?i)`, and never matches a `(?:` group."""
    either_case = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern)
    return f'(regex #"{either_case}")'
