import json
import os
import random
import shutil
import signal
import stat
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx import Agent, UsageError
from praisonctx.runs import layout
from tests.conftest import COMMAND
from tests.helpers import assert_well_formed, eventually, extends, fewer, is_running, unique_seconds, use
from tests.scripted import call

FORMAT_1 = Path(__file__).parent / "format-1"
KILLS = int(os.environ.get("PRAISONAI_TEST_KILLS", 6))


def the_log(home):
    [path] = home.glob(".praisonai/runs/*/*/log.jsonl")
    return path


def test_the_log_is_private_versioned_and_written_as_things_happen(model, praisonai, home):
    model.script(
        call("file_read", path="."), lambda body: " ".join(json.loads(line)["type"] for line in the_log(home).open())
    )
    assert praisonai("List src/").stdout.endswith("prompt setup reply result\n")
    assert json.loads(the_log(home).read_text().split("\n")[0])["format"] == 1
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in home.glob(".praisonai/**/*"))


def test_a_resumed_run_sends_the_same_bytes(model, praisonai):
    model.script(call("shell", command="seq 20000"), "One.", "Two.")
    praisonai("Run the thing in ./bin")
    assert praisonai("--continue", "And then?").stdout == "Two.\n"
    assert extends(model.requests[2], model.requests[1]) and model.tools(2) == model.tools(1)


def test_a_torn_last_line_is_dropped_with_a_warning(model, praisonai, home):
    model.always("Fine.")
    praisonai("First")
    the_log(home).open("a").write('{"type": "prom')
    done = praisonai("-c", "Second")
    assert done.stdout == "Fine.\n" and "partly written" in done.stderr
    assert all(json.loads(line) for line in the_log(home).open())


def test_a_second_writer_is_refused(model, praisonai):
    model.always("Fine.")
    with Agent() as agent:
        agent.chat("First")
        done = praisonai("--resume", agent.run_id, "Second")
        assert done.returncode == 2 and "another process" in done.stderr
        assert praisonai("runs", "rm", agent.run_id).returncode == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_call_gets_a_result_and_is_not_run_again(model, praisonai, project, number):
    seconds = unique_seconds()
    calls = [
        call("shell", command=command) for command in ("echo one", f"echo x >> ran; sleep {seconds}", "touch third")
    ]
    model.script(calls, "Fine.")
    process = subprocess.Popen([COMMAND, "--no-stdin", "-q", "Run them"], stderr=subprocess.DEVNULL)
    eventually(lambda: is_running(seconds))
    process.send_signal(number)
    assert process.wait() == {signal.SIGINT: 130, signal.SIGTERM: 143, signal.SIGKILL: -9}[number]
    eventually(lambda: not is_running(seconds))

    praisonai("-c", "Go on")
    assert_well_formed(model.requests[-1])
    assert [word in result for word, result in zip(("one", "unknown", "not run"), model.results(), strict=True)] == [
        True
    ] * 3
    assert (project / "ran").read_text() == "x\n" and not (project / "third").exists()
    praisonai("undo")
    assert not (project / "ran").exists()


def test_after_a_kill_at_any_moment_the_run_resumes_with_every_finished_step(model, praisonai):
    def step(body):
        return (
            "Resumed."
            if body["messages"][-1]["content"].startswith("Resume")
            else call("shell", command=f"seq {len(model.requests)}000")
        )

    model.always(step)
    draw = random.Random(0)
    for _ in range(KILLS):
        before = len(model.requests)
        process = subprocess.Popen([COMMAND, "--no-stdin", "-q", "--context-window", "8000", "Count in ./x"])
        eventually(lambda: len(model.requests) > before)  # noqa: B023
        time.sleep(draw.random() * 0.6)
        process.kill()
        process.wait()
        finished = [
            made["function"]["arguments"]
            for request in model.requests[before:]
            for made in request["messages"][-2].get("tool_calls", ())
        ]
        assert praisonai("-c", "--context-window", "8000", "Resume").stdout == "Resumed.\n"
        assert_well_formed(model.requests[-1])
        exported = praisonai("runs", "export").stdout
        assert all(json.loads(arguments)["command"] in exported for arguments in finished)
        del model.requests[1:]


@pytest.fixture
def stored(home, project):
    """A run as the first release wrote it. Every release must open it."""
    folder = layout.project_dir(home / ".praisonai/runs", project)
    shutil.copytree(FORMAT_1, folder)
    return next(folder.iterdir())


def test_a_run_of_format_1_opens_whole(model, stored):
    model.script("Fine.")
    with Agent() as agent:
        agent.resume(stored.name)
        agent.chat("Go on")
        sent = json.dumps(model.requests[0])
        assert all(
            part in sent
            for part in ("Earlier turns were archived", "moved to artifact", "keep the port", "Count again")
        )
        assert "Count in steps" in use(agent, "artifact_head", artifact="chapter-1")
        assert use(agent, "artifact_chunk", artifact="numbers.txt", start_line=14000, end_line=14000).startswith(
            "14000\n"
        )
    assert_well_formed(model.requests[0])


def test_a_newer_format_is_refused(stored):
    log = stored / "log.jsonl"
    log.write_text(log.read_text().replace('"format": 1', '"format": 99', 1))
    with pytest.raises(UsageError, match="format 99"):
        Agent().resume(stored.name)


@fewer(2)
@given(st.randoms(use_true_random=False))
def test_a_damaged_log_opens_or_is_explained(stored, draw):
    lines = (FORMAT_1 / stored.name / "log.jsonl").read_text().splitlines()
    at = draw.randrange(len(lines))
    entry = json.loads(lines[at])
    entry[draw.choice(list(entry))] = draw.choice([None, 5, "x", [], [1], {}, [{}]])
    lines[at] = draw.choice([json.dumps(entry), json.dumps(entry), lines[at][:20], "[]"])
    (stored / "log.jsonl").write_text("\n".join(lines) + "\n")
    with Agent() as agent, suppress(UsageError):
        agent.resume(stored.name)
        assert agent.context_manager.get_stats()["used"] > 0 and agent.session.transcript()
