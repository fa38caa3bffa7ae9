"""What the benchmarks share: a clean home, timing, and a table."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("praisonai"))


@contextmanager
def clean_home():
    """An empty home and a project to work in, for us and for what we start."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(
            PATH=path, HOME=f"{folder}/home", LANG="C.UTF-8", TERM="xterm-256color", PRAISONAI_KEEP_WARM="30"
        )
        for name in ("home", "project"):
            os.mkdir(f"{folder}/{name}")
        os.chdir(f"{folder}/project")
        yield Path(folder)


def seconds(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def median(action, runs=5):
    return statistics.median(seconds(action) for _ in range(runs))


def run(*command, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | options
    done = subprocess.run(list(map(str, command)), **options)
    assert done.returncode == 0, (command, done.stderr)
    return done


def peak_megabytes(*command):
    """By GNU time, since a process that Python starts inherits Python's own peak."""
    return int(run("/usr/bin/time", "-f", "%M", *command).stderr.split()[-1]) / 1000


def row(*cells):
    print(
        "| "
        + " | ".join(f"{cell:,.{2 if cell < 10 else 0}f}" if isinstance(cell, float) else str(cell) for cell in cells)
        + " |",
        flush=True,
    )


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
