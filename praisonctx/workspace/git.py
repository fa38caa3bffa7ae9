"""Running git ourselves, outside the sandbox."""

import os
import subprocess
from pathlib import Path

from praisonctx.errors import ToolError


def start_git(folder: Path, *arguments: str) -> subprocess.Popen[bytes]:
    """A repository's settings can name a file monitor for git to run, so that is turned off."""
    kept = ("PATH", "HOME", "XDG_CONFIG_HOME", "LANG", "LC_ALL")
    try:
        return subprocess.Popen(
            ["git", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *arguments],
            cwd=folder,
            env={name: os.environ[name] for name in kept if name in os.environ},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except FileNotFoundError as error:
        raise ToolError("This needs git, which is not installed.") from error


def in_repository(folder: Path) -> bool:
    return any((parent / ".git").exists() for parent in (folder, *folder.parents))


def ignored_folders(root: Path) -> list[str]:
    listing = start_git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return [
        os.fsdecode(path[:-1])
        for path in listing.communicate()[0].split(b"\0")
        if path.endswith(b"/") and path != b"./"
    ]
