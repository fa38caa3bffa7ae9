"""Tasks for subagents: their profiles, their results, their limits, and the tool that hands them out."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, NamedTuple

from praisonctx import prompts
from praisonctx.cancel import CancelToken, in_parallel
from praisonctx.config.options import DelegationConfig
from praisonctx.errors import UsageError
from praisonctx.messages import Usage
from praisonctx.tools.tool import Tool, ToolContext, ToolResponse, tool


class Profile(NamedTuple):
    """One kind of subagent. `role` is what it is told about its job."""

    role: str
    read_only: bool


DEFAULT_PROFILE = "general"
PROFILES = {
    DEFAULT_PROFILE: Profile(prompts.GENERAL_ROLE, read_only=False),
    "explorer": Profile(prompts.EXPLORER_ROLE, read_only=True),
    "analyzer": Profile(prompts.ANALYZER_ROLE, read_only=True),
    "coder": Profile(prompts.CODER_ROLE, read_only=False),
    "reviewer": Profile(prompts.REVIEWER_ROLE, read_only=True),
}
DELEGATE = "delegate"  # the tool's name

_TASKS_SCHEMA = {
    "type": "array",
    "items": {
        "type": "object",
        "properties": {
            "objective": {"type": "string"},
            "profile": {"type": "string", "enum": list(PROFILES)},
        },
    },
}


class Task(NamedTuple):
    """What one subagent is to do. `context` is text or a JSON value, which it gets as an attachment."""

    objective: str
    profile: str
    context: Any

    @classmethod
    def of(cls, given: Any) -> Task:
        """Return the task that an objective, a `(profile, objective[, context])` or a dict stands for."""
        if isinstance(given, str):
            given = {"objective": given}
        elif isinstance(given, tuple | list):
            given = dict(zip(("profile", "objective", "context"), given, strict=False))
        if not isinstance(given, dict) or not str(given.get("objective") or "").strip():
            raise UsageError("Each task needs an objective.")
        profile = given.get("profile") or given.get("agent_name") or DEFAULT_PROFILE
        return cls(str(given["objective"]), str(profile), given.get("context"))

    @property
    def context_text(self) -> str:
        if self.context is None:
            return ""
        if isinstance(self.context, str):
            return self.context
        return json.dumps(self.context, ensure_ascii=False, default=str)


@dataclass
class DelegationResult:
    """`result` is the subagent's answer, or what it had when `error` stopped it. `transcript` is an artifact's id."""

    agent_name: str
    objective: str
    result: str = ""
    error: str | None = None
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
    transcript: str | None = None
    files_changed: list[str] = field(default_factory=list)

    @property
    def success(self) -> bool:
        return self.error is None

    def __str__(self) -> str:
        return self.result if self.success else f"{self.error}\n{self.result}".strip()


Spawn = Callable[[Task, str, CancelToken], DelegationResult]  # runs a task in a subagent of the given name


class Scheduler:
    """Keeps the subagents of one prompt, and theirs, to the limits on how many there are and how many run at once."""

    def __init__(self, config: DelegationConfig) -> None:
        self.config = config
        self._started = 0
        self._slots = threading.Semaphore(config.max_concurrent_subagents)
        self._lock = threading.Lock()

    def run(self, tasks: Sequence[Task], spawn: Spawn, cancel: CancelToken) -> list[DelegationResult]:
        def run_in_slot(task: Task, name: str) -> DelegationResult:
            with self._slots:
                cancel.check()
                return spawn(task, name, cancel)

        jobs: list[Callable[[], DelegationResult]] = []
        for task in tasks:
            try:
                jobs.append(partial(run_in_slot, task, self._admit(task)))
            except UsageError as refusal:
                jobs.append(partial(DelegationResult, task.profile, task.objective, error=str(refusal)))
        return list(in_parallel(jobs, cancel, self.config.max_concurrent_subagents))

    @contextmanager
    def lending_slot(self) -> Iterator[None]:
        """Free a subagent's slot while it waits for subagents of its own, or they could all wait for ever."""
        self._slots.release()
        try:
            yield
        finally:
            self._slots.acquire()

    def _admit(self, task: Task) -> str:
        """Return the name of the task's subagent, or raise `UsageError` if it may not have one."""
        if task.profile not in PROFILES:
            raise UsageError(f"There is no profile {task.profile!r}; use {', '.join(PROFILES)}.")
        with self._lock:
            if self._started >= self.config.max_total_subagents:
                raise UsageError(f"Not started: a task may have {self._started} subagents (max_total_subagents).")
            self._started += 1
            return f"{task.profile}-{self._started}"


def delegate_tool(run: Callable[[list[Task], ToolContext], list[DelegationResult]]) -> Tool:
    @tool(name=DELEGATE)
    def delegate(context: ToolContext, tasks: Annotated[list[Any], _TASKS_SCHEMA]) -> ToolResponse:
        """Run parallel subagents. They see only their objective."""
        results = run([Task.of(task) for task in tasks], context)
        reports = [_report(number, result) for number, result in enumerate(results, 1)]
        changed = dict.fromkeys(path for result in results for path in result.files_changed)
        all_failed = not any(result.success for result in results)
        return ToolResponse("\n\n".join(reports), failed=all_failed, changed=tuple(changed))

    return delegate


def _report(number: int, result: DelegationResult) -> str:
    status = "done" if result.success else "failed"
    lines = [f"## Task {number} ({result.agent_name}): {status}", str(result)]
    if result.transcript:
        lines.append(f"[Transcript: artifact {result.transcript}]")
    return "\n".join(lines)
