import os
import stat
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from praisonctx import Agent, coding_tools
from praisonctx.runs.layout import disk_usage
from praisonctx.workspace.bounds import remove_tree
from tests.helpers import fewer, git, repository, use_all, write
from tests.scripted import call


def snapshot(root):
    found = {}
    for parent, folders, files in os.walk(root):
        for path in (Path(parent, name) for name in folders + files):
            mode = path.lstat().st_mode
            found[path] = (mode, os.readlink(path) if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes())
    return found


NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/f", "n/m", "ignored", "odd é\n*"])
COMMANDS = [
    *(
        "echo more >> {0}",
        "rm -rf {0}",
        "mv -T {0} {1}",
        "mkdir -p {0}",
        "ln -sfT {1} {0}",
        "ln -f {0} {1}",
        "cp -r {0} {1}",
    ),
    *("chmod 700 {0}", "chmod 555 {0}", "chmod 500 {0}", "rm -rf {0}; printf '\\xff\\r\\n' > {0}", "mkfifo {0}.pipe"),
]
CHANGES = st.lists(
    st.tuples(st.sampled_from([*COMMANDS, "file_write", "file_write", "file_edit"]), NAMES, NAMES),
    min_size=1,
    max_size=6,
)


def as_call(change, first, second):
    if change == "file_write":
        return call(change, path=first, content="new")
    if change == "file_edit":
        return call(change, path=first, old="one", new="two")
    return call("shell", command=change.format(f"'{first}'", f"'{second}'"))


@fewer(2)
@given(st.lists(CHANGES, min_size=1, max_size=2))
def test_any_series_of_changes_is_undone_to_the_byte(model, tmp_path, prompts):
    root = Path(tempfile.mkdtemp(dir=tmp_path))
    write({"a": "one\r\n", "b": b"\0one", "d/a": "one", "d/e/f": "", "ignored": "one", ".gitignore": "ignored"}, root)
    os.chmod(root / "b", 0o640)
    before = snapshot(root)
    with Agent(tools=coding_tools(), workspace=root, doom_loop_threshold=10) as agent:
        for changes in prompts:
            use_all(agent, *(as_call(*change) for change in changes))
        while undone := agent.undo():
            assert not undone.left
    assert snapshot(root) == before
    remove_tree(root)


def test_undo_goes_back_a_prompt_at_a_time_and_redo_returns(model, praisonai):
    for text in ("one", "two"):
        model.script(call("shell", command=f"echo {text} > f"), "Done.")
        praisonai(f"Write {text}")
    model.script("Nothing to do.")
    praisonai("A prompt that changes nothing")
    assert "Write two" in praisonai("undo").stdout and Path("f").read_text() == "one\n"
    assert "removed f" in praisonai("undo").stdout and not Path("f").exists()
    assert "nothing to undo" in praisonai("undo").stdout
    praisonai("undo", "--redo")
    assert Path("f").read_text() == "one\n"


def test_the_users_own_work_survives_even_when_done_during_the_prompt(model, praisonai):
    write({"ours": "0", "both": "0", "earlier": "0", "theirs": "0"})

    def meanwhile(body):
        write({"theirs": "user", "earlier": "user", "made": "user"})
        return call("shell", command="echo 1 > both; echo 1 >> earlier")

    model.script(call("shell", command="echo 1 > ours"), meanwhile, "Done.")
    praisonai("Change things")
    write({"both": "user"})
    assert "left both: it has changed since" in praisonai("undo").stdout
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"ours": "0"} | dict.fromkeys(
        ["both", "earlier", "theirs", "made"], "user"
    )


def test_small_ignored_files_come_back_and_what_cannot_is_named(model, praisonai):
    bulky = {f"deps/{n}.js": "0" for n in range(400)}
    repository(
        {".gitignore": ".env\ndeps/\nlocal/\n", ".env": "A=1", "local/notes": "n", "huge": b"0" * 11 * 2**20, **bulky}
    )
    model.script(
        [
            call("file_write", path="deps/1.js", content="1"),
            call("shell", command="rm -r .env local; echo 1 | tee -a huge deps/2.js"),
        ],
        "Done.",
    )
    assert "Undo cannot take back the changes to: deps/, huge" in praisonai("-q", "Clean up").stderr
    assert "left huge" in praisonai("undo").stdout
    assert [Path(name).read_text() for name in (".env", "local/notes", "deps/1.js")] == ["A=1", "n", "0"]


def test_a_huge_file_that_our_tool_edits_is_covered(model, praisonai):
    write({"huge": (content := "start\n" + "0123456789\n" * 1_100_000)})
    model.script(
        [
            call("shell", command="touch other"),
            call("file_edit", path="huge", old="start", new="begin"),
            call("shell", command="touch more"),
        ],
        "Done.",
    )
    assert "cannot" not in praisonai("Edit").stderr
    praisonai("undo")
    assert Path("huge").read_text() == content


def test_the_users_repository_is_untouched_and_the_checkpoint_small(model, praisonai, project, home, tmp_path):
    repository({"inner": "0"}, tmp_path / "library")
    repository({"a": "0"})
    git("submodule", "add", str(tmp_path / "library"), "library")
    write({"a": "stashed"})
    git("stash", "push", "a")
    write({"huge": os.urandom(30 * 2**20)})
    before = snapshot(project)
    model.script(call("shell", command="echo 1 | tee a library/inner"), "Done.")
    praisonai("Change things")
    assert Path("library/inner").read_text() == "1\n"
    praisonai("undo")
    assert snapshot(project) == before
    assert disk_usage(home) < 2**20


def undone_after(model, praisonai, *commands):
    model.script(*(call("shell", command=command) for command in commands), "Done.")
    return praisonai("-q", "Change things").stderr, praisonai("undo").stdout


def test_a_huge_file_and_a_nested_repository_are_moved_back(model, praisonai, project):
    write({"huge": b"0" * 11 * 2**20})
    repository({"inner": "0"}, project / "library")
    before = snapshot(project)
    undone_after(model, praisonai, "mkdir data; mv huge data/; mv library vendored")
    assert snapshot(project) == before


def test_undo_never_removes_what_may_be_the_only_copy(model, praisonai):
    repository({".gitignore": "data/", "huge": b"0" * 11 * 2**20, **{f"data/{n}": "0" for n in range(400)}})
    for path in Path("data").iterdir():
        os.utime(path, (1, 1))
    report = undone_after(model, praisonai, "mv data dataset; cat huge > copy; rm huge")[1]
    assert "may be the only copy" in report and Path("copy").exists() and len(os.listdir("dataset")) == 400


def test_a_bulky_folder_is_named_when_emptied_and_covered_once_it_is_small(model, praisonai):
    repository({".gitignore": "data/", **{f"data/{n}": "0" for n in range(400)}})
    assert "changes to: data/" in undone_after(model, praisonai, "rm data/???")[0]
    undone_after(model, praisonai, "rm data/1")
    assert Path("data/1").exists()


def test_a_small_ignored_file_is_covered_while_its_folder_grows_bulky(model, praisonai):
    repository({".gitignore": "data/", "data/labels": "good"})
    warning, _ = undone_after(model, praisonai, "echo bad > data/labels; head -c 25000000 /dev/zero > data/out")
    assert "data/" in warning and Path("data/labels").read_text() == "good"


def test_a_job_of_an_earlier_prompt_is_covered_while_a_later_one_runs(model, agent):
    write({"a": "kept"})
    model.script(call("shell", command="until [ -e /tmp/go ]; do sleep 0.02; done; rm a", background=True), "Started.")
    model.script(call("file_write", path="/tmp/go", content=""), call("job_wait", job="job-1"), "Ended.")
    assert [agent.run(text).files_changed for text in ("Start", "Wait")] == [[], ["a"]]


def test_a_file_that_the_user_changed_between_our_edits_is_listed(model, praisonai):
    write({"a": "x=1\n"})
    again = [call("file_read", path="a"), call("file_edit", path="a", old="y=1", new="y=2")]
    model.script(
        call("file_edit", path="a", old="x=1", new="x=2"), lambda body: write({"a": "x=2\ny=1\n"}) or again, "Done."
    )
    praisonai("Edit")
    assert "left a: you changed it meanwhile" in praisonai("undo").stdout and Path("a").read_text() == "x=2\ny=1\n"


def test_what_a_command_made_unreadable_is_restored(model, praisonai, project):
    write({"a": "one", "d/b": "two"})
    before = snapshot(project)
    undone_after(model, praisonai, "chmod 000 a d")
    assert snapshot(project) == before
