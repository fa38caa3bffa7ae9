"""Bytes that are not UTF-8: the store keeps them, grep finds their lines, and the model is told."""

import io

import pytest

from praisonctx import FileSystemArtifactStore
from tests.helpers import use_all, write
from tests.scripted import call

NOTE = "[\ufffd stands for bytes that are not UTF-8.]"
LINE = "ERROR: café in Zürich costs 5 €\n"
SOURCE = "# café\n" + "".join(f"def f{n}():\n    return 'café'\n\n" for n in range(400))


@pytest.mark.parametrize(("encoding", "notes"), [("cp1252", 1), ("utf-8", 0)])
def test_the_model_is_told_once_wherever_it_sees_replaced_bytes(agent, model, encoding, notes):
    def encoded(text):  # a valid file may hold the very character
        return text.encode(encoding) if notes else text.replace("é", "\ufffd").encode()

    long = encoded("step ok\n" * 10_000 + LINE)
    write({"short.log": encoded(LINE), "long.log": long, "a.py": encoded(SOURCE)})
    model.script("Done.")
    agent.chat("Look", ["short.log", "long.log", io.BytesIO(encoded(LINE))])
    assert model.requests[0]["messages"][-1]["content"].count(NOTE) == 3 * notes
    shown = use_all(
        agent,
        call("file_read", path="short.log"),
        call("file_read", path="long.log"),
        call("file_read", path="long.log", offset=10_001),
        call("file_read", path="a.py"),
        call("file_read", path="a.py", symbol="f7"),
        call("shell", command="cat short.log"),
        call("shell", command="cat long.log; exit 1"),
        call("artifact_tail", artifact="long.log"),
        call("artifact_chunk", artifact="long.log", start_line=10_000),
        call("artifact_grep", artifact="long.log", pattern="caf.*costs"),
        call("artifact_grep", artifact="long.log", pattern="what it costs"),
        call("artifact_search", artifact="long.log", query="costs"),
        call("artifact_toc", artifact="long.log"),
    )
    assert [(text.count(NOTE), "caf\ufffd" in text) for text in shown] == [(notes, True)] * len(shown)
    assert NOTE not in use_all(agent, call("artifact_head", artifact="long.log"))[0]
    with agent.store.open("long.log") as file:
        assert b"".join(file.export()) == long


@pytest.mark.parametrize("padding", [1, 500_000], ids=["small", "large"])
def test_grep_finds_the_lines(tmp_path, padding):
    store = FileSystemArtifactStore(tmp_path)
    ref = store.store(b"0123456789\n" * padding + LINE.encode("cp1252") + LINE.encode() + "x ü\n".encode())
    expected = {
        "ERROR.*costs": [1, 2],
        r"caf\S in Z[^ ]rich": [1, 2],
        "café in Z[äöü]rich costs 5 €$": [1, 2],
        r"\Qcafé in\E": [1, 2],
        "(?i)CAFÉ": [1, 2],
        "caf\ufffd in": [1],
        "cafè": [],
        "^x ..$": [],
        "✗": [],
    }
    found = {pattern: [match.line_number - padding for match in store.grep(ref, pattern)] for pattern in expected}
    assert found == expected


def test_grep_finds_a_place_in_a_huge_line(tmp_path):
    store = FileSystemArtifactStore(tmp_path)
    [match] = store.grep(store.store(b"ab " * 200_000 + LINE.encode("cp1252")), "café.*costs")
    assert match.column == 600_007
