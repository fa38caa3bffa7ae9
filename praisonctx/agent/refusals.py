"""The error for a prompt or a subagent that needed approval when nobody could be asked."""

import shlex
from collections.abc import Sequence

from praisonctx.errors import ApprovalError, LimitError, PraisonError
from praisonctx.text import one_line, plural
from praisonctx.workspace.permissions import Action

_LONGEST_SUBJECT = 200
_LONGEST_RULES = 300


def error_to_report(error: PraisonError | None, unanswered: Sequence[Action]) -> PraisonError | None:
    """Return `error`, unless an action was refused because nobody could be asked and that is the better reason."""
    if not unanswered:
        return error
    if error is None or isinstance(error, LimitError):  # a loop or a limit has likely followed from the refusal
        return _approval_error(unanswered)
    return error


def _approval_error(unanswered: Sequence[Action]) -> ApprovalError:
    first = unanswered[0]
    what = one_line(first.subject, _LONGEST_SUBJECT)
    if first.reason:
        what += f" ({first.reason})"
    if others := len({(action.kind, action.subject) for action in unanswered}) - 1:
        what += f", and {others} more"
    return ApprovalError(f"Nobody could be asked to approve: {what}. To allow it: {_options_for(unanswered)}")


def _options_for(actions: Sequence[Action]) -> str:
    """Return as many of the options that would allow the actions as fit. A rule that was cut would not work."""
    rules = dict.fromkeys(rule for action in actions for rule in action.rules)
    options: list[str] = []
    for rule in rules:
        option = f"--allow {shlex.quote(rule.removeprefix('command:'))}"
        if len(" ".join([*options, option])) <= _LONGEST_RULES:
            options.append(option)
    if not options:
        return "--allow RULE, with a * for the rest of what is too long to show here"
    if left_out := len(rules) - len(options):
        options.append(f"(and {plural(left_out, 'more rule')})")
    return " ".join(options)
