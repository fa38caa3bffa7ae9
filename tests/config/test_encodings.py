"""The files that people save for us, as Windows saves them."""

import json
from pathlib import Path

import pytest

from praisonctx import Agent, coding_tools, trust_project
from tests.helpers import fake_key, use, write

SKILL = "---\r\nname: release\r\ndescription: Publish in Zürich\r\n---\r\nTag $ARGUMENTS.\r\n"
SKILL_PATH = ".agents/skills/one/SKILL.md"


def told(agent, model):
    use(agent, "file_read", path=".")
    return json.dumps(model.requests[-1], ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_instructions_and_skills_are_read_by_their_byte_order_mark(agent, model, encoding):
    write({"AGENTS.md": "\ufeffSay grüezi.".encode(encoding), SKILL_PATH: f"\ufeff{SKILL}".encode(encoding)})
    request = told(agent, model)
    assert "Say grüezi." in request and f"release ({SKILL_PATH}): Publish in Zürich" in request
    assert agent.project.skills()["release"].instructions() == "Tag $ARGUMENTS."
    assert "Publish in Zürich" in use(agent, "file_read", path=SKILL_PATH)


def test_the_model_is_told_of_replaced_bytes_in_instructions(agent, model):
    write({"AGENTS.md": "Say grüezi.".encode("cp1252")})
    assert "gr\ufffdezi.\\n[\ufffd stands for bytes that are not UTF-8.]" in told(agent, model)


def test_a_file_that_cannot_be_read_does_not_stop_a_prompt(agent, model):
    write({"AGENTS.md": b"\x89PNG\0\0\0\1", ".agents/skills/two/SKILL.md": "x" * 2**21, SKILL_PATH: SKILL})
    assert "Publish in Zürich" in told(agent, model)
    assert list(agent.project.skills()) == ["release"]
    events = []
    model.script("Done.")
    agent.run("Use the tools", on_event=events.append)
    [first, second] = [event.message for event in events if event.type == "notice"]
    assert "AGENTS.md is not UTF-8 text" in first and "two/SKILL.md is over 1 MB" in second


@pytest.mark.parametrize("line_end", ["\r\n", "\n", ""])
def test_instructions_and_skills_that_mix_encodings_are_left_out(agent, model, line_end):
    mixed = SKILL.encode("utf-16") + f"Use {fake_key()}{line_end}".encode()
    write({"AGENTS.md": mixed, SKILL_PATH: mixed})
    assert "Zürich" not in told(agent, model)
    events = []
    model.script("Done.")
    agent.run("Use the tools", on_event=events.append)
    assert ["mixes UTF-16" in event.message for event in events if event.type == "notice"] == [True, True]


def test_settings_servers_and_schemas_may_be_in_utf_16(model):
    files = {
        ".praisonai/config.toml": "max_iterations = 7\r\n",
        ".mcp.json": '{"mcpServers": {"tickets": {"command": "true"}}}',
        "schema.json": '{"type": "integer"}',
    }
    write({name: text.encode("utf-16") for name, text in files.items()})
    trust_project()
    with Agent(tools=coding_tools(), mcp_servers=True) as agent:
        assert agent.settings.max_iterations == 7
        assert "mcp_find" in told(agent, model)
        model.script("5")
        assert agent.chat("How many?", schema=Path("schema.json")) == "5"
