"""The plan that the model keeps and the user sees."""

from collections.abc import Callable
from typing import Annotated, Any, get_args

from praisonctx.errors import ToolError
from praisonctx.events import PlanUpdated
from praisonctx.messages import PlanStep, StepStatus
from praisonctx.runs.entries import Plan
from praisonctx.text import one_line
from praisonctx.tools.tool import Tool, ToolContext, tool

_MOST_STEPS = 50
_LONGEST_STEP = 300
_STATUSES = get_args(StepStatus)
_STEPS_SCHEMA = {"type": "array", "items": {"type": "string"}}
_STATUS_OF_MARK: dict[str, StepStatus] = {"[x]": "done", "[>]": "in_progress", "[ ]": "pending"}


def plan_tool(record: Callable[[Plan], None]) -> Tool:
    """Return an `update_plan` tool that passes each new plan to `record`."""

    @tool(idempotent=True)
    def update_plan(context: ToolContext, steps: Annotated[list[Any], _STEPS_SCHEMA]) -> str:
        """Show your plan, only beside other calls. Mark steps [x] done, [>] begun."""
        if len(steps) > _MOST_STEPS:
            raise ToolError(f"A plan may have {_MOST_STEPS} steps.")
        plan = [_read_step(step) for step in steps]
        record(Plan(plan))
        context.emit(PlanUpdated(plan))
        is_done = all(step["status"] == "done" for step in plan)
        return "Saved." if is_done else "Saved. Now carry it out with your tools."

    return update_plan


def _read_step(given: Any) -> PlanStep:
    """Return the step that the model means. Models word one in many ways, and none of them is worth an error."""
    fields = given if isinstance(given, dict) else {"step": given}
    other_texts = (value for name, value in fields.items() if name != "status" and isinstance(value, str))
    text = str(fields.get("step") or next(other_texts, ""))
    status: Any = fields.get("status")
    for mark, marked_status in _STATUS_OF_MARK.items():
        if text.lower().startswith(mark):
            text, status = text[len(mark) :], marked_status
    if status == "completed":
        status = "done"
    elif status not in _STATUSES:
        status = "pending"
    return {"step": one_line(text, _LONGEST_STEP), "status": status}
