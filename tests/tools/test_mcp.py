import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from praisonctx import Agent, CancelToken
from praisonctx.paths import config_dir
from tests.helpers import eventually, fake_key, use, write
from tests.scripted import call

SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]
STDIO = {"command": SERVER[0], "args": SERVER[1:], "env": {"SOURCE": "${WEATHER_SOURCE:-nowhere}"}}


def configure(**servers):
    write({"mcp.json": "\ufeff" + json.dumps({"mcpServers": servers}, indent=2).replace("\n", "\r\n")}, config_dir())


def test_a_server_with_200_tools_costs_little_and_its_results_take_the_usual_path(model, praisonai, monkeypatch):
    model.script("Without.")
    praisonai("Look at ./x")
    configure(weather=STDIO, dead={"command": "sh", "args": ["-c", "echo TOKEN is not set >&2"]})
    monkeypatch.setenv("WEATHER_SOURCE", fake_key())
    model.script(
        call("mcp_find", query="city weather"),
        call("mcp_call", tool="weather/forecast", arguments={"city": "Oslo", "days": 3000}),
        "Sunny.",
    )

    done = praisonai("Look at ./x")

    assert (done.returncode, done.stdout) == (0, "Sunny.\n") and "dead is unavailable" in done.stderr
    assert "TOKEN is not set" in done.stderr
    assert model.sizes[1] - model.sizes[0] < 1500
    found, answer = model.results()
    assert found.startswith("weather/forecast: The weather") and '"city"' in found
    assert "stored whole as artifact" in answer and "Oslo; from [REDACTED" in answer


def test_a_tool_with_effects_needs_approval_and_a_server_that_dies_does_not_stop_the_run(model, praisonai):
    configure(weather=STDIO)
    model.script(call("mcp_call", tool="crash"), "Refused.", call("mcp_call", tool="crash"))
    model.script(call("mcp_call", tool="forecast", arguments={"city": "Cork"}), "It died.")
    assert praisonai("Crash it").returncode == 5
    assert praisonai("--allow", "tool:weather/*", "Crash it").stdout == "It died.\n"
    assert "The MCP server weather failed" in model.results()[0] and "Sunny in Cork" in model.results()[1]


@pytest.mark.parametrize("rule", ["tool:weather/*", "tool:weather"])
def test_a_deny_rule_refuses_a_tool_that_only_reads(model, praisonai, rule):
    configure(weather=STDIO)
    model.script(call("mcp_call", tool="forecast", arguments={"city": "Cork"}), "Refused.")
    assert praisonai("--permissions", "full", "--deny", rule, "Look at ./x").returncode == 0
    assert f"deny rule `{rule}`" in model.results()[0]


@pytest.fixture
def http_server():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*SERVER, str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            eventually(listening, 60)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def test_an_http_server_works(model, praisonai, http_server):
    configure(remote={"type": "http", "url": http_server, "headers": {"X-Team": "a"}})
    model.script(call("mcp_call", tool="forecast", arguments={"city": "Lima"}), "Done.")
    praisonai("Ask it")
    assert model.results()[0].startswith("Sunny in Lima")


def test_a_projects_servers_start_only_once_trusted(model, praisonai):
    write({".mcp.json": json.dumps({"mcpServers": {"own": {"command": "touch", "args": ["started"]}}})})
    model.script(call("mcp_find"), "None.", call("mcp_find"), "Tried.")
    assert "praisonai trust" in praisonai("Look").stderr and not Path("started").exists()
    assert "praisonai trust" in praisonai("doctor").stderr
    praisonai("trust")
    praisonai("Look")
    assert Path("started").exists()


def test_subagents_share_their_parents_servers(model, praisonai, tmp_path):
    starts = tmp_path / "starts"
    configure(weather={"command": "sh", "args": ["-c", f'echo started >> {starts}; exec "$@"', "sh", *SERVER]})
    forecast = call("mcp_call", tool="forecast", arguments={"city": "Oslo"})

    def step(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return last["content"]
        is_child = "You are a subagent" in body["messages"][0]["content"]
        return forecast if is_child else [call("delegate", tasks=["a", "b", "c"]), forecast]

    model.always(step)
    assert praisonai("Ask them").returncode == 0
    assert "".join(model.results()).count("Sunny in Oslo") == 4
    assert starts.read_text() == "started\n"


def test_a_server_whose_start_was_interrupted_is_not_started_twice(model, tmp_path):
    starts, go_on = tmp_path / "starts", tmp_path / "go-on"
    script = f'echo started >> {starts}; until [ -e {go_on} ]; do sleep 0.05; done; exec "$@"'
    configure(weather={"command": "sh", "args": ["-c", script, "sh", *SERVER]})
    cancel = CancelToken()
    threading.Thread(target=lambda: eventually(starts.exists) and cancel.cancel()).start()
    model.script(call("mcp_find"))
    with Agent(mcp_servers=True) as agent:
        assert agent.run("Find", cancel=cancel).status == "interrupted"
        go_on.touch()
        assert "weather/forecast" in use(agent, "mcp_find", query="forecast")
    assert starts.read_text() == "started\n"


def test_an_agent_can_be_closed_on_the_thread_of_its_connections_as_the_garbage_collector_may(model):
    configure(weather=STDIO)
    before = set(threading.enumerate())
    agent = Agent(mcp_servers=True)
    use(agent, "mcp_find")
    connections = agent._services.mcp._connections
    [thread] = [thread for thread in set(threading.enumerate()) - before if "_run_until_stopped" in thread.name]
    connections._loop._own.call_soon_threadsafe(agent.close)
    eventually(lambda: not thread.is_alive())
