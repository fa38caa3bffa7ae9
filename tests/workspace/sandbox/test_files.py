"""With the real sandbox, on files and servers that the tests set up."""

import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from praisonctx import Agent, coding_tools
from tests.helpers import BUGGY, git, repository, use, write
from tests.scripted import call

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these describe bubblewrap")


def shell(agent, command, **options):
    return use(agent, "shell", command=command, **options)


def test_writes_reach_only_the_workspace(agent, project, home):
    repository({"a": "1", ".praisonai/config.toml": ""})
    repository({"b": "2"}, project / "nested")
    assert shell(agent, "echo 2 > a") == "Exit code 0."
    for target in ("../outside", home / "outside", ".git/planted", ".praisonai/config.toml", "nested/.git/planted"):
        result = shell(agent, f"echo x >> {target}")
        assert "Read-only file system" in result and "unsandboxed=true" in result
    shell(agent, "mv .git gone; rm -rf nested")
    assert (project / ".git/HEAD").exists() and (project / "nested/.git/HEAD").exists()


def test_tmp_is_private_lasts_for_the_run_and_is_shared_with_the_file_tools(agent):
    name = f"/tmp/note-{os.urandom(6).hex()}"
    shell(agent, f"echo kept > {name}")
    assert use(agent, "file_read", path=name) == "kept\n"
    use(agent, "file_write", path=f"{name}.py", content="print(6 * 7)")
    assert "42" in shell(agent, f"python {name}.py")
    [copy] = Path(tempfile.gettempdir()).glob(f"praisonai-run-*{name}")
    agent.close()
    assert not os.path.exists(name) and not copy.parent.exists()


def test_credentials_and_other_runs_are_hidden_and_our_own_artifacts_are_not(agent, model, home):
    write({".ssh/config": "private words", ".netrc": "private words"}, home)
    model.script("private words")
    Agent().chat("Another run")
    assert "private words" not in shell(agent, "cat ~/.ssh/config ~/.netrc; grep -r private ~/.praisonai")
    assert "Refused" in use(agent, "file_read", path="~/.ssh/config")
    assert use(agent, "file_search", pattern="private words", path="~").startswith("0 matching")
    assert "ours" in shell(agent, f"cat {agent.store.store('ours').path}")


def test_only_its_own_loopback_is_reachable(agent, model, home):
    fetch = "python -c \"import urllib.request as u; print(u.urlopen('{}').status)\""
    assert "Connection refused" in shell(agent, fetch.format(model.url))
    shell(agent, "python -m http.server 8123 --bind 127.0.0.1", background=True)
    assert "200" in shell(
        agent, f"for n in $(seq 100); do {fetch.format('http://127.0.0.1:8123')} 2>/dev/null && break; sleep 0.1; done"
    )


def test_a_socket_outside_is_out_of_reach(agent, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        assert "Exit code 1" in shell(agent, f"python -c \"import socket; socket.socket(1).connect('{path}')\"")


def test_everyday_work_just_works(agent):
    repository(BUGGY | {"Makefile": "all:\n\tmktemp && touch built\n"})
    assert "1 failed" in shell(agent, "pytest -q")
    assert "+x" in shell(agent, "echo x >> calc.py && git status --short && git diff && git log --oneline")
    assert not shutil.which("make") or shell(agent, "make").startswith("Exit code 0")


@pytest.mark.parametrize(
    "path", ["../outside", "link/file", ".git/config", ".praisonai/config.toml", "sub/.git/hooks/x"]
)
def test_file_tools_obey_the_same_bounds(model, praisonai, project, home, path):
    os.symlink(home, "link")
    model.script(call("file_write", path=path, content="x"), "I could not.")
    done = praisonai("Write it")
    assert (done.returncode, done.stdout) == (5, "I could not.\n")
    assert "--allow" in done.stderr and not (project / path).exists()


def test_read_only_runs_commands_and_changes_nothing(model, praisonai, project):
    write({"a": "one"})
    attempts = [
        call("shell", command="cat a; rm a"),
        call("execute_code", code="open('b', 'w')"),
        call("file_write", path="c", content=""),
    ]
    model.script(
        [
            *attempts,
            call("shell", command="touch d", unsandboxed=True),
            call("delegate", tasks=[{"objective": "Write", "profile": "coder"}]),
        ]
    )
    model.script(
        [call("file_write", path="e", content=""), call("shell", command="touch f")], "I could not.", "Nor could I."
    )
    assert praisonai("--permissions", "read-only", "--allow", "touch *", "Change things").returncode == 0
    assert "one" in model.results()[0] and os.listdir(project) == ["a"]


def test_leaving_the_sandbox_needs_approval(model, praisonai):
    repository({"a": "1"})
    commit = call(
        "shell", command="git -c user.name=t -c user.email=t@example.com commit --allow-empty -m two", unsandboxed=True
    )
    model.script(commit, "No.", commit, "Yes.")
    assert praisonai("Commit").returncode == 5
    assert praisonai("--allow", "git *", "Commit").returncode == 0
    assert git("log", "--format=%s") == "two\nstart\n"


@pytest.mark.parametrize(
    "bwrap", [None, "#!/bin/sh\necho 'no user namespaces' >&2; exit 1\n"], ids=["missing", "broken"]
)
def test_with_no_sandbox_commands_ask(model, praisonai, tmp_path, monkeypatch, bwrap):
    write({"bwrap": bwrap} if bwrap else {"other": ""}, tmp_path / "bin")
    next((tmp_path / "bin").iterdir()).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    model.script(call("shell", command="echo > made"), "No.")
    done = praisonai("Run it")
    assert done.returncode == 5 and "install bubblewrap" in done.stderr and not Path("made").exists()


def test_a_home_folder_is_not_silently_writable(model, home):
    with Agent(tools=coding_tools(), workspace=home) as agent:
        assert "Read-only" in shell(agent, "touch a")
        assert "Refused" in use(agent, "file_write", path="b", content="")
        assert shell(agent, "pwd").endswith(f"{home}\n")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_root_can_work_in_another_users_project_and_no_further(agent, project):
    os.chown(project, 1000, 1000)
    project.chmod(0o750)
    assert shell(agent, "touch a") == "Exit code 0."
    assert "Read-only" in shell(agent, "touch ../outside")
