"""What is routine in the output of test runners."""

from praisonctx.artifacts.folding.rules import Program, Section

_PERCENT = r"\[ *(?:\d+%|\d+/\d+)\]"
_PYTEST_ID = r"[^\s:]++::[^\s\[]++(?:\[.*\])?(?: <- \S+)?"
_PYTEST_PART = (
    r"=+ (FAILURES|ERRORS|PASSES|XFAILURES|XPASSES|warnings summary.*|short test summary info|tests coverage"
    r"|slowest .*durations) =+"
)
_PYTEST_TOTALS = r"=+ (\d+ \w+.* in [\d.]+s.*?) =+"
_PYTEST_FAILURE = r"_+ (?!coverage: )([^_].*) _+"
_PYTEST_NEXT_FRAME = r"(?:_ ){10,}_?"
_PYTEST_CAPTURED = r"-+ (Captured .*) -+"
_PYTEST_BREAK = rf"{_PYTEST_PART}|{_PYTEST_FAILURE}|{_PYTEST_CAPTURED}|-+ coverage: .*"

_PYTEST = Program(
    sign=rf"=+ test session starts|.* {_PERCENT}$|(?:=+ )?\d+ (?:passed|failed)\b.* in [\d.]+s|{_PYTEST_ID} PASSED",
    sections=(
        Section(_PYTEST_CAPTURED, _PYTEST_BREAK, is_verbatim=True),
        Section(r"=+ (?:FAILURES|ERRORS) =+", _PYTEST_BREAK),
        Section(f"{_PYTEST_FAILURE}|{_PYTEST_NEXT_FRAME}", f"{_PYTEST_BREAK}|{_PYTEST_NEXT_FRAME}"),
        Section(r"=+ warnings summary.* =+", f"-- Docs: .*|{_PYTEST_PART}|{_PYTEST_TOTALS}", is_verbatim=True),
    ),
    passes=(
        rf"{_PYTEST_ID} (?:PASSED|SUBPASSED[(\[].*[)\]])(?: +{_PERCENT})?",
        rf"(?:\[gw\d+\] (?:{_PERCENT} )?)?PASSED {_PYTEST_ID} ?",
        rf"(?:\S+ )?[.sxu,]+ +{_PERCENT}",  # the last two are subtests, whose test gets an F if one fails
        r"\S+\.py [.sx]+",
    ),
    noise=(
        r"=+ test session starts =+",
        r"platform \w+ -- Python .*",
        r"(?:cachedir|rootdir|configfile|testpaths|plugins): .*",
        r"(?:asyncio: mode=|django: version: |benchmark: \d|hypothesis profile ').*",
        r"(?:collecting \.\.\. )?collected \d+ items?",
        r"-- Docs: https://docs\.pytest\.org/.*",
        r"created: \d+/\d+ workers?|\d+ workers? \[\d+ items?\]|scheduling tests via \w+|bringing up nodes\.\.\.",
    ),
    counted={"skipped or xfailed": rf"(?:\[gw\d+\] {_PERCENT}|{_PYTEST_ID}) (?:SKIPPED|XFAIL)\b.*"},
    shortened={
        _PYTEST_PART: r"== \1",
        _PYTEST_TOTALS: r"\1",
        _PYTEST_FAILURE: r"__ \1",
        _PYTEST_NEXT_FRAME: "_ _",
        _PYTEST_CAPTURED: r"-- \1",
    },
    padded=(rf".*\S  +{_PERCENT}",),
    summary=r"(?:=+ )?(?:\d+ \w+|no tests ran).* in [\d.]+s.*",
)

_PYTEST_XDIST = Program(sign=r"\[gw\d+\] |scheduling tests via ", passes=(rf"{_PYTEST_ID} ",))

_UNITTEST_ID = r"\w+ \([\w.]+\)"
_UNITTEST_FAILURE = rf"(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_UNITTEST_ID}.*"
_UNITTEST_TOTALS = r"Ran \d+ tests? in [\d.]+s"

_UNITTEST = Program(
    sign=rf"{_UNITTEST_TOTALS}|{_UNITTEST_ID} \.\.\. ",
    sections=(
        Section(_UNITTEST_FAILURE, r"-{70}"),
        Section(r"Std(?:out|err):", rf"{_UNITTEST_FAILURE}|{_UNITTEST_TOTALS}", is_verbatim=True),
        Section(r"Traceback \(most recent call last\):", rf"={{70}}|-{{70}}|Std(?:out|err):|{_UNITTEST_ID} \.\.\. .*"),
    ),
    passes=(rf"{_UNITTEST_ID} \.\.\. (?:ok|expected failure)", r"\.[.sx]{9,}"),
    counted={"skipped": rf"{_UNITTEST_ID} \.\.\. skipped .*"},
    shortened={r"={70}": "===", r"-{70}": "---"},
    title=_UNITTEST_ID,  # the test's docstring and result follow
    title_end=r".+ \.\.\. ok",
    summary=_UNITTEST_TOTALS,
)

_JEST_TIME = r"Time: +[\d.]+ m?s.*"

_JEST = Program(
    sign=r"Test Suites: |(?:PASS|FAIL) (?:\S+ )?\S+\.[cm]?[jt]sx?\b",
    sections=(Section(r"  console\.\w+|  ● Console", is_verbatim=True), Section(r" *● .*")),
    passes=(r" ?PASS +(?:\S+ )?\S+\.\w+(?: \(.*\))?", r"(?:  )+[✓√] .*", r"(?:  )+(?:○ skipped|✎ todo) .*"),
    noise=(r"Snapshots: +0 total", _JEST_TIME, r"Ran all test suites.*"),
    padded=(r"(?:Tests|Snapshots): .* total",),
    has_suite_names=True,
    summary=_JEST_TIME,
    repeats_after=r"Summary of all failing tests",
)

_VITEST_RULE = r"⎯+(?:\[\d+/\d+\]⎯*)?"
_VITEST_PART = r"⎯+ (.*) ⎯+"
_VITEST_DURATION = r" +Duration +[\d.]+m?s.*"

_VITEST = Program(
    sign=r" RUN +v\d| Test Files  ",
    sections=(
        Section(r"std(?:out|err) \| .*", r" *", is_verbatim=True),
        Section(rf" FAIL .*|{_VITEST_PART}", rf"{_VITEST_RULE}|{_VITEST_PART}| Test Files  .*"),
    ),
    passes=(r" +✓ .* \d+ ?ms", r" [✓↓] .*\.\w+ +(?:> .*|\(\d+.*\))", r"   +↓ .*", r"-*·[·-]*"),
    noise=(
        r" RUN +v\d.*",
        r" +Start at +[\d:]+",
        _VITEST_DURATION,
        r" +Isolate  \d+ workers spawned .*| +at least \S+ faster with isolate: false .*",
        _VITEST_RULE,
    ),
    shortened={_VITEST_PART: r"== \1"},
    padded=(r" +(?:Test Files|Tests)  .*\(\d+\)",),
    summary=_VITEST_DURATION,
)

_MOCHA_PASSING = r"  \d+ passing \(\d+\w+\)"

_MOCHA = Program(
    sign=rf"{_MOCHA_PASSING}|> .*\bmocha\b",
    sections=(Section(r"  \d+ failing", rf"{_MOCHA_PASSING}|> \S+@\S+ .*|-+\|[-|]+"),),
    passes=(r"(?:  )+[✔✓] .*", r"  [.,]{10,}"),
    has_suite_names=True,
    has_gap_before_suites=True,
    summary=_MOCHA_PASSING,
)

_MILLISECONDS = r"\([\d.]+ms\)"
_NODE_TOTALS = r"(?:suites \d+|duration_ms [\d.]+|(?:cancelled|skipped|todo) 0)"

_NODE_SPEC = Program(
    sign=r"ℹ (?:tests|duration_ms) \d| *[✔✖] .* \(\d+\.\d+ms\)$",
    sections=(Section(r" *[✖⚠] .*"),),
    passes=(rf" *[✔▶] .* {_MILLISECONDS}", rf" *﹣ .* {_MILLISECONDS} # .*"),
    noise=(rf"ℹ {_NODE_TOTALS}",),
    counted={"to do": rf" *✔ .* {_MILLISECONDS} # .*"},
    title=r" *▶ .*",
    title_end=rf" *✔ .* {_MILLISECONDS}",
    summary=r"ℹ duration_ms [\d.]+",
    repeats_after=r"✖ failing tests:",
)

_TAP_PLAN = r" *1\.\.[1-9]\d*"

_TAP = Program(
    sign=rf"TAP version \d|{_TAP_PLAN}$|# tests \d+$| *# Subtest: ",
    sections=(Section(r" *not ok\b.*"),),
    passes=(r" *ok \d+(?: .*)?",),
    noise=(r"TAP version \d+", r" *# Subtest: .*", rf"# {_NODE_TOTALS}", r" +1\.\.\d+"),
    summary=r"# tests \d+",
)

# Outside a failure, these can only be the YAML of a test that passed.
_NODE_TAP = Program(
    sign=r" +duration_ms: [\d.]+$",
    noise=(r"  +(?:---|\.\.\.|duration_ms: [\d.]+|type: '(?:test|suite)')",),
)

_TAPE = Program(
    sign=r"# pass  \d|ok \d+ should be ",
    title=r"# (?!(?:tests|pass|fail|skip|todo) +\d+$|ok$).*",
    title_end=_TAP_PLAN,
)

_GO_RESULT = r" *--- PASS: \S+ \([\d.]+s\)"
_GO_PACKAGE = r"ok  \t\S+\t(?:[\d.]+s|\(cached\))"

_GO_TEST = Program(
    sign=r"=== RUN   | *--- (?:PASS|FAIL): |(?:ok  |FAIL|\?   )\t",
    sections=(
        Section(r" +\S+\.go:\d+:.*"),  # what a test logs
        Section(r"got:", r"FAIL|--- FAIL: .*|=== RUN   .*", is_verbatim=True),  # what an example printed
    ),
    passes=(_GO_RESULT, r"\?   \t\S+\t\[no test files\]"),
    noise=(r"=== PAUSE \S+", r"PASS"),
    counted={
        "skipped": r" *--- SKIP: \S+ \([\d.]+s\)",
        "packages ok": _GO_PACKAGE,
        "packages with no tests to run": rf"{_GO_PACKAGE} \[no tests to run\]",
    },
    title=r"=== (?:RUN|CONT|NAME) +\S*",
    title_end=_GO_RESULT,
    summary=r"(?:ok  |FAIL)\t.*",
)

_GO_EVENT = r'\{"Time":"[^"]+","Action":'
_GO_TEST_NAME = r'"Package":"[^"]+","Test":"(?:[^"\\]|\\.)+"'

_GO_JSON = Program(
    sign=_GO_EVENT,
    passes=(rf'{_GO_EVENT}"(?:run|pause|cont|pass)",{_GO_TEST_NAME}.*',),
    noise=(
        rf'{_GO_EVENT}"start",.*',
        rf'{_GO_EVENT}"output",{_GO_TEST_NAME},"Output":"(?:=== (?:RUN|PAUSE|CONT|NAME)| *--- PASS:) .*',
    ),
)

_CARGO_TEST = Program(
    sign=r"running \d+ tests?$|test result: |test .* \.\.\. ok$",
    sections=(Section(r"---- .* std(?:out|err) ----", r"test result: FAILED\. .*"),),
    passes=(r"test .* \.\.\. ok", r"[.i]+ \d+/\d+|\.[.i]{9,}", r" +PASS \[ *[\d.]+s\] .*"),
    noise=(r"running \d+ tests?", r" +Running (?:unittests )?\S+\.rs \(.*\)", r" +Doc-tests \S+"),
    counted={
        "ignored": r"test .* \.\.\. ignored(?:, .*)?",
        "results with no tests": r"test result: ok\. 0 passed; .*",
    },
    shortened={
        r"(test result: ok\. .* 0 failed)(?:; 0 ignored|(; \d+ ignored)); 0 measured"
        r"(?:; 0 filtered out|(; \d+ filtered out)); finished in [\d.]+s": r"\1\2\3"
    },
    summary=r"test result: .*",
)

_PYTHON_COVERAGE = Program(
    sign=r"Name +Stmts +Miss ",
    noise=(r"(?!TOTAL)\S+(?: +\d+){2,4} +100(?:\.0+)?% *", r"-{25,}", r"[_-]+ coverage: platform .* [_-]+"),
    padded=(r"Name +Stmts +Miss .*", r"\S+(?: +\d+){2,4} +[\d.]+%.*"),
)

_JAVASCRIPT_COVERAGE = Program(
    sign=r"File +\| % Stmts |[ℹ#] file +\| line % ",
    noise=(r"(?!All files|. all files)[^|]+(?:\| +100(?:\.00)? ){3,4}\| *", r"-+\|[-|]+|[ℹ#] -{25,}"),
    padded=(r"(?:File|[ℹ#] file) +\|.*", r"(?:All files|[ℹ#] )[^|]*(?:\| +[\d.]* ){3,4}\|.*"),
    # The indentation of a row says which folder its file is in.
    shortened={r"( +\S+) +\| +([\d.]+) \| +([\d.]+) \| +([\d.]+) \| +([\d.]+) \| *(\S*) *": r"\1|\2|\3|\4|\5|\6"},
)

RUNNERS = (
    _PYTHON_COVERAGE,
    _JAVASCRIPT_COVERAGE,
    _PYTEST,
    _PYTEST_XDIST,
    _UNITTEST,
    _JEST,
    _VITEST,
    _MOCHA,
    _NODE_SPEC,
    _TAP,
    _NODE_TAP,
    _TAPE,
    _GO_TEST,
    _GO_JSON,
    _CARGO_TEST,
)
