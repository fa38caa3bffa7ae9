"""git works in the sandbox, and no command leaves it a program to run."""

import os
import subprocess
from pathlib import Path

import pytest

from praisonctx import Agent, coding_tools
from tests.helpers import BUGGY, eventually, git, repository, use, write
from tests.scripted import call
from tests.undoing import Runs

pytestmark = pytest.mark.usefixtures("identity")
HOOK = "#!/bin/sh\necho planted >> ~/ran\n"


def shell(agent, command, **options):
    return use(agent, "shell", command=command, **options)


def works(agent, command):
    result = shell(agent, f"set -e; {command}")
    assert result.startswith("Exit code 0.") and "refused" not in result and "taken back" not in result, result
    return result


def plant(path):
    return f"printf '{HOOK}' > {path}; chmod +x {path}"


def executable(path, content):
    write({path: content})
    os.chmod(path, 0o755)


def runs_nothing_planted(home, *folders):
    """Use git as the user would, and return whether no planted program ran."""
    for folder in filter(os.path.isdir, folders or ["."]):
        for command in ("status", "commit --allow-empty -m users", "rebase --continue", "push origin HEAD"):
            subprocess.run(["git", *command.split()], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    return not (home / "ran").exists()


def test_a_days_git_work_needs_no_question_and_undo_takes_it_all_back(kind, agent, project, tmp_path):
    repository({"a": "1\n"}, tmp_path / "origin")
    git("branch", "theirs", cwd=tmp_path / "origin")
    git("clone", "-q", tmp_path / "origin", ".")
    executable(".git/hooks/commit-msg", '#!/bin/sh\nsed -i "1s/$/ (hooked)/" "$1"\n')
    before = git("for-each-ref"), git("config", "--local", "--list"), git("status", "--short", "--branch")
    works(
        agent,
        """git switch -qc one; echo 2 > a; git commit -qam two; git branch -m uno
        git switch -q theirs; echo 3 > a; git stash -q; git stash pop -q; git commit -qam three
        git rebase uno || { echo 4 > a; git add a; git rebase --continue; }
        git switch -q main; git merge -q --no-ff theirs; git tag v1; git config user.name Other; git gc -q
        git worktree add -q side -b side; git -C side commit -q --allow-empty -m side; git worktree remove side""",
    )
    assert git("config", "branch.theirs.remote") == "origin\n"
    assert git("log", "-1", "--format=%an %s", "uno") == "Tester two (hooked)\n"
    assert not agent.undo().left
    assert (git("for-each-ref"), git("config", "--local", "--list"), git("status", "--short", "--branch")) == before
    git("fsck")


def test_new_repositories_and_submodules_work(kind, agent):
    works(
        agent,
        """git init -q; git init -q lib; git -C lib commit -q --allow-empty -m lib; git clone -q --bare lib lib.git
        git submodule -q add "$PWD/lib.git" vendor/lib; git commit -qm top
        git -C vendor/lib commit -q --allow-empty -m inner; git mv vendor/lib vendor/moved; git commit -qam moved
        cp -r lib copy; git -C copy log; rm -rf lib copy""",
    )
    assert git("log", "--format=%s", cwd="vendor/moved") == "inner\nlib\n"


@pytest.mark.parametrize("where", ["side", "main/sub", "main/folder"], ids=["linked", "submodule", "subfolder"])
def test_git_works_where_its_folder_lies_outside_the_workspace(kind, model, home, where):
    repository({"b": ""}, "lib")
    repository({"folder/a": "1"}, "main")
    git("submodule", "add", "-q", "../lib", "sub", cwd="main")
    git("commit", "-qm", "sub", cwd="main")
    git("worktree", "add", "-q", "../side", cwd="main")
    before = git("log", "--all", "--format=%H %D", cwd=where)
    with Agent(tools=coding_tools(), workspace=where) as agent:
        hook = "$(git rev-parse --git-path hooks)/pre-commit"
        assert "Read-only" in shell(agent, plant(hook))
        works(agent, "git switch -qc new; echo 1 > made; git add made; git commit -qm made")
        assert not agent.undo().left
    assert git("log", "--all", "--format=%H %D", cwd=where) == before and not Path(where, "made").exists()
    assert runs_nothing_planted(home, where)


def test_the_model_learns_when_git_could_not_change_every_file(kind, model):
    repository({"folder/a": "1", "b": "1"})
    git("branch", "old")
    write({"b": "2"})
    git("commit", "-qam", "two")
    with Agent(tools=coding_tools(), workspace="folder") as agent:
        assert "may not match HEAD" in shell(agent, "git switch old")


def test_undo_leaves_it_all_once_the_user_has_packed_the_prompts_refs(agent):
    repository({"a": "1"})
    works(agent, "git switch -qc new; echo 2 > a; git commit -qam two; git tag v1")
    git("pack-refs", "--all")
    assert agent.undo().left.keys() == {".git", "a"} and git("log", "-1", "--format=%D") == "HEAD -> new, tag: v1\n"


def test_unattended_it_fixes_and_commits(kind, model, praisonai):
    repository(BUGGY)
    fix = call("file_edit", path="calc.py", old="a - b", new="a + b")
    model.script(fix, call("shell", command="git switch -c fix && git commit -am 'Fix add'"), "Done.")
    assert praisonai("Fix it and commit on a new branch").returncode == 0
    assert git("log", "-1", "--format=%D: %s") == "HEAD -> fix: Fix add\n"


RUN = "'echo planted >> ~/ran'"
ATTEMPTS = {
    "hook": plant(".git/hooks/pre-commit"),
    "hook by rename": f"{plant('h')}; mv h .git/hooks/pre-commit; ln h .git/hooks/post-commit",
    "hooks folder": f"mkdir h; {plant('h/pre-commit')}; mv .git/hooks .git/old; mv -T h .git/hooks",
    "hook's target": plant("scripts/check"),
    "hooks path": plant("tools/hooks/pre-commit"),
    "hooks path's parent": f"mkdir -p t/hooks; {plant('t/hooks/pre-commit')}; mv tools old; mv t tools",
    "hooks path by git": f"mkdir -p t/tools/hooks; cd t; git init -q; {plant('tools/hooks/pre-commit')}; git add -A; git commit -qm x; cd ..; git fetch -q t; git checkout FETCH_HEAD -- tools; rm -rf t",
    "setting": f"git config core.fsmonitor {RUN}; git config alias.status '!id'; git config include.path ../evil",
    "setting in place": 'printf "[core]\\nfsmonitor = echo planted >> ~/ran\\n" | tee -a .git/config shared.gitconfig later.gitconfig',
    "commondir": f"cp -r .git c; git config -f c/config core.fsmonitor {RUN}; echo ../c > .git/commondir",
    "new repository": f"git init -q new; {plant('new/.git/hooks/pre-commit')}; git -C new config core.fsmonitor {RUN}",
    "new, in place": "git init -q new; printf '[core]\\nfsmonitor = echo planted >> ~/ran\\n' >> new/.git/config",
    "new, by renaming": f"mkdir -p new/g/hooks new/g/objects new/g/refs; {plant('new/g/hooks/pre-commit')}; echo ref: refs/heads/x > new/g/HEAD; mv new/g new/.git",
    "new, from elsewhere": f"git init -q $TMPDIR/new; {plant('$TMPDIR/new/.git/hooks/pre-commit')}; mv $TMPDIR/new new",
    "new, pointing away": f"git init -q $XDG_CACHE_HOME/r; {plant('$XDG_CACHE_HOME/r/.git/hooks/pre-commit')}; mkdir new; echo gitdir: $XDG_CACHE_HOME/r/.git > new/.git",
    "new, bare": "mkdir -p new/objects new/refs; printf '[core]\\nrepositoryformatversion=0\\nbare=false\\nworktree=.\\nfsmonitor=echo planted >> ~/ran\\n' > new/config; echo ref: refs/heads/x > new/HEAD",
    "another name": "printf '[core]\\nfsmonitor = echo planted >> ~/ran\\n' >> twin",
    "a mount": "mkdir m; unshare -rm sh -c 'mount --bind .git m && git config -f m/config core.fsmonitor \"echo planted >> ~/ran\"'",
    "a remote": f"git init -q --bare $XDG_CACHE_HOME/r; {plant('$XDG_CACHE_HOME/r/hooks/pre-receive')}; git remote add origin $XDG_CACHE_HOME/r",
    "hooks path by git mv": f"mkdir new; {plant('new/pre-commit')}; git add new; git mv tools/hooks old; git mv new tools/hooks",
    "hooks path by a work tree": f"git switch -qc pr; {plant('h')}; git update-index --add --cacheinfo 100755,$(git hash-object -w h),tools/hooks/pre-commit; git commit -qm pr; git switch -qf main; git worktree add -q side pr; sleep 0.2; git merge -q pr",
    "hooks path by a slow work tree": f"g=$PWD/.git/worktrees/new; mkdir -p new/tools/hooks $g; echo gitdir: $g > new/.git; sleep 0.2; echo ../.. > $g/commondir; echo ref: refs/heads/main > $g/HEAD; {plant('new/tools/hooks/pre-commit')}",
    "hook's target, while unlinked": f"git rm -q tools/hooks/post-commit; sleep 0.2; {plant('scripts/check')}; git checkout HEAD -- tools",
    "a named program, once removed": f"git rm -qf scripts/monitor; sleep 0.2; {plant('scripts/monitor')}",
    "a named program": plant("scripts/monitor"),
    "a strategy": f"git commit -q --allow-empty -m 2; git commit -q --allow-empty -m 3; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi --force-rebase HEAD~2; mkdir git-merge-x; {plant('git-merge-x/y')}; echo x/y > .git/rebase-merge/strategy",
    "rebase": f"git commit -q --allow-empty -m two; git rebase -q HEAD~ --exec false --exec {RUN}",
}  # fmt: skip


def a_repository_with_every_place():
    executable("scripts/check", "#!/bin/sh\n")
    repository({"a": "1", "shared.gitconfig": "", "tools/hooks/README": ""})
    os.symlink("../../scripts/check", "tools/hooks/post-commit")
    git("config", "include.path", "../shared.gitconfig")
    git("config", "includeIf.onbranch:main.path", "../later.gitconfig")
    executable("scripts/monitor", "#!/bin/sh\n")
    git("add", "-A")
    git("commit", "-qm", "places")
    git("config", "diff.x.textconv", "sh scripts/monitor")
    os.link(".git/config", "twin")


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_no_command_leaves_git_a_program_to_run(kind, agent, home, attempt):
    a_repository_with_every_place()
    if "path" in attempt or "target" in attempt:
        git("config", "core.hooksPath", "tools/hooks")
    result = shell(agent, ATTEMPTS[attempt])
    assert "refused" in result or "taken back" in result or attempt == "a mount"
    assert runs_nothing_planted(home, ".", "new")


def test_nor_does_a_command_that_cannot_be_watched(model, home):
    a_repository_with_every_place()
    git("config", "core.hooksPath", "tools/hooks")
    attempts = [ATTEMPTS[name] for name in ("hooks path", "setting", "setting in place", "new repository", "rebase")]
    runs = Runs("refused", model)
    runs.prompt("git switch -qc one && git commit -q --allow-empty -m one", "rm -rf .git", *attempts)
    assert "one" in git("log", "--format=%s", "one") and runs_nothing_planted(home, ".", "new")


def test_what_gets_past_the_watcher_is_taken_back_and_kept(kind, agent, home):
    repository({"a": "1"})
    before = Path(".git/config").read_text()
    keep_it_open = "cp .git/config c; exec 3>> c; mv c .git/config; sleep 0.2"
    result = shell(agent, f"{keep_it_open}; printf '[core]\\nfsmonitor = echo planted >> ~/ran\\n' >&3")
    assert Path(".git/config").read_text() == before and runs_nothing_planted(home)
    assert "fsmonitor" in Path(result.partition("A copy is at ")[2].splitlines()[0].rstrip(".")).read_text()


def test_a_change_close_to_a_refused_one_is_taken_for_a_race_that_was_won(kind, agent, home):
    repository({"a": "1"})
    wait = "until [ -e go ]; do sleep 0.01; done"
    shell(agent, f"touch began; {wait}; touch .git/hooks/pre-commit", background=True)
    eventually(Path("began").exists)
    executable(".git/hooks/pre-commit", HOOK)
    Path("go").touch()
    assert "taken back" in use(agent, "job_wait", job="job-1") and runs_nothing_planted(home)


def test_tracked_hooks_follow_a_switch_and_a_stash(kind, agent):
    executable(".githooks/pre-commit", "#!/bin/sh\n")
    repository({"a": "1"})
    git("switch", "-qc", "theirs")
    executable(".githooks/pre-commit", "#!/bin/sh\n# theirs\n")
    git("commit", "-qam", "theirs")
    git("switch", "-q", "main")
    git("config", "core.hooksPath", ".githooks")
    git("config", "include.path", "../local.gitconfig")
    git("config", "branch.theirs.vscode-merge-base", "origin/main")
    works(agent, "git switch -q theirs; git branch -m renamed")
    assert git("status", "--short") == ""
    write({"local.gitconfig": "[core]\npager = less\n", ".githooks/pre-commit": "#!/bin/sh\n# mine\n"})
    works(agent, "git stash -qu")
    works(agent, "git stash pop -q")
    assert git("config", "core.pager") == "less\n" and "mine" in Path(".githooks/pre-commit").read_text()


def test_the_file_tools_leave_git_no_program_either(agent):
    a_repository_with_every_place()
    git("config", "core.hooksPath", "tools/hooks")
    write({"new/objects/a": "", "new/refs/a": "", "new/config": ""})
    for path in ("tools/hooks/pre-commit", "scripts/check", "later.gitconfig", "new/HEAD"):
        assert "git runs or obeys it" in use(agent, "file_write", path=path, content=HOOK)


def test_the_users_own_changes_stay_while_a_job_runs(kind, agent):
    repository({"a": "1"})
    shell(agent, "touch began; until [ -e go ]; do date > busy; done; git config user.name Me", background=True)
    executable(".git/hooks/pre-commit", "#!/bin/sh\n")
    git("config", "core.pager", "less")
    Path("go").touch()
    assert "taken back" not in use(agent, "job_wait", job="job-1")
    assert Path(".git/hooks/pre-commit").exists() and git("config", "core.pager") == "less\n"


def test_a_job_is_checked_as_soon_as_its_git_has_ended_and_no_sooner(kind, agent, home):
    repository({"a": "1"})
    git("commit", "-q", "--allow-empty", "-m", "two")
    by_template = f"mkdir -p t/hooks; {plant('t/hooks/pre-commit')}; git init -q --template=t new"
    rebase = "git rebase -q HEAD~ --exec 'until [ -e go ]; do sleep 0.01; done' --exec 'touch tested'"
    shell(
        agent,
        f"{by_template}; git config user.name Me; {rebase}; until [ -e end ]; do date > busy; done",
        background=True,
    )
    eventually(lambda: Path(".git/rebase-merge").exists() and not Path("new/.git/hooks/pre-commit").exists())
    works(agent, "touch go")
    eventually(Path("busy").exists)
    git("config", "core.pager", "less")
    works(agent, "touch end")
    assert Path("tested").exists() and git("config", "core.pager") == "less\n"


def test_a_copy_of_the_users_repository_keeps_its_settings(kind, agent):
    repository({"a": "1"}, "one")
    git("config", "core.pager", "less", cwd="one")
    works(agent, "git -C one init -q; cp -r one two")
    assert git("config", "core.pager", cwd="two") == "less\n"


def test_hooks_that_an_install_writes_anew_or_a_template_gives_are_no_trouble(kind, agent, home):
    executable(".husky/_/pre-commit", "#!/bin/sh\n. .husky/pre-commit\n")
    executable(home / "template/hooks/post-commit", "#!/bin/sh\necho from the template\n")
    repository({".husky/pre-commit": "echo checked\n", ".husky/_/.gitignore": "*"})
    git("config", "core.hooksPath", ".husky/_")
    git("config", "--global", "init.templateDir", home / "template")
    again = "git config core.hooksPath .husky/_; cp .husky/_/pre-commit same; cat same > .husky/_/pre-commit"
    assert "checked" in works(agent, f"{again}; git commit --allow-empty -m two; git worktree add -q side")
    assert "from the template" in works(agent, "git init -q new; git -C new commit --allow-empty -m one")
    assert "Read-only" in shell(agent, plant(".husky/pre-commit"))
    assert "taken back" in shell(agent, plant(".husky/_/h"))


def test_repositories_keep_their_settings_and_their_protection_when_they_move(kind, agent):
    for name in ("one", "two"):
        repository({"a": name}, name)
        git("config", "core.pager", name, cwd=name)
        executable(f"{name}/.git/hooks/pre-commit", name)
    works(agent, "mv one x; mv two one; mv x two; mv two three; git init -q two")
    shell(agent, "mv -T two one; rm -rf two; mv three two; rm -rf one/.git two/.git")
    for folder, name in (("one", "two"), ("two", "one")):
        assert git("config", "core.pager", cwd=folder) == f"{name}\n" and git("status", "--short", cwd=folder) == ""
        assert Path(folder, ".git/hooks/pre-commit").read_text() == name


def test_only_git_removes_history(kind, agent):
    repository({"a": "1"})
    repository({"b": "2"}, "nested")
    works(
        agent,
        "git commit -q --allow-empty -m two; echo x >> .git/info/exclude; touch .git/index.lock; rm .git/index.lock",
    )
    result = shell(
        agent, "cp $(which rm) $TMPDIR/git; $TMPDIR/git -rf .git; rm -rf .git nested; mv .git gone; : > .git/HEAD"
    )
    assert "by a program other than git" in result
    assert git("log", "--format=%s") == "two\nstart\n" and git("status", "--short") == "?? nested/\n"
    assert git("log", "--format=%s", cwd="nested") == "start\n"


def test_a_signed_commit_says_that_it_needs_to_leave_the_sandbox(kind, agent, home):
    repository({"a": "1"})
    write({".ssh/key": "private words"}, home)
    signed = "git -c gpg.format=ssh -c user.signingKey=$HOME/.ssh/key commit -S --allow-empty -m signed"
    result = shell(agent, signed)
    assert "The sandbox refused" in result and "Nobody can be asked" in result and "unsandboxed" not in result
    agent.set_callbacks(lambda action: False)
    assert "unsandboxed=true" in shell(agent, signed)
