"""Running git ourselves, outside the sandbox."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from praisonctx.errors import ToolError

_KEPT_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "LANG", "LC_ALL")
_PATIENCE = 30  # seconds


def start_git(
    folder: Path, *arguments: str, stdin: int = subprocess.DEVNULL, index: str | None = None
) -> subprocess.Popen[bytes]:
    """Start git in `folder` and return the process, with its output and errors piped."""
    # A repository's settings can name any program as a file monitor for git to run, so that is turned off.
    command = ["git", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *arguments]
    environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    if index:
        environment["GIT_INDEX_FILE"] = index
    try:
        return subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except FileNotFoundError as error:
        raise ToolError("This needs git, which is not installed.") from error


def in_repository(folder: Path) -> bool:
    return any((parent / ".git").exists() for parent in (folder, *folder.parents))


def ask_git(folder: Path, *arguments: str, index: str | None = None) -> bytes | None:
    """Return git's output, or None if it fails, hangs or is not installed."""
    try:
        git = start_git(folder, *arguments, index=index)
    except (ToolError, OSError):
        return None
    try:
        output, _ = git.communicate(timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        git.kill()
        git.communicate()
        return None
    return output if git.returncode == 0 else None


def ignores(folder: Path) -> bool:
    """Return whether git ignores a folder, which need not exist yet, and tracks nothing in it."""
    if not in_repository(folder.parent):
        return False
    # Only a closing slash tells git that a missing path is a folder, but with one, `name/*` would match it too.
    # With "./" in front, a name that starts with a colon is not taken for pathspec magic.
    name = f"./{folder.name}" if folder.exists() else f"./{folder.name}/"
    return ask_git(folder.parent, "check-ignore", "--quiet", name) is not None


def files_within(folder: Path, names: Iterable[str], untracked: bool) -> list[str]:
    """Return the tracked files that lie in a folder with one of these names, or all there that are not ignored."""
    if not in_repository(folder):
        return []
    which = ["--cached", "--others", "--exclude-standard"] if untracked else ["--cached"]
    listing = ask_git(folder, "ls-files", "-z", *which, "--", *(f":(glob)**/{name}/**" for name in names))
    return [os.fsdecode(path) for path in (listing or b"").split(b"\0") if path]


def tracks_nothing_in(folder: Path) -> bool:
    return in_repository(folder) and ask_git(folder, "ls-files") == b""
