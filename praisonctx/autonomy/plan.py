"""The plan that the model keeps and the user sees."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any

from praisonctx.errors import ToolError
from praisonctx.events import PlanUpdated
from praisonctx.messages import Json
from praisonctx.text import one_line
from praisonctx.tools.tool import Tool, ToolContext, tool

_MOST_STEPS = 50
_STATUSES = ("pending", "in_progress", "done")
_STEPS = {
    "type": "array",
    "items": {
        "type": "object",
        "properties": {"step": {"type": "string"}, "status": {"type": "string", "enum": list(_STATUSES)}},
    },
}


def plan_tool(record: Callable[[Json], None]) -> Tool:
    @tool(idempotent=True)
    def update_plan(context: ToolContext, steps: Annotated[list[Any], _STEPS]) -> str:
        """Set or update your plan. The user sees it."""
        if len(steps) > _MOST_STEPS:
            raise ToolError(f"A plan may have {_MOST_STEPS} steps.")
        plan = [_step(step) for step in steps]
        record({"type": "plan", "steps": plan})
        context.emit(PlanUpdated(plan))
        step = next((step["step"] for step in plan if step["status"] != "done"), None)
        return f"Saved. Planning changes nothing; now use your tools for: {step}" if step else "Saved."

    return update_plan


def _step(given: Any) -> Json:
    """Models word a step in many ways, and none of them is worth an error."""
    fields = given if isinstance(given, dict) else {"step": given}
    text = next((value for name, value in fields.items() if name != "status" and isinstance(value, str)), "")
    status = str(fields.get("status")).replace("completed", "done")
    return {
        "step": one_line(str(fields.get("step") or text), 300),
        "status": status if status in _STATUSES else "pending",
    }
