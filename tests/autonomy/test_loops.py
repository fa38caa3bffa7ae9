import itertools
import json
import sys

import pytest

from praisonctx import Agent, DoomLoopTracker, LimitError, coding_tools, tool
from praisonctx.autonomy import loops
from praisonctx.autonomy.purposes import was_waiting
from tests.helpers import use_all, write
from tests.scripted import call


def run(model, steps, prompt="Work on ./a", **options):
    steps = iter(steps)
    model.always(lambda body: next(steps, "Done."))
    with Agent(**{"tools": coding_tools(), "autonomy": True} | options) as agent:
        return agent.run(prompt)


def test_it_nudges_one_repeat_before_the_threshold_then_stops_and_reports(model, praisonai):
    model.script(call("file_write", path="a", content="1")).always(["Once more.", call("shell", command="cat a")])
    done = praisonai("--doom-loop-threshold", "4", "Work on ./a")
    assert (done.returncode, done.stdout, len(model.requests)) == (4, "Once more.\n", 5)
    assert ["One more repeat" in result for result in model.results()[1:]] == [False, False, True]
    assert "Done so far: 5 steps; shell ×4, file_write ×1; changed a." in done.stderr


def test_a_change_of_course_counts_as_a_recovery(model):
    result = run(model, [call("shell", command=command) for command in ("ls", "ls", "pwd")])
    assert (result.status, result.metrics["loop_warnings"], result.metrics["recoveries"]) == ("done", 1, 1)


def test_different_edits_each_followed_by_the_same_test_are_no_loop(model):
    write({"a": "0"})
    pairs = [
        (call("file_edit", path="a", old=str(n), new=str(n + 1)), call("shell", command="false")) for n in range(30)
    ]
    result = run(model, itertools.chain(*pairs))
    assert (result.status, result.metrics["loop_warnings"]) == ("done", 0)


def test_paging_is_no_loop(model):
    write({"a": "same\n" * 20_000})
    assert (
        run(
            model,
            [
                call("file_read", path="a"),
                *(call("artifact_chunk", artifact="a", start_line=n * 200 + 1) for n in range(20)),
            ],
        ).status
        == "done"
    )


def test_the_same_command_is_no_loop_while_it_changes_something_up_to_a_point(model):
    assert run(model, [call("shell", command="echo x >> a")] * 6).status == "done"
    assert run(model, [call("shell", command="echo x >> a")] * 60).status == "loop"


def test_waiting_draws_on_a_time_budget(model, monkeypatch):
    waits = [call("shell", command="sleep 60", background=True), *[call("job_wait", job="job-1", timeout=0.11)] * 6]
    assert run(model, waits).status == "done"
    monkeypatch.setattr(loops, "WAITING_BUDGET", 0.2)
    assert run(model, waits).status == "loop"


@pytest.mark.parametrize(
    "cycle",
    [
        [call("shell", command="ls"), call("shell", command="pwd")],
        [call("shell", command="echo 1 failed in 0.$RANDOM s at $(date +%T.%N)")],
        [call("shell", command="seq 20000; echo took ${RANDOM}ms")],
        [call("file_write", path="a", content="1"), call("file_write", path="a", content="2")],
        [call("nonesuch")],
    ],
    ids=["a-b-a-b", "timing", "artifact-id", "toggling", "unknown-tool"],
)
def test_these_are_loops(model, cycle):
    result = run(model, itertools.cycle(cycle))
    assert result.status == "loop" and result.steps <= 24


@pytest.mark.parametrize(
    "command",
    [
        "echo cannot open $(mktemp -u)/db.sqlite",
        "echo cannot open /tmp/pytest-of-dev/pytest-$RANDOM/test_a0/x",
        "echo started with pid $$",
        "echo cannot open $(mktemp -u /tmp/build-XXXXXXXXXXXXXX)/out.o",
        "echo unauthorized, request_id: a$RANDOM",
        "echo test_speed.py: 1 failed in 0.$RANDOM s",
        "echo 1$RANDOM$((RANDOM % 9))00 | cut -c1-6; false",
        "echo request $(cat /proc/sys/kernel/random/uuid) was refused",
        "seq 20000; echo in $(mktemp -u)",
        "echo ./bench.py failed after 0.$RANDOM s; false",
    ],
)
def test_a_result_that_differs_only_by_chance_is_a_repeat(model, command):
    result = run(model, itertools.repeat(call("shell", command=command)))
    assert (result.status, result.steps) == ("loop", 3)


def test_a_real_failing_test_is_a_loop_whatever_its_name(model):
    write({"test_watcher.py": "def test_poll(tmp_path):\n    assert not tmp_path\n"})
    result = run(model, itertools.repeat(call("shell", command=f"{sys.executable} -m pytest test_watcher.py")))
    assert (result.status, result.steps) == ("loop", 3)


@pytest.mark.parametrize(
    "retry",
    [
        lambda n: call(
            "shell", command="echo starting; python3 -c 'import signal; signal.pause()'", timeout=0.2 + n / 20
        ),
        lambda n: call("shell", command="false", timeout=60 * n),
        lambda n: call("shell", command=f"timeout {n}0 false --timeout={n}"),
        lambda n: call("shell", command=f"TIMEOUT={n} timeout -s KILL {n}0 false curl -s -m {n} # attempt {n}"),
    ],
    ids=["timed-out", "argument", "in-the-command", "in-other-ways"],
)
def test_more_time_does_not_make_another_call(model, retry):
    result = run(model, map(retry, itertools.count(1)))
    assert (result.status, result.steps) == ("loop", 3)


@pytest.mark.parametrize(
    "command",
    [
        "echo ./bench.py > /dev/null; echo took 1.$RANDOM s",
        "echo mean: 1$RANDOM ms",
        "echo $RANDOM rows",
        "echo done in 0.$RANDOM s",
    ],
)
def test_numbers_are_news_when_they_are_the_point(model, command):
    result = run(model, [call("shell", command=command)] * 6)
    assert (result.status, result.metrics["loop_warnings"]) == ("done", 0)


def test_measuring_has_an_end_too(model):
    assert run(model, itertools.repeat(call("shell", command="echo mean: 1$RANDOM ms"))).status == "loop"


@pytest.mark.parametrize("outcomes", ["FPFPFPFP", "PFFFFPPP", "FPPPPPPF"])
def test_a_flaky_test_is_no_loop_up_to_a_point(model, outcomes):
    def flaky():
        if next(results) == "F":
            raise RuntimeError("1 failed")
        return "1 passed"

    results = itertools.cycle(outcomes)
    assert run(model, [call("flaky")] * len(outcomes), tools=[flaky]).status == "done"
    assert run(model, itertools.repeat(call("flaky")), tools=[flaky]).status == "loop"


def test_a_fix_does_not_pass_for_flakiness(model):
    check = call("shell", command="test -f a")
    result = run(model, itertools.chain([check, call("file_write", path="a", content="")], itertools.repeat(check)))
    assert (result.status, result.steps) == ("loop", 5)


def test_repeats_in_one_reply_are_meant_up_to_a_point(model):
    five_runs = [call("shell", command="true") for _ in range(5)]
    assert run(model, [five_runs]).metrics["loop_warnings"] == 0
    assert run(model, itertools.repeat(five_runs)).status == "loop"


def test_the_warning_says_how_to_repeat_on_purpose(model):
    run(model, [call("shell", command="true")] * 2)
    assert "use a shell loop" in model.results()[1]


@pytest.mark.parametrize(
    "result",
    [
        "not ready: {}000 pods pending",
        "HTTP 50{}",
        "applied migration 000{}",
        "commit a1b2c{}d is bad",
        "/tmp/in/{}.csv",
    ],
)
def test_a_failure_that_moves_on_is_no_loop(model, result):
    def step():
        raise RuntimeError(result.format(next(numbers)))

    numbers = itertools.count(1)
    assert run(model, [call("step")] * 6, tools=[step]).metrics["loop_warnings"] == 0


def test_a_timeout_in_quotes_is_part_of_the_call(model):
    assert run(model, [call("shell", command=f"true 'curl --max-time {n}'") for n in range(5)]).status == "done"


def test_the_user_can_ask_for_repeats(model):
    assert run(model, [call("shell", command="true")] * 5, "run ./a five times").status == "done"


@pytest.mark.parametrize(
    ("command", "seconds", "is_waiting"),
    [
        ("sleep 5; curl localhost:3000", 5.1, True),
        ("./scripts/wait-for-db.sh", 5, True),
        ("gh run watch 42", 60, True),
        ("until test -f done; do sleep 1; done", 60, True),
        ("sleep 1; pytest", 30, False),
        ("./watch_test.sh", 30, False),
        ("pytest tests/watch/test_wait.py -k poll", 30, False),
        ("npx jest --watchAll=false", 30, False),
        ("npx jest --watch=false", 30, False),
    ],
)
def test_what_counts_as_waiting(command, seconds, is_waiting):
    assert was_waiting("shell", {"command": command}, seconds) == is_waiting


def test_a_plain_agent_is_stricter_with_a_tool_that_is_not_idempotent(model):
    tools = [tool(name="send")(lambda: "sent"), tool(name="look", idempotent=True)(lambda: "seen")]
    steps = [run(model, itertools.repeat(call(name)), tools=tools, autonomy=False).steps for name in ("send", "look")]
    assert steps == [3, 6]


def test_the_tracker_works_by_itself():
    tracker = DoomLoopTracker(threshold=2)
    assert [tracker.record("t", {}, result) for result in ("a", "b", "b")] == [1, 1, 2] and tracker.is_doom_loop()


def test_the_limits_on_steps_and_cost_stop_a_run(model, praisonai):
    model.always(lambda body: call("shell", command=f"echo {len(model.requests)}"))
    with pytest.raises(LimitError, match="limit of 3 steps"):
        Agent(tools=coding_tools(), autonomy={"max_iterations": 3}).chat("Go")
    result = json.loads(praisonai("-m", "gpt-6-sol", "--max-cost", "0.01", "--output", "json", "Go").stdout)
    assert result["status"] == "limit" and 0.01 <= result["cost"] < 0.03
    assert "price is unknown" in praisonai("--max-cost", "1", "Go").stderr


def test_the_helper_that_other_tests_use_goes_through_the_guard(agent):
    same = call("file_read", path=".")
    assert "One more repeat" in use_all(agent, *[same] * 5)[-1]
