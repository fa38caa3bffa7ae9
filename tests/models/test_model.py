"""OpenAI-compatible endpoints, well-behaved and not."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from praisonctx import Agent, CancelToken, LoopError, ProviderError, UsageError
from praisonctx.config.options import ModelConfig
from praisonctx.models import catalog
from praisonctx.models.embedded import as_plain_text
from praisonctx.models.routing import DEFAULT_MODELS, route, with_model
from tests.helpers import assert_well_formed, fake_key
from tests.scripted import Raw, call, chunk, error, sse

DONE = b"data: [DONE]\n\n"


@pytest.fixture
def seen():
    return []


@pytest.fixture
def echo(seen):
    def echo(text: str = "") -> str:
        seen.append(text)
        return text

    return echo


def text_shown(events):
    return "".join(event.text for event in events if event.type == "text")


def test_a_refused_key_is_not_tried_again_or_shown(model, praisonai, monkeypatch):
    monkeypatch.setenv("PRAISONAI_API_KEY", fake_key())
    model.always(error(401, f"Incorrect key {fake_key()}"))
    done = praisonai("Hello")
    assert (done.returncode, done.stdout, len(model.requests)) == (3, "", 1)
    assert "401" in done.stderr and fake_key() not in done.stderr
    assert model.headers[0]["Authorization"] == f"Bearer {fake_key()}"


def test_an_endless_rate_limit_ends(model, praisonai):
    model.always(error(429, "slow down", Retry_After=0))
    assert praisonai("Hello").returncode == 3
    assert len(model.requests) == 5


def test_a_very_long_retry_after_is_not_waited_for(model):
    model.always(error(429, "quota", Retry_After=3600))
    with pytest.raises(ProviderError, match="3600 s"):
        Agent().chat("Hello")


def test_a_dropped_stream_shows_no_text_twice(model):
    def dropped():
        yield chunk(content="The answer ")
        raise ConnectionError

    model.script(Raw(dropped()), "The answer is 42.")
    events = list(Agent().stream("Hello"))
    assert text_shown(events) == events[-1].result.result == "The answer is 42."


def test_a_stalled_stream_is_tried_again(model):
    release = threading.Event()

    def stalled():
        yield chunk(content="The")
        release.wait(20)

    model.script(Raw(stalled()), "The end.")
    assert Agent(stall_timeout=0.2).chat("Hello") == "The end."
    release.set()


def test_cancelling_breaks_a_silent_stream(model):
    cancel, release = CancelToken(), threading.Event()
    model.script(lambda body: cancel.cancel() or (release.wait(20) and "Late."))
    assert Agent().run("Hello", cancel=cancel).status == "interrupted"
    release.set()


@pytest.mark.parametrize("reply", [Raw([b"<html>Sign in</html>"]), Raw([b"data: {oops\n\n"]), Raw([sse([1])])])
def test_what_is_no_completion_is_tried_again(model, reply):
    model.script(reply, "Fine.")
    assert Agent().chat("Hello") == "Fine."


def test_an_error_inside_a_stream_is_reported(model):
    model.script(Raw([sse({"error": {"code": 400, "message": "no such model"}})]))
    with pytest.raises(ProviderError, match="no such model"):
        Agent().chat("Hello")


def test_a_server_that_does_not_stream_works(model):
    model.script(
        Raw([json.dumps({"choices": [{"message": {"content": "Whole."}, "finish_reason": "stop"}]}, indent=1).encode()])
    )
    assert Agent().chat("Hello") == "Whole."


def test_an_empty_reply_is_tried_once_more_and_is_never_a_success(model, praisonai):
    model.always(Raw([chunk("stop", content=""), DONE]))
    done = praisonai("Hello")
    assert (done.returncode, len(model.requests)) == (3, 2)
    assert "empty" in done.stderr


@pytest.mark.parametrize(
    "form",
    ["<tool_call>\n{}\n</tool_call>", "{}", "```json\n{}\n```", "\n<tool_call>{}"],
    ids=["tags", "bare", "fenced", "unclosed"],
)
def test_a_call_written_as_text_is_recovered_and_not_shown(model, echo, seen, form):
    model.script(form.format('{"name": "echo", "arguments": {"text": "hi"}}'), "Done.")
    assert text_shown(Agent(tools=[echo]).stream("Go")) == "Done."
    assert seen == ["hi"]


@pytest.mark.parametrize(
    "answer", ['{"name": "Ada", "arguments": 1}', 'Write <tool_call>{"name": "echo"}</tool_call> to call.']
)
def test_an_answer_that_resembles_a_call_stays_an_answer(model, echo, seen, answer):
    model.script(answer)
    assert text_shown(Agent(tools=[echo]).stream("Go")) == answer
    assert not seen


def test_calls_that_end_with_stop_and_share_an_index_or_lack_ids_all_run(model, echo, seen):
    calls = [{"index": 0, "function": {"name": "echo", "arguments": json.dumps({"text": text})}} for text in "ab"]
    repeated = [call("echo", text=text) | {"id": "same"} for text in "cd"]
    model.script(Raw([*(chunk(tool_calls=[item]) for item in calls), chunk("stop"), DONE]), repeated, "Done.")
    Agent(tools=[echo]).chat("Go")
    ids = [message["tool_call_id"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    assert seen == ["a", "b", "c", "d"] and len(set(ids)) == 4
    assert_well_formed(model.requests[-1])


@pytest.mark.parametrize(
    ("arguments", "finish", "reason"),
    [
        ('{"text": "cut', "length", "output limit"),
        ("text=1", "tool_calls", "not valid JSON"),
        ('{"text":' + "[" * 500 + "]" * 500 + "}", "stop", "nested"),
    ],
    ids=["cut", "broken", "deep"],
)
def test_unusable_arguments_are_never_run_or_kept(model, echo, seen, arguments, finish, reason):
    part = {"index": 0, "id": "c", "function": {"name": "echo", "arguments": arguments}}
    model.script(Raw([chunk(tool_calls=[part]), chunk(finish), DONE]), "Done.")
    Agent(tools=[echo]).chat("Go")
    assert not seen and reason in model.results()[0]
    assert model.requests[-1]["messages"][-2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_a_long_odd_call_id_goes_back_unchanged(model, echo):
    odd = "../a/b" * 250
    model.script(call("echo", text="x" * 40_000) | {"id": odd}, "Done.")
    Agent(tools=[echo]).chat("Go")
    assert model.requests[-1]["messages"][-1]["tool_call_id"] == odd


def test_an_answer_cut_by_the_output_limit_is_continued(model):
    model.script(Raw([chunk("length", content="One, tw"), DONE]), "o, three.")
    assert Agent().chat("Count") == "One, two, three."


def test_reasoning_goes_back_only_to_the_model_that_made_it(model):
    details = [{"type": "reasoning.text", "index": 0, "text": text} for text in ("Hm", "m.")]
    thinking = [chunk(reasoning_content=item["text"], reasoning_details=[item]) for item in details]
    model.script(Raw([*thinking, chunk("stop", content="Yes."), DONE])).always("Fine.")
    agent = Agent()
    agent.chat("One")
    agent.chat("Two")
    reply = model.requests[-1]["messages"][2]
    assert reply["reasoning_content"] == reply["reasoning_details"][0]["text"] == "Hmm."

    agent.set_model("other")
    agent.chat("Three")
    assert model.requests[-1]["messages"][2] == {"role": "assistant", "content": "Yes."}


@pytest.mark.parametrize("repeats", [5000, 300])
def test_one_sentence_without_end_is_stopped_with_what_came_before(model, repeats):
    model.script(Raw([chunk(content="First this. "), *[chunk(content="I will check. ")] * repeats, chunk("length")]))
    with pytest.raises(LoopError, match="repeating") as stopped:
        Agent().chat("Go")
    assert stopped.value.result.result.startswith("First this. I will check")


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        ({"/props": {"default_generation_settings": {"n_ctx": 8192}}}, 8192),
        ({"/v1/models": {"data": [{"id": "scripted", "max_model_len": 20_000}]}}, 20_000),
        ({"/api/ps": {"models": [{"name": "scripted:latest", "context_length": 6000}]}}, 6000),
        ({"/api/ps": {"models": []}, "/api/show": {"parameters": "top_k 1"}}, 4096),
        ({"/props": {"default_generation_settings": 1}}, 128_000),
    ],
)
def test_a_local_server_is_asked_for_its_real_window(model, pages, window):
    model.pages = pages
    assert Agent().context_manager.window_size == window


def test_a_known_model_has_a_cost(model):
    model.script("Hi.", "Hi.")
    assert Agent(llm="gpt-6-sol").run("Hello").cost > 0
    assert Agent().run("Hello").cost is None


@pytest.mark.parametrize(("variable", "name"), DEFAULT_MODELS.items())
def test_a_key_picks_a_model_that_the_table_knows(monkeypatch, variable, name):
    monkeypatch.setenv(variable, fake_key())
    assert route(ModelConfig()).name == name
    assert name.startswith("openrouter/") or catalog.entry(name)["max_input_tokens"] > 30_000


def test_openais_endpoint_variable_does_not_draw_other_providers_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    assert route(ModelConfig("anthropic/claude-sonnet-5-5")).base_url is None
    assert route(ModelConfig("meta-llama/some-model")).wire_name == "meta-llama/some-model"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (ModelConfig("nonesuch"), "Name its provider"),
        (ModelConfig("openai/gpt-6-sol"), "OPENAI_API_KEY"),
        (ModelConfig("m", "localhost:80"), "must look like"),
    ],
)
def test_a_model_that_cannot_be_reached_is_explained(config, message):
    with pytest.raises(UsageError, match=message):
        route(config)


def test_the_embedded_model_sees_its_earlier_calls():
    made = {"function": {"name": "ping", "arguments": "{}"}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Go"},
        {"role": "assistant", "content": None, "tool_calls": [made, made]},
        *[{"role": "tool", "content": "pong"}] * 2,
    ]
    turns = as_plain_text(messages, [{"function": {"name": "ping"}}])
    assert [turn["role"] for turn in turns] == ["system", "user", "assistant", "user"]
    assert '{"name": "ping"}' in turns[0]["content"] and "file_edit" not in turns[0]["content"]
    assert turns[2]["content"].count("<tool_call>") == turns[3]["content"].count("pong") == 2


def test_keep_alives_do_not_hide_a_stall(model):
    def stalled():
        yield chunk(content="The")
        for _ in range(400):
            time.sleep(0.05)
            yield b": still here\n\n"
        yield chunk("stop", content=" late one.")

    model.script(Raw(stalled()), "The end.")
    assert Agent(stall_timeout=0.2).chat("Hello") == "The end."


def test_a_key_and_an_endpoint_follow_a_switch_only_within_their_provider():
    deepseek = ModelConfig("deepseek/deepseek-v4-pro", api_key=fake_key())
    assert [with_model(deepseek, name).api_key for name in ("claude-sonnet-5-5", "deepseek/other")] == [
        None,
        fake_key(),
    ]
    own = ModelConfig("small", "http://127.0.0.1:1/v1")
    assert {with_model(own, name).base_url for name in ("Qwen/large", "local-llama")} == {own.base_url}
    assert {with_model(own, name).base_url for name in ("anthropic/claude", "local", "local/a/b")} == {None}


@pytest.mark.parametrize("sized", [True, False])
def test_a_server_that_closes_each_connection_works(sized):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            body = chunk(content="One, ") + chunk("stop", content="two.") + DONE
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + b"Content-Length: %d\r\n" % len(body) * sized + b"\r\n" + body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        agent = Agent(llm="m", base_url=f"http://127.0.0.1:{server.server_port}")
        results = [agent.run("Count") for _ in range(2)]
        server.shutdown()
    assert [(result.result, result.metrics["retries"]) for result in results] == [("One, two.", 0)] * 2
