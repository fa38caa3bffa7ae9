"""Diffs, plans and questions as terminal text, and the user's answer to a question."""

from collections.abc import Callable

from praisonctx import Action, Decision, PlanStep, Undone, plural
from praisonctx.cli.render.output import paint, printable

_STUCK_QUESTION = "? The model seems stuck. Let it go on?  y: yes   n: no\n"
_LINES_IN_SHORT_DIFF = 30
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_STEP_MARKS = {"done": ("✓", "green"), "in_progress": ("▸", "cyan"), "pending": ("○", "dim")}
_VERBS = {
    "edit": "Change",
    "read": "Read",
    "fetch": "Contact",
    "tool": "Call",
    "command": "Run",
    "sandboxed": "Run",
    "net": "Connect to",
}
_MOST_INFERRED_SHOWN = 200


class Questions:
    """The callbacks through which an agent asks the user. `ask` shows a question and returns what was typed."""

    def __init__(self, ask: Callable[[str], str], colour: bool) -> None:
        self._ask = ask
        self._colour = colour

    def approve(self, action: Action) -> Decision:
        answer = self._ask(_question_block(action, self._colour))
        if action.kind == "net" and answer.strip().lower() in ("e", "every"):
            return Decision(True, every_host=True)
        return _decision_from(answer)

    def may_go_on(self, reason: str) -> bool:
        return _decision_from(self._ask(_STUCK_QUESTION)).allow


def agrees_to_undo(plan: Undone | None, ask: Callable[[str], str], how_to_keep: str) -> bool:
    """Return whether to go on with an undo. The user is shown any changes that are only inferred, and asked."""
    if plan is None or not plan.inferred:
        return True
    lines = [f"? These changed while a command of “{plan.prompt}” ran, so some may be your own work:"]
    lines += [f"    {path}" for path in plan.inferred[:_MOST_INFERRED_SHOWN]]
    if left_out := len(plan.inferred[_MOST_INFERRED_SHOWN:]):
        lines.append(f"    and {left_out:,} more, which `praisonai undo --dry-run --json` lists")
    lines.append(f"  Take them back?  y: yes   n: no ({how_to_keep} leaves a file as it is)")
    return _decision_from(ask(printable("\n".join(lines)) + "\n")).allow


def diff_block(diff: str, colour: bool) -> str:
    return "".join(f"{_painted(row, colour)}\n" for row in _rows(diff))


def short_diff_block(diff: str, colour: bool) -> str:
    """Return the start of a diff, indented to stand below the call that made it."""
    rows = _rows(diff)
    shown = [_painted(row, colour) for row in rows[:_LINES_IN_SHORT_DIFF]]
    if left_out := len(rows) - len(shown):
        shown.append(paint(f"… {plural(left_out, 'more line')}; /diff shows all", "dim", colour))
    return "".join(f"    {row}\n" for row in shown)


def plan_block(steps: list[PlanStep], colour: bool) -> str:
    rows = []
    for step in steps:
        mark, style = _STEP_MARKS[step["status"]]
        rows.append(f"  {paint(mark, style, colour)} {printable(step['step'])}\n")
    return "".join(rows)


def _question_block(action: Action, colour: bool) -> str:
    """Return the question about an action. What is to be approved is never cut."""
    reason = f" ({action.reason})" if action.reason else ""
    lines = [paint(printable(f"? {_VERBS[action.kind]} this{reason}:"), "yellow", colour)]
    lines += [f"    {paint(row, 'bold', colour)}" for row in printable(action.subject).split("\n")]
    if action.detail and action.kind == "edit":
        lines += [_painted(row, colour) for row in _rows(action.detail)]
    elif action.detail and action.kind == "net":
        lines.append(printable(f"  for the command: {action.detail}"))
    elif action.detail:
        lines.append(printable(action.detail))
    lines.append(paint(f"  {printable(_choices(action))}", "yellow", colour))
    return "\n".join(lines) + "\n"


def _choices(action: Action) -> str:
    rules = action.rules
    if action.kind in ("command", "sandboxed"):  # the question has said where it would run
        rules = [rule.partition(":")[2] for rule in rules]
    always = f"a: always ({', '.join(rules)})"
    if action.kind == "net":
        return f"y: this host   e: every host for this command   {always}   n: no"
    return f"y: yes   {always}   n: no, or type a reason"


def _decision_from(answer: str) -> Decision:
    match answer.strip().lower():
        case "y" | "yes":
            return Decision(True)
        case "a" | "always":
            return Decision(True, always=True)
        case "n" | "no":
            return Decision(False)
        case _:
            return Decision(False, reason=answer.strip())


def _rows(diff: str) -> list[str]:
    return printable(diff).removesuffix("\n").split("\n")


def _painted(row: str, colour: bool) -> str:
    is_file_name = row.startswith(("--- ", "+++ "))
    return paint(row, "bold" if is_file_name else _DIFF_STYLES.get(row[:1], ""), colour)
