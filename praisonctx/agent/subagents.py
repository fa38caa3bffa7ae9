"""A subagent is one more turn, in a session of its own within its parent's."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from praisonctx import prompts
from praisonctx.agent.attachments import named_stream
from praisonctx.agent.budget import Budget
from praisonctx.agent.delegator import PROFILES, DelegationResult, Delegator, Task, delegate_tool
from praisonctx.agent.role import Role
from praisonctx.agent.session import Session
from praisonctx.agent.turn import Turn
from praisonctx.artifacts.refs import ArtifactMetadata
from praisonctx.cancel import CancelToken
from praisonctx.context.tokens import Allowance
from praisonctx.errors import Interrupted, PraisonError, StorageError
from praisonctx.events import Subagent
from praisonctx.text import byte_size, clip
from praisonctx.tools.tool import Tool, ToolContext

MAX_ANSWER_BYTES = 6000


@dataclass
class Subagents:
    """What one agent needs to start others. `role_for` gives a profile another role than the parent's."""

    session: Session
    role: Role
    budget: Budget
    delegator: Delegator
    cancel: CancelToken
    role_for: Callable[[str], Role] | None = None

    def tool(self) -> Tool:
        def run(tasks: list[Task], context: ToolContext) -> list[DelegationResult]:
            return self.run(tasks, context.allowance)

        return delegate_tool(run)

    def run(self, tasks: list[Task], allowance: Allowance | None = None) -> list[DelegationResult]:
        """The answers are cut so that together they fit `allowance`."""
        room = (
            min(allowance.max_bytes, allowance.max_tokens * 2) // max(len(tasks), 1) if allowance else MAX_ANSWER_BYTES
        )
        room = max(min(room, MAX_ANSWER_BYTES), 200)
        with self.delegator.waiting() if self.session.name else nullcontext():
            return self.delegator.run(tasks, lambda task, name: self._spawn(task, name, room), self.cancel)

    def _spawn(self, task: Task, name: str, room: int) -> DelegationResult:
        profile, limits = PROFILES[task.profile], self.delegator.config
        base = self.role_for(task.profile) if self.role_for else self.role
        session = self.session.for_subagent(name, profile.read_only, base.settings if self.role_for else None)
        session.listen(lambda event: self.session.emit(event if event.agent else replace(event, agent=name)))
        role = replace(
            base,
            instructions=f"{base.instructions}\n{prompts.SUBAGENT.format(role=profile.role)}",
            tools=[
                tool
                for tool in base.tools
                if tool.name != "delegate" and not (profile.read_only and tool.effect == "edit")
            ],
            staged=False,
            on_stuck=lambda reason: False,
        )
        budget = Budget(limits.max_steps_per_subagent, max_tokens=limits.max_tokens_per_subagent, parent=self.budget)
        own = replace(self, session=session, role=base, budget=budget)
        turn = Turn(session, role, budget, self.cancel, [own.tool()] if limits.allow_nested_delegation else [])
        result = DelegationResult(task.profile, task.objective)
        session.emit(Subagent(task.objective, "running"))
        status = "done"
        try:
            result.result = turn.run(task.objective, [named_stream("context", task.material)])
        except Interrupted:
            raise
        except PraisonError as error:
            result.result, result.error, status = turn.partial, str(error), error.status
        finally:
            with suppress(StorageError):
                metadata = ArtifactMetadata(f"{name}-transcript", "delegate", name, mime_type="text/markdown")
                result.transcript = session.store.store(session.transcript(), metadata).id
            session.close()
        if byte_size(result.result) > room:
            result.result = f"{clip(result.result, room - 60)}\n[The whole answer ends the transcript.]"
        result.steps, result.usage, result.files_changed = (
            budget.steps,
            budget.usage,
            list(session.context.window.handover.changed),
        )
        session.emit(Subagent(task.objective, status))
        return result
