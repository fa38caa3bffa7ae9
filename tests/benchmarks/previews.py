"""How much of each log's labelled failure our preview holds: python -m tests.benchmarks.previews LOGS.jsonl.xz

Each line of the file is an object with `project`, `log` and `failure`.
"""

import json
import lzma
import sys
from statistics import mean

from praisonctx import Agent, CancelToken, ToolResponse, strip_escapes
from praisonctx.tools.results import presented
from tests.benchmarks.harness import clean_home, heading, row


def bare(text):
    return "".join(strip_escapes(text).split())


def score(shown, failure):
    wanted, shown = [line for line in map(bare, failure.split("\n")) if len(line) >= 4], bare(shown)
    return mean(line in shown for line in wanted) if wanted else 1


def main(path):
    with lzma.open(path) as lines:
        logs = [json.loads(line) for line in lines]
    with clean_home():
        context = Agent(context_window=200_000)._conversation.tool_context("shell", CancelToken())
        ways = {
            "Ours, from a command that failed": lambda log: (
                presented(ToolResponse(log, "Exit code 1.", True), context).result
            ),
            "Ours, as an attachment": lambda log: presented(ToolResponse(log), context).result,
            "First and last 4,000 characters": lambda log: log[:4000] + log[-4000:],
        }
        heading("Preview", "Score (%)", "Mean bytes")
        for name, way in ways.items():
            shown = [way(log["log"]) for log in logs]
            row(
                name,
                f"{100 * mean(score(text, log['failure']) for text, log in zip(shown, logs, strict=True)):.1f}",
                float(mean(len(text.encode()) for text in shown)),
            )


if __name__ == "__main__":
    main(sys.argv[1])
