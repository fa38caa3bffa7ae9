"""What the user or another agent does is never taken back."""

import os
import time
from pathlib import Path

import pytest

from tests.helpers import eventually, git, repository, write
from tests.scripted import ScriptedModel, call
from tests.undoing import Runs, large, shell

A_HUMANS_DELAY = 0.3  # seconds


def texts():
    return {path.name: path.read_text() for path in Path().iterdir()}


def save_as_an_editor_does(name, text):
    Path("../draft").write_text(text)
    os.replace("../draft", name)


def test_the_users_work_between_commands_and_after_the_prompt_survives(runs):
    write({"ours": "0", "both": "0", "earlier": "0", "theirs": "0"})

    def meanwhile(body):
        write({"theirs": "user", "earlier": "user", "made": "user"})
        return shell("echo 1 > both; echo 1 >> earlier")

    runs.prompt("echo 1 > ours", meanwhile)
    write({"both": "user"})
    assert runs.undo()["left"] == {"both": "it has changed since"}
    assert texts() == {"ours": "0"} | dict.fromkeys(["both", "earlier", "theirs", "made"], "user")


@pytest.mark.parametrize("background", [False, True])
def test_what_the_user_saves_while_a_command_runs_is_not_taken_back(watched, gate, background):
    write(dict.fromkeys(["notes.md", "ours", "both", "open", "removed"], "0"))
    command = shell(f"exec 3> open; echo 1 | tee both ours; {gate.wait}; touch late", background=background)
    process = watched.start(command, *([call("job_wait", job="job-1")] if background else []))
    eventually(lambda: Path("ours").read_text() == "1\n")
    time.sleep(A_HUMANS_DELAY)
    write({"notes.md": "user", "both": "user", "new": "user"})
    save_as_an_editor_does("open", "user")
    os.unlink("removed")
    gate.open()
    assert watched.finish(process)["files_changed"] == ["both", "late", "open", "ours"]
    assert watched.undo()["left"].keys() == {"both", "open"}
    assert texts() == {"ours": "0"} | dict.fromkeys(["notes.md", "both", "open", "new"], "user")


def test_comparison_marks_what_may_be_the_users_and_redo_brings_it_back(compared, gate):
    write({"notes.md": "0"})
    process = compared.start(f"touch ours; {gate.wait}")
    eventually(Path("ours").exists)
    write({"notes.md": "user"})
    gate.open()
    compared.finish(process)
    assert compared.undo()["inferred"] == ["notes.md", "ours"]
    compared.undo("--redo")
    assert Path("notes.md").read_text() == "user"


@pytest.mark.parametrize("resumes", [False, True])
def test_a_killed_prompt_is_undone_but_not_what_the_user_wrote_afterwards(runs, resumes):
    write(dict.fromkeys(["notes.md", "ours", "open", "both", "gone"], "0"))
    process = runs.start("exec 3> open 4> both; echo 1 >&3; rm gone; echo 1 > ours; sleep 60", prompt="Killed")
    eventually(lambda: Path("ours").read_text() == "1\n")
    runs.kill(process)
    time.sleep(A_HUMANS_DELAY / 3)
    write(dict.fromkeys(["notes.md", "both", "new"], "user"))
    if resumes:
        runs.prompt("echo 2 > ours", prompt="Go on", options=["-c"])
        assert runs.undo()["prompt"] == "Go on" and Path("ours").read_text() == "1\n"
    assert runs.undo()["prompt"] == "Killed"
    assert texts() == dict.fromkeys(["ours", "open", "gone"], "0") | dict.fromkeys(["notes.md", "both", "new"], "user")


def test_two_agents_in_one_folder_each_record_their_own_changes(runs, gate):
    write({"first": "0", "second": "0"})
    process = runs.start(f"touch started; {gate.wait}; echo 1 > first")
    eventually(Path("started").exists)
    other = Runs(runs.source, ScriptedModel())
    second = other.prompt("echo 1 > second", options=["--base-url", other.model.url])
    other.model.close()
    gate.open()
    first = runs.finish(process)
    assert (first["files_changed"], second["files_changed"]) == (["first", "started"], ["second"])
    runs.undo("--run", second["run_id"])
    assert texts() == {"first": "1\n", "second": "0", "started": ""}
    runs.undo()
    assert texts() == {"first": "0", "second": "0"}


def test_a_file_that_the_user_changed_between_our_edits_is_listed(runs):
    write({"a": "x=1\n"})
    again = [call("file_read", path="a"), call("file_edit", path="a", old="y=1", new="y=2")]
    runs.prompt(call("file_edit", path="a", old="x=1", new="x=2"), lambda body: write({"a": "x=2\ny=1\n"}) or again)
    assert "you changed it meanwhile" in runs.undo()["left"]["a"] and Path("a").read_text() == "x=2\ny=1\n"


def test_a_new_time_alone_is_no_change_by_the_user(runs):
    write({"a": "0"})
    runs.prompt("echo 1 > a")
    save_as_an_editor_does("a", "1\n")
    assert runs.undo()["restored"] == ["a"]


def test_a_moved_file_that_the_user_has_changed_stays_where_it_is(runs):
    write({"d/small": "0", "d/big": large(5), "d/other": "0"})
    runs.prompt("mv d e")
    write({"e/small": "user", "e/big": "user", "e/new": "user"})
    assert {"e/small", "e/big"} <= runs.undo()["left"].keys()
    assert [path.read_text() for path in Path("e").iterdir()] == ["user"] * 3
    assert Path("d/small").read_text() == Path("d/other").read_text() == "0"


def test_nothing_is_restored_through_a_symlink_that_the_user_has_put_in_a_folders_place(runs, tmp_path):
    write({"d/a": "0"})
    runs.prompt("rm d/a")
    os.rmdir("d")
    (tmp_path / "elsewhere").mkdir()
    os.symlink(tmp_path / "elsewhere", "d")
    assert runs.undo()["left"] == {"d/a": "d is no longer a folder"} and os.listdir("d") == []


def test_what_the_users_own_process_writes_to_a_file_that_it_holds_open_is_not_taken_back(watched, gate):
    with open("log", "w", buffering=1) as log:
        process = watched.start(f"echo ours >> log; {gate.wait}")
        eventually(Path("log").read_text)
        time.sleep(A_HUMANS_DELAY)
        log.write("their longer line\n")
        gate.open()
        watched.finish(process)
    assert watched.undo()["left"].keys() == {"log"} and "their" in Path("log").read_text()


def test_a_folder_that_the_user_moves_in_after_a_kill_stays(runs, tmp_path):
    write({"photos/a": "theirs"}, tmp_path)
    process = runs.start("mkdir ours; touch ours/a; sleep 60")
    eventually(Path("ours/a").exists)
    runs.kill(process)
    time.sleep(A_HUMANS_DELAY / 3)
    os.rename("../photos", "photos")
    write({"ours/theirs": ""})
    assert runs.undo()["removed"] == ["ours/a"] and Path("photos/a").exists()


def test_what_a_child_of_ours_writes_late_is_undone_though_the_user_holds_the_file_open(watched):
    write({"log": "0"})
    with open("log", "a"):
        watched.prompt(
            "setsid -f sh -c 'sleep 0.3; echo new; touch /tmp/done' > log; until [ -e /tmp/done ]; do :; done"
        )
    assert watched.undo()["restored"] == ["log"]


def test_comparison_takes_nothing_after_a_command_that_left_no_process(compared):
    compared.prompt("echo 'R&D' > ours; true & wait", lambda body: write({"notes.md": "user"}) or shell("touch other"))
    assert compared.undo()["removed"] == ["other", "ours"]


def test_a_branch_that_the_user_makes_during_the_prompt_keeps_the_repository_as_it_is(runs):
    repository({"a": "0"})
    commit = shell("git -c user.name=t -c user.email=t@example.com commit --allow-empty -m ours", unsandboxed=True)
    runs.prompt(commit, lambda body: git("branch", "theirs") or shell("ls"), options=["--allow", "git *"])
    assert runs.undo()["left"].keys() == {".git"}
