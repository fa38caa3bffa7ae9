import threading
from pathlib import Path

import pytest

from praisonctx.cli.render.markdown import MarkdownStream
from tests.cli.terminal import Terminal
from tests.helpers import (
    BUGGY,
    assert_well_formed,
    eventually,
    fake_key,
    is_running,
    repository,
    stored_bytes,
    unique_seconds,
    write,
)
from tests.models import providers
from tests.scripted import Raw, call, chunk, fix_the_bug


@pytest.fixture
def terminal(model):
    opened = []

    def start(*arguments, ready="of window", **options):
        opened.append(Terminal(*arguments, **options))
        opened[-1].expect(ready)
        return opened[-1]

    yield start
    for each in opened:
        each.process.close(force=True)


def last_sent(model):
    return model.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("through_litellm", [False, True])
def test_the_repl_fixes_a_bug(model, terminal, through_litellm):
    repository(BUGGY)
    model.script(*map(providers.anthropic, fix_the_bug()) if through_litellm else fix_the_bug())
    options = ["-m", "anthropic/claude-sonnet-5-5", "--base-url", model.origin] * through_litellm
    screen = terminal("chat", *options, PRAISONAI_API_KEY=fake_key())
    screen.say("Fix the bug in calc.py", then="changed calc.py")
    assert all(
        part in screen.text
        for part in ("✓ shell python -m pytest -q", "+    return a + b", "Fixed add; the tests pass.")
    )
    assert "planned · auto" in screen.text.splitlines()[-1]
    screen.type("\x04")
    assert screen.exit_code() == 0


@pytest.mark.parametrize("arguments", [["chat", "Write"], ["Write"]], ids=["repl", "one-shot"])
def test_long_markdown_streams_and_each_block_prints_once(model, terminal, arguments):
    halfway = threading.Event()
    blocks = [
        f"## Part {n}\n\nText **number** {n}.\n\n- item {n}a\n\n```python\nx_{n} = {n}\n```\n\n" for n in range(30)
    ]

    def parts():
        yield from (chunk(content=block) for block in [*blocks[:15], "Still typing"])
        halfway.wait(20)
        yield from (chunk(content=block) for block in [" it.\n\n", *blocks[15:], "The end."])
        yield chunk("stop")

    model.script(Raw(parts()))
    screen = terminal(*arguments, ready="Still typing")
    screen.process.setwinsize(24, 60)
    halfway.set()
    screen.expect("The end.")
    lines = [line.strip() for line in screen.text.splitlines()]
    assert [line for line in lines if line.startswith("x_")] == [f"x_{n} = {n}" for n in range(30)]
    assert all(lines.count(line) == 1 for line in ("Still typing it.", "Part 14", "Text number 15.", "• item 29a"))
    assert "Still typing" not in lines


def test_outside_text_is_shown_as_text(model, terminal):
    hostile = "[/tmp/x] list[int] List<T> __init__.py \x1b]0;title\x07\x1b[2J"
    model.script(call("shell", command=f"echo '{hostile}'; false"), hostile + " end")
    screen = terminal("Go", ready=" end", columns=120)
    assert "[/tmp/x] list[int] List<T> __init__.py \\x1b]0;title" in screen.text
    assert b"\x1b]0" not in screen.raw and b"\x1b[2J" not in screen.raw


@pytest.mark.parametrize("arguments", [["chat", "Go"], ["Go"]], ids=["repl", "one-shot"])
def test_approval_shows_what_is_asked_and_takes_a_reason(model, terminal, arguments):
    model.script(call("file_write", path="a", content="new line\n"), call("shell", command="touch b"), "Understood.")
    screen = terminal(*arguments, "--permissions", "ask", ready="n: no")
    assert "+new line" in screen.text
    screen.say("y", then="always (touch *)")
    screen.say("not today", then="Understood.")
    assert Path("a").exists() and not Path("b").exists() and "not today" in model.results()[-1]


def test_ctrl_c_stops_the_step_and_keeps_the_conversation(model, terminal):
    seconds = unique_seconds()
    model.script(call("shell", command=f"echo live $((6 * 7)); sleep {seconds}"), "Still here.")
    screen = terminal("chat", "Run it", ready="live 42")
    screen.type("\x03")
    screen.expect("Interrupted.")
    eventually(lambda: not is_running(seconds))
    screen.say("Go on", then="Still here.")
    assert_well_formed(model.requests[-1])


def test_text_typed_during_a_run_steers_its_next_step(model, terminal):
    model.script(call("shell", command="while [ ! -e go ]; do sleep 0.02; done"), "Steered.")
    screen = terminal("chat", "Run it", ready="while [")
    screen.say("use tabs", then="steers")
    write({"go": ""})
    screen.expect("Steered.")
    assert last_sent(model) == "use tabs" and len(model.requests) == 2


def test_the_repl_asks_when_the_model_is_stuck(model, terminal):
    model.script(*[call("shell", command="ls")] * 3, "Went on.")
    terminal("chat", "Run it", ready="seems stuck").say("y", then="Went on.")
    assert len(model.requests) == 4


def test_a_run_is_picked_and_resumed(model, praisonai, terminal):
    model.script("First answer.", "Second answer.")
    praisonai("The first question")
    screen = terminal()
    screen.say("/resume", then="Which run?")
    screen.say("1", then="model: First answer.")
    screen.say("More", then="Second answer.")
    assert model.requests[-1]["messages"][2]["content"] == "First answer."


def test_lines_pastes_completion_the_editor_and_history(model, terminal, home):
    write({"notes.txt": "the notes", "editor": '#!/bin/sh\necho "from the editor" > "$1"'})
    Path("editor").chmod(0o755)
    model.always(lambda body: f"Reply {len(model.requests)}.")
    screen = terminal(EDITOR=str(Path("editor").resolve()))
    screen.say(f"one\\\rtwo {fake_key()}", then="Reply 1.")
    assert last_sent(model).startswith("one\ntwo")

    screen.say("See \x1b[200~" + "/exit\r" * 20_000 + "\x1b[201~", then="Reply 2.")
    assert "[paste 1: 20,000 lines]" in screen.text and "stored whole as artifact" in last_sent(model)

    screen.type("Read @no")
    screen.expect("@notes.txt")
    screen.say("\t", then="Reply 3.")
    assert "the notes" in last_sent(model)

    screen.type("\x07")
    screen.expect("from the editor")
    screen.type("\x03\x04")
    assert screen.exit_code() == 0

    again = terminal()
    again.type("\x12Read")
    again.expect("Read @notes.txt")
    assert fake_key().encode() not in (home / ".praisonai/runs/.history").read_bytes() + stored_bytes(home / ".config")


@pytest.mark.parametrize(
    ("variables", "forbidden"), [({"TERM": "dumb"}, b"\x1b"), ({"NO_COLOR": "1"}, b"\x1b[3")], ids=["dumb", "no-colour"]
)
def test_plain_and_narrow_terminals_work(model, terminal, variables, forbidden):
    model.script(call("file_write", path="a", content="x"), "It is `done`.")
    screen = terminal("chat", "Write a", ready="2 steps", columns=30, **variables)
    screen.say("/context", then="Cache hit")
    assert forbidden not in screen.raw.replace(b"\x1b[30C", b"").replace(b"\x1b[3A", b"").replace(b"\x1b[3D", b"")


def test_a_numbered_list_keeps_its_numbers_and_code_its_spaces():
    stream = MarkdownStream(colour=False)
    text = "1. one\n2. two\n   ```\n   a  *b*\n\n   ```\n10. ten\n\n| a | b |\n|---|---|\n| 1 | 2 |"
    shown = "".join(stream.feed(character, 40) for character in text) + stream.finish(40)
    assert [line.split() for line in shown.splitlines() if line.strip("─━ ")] == [
        ["1", "one"],
        ["2", "two"],
        ["a", "*b*"],
        ["10", "ten"],
        ["a", "b"],
        ["1", "2"],
    ]
