import json
import subprocess
from pathlib import Path

import pytest

from praisonctx.cli.arguments import TAKE_A_VALUE
from praisonctx.cli.registry import build
from tests.conftest import COMMAND
from tests.helpers import BUGGY, repository, write
from tests.scripted import Raw, call, chunk, error, fix_the_bug

FIELDS = {"result", "status", "stage", "run_id", "steps", "usage", "cost", "files_changed", "artifacts", "error"}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def prompt_sent(model):
    return model.requests[-1]["messages"][-1]["content"]


def test_it_finds_and_fixes_a_bug_and_stdout_holds_the_answer_alone(model, praisonai):
    repository(BUGGY)
    model.script(*fix_the_bug())
    done = praisonai("Fix the bug in calc.py")
    assert (done.returncode, done.stdout) == (0, "Fixed `add`; the tests pass.\n")
    assert "a + b" in Path("calc.py").read_text() and "1 passed" in model.results()[-1]
    assert "✓ file_edit calc.py" in done.stderr and "It subtracts." in done.stderr and "\x1b" not in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["-q", "-m", "x", "Hi there"],
        ["Hi there", "-qm", "x"],
        ["run", "Hi", "there", "--model=x"],
        ["-m", "x", "run", "Hi there"],
    ],
)
def test_options_stand_anywhere(model, praisonai, arguments):
    model.script("word " * 50 + "end")
    assert praisonai(*arguments).stdout == "word " * 50 + "end\n"
    assert (model.requests[0]["model"], prompt_sent(model)) == ("x", "Hi there")


def test_we_know_which_options_take_a_value():
    options = build("run").commands["run"].params
    assert {name for option in options if not getattr(option, "is_flag", True) for name in option.opts} == TAKE_A_VALUE


@pytest.mark.parametrize(
    ("arguments", "reply", "code", "status"),
    [
        ([], "Fine.", 0, "done"),
        ([], error(400, "no"), 3, "provider_error"),
        (["--max-iterations", "many"], "", 2, "usage_error"),
        (["--nonesuch"], "", 2, "usage_error"),
        (["-f", "missing"], "", 2, "usage_error"),
    ],
)
def test_json_output_is_one_object_on_failure_too(model, praisonai, arguments, reply, code, status):
    model.script(reply)
    done = praisonai("--output", "json", *arguments, "Hello")
    result = json.loads(done.stdout)
    assert set(result) >= FIELDS and (done.returncode, result["status"], result["cost"]) == (code, status, None)
    assert "Traceback" not in done.stderr


def test_jsonl_is_one_event_a_line_and_ends_with_the_result(model, praisonai):
    model.script(call("shell", command="seq 20000 | tee out"), "Done.")
    events = [json.loads(line) for line in praisonai("--output", "jsonl", "Count").stdout.splitlines()]
    assert {"run_started", "stage", "tool_started", "tool_finished", "text", "step"} < {
        event["type"] for event in events
    }
    assert (events[-1]["files_changed"], events[-1]["steps"], len(events[-1]["artifacts"])) == (["out"], 2, 1)


def test_piped_input_is_inline_when_small_and_an_artifact_when_large(model, praisonai):
    model.always("Fine.")
    praisonai("Summarise", input="\ufeffcafé\r\n")
    assert '<attachment name="stdin">\ncafé' in prompt_sent(model)
    praisonai("Summarise", input=(large := "a line of text\n" * 100_000))
    assert len(prompt_sent(model)) < 1000 and praisonai("artifacts", "export", "stdin").stdout == large
    praisonai("run", input="The prompt itself\n")
    assert prompt_sent(model) == "The prompt itself"


def test_silent_input_is_pointed_out_and_can_be_skipped(model):
    model.always("Fine.")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([COMMAND, "Hello"], text=True, **pipes) as waiting:
        assert "--no-stdin" in waiting.stderr.readline()
        assert waiting.communicate("late input")[0] == "Fine.\n" and "late input" in prompt_sent(model)
    with subprocess.Popen([COMMAND, "--no-stdin", "Hello"], text=True, **pipes) as skipping:
        assert skipping.stdout.read() == "Fine.\n"


@pytest.mark.parametrize("output", ["text", "jsonl"])
def test_a_closed_stdout_ends_us_quietly(model, output):
    model.script(Raw([*(chunk(content=f"line {n} of many\n") for n in range(20_000)), chunk("stop")]))
    done = subprocess.run(
        ["bash", "-c", f"{COMMAND} -q --output {output} Hello </dev/null | head -1; echo ${{PIPESTATUS[0]}}"],
        capture_output=True,
        text=True,
    )
    assert (done.stdout.splitlines()[1:], done.stderr) == (["141"], "")


def test_a_schema_makes_the_answer_valid_json_or_fails(model, praisonai):
    write(
        {
            "s.json": "\ufeff"
            + json.dumps({"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}),
            "bad.json": '{"type": 1}',
        }
    )
    model.script('{"n": "one"}', 'Here:\n```json\n{"n": 1}\n```').always("No JSON.")
    assert praisonai("--schema", "s.json", "Count").stdout == '{"n": 1}\n' and "$.n" in prompt_sent(model)
    failed = praisonai("--schema", "s.json", "Count")
    assert (failed.returncode, failed.stdout) == (3, "")
    assert praisonai("--schema", "bad.json", "Count").returncode == 2


def test_a_mistyped_command_costs_no_model_call(model, praisonai):
    done = praisonai("docter")
    assert done.returncode == 2 and "praisonai doctor" in done.stderr and not model.requests


def test_with_no_model_the_three_ways_are_explained(praisonai, tmp_path, monkeypatch):
    write({"sitecustomize.py": "import sys; sys.modules['mistralrs'] = None"}, tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for arguments in ([], ["Hello"]):
        done = praisonai(*arguments)
        assert done.returncode == 2 and "three ways" in done.stderr


def test_another_folder_can_be_the_workspace(model, praisonai, tmp_path):
    write({"other/notes with space.txt": "from the workspace", "project/here.txt": "from here"}, tmp_path)
    model.script(call("file_write", path="made", content=""), "Done.")
    praisonai("-C", tmp_path / "other", "-f", "here.txt", 'Use @"notes with space.txt" and @decorator.')
    assert all(text in model.requests[0]["messages"][-1]["content"] for text in ("from here", "from the workspace"))
    assert "removed made" in praisonai("-C", tmp_path / "other", "undo").stdout


def test_an_image_is_stored_once_and_sent_to_a_model_that_sees(model, praisonai, home):
    write({"a.png": PNG})
    model.script(call("file_read", path="a.png"), "A picture.")
    praisonai("What is in @a.png?")
    parts = [
        part
        for message in model.requests[-1]["messages"]
        if isinstance(message["content"], list)
        for part in message["content"]
    ]
    assert [part["image_url"]["url"][:26] for part in parts if "image_url" in part] == [
        "data:image/png;base64,iVBO"
    ] * 2
    assert len(json.loads(praisonai("artifacts", "list", "--json").stdout)) == 1
    assert "iVBO" not in next(home.glob(".praisonai/runs/*/*/log.jsonl")).read_text()
    blind = praisonai("-m", "gpt-3.5-turbo", "-f", "a.png", "What is this?")
    assert blind.returncode == 2 and "cannot see images" in blind.stderr


def test_odd_names_and_bytes_reach_the_model_as_valid_text(model, praisonai):
    write({"bad\udcff\nname": "x"})
    model.script(
        [
            call("file_read", path="."),
            call("shell", command="mv bad* 'caf\\351'; ls"),
            call("file_read", path="\ud800"),
        ],
        "Done \ud800.",
    )
    assert praisonai("--output", "json", "Look \udcff").returncode == 0
    assert praisonai("undo").returncode == 0 and Path("bad\udcff\nname").exists()
