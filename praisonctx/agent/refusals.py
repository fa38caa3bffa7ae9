"""The error for a prompt or a subagent that needed approval when nobody could be asked."""

import shlex
from collections.abc import Sequence

from praisonctx.errors import ApprovalError, LimitError, PraisonError
from praisonctx.text import one_line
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
    first, *others = unanswered
    what = one_line(first.subject, _LONGEST_SUBJECT)
    if first.reason:
        what += f" ({first.reason})"
    if others:
        what += f", and {len(others)} more"
    options = " ".join(f"--allow {shlex.quote(rule.removeprefix('command:'))}" for rule in first.rules)
    return ApprovalError(f"Nobody could be asked to approve: {what}. To allow it: {options[:_LONGEST_RULES]}")
