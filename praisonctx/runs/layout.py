"""The store's folders: `<store>/<project>/<run>/`, where a project is the folder that a run worked in."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from blake3 import blake3

LOG = "log.jsonl"
ARTIFACTS = "artifacts"
ADDED = "added"  # in place of a run, for artifacts stored outside any
CHECKPOINTS = "checkpoints"  # beside a project's runs
TERMINAL = "terminal.log"  # among a run's artifacts
CONTENT = ".content"  # beside the projects: one hard link for each distinct artifact
WORKSPACES = ".workspaces"  # beside the projects: a link to each, by the identity of its folder
KEY = ".key"  # beside the projects: for the hashes of secrets
FINGERPRINTS = "fingerprints.jsonl"  # beside a run's log
CHAT_HISTORY = ".history"  # beside the projects: what was typed in chat


def project_dir(store: Path, workspace: Path) -> Path:
    real = workspace.resolve()
    name = re.sub(r"[^A-Za-z0-9_-]", "_", real.name)[:40]
    return store / f"{name}-{blake3(os.fsencode(real)).hexdigest(5)}"


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def is_run_id(name: str) -> bool:
    return bool(re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{6}", name))


def names_in(folder: str | Path) -> list[str]:
    """Return the names in a folder that do not start with a dot. A missing folder has none."""
    try:
        return [name for name in os.listdir(folder) if not name.startswith(".")]
    except FileNotFoundError, NotADirectoryError:
        return []


def projects(store: Path) -> list[Path]:
    return [store / name for name in names_in(store)]


def disk_usage(folder: Path) -> int:
    """Return the bytes in all files under `folder`, each counted once however many links it has."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                found = os.lstat(f"{parent}/{name}")
                sizes[found.st_ino] = found.st_size
    return sum(sizes.values())


def sweep_content(store: Path) -> None:
    """Free the content that no run links to any more."""
    for name in names_in(store / CONTENT):
        path = os.path.join(store, CONTENT, name)
        with suppress(FileNotFoundError):
            if os.stat(path).st_nlink == 1:
                os.unlink(path)
