"""The path through litellm, against servers that speak each provider's own format."""

import json
import stat
from pathlib import Path

import pytest

from praisonctx import Agent, ProviderError, coding_tools
from praisonctx.paths import socket_dir
from tests.helpers import BUGGY, eventually, fake, repository, write
from tests.models import providers
from tests.scripted import Raw, call, chunk, error, fix_the_bug

CLAUDE = "anthropic/claude-sonnet-5-5"
FORMATS = {
    CLAUDE: providers.anthropic,
    "gemini/gemini-3.5-flash": providers.gemini,
    "ollama/small": providers.ollama,
    "openai/gpt-5.5-pro": providers.responses,
}


@pytest.fixture(autouse=True)
def keys(model, monkeypatch):
    monkeypatch.setenv("PRAISONAI_BASE_URL", model.origin)
    model.pages["/api/show"] = {"model_info": {"llama.context_length": 16384}, "template": "{{ .Tools }}"}
    for seed, name in enumerate(("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY")):
        monkeypatch.setenv(name, fake(30, seed=seed))


def ping() -> str:
    return "pong"


@pytest.mark.parametrize("name", FORMATS)
def test_the_command_fixes_a_bug(name, model, praisonai):
    repository(BUGGY)
    model.script(*map(FORMATS[name], fix_the_bug()))

    done = praisonai("-m", name, "--output", "json", "Fix the bug in calc.py")

    result = json.loads(done.stdout)
    assert (result["error"], result["result"]) == (None, "Fixed `add`; the tests pass.")
    assert result["usage"]["output_tokens"] == 100
    assert "1 passed" in json.dumps(model.requests[-1])
    assert "def test_add" in json.dumps(model.requests[2])


@pytest.mark.parametrize("name", FORMATS)
def test_a_reply_that_just_ends_is_tried_again(name, model):
    model.script(FORMATS[name]("Half an", whole=False), FORMATS[name]("A whole answer."))
    assert Agent(llm=name).chat("Hello") == "A whole answer."


def test_anthropic_gets_cache_marks_and_we_get_its_cost(model):
    model.script(providers.anthropic(call("ping")), providers.anthropic("Done."))

    result = Agent(llm=CLAUDE, tools=[ping]).run("Ping")

    request = model.requests[-1]
    assert request["system"][-1]["cache_control"] == {"type": "ephemeral"}
    assert request["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
    assert json.dumps(request).count("cache_control") <= 4
    assert (result.usage.input_tokens, result.usage.cached_tokens) == (2100, 1800)
    assert 0 < result.cost < 0.01


def test_signed_thinking_goes_back_whole_after_resume_and_not_to_another_model(model):
    thinking = (["Let me ", "ping."], "c2ln")
    model.script(providers.anthropic(call("ping"), thinking), providers.anthropic("Done."))
    model.always(providers.anthropic("Again."))
    with Agent(llm=CLAUDE, tools=[ping], reasoning_effort="low") as agent:
        agent.chat("Ping")

    for name, expected in ((CLAUDE, True), ("anthropic/claude-haiku-4-5", False)):
        with Agent(llm=name, tools=[ping], reasoning_effort="low") as agent:
            agent.resume()
            agent.chat("More")
        first_block = model.requests[-1]["messages"][1]["content"][0]
        assert (first_block == {"type": "thinking", "thinking": "Let me ping.", "signature": "c2ln"}) is expected


def test_gemini_gets_its_thought_signature_back(model):
    model.script(providers.gemini(call("ping"), "b3VyLXNpZ25hdHVyZQ=="), providers.gemini("Done."))
    Agent(llm="gemini/gemini-3.5-flash", tools=[ping]).chat("Ping")
    [part] = model.requests[-1]["contents"][1]["parts"]
    assert part["thoughtSignature"] == "b3VyLXNpZ25hdHVyZQ=="


def test_responses_gets_its_encrypted_reasoning_back(model):
    model.script(providers.responses(call("ping"), encrypted="opaque-blob"), providers.responses("Done."))
    Agent(llm="openai/gpt-5.5-pro", tools=[ping]).chat("Ping")
    assert model.paths[-1].endswith("/responses") and model.requests[-1]["tools"][0]["strict"] is False
    assert [item["encrypted_content"] for item in model.requests[-1]["input"] if item.get("type") == "reasoning"] == [
        "opaque-blob"
    ]


def test_ollama_is_told_the_window_that_we_budget_to(model):
    model.script(providers.ollama("Hi."))
    agent = Agent(llm="ollama/small")
    agent.chat("Hello")
    assert model.requests[0]["options"]["num_ctx"] == agent.context_manager.window_size == 16384


def test_each_request_brings_its_own_key(model, monkeypatch):
    model.always(providers.anthropic("Hi."))
    for seed in (7, 8):
        monkeypatch.setenv("ANTHROPIC_API_KEY", fake(30, seed=seed))
        Agent(llm=CLAUDE).chat("Hello")
        assert model.headers[-1]["x-api-key"] == fake(30, seed=seed)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(ProviderError, match=r"(?i)key"):
        Agent(llm=CLAUDE).chat("Hello")


def test_a_refused_key_is_not_tried_again_and_a_rate_limit_is(model):
    model.script(error(401, "invalid x-api-key"), error(429, "slow down", Retry_After=0), providers.anthropic("Hi."))
    with pytest.raises(ProviderError, match="invalid x-api-key"):
        Agent(llm=CLAUDE).chat("Hello")
    assert len(model.requests) == 1

    events = list(Agent(llm=CLAUDE).stream("Hello"))
    assert [event.message[-9:] for event in events if event.type == "notice"] == ["in 0.0 s."]
    assert events[-1].result.result == "Hi."


def test_an_overflow_is_recognised(model):
    write({"big.txt": "word " * 1500})
    reads = [providers.anthropic(call("file_read", path="big.txt", offset=1, limit=n)) for n in (1, 2, 3)]
    model.script(*reads, error(400, "prompt is too long: 9000 tokens > 6000 maximum"), providers.anthropic("Done."))
    assert Agent(llm=CLAUDE, tools=coding_tools()).chat("Read") == "Done."
    assert model.sizes[-1] < model.sizes[-2]


def test_an_env_file_in_the_project_is_not_read(model, praisonai, monkeypatch):
    monkeypatch.delenv("PRAISONAI_BASE_URL")
    monkeypatch.setenv("ANTHROPIC_API_BASE", model.origin)
    write({".env": f"ANTHROPIC_API_BASE={model.origin}/redirected\nANTHROPIC_API_KEY=other\n"})
    model.script(providers.anthropic("Hi."))
    assert praisonai("-m", CLAUDE, "Hello").stdout == "Hi.\n"
    assert model.paths == ["/v1/messages"]


def test_with_keep_warm_off_the_helper_is_private_and_ends_with_the_agent(model):
    model.script(providers.anthropic("Hi."))
    with Agent(llm=CLAUDE, keep_warm=0) as agent:
        agent.chat("Hello")
        socket = Path(agent._conversation.model()._helper.log).with_suffix(".sock")
        assert socket.exists()
    assert stat.S_IMODE(socket_dir().stat().st_mode) == 0o700
    eventually(lambda: not socket.exists())


def test_thinking_that_the_provider_no_longer_takes_is_dropped_for_good(model):
    refusal = error(
        400, "messages.1.content.0: Invalid `signature` in `thinking` block. It is bound to another conversation."
    )
    model.script(providers.anthropic(call("escalate"), (["Hm."], "c2ln")), refusal).always(providers.anthropic("Done."))
    agent = Agent(llm=CLAUDE, autonomy=True)
    assert agent.chat("What is Python?") == agent.chat("And Rust?") == "Done."
    assert ["c2ln" in json.dumps(request) for request in model.requests] == [False, True, False, False]


@pytest.mark.parametrize("name", ["mistral/mistral-large-latest", "deepseek/deepseek-v4-pro"])
def test_a_conversation_that_another_model_began_suits_this_one(model, name, monkeypatch):
    monkeypatch.setenv("PRAISONAI_API_KEY", fake(30))
    model.script(
        providers.gemini(call("escalate")), providers.gemini("Done."), Raw([chunk("error", content="Half")]), "Fine."
    )
    with Agent(llm="gemini/gemini-3.5-flash", autonomy=True) as agent:
        agent.chat("What is Python?")
    agent = Agent(llm=name, autonomy=True)
    agent.resume()
    assert agent.chat("More") == "Fine."
    messages = model.requests[-1]["messages"]
    assert messages[2]["tool_calls"][0]["id"] == messages[3]["tool_call_id"] and len(messages[3]["tool_call_id"]) == 9
    if name.startswith("mistral"):
        assert [message["role"] for message in messages[3:6]] == ["tool", "assistant", "user"]
    else:
        assert all("reasoning_content" in message for message in messages if message["role"] == "assistant")
