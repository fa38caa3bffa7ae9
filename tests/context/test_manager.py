"""A conversation that never overflows and never forgets."""

import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx import Agent, LimitError, ManagerConfig, coding_tools
from praisonctx.context.tokens import count_tokens
from tests.helpers import assert_well_formed, extends, fewer, use, write
from tests.scripted import ScriptedModel, call, error

WORDS = "amber basin cedar delta ember fjord grove heath inlet jetty knoll ledge marsh 17 4096 {} é\n".split(" ")


def prose(seed, words):
    return f"note {seed}: " + " ".join(random.Random(seed).choices(WORDS, k=words))


def fetch(seed: int, words: int = 300, padding: str = "") -> str:
    return prose(seed, words)


def tokens_in(request):
    texts = [message["content"] or "" for message in request["messages"]]
    texts += [json.dumps(message.get("tool_calls", "")) for message in request["messages"]]
    return count_tokens("\n".join([*texts, json.dumps(request.get("tools", ""))]))


def read_back(agent, artifact):
    """All of an artifact, as the model would page through it."""
    text, place = "", {"start_line": 1}
    while place:
        page = use(agent, "artifact_chunk", artifact=artifact, **place)
        body, footer = re.fullmatch(r"(?s)(.*?)(\[Lines? \d[^\n]*\])?", page).groups("")
        text += body[:-1] if "column=" in footer else body
        place = {name: int(value) for name, value in re.findall(r"(start_line|column)=(\d+)", footer)}
    return text


def test_budgets_fall_back_to_the_default_then_the_environment(monkeypatch):
    monkeypatch.setenv("PRAISONAI_CONTEXT_TOOL_OUTPUT_MAX", "1234")
    manager = Agent().context_manager
    manager.set_tool_budget("web_search", max_tokens=2000)
    assert (manager.get_tool_budget("web_search"), manager.get_tool_budget("other")) == (2000, 1234)
    assert Agent(context=ManagerConfig(default_tool_output_max=50)).context_manager.get_tool_budget("other") == 50


def test_truncation_keeps_to_real_tokens_and_names_the_whole():
    manager = Agent().context_manager
    manager.set_tool_budget("t", 200)
    whole = "<|endoftext|>" + prose(1, 3000)
    cut = manager.truncate_tool_output("t", whole)
    assert cut.endswith("...[output truncated]...") and 150 < count_tokens(cut) <= 200
    assert manager.store.load(re.search(r"artifact (\w+)", cut)[1]) == whole
    assert manager.truncate_tool_output("t", "short") == "short"


def test_a_tools_budget_moves_its_result_to_disk(model):
    model.script(call("fetch", seed=1, words=1000), "Done.")
    agent = Agent(tools=[fetch], context={"tool_budgets": {"fetch": 300}})
    [artifact] = agent.run("Go").artifacts
    assert artifact in model.results()[0] and count_tokens(model.results()[0]) <= 300
    assert list(agent.context_manager.get_stats()["tokens_by_tool"]) == ["fetch"]


def test_a_short_conversation_is_left_alone(model):
    model.script(*(call("fetch", seed=n) for n in range(30)), "Done.")
    Agent(tools=[fetch]).chat("Go")
    assert all(extends(later, earlier) for earlier, later in zip(model.requests, model.requests[1:], strict=False))


def test_old_results_are_masked_in_batches_and_protected_ones_never(model):
    def keep(seed: int) -> str:
        return prose(seed, 300)

    model.script(call("keep", seed=0), *(call("fetch", seed=n, words=900) for n in range(1, 70)), "Done.")
    agent = Agent(tools=[fetch, keep], context={"protected_tools": ["keep"]})
    result = agent.run("Go")
    assert 1 <= result.metrics["masks"] <= 5 and not result.metrics["compactions"]
    assert all("moved to" not in text for at in range(len(model.requests)) for text in model.results(at)[-12:])
    assert model.results()[0] == prose(0, 300)
    assert read_back(agent, re.fullmatch(r"\[moved to artifact (\w+)\]", model.results()[1])[1]) == prose(1, 900)


STEPS = st.lists(
    st.lists(st.tuples(st.sampled_from([5, 200, 1500, 9000]), st.sampled_from([0, 0, 900])), max_size=4), max_size=14
)


@fewer(10)
@given(STEPS, st.sampled_from([2500, 4096, 16_000]))
def test_any_conversation_fits_stays_whole_and_can_be_read_back(steps, window):
    model, seeds, texts = ScriptedModel(), iter(range(1000)), []
    for step in [*steps, []]:
        made = [(next(seeds), words, prose(next(seeds), padding)) for words, padding in step]
        texts += [text for seed, words, padding in made for text in (prose(seed, words), padding)]
        model.script(
            [call("fetch", seed=seed, words=words, padding=padding) for seed, words, padding in made] or "Done."
        )
    rewritten = set()

    def listen(event):
        if event.type == "notice":
            rewritten.add(len(model.requests))

    with Agent(llm="m", base_url=model.url, tools=[fetch], context_window=window, on_event=listen) as agent:
        for number in range(steps.count([]) + 1):
            agent.chat(f"Task {number}")
        for at, request in enumerate(model.requests):
            assert tokens_in(request) <= window
            assert_well_formed(request)
            assert at == 0 or at in rewritten or extends(request, model.requests[at - 1])
        reachable, known = [message["content"] or "" for message in model.requests[-1]["messages"]], set()
        reachable += [
            str(json.loads(made["function"]["arguments"])["padding"])
            for message in model.requests[-1]["messages"]
            for made in message.get("tool_calls", ())
        ]
        reachable.append(
            " ".join(f"artifact chapter-{n + 1}" for n in range(agent.context_manager.get_stats()["chapters"]))
        )
        for text in reachable:
            new = set(re.findall(r"artifact ([0-9a-f]{10}|chapter-\d+)", text)) - known
            known |= new
            reachable += [read_back(agent, artifact) for artifact in new]
    model.close()
    assert all(any(text in found for found in reachable) for text in texts)


def test_compaction_carries_the_request_the_users_words_the_plan_and_the_files(model):
    model.script(
        "A is done.",
        call("update_plan", steps=["Write b.txt", "Check it"]),
        call("file_write", path="b.txt", content="b"),
    )
    model.script(*(call("fetch", seed=n) for n in range(40)), "B is done.")
    agent = Agent(tools=[fetch, *coding_tools()], autonomy=True, context_window=6000)
    agent.chat("Task A: use tabs everywhere.")
    assert agent.run("Task B: write b.txt, fix it and leave legacy.py alone.").metrics["compactions"] > 1
    note = model.requests[-1]["messages"][1]["content"]
    assert "The current request:\nTask B: write b.txt, fix it and leave legacy.py alone.\n[Set a plan" in note
    assert all(part in note for part in ("use tabs everywhere", "[ ] Check it", "so far:\nb.txt", "artifact "))


def test_compacting_by_hand_keeps_what_it_is_told_and_needs_no_model(model, praisonai):
    model.always("Fine.")
    done = praisonai("chat", input="First\nSecond\n/context compact the port is 8431\nThird\n")
    assert "chapter 1" in done.stdout and len(model.requests) == 3
    assert "the port is 8431" in model.requests[-1]["messages"][1]["content"]


def test_what_cannot_fit_is_refused_with_the_numbers_and_the_chat_goes_on(model):
    model.always("Fine.")
    agent = Agent(context_window=3000)
    with pytest.raises(LimitError, match=r"window of 3,000 tokens.*request \d"):
        agent.chat(prose(1, 5000))
    assert not model.requests
    assert agent.chat("Something short") == "Fine."


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 4000 tokens.",
        "context window exceeded",
        "exceeds the available context size (90000 tokens)",
    ],
)
def test_a_request_that_the_provider_finds_too_long_is_compacted_and_sent_again(model, message):
    model.script(*(call("fetch", seed=n) for n in range(10)), error(400, message), "Done.")
    assert Agent(tools=[fetch]).chat("Go") == "Done."
    assert model.sizes[-1] < model.sizes[-2] * 0.7


def test_rereading_the_same_files_after_each_compaction_stops_with_a_reason(model):
    write({f"{n}.txt": prose(n, 350) for n in range(8)})
    model.always(lambda body: call("file_read", path=f"{len(model.requests) % 8}.txt"))
    result = Agent(tools=coding_tools(), context_window=5000).run("Study the files")
    assert result.status == "loop" and 1 < result.metrics["compactions"] < result.steps / 2


def test_a_long_run_on_a_small_window_finds_a_fact_from_its_third_step(model):
    def remember(step: int) -> str:
        return f"The vault code is {step * 2971}." if step == 3 else prose(step, 60)

    model.script(
        *(call("remember", step=n) for n in range(1, 2000)),
        call("artifact_grep", artifact="history", pattern="vault code is"),
    )
    model.script(lambda body: re.search(r"code is (\d+)", body["messages"][-1]["content"])[1])
    agent = Agent(tools=[remember], context_window=16_000, max_iterations=2001)
    assert agent.chat("Go") == "8913"
    assert max(map(tokens_in, model.requests[::50])) <= 16_000
    reshaping = [entry for entry in agent.list_runs()[0].to_json()["entries"] if entry["type"] == "compaction"]
    assert len(reshaping) > 20 and max(len(json.dumps(entry)) for entry in reshaping) < 400
