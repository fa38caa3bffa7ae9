"""Any changes, with a user at work and a kill at any moment, are undone to the byte."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from praisonctx import Agent, Project, coding_tools
from praisonctx.workspace.bounds import remove_tree
from tests.helpers import eventually, fewer, git, use_all, write
from tests.scripted import call
from tests.undoing import Runs, large, shell, snapshot

NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/f", "n/m", "ignored", "ignored/x", "huge", "odd é\n*"])
COMMANDS = [
    "echo more >> {0}",
    "rm -rf {0}",
    "mv -T {0} {1}",
    "mkdir -p {0}",
    "ln -sfT {1} {0}",
    "ln -f {0} {1}",
    "cp -a {0} {1}",
    "gzip -1f {0}",
    "sed -i s/o/0/ {0}",
    "touch -c {0}",
    "chmod 700 {0}",
    "chmod 555 {0}",
    "chmod 500 {0}",
    "rm -rf {0}; printf '\\xff\\r\\n' > {0}",
    "mkfifo {0}.pipe",
]
CHANGE = st.tuples(st.sampled_from([*COMMANDS, "file_write", "file_write", "file_edit"]), NAMES, NAMES)
CHANGES = st.lists(CHANGE, min_size=1, max_size=6)
TRACKED = {"a": "one\r\n", "b": b"\0one", "d/a": "one", "d/e/f": "", ".gitignore": "ignored\nhuge"}


def as_call(change, first, second):
    if change == "file_write":
        return call(change, path=first, content="new")
    if change == "file_edit":
        return call(change, path=first, old="one", new="two")
    return shell(change.format(f"'{first}'", f"'{second}'"))


@contextmanager
def new_workspace(tmp_path):
    root = Path(tempfile.mkdtemp(dir=tmp_path))
    with chdir(root):
        write(TRACKED | {"ignored/x": "one", "huge": large(5)})
        os.chmod("b", 0o640)
        git("init", "-q", "--template=")
        git("add", "-A")
        git("commit", "-qm", "start")
        yield root
    remove_tree(root)


@contextmanager
def user_at_work():
    """Keep saving files in `theirs/`. Gives what each should hold."""
    saved, done = {}, threading.Event()

    def work():
        for number in range(10**6):
            saved[f"theirs/{number % 3}"] = f"save {number}"
            write(saved)
            if done.wait(0.005):
                return

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield saved
    finally:
        done.set()
        thread.join()


def without_theirs(found):
    return {name: version for name, version in found.items() if not name.startswith("theirs")}


def undo_until_killed(operations, redo=False):
    """Undo in a child that dies just before one of its operations on files."""
    script = f"""
import os, sys
from praisonctx import Project
from praisonctx.workspace.undo import history
left = {operations}
def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "os.chmod", "os.utime", "os.truncate"):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
Project().undo({redo})
"""
    code = subprocess.run(["python", "-B", "-c", script]).returncode
    assert code in (0, -signal.SIGKILL)
    return code != 0


@pytest.mark.parametrize("mode", ["auto", "full"])
@fewer(3)
@given(st.lists(CHANGES, min_size=1, max_size=3))
@example([[("file_write", "a", "a")], [("ln -f {0} {1}", "d/a", "a"), ("file_write", "d/a", "a")]])
@example([[("chmod 555 {0}", "d", "d")], [("echo more >> {0}", "d/a", "a")], [("ln -f {0} {1}", "d/a", "b")]])
def test_any_series_of_prompts_is_undone_and_redone(model, tmp_path, mode, prompts):
    with new_workspace(tmp_path), Agent(tools=coding_tools(), permissions=mode, doom_loop_threshold=10) as agent:
        states = [snapshot()]
        for changes in prompts:
            use_all(agent, *(as_call(*change) for change in changes))
            states.append(snapshot())
        for redo, wanted in ((False, states[0]), (True, states[-1]), (False, states[0])):
            while undone := agent.undo(redo):
                assert not undone.left and snapshot() in states
            assert snapshot() == wanted


@pytest.mark.parametrize("source", ["watched", "compared"])
@fewer(10)
@given(CHANGES, st.floats(0, 1), st.lists(st.integers(0, 12), max_size=2))
def test_a_user_at_work_and_a_kill_at_any_moment_lose_nothing(model, tmp_path, source, changes, moment, undo_kills):
    runs = Runs(source, model)
    with new_workspace(tmp_path):
        before = snapshot()
        with user_at_work() as saved:
            steps = [shell("touch started"), *(as_call(*change) for change in changes), shell("sleep 60")]
            process = runs.start(*steps, options=["--doom-loop-threshold", "10"])
            eventually(Path("started").exists)
            time.sleep(moment * 0.015 * len(changes))
            runs.kill(process)
            time.sleep(0.05)
        after = snapshot()

        if all(undo_until_killed(operations) for operations in undo_kills):
            Project().undo()
        assert without_theirs(snapshot()) == before
        if source == "watched":
            assert {name: Path(name).read_text() for name in saved} == saved
        if undo_until_killed(sum(undo_kills), redo=True):
            Project().undo(redo=True)
        assert snapshot() == after
