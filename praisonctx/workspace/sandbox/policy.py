"""The operating system's sandbox: bubblewrap on Linux, sandbox-exec on macOS."""

import json
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from praisonctx.paths import PROJECT_DIR, config_dir, make_private_dir
from praisonctx.workspace.bounds import TMP, Bounds

HOW_TO_GET_ONE = "install bubblewrap (apt install bubblewrap) and let it use user namespaces"
_CACHES = ("GOCACHE", "npm_config_cache", "UV_CACHE_DIR", "PIP_CACHE_DIR", "CCACHE_DIR", "MPLCONFIGDIR")
_SYMPTOMS = (
    r"(?i)read-only file system|EROFS|network is unreachable|ENETUNREACH|could not resolve|name resolution|EAI_AGAIN"
    r"|name or service not known|ENOTFOUND|operation not permitted|device or resource busy|failed to connect"
    r"|couldn't connect|connection refused|cannot connect to the docker"
)


class NoSandbox(Exception):
    """The message says why there is none."""


def wrapper(bounds: Bounds, writable: bool, read_only: Iterable[Path] = ()) -> list[str]:
    """The start of a command line that runs the rest in a sandbox, where `read_only` paths stay so."""
    name = "sandbox-exec" if sys.platform == "darwin" else "bwrap"
    # A program that the workspace supplies would be no sandbox.
    folders = [path for path in os.get_exec_path() if not Path(path).resolve().is_relative_to(bounds.root)]
    if not (program := shutil.which(name, path=os.pathsep.join(os.get_exec_path() if bounds.too_wide else folders))):
        raise NoSandbox(f"{name} is not installed")
    protected = [path.resolve() for path in (bounds.root / ".git", bounds.root / PROJECT_DIR, config_dir(), *read_only)]
    with suppress(OSError):
        make_private_dir(bounds.artifacts)
    arguments = _seatbelt if sys.platform == "darwin" else _bubblewrap
    return [program, *arguments(bounds, writable, protected)]


def environment(bounds: Bounds) -> dict[str, str]:
    """Tools that insist on writing a cache get one in the private folder."""
    temporary = bounds.scratch if sys.platform == "darwin" else TMP
    return {"TMPDIR": str(temporary), **{name: f"{temporary}/.cache/{name}" for name in _CACHES}}


def may_have_blocked(command: str, output: str, bounds: Bounds) -> bool:
    hidden = (path.name for path in bounds.hidden if path.name.startswith("."))
    return bool(re.search(_SYMPTOMS, output)) or any(f"/{name}" in command for name in hidden) or f"{TMP}/" in output


def _bubblewrap(bounds: Bounds, writable: bool, protected: list[Path]) -> list[str]:
    mounts: list[tuple[str | Path, ...]] = [
        ("--ro-bind", "/", "/"),
        ("--dev", "/dev"),
        ("--proc", "/proc"),
        ("--tmpfs", "/run"),
        ("--bind", bounds.scratch, TMP),
        *(("--ro-bind", path, path) for path in bounds.kept_in_tmp),
        ("--ro-bind-try", "/run/current-system", "/run/current-system"),  # where NixOS keeps its programs
    ]
    if bounds.root != Path("/"):
        mounts.append(("--bind" if writable else "--ro-bind", bounds.root, bounds.root))
    mounts += [("--ro-bind", path, path) for path in protected if path.is_relative_to(bounds.root) and path.exists()]
    hidden = [path for path in (*bounds.hidden, *_sockets()) if os.path.exists(path) and _shows(bounds, path)]
    hidden = [path for path in hidden if not any(other in path.parents for other in hidden)]
    mounts += [("--tmpfs", path) if path.is_dir() else ("--ro-bind", os.devnull, path) for path in hidden]
    mounts += [("--ro-bind", bounds.artifacts, bounds.artifacts)] if os.path.isdir(bounds.artifacts) else []
    mounts += [("--remount-ro", path) for path in (*hidden, Path("/run")) if path.is_dir()]
    isolation = ["--unshare-all", "--cap-drop", "ALL"]
    if os.geteuid() == 0 != bounds.root.stat().st_uid:  # as in a container; in a user namespace we could not write
        isolation[:1] = ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts"]
        isolation += ["--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"]
    isolation += ["--as-pid-1", "--new-session"]
    return [*isolation, *(str(word) for mount in mounts for word in mount), "--"]


def _shows(bounds: Bounds, path: Path) -> bool:
    if path.is_relative_to(TMP):
        return any(path.is_relative_to(kept) for kept in (bounds.root, *bounds.kept_in_tmp))
    return path.parts[1] not in ("run", "dev", "proc")


def _sockets() -> set[Path]:
    """A read-only mount does not stop a connection to a socket, and what listens there runs unconfined."""
    found = set()
    with suppress(OSError), open("/proc/net/unix", errors="surrogateescape") as table:
        for name in {line.rstrip("\n").split(maxsplit=7)[-1] for line in table}:
            with suppress(OSError):
                if name.startswith("/") and stat.S_ISSOCK(os.stat(name).st_mode):
                    found.add(Path(name).resolve())
    return found


def _seatbelt(bounds: Bounds, writable: bool, protected: list[Path]) -> list[str]:
    def under(*paths: Path) -> str:
        return " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)

    own = [bounds.scratch, *([bounds.root] if writable else [])]
    profile = [
        "(version 1) (allow default) (deny file-write*) (deny network*) (deny appleevent-send) (deny lsopen)",
        "(deny signal) (allow signal (target same-sandbox))",
        f'(allow file-write* {under(*own)} (literal "/dev/null") (subpath "/dev/fd"))',
        f"(deny file-write* {under(*protected)})",
        f"(deny file-read-data file-write* {under(*bounds.hidden)}) (allow file-read-data {under(bounds.artifacts)})",
        '(allow network-bind network-inbound (local ip "localhost:*"))',
        f'(allow network-outbound (remote ip "localhost:*")) (allow network* {under(*own)})',
    ]
    return ["-p", "\n".join(profile)]
