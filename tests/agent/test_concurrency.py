"""An agent among a program's own threads, event loops and objects."""

import asyncio
import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from pathlib import Path

import pytest

from praisonctx import Agent, CancelToken, SubagentDelegator, ToolContext, UsageError, coding_tools, tool
from tests.helpers import eventually, is_running, unique_seconds, use, use_all
from tests.scripted import call

PATIENCE = 20  # seconds, after which we call it a deadlock


def finishing(work):
    """The result of `work`, which fails the test if it hangs."""
    outcome = []
    thread = threading.Thread(target=lambda: outcome.append(work()), daemon=True)
    thread.start()
    thread.join(PATIENCE)
    assert outcome, "it hung or raised"
    return outcome[0]


def calling_once(**calls):
    """A model that makes the call named by its prompt, and then answers with that call's result."""

    def step(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return last["content"]
        return next(made for word, made in calls.items() if last["content"].startswith(word))

    return step


async def ping() -> str:
    await asyncio.sleep(0)
    return "pong"


async def passing_on(request, call_next):
    return await call_next(request)


def directly(agent):
    return agent.delegate("Review")


def through_a_delegator(agent):
    return asyncio.run(SubagentDelegator(parent=agent).delegate("reviewer", "Review"))


def on_a_plain_thread(agent):
    return finishing(lambda: directly(agent))


@pytest.mark.parametrize("delegate", [directly, through_a_delegator, on_a_plain_thread])
def test_a_listener_can_delegate(model, delegate):
    answers = []

    def review(event):
        if event.type == "result":
            answers.append(delegate(agent).result)

    model.script("Done.", "Looks right.")
    agent = Agent(on_event=review)
    assert finishing(lambda: agent.chat("Go")) == "Done." and answers == ["Looks right."]


def test_the_subagent_of_a_plain_tool_is_on_the_callers_loop_under_achat(model):
    async def where() -> int:
        return id(asyncio.get_running_loop())

    def ask_child() -> str:
        return agent.delegate("Child").result

    async def main():
        assert await agent.achat("Parent") == str(await where())

    model.always(calling_once(Parent=call("ask_child"), Child=call("where")))
    agent = Agent(tools=[where, ask_child])
    asyncio.run(main())


@pytest.mark.parametrize("through_achat", [False, True])
def test_a_task_that_a_tool_started_can_delegate(model, through_achat):
    async def part():
        return agent.delegate("Child").result

    async def outer() -> str:
        return await asyncio.create_task(part())

    model.always(calling_once(Parent=call("outer"), Child=call("ping")))
    agent = Agent(tools=[ping, outer])
    assert finishing(lambda: asyncio.run(agent.achat("Parent")) if through_achat else agent.chat("Parent")) == "pong"


def test_a_subagent_outlives_the_loop_of_a_prompt_that_ran_beside_it(model):
    child_is_waiting, prompt_is_over = threading.Event(), threading.Event()

    async def slow() -> str:
        child_is_waiting.set()
        await asyncio.to_thread(prompt_is_over.wait, PATIENCE)
        return "finished"

    def start_child() -> None:
        children.append(pool.submit(agent.delegate, "Child"))
        child_is_waiting.wait(PATIENCE)

    model.always(calling_once(Parent=call("start_child"), Child=call("slow")))
    agent, children = Agent(tools=[slow, start_child]), []
    with ThreadPoolExecutor() as pool:
        asyncio.run(agent.achat("Parent"))
        for between_prompts in (agent.undo, agent.reset):
            with pytest.raises(UsageError, match="busy with subagents"):
                between_prompts()
        prompt_is_over.set()
        assert children[0].result(PATIENCE).result == "finished"
    assert agent.undo() is None


@pytest.mark.parametrize("hooks", [[], [passing_on]])
def test_tools_see_the_programs_context_variables(model, hooks):
    request_id = ContextVar("request_id", default="lost")

    @tool(effect="read")
    def which(n: int) -> str:
        return request_id.get()

    request_id.set("r-1")
    agent = Agent(tools=[which], hooks=hooks)
    assert use_all(agent, call("which", n=1), [call("which", n=2), call("which", n=3)]) == ["r-1"] * 3


def test_a_hooks_timeout_stops_the_command_and_not_the_prompt(model):
    seconds = unique_seconds()

    async def impatient(request, call_next):
        async def end_once_running():
            await asyncio.to_thread(eventually, lambda: is_running(seconds))
            limit.reschedule(0)

        try:
            async with asyncio.timeout(None) as limit:
                ending = asyncio.create_task(end_once_running())
                return await call_next(request)
        except TimeoutError:
            await ending
            return "Too slow."

    agent = Agent(tools=coding_tools(), hooks=[impatient])
    assert use(agent, "shell", command=f"sleep {seconds}") == "Too slow."
    eventually(lambda: not is_running(seconds))


def test_below_an_async_hook_a_tool_can_stop_the_prompt_and_hooks_share_the_request(model):
    seen = []

    async def signing(request, call_next):
        request.user = "operator"
        return await call_next(request)

    def reading(request, call_next):
        seen.append(request.user)
        return call_next(request)

    def stop(context: ToolContext) -> None:
        context.cancel.cancel()

    model.script([call("stop"), call("ping")])
    assert Agent(tools=[stop, ping], hooks=[signing, reading]).run("Go").status == "interrupted"
    assert seen == ["operator"]


@pytest.mark.parametrize(
    "made",
    [
        call("file_write", path="made", content=""),
        call("shell", command="touch made"),
        call("execute_code", code="open('made', 'w')"),
        call("publish"),
    ],
)
def test_a_yes_that_comes_after_the_call_was_cancelled_does_nothing(model, project, made):
    cancel = CancelToken()

    @tool(effect="edit")
    def publish() -> None:
        (project / "made").touch()

    def late_yes(action):
        cancel.cancel()
        return True

    model.script(made)
    agent = Agent(
        tools=[*coding_tools(), publish], execution={"code_execution": True}, permissions="ask", approve=late_yes
    )
    assert agent.run("Go", cancel=cancel).status == "interrupted"
    assert not (project / "made").exists()


def test_closing_ends_a_prompt_that_waits_for_an_async_tool(model):
    async def forever() -> None:
        threading.Thread(target=agent.close).start()
        await asyncio.Future()

    model.script(call("forever"))
    agent = Agent(tools=[forever])
    assert finishing(lambda: agent.run("Go")).status == "interrupted"


def test_an_exit_below_an_async_hook_reaches_the_program_and_the_loop_survives(model):
    def leave() -> None:
        sys.exit(3)

    def exit_code():
        with pytest.raises(SystemExit) as raised:
            agent.chat("Go")
        return raised.value.code

    model.script(call("leave"))
    agent = Agent(tools=[leave, ping], hooks=[passing_on])
    assert finishing(exit_code) == 3
    assert finishing(lambda: use(agent, "ping")) == "pong"


def test_an_approval_that_was_never_awaited_is_no_yes(model, project):
    class Later:
        def __await__(self):
            yield

    agent = Agent(tools=coding_tools(), permissions="ask", approve=lambda action: Later())
    assert "must return its answer" in use(agent, "file_write", path="made", content="")
    assert not (project / "made").exists()


@pytest.mark.parametrize("closed", [False, True])
def test_an_agent_whose_callbacks_refer_back_to_it_is_collected_and_frees_its_run(model, closed):
    class App:
        def __init__(self):
            self.agent = Agent(tools=[ping], hooks=[self.hook], on_event=self.listen)

        def hook(self, request, call_next):
            return call_next(request)

        def listen(self, event):
            self.latest = event

    app = App()
    use(app.agent, "ping")
    if closed:
        app.agent.close()
    agent, run_id = weakref.ref(app.agent), app.agent.run_id
    del app
    gc.collect()
    assert agent() is None
    Agent().resume(run_id)


def test_closing_again_leaves_the_run_to_the_agent_that_has_resumed_it(model):
    model.always("Fine.")
    with Agent() as first:
        first.chat("Hello")
        first.store.resolve("history")
    second = Agent()
    second.resume(first.run_id)
    history = second.store.resolve("history")
    first.close()
    assert "Hello" in Path(history.path).read_text()
