"""Undo that is stopped, disks that are full, and what is too large to keep."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from praisonctx import Agent, coding_tools
from tests.conftest import COMMAND
from tests.helpers import eventually, repository, use, use_all, write
from tests.scripted import call
from tests.undoing import MB, Runs, fill, large, shell, small_disk, snapshot, sparse


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_an_undo_that_is_stopped_loses_nothing_and_the_next_one_finishes_it(runs, number):
    write({f"d/{n:04}": "old" for n in range(1200)} | {"earlier": "0", "big": large(5)})
    runs.prompt("echo 1 > earlier")
    before = snapshot()
    runs.prompt("for file in d/*; do echo new > $file; done; rm big; touch made")
    after = snapshot()
    with subprocess.Popen([COMMAND, "undo"], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as undoing:
        while Path("d/0000").read_text() != "old":
            assert undoing.poll() is None
        undoing.send_signal(number)
        assert b"Traceback" not in undoing.stderr.read()
    stopped = snapshot()
    assert stopped != before and all(stopped[name] in (before[name], after.get(name)) for name in before)
    assert runs.undo("--list")[0]["unfinished"]
    assert runs.undo()["left"] == {} and snapshot() == before
    runs.undo("--redo")
    assert snapshot() == after


@pytest.mark.parametrize("source", ["watched", "compared"])
def test_undo_on_a_full_disk_fails_cuts_nothing_short_and_can_be_run_again(model, project, source):
    with small_disk(project, 20) as (prefix, inside):
        runs = Runs(source, model, prefix)
        write({"a": large(2), "linked": large(1), "z": large(6)}, inside)
        os.link(inside / "linked", inside / "other-name")
        before = snapshot(inside)
        runs.prompt("gzip z; echo | tee a linked")
        after = snapshot(inside)
        for room in (0, 3 * MB, 8 * MB + MB // 2):
            filler = fill(inside, leaving=room - (2 * MB if room > 3 * MB else 0))
            done = runs.command("undo")
            filler.unlink()
            assert done.returncode == 1 and "no space left" in done.stderr and "finishes it" in done.stderr
            assert all(version in (before.get(name), after.get(name)) for name, version in snapshot(inside).items())
            assert (inside / "z").exists() or (inside / "z.gz").exists()
        assert runs.undo()["left"] == {} and snapshot(inside) == before


def test_when_the_store_is_full_nothing_changes_unasked(model, home):
    write({"a": "old"})
    with small_disk(home / ".praisonai", 4) as (prefix, inside):
        runs = Runs("watched", model, prefix)
        runs.prompt("touch first")
        write({"big": b"start" + large(3)})
        fill(inside, leaving=MB)
        result = runs.prompt(call("file_edit", path="big", old="start", new="go"), "echo > big", "echo new > a")
        assert result["status"] == "needs_approval" and result["files_changed"] == ["a"]
        assert Path("big").read_bytes() == b"start" + large(3)
        assert "A change was stopped. Undo could not bring back big." in model.results()[-2]


def test_an_edit_with_no_store_at_all_is_refused_and_under_full_is_reported(model, agent, home):
    write({"a": "old"})
    use(agent, "file_read", path="a")
    [run] = home.glob(".praisonai/runs/*/2*")
    (run.parent / "checkpoints").touch()
    assert "Undo could not bring back a" in use(agent, "file_write", path="a", content="new")
    assert Path("a").read_text() == "old"
    agent.set_permissions("full")
    assert "Undo cannot take back the changes to: a" in use(agent, "file_write", path="a", content="new")
    assert Path("a").read_text() == "new"


def test_a_copy_that_would_leave_the_disk_under_a_gigabyte_needs_approval(model, home):
    write({"big": large(20), "small": "0"})
    with small_disk(home / ".praisonai", 960) as (prefix, _):
        result = Runs("watched", model, prefix).prompt("echo > small; echo > big")
    assert result["exit_code"] == 5 and "--allow edit:big" in result["error"] and result["files_changed"] == ["small"]
    assert "under 1.0 GB free" in model.results()[0] and Path("big").stat().st_size > MB


@pytest.mark.parametrize("agrees", [False, True])
def test_the_user_is_asked_before_a_change_that_would_take_over_5_gb_to_keep(model, agrees):
    sparse("huge", 6)
    asked = []

    def approve(action):
        asked.append((action.subject, os.stat("huge").st_size))
        time.sleep(1.2)  # which does not count against the timeout
        return agrees

    with Agent(tools=coding_tools(), approve=approve) as agent:
        model.script(shell("head -c 5 huge > part; echo > huge; echo again > huge", timeout=1), "Done.")
        result = agent.run("Cut it")
        assert asked == [("huge", 6 * 10**9)] and model.results()[0].startswith("Exit code")
        if agrees:
            assert result.beyond_undo == ["huge"] and "Undo cannot take back the changes to: huge" in model.results()[0]
            assert agent.undo().left.keys() == {"huge", "part"} and Path("part").exists()
        else:
            assert result.beyond_undo == [] and os.stat("huge").st_size == 6 * 10**9
            assert "The user said no" in model.results()[0]


def test_a_file_of_any_size_is_moved_and_removed_without_a_question(agent):
    sparse("huge", 50)
    with open("huge", "rb"):
        assert use_all(agent, shell("chmod 600 huge; mv huge other"), shell("rm other")) == ["Exit code 0."] * 2
    assert agent.undo().restored == ["huge"] and os.stat("huge").st_size == 50 * 10**9


def test_a_job_cannot_ask_once_its_prompt_has_ended(model, gate):
    sparse("huge", 6)
    with Agent(tools=coding_tools(), approve=lambda action: True) as agent:
        use(agent, "shell", command=f"{gate.wait}; echo > huge", background=True)
        gate.open()
        assert "A job's change was stopped" in eventually(agent.take_events)[0].message
        assert "A change was stopped" in use(agent, "job_wait", job="job-1") and os.stat("huge").st_size > 10**9


def test_what_comparison_cannot_keep_is_read_only_in_the_sandbox_until_the_user_agrees(model):
    sparse("huge", 6)
    runs = Runs("refused", model)
    result = runs.prompt("rm huge", "echo > huge", "touch other")
    assert result["exit_code"] == 5 and "--allow edit:huge" in result["error"] and result["files_changed"] == ["other"]
    assert os.stat("huge").st_size == 6 * 10**9
    assert runs.prompt("echo > huge", options=["--allow", "edit:huge"])["beyond_undo"] == ["huge"]


def test_under_full_a_loss_is_reported_and_undo_leaves_what_may_be_the_only_copy(compared):
    sparse("huge", 6)
    compared.prompt("mv huge moved")
    assert compared.undo()["restored"] == ["huge"]
    result = compared.prompt("head -c 9 huge > packed; rm huge")
    assert result["beyond_undo"] == ["huge"] and "Undo cannot take back" in compared.model.results()[0]
    assert "only copy" in compared.undo()["left"]["packed"] and Path("packed").exists()


def test_a_kill_between_keeping_a_file_and_removing_it_leaves_no_link(watched):
    write({"locked/big": large(5)})
    os.chmod("locked", 0o555)
    process = watched.start("touch started; while :; do rm -f locked/big 2> /dev/null; done")
    eventually(lambda: os.stat("locked/big").st_nlink == 2)
    watched.kill(process)
    watched.undo()
    assert os.stat("locked/big").st_nlink == 1


def test_finishing_a_stopped_undo_keeps_its_run_and_its_options_and_the_users_new_work(model, project):
    with small_disk(project, 8) as (prefix, inside):
        runs = Runs("watched", model, prefix)
        write({"linked": large(2), "notes": "0", "a": "0"}, inside)
        os.link(inside / "linked", inside / "other-name")
        first = runs.prompt("echo 1 | tee linked notes a")["run_id"]
        runs.prompt("touch later")
        filler = fill(inside, leaving=MB)
        assert runs.command("undo", "--run", first, "--keep", "notes").returncode == 1
        filler.unlink()
        write({"linked": "their new work"}, inside)
        assert runs.undo()["left"].keys() == {"linked", "other-name", "notes"}
        assert [(inside / name).read_text() for name in ("a", "notes", "linked")] == ["0", "1\n", "their new work"]
        assert (inside / "later").exists()


def test_what_comparison_finds_while_the_store_is_full_is_recorded_once_there_is_room(model, home):
    repository({f"f{n}": os.urandom(MB) for n in range(4)})
    write({"untracked": "0"})
    before = snapshot()
    with small_disk(home / ".praisonai", 20) as (prefix, inside):
        runs = Runs("compared", model, prefix)
        runs.prompt("touch first", lambda body: fill(inside, leaving=2 * MB) and shell("rm f? untracked"))
        (inside / "filler").unlink()
        assert runs.undo()["left"] == {}
    assert snapshot() == before


def test_with_the_store_on_another_disk_a_removed_repository_still_comes_back(model, home):
    repository({"a": "committed"})
    before = snapshot()
    with small_disk(home / ".praisonai", 20) as (prefix, _):
        runs = Runs("compared", model, prefix)
        runs.prompt("find . -mindepth 1 -delete")
        assert runs.undo()["left"] == {}
    assert snapshot() == before
