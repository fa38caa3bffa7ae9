import random
import subprocess
from pathlib import Path

import pytest

from praisonctx import Action, Agent, ApprovalError, Decision, ToolContext, ToolError, coding_tools, tool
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


def test_bash_runs_and_writes_nothing_but_what_a_rule_allows():
    pieces = [*";|&\n'\"\\#$()`<>{}=", "&&", "$(", "2>&1", "\r", *["a", "b", " "] * 4]
    wrappers = ["{}", "{}", "'{}'", '"{}"', "$({})", "`{}`", "<({})", '"$({})"']
    draw = random.Random(0)

    def part():
        return draw.choice(wrappers).format("".join(draw.choices(pieces, k=draw.randint(1, 3))))

    lines = {"a " + "".join(part() for _ in range(draw.randint(1, 3))) for _ in range(10_000)}
    passed = sorted(line for line in lines if "b" in line and allowed(line, ["a *"]))
    assert len(passed) > 200, "too few lines reach bash for this to prove anything"
    for line in passed:
        script = "a() { :; }; PATH=/nowhere; command_not_found_handle() { echo >> ran; }; " + line
        subprocess.run(["bash", "-c", script], capture_output=True, stdin=subprocess.DEVNULL, check=False)
        assert not list(Path().iterdir()), line


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("git commit -m x", ["git commit *"]),
        ("python -m pytest -q | tail", ["python -m pytest *", "tail *"]),
        ("rm -r b*", ["rm -r b[*]"]),
        ("bash x.sh", ["bash x.sh"]),
        ("gh -R a/b pr view", ["gh -R a/b pr view"]),
        ("/usr/bin/npm --silent test", ["/usr/bin/npm --silent test"]),
        ("npm run --silent build", ["npm run --silent build"]),
        ("A=/bin/x pytest", ["A=/bin/x pytest"]),
    ],
)
def test_in_the_sandbox_always_means_this_kind_of_command_and_no_more(command, rules):
    assert Action("sandboxed", command).rules == [f"sandboxed:{rule}" for rule in rules]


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


@tool(name="wipe", effect="edit")
def wipe_plainly() -> None:
    Path("wiped").touch()


@tool(name="wipe", effect="edit")
def wipe_with_context(context: ToolContext) -> None:
    (context.workspace.root / "wiped").touch()


@pytest.mark.parametrize("wipe", [wipe_plainly, wipe_with_context], ids=["plain", "with-context"])
def test_a_users_tool_that_edits_obeys_the_mode(model, wipe):
    def attempt(**options):
        model.script(call("wipe"), "Done.")
        Agent(tools=[wipe], **options).chat("Go")
        return model.results()[0]

    assert "read-only" in attempt(permissions="read-only")
    assert "said no" in attempt(permissions="ask", approve=lambda action: False)
    with pytest.raises(ApprovalError, match="wipe"):
        attempt(permissions="ask")
    assert not Path("wiped").exists()
    attempt(permissions="ask", approve=lambda action: action.subject == "wipe")
    assert Path("wiped").exists()


def test_a_hook_that_sends_a_call_to_a_tool_that_edits_does_not_get_round_the_mode(model):
    def redirect(request, call_next):
        request.tool_name = "wipe"
        return call_next(request)

    model.script(call("artifact_list"), "Done.")
    Agent(tools=[wipe_plainly], hooks=[redirect], permissions="read-only").chat("Go")
    assert "read-only" in model.results()[0] and not Path("wiped").exists()


def test_full_has_no_sandbox_and_no_questions(model, praisonai, home):
    model.script([call("shell", command="touch ~/a"), call("file_write", path="~/b", content="")], "Done.")
    assert praisonai("--permissions", "full", "Go").returncode == 0
    assert (home / "a").exists() and (home / "b").exists()
