"""What the model is told before its first step, and which changed files are named afterwards."""

import json
from pathlib import Path

import pytest

from praisonctx import Agent, coding_tools
from tests.helpers import git, repository, write
from tests.scripted import call


def system_prompt(model, **arguments):
    model.script("Done.")
    with Agent(tools=coding_tools(), **arguments) as agent:
        agent.run("Go")
    return model.requests[-1]["messages"][0]["content"]


def test_the_first_request_of_a_coding_task_is_small(model, praisonai):
    model.script("Done.")
    praisonai("Fix the bug in cart.py")
    assert len(json.dumps(model.requests[0])) <= 4500


def test_it_learns_the_branch_the_changes_the_layout_and_the_test_command_once(model, agent):
    repository(
        {"package.json": '{"scripts": {"test": "jest"}}', "yarn.lock": "", "src/app/a.js": "", "src/app/b.js": ""}
    )
    git("switch", "-qc", "topic")
    write({"src/app/a.js": "1", "new.txt": ""})
    model.script(call("file_write", path="more.txt", content=""), "Done.", "Done.")
    agent.run("Go")
    agent.run("Go on")
    first, last = model.requests[0]["messages"], model.requests[-1]["messages"]
    facts = "topic, uncommitted: src/app/a.js new.txt.\nTests: yarn test\nFiles: src/app/(2) package.json yarn.lock\n"
    assert facts in first[0]["content"] and last[0] == first[0] and json.dumps(last).count("Tests:") == 1


@pytest.mark.parametrize("make", [write, repository], ids=["folder", "repository"])
def test_the_facts_are_short_and_name_nothing_that_is_denied(model, make):
    bare = system_prompt(model)
    make({f"{'long' * 9}{n}/a\nb": "" for n in range(300)} | {"a-private/x": ""})
    write({f"{'é' * 70}{n}": "" for n in range(300)} | {"a-private/x": "1"})
    full = system_prompt(model, deny=["read:a-private"])
    assert 300 < len(full.encode()) - len(bare.encode()) < 1200 and full.count("a-private") == 1


def test_finding_the_facts_runs_no_program_that_the_repository_names(model):
    repository({"a": "1", ".gitattributes": "* filter=x"})
    git("config", "filter.x.clean", "touch ran; cat")
    git("config", "filter.x.required", "true")
    git("config", "core.fsmonitor", "touch ran")
    write({"a": "2"})
    assert "uncommitted: a." in system_prompt(model) and not Path("ran").exists()


def test_ignored_output_does_not_crowd_the_changed_files(model, praisonai):
    repository({".gitignore": "bin/\n*.o\n", "z.c": ""})
    model.script(call("shell", command="mkdir -p bin/x; touch bin/x/{1..250} {a..d}.o; echo 1 > z.c"), "Done.")
    finished = praisonai("Build it", "--output", "json")
    result = json.loads(finished.stdout)
    assert result["files_to_show"] == ["z.c", "*.o", "bin/"] and len(result["files_changed"]) == 255
