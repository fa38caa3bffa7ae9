"""Reports that more than one command gives."""

import json
import math
from itertools import cycle
from typing import NamedTuple

from praisonctx import UsageError, human_size, one_line, plural
from praisonctx.cli.render.output import paint, printable
lazy from praisonctx import Agent, ContextManager, Rule, RunResult, Undone, analyze_prompt, stage_for

# The mark and the colour of each part of the context bar. Without colour, the marks tell the parts apart.
_FIXED_SHADES = {"instructions": ("█", "blue"), "tool_schemas": ("▓", "magenta"), "conversation": ("▒", "green")}
_TOOL_SHADES = [("#", "yellow"), ("=", "cyan"), ("+", "red")]
_WIDEST_BAR = 72
_NAME_WIDTH = 22
_QUOTE_WIDTH = 200
_FILE_LIST_WIDTH = 100
_RULE_SOURCES = {
    "saved": "saved for this project",
    "unsaved": "an answer that could not be saved",
    "answer": "your answer, until you leave",
    "prompt": "named in a prompt",
    "option": "an option",
}


class _Part(NamedTuple):
    """One kind of thing in the window."""

    mark: str
    name: str
    tokens: int


def permissions_report(agent: Agent) -> str:
    rows = [f"Permissions: {agent.permissions}"]
    for number, rule in enumerate(agent.list_rules(), 1):
        rows.append(f"{number:>3}  {rule.effect:<5} {rule.text}  ({_RULE_SOURCES.get(rule.source, rule.source)})")
    return "\n".join(rows)


def removed_rules(rules: list[Rule]) -> str:
    """Say what became of one rule, given as each source had it."""
    name = f"{rules[0].effect} {rules[0].text}"
    sources = [rule.source for rule in rules if rule.source not in ("saved", "unsaved", "answer", "prompt")]
    if not sources:
        return f"Removed {name}."
    where = " and ".join(_RULE_SOURCES.get(source, source) for source in sources)
    return f"Removed {name} until you leave. It comes from {where}, which can set it again next time."


def context_report(part: str, manager: ContextManager, width: int, colour: bool) -> str:
    """Return one part of `/context`, or with no part the overview, ready for a terminal."""
    match part:
        case "":
            return _overview(manager, width, colour)
        case "config":
            text = _config(manager)
        case "stats":
            text = json.dumps(manager.get_stats(), indent=2)
        case "budget":
            text = budgets(manager)
        case "history":
            text = "\n".join(manager.get_history()) or "The conversation is empty."
        case "dump":
            text = manager.dump()
        case _:
            raise UsageError(f"The context has no part {part!r}. Choose one of config, stats, budget, history, dump.")
    return printable(text) + "\n"


def budgets(manager: ContextManager) -> str:
    config = manager.config
    rows = []
    for name in sorted({*config.tool_budgets, *config.protected_tools}):
        note = " (protected)" if name in config.protected_tools else ""
        rows.append(f"  {name}: {manager.get_tool_budget(name):,}{note}")
    default = f"default_tool_max:       {config.default_tool_output_max:,}"
    return "\n".join([default, "tool_budgets:", *(rows or ["  (none)"])])


def stage_report(prompt: str) -> str:
    signals = analyze_prompt(prompt)
    return f"{stage_for(signals)}\nsignals: {', '.join(sorted(signals)) or 'none'}"


def undo_report(undone: Undone | None, redo: bool, where: str) -> str:
    if undone is None:
        return f"There is nothing to {'redo' if redo else 'undo'} in {where}."
    return str(undone)


def result_summary(result: RunResult) -> str:
    parts = [plural(result.steps, "step"), f"{result.usage.input_tokens + result.usage.output_tokens:,} tokens"]
    if result.cost:
        parts.append(f"${result.cost:.4f}")
    if result.files_to_show:
        parts.append(f"changed {one_line(', '.join(result.files_to_show), _FILE_LIST_WIDTH)}")
    return "· " + " · ".join(parts)


def recap(agent: Agent) -> str:
    """Return the last exchange of a run that has been resumed."""
    status = agent.status()
    rows = [f"Resumed {agent.run_id} ({plural(status.prompt_count, 'prompt')})."]
    if status.last_prompt:
        rows.append(f"  you: {one_line(status.last_prompt, _QUOTE_WIDTH)}")
    if status.last_answer:
        rows.append(f"  model: {one_line(status.last_answer, _QUOTE_WIDTH)}")
    return "\n".join(rows)


def _overview(manager: ContextManager, width: int, colour: bool) -> str:
    stats = manager.get_stats()
    window = max(stats["window"], stats["used"])

    def painted(mark: str, style: str) -> str:
        return paint("█", style, colour) if colour else mark

    parts = [_Part(painted(*shade), key.replace("_", " "), stats[key]) for key, shade in _FIXED_SHADES.items()]
    for (name, tokens), shade in zip(stats["tokens_by_tool"].items(), cycle(_TOOL_SHADES)):
        parts.append(_Part(painted(*shade), one_line(printable(name), _NAME_WIDTH), tokens))
    parts.append(_Part(paint("·", "dim", colour), "free", stats["free"]))

    hit_rate = stats["cache_hit_rate"]
    moved = f"{plural(stats['masked'], 'masked message')}, {plural(stats['chapters'], 'chapter')}"
    lines = [
        f"Context: {stats['used']:,} of {stats['window']:,} tokens",
        _bar(parts, window, min(width - 2, _WIDEST_BAR)),
    ]
    for part in parts:
        lines.append(f"{part.mark} {part.name:<{_NAME_WIDTH}} {part.tokens:>9,} {part.tokens / window:>6.1%}")
    lines.append(f"On disk: {human_size(stats['disk_bytes'])} ({moved})")
    lines.append("Cache hit rate: unknown" if hit_rate is None else f"Cache hit rate: {hit_rate:.0%}")
    return "\n".join(lines) + "\n"


def _bar(parts: list[_Part], window: int, width: int) -> str:
    cells: list[str] = []
    tokens_so_far = 0
    for part in parts:
        tokens_so_far += part.tokens
        end = math.ceil(tokens_so_far * width / window)
        cells += [part.mark] * (end - len(cells))
    return "".join(cells)


def _config(manager: ContextManager) -> str:
    queue = manager.store.config
    rows = {
        "context_window:": f"{manager.window_size:,}",
        "inline_max_bytes:": f"{queue.inline_max_bytes:,}",
        "redact_secrets:": str(queue.redact_secrets).lower(),
        "store:": manager.store.base_dir,
    }
    return "\n".join([*(f"{name:<24}{value}" for name, value in rows.items()), budgets(manager)])
