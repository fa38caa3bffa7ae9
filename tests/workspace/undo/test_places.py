"""Undo covers the added folders as it covers the workspace."""

import json
import os
import time
from pathlib import Path

import pytest

from tests.helpers import eventually, git, repository, write
from tests.undoing import agent_for, large, run_approved, shell, snapshot

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def other(tmp_path):
    write({"a": "0\n", "d/b": "0\n"}, tmp_path / "other")
    return tmp_path / "other"


def test_an_added_folder_goes_back_and_forth_with_the_workspace(source, other):
    repository({".gitignore": "node_modules/", "tracked": "0"}, other)
    write({"big": large(5), "node_modules/x": "0", "locked/c": "0"}, other)
    write({"mine": "0", "linked": "0"})
    os.link("linked", other / "twin")
    os.chmod(other / "locked", 0o555)
    before = snapshot(), snapshot(other)
    with agent_for(source, add_dirs=["../other", "../other/d"]) as agent:
        run_approved(
            agent,
            f"echo 1 > linked; mv mine {other}/d; mv {other}/big .; cd {other}; echo 1 > a; rm tracked; chmod 700 .; "
            "chmod u+w locked; rm locked/c; chmod u-w locked; "
            "touch node_modules/x",
        )
        after = snapshot(), snapshot(other)
        assert f"{other}/a" in agent.diff() and "-0\n+1\n" in agent.diff()
        for redo, wanted in ((False, before), (True, after), (False, before)):
            assert agent.undo(redo).left == {}
            assert (snapshot(), snapshot(other)) == wanted
        assert os.path.samefile("linked", other / "twin")
        run_approved(agent, f"chmod u+w {other}/locked; rm -rf {other}")
        assert agent.undo().left == {}
        assert snapshot(other).keys() >= before[1].keys() - {"node_modules", "node_modules/x"}
        assert git("status", "--short", "tracked", cwd=other) == ""


def test_a_folder_that_holds_the_workspace_is_covered_once_and_either_can_be_kept(source, tmp_path, monkeypatch):
    top = tmp_path / "top"
    repository({".gitignore": "build/", "a": "0", "app/a": "0"}, top)
    write({"build/out": "0"}, top)
    monkeypatch.chdir(top / "app")
    with agent_for(source, add_dirs=[".."]) as agent:
        run_approved(agent, f"echo 1 | tee a {top}/a {top}/build/out {tmp_path}/beyond")
        assert agent.undo(dry_run=True).restored == [f"{top}/a", "a"]
        assert agent.undo(dry_run=True, keep=[".."]).restored == []
        assert agent.undo(keep=["."]).left == {"a": "as you asked"}
    assert (top / "a").read_text() == "0" and Path("a").read_text() == "1\n"


def test_a_killed_run_is_undone_by_a_process_that_knows_no_added_folders(runs, other, home, tmp_path):
    config = home / ".config/praisonai/config.toml"
    write({config: f"add_dirs = {json.dumps([str(other)])}"})
    before = snapshot(other)
    command = shell(f"cd {other}; rm -r d; touch new; echo 1 > a; sleep 60", unsandboxed=True)
    process = runs.start(command, options=["--allow", "*"])
    eventually(lambda: (other / "a").read_text() == "1\n")
    runs.kill(process)
    time.sleep(0.1)
    config.unlink()
    assert runs.undo()["restored"] == [f"{other}/a", f"{other}/d/b"] and snapshot(other) == before


def test_a_later_run_with_other_folders_takes_neither_for_its_work(other, tmp_path):
    write({"third/c": "0"}, tmp_path)
    with agent_for("compared", add_dirs=["../other"]) as agent:
        run_approved(agent, "echo 1 > ../other/a")
    (other / "d/b").unlink()
    with agent_for("compared", add_dirs=["../third"]) as agent:
        run_approved(agent, "echo 1 > ../third/c; touch ../other/new")
        assert agent.project.undo().restored == [f"{tmp_path}/third/c"]
        assert agent.project.undo().restored == [f"{other}/a"]
    assert snapshot(other).keys() == {"a", "d", "new"}
