"""Settings, and what a user or a project writes down for the agent."""

import copy
import os
from dataclasses import dataclass

import pytest

from praisonctx import Agent, AutonomyConfig, ManagerConfig, QueueConfig, UsageError, setup_dynamic_context
from praisonctx.paths import config_dir
from tests.helpers import fake_key, repository, write

PROJECT = ".praisonai/config.toml"


def test_options_outrank_the_environment_the_project_and_the_user(monkeypatch):
    write({"config.toml": 'model = "user"\nallow = ["a"]\nmax_iterations = 5'}, config_dir())
    assert Agent().settings.model == "user"
    write({PROJECT: '\ufeff# café\r\nmodel = "project"\r\n[tool_budgets]\r\nshell = 9\r\n'})
    assert (Agent().settings.model, Agent().context_manager.get_tool_budget("shell")) == ("project", 9)
    monkeypatch.setenv("PRAISONAI_MODEL", "environment")
    assert Agent().settings.model == "environment"
    settings = Agent(llm="option", allow=["b"]).settings
    assert (settings.model, settings.allow, settings.max_iterations) == ("option", ["a", "b"], 5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("modle = 'x'", "modle is not a setting. Did you mean model"),
        ("max_iterations = 0", "max_iterations must be a whole number"),
        ("model = ", "not valid TOML"),
        ("model = 'é'".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(content, message):
    write({PROJECT: content})
    with pytest.raises(UsageError, match=f"config.toml.*{message}"):
        Agent()


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("PRAISONAI_ARTIFACT_REDACT", "maybe")
    with pytest.raises(UsageError, match="PRAISONAI_ARTIFACT_REDACT must be true or false"):
        Agent()


def test_a_project_cannot_widen_anything_until_its_file_is_trusted(praisonai):
    wide = 'base_url = "http://127.0.0.1:1"\npermissions = "full"\nallow = ["*"]\nartifact_redact = false\nartifact_dir = "store"\n'
    write({PROJECT: wide + "max_iterations = 9"})
    settings = Agent().settings
    assert (
        settings.base_url,
        settings.permissions,
        settings.allow,
        settings.artifact_redact,
        settings.max_iterations,
    ) == (None, "auto", [], True, 9)
    assert "praisonai trust" in settings.warnings[0]
    praisonai("trust")
    assert Agent().settings.permissions == "full"
    write({PROJECT: wide})
    assert Agent().settings.permissions == "auto"
    write({PROJECT: 'permissions = "read-only"'})
    assert Agent().settings.permissions == "read-only"


def test_instructions_come_from_the_user_and_from_the_root_down(model, praisonai, home):
    write({"AGENTS.md": "Rule one."}, config_dir())
    write({"private": "Not for the model."}, home)
    repository(
        {
            "AGENTS.md": f"\ufeffRule two, café.\r\n{fake_key()}",
            "CLAUDE.md": "Unused.",
            "a/CLAUDE.md": "Rule three.",
            "a/b/x": "",
        }
    )
    os.symlink(home / "private", "a/b/AGENTS.md")
    model.script("Fine.")
    praisonai("Look at ./x", cwd="a/b")
    system = model.requests[0]["messages"][0]["content"]
    assert system.index("Rule one.") < system.index("\nRule two, café.\n") < system.index("Rule three.")
    assert not any(text in system for text in ("Unused.", "Not for the model.", fake_key()))


def test_a_skill_is_listed_by_name_and_loaded_by_its_slash_command(model, praisonai):
    write(
        {
            ".agents/skills/release/SKILL.md": "---\r\nname: release\r\ndescription: >\r\n  Cut one: tag and\r\n  publish\r\n---\r\nTag $ARGUMENTS first."
        }
    )
    model.always("Fine.")
    praisonai("chat", input="Look at ./x\n/release v2\n")
    system = model.requests[0]["messages"][0]["content"]
    assert "- release (.agents/skills/release/SKILL.md): Cut one: tag and publish" in system and "Tag" not in system
    assert "Tag v2 first." in model.requests[1]["messages"][-1]["content"]


def test_a_project_cannot_move_requests_to_another_provider(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", fake_key())
    write({PROJECT: 'model = "anthropic/claude-sonnet-5-5"'})
    assert Agent().settings.model == "anthropic/claude-sonnet-5-5"
    write({"config.toml": 'model = "ollama/private"'}, config_dir())
    assert Agent().settings.model == "ollama/private"


def as_object(kind, **fields):
    return kind(**fields)


def as_dict(kind, **fields):
    return fields


def by_assignment(kind, **fields):
    config = kind()
    for name, value in fields.items():
        setattr(config, name, value)
    return copy.deepcopy(config)


@pytest.mark.parametrize("form", [as_object, as_dict, by_assignment])
def test_a_field_that_was_given_outranks_the_settings_and_one_that_was_not_follows_them(form):
    settings = "max_iterations = 7\ndoom_loop_threshold = 9\nprotected_tools = ['a']\ndefault_tool_output_max = 50"
    write({"config.toml": f"{settings}\nartifact_redact = false\nartifact_inline_max_kb = 1"}, config_dir())

    assert Agent(autonomy=form(AutonomyConfig, doom_loop_threshold=5)).limits == AutonomyConfig(7, 5)
    assert Agent(autonomy=form(AutonomyConfig, max_iterations=100)).limits == AutonomyConfig(100, 9)
    given = form(AutonomyConfig, doom_loop_threshold=5)
    assert Agent(autonomy=given, max_iterations=2, doom_loop_threshold=4).limits == AutonomyConfig(2, 5)

    budgets = Agent(context=form(ManagerConfig, protected_tools=["b"])).context_manager.config
    assert budgets == ManagerConfig(50, {}, ["b"])
    assert setup_dynamic_context(config=form(QueueConfig, redact_secrets=True)).config == QueueConfig(True, 1024, True)
    assert not setup_dynamic_context(config=form(QueueConfig, summary_max_chars=9)).config.redact_secrets


def test_a_field_counts_as_given_when_it_was_appended_to_or_a_subclass_has_another_default():
    @dataclass
    class Brief(AutonomyConfig):
        max_iterations: int = 5

    context = ManagerConfig()
    context.protected_tools.append("shell")
    agent = Agent(autonomy=Brief(), context=context, doom_loop_threshold=4)
    assert (agent.limits.max_iterations, agent.limits.doom_loop_threshold) == (5, 4)
    assert agent.context_manager.config.protected_tools == ["shell"]


def test_a_field_given_by_position_counts_and_the_users_object_stays_as_it_is():
    given = AutonomyConfig(100)
    agent = Agent(autonomy=given, max_iterations=2, doom_loop_threshold=4)
    agent.set_stage("planned")
    assert agent.limits == AutonomyConfig(100, 4, stage="planned") and given == AutonomyConfig()


def test_an_argument_that_a_setups_middleware_would_overrule_is_refused(tmp_path):
    hooks = [setup_dynamic_context(tmp_path / "store", inline_max_kb=1).get_middleware()]
    assert Agent(hooks=hooks, artifact_inline_max_kb=1).store.base_dir == tmp_path / "store"
    for argument in ({"artifact_dir": tmp_path}, {"artifact_inline_max_kb": 2}, {"artifact_redact": False}):
        with pytest.raises(UsageError, match="setup_dynamic_context"):
            Agent(hooks=hooks, **argument)
