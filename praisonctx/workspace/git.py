"""Running git ourselves, outside the sandbox."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from praisonctx.errors import ToolError


def start_git(folder: Path, *arguments: str, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    """A repository's settings can name a file monitor for git to run, so that is turned off."""
    kept = ("PATH", "HOME", "XDG_CONFIG_HOME", "LANG", "LC_ALL")
    try:
        return subprocess.Popen(
            ["git", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *arguments],
            cwd=folder,
            env={name: os.environ[name] for name in kept if name in os.environ},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except FileNotFoundError as error:
        raise ToolError("This needs git, which is not installed.") from error


def in_repository(folder: Path) -> bool:
    return any((parent / ".git").exists() for parent in (folder, *folder.parents))


def ignored_among(root: Path, folders: Iterable[str]) -> set[str]:
    """Those that git ignores and that hold no tracked file."""
    asked = b"".join(os.fsencode(f"./{folder}\0") for folder in folders)
    answer = start_git(root, "check-ignore", "--no-index", "--stdin", "-z", stdin=subprocess.PIPE).communicate(asked)[0]
    ignored = {os.fsdecode(path[2:]) for path in answer.split(b"\0") if path}
    tracked = start_git(root, "ls-files", "-z").communicate()[0] if ignored else b""
    outermost = (folder for folder in ignored if folder.rpartition("/")[0] not in ignored)
    return {folder for folder in outermost if os.fsencode(f"\0{folder}/") not in b"\0" + tracked}
