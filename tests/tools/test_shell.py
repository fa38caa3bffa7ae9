import json
import re
import subprocess
import sys

import pytest

from praisonctx import Agent, coding_tools
from praisonctx.artifacts import writer
from tests.conftest import COMMAND
from tests.helpers import eventually, fake_key, is_running, stored_bytes, unique_seconds, use, use_all, write
from tests.scripted import call


@pytest.fixture(params=["auto", "full"])
def shell(model, request):
    with Agent(tools=coding_tools(), permissions=request.param) as agent:

        def run(command, **options):
            return use(agent, "shell", command=command, **options)

        run.agent = agent
        yield run


@pytest.mark.parametrize(
    "command", ["cat", "read line", "read line < /dev/tty", "$EDITOR x", "echo a | $PAGER", "yes | head -1"]
)
def test_nothing_waits_for_a_person(shell, command):
    assert shell(command, timeout=10).startswith("Exit code")


def test_we_return_when_the_shell_exits_and_its_child_ends_with_the_run(shell):
    seconds = unique_seconds()
    assert shell(f"sleep {seconds} & echo started") == "Exit code 0. What it left running is job-1.\nstarted\n"
    shell(f"sleep {seconds}1 >/dev/null 2>&1 &")
    eventually(lambda: is_running(seconds) and is_running(f"{seconds}1"))
    shell.agent.close()
    eventually(lambda: not is_running(seconds) and not is_running(f"{seconds}1"))


def test_a_timeout_ends_the_whole_group_and_keeps_the_output(shell):
    seconds = unique_seconds()
    result = shell(f"echo partial; set -m; bash -c 'trap \"\" TERM; sleep {seconds}; true' & wait", timeout=0.5)
    assert result.startswith("Timed out after 0.5 s") and "partial" in result
    eventually(lambda: not is_running(seconds))


def test_a_job_can_be_read_waited_for_and_stopped(shell):
    agent, seconds = shell.agent, unique_seconds()
    assert "job-1 is running" in shell(
        "echo first; while [ ! -e go ]; do sleep 0.02; done; echo last; exit 3", background=True
    )
    eventually(lambda: use(agent, "artifact_tail", artifact="job-1") == "first\n")
    write({"go": ""})
    assert re.match(r"job-1 ended with exit code 3\..*\nfirst\nlast\n", use(agent, "job_wait", job="job-1"))
    shell(f"sleep {seconds}", background=True)
    assert "was stopped" in use(agent, "job_stop", job="job-2")
    eventually(lambda: not is_running(seconds))


def test_a_long_failure_shows_its_exit_code_size_and_error_and_keeps_every_byte(shell):
    result = shell(
        "for n in $(seq 10000); do [ $n = 5000 ] && echo 'error: it broke' >&2 || echo step $n ok; done; exit 1"
    )
    assert re.match(r"Exit code 1\.\n\[1\d\d\.\d KB, 10,000 lines", result) and "5000: error: it broke" in result
    assert shell.agent.store.load(re.search(r"artifact (\w+)", result)[1]).count("\n") == 10_000


def test_bytes_that_are_not_text_are_valid_in_the_request_and_original_in_the_store(model, agent):
    data = "é".encode() * 30_000 + b"\xff\xfe\n"
    write({"f": data})
    model.script(call("shell", command="cat f; head -c 3 f >&2"), call("shell", command="head -c 3 f"), "Done.")
    [artifact] = agent.run("Go").artifacts
    assert open(agent.store.resolve(artifact).path, "rb").read() == data + data[:3]  # noqa: SIM115
    assert model.results()[1].endswith("é\ufffd")


def test_a_command_that_prints_for_ever_is_stopped_at_the_cap(shell, monkeypatch):
    monkeypatch.setattr(writer, "MAX_BYTES", 3_000_000)
    result = shell("yes")
    assert "cap of 3.0 MB" in result and "artifact" in result and len(result) < 2000


@pytest.mark.skipif(sys.platform != "linux", reason="needs bubblewrap")
@pytest.mark.parametrize(
    "mount", [["--size", "400000", "--tmpfs", "{}"], ["--ro-bind", "{}", "{}"]], ids=["full", "read-only"]
)
def test_a_store_that_takes_no_more_gives_a_message_and_no_flood(model, home, mount):
    model.script(call("shell", command="seq 1000000"), "Done.")
    confined = ["bwrap", "--dev-bind", "/", "/", *(word.format(home) for word in mount)]
    done = subprocess.run(
        [*confined, COMMAND, "--permissions", "full", "Count"], input="", capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert "Cannot write to the store" in model.results()[0] and len(model.results()[0]) < 8000


def test_a_key_reaches_neither_the_model_nor_the_disk_nor_our_children(model, praisonai, home, monkeypatch):
    key = fake_key()
    monkeypatch.setenv("OPENAI_API_KEY", fake_key(1))
    write({".env": f"KEY={key}\n", "big.log": f"used {key}\n" * 2000, "a": key[:20], "b": key[20:]})
    commands = ["env", "cat a; sleep 0.1; cat b", "cat big.log", "ls $(cat a b)"]
    calls = [
        call("file_read", path=".env"),
        call("file_search", pattern="KEY"),
        call("execute_code", code="raise Exception(open('.env').read())"),
    ]
    model.script(
        [
            *calls,
            *(call("shell", command=command) for command in commands),
            call("artifact_grep", artifact="terminal", pattern="used"),
        ],
        "Done.",
    )
    done = praisonai("--output", "jsonl", "-f", "big.log", "-f", ".env", "Look", input="")
    everything = json.dumps(model.requests).encode() + stored_bytes(home) + (done.stdout + done.stderr).encode()
    assert key.encode() not in everything and fake_key(1).encode() not in everything
    assert ["REDACTED" in result for result in model.results()] == [True, True, True, False, True, True, True, True]
    assert "OPENAI_API_KEY" not in model.results()[3]


def test_a_key_variable_can_be_passed_on_purpose(model, monkeypatch):
    monkeypatch.setenv("MAPS_API_KEY", "short")
    with Agent(tools=coding_tools(), pass_env=["MAPS_API_KEY"]) as agent:
        assert use(agent, "shell", command="echo $MAPS_API_KEY").endswith("short\n")


def test_a_result_names_the_files_that_its_command_changed(model, praisonai):
    write({"edited": "", "removed": "", "untouched": ""})
    changed = []

    def watch(request, call_next):
        response = call_next(request)
        changed.append(response.changed)
        return response

    with Agent(tools=coding_tools(), hooks=[watch], execution={"code_execution": True}) as agent:
        use_all(
            agent,
            call("shell", command="echo 1 > edited; rm removed; mkdir new; touch new/made"),
            call("shell", command="expr 1"),
            call("execute_code", code="open('by_code', 'w').close()"),
            call("shell", command="until [ -e go ]; do sleep 0.02; done; touch by_job", background=True),
            call("file_write", path="go", content="now"),
            call("job_wait", job="job-1"),
            call("shell", command="touch before_job; sleep 60 &"),
        )
    assert changed == [("edited", "new/made", "removed"), (), ("by_code",), (), ("go",), ("by_job",), ("before_job",)]
    entries = json.loads(praisonai("runs", "show", "--json").stdout)["entries"]
    assert [tuple(entry.get("changed", ())) for entry in entries if entry["type"] == "result"] == changed
