"""Each feature at a usual size and at ten times that: python -m tests.benchmarks.features [SECTION...]"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial

from praisonctx import Agent, FileSystemArtifactStore, coding_tools
from tests.benchmarks.harness import COMMAND, clean_home, heading, median, peak_megabytes, row, run, seconds
from tests.cli.terminal import Terminal
from tests.helpers import fake_key, finished_calls, repository, use, write
from tests.live.tasks import log, orders
from tests.scripted import Raw, ScriptedModel, call, chunk

model = ScriptedModel()
MB = 10**6


def ms(action, runs=3):
    return median(action, runs) * 1000


def tool_ms(agent, tool, runs=1, **arguments):
    """The time of the call alone, without the prompt around it."""
    events = [finished_calls(agent, call(tool, **arguments))[0] for _ in range(runs)]
    return statistics.median(event.seconds for event in events) * 1000


def shapes():
    """Storing, previewing and reading content of awkward shapes."""
    units = {
        "A log": log(14_000, {}),
        "One huge line": "word and another, " * 1000,
        "Short lines": "a\nb\n" * 1000,
        "Dense errors": "".join(f"ERROR job {n} failed: no route\n" for n in range(1000)),
        "Dense secrets": "".join(f"user {n} key {fake_key(n)}\n" for n in range(1000)),
        "Dense near-secrets": "".join(f"token = next_token({n})\n" for n in range(1000)),
        "JSON Lines": orders(1000),
    }
    heading(
        "Content, 10 MB and 100 MB (ms)",
        "Tool: `cat`",
        "Command: `add`",
        "API: `grep`, no match",
        "Tool: grep, dense",
        "Tool: search",
    )
    for name, unit in units.items():
        cells = []
        for size in (10 * MB, 100 * MB):
            write({"../input": unit * (size // len(unit)) + "the lease expired\n"})
            with Agent(tools=coding_tools()) as agent:
                store = agent.store
                times = [
                    tool_ms(agent, "shell", command="cat ../input"),
                    ms(partial(run, COMMAND, "artifacts", "add", "../input"), 1),
                ]
                artifact = store.list_artifacts()[0].id
                times.append(ms(partial(store.grep, artifact, "absent[0-9]+")))
                times.append(tool_ms(agent, "artifact_grep", artifact=artifact, pattern="[ae]"))
                times.append(tool_ms(agent, "artifact_search", artifact=artifact, query="when did a job lease expire"))
            cells.append(times)
            shutil.rmtree(store.base_dir)
        row(name, *(f"{small:,.0f}, {large:,.0f}" for small, large in zip(*cells, strict=True)))


def gigabyte():
    """Reading anywhere in 1 GB, beside 1 MB and ripgrep."""
    unit = log(14_000, {})
    with open("../input", "w") as file:
        file.writelines([unit] * (1000 * MB // len(unit)) + ["ERROR lease 77 expired\n"])
    model.script(call("shell", command="cat ../input"), "Done.")
    peak = peak_megabytes(COMMAND, "Read it")
    store = FileSystemArtifactStore()
    [large], small = store.list_artifacts(), store.store(unit)
    run("cmp", "../input", large.path)
    heading("Measure", "Ours", "Beside", "Ratio")
    row("Peak memory with a 1 GB output, every byte kept (MB)", peak, "", "")
    reads = {
        "head": store.head,
        "tail": store.tail,
        "chunk": lambda ref: store.chunk(ref, ref.lines * 2 // 3, ref.lines * 2 // 3 + 50),
    }
    for name, read in reads.items():
        times = [ms(partial(read, ref), 200) for ref in (large, small)]
        row(f"`{name}` on 1 GB, beside 1 MB (ms)", *times, times[0] / times[1])
    for pattern in ("ERROR", r"(?i)lease \d+ expired", "timeout|refused|expired", "worker-9.*ms$|é"):
        ripgrep = ms(partial(subprocess.run, ["rg", "-n", pattern, large.path], capture_output=True))
        command = partial(subprocess.run, [COMMAND, "artifacts", "grep", large.id, pattern], capture_output=True)
        for way, action in (("API", partial(store.grep, large, pattern)), ("command", command)):
            row(
                f"grep `{pattern.replace('|', chr(92) + '|')}` by {way}, beside ripgrep (ms)",
                own := ms(action),
                ripgrep,
                own / ripgrep,
            )


def tree():
    """A repository of 20,000 files."""
    draw = random.Random(0)
    repository(
        {
            f"p{n % 40}/m{n % 1000}/f{n}.py": "".join(
                f"value_{draw.randrange(10**6)} = compute({line})\n" for line in range(80)
            )
            for n in range(20_000)
        }
    )
    time.sleep(1)
    heading("Measure, in 20,000 files (ms)", "Ours", "Beside", "Ratio")
    with Agent(tools=coding_tools()) as agent:
        for name, arguments, ripgrep in (
            ("a word", {"pattern": "value_77777 "}, ["value_77777 "]),
            ("a regex", {"pattern": r"value_\d77777 ="}, [r"value_\d77777 ="]),
            ("20,000 matches", {"pattern": r"compute\(7\)"}, [r"compute\(7\)"]),
            ("a glob", {"glob": "f77*.py"}, ["--files", "-g", "f77*.py"]),
        ):
            own, theirs = (
                tool_ms(agent, "file_search", runs=5, **arguments),
                ms(partial(run, "rg", "-n", *ripgrep, ".", stdout=subprocess.PIPE), 5),
            )
            row(f"`file_search` for {name}, beside ripgrep", own, theirs, own / theirs)


def one_shot(*options):
    model.script("Done.")
    run(COMMAND, *options, "Look at ./x")


def long_runs():
    """Runs of many steps, and stores of many runs."""

    def note(step: int) -> str:
        return log(6, {}, seed=step)

    heading("Measure (ms)", "Ours", "Beside", "Ratio")
    bare = ms(one_shot, 7)
    for window, steps in ((16_000, 2000), (128_000, 5000)):
        model.times.clear()
        model.script(*(call("note", step=n) for n in range(steps)), "Done.")
        with Agent(tools=[note], context_window=window, max_iterations=steps + 1) as agent:
            agent.chat("Go")
        gaps = [(later[0] - earlier[1]) * 1000 for earlier, later in zip(model.times, model.times[1:], strict=False)]
        early, late = statistics.median(gaps[10:30]), statistics.median(gaps[-100:])
        row(f"Step {steps:,} on a window of {window:,}, beside step 20", late, early, late / early)
        model.requests.clear()
    row(
        "Resuming 5,000 steps, beside a bare one-shot",
        own := ms(partial(one_shot, "--resume", agent.run_id)),
        bare,
        own / bare,
    )
    one_shot()
    latest = agent.list_runs()[0].folder
    for number in range(5000):
        shutil.copytree(latest, latest.with_name(f"20260101-000000-{number:06x}"))
    row("Listing 5,000 runs, likewise", own := ms(partial(run, COMMAND, "runs", "list")), bare, own / bare)
    row("`--continue` among them, likewise", own := ms(partial(one_shot, "-c")), bare, own / bare)

    def family(body):
        if "You are a subagent" in body["messages"][0]["content"]:
            return time.sleep(1) or "Waited."
        return "Done." if body["messages"][-1]["role"] == "tool" else call("delegate", tasks=list("abc"))

    model.always(family)
    row("Three subagents that each wait 1 s", ms(lambda: Agent(autonomy=True).chat("Go")), "", "")


def many():
    """Many values, artifacts and processes."""
    store = FileSystemArtifactStore()
    heading("Measure (ms)", "Usual", "Ten times", "Ratio")

    def both(name, action, size):
        row(name, small := ms(partial(action, size), 1), large := ms(partial(action, size * 10), 1), large / small)

    def share(count):
        code = "import os, praisonctx; s = praisonctx.FileSystemArtifactStore()\nfor n in range(50): s.head(s.store(f'{os.getpid()} {n}\\n' * 9000))"
        assert not any(
            worker.wait() for worker in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(count)]
        )

    both(
        "Storing and loading a JSON value of 50,000 records",
        lambda count: store.load(store.store([{"id": n, "name": f"user {n}"} for n in range(count)])),
        50_000,
    )
    both(
        "Storing 1,000 artifacts, then listing them by the command",
        lambda count: ([store.store(f"text {n}") for n in range(count)], run(COMMAND, "artifacts", "list")),
        1000,
    )
    both("2 processes that store 50 artifacts each", share, 2)
    with Agent(tools=coding_tools()) as agent:

        def edit(lines):
            write({f"{lines}.py": "".join(f"line_{n} = {n}\n" for n in range(lines))})
            assert use(agent, "file_edit", path=f"{lines}.py", old="line_77 = 77", new="changed").startswith("Edited")

        both("Editing a file of 20,000 lines", edit, 20_000)
    both(
        "The stage of a 100 KB prompt",
        lambda size: agent.get_recommended_stage("Fix it\n" + "some pasted words " * (size // 18)),
        100_000,
    )


def rendering():
    """A streamed answer, drawn in the REPL."""
    block = "## Part {0}\n\nSome **bold** text with `code` and a good many plain words in part {0}, as answers have.\n\n- one\n- two\n\n```python\nx = f({0})\n```\n\n"
    heading("Streamed answer", "Seconds", "Tokens a second")
    for name, unit, tokens in (
        ("Markdown", block, 2000),
        ("Markdown", block, 20_000),
        ("One paragraph", "word {0} ", 20_000),
    ):
        text = "".join(unit.format(n) for n in range(tokens))[: tokens * 4]
        model.script(
            Raw(
                [
                    *(chunk(content=text[at : at + 4]) for at in range(0, len(text), 4)),
                    chunk("stop", content="\n\nFINISHED"),
                ]
            )
        )
        screen = Terminal()
        screen.expect("of window")
        screen.type("What is this?\r")
        took = seconds(partial(screen.process.expect_exact, "FINISHED", timeout=120))
        screen.process.close(force=True)
        row(f"{name}, {tokens:,} tokens", took, tokens / took)


SECTIONS = {section.__name__: section for section in (shapes, gigabyte, tree, long_runs, many, rendering)}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        with clean_home():
            os.environ.update(PRAISONAI_BASE_URL=model.url, PRAISONAI_MODEL="gpt-4o")
            SECTIONS[name]()
