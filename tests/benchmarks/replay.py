"""What conversations cost under prompt caching: python -m tests.benchmarks.replay SHAPES.jsonl.xz

Each line of the file is a list of prompts, `{"user": N}`, and steps, `{"text": N, "calls": [...]}`, where a call has
`kind`, `args`, `result` and perhaps `file`. Sizes are in characters.
"""

import itertools
import json
import lzma
import sys

from praisonctx import ContextManager
from praisonctx.messages import ToolCall, ToolMessage, Usage, UserMessage
from praisonctx.runs.entries import ModelReply, Prompt, ToolResult
from tests.benchmarks.harness import clean_home, heading, row

WINDOW, FIXED, SUMMARY = 200_000, 8000, 8000
CACHED, FRESH = 0.1, 1.25
ids = itertools.count()


def filler(size):
    """Four characters a token."""
    return (f"{next(ids):03}" + " the" * (size // 4))[:size]


def size_of(message):
    return len(message.text) + sum(len(call.arguments["text"]) for call in getattr(message, "calls", ()))


class Baseline:
    """Keeps everything up to 80% of the window, then summarises at no charge."""

    def __init__(self):
        self.messages = []

    def record(self, entry):
        self.messages.append(entry.message())

    def window(self):
        if FIXED + sum(map(size_of, self.messages)) > WINDOW * 4 * 0.8:
            self.messages = [UserMessage(filler(SUMMARY))]
        return list(self.messages)


class Ours:
    """Results arrive whole, so storing large ones earns nothing here."""

    def __init__(self):
        self.manager = ContextManager(model_window=lambda: WINDOW)
        self.manager.instruct("agent", filler(FIXED))
        self.record = self.manager.record

    def window(self):
        return self.manager.request([]).messages


class Replay:
    def __init__(self, side):
        self.side, self.sent, self.reads, self.results = side, [], {}, []
        self.cost = FIXED * (FRESH - CACHED)
        self.edits = self.rereads = self.steps_short_of_12 = 0

    def ask(self):
        before, self.sent = self.sent, self.side.window()
        same = next(
            (at for at, (old, new) in enumerate(zip(before, self.sent, strict=False)) if old is not new),
            min(len(before), len(self.sent)),
        )
        self.cost += (FIXED + sum(map(size_of, self.sent[:same]))) * CACHED + sum(
            map(size_of, self.sent[same:])
        ) * FRESH
        self.whole = {(message.call_id, len(message.text)) for message in self.sent if isinstance(message, ToolMessage)}
        self.steps_short_of_12 += not self.whole.issuperset(self.results[-12:])

    def act(self, text, calls):
        made = [ToolCall(f"call_{next(ids)}", call["kind"], {"text": filler(call["args"])}) for call in calls]
        self.side.record(ModelReply(Usage(), filler(text), tuple(made)))
        for call, shape in zip(made, calls, strict=True):
            self.side.record(ToolResult(call.id, call.name, filler(shape["result"])))
            self.results.append((call.id, shape["result"]))
            if call.name == "read":
                self.reads[shape.get("file")] = (self.results[-1], shape)

    def play(self, items):
        for item in items:
            if "user" in item:
                self.side.record(Prompt(filler(item["user"])))
                continue
            self.ask()
            for edit in (call for call in item["calls"] if call["kind"] == "edit"):
                self.edits += 1
                if (read := self.reads.get(edit.get("file"))) and read[0] not in self.whole:
                    self.rereads += 1
                    self.act(0, [read[1]])
                    self.ask()
            self.act(item["text"], item["calls"])
        return self


def main(path):
    with lzma.open(path) as lines:
        conversations = [json.loads(line) for line in lines]
    heading(
        "Side",
        "Cost (millions)",
        "Times cheaper",
        "Edits that need a second read (%)",
        "Requests without the last 12 results whole",
    )
    with clean_home():
        costs = []
        for side in (Baseline, Ours):
            played = [Replay(side()).play(items) for items in conversations]
            cost, edits, rereads, short = (
                sum(getattr(each, name) for each in played)
                for name in ("cost", "edits", "rereads", "steps_short_of_12")
            )
            costs.append(cost)
            row(side.__name__, cost / 1e6, costs[0] / cost, 100 * rereads / edits, short)


if __name__ == "__main__":
    main(sys.argv[1])
