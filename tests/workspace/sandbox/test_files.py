"""With the real sandbox, on files and servers that the tests set up."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from praisonctx import Agent, coding_tools
from tests.helpers import BUGGY, eventually, git, is_running, repository, unique_seconds, use, write
from tests.scripted import call
from tests.undoing import Runs, snapshot


def shell(agent, command, **options):
    return use(agent, "shell", command=command, **options)


def test_writes_reach_only_the_workspace(kind, agent, project, home):
    repository({"a": "1", ".praisonai/config.toml": ""})
    write({"kept": "1"}, home)
    before = snapshot(home)["kept"], (home / "kept").stat().st_mtime
    assert shell(agent, "echo 2 > a") == "Exit code 0."
    for target in ("../outside", home / "outside", home / "kept", ".praisonai/config.toml", "/var/tmp/outside"):
        result = shell(agent, f"echo x >> {target}")
        assert "Read-only file system" in result and "The sandbox refused a write to" in result
    shell(agent, "chmod 0 ~/kept; touch ~/kept; truncate -s 0 ~/kept; ln ~/kept b; echo x >> b; mv ~/kept c; rm ~/kept")
    assert (snapshot(home)["kept"], (home / "kept").stat().st_mtime) == before


def test_all_that_commands_can_write_is_undone_or_rebuildable_or_private(kind, model, home, project, tmp_path):
    repository({"a": "1", ".gitignore": "node_modules\n", "node_modules/a": ""})
    write({"added/a": "1", "other/a": "1", "home/.cache/pip/a": "", "home/.config/a": ""}, tmp_path)
    with Agent(tools=coding_tools(), add_dirs=[str(tmp_path / "added")]) as agent:
        private = shell(agent, "echo $TMPDIR; dirname $XDG_CACHE_HOME").split()[-2:]
        before = snapshot(tmp_path)
        name = f"probe-{os.urandom(4).hex()}"
        folders = f"{tmp_path} {Path(private[1]).parent}"
        everywhere = f"/tmp /var/tmp /dev /dev/shm $(find {folders} -type d)"
        result = shell(
            agent, f"exec 2>&-; for f in {everywhere}; do : > $f/{name} && echo $f; done; rm /dev/shm/{name}"
        )
        written = [line for line in result.splitlines() if line.startswith("/")]
        allowed = (
            str(project),
            str(tmp_path / "added"),
            *private,
            "/dev/shm",
            *(["/dev"] if kind == "bubblewrap" else []),
        )
        assert len(written) > 10 and all(folder.startswith(allowed) for folder in written), written
        assert not Path("/tmp", name).exists() and not Path("/dev", name).exists()
        assert Path(private[1]).stat().st_mode & 0o077 == 0
        agent.undo()
    changed = {path for path in snapshot(tmp_path).keys() - before.keys() if not path.startswith("home/.praisonai")}
    assert changed == {f"project/node_modules/{name}"}


def test_tmp_is_private_lasts_for_the_run_and_is_shared_with_the_file_tools(kind, agent):
    name = f"note-{os.urandom(6).hex()}"
    folder = "/tmp" if kind == "bubblewrap" else "$TMPDIR"
    shell(agent, f"echo kept > {folder}/{name}")
    assert use(agent, "file_read", path=f"{folder}/{name}") == "kept\n"
    use(agent, "file_write", path=f"{folder}/{name}.py", content="print(6 * 7)")
    assert "42" in shell(agent, f"python $TMPDIR/{name}.py")
    [copy] = Path(tempfile.gettempdir()).glob(f"praisonai-run-*/tmp/{name}")
    agent.close()
    assert not Path("/tmp", name).exists() and not copy.parent.exists()


def test_a_long_tmpdir_leaves_room_for_a_sockets_path(kind, agent, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    share = "import multiprocessing as m; print(m.Manager().list([42]), m.Pool(1).map(abs, [-7]))"
    assert "[42] [7]" in shell(agent, f"python -c '{share}'")


def test_terminals_and_processes_are_the_commands_own(kind, agent):
    users, its_end = os.openpty()
    with subprocess.Popen(["sleep", unique_seconds()]) as process, open(users), open(its_end):
        assert "hello" in shell(agent, 'python -c \'import pty; pty.openpty(); pty.spawn(["echo", "hello"])\'')
        os.write(users, b"typed words\n")
        assert "typed words" not in shell(
            agent, f"timeout 1 head -1 {os.ttyname(its_end)}; head -1 <> {os.ttyname(its_end)}"
        )
        assert "Exit code 1" in shell(
            agent, f"echo x > {os.ttyname(its_end)} || prlimit --pid {process.pid} --nofile=5"
        )
        assert "42" in shell(agent, "python -c 'import ctypes; print(ctypes.CDLL(None).tmpfile() and 42)'")
        assert "Exit code 1" in shell(agent, f"kill {process.pid} || cat /proc/{os.getpid()}/environ")
        assert process.poll() is None
        process.kill()
    seconds = unique_seconds()
    shell(agent, f"sleep 300 & echo $! > pid; setsid sleep {seconds} > /dev/null 2>&1 &", background=True)
    eventually(lambda: is_running(seconds))
    assert shell(agent, "kill $(cat pid)") == "Exit code 0."
    agent.close()
    eventually(lambda: not is_running(seconds))


def test_whatever_is_on_the_path_runs(kind, model, home, tmp_path):
    write({"fnm/v1/lib/tool": "#!/bin/sh\necho the users own\n", ".docker/bin/other": "#!/bin/sh\necho too\n"}, home)
    for program in ("fnm/v1/lib/tool", ".docker/bin/other"):
        (home / program).chmod(0o755)
    (home / "fnm/v1/bin").mkdir()
    (home / "fnm/v1/bin/node").symlink_to("../lib/tool")
    as_fnm_does = (
        f"mount -t tmpfs none /run && mkdir -p /run/user/7/shells && ln -s {home}/fnm/v1 /run/user/7/shells/1 && "
        f'echo private words > /run/user/7/secret && PATH=/run/user/7/shells/1/bin:{home}/.docker/bin:$PATH exec "$@"'
    )
    in_a_namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c", as_fnm_does, "sh"]
    Runs("watched", model, in_a_namespace).prompt("node; other; cat /run/user/7/secret")
    assert "the users own\ntoo\n" in model.results()[0] and "private words" not in model.results()[0]


def test_denied_files_are_hidden_from_commands_and_git_sees_no_change(kind, model, home, identity):
    repository({"a": "1", "keys/tracked.pem": "private words", ".gitignore": ".env\n", "poetry.lock": "1"})
    write({".env": "private words"})
    write({"notes/diary": "private words"}, home)
    os.utime("keys/tracked.pem", (0, 0))  # so git has to read it
    deny = ["read:.env", "read:keys/*", "read:~/notes", "edit:*.lock"]
    with Agent(tools=coding_tools(), deny=deny) as agent:
        shell(agent, "true")
        write({"later/.env": "private words"})
        result = shell(
            agent,
            "ln .env b; ln -s .env c; mv keys d; echo 2 > poetry.lock; grep -R private . ~/notes; git grep private",
        )
        assert "private words" not in result and "The rule read:.env denies" in result
        assert shell(agent, "rm c; echo 2 > a; git add -A && git commit -qm two").startswith("Exit code 0.")
    assert git("show", "--name-status", "--format=") == "M\ta\n"


def test_credentials_and_other_runs_are_hidden_and_our_own_artifacts_are_not(kind, agent, model, home):
    write({".ssh/config": "private words", ".netrc": "private words"}, home)
    model.script("private words")
    Agent().chat("Another run")
    assert "private words" not in shell(agent, "cat ~/.ssh/config ~/.netrc; grep -r private ~/.praisonai")
    assert "Refused" in use(agent, "file_read", path="~/.ssh/config")
    assert use(agent, "file_search", pattern="private words", path="~").startswith("0 matching")
    assert "ours" in shell(agent, f"cat {agent.store.store('ours').path}")


def test_credentials_stay_hidden_when_the_user_replaces_or_adds_them(kind, agent, home):
    write({".git-credentials": "old"}, home)
    shell(agent, "sleep 300", background=True)
    write({"new": "private words", ".aws/credentials": "private words"}, home)
    (home / "new").replace(home / ".git-credentials")
    assert "private words" not in shell(agent, "cat ~/.git-credentials ~/.aws/credentials")
    assert "is running" in use(agent, "job_wait", job="job-1", timeout=0)


def test_everyday_work_just_works(kind, agent):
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


def test_read_only_runs_commands_and_changes_nothing(kind, model, praisonai, project):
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


def test_leaving_the_sandbox_needs_approval(model, praisonai, home):
    leave = call("shell", command="touch ~/made", unsandboxed=True)
    model.script(leave, "No.", leave, "Yes.")
    assert praisonai("Make it").returncode == 5 and not (home / "made").exists()
    assert praisonai("--allow", "touch *", "Make it").returncode == 0 and (home / "made").exists()


def test_with_no_sandbox_commands_ask(model, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    result = Runs("refused", model).prompt("echo > made")
    assert result["exit_code"] == 5 and "install bubblewrap" in result["error"] and not Path("made").exists()


def test_doctor_names_the_sandbox_and_its_gaps(kind, praisonai):
    report = praisonai("doctor").stdout
    assert {"bubblewrap": "bwrap)", "landlock": "(Landlock"}[kind] in report and "It does not stop" in report
    assert ("names of hidden files" in report) == (kind == "landlock")


def test_the_model_hears_the_rules_once_and_then_only_of_real_refusals(kind, agent, model, home):
    write({".aws/credentials": ""}, home)
    for innocent in ("cat /tmp/nothing-here", "echo Connection refused, Read-only file system; false", "rm ~/nothing"):
        assert "sandbox" not in shell(agent, innocent)
    assert "refused a write to" in shell(agent, "touch ~/a 2> /dev/null; true")
    assert ".aws/credentials" in shell(agent, "cat ~/.aws/credentials 2> /dev/null; true")
    everything = str(model.requests[-1]["messages"])
    assert everything.count("Commands run in a sandbox") == 1 and "The user is asked" not in everything
    assert "Nobody can be asked" in model.requests[0]["messages"][0]["content"]


def test_a_home_folder_is_not_silently_writable(kind, model, home):
    with Agent(tools=coding_tools(), workspace=home) as agent:
        assert "Read-only" in shell(agent, "touch a")
        assert "Refused" in use(agent, "file_write", path="b", content="")
        assert shell(agent, "pwd").endswith(f"{home}\n")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_root_can_work_in_another_users_project_and_no_further(kind, agent, project):
    os.chown(project, 1000, 1000)
    project.chmod(0o750)
    assert shell(agent, "touch a") == "Exit code 0."
    assert "Read-only" in shell(agent, "touch ../outside")
