"""Calls that are worded for other agents' tools, and the tools that are offered as one."""

import re
from pathlib import Path

import pytest

from praisonctx import Agent, coding_tools
from tests.helpers import finished_calls, use, use_all, write
from tests.scripted import call


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("bash", {"cmd": "cat a", "workdir": "sub dir", "description": "Look"}, "Exit code 0.\ninner"),
        ("shell", {"command": "true; cat a", "cwd": "nowhere"}, "Exit code 1."),
        ("shell", {"command": ["bash", "-lc", "echo $((1 + 1))"]}, "Exit code 0.\n2"),
        ("shell", {"command": ["echo", "a; b", "|", "tr", "a", "c"]}, "Exit code 0.\nc; b"),
        ("shell", {"command": "sleep 9", "timeout_ms": 100}, "Timed out after 0.1 s"),
        ("Read", {"filePath": "a", "start_line": 2, "end_line": 2}, "two\n[Lines 2-2"),
        ("str_replace_editor", {"command": "view", "path": "a", "view_range": [3, -1]}, "two\n[Lines 3-3"),
        (
            "Edit",
            {"file_path": "a", "old_string": "two", "new_string": "2", "replace_all": True},
            "Edited a (2 places)",
        ),
        ("edit", {"path": "a", "edits": [{"oldText": "one", "newText": "1"}]}, "Edited a (1 place)"),
        ("Glob", {"pattern": "sub*/a"}, "1 file\nsub dir/a"),
        ("Grep", {"pattern": "ONE", "-i": True, "-n": True, "-A": 1, "-B": 0}, "1 matching line\na\n1:one\n2-two"),
        ("file_read", {"path": "a", "file_path": "b"}, "Error: Unknown argument: file_path"),
        ("shell", {"command": ["grep", "-c", ">", "a"]}, "Exit code 1.\n0"),
        ("shell", {"commands": ["true", "pwd"], "workdir": "~"}, "Exit code 0.\n/"),
        ("Grep", {"pattern": "one", "type": "py", "multiline": False}, "0 matching lines"),
        ("LS", {}, "a\nsub dir/"),
        ("artifact", {"artifact_id": "history", "offset": 1, "limit": 1}, "#"),
        ("teleport", {}, "Error: There is no tool"),
    ],
)
def test_a_call_whose_meaning_is_plain_works(agent, name, arguments, expected):
    write({"a": "one\ntwo\ntwo\n", "sub dir/a": "inner"})
    result = re.sub(r"\nEach command.*", "", use(agent, name, **arguments))
    assert result.startswith(expected)


def test_hooks_and_rules_see_the_call_that_is_meant(model):
    seen = []

    def hook(request, call_next):
        seen.append((request.tool_name, request.arguments))
        return call_next(request)

    with Agent(tools=coding_tools(), hooks=[hook], deny=["tool:shell"]) as agent:
        [event] = finished_calls(agent, call("Bash", cmd="touch made", timeout=30_000))
    assert seen == [("shell", {"command": "touch made", "timeout": 30})] and event.failed and not Path("made").exists()


def test_an_object_as_content_is_written_as_json(agent):
    use(agent, "file_write", path="a.json", content={"name": "é"})
    assert Path("a.json").read_text() == '{\n  "name": "é"\n}\n'


def test_the_users_own_tool_gets_its_arguments_as_they_are(model):
    def bash(cmd: str, description: str, timeout: int) -> str:
        return f"{cmd} {description} {timeout}"

    assert use(Agent(tools=[bash, *coding_tools()]), "bash", cmd="a", description="b", timeout=20_000) == "a b 20000"


def test_one_tool_stands_for_those_on_artifacts_and_one_for_those_on_jobs(agent, model):
    artifact = agent.context_manager.store.store("".join(f"row {n}\n" for n in range(1, 1000))).id
    ways = [
        {"pattern": "w 77$", "query": ""},
        {"query": "row 512"},
        {"start_line": -1},
        {"start_line": 5, "end_line": 5},
    ]
    found = use_all(agent, *(call("artifact", id=artifact, **way) for way in ways), call("artifact"))
    assert all(
        part in text for part, text in zip(["77:row 77", "512:", "row 999", "row 5\n[", artifact], found, strict=True)
    )
    calls = [
        call("shell", command="sleep 99", background=True),
        call("job", id="job-1", timeout=0),
        call("job", id="1", stop=True),
    ]
    assert [text.partition(".")[0] for text in use_all(agent, *calls)[1:]] == ["job-1 is running", "job-1 was stopped"]
    assert {"artifact", "job"} <= set(model.tools()) and not {"artifact_grep", "job_wait"} & set(model.tools())


@pytest.mark.parametrize(
    ("command", "is_told"),
    [
        ("cd sub", True),
        ("export A=5", True),
        ('A="x y"; B=$(echo 6)', True),
        ("A=5; echo $A", False),
        ("source sub/activate && true", True),
        ("cd $PWD/sub; true", True),
        ("cd . && true", False),
        ("A=5 true", False),
        ("echo cd export .", False),
    ],
)
def test_the_model_is_told_that_the_shells_state_does_not_last(agent, command, is_told):
    write({"sub/activate": ""})
    assert ("does not last" in use(agent, "shell", command=command)) == is_told
