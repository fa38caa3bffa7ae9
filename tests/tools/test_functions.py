"""Plain functions as tools, and hooks as middleware."""

import asyncio
import threading
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Annotated, Literal

import pytest

from praisonctx import Agent, CancelToken, ToolContext, UsageError, tool
from tests.helpers import fake_key, untagged
from tests.scripted import call


class Unit(Enum):
    METRE = "m"


@dataclass
class Point:
    x: int
    unit: Unit


def plot(
    points: list[Point],
    title: Annotated[str, "Shown on top"],
    scale: float | None = None,
    kind: Literal["dot", "bar"] = "dot",
):
    """Draw some points.

    Args:
        scale: How much larger.
    """
    return {"first": points[0].x, "unit": points[0].unit.name, "scale": scale}


def test_a_signature_becomes_a_schema_and_arguments_become_its_types(model):
    model.script(call("plot", points=[{"x": "3", "unit": "m"}], plot_title="t", scale=2), "Done.")
    Agent(tools=[plot]).chat("Go")
    schema = model.requests[0]["tools"][0]["function"]
    properties = schema["parameters"]["properties"]
    assert (schema["description"], schema["parameters"]["required"]) == ("Draw some points.", ["points", "title"])
    assert properties["scale"] == {"type": "number", "description": "How much larger."}
    assert properties["title"]["description"] == "Shown on top" and properties["kind"]["enum"] == ["dot", "bar"]
    assert model.results() == ['{"first": 3, "unit": "METRE", "scale": 2.0}']


@pytest.mark.parametrize(
    ("made", "told"),
    [
        (call("plot", title="t"), "Missing argument: points. This tool takes: points, title, [scale], [kind]."),
        (call("plot", points=[], title="t", colour=1), "Unknown argument: colour"),
        (call("plot", points=[{"x": "many", "unit": "m"}], title="t"), "Bad argument points.0.x"),
        (call("plot", points=[], title="t"), "IndexError"),
        (call("draw"), "The tools are: plot, artifact_"),
    ],
)
def test_a_bad_call_is_explained_to_the_model(model, made, told):
    model.script(made, "Done.")
    assert Agent(tools=[plot]).chat("Go") == "Done."
    assert told in model.results()[0]


def test_an_agent_has_only_its_own_tools_and_the_artifact_tools(model):
    model.script("Hi.")
    Agent(tools=[plot]).chat("Hello")
    assert {name for name in model.tools() if not name.startswith("artifact_")} == {"plot"}


def test_async_tools_work_inside_a_running_event_loop(model):
    async def later(word: str) -> str:
        await asyncio.sleep(0)
        return word.upper()

    async def main():
        agent = Agent(tools=[later])
        return agent.chat("Go"), await agent.achat("Again")

    model.script(call("later", word="a"), "One.", call("later", word="b"), "Two.")
    assert asyncio.run(main()) == ("One.", "Two.") and model.results() == ["A", "B"]


def test_reads_of_one_step_run_side_by_side_and_the_rest_in_order(model):
    together, order = threading.Barrier(3, timeout=10), []

    @tool(effect="read")
    def look(n: int) -> int:
        together.wait()
        order.append("look")
        return n

    def act() -> None:
        order.append("act")

    model.script([call("act"), *(call("look", n=n) for n in range(3)), call("act")], "Done.")
    Agent(tools=[look, act]).chat("Go")
    assert order == ["act", "look", "look", "look", "act"] and model.results()[1:4] == ["0", "1", "2"]


def test_hooks_wrap_calls_in_order_and_what_they_add_is_still_redacted(model):
    def shout(request, call_next):
        request.arguments["word"] = request.arguments["word"].upper()
        response = call_next(request)
        response.result += f" {fake_key()}"
        return response

    def veto(request, call_next):
        return "Not that one." if request.arguments["word"] == "NO" else call_next(request)

    def echo(word: str) -> str:
        return word

    model.script([call("echo", word="yes"), call("echo", word="no")], "Done.")
    Agent(tools=[echo], hooks=[shout, veto]).chat("Go")
    assert list(map(untagged, model.results())) == ["YES [REDACTED:api-key]", "Not that one. [REDACTED:api-key]"]
    assert '"yes"' in model.requests[1]["messages"][2]["tool_calls"][0]["function"]["arguments"]


def test_a_large_value_is_stored_as_a_value(model):
    rows = [{"id": n, "note": "a, b\n"} for n in range(5000)]
    model.script(call("fetch"), "Done.")
    agent = Agent(tools=[tool(name="fetch")(lambda: rows)])
    [artifact] = agent.run("Go").artifacts
    assert agent.context_manager.store.load(artifact) == rows and "array of 5,000" in model.results()[0]


def test_leaving_a_stream_cancels_the_run_and_the_agent_goes_on(model):
    release = threading.Event()
    model.script(lambda body: release.wait(20) and "Late.")
    agent = Agent()
    events = agent.stream("One")
    assert next(events).type == "run_started"
    events.close()
    release.set()
    model.always("Fine.")
    assert agent.run("Two").status == "done"


@pytest.mark.parametrize(
    "arguments",
    [
        {"tools": ["web"]},
        {"autonomy": {"max_steps": 1}},
        {"permissions": "all"},
        {"workspace": "nowhere"},
        {"max_cots": 1},
        {"context": False},
        {"context": {"tool_budgets": {"shell": "many"}}},
        {"hooks": ["log"]},
        {"approve": "yes"},
        {"approve": asyncio.sleep},
        {"on_event": asyncio.sleep},
        {"mcp_servers": {"weather": {"command": "weather"}}},
        {"execution": {"timeout": 5}},
        {"sub_model": "cheap"},
        {"stage": "planned"},
        {"autonomy": False, "auto_escalate": True},
        {"autonomy": {"max_iterations": None}},
        {"llm": "one", "model": "another"},
        {"search_url": "http://127.0.0.1:1"},
        {"tools": [tool(name="web_search")(lambda: "")], "search_provider": "brave"},
    ],
)
def test_a_bad_argument_is_refused_at_once(arguments):
    with pytest.raises(UsageError):
        Agent(**arguments)


def test_async_calls_share_one_event_loop_which_under_achat_is_the_callers(model):
    loops = []

    async def note(n: int) -> None:
        loops.append(asyncio.get_running_loop())

    async def main():
        await agent.achat("Again")
        return asyncio.get_running_loop()

    model.script(call("note", n=1), call("note", n=2), "One.", call("note", n=3), "Two.")
    agent = Agent(tools=[note])
    agent.chat("Go")
    assert asyncio.run(main()) is loops[2] and loops[0] is loops[1]


def test_positional_and_bound_parameters_work(model):
    def greet(name: str, /, secret: str) -> str:
        return f"{name} {secret}"

    model.script(call("greet", name="Ada"), "Done.")
    Agent(tools=[partial(greet, secret="bound")]).chat("Go")
    assert model.results() == ["Ada bound"] and "secret" not in str(model.requests[0]["tools"][0])


def test_words_typed_just_before_an_interruption_are_kept(model):
    cancel = CancelToken()
    model.script(lambda body: (agent.steer("Leave the database alone") and cancel.cancel()) or "Late.", "Fine.")
    agent = Agent()
    agent.run("Go", cancel=cancel)
    agent.chat("Continue")
    assert "Leave the database alone" in str(model.requests[-1])


async def awaiting(request, call_next):
    response = await call_next(request)
    response.result += "!"
    return response


async def calling(request, call_next):
    await asyncio.sleep(0)
    response = call_next(request)
    response.result += "!"
    return response


async def in_a_task(request, call_next):
    return await asyncio.create_task(awaiting(request, call_next))


@pytest.mark.parametrize("through_achat", [False, True])
@pytest.mark.parametrize("hook", [awaiting, calling, in_a_task])
def test_async_hooks_wrap_async_tools_on_one_event_loop(model, hook, through_achat):
    loops = set()

    async def note_loop(request, call_next):
        loops.add(asyncio.get_running_loop())
        return call_next(request)

    @tool(effect="read")
    async def echo(word: str) -> str:
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return word

    model.script([call("echo", word=word) for word in "abcdefgh"], "Done.")
    agent, cancel = Agent(tools=[echo], hooks=[hook, note_loop, hook]), CancelToken()
    if through_achat:
        asyncio.run(asyncio.wait_for(agent.achat("Go"), 20))
    else:
        deadline = threading.Timer(20, cancel.cancel)
        deadline.start()
        agent.run("Go", cancel=cancel)
        deadline.cancel()
    assert model.results() == [f"{word}!!" for word in "abcdefgh"] and len(loops) == 1


def test_cancelling_reaches_a_tool_below_an_async_hook(model):
    cancel = CancelToken()

    async def forever() -> str:
        cancel.cancel()
        return await asyncio.Future()

    model.script(call("forever"))
    assert Agent(tools=[forever], hooks=[awaiting]).run("Go", cancel=cancel).status == "interrupted"


def test_a_tool_can_take_its_context_by_position(model):
    def where(context: ToolContext, name: str, /) -> str:
        return f"{context.tool_name} {name}"

    model.script(call("where", name="here"), "Done.")
    Agent(tools=[where]).chat("Go")
    assert model.results() == ["where here"]
