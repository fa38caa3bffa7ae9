"""What the model hears of a command that was interrupted, killed with us, or has not ended its line."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from praisonctx import Agent, CancelToken, Interrupted, coding_tools
from praisonctx.text import REPLACEMENT_NOTE
from tests.cli.terminal import Terminal
from tests.conftest import COMMAND
from tests.helpers import assert_well_formed, eventually, fake, fake_key, stored_bytes, use, write
from tests.scripted import call
from tests.tools.timeouts import timing_out_when

# The output is not among the words of the command, which the request holds too.
PRINTS = "echo $((6 * 7)) apples; printf 'and %s' pears"
PRINTED = "42 apples\nand pears"
WAITS = "sleep 300"


def wait_until_saved(home, text):
    def is_saved():
        try:
            return text.encode() in stored_bytes(home / ".praisonai")
        except FileNotFoundError:  # it was replaced while we looked
            return False

    eventually(is_saved)


def leftovers(home):
    return [path.name for pattern in (".draft-*", ".printouts/*") for path in home.glob(f".praisonai/**/{pattern}")]


def last_sent(model):
    return model.requests[-1]["messages"][-1]["content"]


@pytest.fixture
def start(model):
    """Start a one-shot prompt that is to be ended by a signal."""
    started = []

    def run(*arguments):
        started.append(subprocess.Popen([COMMAND, "--no-stdin", "-q", *arguments], stderr=subprocess.DEVNULL))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def chat(model):
    terminal = Terminal()
    terminal.expect("of window")
    yield terminal
    terminal.process.close(force=True)


def end(process, number):
    process.send_signal(number)
    process.wait(60)


def resume(model, *steps):
    model.script(*steps, "Fine.")
    with Agent(tools=coding_tools()) as agent:
        agent.resume()
        agent.chat("Go on")
    assert_well_formed(model.requests[-1])


def cancel_at(text):
    """Arguments for `run` that cancel it once a command has shown this."""
    cancel = CancelToken()

    def listen(event):
        if event.type == "tool_progress" and text in event.tail:
            cancel.cancel()

    return {"on_event": listen, "cancel": cancel}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_small_output_outlasts_a_signal(model, start, home, number):
    password = fake(16)
    write({"key": fake_key(), "reversed": password[::-1]})
    bare = "v=$(rev < reverse?); echo $v; printf 'caf\\351\\n'; until [ -e go ]; do sleep 0.01; done"
    command = f"{bare}; echo DB_PASSWORD=$v; cat key; echo; {PRINTS}; {WAITS}"
    calls = [call("shell", command="echo first"), call("shell", command=command)]
    model.script([*calls, call("shell", command="echo third")])
    process = start("Run them")
    wait_until_saved(home, password)
    write({"go": ""})
    wait_until_saved(home, "and pears")
    assert fake_key().encode() not in stored_bytes(home)
    end(process, number)
    resume(model)
    _, second, third = model.results()
    assert "effects are unknown" in second and "[REDACTED:api-key" in second and second.endswith(PRINTED)
    assert "first" not in second and "not run" in third and not leftovers(home)
    assert REPLACEMENT_NOTE in second and "caf\ufffd\n" in second
    assert password.encode() not in stored_bytes(home) + json.dumps(model.requests).encode()


def test_a_small_binary_output_outlasts_a_kill_as_an_artifact(model, start, home):
    model.script(call("shell", command=f"head -c 100 /dev/zero; printf 'caf\\351'; {WAITS}"))
    process = start("Run it")
    wait_until_saved(home, "caf\\udce9")
    end(process, signal.SIGKILL)
    resume(model)
    [result] = model.results()
    with Agent() as agent:
        stored = agent.store.resolve(re.search(r"artifact (\w+)", result)[1])
    assert "\0" not in result and Path(stored.path).read_bytes() == bytes(100) + b"caf\xe9"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_large_output_outlasts_a_signal_as_an_artifact(model, start, home, number):
    model.script(call("shell", command=f"seq 50000; {PRINTS}; {WAITS}"))
    process = start("Run it")
    wait_until_saved(home, PRINTED)
    wait_until_saved(home, '"draft"')
    end(process, number)
    resume(model)
    [result] = model.results()
    assert "effects are unknown" in result and "and pears" in result and len(result) < 9000
    with Agent() as agent:
        stored = agent.store.load(re.search(r"artifact (\w+)", result)[1])
    assert stored == "".join(f"{number}\n" for number in range(1, 50001)) + PRINTED and not leftovers(home)


def test_ctrl_c_in_a_flood_loses_and_repeats_nothing(model, start, home):
    model.script(call("shell", command="seq 1000000000"))
    process = start("--permissions", "full", "Run it")
    eventually(lambda: any(name.endswith(".json") for name in leftovers(home)))
    end(process, signal.SIGINT)
    resume(model)
    with Agent() as agent, agent.store.open(re.search(r"artifact (\w+)", model.results()[0])[1]) as file:
        assert file.text(file.count - 1, file.count - 1) == f"{file.count - 1}\n"


@pytest.mark.parametrize(
    "made",
    [
        call("shell", command=f"{PRINTS}; {WAITS}"),
        call(
            "execute_code", code="import time; print(6 * 7, 'apples'); print('and', 'pears', end=''); time.sleep(300)"
        ),
    ],
    ids=["shell", "code"],
)
def test_the_next_prompt_after_a_cancel_has_the_output(model, agent, home, made):
    model.script(made, "Fine.")
    assert agent.run("Run it", **cancel_at("pears")).status == "interrupted"
    agent.chat("Go on")
    assert model.results()[0].endswith(f"repeat it.\nIt had printed:\n{PRINTED}")
    assert PRINTED in agent.store.load("terminal") and not leftovers(home)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_output_of_each_subagents_command_reaches_the_parent(model, start, home, number):
    def step(body):
        return call("shell", command=f"echo $((6 * 7)) {body['messages'][-1]['content']}; {WAITS}")

    model.script(call("delegate", tasks=["plums", "figs"]), step, step)
    process = start("--stage", "autonomous", "Delegate")
    wait_until_saved(home, "42 plums")
    wait_until_saved(home, "42 figs")
    end(process, number)
    resume(model)
    [result] = model.results()
    assert result.count("42 plums\n") == result.count("42 figs\n") == 1 and "subagent general-2" in result
    assert not leftovers(home)


def test_a_killed_subagents_job_hides_a_value_that_it_named_later(model, start, home):
    write({"reversed": fake(16)[::-1]})
    command = (
        f"v=$(rev < reverse?); echo $v; until [ -e go ]; do sleep 0.01; done; echo DB_PASSWORD=$v; {PRINTS}; {WAITS}"
    )
    job = call("shell", command=f"until [ -e begin ]; do sleep 0.01; done; {command}", background=True)
    model.script(call("delegate", tasks=["plums"]), job, call("shell", command=f"touch begin; {WAITS}"))
    process = start("--stage", "autonomous", "Delegate")
    wait_until_saved(home, fake(16))
    write({"go": ""})
    wait_until_saved(home, "and pears")
    end(process, signal.SIGKILL)
    resume(model)
    assert "42 apples" in model.results()[0] and fake(16) not in json.dumps(model.requests)


def test_ctrl_c_in_chat_keeps_the_output_that_was_shown(model, chat):
    model.script(call("shell", command=f"{PRINTS}; {WAITS}"), "Fine.")
    chat.say("Run it in ./bin", then="and pears")
    chat.type("\x03")
    chat.expect("Interrupted")
    chat.say("Go on", then="Fine.")
    assert model.results()[0].endswith(PRINTED)


def test_the_users_interrupted_command_is_told_once(model, agent, home):
    model.always("Fine.")
    with pytest.raises(Interrupted):
        agent.run_command(f"{PRINTS}; {WAITS}", **cancel_at("pears"))
    agent.chat("What happened?")
    assert PRINTED in last_sent(model) and "effects are unknown" in last_sent(model)
    agent.chat("And now?")
    assert "apples" not in last_sent(model) and not leftovers(home)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_the_users_command_outlasts_a_signal_before_any_prompt(model, chat, home, number):
    chat.say(f"!{PRINTS}; {WAITS}", then="and pears")
    wait_until_saved(home, "and pears")
    chat.process.kill(number)
    chat.exit_code()
    resume(model)
    assert PRINTED in last_sent(model) and not leftovers(home)


def test_a_command_that_ends_leaves_nothing_behind(agent, home):
    def go_on(event):
        if event.type == "tool_progress":
            write({"go": ""})

    assert agent.run_command("echo slow; until [ -e go ]; do sleep 0.01; done", go_on) == "Exit code 0.\nslow\n"
    assert not agent.list_runs() and not leftovers(home)
    assert use(agent, "shell", command="echo slow; sleep 0.1") == "Exit code 0.\nslow\n" and not leftovers(home)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_jobs_output_is_there_after_a_resume(model, start, home, number):
    model.script(call("shell", command=f"{PRINTS}; {WAITS}", background=True), call("job_wait", job="job-1"))
    process = start("Serve")
    wait_until_saved(home, 'job_wait", "arguments')
    wait_until_saved(home, PRINTED)
    end(process, number)
    resume(
        model,
        call("shell", command="echo another", background=True),
        call("job_wait", job="job-1"),
        call("artifact_tail", artifact="job-1"),
    )
    prompt = next(each["content"] for each in model.requests[-1]["messages"] if "Go on" in (each["content"] or ""))
    another, waited, read = model.results()[-3:]
    assert "job-1 was stopped" in prompt and PRINTED in prompt
    assert another.startswith("job-2") and waited.endswith(PRINTED) and read.startswith(PRINTED)
    resume(model)
    assert "job-1" not in last_sent(model) and not list(home.glob(".praisonai/**/.draft-*"))


def test_a_damaged_record_and_a_stray_draft_are_removed_on_resume(model, home):
    model.script("Hello.")
    with Agent() as agent:
        agent.chat("Hello")
    records = ["{", "[]", '{"kind": 5, "command": ""}', '{"kind": "call", "command": "x", "draft": ".draft-gone"}']
    records.append('{"kind": "call", "command": "x", "text": "\\ud800"}')
    write({f".printouts/{number}.json": text for number, text in enumerate(records)}, agent.store.folder)
    write({".draft-0": "stray"}, agent.store.folder)
    resume(model)
    assert not leftovers(home)


@pytest.mark.parametrize("line", ["Listening on :3000", "Password: "])
def test_a_jobs_unfinished_line_is_shown_and_later_stored_once(agent, line):
    command = f"printf '{line}'; until [ -e go ]; do sleep 0.01; done; echo; echo done"
    use(agent, "shell", command=command, background=True)
    eventually(lambda: agent.store.load("job-1") == line)
    assert use(agent, "job_wait", job="job-1", timeout=0.01).endswith(f"latest:\n{line}")
    write({"go": ""})
    assert use(agent, "job_wait", job="job-1").endswith(f"latest:\n{line}\ndone\n")
    assert agent.store.load("job-1") == f"{line}\ndone\n"


def test_a_command_that_times_out_keeps_its_lines_finished_or_not(agent):
    lines = "Compiling /home/runner/work/Shop/src/main/java/com/acme/Order0.java\n" * 4 + "Pulling python:3.12-slim"
    write({"lines": lines})
    with timing_out_when(Path("printed").exists):
        result = use(agent, "shell", command=f"cat lines; touch printed; {WAITS}")
    assert result.startswith("Timed out") and result.endswith(f"\n{lines}")


def test_a_secret_that_is_named_only_in_the_unfinished_line_is_hidden_above_it_too(agent):
    write({"reversed": fake(16)[::-1]})
    command = f"v=$(rev < reverse?); echo $v; printf DB_PASSWORD=$v; touch printed; {WAITS}"
    with timing_out_when(Path("printed").exists):
        assert fake(16) not in use(agent, "shell", command=command)


def test_half_a_key_is_neither_shown_nor_stored(model, agent, home):
    key = fake_key()
    write({"a": f"using {key[:20]}", "b": f"{key[20:]} now\n"})

    use(agent, "shell", command="cat a; until [ -e go ]; do sleep 0.01; done; cat b", background=True)
    eventually(lambda: agent.store.load("job-1") == "using [REDACTED:unfinished]")
    model.script(call("shell", command=f"trap 'echo !; exit' TERM; cat a; {WAITS} & wait"), "Fine.")
    agent.run("Run it", **cancel_at("using"))
    agent.run("Go on")
    assert model.results()[-1].endswith("using [REDACTED:unfinished]!\n")
    left_running = use(agent, "shell", command="cat a; (until [ -e go ]; do sleep 0.01; done; cat b) &")
    assert left_running.endswith("job-2.\nusing [REDACTED:unfinished]")
    stored = stored_bytes(home)
    write({"go": ""})
    for job in ("job-1", "job-2"):
        assert re.search(r"\nusing \[REDACTED:api-key-\w+\] now\n$", use(agent, "job_wait", job=job))
    everything = stored + stored_bytes(home) + json.dumps(model.requests).encode()
    assert key[8:16].encode() not in everything and key[-8:].encode() not in everything
