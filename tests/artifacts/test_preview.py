import json
import random
import re
import string
import tempfile
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx import FileSystemArtifactStore, merge_adjacent_chunks, reciprocal_rank_fusion
from praisonctx.artifacts.previews.preview import preview, summarise
from praisonctx.artifacts.search import search
from tests.helpers import fake_key
from tests.live.tasks import log, manual, orders, people

FAILURES = {
    "pytest": "    def test_total():\n>       assert total([1]) == 2\nE       assert 1 == 2\n\ntests/test_cart.py:9: AssertionError",
    "cargo": 'error[E0308]: mismatched types\n --> src/main.rs:4:18\n4 | let n: i32 = "x";\n  | ^^^ expected `i32`, found `&str`',
    "tsc": "src/app.ts(12,5): error TS2322: Type 'string' is not assignable to type 'number'.",
    "go": "--- FAIL: TestSum (0.00s)\n  sum_test.go:11: got 3, want 4",
    "gradle": "* What went wrong:\nExecution failed for task ':app:compileJava'.\n> Compilation failed; see the compiler output",
}


def previewed(content, name="", failed=False, room=8000):
    with tempfile.TemporaryDirectory() as folder:
        store = FileSystemArtifactStore(folder)
        ref = store.store(content, {"name": name})
        with store.open(ref) as file:
            return preview(ref, file, room, failed)


def best_passage(content, query):
    store = FileSystemArtifactStore()
    with store.open(store.store(content)) as file:
        return search(file, query)[0].text


@pytest.mark.parametrize("lines", [3000, 60_000])
@pytest.mark.parametrize("tool", FAILURES)
def test_a_failure_is_shown_wherever_it_lies(tool, lines):
    rows = log(lines, {}).split("\n")
    rows.insert(lines // 3, FAILURES[tool])
    shown = previewed("\n".join(rows), failed=True)
    assert all(" ".join(line.split()) in " ".join(shown.split()) for line in FAILURES[tool].split("\n"))
    assert f"\n{lines // 3 + 1}: " in shown and len(shown) < 4000


PREFIXES = {
    "time": "2026-03-01T12:00:{:02}.1234567Z ",
    "job-step-time": "test (3.15, linux)\tCheck for errors\t2026-03-01T12:00:{:02}.1234567Z ",
    "bracketed": "[2026-03-01T12:00:{:02}.123Z] ",
    "service": "web-1  | ",
    "task": "web:test: ",
    "container": "#12 {}.123 ",
    "stream": "2026-03-01T12:00:{:02}.123456Z 01O ",
}


def build(lines, failure):
    """The log of a build whose lines all differ, with a failure in the middle."""
    words = random.Random(1)
    rows = ["Compiling " + "".join(words.choices(string.ascii_lowercase, k=30)) for _ in range(lines)]
    rows[lines // 2 : lines // 2] = failure.split("\n")
    return rows


def numbers_in(shown):
    return re.findall(r"(?m)^(\d+): ", shown)


@pytest.mark.parametrize("lines", [1500, 20_000])
@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_prefix_changes_nothing_but_stays_on_the_failure(prefix, lines):
    rows = build(lines, FAILURES["pytest"])
    prefixed = [PREFIXES[prefix].format(n % 60) + row for n, row in enumerate(rows)]
    shown = previewed("\n".join(prefixed), failed=True)
    assert numbers_in(shown) == numbers_in(previewed("\n".join(rows), failed=True))
    assert prefixed[lines // 2 + 4] in shown


def test_a_level_is_no_prefix():
    rows = [f"[INFO] {row}" for row in build(1500, "")] + ["[ERROR] BUILD FAILURE"]
    assert all(row.split(": ")[1].startswith("[") for row in previewed("\n".join(rows)).split("\n")[2:])


@pytest.mark.parametrize("escape", ["^[", "\\u001b", "\\x1b", "\\033", "␛", ""])
def test_colour_codes_written_as_text_count_as_colour(escape):
    text = "\n".join(build(1500, "\x1b[1;31mthe tide is too high\x1b[0m\nfor 3 [5ms]"))
    shown = previewed(text.replace("\x1b", escape), failed=True)
    assert ": the tide is too high\n" in shown and ": for 3 [5ms]\n" in shown


@pytest.mark.parametrize(
    "line",
    ["ERROR timed out [30m limit]", "ERROR slow [2m 3s] [10min]", "ERROR in x[15m:1m]", "E  'a    b' != 'a   b'"],
)
def test_text_that_resembles_a_code_or_padding_is_kept(line):
    assert line in previewed("\n".join(build(1500, line)))


@pytest.mark.parametrize("escape", ["^[", "\\u001b", "\\x1b", "␛", ""])
def test_taking_codes_out_does_not_put_a_secret_together(escape):
    token = fake_key()
    line = f"ERROR: bad key \x1b[01;31m{token[:3]}\x1b[0m{token[3:]}".replace("\x1b", escape)
    shown = previewed("\n".join(build(1500, line)))
    assert "bad key" in shown and token not in shown
    assert not escape or token[3:] not in shown


@pytest.mark.parametrize(
    ("form", "routine", "level"),
    [
        ("[Sun Mar 01 10:00:00.123456 2026] [core:{}] [pid 3] ledger {}", "notice", "error"),
        ("[2026-03-01 00:00:01,123: {}/MainProcess] ledger {}", "INFO", "ERROR"),
        ("2026-03-01 00:00:01.123 +00:00 [{}] ledger {}", "INF", "ERR"),
        ("2026-03-01 00:00:01 [{}] ledger {}", "Information", "Critical"),
        ("2026-03-01 00:00:01\t{}\tledger {}", "SUCCESS", "FAILURE"),
        ("2026-03-01T00:00:01Z\t{}\tsrv/pay.go:3\t{}", "INFO", "ERROR"),
    ],
)
def test_the_one_error_in_an_applications_log_is_shown(form, routine, level):
    rows = [form.format(routine, row) for row in build(2000, "")]
    rows[700] = form.format(level, "is out of balance, by a long way, as it has been since the first of March")
    assert rows[700] in previewed("\n".join(rows), "app.log")


@pytest.mark.parametrize("lines", [3000, 40_000])
@pytest.mark.parametrize(
    "line",
    [
        "write /data/x: No space left on device",
        "F0301 10:00:00.1 1 main.go] lost leader lease",
        "panic: no error handler registered",
        "FAILED test_a.py::test_status - assert 'X' == PASSED",
        "open /etc/shop: Permission denied",
        "e: file:///src/Cart.kt:3:1 Unresolved reference",
    ],
)
def test_a_lone_failure_is_found_in_a_log_of_any_size(line, lines):
    assert line in previewed("\n".join(build(lines, line)))


def test_the_same_failure_in_two_jobs_is_shown_for_both():
    rows = [f"web-1 | {row}" for row in build(1500, "ERROR: boom")]
    rows[200] = "db-1 | ERROR: boom"
    shown = previewed("\n".join(rows))
    assert "db-1 | ERROR: boom" in shown and "web-1 | ERROR: boom" in shown


@pytest.mark.parametrize("tool", FAILURES)
def test_a_short_clear_failure_has_a_short_preview(tool):
    assert len(previewed("\n".join(build(1500, FAILURES[tool])), failed=True)) < 1200


@pytest.mark.parametrize("lines", [1500, 20_000])
def test_what_a_step_printed_before_it_failed_is_shown_without_any_word_for_failure(lines):
    rows = build(lines, "These files need formatting:\nsrc/cart.css\n##[error]Process completed with exit code 1.")
    shown = previewed("\n".join(rows), failed=True)
    assert "need formatting" in shown and "src/cart.css" in shown


def test_a_long_trace_is_shown_to_its_end():
    frames = "".join(f"\n    at shop.{name}.run({name}.java:7)" for name in map("".join, product("abcdefgh", repeat=2)))
    assert "at shop.hh.run" in previewed("\n".join(build(1500, f"java.lang.IllegalStateException: no cart{frames}")))


def test_a_rare_failure_is_not_drowned_by_a_common_one():
    planted = dict.fromkeys(range(0, 60_000, 20), "ERROR retry scheduled") | {
        20_001: "ERROR disk quota exceeded on /var"
    }
    assert "disk quota exceeded" in previewed(log(60_000, planted))


def test_repeats_and_progress_bars_are_folded():
    bar = "".join(f"\rDownloading {n}%" for n in range(101))
    shown = previewed(f"{bar}\n" + "the same line again\n" * 5000 + "done\n")
    assert shown.count("Downloading") == shown.count("the same line") == 1
    assert "100%" in shown and "[5,000 like this]" in shown and len(shown) < 400


def test_one_huge_line_shows_its_ends_and_its_failure():
    shown = previewed("start " + "data " * 300_000 + "FATAL: bad block " + "data " * 300_000 + "the end")
    assert all(part in shown for part in ("1: start", "FATAL: bad block", "the end"))


@pytest.mark.parametrize("count", [2000, 80_000])
def test_json_shows_its_shape(count):
    shown = previewed(
        json.dumps({"total": count, "users": [{"id": n, "role": ["admin", "guest"][n % 2]} for n in range(count)]})
    )
    assert "users: array" in shown and "id: integer" in shown and '"admin", "guest"' in shown


def test_json_lines_show_their_fields_and_a_sample():
    shown = previewed(orders(3000))
    assert "JSON Lines" in shown and '"refunded"' in shown and '3000: {"order": "A2999"' in shown


@pytest.mark.parametrize(
    ("saved", "header_line"),
    [
        (str, 1),
        (lambda text: "\ufeff" + text.replace("\n", "\r\n"), 1),
        (lambda text: "Staff list;;;\n\n" + text.replace(",", ";"), 3),
    ],
    ids=["plain", "windows", "semicolons-and-title"],
)
def test_a_table_shows_its_columns(saved, header_line):
    shown = previewed(saved(people(4000)))
    assert "4 columns" in previewed("# Exported\n\n# By us\n\n" + saved(people(4000)), "a.csv")
    assert "4 columns" in shown and f"first row is line {header_line}:" in shown and '\n  id: e.g. "0"' in shown


def test_markdown_and_source_show_their_outline():
    assert "3: ## Section 0" in previewed(manual({}) + "```\n# not a heading\n```\n")
    assert "not a heading" not in previewed(manual({}) + "```\n# not a heading\n```\n")
    source = "".join(f"class Shape{n}:\n    def area(self):\n        return 0\n\n" for n in range(2000))
    shown = previewed(source, "shapes.py")
    assert "1: class Shape0:" in shown and "of 4,000 entries" in shown


@pytest.mark.parametrize(
    ("content", "kind"), [(b"%PDF-1.7" + bytes(9000), "application/pdf"), ("é".encode("utf-16") * 900, "utf-16")]
)
def test_binary_shows_its_type(content, kind):
    assert kind in previewed(content)


PARTS = [
    b"\n",
    b"\r",
    b"{",
    b"[",
    b'"a":',
    b"1,",
    b"# ",
    b"def f(",
    b"error: ",
    b"\x1b[31m",
    b"\xff",
    b"x" * 500,
    b",",
    b'"',
    b"\0",
]


@given(
    st.lists(st.sampled_from(PARTS), max_size=30),
    st.sampled_from([1, 400]),
    st.sampled_from(["", "a.md", "a.csv", "a.py"]),
    st.integers(200, 9000),
)
def test_any_content_has_a_bounded_preview(parts, repeats, name, room):
    assert 0 < len(previewed(b"".join(parts) * repeats, name, room=room).encode()) <= min(room, 8000)


def test_the_toc_of_a_log_is_its_telling_lines():
    store = FileSystemArtifactStore()
    ref = store.store(log(3000, {1500: "FATAL lost the lease"}))
    with store.open(ref) as file:
        assert "1501: " in summarise(ref, file, 2000)


@pytest.mark.parametrize(
    "query", ["database connection failures", "why was the databse refusing connections", "CONNECTING to Database"]
)
def test_search_finds_a_near_miss(query):
    planted = {700: "INFO database backup done", 9000: "WARN could not connect to the database: refused"}
    assert "could not connect" in best_passage(log(20_000, planted), query)


def test_search_finds_common_words_where_they_meet():
    rows = ["alice reads a page", "x" * 500, "bob deletes a page", "y" * 500] * 8000
    assert "alice deletes" in best_passage("\n".join([*rows, "alice deletes a page"]), "alice deletes")


def test_rankings_fuse_and_neighbours_join():
    assert reciprocal_rank_fusion([["a", "b", "c"], ["b", "c", "a"], ["b"]]) == ["b", "a", "c"]
    chunks = [{"source": "s", "chunk_index": n, "text": str(n), "score": n} for n in (8, 3, 2)] + [
        {"source": "t", "chunk_index": 4, "text": "t"}
    ]
    assert [(chunk["text"], chunk.get("score")) for chunk in merge_adjacent_chunks(chunks)] == [
        ("8", 8),
        ("2\n3", 3),
        ("t", None),
    ]


@pytest.mark.parametrize(
    "line",
    ["12:00:01 | {} | job {} ran", '{{"level": "{}", "job": {}}}', "# {} job {}"],
    ids=["columns", "records", "comments"],
)
def test_a_log_that_resembles_something_else_still_shows_its_failure(line):
    rows = [
        line.format("error" if "level" in line else "ERROR", n) if n == 2345 else line.format("info", n)
        for n in range(5000)
    ]
    assert rows[2345] in previewed("\n".join(rows))


def test_a_long_last_line_of_a_large_log_is_whole_and_in_its_place():
    assert previewed("ok line\n" * 45_000 + "second last\n" + "z" * 320 + "\n").endswith(
        f"second last\n45002: {'z' * 320}"
    )
