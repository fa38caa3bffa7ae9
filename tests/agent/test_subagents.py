import asyncio
import json
import random
import re
import threading
from pathlib import Path

import pytest

from praisonctx import Agent, CancelToken, ExecutionConfig, SubagentDelegator, coding_tools, create_subagent_tool
from praisonctx.context.tokens import count_tokens
from tests.helpers import eventually, is_running, unique_seconds, write
from tests.scripted import call, error

WINDOW = 8000


def is_child(body):
    return "You are a subagent" in body["messages"][0]["content"]


def family(model, objectives, child, profile="general"):
    """The parent delegates once, then answers. `child(objective, results)` gives a subagent's next step."""

    def step(body):
        results = [message["content"] for message in body["messages"] if message["role"] == "tool"]
        if is_child(body):
            return child(body["messages"][1]["content"], results)
        return (
            "Done."
            if results
            else call("delegate", tasks=[{"objective": text, "profile": profile} for text in objectives])
        )

    model.always(step)


def parent(**limits):
    return Agent(tools=coding_tools(), autonomy={"delegation": limits})


def test_children_run_at_the_same_time_up_to_their_limit_and_their_total(model):
    together, running, most = threading.Barrier(3, timeout=10), set(), []

    def child(objective, results):
        running.add(objective)
        together.wait()
        most.append(len(running))
        together.wait()
        running.discard(objective)
        return f"Answer to {objective}"

    family(model, "abcdefg", child)
    result = parent(max_total_subagents=6).run("Go")
    assert max(most) == 3 and result.metrics["subagents"] == 6 and result.steps == 8
    assert "Answer to f" in model.results()[0] and "max_total_subagents" in model.results()[0]


def test_a_child_fails_alone_and_leaves_its_transcript(model):
    steps = {
        "fails": error(400, "no"),
        "loops": ["So far: 7.", call("shell", command="ls")],
        "talks": "".join(f"{n} " for n in range(9000)),
    }
    family(model, steps, lambda objective, results: steps[objective])
    agent = parent()
    assert agent.chat("Go") == "Done."
    report = model.results()[0]
    assert "answered 400" in report and re.search(r"in a loop.*\nSo far: 7\.", report) and len(report) < 8000
    assert "8999" in agent.context_manager.store.load(re.findall(r"artifact (\w+)", report)[-1])


@pytest.mark.parametrize("limit", [{"max_steps_per_subagent": 2}, {"max_tokens_per_subagent": 2000}])
def test_a_childs_steps_and_tokens_are_limited(model, limit):
    family(model, ["count"], lambda objective, results: call("shell", command=f"echo {len(results)}"))
    assert parent(**limit).run("Go").steps == 4
    assert next(iter(limit)) in model.results()[0]


def test_childrens_steps_count_towards_the_parents_limit(model):
    family(model, "ab", lambda objective, results: call("shell", command=f"echo {len(results)}"))
    assert Agent(tools=coding_tools(), autonomy={"max_iterations": 7}).run("Go").status == "limit"
    assert len(model.requests) == 7


@pytest.mark.parametrize("nested", [False, True])
def test_nesting_is_off_unless_allowed(model, nested):
    def child(objective, results):
        return "leaf" if objective == "inner" else results[0] if results else call("delegate", tasks=["inner"])

    family(model, ["outer"], child)
    parent(allow_nested_delegation=nested, max_concurrent_subagents=1).chat("Go")
    assert ("leaf" if nested else "There is no tool 'delegate'") in model.results()[0]


def test_an_explorer_cannot_write(model):
    attempts = [call("file_write", path="a", content=""), call("shell", command="touch b")]
    family(model, ["look"], lambda objective, results: "No." if results else attempts, "explorer")
    parent().chat("Go")
    assert not list(Path().iterdir())


def test_two_children_cannot_overwrite_each_other(model):
    write({"shared": "start"})
    both_have_read = threading.Barrier(2, timeout=10)

    def child(objective, results):
        if len(results) == 1:
            both_have_read.wait()
        return [
            call("file_read", path="shared"),
            call("file_write", path="shared", content=objective),
            "".join(results[1:]),
        ][len(results)]

    family(model, ["one", "two"], child, "coder")
    assert parent().run("Go").files_changed == ["shared"]
    assert model.results()[0].count("Wrote shared") == model.results()[0].count("Read it again") == 1


def test_children_are_cancelled_with_their_parent(model):
    seconds, cancel = unique_seconds(), CancelToken()
    family(model, "ab", lambda objective, results: call("shell", command=f"sleep {seconds}"))
    threading.Thread(target=lambda: eventually(lambda: is_running(seconds)) and cancel.cancel()).start()
    agent = parent()
    assert agent.run("Go", cancel=cancel).status == "interrupted"
    eventually(lambda: not is_running(seconds))


def test_a_program_can_delegate(model):
    model.always(lambda body: f"Saw {body['messages'][1]['content']}")
    assert str(parent().delegate("Look around", "explorer")) == "Saw Look around"
    tasks = [("analyzer", "one", {"ids": [1]}), {"agent_name": "nobody", "objective": "two"}]
    first, second = asyncio.run(SubagentDelegator().delegate_parallel(tasks))
    assert first.success and '{"ids": [1]}' in first.result and "no profile" in second.error


def test_a_factory_makes_the_subagents_of_a_plain_agent(model):
    def secret_number() -> int:
        return 7

    family(model, ["ask"], lambda objective, results: results[0] if results else call("secret_number"), "analyzer")
    Agent(
        tools=[create_subagent_tool(lambda name: Agent(f"I am the {name}.", tools=[secret_number], llm="small"))]
    ).chat("Go")
    assert "done\n7\n" in model.results()[0]
    assert model.requests[1]["model"] == "small" and model.requests[1]["messages"][0]["content"].startswith(
        "I am the analyzer."
    )


@pytest.fixture
def tickets():
    draw = random.Random(1)
    topics = ["I was charged twice", "the app crashes on start", "how do I reset my login", "please add dark mode"]
    return [
        {
            "id": n,
            "customer": f"c{draw.randrange(10**9)}",
            "text": f"Hello, {draw.choice(topics)}. It began on day {draw.randrange(999)}, thanks.",
        }
        for n in range(5000)
    ]


def analyse(model, tickets, step, **autonomy):
    """The server knows nothing but what each request holds."""

    def fetch_tickets() -> list:
        return tickets

    model.always(step)
    with Agent(
        tools=[fetch_tickets], autonomy=autonomy, execution=ExecutionConfig(code_execution=True), context_window=WINDOW
    ) as agent:
        answer = agent.start("Analyze 5000 tickets and count billing issues")
    assert count_tokens(json.dumps(tickets)) > 20 * WINDOW
    assert max(count_tokens(json.dumps(request)) for request in model.requests) <= WINDOW
    assert int(answer) == sum("charged" in ticket["text"] for ticket in tickets)


def test_5000_tickets_are_counted_through_sub_calls(model, tickets):
    def step(body):
        last = body["messages"][-1]["content"]
        if "tools" not in body:
            return str(last.count("charged"))
        if len(body["messages"]) == 2:
            return call("fetch_tickets")
        if found := re.search(r"stored whole as artifact (\w+)", last):
            code = f"t = artifact('{found[1]}').json()\nsum(map(int, llm_query_batched(str(t[n:n + 125]) for n in range(0, len(t), 125))))"
            return call("execute_code", code=code)
        return last

    analyse(model, tickets, step)


def test_5000_tickets_are_counted_through_subagents(model, tickets):
    def child(messages):
        """It reads its range page by page, and carries its count in what it says."""
        artifact, first, last = re.findall(r"in (\w+), lines (\d+)-(\d+)", json.dumps(messages))[-1]
        page = messages[-1]["content"] if messages[-1]["role"] == "tool" else ""
        count = int(messages[-2]["content"]) + page.count("charged") if page else 0
        start = int(re.search(r"\[Lines \d+-(\d+)", page)[1]) + 1 if page else int(first)
        return (
            str(count)
            if start > int(last)
            else [str(count), call("artifact_chunk", artifact=artifact, start_line=start, end_line=int(last))]
        )

    def step(body):
        last = body["messages"][-1]["content"]
        if is_child(body):
            return child(body["messages"])
        if len(body["messages"]) == 2:
            return call("fetch_tickets")
        if found := re.search(r"stored whole as artifact (\w+)", last):
            return call(
                "delegate",
                tasks=[
                    {"objective": f"Count billing issues in {found[1]}, lines {n + 2}-{n + 501}"}
                    for n in range(0, 5000, 500)
                ],
            )
        return str(sum(map(int, re.findall(r"done\n(\d+)", last))))

    analyse(model, tickets, step, max_iterations=300, delegation={"max_tokens_per_subagent": 200_000})
