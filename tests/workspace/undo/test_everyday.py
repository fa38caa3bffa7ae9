"""Going back and forth, and finding the right prompt."""

import json
import os
import subprocess
from pathlib import Path

import pexpect
import pytest

from praisonctx import Agent, Project, UsageError, coding_tools, tool
from tests.helpers import eventually, fake_key, repository, use, use_all, write
from tests.scripted import call
from tests.undoing import shell, snapshot


def test_undo_goes_back_a_prompt_at_a_time_and_redo_returns(runs, praisonai):
    for text in ("one", "two"):
        runs.prompt(f"echo {text} > f", prompt=f"Write {text}")
    runs.prompt("touch other; rm other", prompt="A prompt that changes nothing")
    assert "Write two" in praisonai("undo").stdout and Path("f").read_text() == "one\n"
    assert "removed f" in praisonai("undo").stdout and not Path("f").exists()
    assert "nothing to undo" in praisonai("undo").stdout
    for text in ("one", "two"):
        runs.undo("--redo")
        assert Path("f").read_text() == f"{text}\n"
    assert "nothing to redo" in praisonai("undo", "--redo").stdout


def test_list_dry_run_and_diff_change_nothing_and_take_a_run(runs, praisonai):
    write({"a": "old\n", "gone": "bye\n"})
    first = runs.prompt(f"echo {fake_key()} > a; rm gone", prompt="First")["run_id"]
    second = runs.prompt("echo new > b", prompt="Second")["run_id"]
    before = snapshot()

    listed = runs.undo("--list")
    assert [(each["prompt"], each["run"], each["files"]) for each in listed] == [
        ("Second", second, ["b"]),
        ("First", first, ["a", "gone"]),
    ]
    assert [each["prompt"] for each in runs.undo("--list", "--run", first)] == ["First"]
    assert praisonai("undo", "--list").stdout.startswith(f"{second}  just now  1 file ")
    assert praisonai("undo", "--dry-run").stdout.startswith("Would undo the changes of: Second\n  remove b")
    assert runs.undo("--dry-run", "--run", first[-6:])["restored"] == ["a", "gone"]
    assert praisonai("diff").stdout == "--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+new\n"
    diff = praisonai("diff", "--run", first).stdout
    assert "-old\n+[REDACTED" in diff and "-bye" in diff and "+new" not in diff
    assert snapshot() == before

    runs.undo("--run", first)
    assert sorted(os.listdir()) == ["a", "b", "gone"] and Path("a").read_text() == "old\n"
    assert [each["undone"] for each in runs.undo("--list")] == [False, True]
    assert praisonai("undo", "--run", "no-such-run").returncode == 2


def test_diff_shows_the_prompts_change_even_once_the_user_has_changed_the_file(runs, praisonai):
    write({"a": "old\n"})
    runs.prompt("echo ours > a; chmod 700 a")
    write({"a": "theirs\n"})
    assert praisonai("diff").stdout.endswith("-> 700\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+ours\n")


def test_asking_about_a_folder_with_no_checkpoints_stores_nothing(praisonai, home):
    for arguments in (["undo"], ["undo", "--list"], ["diff"]):
        assert praisonai(*arguments).returncode == 0
    assert not (home / ".praisonai").exists()


def test_keep_leaves_the_named_files_and_folders(runs):
    write({"a": "0", "b": "0", "d/c": "0"})
    runs.prompt("echo 1 | tee a b d/c")
    assert runs.undo("--keep", "./a", "--keep", "d/")["left"] == dict.fromkeys(["a", "d/c"], "as you asked")
    assert [Path(name).read_text() for name in ("a", "b", "d/c")] == ["1\n", "0", "1\n"]


def test_undo_works_from_a_subfolder_and_once_the_folder_is_renamed(runs, praisonai, project, monkeypatch):
    write({"a": "0", "sub/deep/b": "0"})
    run = runs.prompt("echo 1 > a")["run_id"]
    runs.prompt("echo 2 > a")
    assert praisonai("undo", cwd="sub/deep").stdout.startswith(f"In {project}:\nUndid")
    assert Path("a").read_text() == "1\n"

    monkeypatch.chdir(project.rename(project.with_name("renamed")))
    runs.prompt("echo 3 > a")
    runs.undo()
    assert "+1" in praisonai("diff", "--run", run, cwd="sub").stdout
    runs.undo()
    assert Path("a").read_text() == "0"


def test_a_run_can_be_undone_from_anywhere(watched, praisonai, tmp_path):
    run = watched.prompt("touch made")["run_id"]
    assert "nothing to undo" in praisonai("undo", cwd=tmp_path).stdout
    assert "removed made" in praisonai("undo", "--run", run, cwd=tmp_path).stdout


def test_a_new_folder_does_not_get_the_checkpoints_of_one_that_was_deleted(watched, praisonai, project, tmp_path):
    write({"a": "0"})
    watched.prompt("rm a")
    os.chdir(tmp_path)
    project.rmdir()
    (tmp_path / "other").mkdir()  # it is likely to get the same inode
    assert "nothing to undo" in praisonai("undo", cwd="other").stdout


def test_a_conversation_undoes_and_shows_only_its_own_prompts(model, agent):
    use(agent, "shell", command="echo 1 > ours")
    with Agent(tools=coding_tools()) as other:
        assert other.undo() is None and other.diff() == ""
        use(other, "shell", command="echo 1 > theirs")
        assert "ours" in agent.diff() and "theirs" not in agent.diff()
        assert agent.undo().removed == ["ours"] and agent.undo() is None
        assert other.undo(redo=True) is None and os.listdir() == ["theirs"]


@pytest.mark.parametrize("mode", ["auto", "full"])
def test_what_a_job_writes_belongs_to_the_prompt_that_started_it(model, gate, mode):
    write({"a": "kept"})
    with Agent(tools=coding_tools(), permissions=mode) as agent:
        model.script(shell(f"{gate.wait}; rm a; touch late; sleep 60", background=True), "Started.")
        model.script(call("file_write", path="b", content=""), "Written.")
        assert agent.run("Start").files_changed == []
        gate.open()
        eventually(Path("late").exists)
        assert agent.run("Write").files_changed == ["b"]
        assert agent.undo().removed == ["b"] and not Path("a").exists()
        undone = agent.undo()
        assert (undone.prompt, undone.restored, undone.removed) == ("Start", ["a"], ["late"])
        assert undone.stopped_jobs == ["job-1"]


def test_a_job_that_builds_on_a_later_prompts_edit_loses_no_version(model, agent, gate):
    write({"a": "0\n"})
    use_all(agent, shell("echo 1 >> a"), shell(f"{gate.wait}; echo 3 >> a", background=True))
    use(agent, "file_edit", path="a", old="1", new="2")
    gate.open()
    use(agent, "job_wait", job="job-1")
    assert not agent.undo().left and Path("a").read_text() == "0\n1\n"
    assert not agent.undo().left and Path("a").read_text() == "0\n"


def test_what_a_job_writes_after_its_prompt_was_undone_can_be_undone_too(model, agent, gate, praisonai):
    use_all(agent, shell("touch early"), shell(f"{gate.wait}; touch late", background=True))
    assert "removed early" in praisonai("undo").stdout
    gate.open()
    use(agent, "job_wait", job="job-1")
    assert agent.undo().removed == ["late"]


def test_python_that_keeps_a_file_open_is_undone_a_prompt_at_a_time(agent):
    write({"log": "0"})
    use(agent, "execute_code", code="file = open('log', 'a', buffering=1); file.write('1\\n')")
    use(agent, "execute_code", code="file.write('2\\n'); open('b', 'w').close()")
    assert agent.undo().removed == ["b"] and Path("log").read_text() == "01\n"
    assert agent.undo().restored == ["log"] and Path("log").read_text() == "0"


def test_a_programs_own_tool_that_edits_is_covered(model):
    @tool(effect="edit")
    async def rewrite() -> str:
        write({"a": "new"})
        return "Done"

    write({"a": "old"})
    with Agent(tools=[rewrite]) as agent:
        use(agent, "rewrite")
        assert agent.undo().inferred == ["a"] and Path("a").read_text() == "old"


def test_a_prompt_that_is_still_running_is_not_undone_or_pruned(runs, gate, praisonai):
    write({"a": "0"})
    process = runs.start(f"echo 1 > a; touch b; {gate.wait}")
    eventually(Path("b").exists)
    with pytest.raises(UsageError, match="still running"):
        Project().undo()
    praisonai("runs", "prune", "--older-than", "0")
    gate.open()
    runs.finish(process)
    runs.undo()
    assert os.listdir() == ["a"] and Path("a").read_text() == "0"


def test_pruning_spares_the_earlier_checkpoints_of_a_live_run_and_frees_the_rest(runs, praisonai, home):
    write({"a": os.urandom(6 * 2**20)})
    runs.prompt("rm a")
    with Agent() as resumed:
        resumed.resume()
        praisonai("runs", "prune", "--older-than", "0")
        assert resumed.undo(dry_run=True).restored == ["a"]
    praisonai("runs", "prune", "--older-than", "0")
    assert runs.undo()["prompt"] is None
    assert sum(path.stat().st_size for path in home.rglob("*") if path.is_file()) < 2**20


def test_restored_source_is_newer_than_what_was_built_from_it_and_a_removed_file_keeps_its_time(runs):
    write({"source": "0", "photo": "0"})
    for name in ("source", "photo"):
        os.utime(name, (1000, 1000))
    runs.prompt("echo 1 > source; rm photo")
    built = os.stat("source").st_mtime
    runs.undo()
    assert os.stat("source").st_mtime > built and os.stat("photo").st_mtime == 1000


def test_caches_are_undone_but_never_listed(runs):
    repository({"module.py": "x = 1\n"})
    assert runs.prompt("python -c 'import module'")["files_changed"] == [] and runs.undo()["prompt"] is None
    result = runs.prompt("mkdir pkg; echo > pkg/new.py; python -c 'import pkg.new'")
    assert result["files_changed"] == runs.undo()["removed"] == ["pkg/new.py"] and not Path("pkg").exists()


def test_in_a_terminal_undo_shows_what_it_only_inferred_and_asks(compared, praisonai):
    compared.prompt(call("file_write", path="sure", content=""), "touch unsure")
    assert "removed sure\n  removed unsure (inferred)" in praisonai("undo").stdout
    compared.undo("--redo")
    for answer, left in (("n", ["sure", "unsure"]), ("y", [])):
        with pexpect.spawn("praisonai", ["undo"], encoding="utf-8") as terminal:
            terminal.expect(r"your own work:\s+unsure\s+Take them back.*> ")
            terminal.sendline(answer)
            terminal.expect(pexpect.EOF)
        assert sorted(os.listdir()) == left


def test_a_piped_chat_does_not_take_its_next_line_for_an_answer(model, praisonai):
    model.script(shell("touch made"), "Done.")
    done = praisonai("chat", "--permissions", "full", input="Make it\n/undo\n/undo\n")
    assert "removed made (inferred)" in done.stdout and "nothing to undo in this conversation" in done.stdout


def test_the_result_of_a_command_names_only_its_own_changes(model, gate, home, praisonai):
    model.script(shell(f"{gate.wait}; touch jobs", background=True))
    model.script(shell("until [ -e jobs ]; do touch ours; sleep 0.01; done"), "Done.")
    process = subprocess.Popen(["praisonai", "-q", "Go"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    eventually(Path("ours").exists)
    gate.open()
    process.wait()
    entries = json.loads(praisonai("runs", "show", "--json").stdout)["entries"]
    assert [entry.get("changed") for entry in entries if entry["type"] == "result"] == [None, ["ours"]]


def test_a_new_folder_with_a_renamed_ones_old_name_has_nothing_to_undo(watched, praisonai, project):
    write({"gone": "0"})
    watched.prompt("rm gone")
    project.rename(project.with_name("renamed"))
    project.mkdir()
    assert "nothing to undo" in praisonai("undo", cwd=project).stdout and "restored gone" in praisonai("undo").stdout


def test_a_path_to_keep_that_the_prompt_did_not_change_is_an_error(watched, praisonai):
    watched.prompt("touch notes")
    done = praisonai("undo", "--keep", "note")
    assert done.returncode == 2 and "note is not among" in done.stderr and Path("notes").exists()


def test_undo_stops_an_earlier_job_that_is_writing_one_of_the_prompts_files(agent):
    write({"log": "0"})
    use(agent, "shell", command="while :; do echo 1; sleep 0.01; done >> log", background=True)
    use(agent, "shell", command=": > log")
    assert agent.undo().stopped_jobs == ["job-1"] and not agent.undo().left and Path("log").read_text() == "0"
