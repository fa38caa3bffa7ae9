"""A prompt's work in git goes together with its files, and whatever git drops comes back."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.helpers import git, repository, use, write
from tests.undoing import agent_for, outside_git, run_approved, snapshot

USED = "the repository has been used since"
COMMIT = "echo 1 > a; mkdir d; touch d/new; git add -A; git commit -qm ours"
PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"


@pytest.fixture(autouse=True)
def identity(home, model):
    write(
        {".gitconfig": "[user]\nname = t\nemail = t@example.com\n[init]\ndefaultBranch = main\ntemplateDir =\n"}, home
    )


def as_the_user(script):
    time.sleep(0.02)  # a file's time can be a tick behind
    subprocess.run(["sh", "-ec", script], check=True, capture_output=True)


def state(work_tree="."):
    """What git knows, once it has found itself sound."""
    assert "missing" not in git("fsck", "--no-dangling", cwd=work_tree)
    questions = (
        ["for-each-ref"],
        ["stash", "list"],
        ["status"],
        ["diff", "--cached"],
        ["worktree", "list"],
        ["reflog"],
    )
    return [git(*question, cwd=work_tree) for question in questions], outside_git(snapshot(work_tree))


@pytest.fixture
def clone():
    """The workspace has a remote, and a second work tree beside it."""
    repository({"a": "0", "b": "0"}, "../origin")
    as_the_user("git clone -q ../origin .; git worktree add -q ../second")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (COMMIT, "git commit --allow-empty -m theirs"),
        (COMMIT, "git push origin HEAD:pushed"),
        (COMMIT, "git tag -am theirs v1"),
        (COMMIT, "cd ../second; git merge main; git commit --allow-empty -m theirs"),
        (COMMIT, "git switch -c theirs origin/main"),
        (COMMIT, "echo 2 > b; git add b"),
        ("echo 1 > a; git add a", "git commit -m theirs"),
        ("echo 1 > a; git branch ours", "echo 2 > b; git stash push b"),
        ("echo 1 > a; git branch ours", "echo 2 > b; git add b"),
        ("echo 1 > a; git branch ours", "cd ../second; git switch ours"),
        ("echo 1 > a; git config ours.key 1", "git commit -am theirs"),
    ],
    ids=range(11),
)
def test_what_the_user_has_built_on_is_left_with_its_files(clone, source, ours, theirs):
    with agent_for(source) as agent:
        run_approved(agent, ours)
        as_the_user(theirs)
        before = snapshot()
        undone = agent.undo()
    assert snapshot() == before and undone.left[".git"] == USED and set(undone.left.values()) == {USED}
    assert str(undone).startswith("Left the changes of") and undone.restored == undone.removed == []


def test_a_fetch_and_work_in_another_work_tree_do_not_block_the_undo(clone, source):
    upstream = "cd ../origin; git commit -q --allow-empty -m later; git tag v$$"
    as_the_user(upstream)
    with agent_for(source) as agent:
        run_approved(agent, f"git fetch -q; git switch -qc ours; {COMMIT}")
        as_the_user(f"({upstream}); git fetch; touch a; git status")
        as_the_user("cd ../second; echo 2 > b; git commit -am theirs; echo 3 > b; git stash")
        theirs = git("rev-parse", "origin/main", "second", "stash")
        undone = agent.undo()
        assert (undone.restored, undone.removed, undone.left) == ([".git", "a"], ["d/new"], {})
        assert "ours" not in str(state()) and git("rev-parse", "origin/main", "second", "stash") == theirs
        assert agent.undo(redo=True).left == {} and git("log", "-1", "--format=%s") == "ours\n"


@pytest.mark.parametrize("ours", ["touch b; git status", "git hash-object -w a", "git gc -q"])
def test_files_go_back_alone_if_the_prompt_did_no_work_in_the_repository(source, ours):
    repository({"a": "0", "b": "0"})
    with agent_for(source) as agent:
        run_approved(agent, f"echo 1 > a; {ours}")
        as_the_user("git commit -am theirs")
        assert agent.undo().restored == ["a"] and git("log", "--format=%s") == "theirs\nstart\n"


def test_keeping_the_git_folder_lets_the_files_go_and_a_file_that_moved_out_stays_with_the_rest(source):
    repository({"a": "0", "moved": "text"}, "inner")
    with agent_for(source) as agent:
        run_approved(agent, f"touch beside; mv inner/moved .; cd inner; {COMMIT}")
        git("tag", "theirs", cwd="inner")
        assert agent.undo().removed == ["beside"] and agent.undo(redo=True).restored == ["beside"]
        undone = agent.undo(keep=["inner/.git"])
    assert undone.left == {"inner/.git": "as you asked"} and undone.restored == ["inner/a", "inner/moved"]


def lay_out(layout, monkeypatch):
    """Make the current folder a work tree of this kind, and give its git folder if that lies outside."""
    repository({"a": "0", "b": "0"}, "../origin")
    script, work_tree, git_folder = {
        "plain": ("git clone -q ../origin .", ".", None),
        "linked": ("git clone -q --bare ../origin ../.bare; git -C ../.bare worktree add $PWD main", ".", "../.bare"),
        "submodule": (
            "git init; git -c protocol.file.allow=always submodule add $PWD/../origin x",
            "x",
            ".git/modules/x",
        ),
    }[layout]
    as_the_user(script)
    added = [os.path.abspath(git_folder)] if git_folder else []
    monkeypatch.chdir(work_tree)
    return added


@pytest.mark.parametrize("layout", ["plain", "linked", "submodule"])
def test_whatever_git_drops_comes_back(source, layout, monkeypatch):
    added = lay_out(layout, monkeypatch)
    as_the_user(
        "git switch -c side; echo side > a; git commit -am side; git switch main; echo main > a; git commit -am main; "
        "git worktree add -q tree; (cd tree; echo only here > b; git add b); "
        "for n in 1 2; do echo $n > b; git stash; done"
    )
    drops = [
        (f"git branch -D side; git stash drop; git stash clear; git worktree remove -f tree; {PRUNE}", ""),
        (f"git reset --hard; {PRUNE}", "echo staged > b; git add b; echo unstaged > b"),
        ("git restore --staged b", ""),
        ("git rebase side || true", "git reset --hard"),
        (f"git merge --abort; {PRUNE}", "git merge side || true"),
    ]
    with agent_for(source, add_dirs=added) as agent:
        for command, preparation in drops:
            as_the_user(preparation)
            before = state(), state("tree")
            run_approved(agent, command)
            as_the_user("touch a; git status")
            undone = agent.undo()
            assert undone.left == {} and (added or [".git"])[0] in undone.restored, command
            assert (state(), state("tree")) == before, command


@pytest.mark.parametrize("layout", ["linked", "submodule"])
def test_a_git_folder_outside_is_one_name_to_a_later_process_too(source, layout, monkeypatch, praisonai):
    [git_folder] = lay_out(layout, monkeypatch)
    with agent_for(source, add_dirs=[git_folder]) as agent:
        run_approved(agent, COMMIT)
    commit = git("rev-parse", "HEAD").strip()
    git("tag", "theirs")
    assert f"leave {git_folder}: {USED}\n  leave a: {USED}\n" in praisonai("undo", "--dry-run").stdout
    git("tag", "-d", "theirs")
    assert praisonai("undo").stdout.count(git_folder) == 1
    assert git("log", "--format=%s") == "start\n" and git("show", f"{commit}:a") == "1\n"


def test_a_submodule_and_a_work_tree_that_the_prompt_added_go_whole_or_stay_whole(source):
    repository({"b": "0"}, "../library")
    repository({"a": "0"})
    before = snapshot().keys()
    with agent_for(source) as agent:
        run_approved(agent, "git -c protocol.file.allow=always submodule add $PWD/../library x; git worktree add tree")
        as_the_user("git -C x branch theirs")
        plan = agent.undo(dry_run=True)
        assert plan.removed == [] and {"x/b", "tree/a", ".git"} <= plan.left.keys()
        os.unlink(".git/modules/x/refs/heads/theirs")
        os.unlink(".git/modules/x/logs/refs/heads/theirs")
        assert agent.undo().left == {}
    assert {name for name in snapshot().keys() - before if not name.startswith(".git/objects")} == set()


def test_a_branch_is_not_put_back_once_the_user_has_pruned_its_commit(source):
    repository({"a": "0"})
    git("update-ref", "refs/heads/side", git("commit-tree", "-m", "side", "HEAD^{tree}").strip())
    with agent_for(source) as agent:
        run_approved(agent, "git branch -D side")
        git("prune")
        assert ".git" in agent.undo().left and state()


def test_our_own_git_calls_run_nothing_that_a_command_could_have_written(tmp_path, monkeypatch, praisonai):
    marker = tmp_path / "ran"
    script = f'#!/bin/sh\ntouch {marker}\nexec {shutil.which("git")} "$@"\n'
    programs = [".venv/bin/git", "../added/git", "git", "../hooks/post-index-change"]
    repository({".gitignore": "build/", ".gitattributes": "* filter=x diff=x", "a": "0", "build/x": ""})
    (tmp_path / "added").mkdir()
    with agent_for("compared", add_dirs=["../added"]) as agent:
        run_approved(agent, COMMIT)
        write(dict.fromkeys(programs, script))
        for program in programs:
            os.chmod(program, 0o755)
        (tmp_path / "links").mkdir()
        (tmp_path / "links/git").symlink_to(Path("git").absolute())
        settings = "core.fsmonitor core.pager filter.x.clean diff.x.textconv remote.origin.uploadpack".split()
        for key in settings:
            git("config", key, os.path.abspath("git"))
        git("config", "core.hooksPath", str(tmp_path / "hooks"))
        git("config", "remote.origin.url", str(tmp_path))
        git("config", "remote.origin.promisor", "true")
        tree = git("rev-parse", "HEAD:d").strip()
        os.unlink(f".git/objects/{tree[:2]}/{tree[2:]}")  # which a partial clone would fetch
        entries = [os.path.abspath(".venv/bin"), f"{tmp_path}/added", f"{tmp_path}/links", ".", "", os.environ["PATH"]]
        monkeypatch.setenv("PATH", os.pathsep.join(entries))
        assert "a\n1:1" in use(agent, "file_search", pattern="1", glob="a")
    with agent_for("compared", add_dirs=["../added"]) as agent:
        run_approved(agent, "echo 2 > a")
    assert "restored a" in praisonai("undo").stdout and "restored a" in praisonai("undo").stdout
    assert not marker.exists()
