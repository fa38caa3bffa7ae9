import json
from pathlib import Path

import pytest

from praisonctx import Agent, EscalationPipeline, coding_tools
from tests.benchmarks.stages import stages_by_label
from tests.helpers import extends, write
from tests.scripted import call

STAGES = {
    "direct": [
        *(
            "What is Python?",
            "What is an IP address?",
            "Define recursion",
            "Explain how TCP works",
            "Who wrote Hamlet?",
        ),
        *(
            "What is the capital of France?",
            "What is a unit test?",
            "What is refactoring?",
            "How do I remove a file in Python?",
        ),
        *("What's the difference between a list and a tuple?", "Explain the theory of relativity", "What is Node.js?"),
        *("What is the latest TLS version?", "tcp vs udp", "how do i undo the last commit in git"),
        *("Can you explain closures?", "How do I add and remove items from a set?", "what is 2+2"),
    ],
    "heuristic": [
        *(
            "Read src/main.py",
            "Explain the auth flow",
            "What does this project do?",
            "Why does the test fail?",
            "hello",
        ),
        *("What is in README.md?", "Where is parse_args defined?", "Read the build log", "How many tests are there?"),
        *(
            "¿Qué hace este código?",
            "Warum ist der Build rot?",
            "Show me the latest changes",
            "Look around, but don't edit anything",
        ),
        "What does it mean?\n```\nrefactor and fix everything\n```",
        "What happened?\n2026-01-01 ERROR build failed, delete the cache\nTraceback (most recent call last):\n    fix(test)",
        *("Why is CI red?", "Where is applyTax used?", "why is the login page so slow", "is docker running"),
        *("What is the latest commit?", "what is OrderSerializer", "whats wrong", "explain auth", "how do i deploy"),
        *("thanks, that works", "not yet", "the cache looks odd. don't change anything", "commit and push"),
        *("take a look at the auth module", "explain parser", "difference between staging and prod"),
        *("Find the prefix and the address", "Read build/fix.py", 'Search for "remove user"'),
    ],
    "planned": [
        *(
            "Fix the bug in auth.py",
            "Remove the unused import",
            "Run the tests",
            "Can you add a flag for it?",
            "Build the project",
        ),
        *(
            "The parser needs fixing",
            "Why does it crash? Fix it.",
            "Explain the bug and fix it",
            "Fix the bug and add a test",
        ),
        *("can we make the timeout configurable?", "the header should be sticky", "get rid of the old flag"),
        *("修复这个错误", "dark mode for the settings page pls", "could the magic numbers be constants", "too big now"),
        *("what about an empty list? that needs handling too", "when the upload fails, retry once"),
        "Traceback (most recent call last):\n    load()\nKeyError: 'region'",
        *("search should ignore case", "list view is broken on mobile", "why is it slow? speed it up"),
        *("Please update README.md", "Write tests for utils", "FIX THE BUG"),
    ],
    "autonomous": [
        *("Refactor the auth module", "Refactor auth and add tests", "Analyze 5000 tickets and count billing issues"),
        *(
            "Analyse the logs",
            "Optimise the query",
            "Start reorganising the package",
            "Restructure src/",
            "Do a security analysis",
        ),
        *("First add a flag, then update the docs", "1. Add a flag\n2. Run the tests"),
    ],
}


@pytest.mark.parametrize(
    ("prompt", "stage"), [(prompt, stage) for stage, prompts in STAGES.items() for prompt in prompts]
)
def test_a_prompt_gets_its_stage(prompt, stage):
    assert EscalationPipeline.get_recommended_stage(prompt) == stage


def test_the_command_gives_the_stage_without_a_model(praisonai):
    done = praisonai("stage", "--json", "Refactor the auth module")
    assert json.loads(done.stdout) == {"stage": "autonomous", "signals": ["complex_keywords", "refactor_intent"]}


def test_requests_are_small(model, praisonai, monkeypatch):
    monkeypatch.setenv("PRAISONAI_SEARCH_PROVIDER", "searxng")
    model.always("Fine.")
    praisonai("What is Python?")
    praisonai("Fix the bug in auth.py")
    assert model.tools(0) == ["escalate"] and model.sizes[0] <= 700
    assert {"web_search", "delegate", "execute_code"} < set(model.tools(1)) and model.sizes[1] <= 7000


def test_each_request_extends_the_one_before_and_the_tools_change_once(model, praisonai):
    model.script("A language.", call("escalate"), call("file_write", path="a", content=""), "Made.").always("Fine.")
    praisonai("chat", input="What is Python?\nWhat is love?\nRefactor it\nWhat is Rust?\n")
    assert all(extends(later, earlier) for earlier, later in zip(model.requests, model.requests[1:], strict=False))
    assert [len(model.tools(at)) > 1 for at in range(6)] == [False, False, True, True, True, True]
    assert all(request["tools"] == model.requests[2]["tools"] for request in model.requests[2:])


def test_a_call_that_needs_a_higher_stage_climbs_and_the_user_sees_why(model, praisonai):
    model.script(call("file_write", path="a", content=""), "Done.")
    done = praisonai("--output", "jsonl", "Look at ./a")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [event["stage"] for event in events if event["type"] == "stage"] == ["heuristic", "planned"]
    assert (
        events[-1]["metrics"]["escalations"] == 1
        and "the model called file_write" in done.stderr
        and Path("a").exists()
    )


@pytest.mark.parametrize("options", [["--no-auto-escalate"], ["--stage", "heuristic"]])
def test_a_held_stage_refuses_with_the_reason(model, praisonai, options):
    model.script(call("file_write", path="a", content=""), "No.")
    praisonai(*options, "Look at ./a")
    assert "belongs to the planned stage" in model.results()[0] and not Path("a").exists()


def test_direct_without_escalation_has_no_tools_and_no_autonomy_has_no_stages(model, praisonai):
    model.always("Fine.")
    praisonai("--no-auto-escalate", "What is Python?")
    assert model.tools() == []
    assert json.loads(praisonai("--no-autonomy", "--output", "json", "What is Python?").stdout)["stage"] is None
    assert "shell" in model.tools() and not {"delegate", "update_plan", "escalate"} & set(model.tools())


def test_failures_that_repeat_raise_the_stage_and_hooks_hear_of_it(model):
    class Watcher:
        def __init__(self):
            self.reasons = []

        def on_event(self, event):
            self.reasons += [event.reason] if event.type == "stage" else []

    model.script(*(call("file_read", path=f"missing{n}") for n in range(3)), "Gone.")
    watcher = Watcher()
    assert Agent(tools=coding_tools(), hooks=[watcher], autonomy=True).run("Read ./x").stage == "planned"
    assert watcher.reasons[-1] == "3 calls failed in a row" and "Step back" in model.results()[-1]


def test_a_short_follow_up_keeps_the_stage(model):
    model.always("Fine.")
    agent = Agent(autonomy=True)
    assert [agent.run(text).stage for text in ("Refactor auth", "yes, go ahead", "What is Rust?")] == [
        "autonomous",
        "autonomous",
        "direct",
    ]


@pytest.mark.parametrize(
    ("first", "answer", "second", "stage"),
    [
        ("why is the page slow", "It loads every row. Shall I add paging?", "yes", "planned"),
        ("why is the page slow", "It loads every row.", "go on", "heuristic"),
        ("What is a monad?", "A way to chain.", "go on", "direct"),
        ("What is a monad?", "A way to chain.", "who came up with it", "direct"),
        ("What is a monad?", "A way to chain.", "do we use one", "heuristic"),
        ("What is a monad?", "A way to chain.", "which tests are flaky", "heuristic"),
        ("What is a monad?", "A way to chain.", "shorter please", "heuristic"),
        ("What is argon2?", "A hash.", "ok do that in our client", "planned"),
        ("fix the header", "Done.", "who came up with it", "heuristic"),
    ],
)
def test_what_came_before_settles_a_short_prompt(model, first, answer, second, stage):
    model.always(answer)
    agent = Agent(autonomy=True)
    agent.run(first)
    assert agent.run(second).stage == stage


def test_the_prompts_kept_for_scoring_reach_their_stages():
    counts = stages_by_label("held-out")
    needs_project = counts["edit"] + counts["project"]
    assert needs_project["direct"] <= 0.02 * needs_project.total()
    assert counts["edit"]["planned"] >= 0.85 * counts["edit"].total()


@pytest.mark.parametrize(
    ("prompt", "asks"),
    [
        ("Fix the bug", False),
        ("fix the bug and run the tests", False),
        ("the header should be sticky", False),
        ("Fix the bug. It happens when I add an item.", False),
        ("write a migration that adds an index on email", False),
        ("add a --quiet flag and update the readme", True),
        ("two things:\n- spinner in the middle\n- red error text", True),
        ("Add a flag, rename the module and update the docs", True),
    ],
)
def test_only_a_task_of_several_parts_is_asked_for_a_plan(model, praisonai, prompt, asks):
    model.always("Done.")
    praisonai(prompt)
    assert ("update_plan, in the same reply" in model.requests[0]["messages"][-1]["content"]) == asks
    assert ("update_plan" in json.dumps(model.requests[0]["messages"])) == asks


def test_a_plan_beside_the_first_calls_is_shown_and_costs_no_step(model, praisonai):
    plan = call("update_plan", steps=[{"step": "Find it", "status": "completed"}, "Fix it"])
    model.script([plan, call("file_write", path="a", content="")], "Done.")
    assert "✓ Find it\n  ○ Fix it" in praisonai("Fix the bug").stderr
    assert Path("a").exists() and len(model.requests) == 2


@pytest.mark.parametrize("verifies", [False, True])
def test_autonomous_reminds_once_to_verify(model, praisonai, verifies):
    write({"a": "one"})
    model.script(
        call("file_edit", path="a", old="one", new="two"), *[call("shell", command="cat a")] * verifies
    ).always("Done.")
    praisonai("Refactor a")
    assert json.dumps(model.requests[-1]).count("run nothing since") == (not verifies) and len(model.requests) == 3
