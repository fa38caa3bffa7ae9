"""`setup_dynamic_context`, and the names that programs import."""

from importlib import import_module

import pytest

import praisonctx
from praisonctx import Agent, ArtifactError, ArtifactRef, AutonomyConfig, QueueConfig, setup_dynamic_context
from tests.helpers import fake_key, stored_bytes, untagged
from tests.scripted import call


def run_task(command: str) -> str:
    return f"ran {command} with {fake_key()}\n" + "row\n" * 500


def chat_with(setup, model):
    model.script(call("run_task", command="deploy --fast"), "Finished it.")
    agent = Agent(tools=[run_task, *setup.get_tools()], hooks=[setup.get_middleware()])
    agent.chat("Please deploy")
    return {tool.__name__: tool for tool in setup.get_tools()}


def test_the_setup_decides_where_and_when_output_is_stored(model, tmp_path, home):
    setup = setup_dynamic_context(tmp_path / "store", inline_max_kb=1, terminal_logging=True)
    tools = chat_with(setup, model)
    [ref] = setup.store.list_artifacts()
    assert ref.id in model.results()[0] and len(model.tools()) == len(set(model.tools()))
    assert untagged(tools["artifact_head"](ref.id, lines=1)).startswith("ran deploy --fast with [REDACTED:api-key]\n")
    assert "Finished it." in tools["artifact_grep"]("history", "Finished")
    assert "$ deploy --fast" in tools["artifact_grep"](artifact="terminal", pattern="deploy")
    assert not (home / ".praisonai").exists()


def test_history_and_terminal_can_be_left_unrecorded(model, tmp_path):
    setup = setup_dynamic_context(tmp_path / "store", history_enabled=False)
    chat_with(setup, model)
    assert b"deploy" not in stored_bytes(tmp_path / "store")
    for name in ("history", "terminal"):
        with pytest.raises(ArtifactError):
            setup.store.load(name)


def test_the_environment_gives_the_defaults(model, tmp_path, monkeypatch):
    for name, value in {"DIR": str(tmp_path / "store"), "INLINE_MAX_KB": "1", "REDACT": "false"}.items():
        monkeypatch.setenv(f"PRAISONAI_ARTIFACT_{name}", value)
    setup = setup_dynamic_context()
    chat_with(setup, model)
    assert setup.store.base_dir == tmp_path / "store" and fake_key() in setup.store.load(
        setup.store.list_artifacts()[0]
    )


def test_a_queue_config_sets_the_threshold_and_the_summary(model):
    setup = setup_dynamic_context(config=QueueConfig(inline_max_bytes=100, summary_max_chars=10))
    chat_with(setup, model)
    assert setup.store.list_artifacts()[0].summary == "ran deplo…"
    chat_with(setup_dynamic_context(config=QueueConfig(enabled=False, inline_max_bytes=100)), model)
    assert model.results()[0].endswith("row\n" * 500)


def test_a_reference_reads_as_one_line():
    ref = ArtifactRef(path="/data/a.json", summary="Many records", size_bytes=1_200_000, mime_type="application/json")
    assert str(ref) == "[Artifact: /data/a.json (1.2 MB) - Many records]"


def test_autonomy_is_a_switch_a_config_or_a_dict_and_needs_no_model():
    assert not Agent().autonomy_enabled
    for autonomy in (AutonomyConfig(max_iterations=30), {"max_iterations": 30}):
        agent = Agent(autonomy=autonomy)
        assert agent.autonomy_enabled and agent.autonomy_config == AutonomyConfig(30, 3, True)
    assert f"{agent.get_recommended_stage('What is Python?')}" == "direct"


@pytest.mark.parametrize("name", praisonctx.__all__)
def test_every_public_name_is_in_the_context_package_too(name):
    assert getattr(import_module("praisonctx.context"), name) is getattr(praisonctx, name)
