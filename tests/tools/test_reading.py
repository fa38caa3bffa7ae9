"""file_read and the artifact tools."""

import os
import re

from praisonctx import Agent
from tests.helpers import use, write
from tests.redaction.test_redaction import private_key

NUMBERED = "".join(f"line {n}\n" for n in range(1, 20_001))


def test_a_large_file_is_previewed_and_read_in_ranges(agent):
    write({"f.txt": NUMBERED})
    assert "stored whole as artifact" in use(agent, "file_read", path="f.txt")
    assert (
        use(agent, "file_read", path="f.txt", offset=500, limit=2)
        == "line 500\nline 501\n[Lines 500-501 of 20000. More: file_read offset=502]"
    )
    assert use(agent, "artifact_tail", artifact="f.txt", lines=1) == "line 20000\n[Lines 20000-20000 of 20000.]"


def test_a_folder_is_listed_and_odd_paths_are_explained(agent):
    write({"src/main.py": "", "src/sub/x": ""})
    os.mkfifo("pipe")
    assert use(agent, "file_read", path="src") == "main.py\nsub/"
    assert "Beside it: main.py" in use(agent, "file_read", path="src/mian.py")
    assert "Call file_search" in use(agent, "artifact_grep", artifact="src/main.py", pattern="x")
    assert "not a regular file" in use(agent, "file_read", path="pipe")


def test_part_of_a_private_key_is_hidden_too(agent):
    key, body = private_key()
    write({"id": key})
    assert body[2] not in use(agent, "file_read", path="id", offset=3, limit=2) + use(
        agent, "file_search", pattern=body[2][:6]
    )


def test_a_read_that_is_too_large_is_paged_and_never_becomes_an_artifact(agent):
    ref = agent.store.store(NUMBERED)
    for tool, arguments in (
        ("head", {"lines": 10**6}),
        ("tail", {"lines": 10**6}),
        ("grep", {"pattern": "line", "max_matches": 10**6}),
    ):
        page = use(agent, f"artifact_{tool}", artifact=ref.id, **arguments)
        assert len(page) <= 32 * 1024 and re.search(r"start_line=\d+|Lines \d+-20000", page)
    assert agent.store.list_artifacts() == [ref]


def test_in_one_huge_line_grep_shows_a_window_and_its_offset(agent):
    ref = agent.store.store("é" * 1_000_000 + "needle here" + "." * 500)
    found = use(agent, "artifact_grep", artifact=ref.id, pattern="needle")
    assert "1:[column=2000000] …" in found and "needle here" in found and len(found) < 1000
    assert use(agent, "artifact_chunk", artifact=ref.id, start_line=1, column=2_000_000).startswith("needle here")
    first = use(agent, "artifact_head", artifact=ref.id)
    assert "\ufffd" not in first and re.search(r"goes on: artifact start_line=1, column=\d+", first)


def test_grep_counts_goes_on_and_helps_after_a_miss(agent):
    artifact = agent.store.store(NUMBERED).id
    first = use(agent, "artifact_grep", artifact=artifact, pattern="000$", max_matches=2, context_lines=1)
    assert first.split("\n") == [
        "[20 matching lines; showing 2. More: start_line=2001]",
        "999-line 999",
        "1000:line 1000",
        "1001-line 1001",
        "--",
        "1999-line 1999",
        "2000:line 2000",
        "2001-line 2001",
    ]
    assert "\n3000:" in use(agent, "artifact_grep", artifact=artifact, pattern="000$", start_line=2001)
    assert "case is ignored" in use(agent, "artifact_grep", artifact=artifact, pattern="LINE 77$")
    assert "plain words" in use(agent, "artifact_grep", artifact=artifact, pattern="absent")
    assert artifact in use(agent, "artifact_head", artifact="nonesuch")


def test_another_projects_artifacts_are_out_of_reach(agent, home):
    theirs = Agent(workspace=home).store.store("theirs", {"name": "theirs.txt"})
    earlier = Agent().store.store("an earlier run's")
    assert all(
        "No artifact" in use(agent, "artifact_head", artifact=name) for name in (theirs.id, theirs.path, "theirs.txt")
    )
    assert use(agent, "artifact_head", artifact=earlier.id) == "an earlier run's"
    assert theirs.id not in use(agent, "artifact_list")


def test_a_miss_in_grep_shows_the_closest_passages(agent):
    artifact = agent.store.store(NUMBERED + "the lease has expired\n").id
    assert "20001:the lease" in use(agent, "artifact_grep", artifact=artifact, pattern="expired lease")
