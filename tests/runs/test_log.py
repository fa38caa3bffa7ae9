import json
import os
import random
import shutil
import signal
import sqlite3
import stat
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx import Agent, UsageError
from praisonctx.runs import layout
from tests.conftest import COMMAND
from tests.helpers import assert_well_formed, eventually, extends, fewer, is_running, unique_seconds, use, write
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
    assert json.loads(the_log(home).read_text().split("\n")[0])["format"] == 2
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


def entries_shown(praisonai, *run):
    return json.loads(praisonai("runs", "show", "--json", *run).stdout)["entries"]


def test_a_log_of_format_1_keeps_every_field_and_its_ids_last(model, praisonai, stored):
    original = (stored / "log.jsonl").read_text()
    before = entries_shown(praisonai)
    for entry, line in zip(before, original.splitlines(), strict=True):
        assert {name: value for name, value in json.loads(line).items() if value}.items() <= entry.items()

    model.script("Fine.")
    praisonai("-c", "Go on")
    after = entries_shown(praisonai)
    assert after[: len(before)] == before and len({entry["id"] for entry in after}) == len(after) > len(before)
    assert (stored / "log.jsonl").read_text().startswith(original)


def test_checkpoints_of_format_1_are_undone_beside_new_ones(model, praisonai, stored):
    (stored.parent / "checkpoints").mkdir()
    with closing(sqlite3.connect(stored.parent / "checkpoints/vault.sqlite")) as database:
        database.executescript(FORMAT_1.with_name("format-1-checkpoints.sql").read_text())
    write({"edited": "two\r\n", "made": "new\n"})
    for path in Path().iterdir():
        path.chmod(0o644)
    model.script(call("shell", command="echo more >> made"), "Done.")
    praisonai("Add to it")
    assert "Add to it" in praisonai("undo").stdout and "Change three files" in praisonai("undo").stdout
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"edited": b"one\r\n", "removed": b"kept\n"}


def test_checkpoints_of_format_1_with_a_moved_huge_file_and_a_killed_prompt(model, praisonai, stored):
    write({"edited": "two\r\n", "made": "changed by the killed prompt", "moved": b"0" * 11 * 2**20, ".git/HEAD": ""})
    for name in ("edited", "made", "moved"):
        os.chmod(name, 0o644)
    found = os.stat("moved")
    huge = (found.st_mode, f"?{found.st_size}-{found.st_mtime_ns}/1", found.st_ino)
    (stored.parent / "checkpoints").mkdir()
    with closing(sqlite3.connect(stored.parent / "checkpoints/vault.sqlite")) as database, database:
        database.executescript(FORMAT_1.with_name("format-1-checkpoints.sql").read_text())
        database.execute("INSERT INTO changes VALUES (1, ?, ?, ?, ?, 0, '', 0, 0)", (b"huge", *huge))
        database.execute("INSERT INTO changes VALUES (1, ?, 0, '', 0, ?, ?, ?, 0)", (b"moved", *huge))
        database.execute("INSERT INTO files VALUES (?, 0, ?, ?, ?)", (b"moved", *huge))
        database.execute("INSERT INTO prompts SELECT 2, 'Killed', time + 1, ?, 0 FROM prompts", (time.time() + 120,))
    assert praisonai("undo").stdout == "Undid the changes of: Killed\n  restored made (inferred)\n"
    assert "huge was moved to moved" in praisonai("diff").stdout and "left" not in praisonai("undo").stdout
    assert sorted(os.listdir()) == [".git", "edited", "huge", "removed"] and os.stat("huge").st_ino == found.st_ino


def test_each_entry_has_an_id_and_a_checkpoint_names_its_run_and_its_prompt(model, praisonai, home):
    for name in "ab":
        model.script(call("file_write", path=name, content="1"), "Done.")
    praisonai("Write a")
    praisonai("-c", "Write b")
    header, *entries = map(json.loads, the_log(home).read_text().splitlines())
    assert len({entry["id"] for entry in entries}) == len(entries)
    [vault] = home.glob(".praisonai/runs/*/checkpoints/vault.sqlite")
    with closing(sqlite3.connect(vault)) as database:
        checkpoints = database.execute("SELECT title, run, entry FROM checkpoints ORDER BY id").fetchall()
    assert checkpoints == [(entry["text"], header["id"], entry["id"]) for entry in entries if entry["type"] == "prompt"]


def test_types_and_fields_that_we_do_not_know_are_skipped(model, praisonai, stored):
    with open(stored / "log.jsonl", "a") as log:
        log.write('{"type": "novel", "text": 5}\n{"type": "note", "text": "Kept.", "novel": [1]}\n')
    assert praisonai("context", "dump").stdout.endswith("## User\n\nKept.\n")


def test_each_resume_takes_that_runs_model_unless_another_was_set(model, monkeypatch):
    monkeypatch.delenv("PRAISONAI_MODEL")
    model.always("Fine.")
    runs = {}
    for name in ("first", "second"):
        with Agent(llm=name) as earlier:
            runs[name] = earlier.run("Hello").run_id

    def model_after_resuming(name):
        agent.resume(runs[name])
        agent.chat("Go on")
        return model.requests[-1]["model"]

    with Agent() as agent:
        assert [model_after_resuming(name) for name in ("first", "second", "first")] == ["first", "second", "first"]
        agent.set_model("chosen")
        assert model_after_resuming("second") == "chosen"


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
        assert agent.context_manager.get_stats()["used"] > 0 and agent.store.load("history")
