"""Running git ourselves, outside the sandbox."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from praisonctx.errors import ToolError

_KEPT_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "LANG", "LC_ALL")


def start_git(folder: Path, *arguments: str, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    """Start git in `folder` and return the process, with its output and errors piped."""
    # A repository's settings can name any program as a file monitor for git to run, so that is turned off.
    command = ["git", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *arguments]
    environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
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


def ignored_among(root: Path, folders: Iterable[str]) -> set[str]:
    """Return the outermost of the `folders` that git ignores, unless they hold a tracked file."""
    ignored = _check_ignore(root, folders)
    if not ignored:
        return set()
    listing, _ = start_git(root, "ls-files", "-z").communicate()
    tracked = b"\0" + listing  # so that every path follows a NUL

    def holds_tracked_file(folder: str) -> bool:
        return os.fsencode(f"\0{folder}/") in tracked

    outermost = [folder for folder in ignored if folder.rpartition("/")[0] not in ignored]
    return {folder for folder in outermost if not holds_tracked_file(folder)}


def _check_ignore(root: Path, paths: Iterable[str]) -> set[str]:
    """Return the paths that match one of git's ignore rules."""
    # With "./" in front, a name that starts with a colon is not taken for pathspec magic.
    path_list = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    git = start_git(root, "check-ignore", "--no-index", "--stdin", "-z", stdin=subprocess.PIPE)
    output, _ = git.communicate(path_list)
    return {os.fsdecode(path.removeprefix(b"./")) for path in output.split(b"\0") if path}
