"""Where a resumed run's requests go, and which keys go with them."""

import json
import shutil
import socketserver
import subprocess
import threading
from pathlib import Path

import pytest

from praisonctx import Agent, CancelToken, UsageError, coding_agent
from praisonctx.config import files
from praisonctx.runs import layout
from tests.cli.terminal import Terminal
from tests.helpers import fake, fake_key, stored_bytes, write
from tests.models import providers
from tests.scripted import ScriptedModel, call

CLAUDE = "anthropic/claude-sonnet-5-5"
HOSTED_KEY, OWN_KEY, OTHER_KEY = (fake_key(seed) for seed in range(3))
SECRET = fake(24)


@pytest.fixture(scope="module")
def proxy():
    """A proxy that notes which host is asked for, and connects to none."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.server.hosts.append(self.rfile.readline().split()[1].decode())
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def hosts(home, proxy, monkeypatch):
    """The providers' own hosts that were asked for."""
    proxy.hosts = []
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.server_address[1]}")
    return proxy.hosts


@pytest.fixture
def private():
    server = ScriptedModel().always("Private.")
    server.pages["/api/show"] = {"model_info": {"llama.context_length": 16384}, "template": "{{ .Tools }}"}
    yield server
    server.close()


@pytest.fixture
def other():
    server = ScriptedModel().always("Other.")
    yield server
    server.close()


@pytest.fixture
def environment(monkeypatch):
    """Set these variables, in place of those of the call before."""
    names = []

    def use(**variables):
        while names:
            monkeypatch.delenv(names.pop())
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
            names.append(name)

    return use


def begin(**arguments):
    with Agent(**arguments) as agent:
        agent.chat("The private matter")
        return agent.run_id


def go_on(**arguments):
    with Agent(**arguments) as agent:
        agent.resume()
        return agent.chat("Go on")


def keys_sent(server):
    return {key for key in (HOSTED_KEY, OWN_KEY, OTHER_KEY) for headers in server.headers if key in str(headers)}


def user_settings(**values):
    write({files.user_settings(): "".join(f"{name} = {json.dumps(value)}\n" for name, value in values.items())})


@pytest.mark.parametrize("source", ["option", "settings", "PRAISONAI_BASE_URL", "OPENAI_BASE_URL"])
@pytest.mark.parametrize("name", [[], ["-m", "gpt-4o"]])
def test_a_run_stays_on_its_server(source, name, private, other, environment, praisonai):
    options = ["--base-url", private.url] if source == "option" else []
    if source == "settings":
        user_settings(base_url=private.url)
    elif source != "option":
        environment(**{source: private.url})
    assert praisonai(*options, *name, "Hello").stdout == "Private.\n"

    user_settings()
    environment(OPENAI_BASE_URL=other.url, OPENAI_API_KEY=HOSTED_KEY)
    assert praisonai("-c", "Go on").stdout == "Private.\n"
    environment(PRAISONAI_BASE_URL=other.url, PRAISONAI_MODEL="large", PRAISONAI_API_KEY=OTHER_KEY)
    assert praisonai("-c", "Go on").stdout == "Private.\n"
    assert len({request["model"] for request in private.requests}) == 1
    assert not other.requests and not keys_sent(private)


@pytest.mark.parametrize(
    ("name", "variable", "protocol"),
    [
        ("ollama/small", "OLLAMA_API_BASE", providers.ollama),
        (CLAUDE, "ANTHROPIC_BASE_URL", providers.anthropic),
        ("claude-sonnet-5-5", "ANTHROPIC_API_BASE", providers.anthropic),
        ("gemini/gemini-3.5-flash", "GEMINI_API_BASE", providers.gemini),
        ("lm_studio/small", "LM_STUDIO_API_BASE", str),
    ],
)
def test_a_server_from_a_providers_variable_is_remembered(name, variable, protocol, private, other, environment):
    private.always(lambda body: protocol("Private."))
    keys = {"ANTHROPIC_API_KEY": OWN_KEY, "GEMINI_API_KEY": OWN_KEY}
    environment(**{variable: private.origin}, **keys)
    begin(llm=name)
    environment(**keys, OPENAI_API_KEY=HOSTED_KEY, OPENAI_BASE_URL=other.url)
    assert go_on() == "Private."
    environment(**{"ANTHROPIC_API_BASE": other.origin, variable: other.origin}, **keys)
    assert go_on() == go_on(llm="unheard-of") == "Private."
    assert not other.requests and HOSTED_KEY not in keys_sent(private)


def test_the_window_is_asked_of_the_runs_server(private, other, environment):
    private.always(lambda body: providers.ollama("Private."))
    environment(OLLAMA_API_BASE=private.origin)
    begin(llm="ollama/small")
    environment(OLLAMA_API_BASE=other.origin, PRAISONAI_MODEL="ollama/large", PRAISONAI_CONTEXT_WINDOW="99000")
    with Agent() as agent:
        agent.resume()
        agent.warm_up()
        assert (agent.context_manager.window_size, agent.base_url) == (16384, private.origin)


def test_a_given_window_is_remembered(private, environment):
    begin(base_url=private.url, context_window=9000)
    environment(PRAISONAI_CONTEXT_WINDOW="99000")
    for given, expected in ((None, 9000), (12000, 12000), (None, 12000)):
        with Agent(context_window=given) as agent:
            agent.resume()
            agent.chat("Go on")
            assert agent.context_manager.window_size == expected


@pytest.mark.parametrize(
    ("name", "provider", "host"),
    [("openai/gpt-4o", "OPENAI", "api.openai.com:443"), (CLAUDE, "ANTHROPIC", "api.anthropic.com:443")],
)
def test_a_hosted_run_stays_with_its_provider(name, provider, host, other, environment, hosts):
    def try_once(agent):
        cancel = CancelToken()
        hosts.clear()
        agent.run("Hello", on_event=lambda event: event.type == "notice" and cancel.cancel(), cancel=cancel)
        return set(hosts)

    key = {f"{provider}_API_KEY": HOSTED_KEY}
    environment(**key)
    with Agent(llm=name) as agent:
        assert try_once(agent) == {host}
    environment(**key, **{f"{provider}_BASE_URL": other.url}, PRAISONAI_BASE_URL=other.url, PRAISONAI_MODEL="large")
    with Agent() as agent:
        agent.resume()
        assert try_once(agent) == {host} and agent.model == name and not other.requests

    environment(**{f"{provider}_API_KEY": OTHER_KEY})  # a renewed key
    with Agent() as agent:
        agent.resume()
    for variables in ({}, {f"{provider}_API_KEY": OTHER_KEY, f"{provider}_BASE_URL": other.url}):
        environment(**variables, GROQ_API_KEY=OTHER_KEY)
        with pytest.raises(UsageError, match=f"{provider}_API_KEY"):
            Agent().resume()


def test_a_switch_is_remembered_without_another_prompt(private, other, environment):
    with Agent(base_url=private.url) as agent:
        agent.chat("Hello")
        agent.set_model("local")
    environment(PRAISONAI_BASE_URL=other.url, PRAISONAI_MODEL="large")
    with Agent() as agent:
        agent.resume()
        assert (agent.model, agent.base_url, agent.context_manager.window_size) == ("local", None, 8192)
    assert go_on(base_url=other.url) == "Other." and other.requests[0]["model"] == "large"


def test_a_server_may_call_its_model_local(private):
    begin(llm="local", base_url=private.url)
    assert go_on() == "Private."


def test_a_name_alone_stays_on_the_server_unless_it_is_another_providers(private, other, environment):
    begin(llm="small", base_url=private.url)
    environment(OPENAI_BASE_URL=other.url, OPENAI_API_KEY=HOSTED_KEY)
    for name in ("large", "gpt-4o", "Qwen/large", "openai/openai/gpt-oss-120b", "small"):
        assert go_on(llm=name) == go_on() == "Private."
        assert private.requests[-1]["model"] == name.removeprefix("openai/")
    assert go_on(llm="openai/gpt-4o") == go_on() == "Other."
    assert not keys_sent(private)

    private.always(providers.anthropic("Claude."))
    environment(ANTHROPIC_BASE_URL=private.origin, ANTHROPIC_API_KEY=OWN_KEY)
    assert go_on(llm=CLAUDE) == "Claude."


def test_a_url_alone_moves_the_model_with_its_own_key(private, other, environment):
    environment(OPENAI_API_KEY=OWN_KEY)
    begin(llm="small", base_url=private.url)
    assert go_on(base_url=other.url) == go_on() == "Other."
    assert other.requests[-1]["model"] == "small" and keys_sent(other) == {OWN_KEY}


@pytest.mark.parametrize(
    ("name", "provider", "protocol"), [("openai/gpt-4o", "OPENAI", str), (CLAUDE, "ANTHROPIC", providers.anthropic)]
)
def test_a_url_alone_does_not_take_a_hosted_key_along(name, provider, protocol, private, other, environment):
    other.always(protocol("Hosted."))
    private.always(protocol("Private."))
    environment(**{f"{provider}_BASE_URL": other.origin, f"{provider}_API_KEY": HOSTED_KEY})
    begin(llm=name)
    assert go_on(base_url=private.origin) == go_on(base_url=private.origin) == go_on() == "Private."
    assert not keys_sent(private)


@pytest.mark.parametrize("variable", ["PRAISONAI_API_KEY", "OPENAI_API_KEY"])
def test_a_servers_key_is_known_again_and_no_other_takes_its_place(variable, private, environment, praisonai, home):
    environment(**{variable: OWN_KEY})
    begin(base_url=private.url)
    assert go_on() == "Private." and OWN_KEY in private.headers[-1]["Authorization"]

    for variables in ({}, {variable: HOSTED_KEY}):
        environment(**variables)
        done = praisonai("-c", "Go on")
        assert done.returncode == 2 and variable in done.stderr and "--base-url" in done.stderr
    environment(**{variable: OTHER_KEY}, PRAISONAI_BASE_URL=private.url)
    assert go_on() == "Private."
    environment()
    assert go_on(base_url=private.url) == "Private."
    assert keys_sent(private) == {OWN_KEY, OTHER_KEY} and OWN_KEY.encode() not in stored_bytes(home)


def test_a_server_that_had_no_key_gets_no_hosted_one_even_if_it_is_named(private, environment):
    begin(llm="small", base_url=private.url)
    environment(OPENAI_API_KEY=HOSTED_KEY, PRAISONAI_BASE_URL=private.url)
    assert go_on() == go_on(llm="small", base_url=private.url) == "Private." and not keys_sent(private)


@pytest.mark.parametrize(
    "form", ["http://me:{secret}@{host}/v1", "http://{host}/v1?k={secret}", "http://{host}/{secret}"]
)
def test_a_secret_in_the_url_is_not_stored(form, private, other, environment, praisonai, home):
    url = form.format(secret=SECRET, host=private.origin.removeprefix("http://"))
    begin(base_url=url)
    environment(PRAISONAI_BASE_URL=other.url)
    done = praisonai("-c", "Go on")
    assert done.returncode == 2 and "--base-url" in done.stderr and SECRET not in done.stderr
    assert go_on(base_url=url) == "Private."
    for variable in ("PRAISONAI_BASE_URL", "OPENAI_BASE_URL"):
        environment(**{variable: url})
        assert go_on() == "Private."
    assert (
        len({(path, headers["Authorization"]) for path, headers in zip(private.paths, private.headers, strict=True)})
        == 1
    )
    assert SECRET.encode() not in stored_bytes(home)


def test_subagents_sub_calls_and_new_conversations_follow_the_run(private, other, environment):
    run = begin(llm="small", base_url=private.url)
    environment(PRAISONAI_BASE_URL=other.url, PRAISONAI_MODEL="large", PRAISONAI_SUB_MODEL="tiny")
    with coding_agent(permissions="full", autonomy=False) as agent:
        agent.resume(run)
        private.script(call("execute_code", code="print(llm_query('Why?'))"))
        assert agent.chat("Go on") == agent.delegate("Look").result == "Private."
        agent.reset()
        agent.chat("Anew")
    assert [request["model"] for request in private.requests[1:]] == ["small", "tiny", "small", "small", "small"]
    assert not other.requests


def test_chat_follows_each_run_that_it_resumes(private, other, environment, praisonai):
    first, second = begin(llm="small", base_url=private.url), begin(llm="large", base_url=other.url)
    environment(OPENAI_API_KEY=HOSTED_KEY)
    lines = [f"/resume {first}", "One", f"/resume {second}", "Two", "/model tiny", f"/resume {first}", "/new", "Three"]
    assert praisonai("chat", input="\n".join(lines)).returncode == 0
    assert [request["model"] for request in private.requests] == ["small", "small", "tiny"]
    assert len(other.requests) == 2


def test_a_refused_resume_changes_nothing(private, other, environment):
    run = begin(base_url=private.url, api_key=OWN_KEY)
    environment(PRAISONAI_BASE_URL=other.url)
    with Agent() as agent:
        with pytest.raises(UsageError, match="key is missing"):
            agent.resume(run)
        assert go_on(api_key=OWN_KEY) == "Private."
        assert agent.chat("Hello") == "Other." and "private matter" not in json.dumps(other.requests)


def test_the_endpoint_is_in_the_log_before_the_prompt(private, home):
    begin(base_url=private.url)
    [log] = home.glob(".praisonai/runs/*/*/log.jsonl")
    lines = log.read_text().splitlines(keepends=True)
    prompt = next(number for number, line in enumerate(lines, 1) if json.loads(line)["type"] == "prompt")
    log.write_text("".join(lines[:prompt]))  # as after a kill
    assert go_on() == "Private."


@pytest.fixture
def format_1(home, project):
    """Store the first release's run, as if it had used this model."""

    def store(model):
        folder = layout.project_dir(home / ".praisonai/runs", project)
        shutil.copytree(Path(__file__).parent / "format-1", folder)
        [log] = folder.glob("*/log.jsonl")
        log.write_text(log.read_text().replace('"scripted"', json.dumps(model)))

    return store


@pytest.mark.parametrize("name", ["small", "gpt-4o", "Qwen/large"])
def test_a_run_of_format_1_needs_an_endpoint_once(name, format_1, private, other, environment, praisonai):
    format_1(name)
    environment(OPENAI_BASE_URL=other.url, OPENAI_API_KEY=HOSTED_KEY, PRAISONAI_MODEL="openai/gpt-4o")
    for options in ([], ["-m", "large"]):
        done = praisonai("-c", *options, "Go on")
        assert done.returncode == 2 and "--base-url" in done.stderr
    assert go_on(base_url=private.url) == go_on() == "Private."
    assert private.requests[-1]["model"] == name and not other.requests


def test_a_run_of_format_1_goes_to_the_provider_in_its_name(format_1, private, other, environment):
    format_1(CLAUDE)
    environment(PRAISONAI_BASE_URL=private.url, PRAISONAI_MODEL="small")
    with pytest.raises(UsageError, match="ANTHROPIC_API_KEY"):
        go_on()
    other.always(providers.anthropic("Claude."))
    environment(PRAISONAI_BASE_URL=private.url, ANTHROPIC_BASE_URL=other.origin, ANTHROPIC_API_KEY=HOSTED_KEY)
    assert go_on() == "Claude." and not private.requests


def test_a_run_of_format_1_does_not_go_to_openai_for_its_prefix_alone(format_1, other, environment):
    format_1("openai/my-own")
    environment(OPENAI_API_KEY=HOSTED_KEY)
    with pytest.raises(UsageError, match="--base-url"):
        go_on()
    environment(OPENAI_API_KEY=HOSTED_KEY, OPENAI_BASE_URL=other.url)
    assert go_on(llm="openai/gpt-4o") == "Other."


@pytest.mark.parametrize("switches", [False, True])
def test_the_line_that_chat_prints_works(switches, private, other, environment, tmp_path):
    workspace = tmp_path / "another place"
    write({"notes.txt": "the notes"}, workspace)
    other.always(providers.anthropic("Claude."))
    environment(ANTHROPIC_BASE_URL=other.origin, ANTHROPIC_API_KEY=HOSTED_KEY)
    options = ["-C", str(workspace), "--base-url", f"{private.url}?a=1&k={SECRET}", "-m", "small"]
    screen = Terminal("chat", *options, "Hello", columns=500, PRAISONAI_ARTIFACT_DIR="the store")
    try:
        screen.expect("Private.")
        if switches:
            screen.say(f"/model {CLAUDE}", then=f"The model is {CLAUDE}")
        screen.say("/exit", then="To go on: ")
        assert screen.exit_code() == 0
        line = screen.text.partition("To go on: ")[2].splitlines()[0]
    finally:
        screen.process.close(force=True)
    done = subprocess.run(line, shell=True, input="See @notes.txt", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    sent = json.dumps((other if switches else private).requests[-1])
    assert "Hello" in sent and "the notes" in sent
