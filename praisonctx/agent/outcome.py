"""Adding up a prompt's events into its result."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable, Sequence

from praisonctx.errors import ApprovalError, LimitError, PraisonError
from praisonctx.events import Emit, Event, Notice, RunResult, StageChanged, Subagent, ToolFinished
from praisonctx.text import one_line, plural
from praisonctx.workspace.permissions import Action

_NOTICES = {
    "loop_warning": "loop_warnings",
    "loop": "loops",
    "recovery": "recoveries",
    "retry": "retries",
    "mask": "masks",
    "compaction": "compactions",
}
METRICS = ("tool_calls", "tool_failures", "escalations", "subagents", "sub_calls", *_NOTICES.values())


class Outcome:
    """Passes each event on to the listeners, and counts it."""

    def __init__(self, run_id: str, listeners: Sequence[Emit]) -> None:
        self.result = RunResult(run_id=run_id, metrics=dict.fromkeys(METRICS, 0))
        self.error: PraisonError | None = None
        self._listeners = listeners
        self._tools: Counter[str] = Counter()

    def __call__(self, event: Event) -> None:
        metrics = self.result.metrics
        match event:
            case ToolFinished():
                self._tools[event.tool_name] += 1
                metrics["tool_calls"] += 1
                metrics["tool_failures"] += event.failed
            case StageChanged():
                self.result.stage = event.stage
                metrics["escalations"] += event.previous is not None
            case Subagent(status="running"):
                metrics["subagents"] += 1
            case Notice(kind=kind) if kind in _NOTICES:
                metrics[_NOTICES[kind]] += 1
        for listener in self._listeners:
            listener(event)

    def settle(self, unanswered: Sequence[Action], redact: Callable[[str], str]) -> None:
        """Set the status. A refusal for want of approval outranks a loop or limit that followed from it."""
        error, result = self.error, self.result
        if unanswered and (error is None or isinstance(error, LimitError)):
            error = ApprovalError(_needs_approval(unanswered))
        elif isinstance(error, LimitError) and self._tools:
            calls = ", ".join(f"{name} \u00d7{count}" for name, count in self._tools.most_common(6))
            files = f"; changed {one_line(', '.join(result.files_changed), 200)}" if result.files_changed else ""
            error.args = (f"{error} Done so far: {plural(result.steps, 'step')}; {calls}{files}.",)
        if error:
            error.args, error.result = (redact(str(error)),), result
            result.status, result.error, result.exit_code = error.status, str(error), error.exit_code
        self.error = error


def _needs_approval(actions: Sequence[Action]) -> str:
    action = actions[0]
    reason = f" ({action.reason})" if action.reason else ""
    more = f", and {len(actions) - 1} more" if len(actions) > 1 else ""
    rules = " ".join(f"--allow {shlex.quote(rule.removeprefix('command:'))}" for rule in action.rules)
    return (
        f"Nobody could be asked to approve: {one_line(action.subject, 200)}{reason}{more}. To allow it: {rules[:300]}"
    )
