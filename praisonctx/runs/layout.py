"""The store's folders: `<store>/<project>/<run>/`, where a project is the folder that a run worked in."""

import os
import re
import time
from pathlib import Path

from blake3 import blake3

LOG = "log.jsonl"
ARTIFACTS = "artifacts"
ADDED = "added"  # in place of a run, for artifacts stored outside any
CHECKPOINTS = "checkpoints"  # beside a project's runs
CONTENT = ".content"  # beside the projects: one hard link for each distinct artifact


def project_dir(store: Path, workspace: Path) -> Path:
    real = workspace.resolve()
    name = re.sub(r"[^A-Za-z0-9_-]", "_", real.name)[:40]
    return store / f"{name}-{blake3(os.fsencode(real)).hexdigest(5)}"


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"
