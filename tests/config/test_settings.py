"""Settings, and what a user or a project writes down for the agent."""

import os

import pytest

from praisonctx import Agent, AutonomyConfig, UsageError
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
        ("model = 'x'".encode("utf-16"), "not UTF-8"),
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


def test_a_setting_given_as_an_argument_outranks_a_config_object():
    assert Agent(autonomy=AutonomyConfig(doom_loop_threshold=5), max_iterations=2).autonomy_config == AutonomyConfig(
        2, 5
    )
