import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx import Action, Agent, ApprovalError, Decision, ToolError, coding_tools, tool
from praisonctx.workspace.commands import simple_commands
from praisonctx.workspace.permissions import Permissions
from tests.helpers import write
from tests.scripted import call


def allowed(command, rules=("pytest *", "git status")):
    try:
        Permissions("ask", rules).require(Action("sandboxed", command))
    except ToolError:
        return False
    return True


@pytest.mark.parametrize(
    "command", ["pytest", "pytest -k 'a or b; c' 2>&1", "git status && pytest -q >/dev/null", 'pytest "$HOME/x"']
)
def test_a_rule_allows_its_commands(command):
    assert allowed(command)


@pytest.mark.parametrize(
    "command",
    [
        *(f"pytest {joint} touch x" for joint in (";", "|", "&&", "||", "&", "\n", "|&")),
        *(
            "pytest $(touch x)",
            "pytest `touch x`",
            'pytest "$(touch x)"',
            "pytest <(touch x)",
            "pytest ${x@P}",
            "pytest $[x]",
        ),
        *(
            "pytest > x",
            "pytest >> x",
            "pytest &> x",
            "pytest 2>x",
            "pytest >&1x",
            "pytest >/dev/nullx",
            "pytest <<< x",
        ),
        *(
            "pytest # '\ntouch x #'",
            "pytest 'open",
            "pytest $'\\''; touch x #'",
            "A=1 pytest",
            "pytestx",
            "git status -s",
            "'pytest x'",
        ),
    ],
)
def test_every_part_must_be_allowed_and_what_is_not_understood_asks(command):
    assert not allowed(command)


@given(st.lists(st.sampled_from([*"ab;|&\n'\"\\ #$()`<>{}=", " a ", " b ", "2>&1", "\r"]), max_size=9).map("".join))
def test_bash_runs_no_program_that_we_did_not_see(rest):
    parts = simple_commands(line := f"a {rest}")
    if parts is not None and all(words[0] == "a" for words in parts):
        script = "a() { :; }; PATH=; command_not_found_handle() { echo >> ran; }; " + line
        subprocess.run(["bash", "-c", script], capture_output=True, stdin=subprocess.DEVNULL, check=False)
        assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("git commit -m x", ["git commit *"]),
        ("python -m pytest -q | tail", ["python -m pytest *", "tail *"]),
        ("rm -r b*", ["rm -r b[*]"]),
        ("bash x.sh", ["bash x.sh"]),
    ],
)
def test_always_means_this_kind_of_command_and_no_more(command, rules):
    assert Action("command", command).rules == [f"command:{rule}" for rule in rules]


def test_ask_shows_the_diff_or_the_command_and_takes_each_kind_of_answer(model):
    write({"a": "one\n"})
    asked, answers = [], [True, Decision(True, always=True), Decision(False, reason="stay inside")]
    edit = call("file_edit", path="a", old="one", new="two")
    model.script(
        edit,
        call("shell", command="echo 1"),
        call("shell", command="echo 2"),
        call("shell", command="echo 3", unsandboxed=True),
        "Done.",
    )
    with Agent(
        tools=coding_tools(), permissions="ask", approve=lambda action: asked.append(action) or answers.pop(0)
    ) as agent:
        assert agent.chat("Go") == "Done."
    assert "-one\n+two" in asked[0].detail
    assert [action.subject for action in asked] == ["a", "echo 1", "echo 3"]
    assert model.results()[-1] == "Error: The user said no: stay inside"


def test_a_users_tool_that_edits_is_asked_for_too(model):
    @tool(effect="edit")
    def wipe() -> None:
        raise AssertionError("it ran")

    model.script(call("wipe"), "No.")
    with pytest.raises(ApprovalError, match="wipe"):
        Agent(tools=[wipe], permissions="ask").chat("Go")


def test_full_has_no_sandbox_and_no_questions(model, praisonai, home):
    model.script([call("shell", command="touch ~/a"), call("file_write", path="~/b", content="")], "Done.")
    assert praisonai("--permissions", "full", "Go").returncode == 0
    assert (home / "a").exists() and (home / "b").exists()
