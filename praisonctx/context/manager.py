"""Keeping a conversation inside the model's window without losing a word of it."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from praisonctx import prompts
from praisonctx.artifacts.refs import ArtifactMetadata
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.config.options import ManagerConfig, as_config
from praisonctx.context import masking
from praisonctx.context.budgets import ToolBudgets
from praisonctx.context.tokens import Allowance, count_tokens
from praisonctx.context.window import Item, Window
from praisonctx.errors import LimitError, StorageError, UsageError
from praisonctx.events import Emit, Notice
from praisonctx.messages import AssistantMessage, Json, Reply, Request, ToolMessage, UserMessage
from praisonctx.runs.catalog import disk_usage
from praisonctx.runs.entries import reply_entry, result_entry, transcript
from praisonctx.runs.log import RunLog
from praisonctx.text import encode, one_line, plural

_USABLE = 0.8  # of the window; the rest is for the reply, and for tokenizers that differ from ours
_LEFT_AFTER_COMPACTION = 0.45  # of the room for conversation
_MOST_NOTE_BYTES = 16_000
_SMALLEST_ALLOWANCE = 100


class ContextManager(ToolBudgets):
    """Every change to the conversation is an entry in `log`, and `window` follows from those."""

    def __init__(
        self,
        config: ManagerConfig | Json | None = None,
        store: FileSystemArtifactStore | None = None,
        log: RunLog | None = None,
        model_window: Callable[[], int] | None = None,
        emit: Emit = lambda event: None,
        name: str = "",
    ) -> None:
        super().__init__(as_config(ManagerConfig, config or {}), store or FileSystemArtifactStore())
        self.log, self.window = log or RunLog(), Window()
        self._model_window = model_window or (lambda: int(self.window.setup.get("window", 128_000)))
        self._emit, self._name = emit, name
        self._learned_window: int | None = None
        self._rent = masking.Schedule()
        self._fixed: tuple[str, list[Json], Item] | None = None
        self._reported = (0, 0)  # the provider's count of the latest request, and our bytes for it

    @property
    def window_size(self) -> int:
        return min(self._model_window(), self._learned_window or self._model_window())

    def record(self, entry: Json) -> None:
        self.log.append(entry)
        self.window.apply(entry)

    def replay(self, entries: Iterable[Json]) -> None:
        try:
            for entry in entries:
                self.window.apply(entry)
            self._size()  # this builds the note, the last thing that a bad entry could break
        except (LookupError, TypeError, ValueError, AssertionError, AttributeError) as error:
            raise UsageError(f"The run's log is damaged ({error!r}).") from error

    def instruct(self, name: str, text: str) -> None:
        if self.window.instructions.get(name, "") != text:
            self.record({"type": "instructions", "name": name, "text": text})

    def add_note(self, text: str) -> None:
        self.record({"type": "note", "text": text})

    def add_reply(self, reply: Reply) -> None:
        self._reported = (reply.usage.input_tokens, self._size())
        self.record(reply_entry(reply))

    def answer_open_calls(self) -> None:
        """After an interruption. Calls run in order, so only the first open one can have had an effect."""
        for at, call in enumerate(self.window.unanswered()):
            text = prompts.CALL_NOT_STARTED if at else prompts.CALL_INTERRUPTED
            self.record(result_entry(ToolMessage(call.id, call.name, text), failed=True))

    def allowance(self, tool_name: str, calls: int = 1) -> Allowance:
        """The tool's budget, shrunk so that the results of all `calls` of a step fit a small window."""
        room = self._usable - self._fixed_item().size // 4
        return self._allowance(tool_name, max(int(room * min(0.3, 0.6 / calls)), _SMALLEST_ALLOWANCE))

    def request(self, tools: list[Json], model: str = "") -> Request:
        """The next request, after making room for it if need be."""
        setup = {"model": model, "window": self.window_size, "tools": tools}
        if changed := {name: value for name, value in setup.items() if self.window.setup.get(name) != value}:
            self.record({"type": "setup", **changed})
        batch = masking.candidates(self.window.items, self.config.protected_tools)
        if self._rent.is_due(self.window.items, batch):
            with suppress(StorageError):  # it would only have saved money
                self._mask(batch)
        if not self._fits():
            self._make_room()
        return Request(self.window.system, [item.message for item in self.window.visible], tools)

    def shrink(self, stated_window: int | None) -> None:
        """The provider found the request too long: its window is smaller than we thought, or it counts more."""
        used = self._tokens()
        if stated_window:
            self._learned_window = min(stated_window, max(used, stated_window // 2))
        elif used * _USABLE > self._must_stay() * 1.5:
            self._learned_window = used
        if self._fits():  # by our count, which the provider has just overruled
            self.compact()

    def compact(self, keep: str = "") -> bool:
        """Archive all but the latest step. `keep` is carried word for word. False if there is nothing to archive."""
        cuts = self._cuts()
        if cuts and cuts[-1] == len(self.window.items) and len(cuts) > 1:
            cuts.pop()
        if cuts:
            self._archive(cuts[-1], keep)
        return bool(cuts)

    def get_stats(self) -> Json:
        """What fills the window, in tokens."""
        by_tool: Counter[str] = Counter()
        conversation = 0
        for item in self.window.visible:
            if isinstance(item.message, ToolMessage):
                by_tool[item.message.tool_name] += item.tokens
            else:
                conversation += item.tokens
        tools, usage = self.window.setup.get("tools"), self.window.usage
        parts = {
            "instructions": count_tokens(self.window.system),
            "tool_schemas": count_tokens(json.dumps(tools)) if tools else 0,
            "conversation": conversation,
        }
        used = sum(parts.values()) + by_tool.total()
        window = self.window_size
        return {
            "window": window,
            "used": used,
            "free": max(window - used, 0),
            **parts,
            "tokens_by_tool": dict(by_tool.most_common()),
            "messages": len(self.window.visible),
            "masked": self.window.masked,
            "chapters": len(self.window.handover.chapters),
            "disk_bytes": disk_usage(self.store.folder),
            "cache_hit_rate": usage.cached_tokens / usage.input_tokens if usage.input_tokens else None,
        }

    def rough_share(self) -> float:
        """How full the window is, without loading the tokenizer."""
        reported, size = self._reported
        return (reported + (self._size() - size) / 4) / self.window.setup["window"] if self.window.setup else 0

    def forget_learned_window(self) -> None:
        self._learned_window, self._reported = None, (0, 0)

    @property
    def _usable(self) -> int:
        return int(self.window_size * _USABLE)

    def _fixed_item(self) -> Item:
        """The instructions and the tools' schemas, measured once."""
        system, tools = self.window.system, self.window.setup.get("tools", [])
        if not self._fixed or self._fixed[:2] != (system, tools):
            self._fixed = (system, tools, Item(-1, UserMessage(system + json.dumps(tools))))
        return self._fixed[2]

    def _size(self) -> int:
        return self._fixed_item().size + sum(item.size for item in self.window.visible)

    def _tokens(self) -> int:
        return self._fixed_item().tokens + sum(item.tokens for item in self.window.visible)

    def _fits(self) -> bool:
        size, (reported, reported_size) = self._size(), self._reported
        if max(size, reported) <= self._usable:
            return True
        believable = reported_size / 6 < reported <= reported_size
        if believable and reported + size - reported_size <= self._usable / 2:
            return True
        tokens = self._tokens()
        if believable:  # the provider's tokenizer may need more than ours
            tokens = max(tokens, reported + tokens * (size - reported_size) // size)
        return tokens <= self._usable

    def _must_stay(self) -> int:
        handover = self.window.handover
        guidance = "".join(entry.get("guidance", "") for _, entry in handover.request())
        return self._fixed_item().tokens + count_tokens(handover.request_text() + guidance + handover.keep)

    def _make_room(self) -> None:
        needed = self._must_stay()
        if needed < self._usable:
            target = needed + (self._usable - needed) * _LEFT_AFTER_COMPACTION
            target *= min(self._tokens() / self._usable, 1)  # less, if the provider counts more than we do
            batch = masking.candidates(self.window.items, self.config.protected_tools)
            if batch and self._tokens() - sum(old.tokens_saved for old in batch) <= target:
                self._mask(batch)
            elif cuts := self._cuts()[:-1]:
                self._archive(self._cut_for(target - needed, cuts))
            if not self._fits():  # the latest step alone is too much
                self._mask(masking.candidates(self.window.items, self.config.protected_tools, recent=0))
            if not self._fits() and self.window.items:
                self._archive(len(self.window.items))
        if not self._fits():
            fixed = self._fixed_item().tokens
            rest = needed - fixed if needed >= self._usable else self._tokens() - fixed
            raise LimitError(
                f"This does not fit the model's window of {self.window_size:,} tokens, of which a request may take "
                f"{self._usable:,}: instructions and tools need {fixed:,} and the request {rest:,}. "
                "Attach long material with -f or through a pipe, or use a larger --context-window."
            )

    def _cuts(self) -> list[int]:
        """Where the window can be cut without parting a call from its result."""
        items = self.window.items
        inner = [at for at, item in enumerate(items) if at and not isinstance(item.message, ToolMessage)]
        return [*inner, len(items)] if items else []

    def _cut_for(self, room: float, cuts: list[int]) -> int:
        items, left = self.window.items, room - self._note_room() / 4
        start = len(items)
        while start and (left := left - items[start - 1].tokens) >= 0:
            start -= 1
        return next((cut for cut in cuts if cut >= start), cuts[-1])

    def _note_room(self) -> int:
        return max(min((self._usable - self._must_stay()) // 2, _MOST_NOTE_BYTES), 0)

    def _mask(self, batch: list[masking.Candidate]) -> None:
        if not batch:
            return

        def store(text: str) -> str:
            return self.store.store(text, ArtifactMetadata(hidden=True)).id

        protected = self.config.protected_tools
        handles = [[old.item.number, masking.handle(old.item, protected, store)] for old in batch]
        self._rewrite({"type": "mask", "handles": handles})
        self._emit(Notice("mask", f"Moved {plural(len(batch), 'old message')} to disk, leaving handles."))

    def _archive(self, cut: int, keep: str = "") -> None:
        old = self.window.items[:cut]
        number = len(self.window.handover.chapters) + 1
        name = f"{self._name}-chapter-{number}".lstrip("-")
        text = transcript(item.original for item in old)
        ref = self.store.store_stream(map(encode, text), ArtifactMetadata(name, mime_type="text/markdown", hidden=True))
        entry = {"before": old[-1].number + 1, "artifact": ref.id, "title": _title(old), "room": self._note_room()}
        self._rewrite({"type": "compaction", **entry, **({"keep": keep} if keep else {})})
        self._emit(
            Notice("compaction", f"Archived {plural(len(old), 'message')} as chapter {number} (artifact {ref.id}).")
        )

    def _rewrite(self, entry: Json) -> None:
        self.record(entry)
        self._rent, self._reported = masking.Schedule(), (0, 0)


def _title(items: list[Item]) -> str:
    messages = [item.original for item in items]
    calls = [call for message in messages if isinstance(message, AssistantMessage) for call in message.calls]
    said = [repr(one_line(message.text, 50)) for message in messages if isinstance(message, UserMessage)]
    paths = dict.fromkeys(str(call.arguments["path"]) for call in calls if "path" in call.arguments)
    used = [f"{count} {name}" for name, count in Counter(call.name for call in calls).most_common(3)]
    return one_line(", ".join([*said[:1], *used, *paths]), 140) or plural(len(messages), "message")
