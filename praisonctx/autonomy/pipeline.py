"""A prompt's stage: how it is chosen, what it changes, and how it climbs."""

from dataclasses import replace

from praisonctx import prompts
from praisonctx.autonomy.signals import Before, Reading, analyze_prompt, read_prompt, stage_for
from praisonctx.config.options import AutonomyConfig, Stage, as_config
from praisonctx.errors import ToolError
from praisonctx.events import Emit, StageChanged
from praisonctx.messages import Json
from praisonctx.tools.tool import CallNext, ToolRequest, ToolResponse, tool

_FAILURES_TO_CLIMB = 3
_STAGE_OF_TOOL = {"update_plan": Stage.PLANNED, "delegate": Stage.AUTONOMOUS}
_TOOLS_THAT_VERIFY = ("shell", "execute_code")


class EscalationPipeline:
    """Chooses a prompt's stage in `begin`. As middleware, it then raises the stage or holds each call to it."""

    def __init__(self, config: AutonomyConfig | Json | None = None, emit: Emit = lambda event: None) -> None:
        self.config = as_config(AutonomyConfig, config)
        self.stage = Stage.HEURISTIC
        self._emit = emit
        self._has_several_parts = False
        self._failures_in_a_row = 0
        self._has_unverified_edits = False
        self._has_reminded = False

    @staticmethod
    def analyze_prompt(text: str) -> set[str]:
        return analyze_prompt(text)

    @staticmethod
    def get_recommended_stage(text: str) -> Stage:
        return stage_for(analyze_prompt(text))

    @property
    def can_climb(self) -> bool:
        """Return whether the stage may rise during a prompt."""
        return self.config.auto_escalate and self.config.stage is None

    def begin(self, text: str, previous: str | None = None, has_attachments: bool = False, answer: str = "") -> Stage:
        """Choose the stage of a prompt. `previous` is the stage that the one before it reached, with this `answer`."""
        before = Before(Stage(previous) if previous else None, answer)
        reading = read_prompt(text, before)
        self.stage, reason = self._first_stage(reading, before, has_attachments)
        self._has_several_parts = reading.has_several_parts
        self._failures_in_a_row = 0
        self._has_unverified_edits = False
        self._has_reminded = False
        self._emit(StageChanged(self.stage.value, reason))
        return self.stage

    def guidance(self) -> str:
        """Return what the model is told with the prompt."""
        if self.stage is Stage.AUTONOMOUS:
            return prompts.AUTONOMOUS_STAGE
        if self.stage is Stage.PLANNED and self._has_several_parts:
            return prompts.SEVERAL_PARTS
        if self.stage is Stage.HEURISTIC and not self.can_climb:
            return prompts.HELD_AT_HEURISTIC
        return ""

    def reminder(self) -> str:
        """Return a reminder to verify its edits if the model needs one before it finishes. A prompt gets only one."""
        if self.stage is not Stage.AUTONOMOUS or not self._has_unverified_edits or self._has_reminded:
            return ""
        self._has_reminded = True
        return prompts.VERIFY

    def __call__(self, request: ToolRequest, call_next: CallNext) -> ToolResponse:
        self._admit(request)
        response = call_next(request)
        if request.tool_name in _TOOLS_THAT_VERIFY:
            self._has_unverified_edits = False
        elif response.changed and not request.tool_name.startswith("job_"):  # a job's files are its output
            self._has_unverified_edits = True
        if not response.failed:
            self._failures_in_a_row = 0
            return response
        return self._count_failure(response)

    def _count_failure(self, response: ToolResponse) -> ToolResponse:
        """Count a failed call and return its response. After several in a row, climb a stage and add advice to it."""
        self._failures_in_a_row += 1
        if self._failures_in_a_row < _FAILURES_TO_CLIMB or not self.can_climb or self.stage is Stage.AUTONOMOUS:
            return response
        next_stage = list(Stage)[self.stage.level + 1]
        self._climb(next_stage, f"{self._failures_in_a_row} calls failed in a row")
        self._failures_in_a_row = 0
        return replace(response, header=f"{response.header}\n{prompts.REPEATED_FAILURES}".lstrip())

    def _first_stage(self, reading: Reading, before: Before, has_attachments: bool) -> tuple[Stage, str]:
        """Return the stage at which a prompt starts, and the reason for it."""
        if self.config.stage:
            return Stage(self.config.stage), "set by the user"
        stage = stage_for(reading.signals)
        if before.stage and before.stage.level > stage.level and reading.is_follow_up:
            return before.stage, "a follow-up"
        if has_attachments and stage is Stage.DIRECT:
            return Stage.HEURISTIC, "an attachment"
        return stage, ", ".join(sorted(reading.signals)) or "no signal"

    def _admit(self, request: ToolRequest) -> None:
        """Climb to the stage that a call belongs to, or refuse the call."""
        needed = _stage_of(request)
        if needed.level <= self.stage.level:
            return
        if not self.can_climb:
            raise ToolError(
                f"Refused: {request.tool_name} belongs to the {needed} stage, and this run is held at {self.stage}."
            )
        self._climb(needed, f"the model called {request.tool_name}")

    def _climb(self, stage: Stage, reason: str) -> None:
        previous = self.stage
        self.stage = stage
        self._emit(StageChanged(stage.value, reason, previous.value))


def _stage_of(request: ToolRequest) -> Stage:
    """Return the lowest stage that allows this call."""
    if request.tool_name in _STAGE_OF_TOOL:
        return _STAGE_OF_TOOL[request.tool_name]
    if request.tool and request.tool.effect == "edit":
        return Stage.PLANNED
    return Stage.HEURISTIC


@tool
def escalate() -> str:
    """Get tools, if the answer needs the user's files, commands, data or the web."""
    return "You have tools now."
