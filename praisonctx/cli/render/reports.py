"""Reports that both a command and a slash command give."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from praisonctx.cli.render.output import paint
from praisonctx.errors import UsageError
from praisonctx.text import human_size, one_line, plural, printable

if TYPE_CHECKING:
    from praisonctx.agent.agent import Agent
    from praisonctx.artifacts.store import FileSystemArtifactStore
    from praisonctx.context.manager import ContextManager
    from praisonctx.workspace.undo.restore import Undone

_SHADES = [("█", "blue"), ("▓", "magenta"), ("▒", "green"), ("#", "yellow"), ("=", "cyan"), ("+", "red")]
_MOST_LISTED = 30


class Place(NamedTuple):
    """Where `artifacts` works, and how it tells of its progress."""

    store: FileSystemArtifactStore
    progress: Callable[[str], None]


def context_report(part: str, manager: ContextManager, width: int, colour: bool) -> str:
    """Ready for a terminal."""
    if not part:
        return _overview(manager, width, colour)
    parts = {"config": _config, "stats": _stats, "budget": budgets, "history": _history, "dump": _dump}
    if part not in parts:
        raise UsageError(f"The context has no part {part!r}. Choose one of {', '.join(parts)}.")
    return printable(parts[part](manager)) + "\n"


def budgets(manager: ContextManager) -> str:
    config = manager.config
    rows = [
        f"  {name}: {manager.get_tool_budget(name):,}{' (protected)' * (name in config.protected_tools)}"
        for name in sorted({*config.tool_budgets, *config.protected_tools})
    ]
    return "\n".join(
        [f"default_tool_max:       {manager.get_tool_budget(''):,}", "tool_budgets:", *(rows or ["  (none)"])]
    )


def stage_report(prompt: str) -> str:
    from praisonctx.autonomy.signals import analyze_prompt, stage_for

    signals = analyze_prompt(prompt)
    return f"{stage_for(signals)}\nsignals: {', '.join(sorted(signals)) or 'none'}"


def undo_report(undone: Undone | None, redo: bool) -> str:
    if undone is None:
        return f"There is nothing to {'redo' if redo else 'undo'} in this folder."
    done = [*(f"  restored {path}" for path in undone.restored), *(f"  removed {path}" for path in undone.removed)]
    rows = done[:_MOST_LISTED] + [f"  and {len(done) - _MOST_LISTED:,} more"] * (len(done) > _MOST_LISTED)
    rows += [f"  left {path}: {why}" for path, why in list(undone.left.items())[:_MOST_LISTED]]
    rows += [f"  and left {len(undone.left) - _MOST_LISTED:,} more"] * (len(undone.left) > _MOST_LISTED)
    return "\n".join([f"{'Redid' if redo else 'Undid'} the changes of: {undone.prompt}", *rows])


def recap(agent: Agent) -> str:
    from praisonctx.messages import AssistantMessage

    window = agent.context_manager.window
    said = [f"  you: {one_line(entry['text'], 200)}" for _, entry in window.handover.prompts[-1:]]
    replies = [
        item.message.text for item in window.items if isinstance(item.message, AssistantMessage) and item.message.text
    ]
    title = f"Resumed {agent.run_id} ({plural(len(window.handover.prompts), 'prompt')})."
    return "\n".join([title, *said, *(f"  model: {one_line(text, 200)}" for text in replies[-1:])])


def definitions(terms: dict[str, str], width: int) -> str:
    from textwrap import fill

    indent = min(max(map(len, terms)), 22) + 2
    return "\n".join(
        fill(
            text, max(width - 1, indent + 20), initial_indent=f"{term}  ".ljust(indent), subsequent_indent=" " * indent
        )
        or term
        for term, text in terms.items()
    )


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, size in (("day", 86400), ("hour", 3600), ("min", 60)):
        if seconds >= size:
            return f"{plural(int(seconds / size), unit)} ago"
    return "just now"


def _overview(manager: ContextManager, width: int, colour: bool) -> str:
    stats = manager.get_stats()
    window = max(stats["window"], stats["used"])
    parts = [(name.replace("_", " "), stats[name]) for name in ("instructions", "tool_schemas", "conversation")]
    parts += [(one_line(printable(name), 22), tokens) for name, tokens in stats["tokens_by_tool"].items()]
    shades = [_SHADES[at if at < 3 else 3 + at % 3] for at in range(len(parts))]
    marks = [paint("█" if colour else mark, style, colour) for mark, style in shades]
    cells = min(width - 2, 72)
    filled: list[str] = []
    for mark, so_far in zip(marks, accumulate(tokens for _, tokens in parts), strict=True):
        filled += [mark] * (math.ceil(so_far * cells / window) - len(filled))
    free = paint("·", "dim", colour)
    rows = [
        f"{mark} {name:<22} {tokens:>9,} {tokens / window:>6.1%}"
        for mark, (name, tokens) in zip([*marks, free], [*parts, ("free", stats["free"])], strict=True)
    ]
    cache = "unknown" if stats["cache_hit_rate"] is None else f"{stats['cache_hit_rate']:.0%}"
    moved = f"{plural(stats['masked'], 'masked message')}, {plural(stats['chapters'], 'chapter')}"
    lines = [
        f"Context: {stats['used']:,} of {stats['window']:,} tokens",
        "".join(filled) + free * (cells - len(filled)),
        *rows,
    ]
    return "\n".join([*lines, f"On disk: {human_size(stats['disk_bytes'])} ({moved})", f"Cache hit rate: {cache}", ""])


def _config(manager: ContextManager) -> str:
    queue = manager.store.config
    rows = {
        "context_window:": f"{manager.window_size:,}",
        "inline_max_bytes:": f"{queue.inline_max_bytes:,}",
        "redact_secrets:": str(queue.redact_secrets).lower(),
        "store:": manager.store.base_dir,
    }
    return "\n".join([*(f"{name:<24}{value}" for name, value in rows.items()), budgets(manager)])


def _stats(manager: ContextManager) -> str:
    return json.dumps(manager.get_stats(), indent=2)


def _history(manager: ContextManager) -> str:
    """What has left the window, then what is in it."""
    from praisonctx.messages import AssistantMessage

    window = manager.window
    rows = [
        f"chapter {n} (artifact {chapter.artifact}): {chapter.title}"
        for n, chapter in enumerate(window.handover.chapters, 1)
    ]
    for item in window.items:
        message = item.message
        who = getattr(message, "tool_name", "model" if isinstance(message, AssistantMessage) else "user")
        calls = " ".join(f"→ {call.name}" for call in getattr(message, "calls", ()))
        rows.append(
            f"{item.number + 1:>4} {who:<14} {item.tokens:>7,}  {one_line(f'{message.text[:400]} {calls}', 50)}"
        )
    return "\n".join(rows) or "The conversation is empty."


def _dump(manager: ContextManager) -> str:
    from praisonctx.runs.entries import transcript

    return (
        f"## System\n\n{manager.window.system}\n\n"
        + "".join(transcript(item.message for item in manager.window.visible)).rstrip()
    )
