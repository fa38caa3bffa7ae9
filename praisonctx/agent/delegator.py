"""Handing tasks to subagents, within limits."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, NamedTuple

from praisonctx.cancel import CancelToken, in_parallel
from praisonctx.config.options import DelegationConfig
from praisonctx.errors import UsageError
from praisonctx.messages import Usage
from praisonctx.tools.tool import Tool, ToolContext, ToolResponse, tool


class Profile(NamedTuple):
    role: str
    read_only: bool


PROFILES = {
    "general": Profile("Do the task.", read_only=False),
    "explorer": Profile("Find where things are and how they work. Give paths and line numbers.", read_only=True),
    "analyzer": Profile("Work through the material exactly. Compute figures; do not estimate them.", read_only=True),
    "coder": Profile("Make the change, touch only the files that it needs, and check that it works.", read_only=False),
    "reviewer": Profile("Look for real faults. Give each with its place and its reason.", read_only=True),
}


@dataclass
class Task:
    objective: str
    profile: str = "general"
    context: Any = None

    @classmethod
    def of(cls, given: Any) -> Task:
        """From an objective, `(profile, objective[, context])`, or a dict."""
        if isinstance(given, str):
            given = {"objective": given}
        elif isinstance(given, tuple | list):
            given = dict(zip(("profile", "objective", "context"), given, strict=False))
        if not isinstance(given, dict) or not str(given.get("objective") or "").strip():
            raise UsageError("Each task needs an objective.")
        return cls(
            str(given["objective"]),
            str(given.get("profile") or given.get("agent_name") or "general"),
            given.get("context"),
        )

    @property
    def material(self) -> str:
        is_text = isinstance(self.context, str | None)
        return self.context or "" if is_text else json.dumps(self.context, ensure_ascii=False, default=str)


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


Spawn = Callable[[Task, str], DelegationResult]  # runs a task under the given name


class Delegator:
    """The limits of one task, shared by all its subagents and theirs."""

    def __init__(self, config: DelegationConfig) -> None:
        self.config = config
        self.started = 0
        self._slots = threading.Semaphore(config.max_concurrent_subagents)
        self._lock = threading.Lock()

    def run(self, tasks: Sequence[Task], spawn: Spawn, cancel: CancelToken) -> list[DelegationResult]:
        jobs = [self._admit(task, spawn, cancel) for task in tasks]
        return list(in_parallel(jobs, cancel, self.config.max_concurrent_subagents))

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """A subagent lends its place to its own subagents, or they could all wait for ever."""
        self._slots.release()
        try:
            yield
        finally:
            self._slots.acquire()

    def _admit(self, task: Task, spawn: Spawn, cancel: CancelToken) -> Callable[[], DelegationResult]:
        refusal = partial(DelegationResult, task.profile, task.objective)
        if task.profile not in PROFILES:
            return partial(refusal, error=f"There is no profile {task.profile!r}; use {', '.join(PROFILES)}.")
        with self._lock:
            if self.started >= self.config.max_total_subagents:
                return partial(
                    refusal, error=f"Not started: a task may have {self.started} subagents (max_total_subagents)."
                )
            self.started += 1
            name = f"{task.profile}-{self.started}"

        def job() -> DelegationResult:
            with self._slots:
                cancel.check()
                return spawn(task, name)

        return job


_TEXT = {"type": "string"}
_TASK = {"objective": _TEXT, "profile": {**_TEXT, "enum": list(PROFILES)}, "context": _TEXT}
_TASKS = {"type": "array", "items": {"type": "object", "properties": _TASK, "required": ["objective"]}}


def delegate_tool(run: Callable[[list[Task], ToolContext], list[DelegationResult]]) -> Tool:
    @tool
    def delegate(context: ToolContext, tasks: Annotated[list[Any], _TASKS]) -> ToolResponse:
        """Give tasks to subagents that work in parallel, each in a fresh window. They see only what you write, so
        pass artifact ids and line ranges.
        """
        results = run([Task.of(task) for task in tasks], context)
        reports = [
            f"## Task {number} ({result.agent_name}): {'done' if result.success else 'failed'}\n{result}"
            + f"\n[Transcript: artifact {result.transcript}]" * bool(result.transcript)
            for number, result in enumerate(results, 1)
        ]
        changed = tuple(path for result in results for path in result.files_changed)
        return ToolResponse("\n\n".join(reports), failed=not any(result.success for result in results), changed=changed)

    return delegate
