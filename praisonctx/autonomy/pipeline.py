"""A prompt's stage: how it is chosen, what it changes, and how it climbs."""

from __future__ import annotations

from dataclasses import replace

from praisonctx import prompts
from praisonctx.autonomy.signals import analyze_prompt, is_follow_up, stage_for
from praisonctx.config.options import AutonomyConfig, Stage, as_config
from praisonctx.errors import ToolError
from praisonctx.events import Emit, StageChanged
from praisonctx.messages import Json
from praisonctx.tools.tool import CallNext, ToolRequest, ToolResponse, tool

_FAILURES_TO_CLIMB = 3
_NEEDS = {"update_plan": Stage.PLANNED, "delegate": Stage.AUTONOMOUS}


class EscalationPipeline:
    """Call `begin` for each prompt. It is also the middleware that holds calls to the stage."""

    def __init__(self, config: AutonomyConfig | Json | None = None, emit: Emit = lambda event: None) -> None:
        self.config = as_config(AutonomyConfig, config or {})
        self.stage = Stage.HEURISTIC
        self._emit = emit
        self._failures = 0
        self._unverified = self._reminded = False

    @staticmethod
    def analyze_prompt(text: str) -> set[str]:
        return analyze_prompt(text)

    @staticmethod
    def get_recommended_stage(text: str) -> Stage:
        return stage_for(analyze_prompt(text))

    @property
    def can_climb(self) -> bool:
        return self.config.auto_escalate and self.config.stage is None

    def begin(self, text: str, previous: str | None = None, has_attachments: bool = False) -> Stage:
        signals = analyze_prompt(text)
        self.stage, reason = stage_for(signals), ", ".join(sorted(signals)) or "no signal"
        if self.config.stage:
            self.stage, reason = Stage(self.config.stage), "set by the user"
        elif previous and Stage(previous).level > self.stage.level and is_follow_up(text):
            self.stage, reason = Stage(previous), "a follow-up"
        elif has_attachments and self.stage is Stage.DIRECT:
            self.stage, reason = Stage.HEURISTIC, "an attachment"
        self._failures, self._unverified, self._reminded = 0, False, False
        self._emit(StageChanged(self.stage.value, reason))
        return self.stage

    def guidance(self) -> str:
        """What the model is told with the prompt."""
        if self.stage is Stage.HEURISTIC and not self.can_climb:
            return prompts.HELD_AT_HEURISTIC
        return {Stage.PLANNED: prompts.PLANNED_STAGE, Stage.AUTONOMOUS: prompts.AUTONOMOUS_STAGE}.get(self.stage, "")

    def reminder(self) -> str:
        """Asked when the model means to finish."""
        if self.stage is not Stage.AUTONOMOUS or not self._unverified or self._reminded:
            return ""
        self._reminded = True
        return prompts.VERIFY

    def __call__(self, request: ToolRequest, call_next: CallNext) -> ToolResponse:
        edits = request.tool and request.tool.effect == "edit"
        needed = _NEEDS.get(request.tool_name, Stage.PLANNED if edits else Stage.HEURISTIC)
        if needed.level > self.stage.level:
            if not self.can_climb:
                raise ToolError(
                    f"Refused: {request.tool_name} belongs to the {needed} stage, and this run is held at {self.stage}."
                )
            self._climb(needed, f"the model called {request.tool_name}")
        response = call_next(request)
        if response.changed or request.tool_name in ("shell", "execute_code"):
            self._unverified = bool(response.changed)
        self._failures = self._failures + 1 if response.failed else 0
        if self._failures >= _FAILURES_TO_CLIMB and self.can_climb and self.stage is not Stage.AUTONOMOUS:
            self._climb(list(Stage)[self.stage.level + 1], f"{self._failures} calls failed in a row")
            self._failures = 0
            return replace(response, header=f"{response.header}\n{prompts.REPEATED_FAILURES}".lstrip())
        return response

    def _climb(self, stage: Stage, reason: str) -> None:
        previous, self.stage = self.stage, stage
        self._emit(StageChanged(stage.value, reason, previous.value))


@tool
def escalate() -> str:
    """Get tools, if the answer needs the user's files, commands, data or the web."""
    return "You have tools now."
