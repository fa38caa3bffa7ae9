"""What the model sees of a command's output. The recordings are real output, with other paths."""

import random
import re
from pathlib import Path

import pytest

from praisonctx.errors import StorageError
from praisonctx.text import strip_escapes
from tests.helpers import fake_key, finished_calls, git, repository, use, use_all, write
from tests.scripted import call

RECORDINGS = {path.stem: path.read_bytes().decode() for path in Path(__file__).with_name("recordings").glob("*.txt")}
PRINTED = "hello from a test"
PYTEST_WARNING = ("DeprecationWarning: total() will need", "currency', DeprecationWarning)")
PYTEST_CAPTURED = "\ntest_other.py::test_inner PASSED\n........\n" + "=" * 42
CARGO_WARNING = ("warning: unused variable", "generated 1 warning")

# What must be shown word for word: a text, or all that the recording has from one text to another.
KEPT = {
    "pytest-pass": [PYTEST_WARNING, "101 passed, 1 skipped, 1 xfailed, 1 warning"],
    "pytest-v-pass": [PYTEST_WARNING, "101 passed", "SKIPPED (needs a printer)"],
    "pytest-subtests-fail": ["SUBFAILED(i=2) [", (">           with subtests", "AssertionError"), "2 failed"],
    "pytest-cov-pass": [PYTEST_WARNING, "101 passed"],
    "pytest-fail": [
        ("    @pytest.fixture", "test_bad.py:14: RuntimeError"),
        ("    def test_total", "test_bad.py:8: AssertionError"),
        ("cart.py:7: in load", "^^^^"),
        (">           raise MissingSchema(", "models.py:514: MissingSchema"),
        ("FAILED test_bad.py::test_total", "RuntimeError: no database"),
        PYTEST_CAPTURED,
        PYTEST_WARNING,
    ],
    "pytest-q-fail": [("test_bad.py:8: in", "more diff"), ("/usr/local/lib/python3.15/json/decoder.py:374", "char 1)")],
    "pytest-xdist-fail": [("E   AssertionError", "'-vv' to show\n"), PYTEST_CAPTURED, PYTEST_WARNING, "3 failed"],
    "unittest-fail": [("AssertionError: Lists differ", "+ [1, 3]"), "in raw_decode", "in load\n", PRINTED, "Ran 23"],
    "jest-pass": ["36 passed"],
    "jest-colour-pass": ["36 passed"],
    "jest-fail": [("● checkout › adds", "js:4:52)"), ("● checkout › report", "js:5:98)"), "Invalid URL", PRINTED],
    "jest-summary-fail": [("● checkout › report", "js:5:98)"), ("● checkout › parses", "js:6:23)"), PRINTED],
    "vitest-pass": ["36 passed"],
    "vitest-fail": [(" FAIL  vitest", "7|  it('parses'"), ("AssertionError: expected '✓", "8| });"), "URL\n", PRINTED],
    "vitest-dot-pass": ["careful", "33 passed"],
    "mocha-pass": ["36 passing"],
    "mocha-prints-pass": ["    connected to the cache", "      Warning: no key"],
    "mocha-dot-pass": ["connected to the cache", "Warning: no key"],
    "mocha-list-pass": ["connected to the cache", "Warning: no key"],
    "mocha-fail": [
        ("  1) checkout", "js:5:32)"),
        ("  2) checkout", "js:7:23)"),
        ("  3) checkout", "js:6:62)"),
        PRINTED,
    ],
    "node-pass": ["pass 36", "fail 0"],
    "node-todo-pass": ["  printed", "note here", "[2 more to do]"],
    "node-fail": [("test at node", "js:5:32)"), ("test at node/bad.test.js:6", "js:6:62)"), "at new URL", PRINTED],
    "node-tap-fail": [("not ok 3", "js:5:32)"), ("not ok 1 - draws", "js:6:62)"), ("not ok 5", "js:7:23)"), PRINTED],
    "tape-fail": [("# adds tax", PRINTED), ("not ok 38", "test.js:652:48)"), "# fail  1"],
    "go-v-pass": ["shop/apkg"],
    "go-skip-pass": [("=== RUN   TestSkip/0", "TestSkip/3\n    a_test.go:4: no db"), "[2 more skipped]"],
    "go-json-fail": ["no newline", "a_test.go:4: bad", "--- FAIL: TestM", '"Output":"FAIL\\tex.com/m/log'],
    "go-fail": [("printed", "shop/bad"), ("--- FAIL: TestBoom", "[running]:"), ("strings.Repeat", "a_test.go:3")],
    "go-v-fail": [
        ("=== RUN   TestLogs", PRINTED),
        ("=== RUN   TestSum/tax", "--- FAIL: TestSum "),
        "FAIL: TestSum/tax",
    ],
    "cargo-pass": [CARGO_WARNING, "19 passed"],
    "cargo-fail": [CARGO_WARNING, ("---- bad::tax", "right: 4"), ("---- bad::parse", "Digit }"), "./src/lib.rs:29:41"],
    "tsc-fail": [("ts/a.ts(1,7)", "'missing'.")],
    "tsc-pretty-fail": [("ts/a.ts:1:7", "~~~~~~~"), "Found 3 errors"],
    "python-crash": ["line 4, in <module>", "line 3, in main", ("line 514, in prepare_url", "https://nowhere?")],
    "node-crash": [("Error: ENOENT", "785:18)"), ("at load", "js:2:1)"), ("{\n  errno", "}")],
    "java-crash": [("Exception in thread", "java:67)"), "Main.lambda$main$0(Main.java:2)", "Main.main(Main.java:2)"],
    "pip-install": ["WARNING: Location 'file:///srv/more/simple/idna/' is ignored", "Successfully installed"],
    "curl-download": [],
    "git-clone": ["Cloning into"],
}
ROUTINE = (
    r"stale.quote|rootdir|mod_a|Compiling|Collecting|Resolving|processPending|tRunner|ReferencePipeline|\x1b"
    r'|SUBPASSED|Isolate|··|  \.{50}\n|inner ok|"Action":"run"'
)


def replay(agent, *outputs, command="./replay.sh {}"):
    """The last event of each call, when a script prints each of these outputs."""
    write({"replay.sh": 'cat "$1"'} | {f"output-{at}": output for at, output in enumerate(outputs)})
    Path("replay.sh").chmod(0o755)
    calls = [call("shell", command=command.format(f"output-{at}")) for at in range(len(outputs))]
    return finished_calls(agent, *calls)


def stored(agent, event):
    """The bytes of the artifact that the model was told of."""
    [handle] = re.findall(r"artifact ([0-9a-f]{10})", event.text)
    assert handle == event.artifact
    return Path(agent.store.resolve(handle).path).read_bytes()


def passage(recording, wanted):
    if isinstance(wanted, str):
        return wanted
    first, last = map(re.escape, wanted)
    return re.search(f"(?s){first}.*?{last}", strip_escapes(recording))[0]


def passing_node_tests(count):
    return "".join(f"✔ fails with an error on input {n} (0.{n}ms)\n" for n in range(count))


@pytest.mark.parametrize("tool", sorted({name.partition("-")[0] for name in RECORDINGS}))
def test_failures_and_warnings_stay_and_the_handle_gives_every_byte(agent, tool):
    names = [name for name in sorted(RECORDINGS) if name.startswith(f"{tool}-")]
    for name, event in zip(names, replay(agent, *(RECORDINGS[name] for name in names)), strict=True):
        for wanted in KEPT[name]:
            assert passage(RECORDINGS[name], wanted) in event.text, name
        assert not re.search(ROUTINE, event.text), name
        if name == "tsc-fail":  # nothing in it is routine
            assert event.text == "Exit code 0.\n" + RECORDINGS[name]
        else:
            assert stored(agent, event) == RECORDINGS[name].encode(), name


def test_a_pass_is_a_few_lines(agent):
    names = ["jest-pass", "vitest-pass", "mocha-pass", "node-pass", "go-v-pass"]
    events = replay(agent, *(RECORDINGS[name] for name in names))
    assert all(len(event.text) < 200 for event in events)
    assert "[10 more packages ok]" in events[-1].text


def test_a_failure_that_is_printed_twice_is_shown_once(agent):
    [event] = replay(agent, RECORDINGS["jest-summary-fail"])
    assert RECORDINGS["jest-summary-fail"].count("Invalid URL") == 2
    assert event.text.count("Invalid URL") == 1


def test_a_run_that_stops_short_says_how_far_it_came(agent):
    go_run = RECORDINGS["go-v-pass"] + "=== RUN   TestHangs\n"
    pytest_run = RECORDINGS["pytest-v-pass"].partition("test_n[7] ")[0] + "test_n[7] "
    go, python, node = replay(agent, go_run, pytest_run, passing_node_tests(50))
    assert "TestHangs" in go.text and "test_n[7]" in python.text and "input 49" in node.text


def test_what_only_looks_routine_is_kept(agent):
    ticks = "".join(f"  ✓ step {n} is done\nok {n} rows\n" for n in range(30))
    printed = "  indented, and printed by a test\n"
    mocha_run = RECORDINGS["mocha-fail"].replace(f"{PRINTED}\n", printed)
    go_module = RECORDINGS["go-fail"].replace("example.com/shop/boom.", "shop.").replace("dev/shop/boom", "src/shop")
    script, mocha, go = replay(agent, ticks, mocha_run, go_module)
    assert ticks in script.text and printed in mocha.text and "/home/src/shop/a_test.go:3" in go.text


def test_one_runners_rules_do_not_reach_into_the_failure_of_another(agent):
    captured = RECORDINGS["cargo-pass"] + RECORDINGS["python-crash"] + RECORDINGS["node-pass"]
    [event] = replay(agent, RECORDINGS["pytest-fail"].replace("\n........\n", f"\n{captured}"))
    assert event.artifact and captured in event.text


def test_what_the_model_asked_to_see_is_not_folded(agent):
    repository({"log.txt": RECORDINGS["node-pass"], "run.sh": "cat log.txt"})
    commands = [
        "cat log.txt",
        "cat < log.txt",
        "tail -n 100 log.txt",
        "sed -n 1,99p log.txt; sh run.sh",
        "grep -h '' log.txt | head -99",
        "sh run.sh | grep ''",
        "git -C . show HEAD:log.txt",
        "echo log.txt | xargs cat",
        "bash -c 'cd . && cat log.txt'",
        "python - <<EOF\nprint(open('log.txt').read())\nEOF",
    ]
    for command, text in zip(commands, use_all(agent, *(call("shell", command=c) for c in commands)), strict=True):
        assert RECORDINGS["node-pass"] in text and "artifact" not in text, command


def test_a_run_is_folded_however_it_is_started(agent):
    write({"log.txt": RECORDINGS["node-pass"], "run.sh": "cat log.txt"})
    commands = [
        "sh run.sh 2>&1 | tail -30",
        "sh run.sh | head -n 99 | tee copy.txt | cat",
        "cat > a.txt <<EOF\ngrep a < b\nEOF\nsed -i s/a/b/ a.txt && sh run.sh",
        "python - <<EOF\nprint('edited')\nEOF\nsh run.sh",
    ]
    for command, text in zip(commands, use_all(agent, *(call("shell", command=c) for c in commands)), strict=True):
        assert "pass 36" in text and len(text) < 200, command


def fake_runner(recording):
    """Make `./pytest` print the recording."""
    write({"pytest": "cat recorded", "recorded": recording})
    Path("pytest").chmod(0o755)


@pytest.mark.parametrize("name", ["pytest-v-pass", "jest-pass", "vitest-pass", "mocha-pass", "node-pass", "cargo-pass"])
def test_a_run_is_folded_and_the_file_after_it_is_not(agent, name):
    source = f"\n\n\x1b[1m{RECORDINGS[name]}{RECORDINGS['python-crash']}"
    write({"a.js": source})
    fake_runner(RECORDINGS[name])
    commands = ["./pytest -q; cat a.js", "cd . && ./pytest 2>&1 | tail -n 500 && sed -n 1,500p a.js"]
    for event in finished_calls(agent, *(call("shell", command=command) for command in commands)):
        assert source in event.text and len(event.text) < len(source) + len(RECORDINGS[name]) // 2
        assert stored(agent, event) == (RECORDINGS[name] + source).encode()


def test_a_file_that_may_come_before_the_summary_is_not_folded(agent):
    write({"a.js": RECORDINGS["node-pass"], "old.log": RECORDINGS["node-pass"]})
    fake_runner(RECORDINGS["node-pass"])
    commands = [
        "cat a.js; ./pytest; true",
        "echo pytest; cat a.js",
        "./pytest > a; cat a",
        "./pytest 2>&1 | grep ''; true",
        "./pytest | head -1; cat a.js",
        "(./pytest; true) 2>&1 | grep ''",
        "{ ./pytest; } > a; cat a",
        "false && ./pytest; cat old.log",
    ]
    for command, text in zip(commands, use_all(agent, *(call("shell", command=c) for c in commands)), strict=True):
        assert RECORDINGS["node-pass"] in text and "artifact" not in text, command


def test_a_failure_beside_a_diff_is_shown(agent):
    repository({"a.js": ""})
    fake_runner(passing_node_tests(2000) + RECORDINGS["pytest-fail"])
    write({"a.js": "\n  ✔ a line of the diff (1.0ms)\n"})
    text = use(agent, "shell", command="./pytest; git diff")
    assert git("diff") in text and "RuntimeError: no database" in text and "on input" not in text
    write({"a.js": "a line of the diff\n" * 5000})
    text = use(agent, "shell", command="./pytest; git diff")
    assert "a.js +5000 -0" in text and "RuntimeError: no database" in text


def test_a_large_run_shows_its_failures_whole(agent):
    diff = "".join(f"  + line {n} of a long diff\n" for n in range(500))
    run = passing_node_tests(20_000) + RECORDINGS["node-fail"].replace("  + actual - expected\n", diff, 1)
    [event] = replay(agent, run)
    assert diff in event.text and "on input" not in event.text
    assert stored(agent, event) == run.encode()


def test_failures_that_do_not_fit_get_a_preview_without_passing_tests(agent):
    failures = "".join(f"not ok {n} - sum {n}\n  error: got {n}\nok {n} - fails with an error\n" for n in range(3000))
    [event] = replay(agent, f"TAP version 13\n{failures}# fail 3000\n")
    assert "stored whole" in event.text and "not ok" in event.text and "fails with an error" not in event.text


def test_a_secret_that_a_colour_code_splits_stays_hidden(agent):
    key = fake_key()
    [event] = replay(agent, f"{key[:4]}\x1b[0m{key[4:]}\n{RECORDINGS['node-pass']}")
    assert event.artifact and key not in event.text


def test_an_output_that_cannot_be_stored_is_shown_unfolded(agent, monkeypatch):
    def refuse(*_):
        raise StorageError("The disk is full.")

    monkeypatch.setattr(type(agent.store), "store_stream", refuse)
    [event] = replay(agent, RECORDINGS["node-pass"])
    assert event.text == "Exit code 0.\n" + RECORDINGS["node-pass"]


def test_lines_that_no_rule_knows_are_never_left_out(agent):
    chance = random.Random(0)
    words = ["ok", "passed", "✓", "error", "...", "=====", "100%", "Compiling", "at", "é", "\t", "   "]
    outputs = []
    for _ in range(15):
        lines = "".join(chance.sample(sorted(RECORDINGS.values()), 2)).split("\n")[:300]
        for number in range(20):
            line = " ".join([f"note{number}", *chance.choices(words, k=3), "end"])
            lines.insert(chance.randrange(len(lines)), line)
        outputs.append("\n".join(lines))
    for output, event in zip(outputs, replay(agent, *outputs), strict=True):
        assert re.findall(r"(?m)^note\d.*", event.text) == re.findall(r"(?m)^note\d.*", output)
        assert not event.artifact or stored(agent, event) == output.encode()


def test_a_diff_that_is_cut_names_every_file_first(agent):
    files = {f"src/part {n}.sql": "-- old\n" * 3 for n in range(60)}
    repository(files | {"gone.txt": "a\n", "before.txt": "moved\n"})
    write(dict.fromkeys(files, "++ a new line of some length\n" * 40) | {"logo.png": b"\0\1"})
    git("mv", "before.txt", "after.txt")
    git("rm", "gone.txt")
    git("add", "-A")
    for event in finished_calls(agent, *(call("shell", command=f"git diff {o} HEAD") for o in ("", "--color"))):
        listing, _, content = event.text.partition("\nLines 1-")
        lines = stored(agent, event).decode().split("\n")
        for name in files:
            [number] = re.findall(rf"(?m)^(\d+): {name} \+40 -3$", listing)
            assert f"diff --git a/{name}" in lines[int(number) - 1]
        assert all(row in listing for row in ("before.txt -> after.txt", "gone.txt +0 -1 deleted", "logo.png binary"))
        assert "+++ a new line" in content and len(event.text) <= 8000


def test_a_diff_that_is_cut_gives_odd_names_as_they_are(agent):
    names = ["größe.txt", "plan b/notes.txt"]
    repository(dict.fromkeys(names, "old\n"))
    write(dict.fromkeys(names, "a new line\n" * 3000))
    plain, bare, words = use_all(
        agent, *(call("shell", command=f"git diff {o}") for o in ("", "--no-prefix", "--word-diff"))
    )
    for name in names:
        assert f": {name} +3000 -1\n" in plain and f": {name} +3000 -1\n" in bare and f": {name}\n" in words


def test_a_log_that_is_cut_names_every_commit_first(agent):
    repository({"a.txt": ""})
    for number in range(12):
        write({"a.txt": f"version {number}\n" * 400})
        git("commit", "-am", f"Change {number}\n\n" + "commit 1234567 is why.\n" * 150)
    commits = git("log", "--format=%h %s", "--abbrev=9").splitlines()
    options = ["", "-p", "--graph --stat", "--oneline --abbrev=9 -p"]
    for text in use_all(agent, *(call("shell", command=f"git log {option}") for option in options)):
        listing = text.partition("\nLines 1-")[0]
        assert "13 commits" in listing and all(f": {commit}\n" in f"{listing}\n" for commit in commits)


def test_a_list_of_files_that_does_not_fit_says_how_many_are_missing(agent):
    repository({f"file-{n}-{'long-' * 40}.txt": "a\n" for n in range(200)})
    text = use(agent, "shell", command="git show")
    listed = len(re.findall(r"(?m)^\d+: file-", text))
    assert len(text) <= 33_000 and listed > 50 and f"and {200 - listed} more" in text
