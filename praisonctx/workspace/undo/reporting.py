"""Turning the steps of an undo into what its user is told."""

from praisonctx.workspace.undo.names import as_listed, parents_of
from praisonctx.workspace.undo.report import Undone
from praisonctx.workspace.undo.steps import HOLDS_OTHER_FILES, Step, Task

_FOLLOWS_USER = "you changed it meanwhile, and only what followed is undone"


def report_on(steps: list[Step], task: Task, report: Undone) -> Undone:
    """Fill in the report. It names files, a repository as one, and a folder only if something is amiss with it."""
    shown = [step for step in steps if step.change.is_shown]
    holds_something_left = {parent for step in shown if step.left for parent in parents_of(step.path)}
    for step in shown:
        is_in_git = as_listed(step.path) != step.path
        goes_without_saying = step.left == HOLDS_OTHER_FILES and (is_in_git or step.path in holds_something_left)
        if step.left and not goes_without_saying:
            report.left[as_listed(step.path)] = step.left
        elif step.change.follows_user and not task.redo:
            report.left[as_listed(step.path)] = _FOLLOWS_USER

    taken = [
        step for step in shown if step.change.involves_a_file and not step.left and (step.is_due or task.is_resumed)
    ]
    names = {as_listed(step.path) for step in taken} - report.left.keys()
    gone = {step.path for step in steps if not step.wanted.exists}
    report.restored = sorted(names - gone)
    report.removed = sorted(names & gone)
    report.inferred = sorted({as_listed(step.path) for step in taken if step.change.is_inferred})
    return report
