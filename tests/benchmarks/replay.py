"""What conversations cost under prompt caching: python -m tests.benchmarks.replay SHAPES.jsonl.xz

Each line of the file is a list of prompts, `{"user": N}`, and steps, `{"text": N, "calls": [...]}`, where a call has
`kind`, `args`, `result` and perhaps `file`. Sizes are in characters.

The shapes do not say which part of a long file the model needed, so that share is an assumption, and each has a row.
"""

import itertools
import json
import lzma
import statistics
import sys

from praisonctx import ContextManager
from praisonctx.messages import ToolCall, ToolMessage, Usage, UserMessage
from praisonctx.runs.entries import ModelReply, Prompt, ToolResult
from praisonctx.tools.builtin.reading import FIRST_PART, LONG_FILE, LONGEST_OUTLINE
from tests.benchmarks.harness import clean_home, heading, row

WINDOW, FIXED, SUMMARY = 200_000, 8000, 8000
CACHED, FRESH = 0.1, 1.25
OUTLINE_SHARE = 0.04  # of a source file's size
POINTER = 80  # characters, in place of a repeated read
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
    """Results other than reads arrive whole, so storing, folding and grouping earn nothing here."""

    def __init__(self):
        self.manager = ContextManager(model_window=lambda: WINDOW)
        self.manager.instruct("agent", filler(FIXED))
        self.record = self.manager.record

    def window(self):
        return self.manager.request([]).messages


class Replay:
    """`share_needed` is how much of a long file the model reads after its outline. With None, files arrive whole."""

    def __init__(self, side, share_needed=None):
        self.side, self.share_needed = side, share_needed
        self.sent, self.results = [], []
        self.reads = {}  # by file: the result that the model has of it, and the call that gave that
        self.unchanged = {}  # by file: the size of its latest read, if it has not been changed since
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
        """Record one step, and return the further reads that it calls for."""
        made = [ToolCall(f"call_{next(ids)}", call["kind"], {"text": filler(call["args"])}) for call in calls]
        self.side.record(ModelReply(Usage(), filler(text), tuple(made)))
        further = []
        for call, shape in zip(made, calls, strict=True):
            size, file, same_as = shape["result"], shape.get("file"), ""
            if call.name != "read":
                self.unchanged.pop(file, None)
            elif self.is_repeat(shape):
                size, same_as = min(size, POINTER), self.reads[file][0][0]
            else:
                if self.share_needed and size > LONG_FILE and "is_part" not in shape:
                    needed = max(int(size * self.share_needed), min(shape["edited"], size))
                    further.append(shape | {"result": needed, "is_part": True})
                    size = FIRST_PART + min(int(size * OUTLINE_SHARE), LONGEST_OUTLINE)
                self.reads[file] = ((call.id, size), shape)
                if "is_part" not in shape:
                    self.unchanged[file] = shape["result"]
            self.side.record(ToolResult(call.id, call.name, filler(size), same_as=same_as))
            self.results.append((call.id, size))
        return further

    def is_repeat(self, read):
        file = read.get("file")
        is_same = self.share_needed and file is not None and self.unchanged.get(file) == read["result"]
        return is_same and "is_part" not in read and self.reads[file][0] in self.whole

    def step(self, text, calls):
        if further := self.act(text, calls):
            self.ask()
            self.act(0, further)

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
                    self.step(0, [read[1]])
                    self.ask()
            self.step(item["text"], item["calls"])
        return self


def note_edits(items):
    """Give each read the size of the edits that rest on it. The model must have seen at least that much."""
    latest = {}
    for call in (call for item in items for call in item.get("calls", ())):
        if call["kind"] == "read":
            call["edited"] = 0
            latest[call.get("file")] = call
        elif call["kind"] == "edit" and call.get("file") in latest:
            latest[call.get("file")]["edited"] += call["args"]
    return items


def main(path):
    with lzma.open(path) as lines:
        conversations = [note_edits(json.loads(line)) for line in lines]
    heading(
        "Side",
        "Cost (millions)",
        "Times cheaper",
        "At the median",
        "Edits that need a second read (%)",
        "Requests without the last 12 results whole",
    )
    sides = {
        "Baseline": (Baseline, None),
        "Ours, with a quarter of each long file needed": (Ours, 0.25),
        "With half": (Ours, 0.5),
        "With all of it": (Ours, 1),
    }
    with clean_home():
        baseline = []
        for name, (side, share) in sides.items():
            played = [Replay(side(), share).play(items) for items in conversations]
            costs = [each.cost for each in played]
            baseline = baseline or costs
            usual = statistics.median(theirs / ours for theirs, ours in zip(baseline, costs, strict=True))
            rereads = sum(each.rereads for each in played) / sum(each.edits for each in played)
            short = sum(each.steps_short_of_12 for each in played)
            row(name, sum(costs) / 1e6, sum(baseline) / sum(costs), usual, 100 * rereads, short)


if __name__ == "__main__":
    main(sys.argv[1])
