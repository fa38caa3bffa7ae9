import json
import os
import re
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx import (
    ArtifactError,
    ArtifactMetadata,
    ArtifactRef,
    ArtifactStoreProtocol,
    FileSystemArtifactStore,
    StorageError,
)
from praisonctx.artifacts import grep, lines, writer
from praisonctx.runs.layout import disk_usage
from tests.helpers import fake_key, stored_bytes, untagged

NUMBERED = "".join(f"line {n}\n" for n in range(1, 100_001))
BYTES = st.lists(
    st.sampled_from([b"\n", b"\n", b"\r\n", b"a", b"b", b"ab", b" ", "é".encode(), b"\xff", b"\0", b"a" * 30])
).map(b"".join)


@pytest.fixture
def store(tmp_path):
    return FileSystemArtifactStore(tmp_path / "store")


@pytest.fixture
def tiny_blocks(monkeypatch):
    """So that small inputs cross every kind of boundary."""
    monkeypatch.setattr(lines, "STRIDE", 8)
    monkeypatch.setattr(writer, "STRIDE", 8)
    monkeypatch.setattr(lines, "BLOCK", 16)
    monkeypatch.setattr(lines, "OVERLAP", 6)
    monkeypatch.setattr(grep, "_STRETCH", 12)


@pytest.mark.parametrize(
    "content", ["", "text\r\nwith é", b"\x00\xff", {"a": [1, {"b": None}], "c": {}}, [[1], "x"], 7, None]
)
def test_content_loads_back_as_it_was_stored(store, content):
    assert isinstance(store, ArtifactStoreProtocol)
    assert store.load(store.store(content, ArtifactMetadata(tool_name="t"))) == content


def test_ranges_count_from_one_and_include_their_end(store):
    ref = store.store(NUMBERED)
    assert ref.lines == 100_000
    assert store.head(ref, 2) == "line 1\nline 2\n"
    assert store.tail(ref.id, 1) == "line 100000\n"
    assert store.chunk(ref.path, 54_321, 54_322) == "line 54321\nline 54322\n"
    [match] = store.grep(ref, r"^line 77777$", context_lines=1)
    assert (match.line_number, match.context_before, match.context_after) == (77_777, ["line 77776"], ["line 77778"])


@given(
    BYTES, st.integers(1, 12), st.integers(0, 12), st.sampled_from(["a", "ab", "^a", "b$", "^$", "a b|ba", "a*", "é"])
)
def test_reads_agree_with_plain_python(tiny_blocks, data, first, count, pattern):
    with tempfile.TemporaryDirectory() as folder:
        store = FileSystemArtifactStore(folder)
        ref = store.store(data)
        rows = re.findall(rb"[^\n]*\n|[^\n]+", data)
        bare = [row.removesuffix(b"\n").removesuffix(b"\r").decode(errors="replace") for row in rows]
        assert (store.load(ref), ref.lines) == (data, len(rows))
        assert store.head(ref, count) == b"".join(rows[:count]).decode(errors="replace")
        assert store.tail(ref, count) == b"".join(rows[max(len(rows) - count, 0) :]).decode(errors="replace")
        assert store.chunk(ref, first, first + count) == b"".join(rows[first - 1 : first + count]).decode(
            errors="replace"
        )
        found = [
            (match.line_number, match.line_content, match.context_before) for match in store.grep(ref, pattern, 1000, 1)
        ]
        assert found == [
            (at + 1, row, bare[max(at - 1, 0) : at]) for at, row in enumerate(bare) if re.search(pattern, row)
        ]


@pytest.mark.parametrize("pattern", ["a.b", "(?i)NEEDLE", r"a[^x]b", "b$", r"\bneedle\b", "aéb"])
def test_grep_misses_nothing_in_a_large_artifact(store, pattern):
    ref = store.store("0123456789\n" * 500_000 + "needle aéb\r\n0\n")
    assert [match.line_number for match in store.grep(ref, pattern)] == [500_001]


def test_no_pattern_hangs_and_a_bad_one_is_explained(store):
    ref = store.store("a" * 100_000 + "!")
    assert store.grep(ref, r"(a+)+$") == []
    for pattern in ("(open", r"(?<=a)b"):
        with pytest.raises(ArtifactError, match="Bad pattern"):
            store.grep(ref, pattern)


def test_a_list_is_stored_with_one_record_a_line(store):
    ref = store.store({"items": [{"id": n, "tags": ["x"]} for n in range(3000)]})
    assert [json.loads(match.line_content.rstrip(",")) for match in store.grep(ref, '"id": 2000')] == [
        {"id": 2000, "tags": ["x"]}
    ]


def test_equal_content_is_stored_once_and_freed_with_its_last_holder(store):
    runs = [FileSystemArtifactStore(store.base_dir, run_folder=store.folder.parent.parent / name) for name in "ab"]
    refs = [run.store(NUMBERED) for run in runs]
    assert disk_usage(store.base_dir) < len(NUMBERED) * 1.1
    assert runs[0].delete(refs[0]) and runs[1].load(refs[1]) == NUMBERED
    assert runs[1].delete(refs[1]) and not runs[1].delete(refs[1])
    assert disk_usage(store.base_dir) == 0


def test_a_name_works_while_it_is_unambiguous(store):
    store.store("one", {"name": "logs/build.log"})
    assert store.load("build.log") == "one"
    store.store("two", {"name": "logs/build.log"})
    with pytest.raises(ArtifactError, match="several"):
        store.load("build.log")


def test_nothing_outside_the_store_can_be_named(store, project):
    (project / "0123456789").write_text("private")
    (project / "0123456789.json").write_text("{}")
    for name in (
        "/etc/passwd",
        str(project / "0123456789"),
        f"{store.base_dir}/../project/0123456789",
        ArtifactRef("/etc/passwd"),
    ):
        with pytest.raises(ArtifactError, match="No artifact"):
            store.load(name)


def test_files_are_private_and_hold_no_secret(store):
    ref = store.store({"key": fake_key()}, {"summary": f"about {fake_key()}"})
    assert untagged(store.load(ref)["key"]) == "[REDACTED:api-key]"
    assert fake_key().encode() not in stored_bytes(store.base_dir)
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [store.base_dir, *store.base_dir.rglob("*")])


def test_a_write_that_fails_leaves_nothing(store, monkeypatch):
    monkeypatch.setattr(writer, "MAX_BYTES", 300_000)
    with pytest.raises(StorageError, match="cap"):
        store.store(NUMBERED)
    assert os.listdir(store.folder) == []


def test_many_processes_share_a_store(store):
    code = "import sys, praisonctx\nstore = praisonctx.FileSystemArtifactStore(sys.argv[1])\n"
    code += "for n in range(20): assert store.load(store.store(f'{n}' * 70000)) == f'{n}' * 70000"
    workers = [subprocess.Popen([sys.executable, "-c", code, store.base_dir]) for _ in range(4)]
    assert [worker.wait() for worker in workers] == [0] * 4
    assert len(store.list_artifacts()) == 20
    assert not list(Path(store.folder).glob(".*"))
