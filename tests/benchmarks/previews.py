"""How much of each log's labelled failure our preview holds: python -m tests.benchmarks.previews LOGS.jsonl.xz

Each line of the file is an object with `project`, `log` and `failure`.
"""

import json
import lzma
import sys
from itertools import product
from statistics import mean
from unittest.mock import patch

from praisonctx import Agent, CancelToken, ToolResponse, strip_escapes
from praisonctx.artifacts.previews import relevance
from praisonctx.artifacts.previews.candidates import read_candidates
from praisonctx.artifacts.previews.logs import excerpt_of
from praisonctx.tools.results import presented
from tests.benchmarks.harness import clean_home, heading, row

ROOM = 7850  # what a preview's title leaves
ALMOST_NOTHING = 0.01
LEFT_OUT = {
    "Agreement": {"AGREEMENT": 0},
    "Rarity": {"RARITY": 0},
    "Context": {"REACH_AFTER": ALMOST_NOTHING, "REACH_BEFORE": ALMOST_NOTHING},
    "Traces": {"FRAME_DISTANCE": 1},
    "Last words": {"STEP_END_WEIGHT": 0, "LOG_END_WEIGHT": 0},
    "Brevity": {"BREVITY": 0},
    "Enough": {"LEAST_SHARE": 0},
}
# The values among which tuning chooses.
CHOICES = {
    "RARITY": (0.2, 0.4, 0.8),
    "REACH_AFTER": (4, 8, 16),
    "REACH_BEFORE": (2, 5),
    "STEP_END_WEIGHT": (0.7, 1.5, 3),
}


def bare(text):
    return "".join(strip_escapes(text).split())


def score(shown, failure):
    wanted, shown = [line for line in map(bare, failure.split("\n")) if len(line) >= 4], bare(shown)
    return mean(line in shown for line in wanted) if wanted else 1


def with_times(log, job=""):
    lines = enumerate(log.split("\n"))
    return "\n".join(f"{job}2026-03-01T12:{n // 600 % 60:02}:{n // 10 % 60:02}.{n:07}Z {line}" for n, line in lines)


def as_a_ci_client_prints(log):
    return with_times(log.replace("\x1b", "^["), job="test (ubuntu)\tRun the tests\t")


def report(name, shown, logs):
    scores = [score(text, log["failure"]) for text, log in zip(shown, logs, strict=True)]
    row(name, f"{100 * mean(scores):.1f}", float(mean(len(text.encode()) for text in shown)))


def excerpts(candidates, constants):
    with patch.multiple(relevance, **constants):
        return [excerpt_of(log, ROOM, failed=True) for log in candidates]


def tuned_without_each_project(candidates, logs):
    """Return for each log the constants that score best on all the other projects."""
    settings = [dict(zip(CHOICES, values, strict=True)) for values in product(*CHOICES.values())]
    scores = [
        [score(text, log["failure"]) for text, log in zip(excerpts(candidates, constants), logs, strict=True)]
        for constants in settings
    ]
    best = {}
    for project in {log["project"] for log in logs}:
        others = [at for at, log in enumerate(logs) if log["project"] != project]
        totals = [sum(of_setting[at] for at in others) for of_setting in scores]
        best[project] = settings[totals.index(max(totals))]
    return [best[log["project"]] for log in logs]


def main(path):
    with lzma.open(path) as lines:
        logs = [json.loads(line) for line in lines]
    with clean_home():
        context = Agent(context_window=200_000)._conversation.tool_context("shell", CancelToken())

        def after_failing(log):
            return presented(ToolResponse(log, "Exit code 1.", True), context).result

        def read(log):
            with context.store.open(context.store.store(log)) as file:
                return read_candidates(file)

        ways = {
            "Ours, from a command that failed": after_failing,
            "Ours, as an attachment": lambda log: presented(ToolResponse(log), context).result,
            "Ours, with a time before each line": lambda log: after_failing(with_times(log)),
            "Ours, with job, step, time, and colour codes as text": lambda log: after_failing(
                as_a_ci_client_prints(log)
            ),
            "First and last 4,000 characters": lambda log: log[:4000] + log[-4000:],
        }
        heading("Preview", "Score (%)", "Mean bytes")
        for name, way in ways.items():
            report(name, [way(log["log"]) for log in logs], logs)

        candidates = [read(log["log"]) for log in logs]
        heading("Idea left out", "Score (%)", "Mean bytes")
        report("None", [excerpt_of(log, ROOM, failed=True) for log in candidates], logs)
        for name, constants in LEFT_OUT.items():
            report(name, excerpts(candidates, constants), logs)

        tuned = tuned_without_each_project(candidates, logs)
        heading("Tuned on the other projects", "Score (%)", "Mean bytes")
        for name, change in {"As they are": str, "With a time before each line": with_times}.items():
            pairs = zip(logs, tuned, strict=True)
            report(name, [excerpts([read(change(log["log"]))], constants)[0] for log, constants in pairs], logs)


if __name__ == "__main__":
    main(sys.argv[1])
