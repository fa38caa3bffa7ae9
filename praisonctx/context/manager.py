"""Keeping a conversation inside the model's window without losing a word of it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from praisonctx import prompts
from praisonctx.artifacts.refs import ArtifactMetadata
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.config.defaults import Defaults
from praisonctx.config.options import ManagerConfig, as_config
from praisonctx.context import masking, reports
from praisonctx.context.budgets import ToolBudgets, allowance_of
from praisonctx.context.gauge import Gauge
from praisonctx.context.handover import chapter_title
from praisonctx.context.hiding import hide_secrets
from praisonctx.context.printouts import Printouts
from praisonctx.context.tokens import USUAL_BYTES_PER_TOKEN, Allowance, count_tokens
from praisonctx.context.window import Window
from praisonctx.errors import LimitError, StorageError, UsageError
from praisonctx.events import Emit, Notice
from praisonctx.messages import Json, Reply, Request, ToolMessage
from praisonctx.runs.entries import Compaction, Entry, Instructions, Mask, ModelReply, Prompt, Setup, ToolResult
from praisonctx.runs.layout import disk_usage
from praisonctx.runs.log import Log
from praisonctx.runs.transcript import transcript
from praisonctx.text import encode, plural

_REQUEST_SHARE = 0.8  # of the window; the rest is for the reply, and for tokenizers that differ from ours
# These are shares of the room for conversation: what a request may take, less the instructions and the tools.
_SHARE_OF_ONE_RESULT = 0.3
_SHARE_OF_ONE_STEP = 0.6
_SHARE_LEFT_BY_COMPACTION = 0.45
_SHARE_OF_NOTE = 0.125
_SMALLEST_ALLOWANCE = 100  # tokens
_LARGEST_NOTE = 16_000  # bytes
_WORKING_MARGIN = 1.5  # a window is of use only if it holds this many times what must stay in it


class ContextManager(ToolBudgets):
    """Keeps one conversation within a window. Every change is an entry in `log`, and `window` follows from those.

    Without an agent, it gives `set_tool_budget`, `get_tool_budget` and `truncate_tool_output`.
    """

    def __init__(
        self,
        config: ManagerConfig | Json | None = None,
        store: FileSystemArtifactStore | None = None,
        log: Log | None = None,
        model_window: Callable[[], int] | None = None,
        emit: Emit = lambda event: None,
        name: str = "",
        printouts: Printouts | None = None,
    ) -> None:
        super().__init__(as_config(ManagerConfig, config), store or FileSystemArtifactStore())
        self.log = log or Log()
        self.window = Window()
        self._printouts = printouts or Printouts(self.store)
        self._gauge = Gauge(self.window)
        self._model_window = model_window or self._recorded_window
        self._learned_window: int | None = None  # from a provider that found a request too long
        self._emit = emit
        self._chapter_prefix = f"{name}-chapter" if name else "chapter"
        self._schedule = masking.Schedule()

    @property
    def window_size(self) -> int:
        """The most tokens that a request and its reply may take."""
        stated = self._model_window()
        return min(stated, self._learned_window or stated)

    def get_stats(self) -> Json:
        """Return what fills the window, in tokens."""
        return reports.stats(self.window, self.window_size, disk_usage(self.store.folder))

    def get_history(self) -> list[str]:
        """Return a line for each archived chapter, then one for each message in the window."""
        return reports.history(self.window)

    def dump(self) -> str:
        """Return the window's text, as Markdown."""
        return reports.dump(self.window)

    def rough_share(self) -> float:
        """Return how full the window is, from 0 to 1. Unlike `get_stats`, this is quick enough for a status line."""
        if not self.window.model_window:
            return 0
        return self._gauge.rough_tokens() / self.window.model_window

    def record(self, entry: Entry) -> None:
        """Add an entry to the log and the window, without its secrets."""
        hide_secrets(entry, self.store.redactor)
        self.store.redactor.known.save()  # first, so that the log never has a placeholder that we would not know
        # A printout that outlasted its entry would be reported twice, or with the wrong call.
        if isinstance(entry, ModelReply | ToolResult):
            self._printouts.end_call()
        elif isinstance(entry, Prompt) and not entry.steering:
            self._printouts.end_news()
        self.log.append(entry)
        self.window.apply(entry)

    def replay(self, entries: Iterable[Entry]) -> None:
        """Bring the window to where a stored log left it."""
        try:
            for entry in entries:
                self.window.apply(entry)
        except (LookupError, ValueError) as error:
            raise UsageError(f"The run's log is damaged ({error!r}).") from error

    def instruct(self, name: str, text: str) -> None:
        """Set one part of the system prompt."""
        if self.window.instructions.get(name, "") != text:
            self.record(Instructions(name, text))

    def add_reply(self, reply: Reply) -> None:
        message = reply.message
        self._gauge.record_provider_count(reply.usage.input_tokens)
        self.record(ModelReply(reply.usage, message.text, message.calls, message.model, message.opaque))

    def answer_open_calls(self) -> None:
        """Give a result to each call that an interruption left without one, with what it had printed."""
        for position, call in enumerate(self.window.open_calls()):
            # Calls run in order, so only the first open one can have had an effect.
            text = prompts.CALL_NOT_STARTED
            if position == 0:
                # The model is not asked for its window, since that could wait or fail.
                room = partial(self._allowance, int(self._recorded_window() * _REQUEST_SHARE), call.name)
                text = prompts.CALL_INTERRUPTED + self._printouts.report_call(room)
            self.record(ToolResult(call.id, call.name, text, failed=True))

    def allowance(self, tool_name: str, calls: int = 1) -> Allowance:
        """Return the tool's budget, shrunk so that the results of all `calls` of a step fit a small window."""
        return self._allowance(self._request_limit, tool_name, calls)

    def _allowance(self, request_limit: int, tool_name: str, calls: int) -> Allowance:
        room = request_limit - self._gauge.instructions_and_tools().size // USUAL_BYTES_PER_TOKEN
        share = min(_SHARE_OF_ONE_RESULT, _SHARE_OF_ONE_STEP / calls)
        tokens = min(self.get_tool_budget(tool_name), max(int(room * share), _SMALLEST_ALLOWANCE))
        if self.store.config.enabled:
            return Allowance(self.store.config.inline_max_bytes, tokens)
        return allowance_of(tokens)

    def request(self, tools: list[Json]) -> Request:
        """Return the next request, after making room for it if need be."""
        self._record_setup(tools)
        batch = masking.candidates(self.window.items, self.config.protected_tools)
        if self._schedule.is_due(self.window.items, batch):
            with suppress(StorageError):  # it would only have saved money
                self._mask(batch)
        if not self._fits():
            self._make_room()
        return Request(self.window.system, [item.message for item in self.window.visible], tools)

    def shrink(self, stated_window: int | None) -> None:
        """React to a provider that found the request too long: its window is smaller, or it counts more tokens."""
        used = self._gauge.tokens()
        if stated_window:
            # If our count is below the stated window, the provider counts more than we do, and the window in our
            # tokens is smaller. We do not believe that it counts more than twice as many.
            self._learned_window = min(stated_window, max(used, stated_window // 2))
        else:
            # The window is at most what we sent, unless so small a window would leave no room to work.
            leaves_room_to_work = used * _REQUEST_SHARE > self._tokens_that_must_stay() * _WORKING_MARGIN
            if leaves_room_to_work:
                self._learned_window = used
        if self._fits():  # by our count, which the provider has just overruled
            self.compact()

    def compact(self, keep: str = "") -> bool:
        """Archive all but the latest step, and return whether there was anything. `keep` is carried word for word."""
        if not self.window.items:
            return False
        cuts = self._cuts()
        self._archive(cuts[-1] if cuts else len(self.window.items), keep)
        return True

    def forget_model(self) -> None:
        """Drop what we learned from a model that is no longer in use."""
        self._learned_window = None
        self._gauge.forget_provider_count()

    @property
    def _request_limit(self) -> int:
        return int(self.window_size * _REQUEST_SHARE)

    def _recorded_window(self) -> int:
        return self.window.model_window or Defaults.context_window

    def _record_setup(self, tools: list[Json]) -> None:
        setup = Setup()
        if self.window_size != self.window.model_window:
            setup.window = self.window_size
        if tools != self.window.tools:
            setup.tools = tools
        if (setup.window, setup.tools) != (None, None):
            self.record(setup)

    def _fits(self) -> bool:
        return self._gauge.fits(self._request_limit)

    def _tokens_that_must_stay(self) -> int:
        handover = self.window.handover
        guidance = "".join(prompt.guidance for prompt in handover.request())
        return self._gauge.instructions_and_tools().tokens + count_tokens(
            handover.request_text() + guidance + handover.keep
        )

    def _make_room(self) -> None:
        """Try ever stronger means until the request fits."""
        must_stay = self._tokens_that_must_stay()
        if must_stay >= self._request_limit:
            raise self._too_large(must_stay)
        self._remove_old_turns(must_stay)
        if not self._fits():  # the latest step alone is too much
            self._mask(masking.candidates(self.window.items, self.config.protected_tools, recent=0))
        if not self._fits() and self.window.items:
            self._archive(len(self.window.items))
        if not self._fits():
            raise self._too_large(self._gauge.tokens())

    def _remove_old_turns(self, must_stay: int) -> None:
        """Get well below the limit, by masking if that is enough and else by archiving."""
        tokens, limit = self._gauge.tokens(), self._request_limit
        target = must_stay + (limit - must_stay) * _SHARE_LEFT_BY_COMPACTION
        if tokens < limit:  # the provider counts more than we do, so aim lower in proportion
            target *= tokens / limit
        batch = masking.candidates(self.window.items, self.config.protected_tools)
        if batch and tokens - sum(candidate.tokens_saved for candidate in batch) <= target:
            self._mask(batch)
        elif cuts := self._cuts():
            self._archive(self._earliest_cut(cuts, tokens_kept=target - must_stay))

    def _too_large(self, tokens: int) -> LimitError:
        fixed = self._gauge.instructions_and_tools().tokens
        return LimitError(
            f"This does not fit the model's window of {self.window_size:,} tokens, of which a request may take "
            f"{self._request_limit:,}: instructions and tools need {fixed:,} and the request {tokens - fixed:,}. "
            "Attach long material with -f or through a pipe, or use a larger --context-window."
        )

    def _cuts(self) -> list[int]:
        """Return the indexes at which the items can be split without parting a call from its result."""
        items = self.window.items
        return [index for index in range(1, len(items)) if not isinstance(items[index].message, ToolMessage)]

    def _earliest_cut(self, cuts: list[int], tokens_kept: float) -> int:
        """Return the first cut after which the note and the remaining items take at most `tokens_kept`, or the last."""
        items = self.window.items
        room = tokens_kept - self._note_bytes() / USUAL_BYTES_PER_TOKEN
        first_kept = len(items)
        while first_kept > 0 and items[first_kept - 1].tokens <= room:
            first_kept -= 1
            room -= items[first_kept].tokens
        return min((cut for cut in cuts if cut >= first_kept), default=cuts[-1])

    def _note_bytes(self) -> int:
        free_tokens = max(self._request_limit - self._tokens_that_must_stay(), 0)
        return min(int(free_tokens * _SHARE_OF_NOTE * USUAL_BYTES_PER_TOKEN), _LARGEST_NOTE)

    def _mask(self, batch: list[masking.Candidate]) -> None:
        if not batch:
            return

        def store(text: str) -> str:
            return self.store.store(text, ArtifactMetadata(hidden=True)).id

        protected = self.config.protected_tools
        self._rewrite(Mask([(old.item.number, masking.handle(old.item, protected, store)) for old in batch]))
        self._emit(Notice("mask", f"Moved {plural(len(batch), 'old message')} to disk, leaving handles."))

    def _archive(self, cut: int, keep: str = "") -> None:
        old = self.window.items[:cut]
        messages = [item.original for item in old]
        number = len(self.window.handover.chapters) + 1
        metadata = ArtifactMetadata(f"{self._chapter_prefix}-{number}", mime_type="text/markdown", hidden=True)
        ref = self.store.store_stream(map(encode, transcript(messages)), metadata)
        self._rewrite(Compaction(old[-1].number + 1, ref.id, chapter_title(messages), self._note_bytes(), keep))
        self._emit(
            Notice("compaction", f"Archived {plural(len(old), 'message')} as chapter {number} (artifact {ref.id}).")
        )

    def _rewrite(self, entry: Mask | Compaction) -> None:
        """Record an entry that changes what was already sent, which voids the cache and the provider's count."""
        self.record(entry)
        self._schedule = masking.Schedule()
        self._gauge.forget_provider_count()
