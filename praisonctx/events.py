"""What a run reports as it goes. Every front end draws its screen from these."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import ClassVar

from praisonctx.messages import Json, PlanStep, Usage


@dataclass
class RunResult:
    """The outcome of one prompt. `status` is "done", or the `status` of the error that ended it."""

    result: str = ""
    status: str = "done"
    stage: str | None = None
    run_id: str | None = None
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
    files_changed: list[str] = field(default_factory=list)
    artifacts: list[str] = field(default_factory=list)
    error: str | None = None
    metrics: dict[str, int] = field(default_factory=dict)
    exit_code: int = 0
    beyond_undo: list[str] = field(default_factory=list)  # what it changed that undo cannot bring back
    files_to_show: list[str] = field(default_factory=list)  # `files_changed`, with each ignored folder as one name

    @property
    def cost(self) -> float | None:
        return self.usage.cost

    def to_json(self) -> Json:
        fields = asdict(self)
        fields["cost"] = fields["usage"].pop("cost")
        return fields


@dataclass
class Event:
    """Something that happened in a run. `type` is its name in JSON."""

    type: ClassVar[str]
    agent: str = field(default="", kw_only=True)  # the subagent that it comes from, if any

    def to_json(self) -> Json:
        return {"type": self.type, **asdict(self)}


Emit = Callable[[Event], None]


@dataclass
class RunStarted(Event):
    """A prompt has begun."""

    type = "run_started"
    run_id: str
    model: str


@dataclass
class StageChanged(Event):
    """A prompt got its stage or, when `previous` is set, climbed from it."""

    type = "stage"
    stage: str
    reason: str
    previous: str | None = None


@dataclass
class TextDelta(Event):
    """A piece of the model's reply."""

    type = "text"
    text: str


@dataclass
class ReasoningDelta(Event):
    """A piece of the model's reasoning."""

    type = "reasoning"
    text: str


@dataclass
class StepFinished(Event):
    """The model finished one reply. With no calls, `text` is its answer."""

    type = "step"
    text: str
    calls: int
    usage: Usage


@dataclass
class ToolStarted(Event):
    """A call has begun."""

    type = "tool_started"
    call_id: str
    tool_name: str
    arguments: Json


@dataclass
class ToolProgress(Event):
    """The latest lines of a running command, redacted. Each replaces the one before."""

    type = "tool_progress"
    call_id: str
    tail: str


@dataclass
class ToolFinished(Event):
    """A call has ended. `text` is what the model saw; `artifact`, if any, holds all `size_bytes` of its output."""

    type = "tool_finished"
    call_id: str
    tool_name: str
    text: str
    failed: bool
    seconds: float
    diff: str = ""
    artifact: str | None = None
    size_bytes: int = 0


@dataclass
class PlanUpdated(Event):
    """The model set or changed its plan."""

    type = "plan"
    steps: list[PlanStep]


@dataclass
class Subagent(Event):
    """The subagent named in `agent` started ("running") or ended with another status."""

    type = "subagent"
    objective: str
    status: str


@dataclass
class Notice(Event):
    """Something that the user should know.

    `kind` is one of info, warning, retry, mask, compaction, loop_warning, loop and recovery.
    """

    type = "notice"
    kind: str
    message: str


@dataclass
class RunFinished(Event):
    """A prompt has ended, well or not. It is the last event."""

    type = "result"
    result: RunResult

    def to_json(self) -> Json:
        return {"type": self.type, **self.result.to_json()}
