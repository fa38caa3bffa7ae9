import asyncio
import json
import random
import re
import threading
from pathlib import Path

import pytest

from praisonctx import Agent, CancelToken, ExecutionConfig, SubagentDelegator, coding_tools, create_subagent_tool
from praisonctx.context.tokens import count_tokens
from tests.helpers import eventually, fake_key, is_running, repository, unique_seconds, untagged, write
from tests.scripted import call, error
from tests.undoing import sparse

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


@pytest.mark.parametrize("limit", [{"max_steps_per_subagent": 2}, {"max_tokens_per_subagent": 1500}])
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


@pytest.mark.parametrize(("profile", "made"), [("explorer", []), ("coder", ["a", "b", "c", "d"])])
def test_an_explorer_cannot_write_where_a_coder_can(model, profile, made):
    attempts = [
        call("file_write", path="a", content=""),
        call("shell", command="touch b"),
        call("shell", command="touch c", unsandboxed=True),
        call("execute_code", code="open('d', 'w')"),
    ]
    family(model, ["go"], lambda objective, results: f"Tried {len(results)}." if results else attempts, profile)
    Agent(tools=coding_tools(), autonomy=True, execution={"code_execution": True}, allow=["touch *"]).chat("Go")
    assert "done\nTried 4." in model.results()[0]
    assert sorted(path.name for path in Path().iterdir()) == made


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


def one_step(*calls):
    """A model that makes these calls, then answers."""
    return lambda body: "Done." if body["messages"][-1]["role"] == "tool" else list(calls)


def test_delegate_passes_on_warnings(model):
    repository({".praisonai/config.toml": 'allow = ["*"]'})
    sparse("huge", 6)
    model.always(one_step(call("shell", command="echo 1 >> huge")))
    events = []
    Agent(tools=coding_tools(), on_event=events.append, allow=["edit:huge"]).delegate("Grow it")
    warnings = [event.message for event in events if event.type == "notice" and event.kind == "warning"]
    assert len(warnings) == 2 and "praisonai trust" in warnings[0] and "Undo cannot" in warnings[1]


def test_a_child_that_was_refused_has_failed_and_its_sibling_has_not(model):
    def child(objective, results):
        return "I tried." if results else call("file_write", path=objective, content="")

    family(model, ["../outside", "inside"], child)
    agent = parent()
    refused = agent.delegate("../outside")
    assert not refused.success and "Nobody could be asked" in refused.error and refused.result == "I tried."
    assert agent.delegate("inside").success

    assert agent.run("Go").status == "needs_approval"
    assert re.findall(r"## Task \d \(general\): (\w+)", model.results()[0]) == ["failed", "done"]


def test_delegate_ends_its_checkpoint(model, home):
    job = "until [ -e go ]; do sleep 0.02; done"
    agent = parent()
    model.script(call("shell", command=job, background=True), "Started.")
    agent.chat("Start a job")
    model.always(one_step(call("shell", command="echo ours > ours")))
    assert agent.delegate(f"Write it with {fake_key()}").files_changed == ["ours"]

    write({"users": "", "go": ""})
    agent.close()  # in a checkpoint left open, the job's end would now claim the user's files
    undone = agent.undo()
    assert (untagged(undone.prompt), undone.removed) == ("Write it with [REDACTED:api-key]", ["ours"])


def test_delegations_that_overlap_are_all_recorded(model):
    both_have_begun = threading.Barrier(2, timeout=10)

    def child(objective, results):
        if results:
            return "Done."
        both_have_begun.wait()
        wait = "until [ -e quick ]; do sleep 0.02; done; sleep 0.3; " if objective == "slow" else ""
        return call("shell", command=f"{wait}touch {objective}")

    async def both(delegator):
        await asyncio.gather(delegator.delegate("coder", "quick"), delegator.delegate("coder", "slow"))

    family(model, [], child)
    agent = parent()
    asyncio.run(both(SubagentDelegator(parent=agent)))
    assert agent.undo().removed == ["quick", "slow"]


def test_subagents_share_the_agents_event_loop_even_through_an_async_tool(model):
    loops = []

    async def note() -> None:
        loops.append(asyncio.get_running_loop())

    async def ask_a_child() -> str:
        return agent.delegate("third").result

    def step(body):
        if body["messages"][-1]["role"] == "tool":
            return "Done."
        return (
            call("note") if is_child(body) else [call("note"), call("delegate", tasks=["a", "b"]), call("ask_a_child")]
        )

    model.always(step)
    agent = Agent(tools=[note, ask_a_child], autonomy=True)
    agent.chat("Go")
    assert len(loops) == 4 and len(set(loops)) == 1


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
