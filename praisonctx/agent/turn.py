"""One prompt, from the user's words to its result."""

from __future__ import annotations

import glob
import sys
import time
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from praisonctx import prompts
from praisonctx.agent.attachments import Attachment, attach
from praisonctx.agent.budget import Budget
from praisonctx.agent.loop import Loop
from praisonctx.agent.role import Role
from praisonctx.agent.session import Session
from praisonctx.agent.subcalls import SubCalls
from praisonctx.autonomy.loops import LoopGuard
from praisonctx.autonomy.pipeline import EscalationPipeline, escalate
from praisonctx.autonomy.plan import plan_tool
from praisonctx.cancel import CancelToken
from praisonctx.config.options import Stage
from praisonctx.errors import LoopError, ProviderError, ToolError
from praisonctx.events import Notice
from praisonctx.messages import Json, ToolCall
from praisonctx.tools.builtin.artifacts import ARTIFACT_TOOLS
from praisonctx.tools.builtin.code import CodeSettings, execute_code
from praisonctx.tools.builtin.web import hosts_named_in
from praisonctx.tools.tool import CallNext, Middleware, Tool, ToolContext, ToolRequest, ToolResponse
from praisonctx.tools.toolbox import Toolbox
from praisonctx.workspace.permissions import Action

if TYPE_CHECKING:
    from praisonctx.agent.answers import AnswerSchema
    from praisonctx.models.model import Model

_SCHEMA_RETRIES = 2


class Turn:
    def __init__(self, session: Session, role: Role, budget: Budget, cancel: CancelToken, tools: Sequence[Tool] = ()):
        self.session, self.role, self.budget, self.cancel = session, role, budget, cancel
        self.context = session.context
        self.steering: deque[str] = deque()
        self.pipeline = EscalationPipeline(role.limits, session.emit) if role.staged else None
        self.sub_calls = SubCalls(self._sub_model, role.execution, budget, session.emit, cancel)
        session.resources.put(CodeSettings(role.execution.timeout, self.sub_calls))
        added = [execute_code] * role.execution.code_execution + [plan_tool(self.context.record)] * role.staged
        own = {tool.name for tool in role.tools}
        self._tools = [*role.tools, *(tool for tool in (*added, *tools, *ARTIFACT_TOOLS) if tool.name not in own)]
        self._briefed = False
        self._schema: AnswerSchema | None = None
        self._schema_retries = _SCHEMA_RETRIES
        self._loop: Loop | None = None

    @property
    def partial(self) -> str:
        return self._loop.text if self._loop else ""

    def run(self, text: str, files: Sequence[Attachment] = (), schema: Json | None = None) -> str:
        session = self.session
        if schema is not None:
            from praisonctx.agent.answers import AnswerSchema

            self._schema = AnswerSchema(schema)
        model = session.model()
        self._add_prompt(text, files)
        guard = LoopGuard(self.role.limits.doom_loop_threshold, 1 if self.pipeline else 2, self._revision)
        middleware: list[Middleware] = [guard, *([self.pipeline] if self.pipeline else []), *self.role.hooks, _permit]
        toolbox = Toolbox([*self._tools, *([escalate] if self.pipeline else [])], middleware, session.terminal)
        self._loop = Loop(
            model=model,
            context=self.context,
            toolbox=toolbox,
            guard=guard,
            budget=self.budget,
            emit=session.emit,
            cancel=self.cancel,
            before_step=self._before_step,
            call_context=self._call_context,
            objection=self._objection,
            may_go_on=self.role.on_stuck,
        )
        try:
            answer = self._loop.run()
        except LoopError as error:
            if error.partial:
                self._loop.text = error.partial
                session.emit(Notice("loop", str(error)))
            raise
        finally:
            self.context.answer_open_calls()
            self._take_steering()  # so that the next prompt has what was typed before an interruption
        return self._schema.parse(answer) if self._schema else answer

    def _add_prompt(self, text: str, files: Sequence[Attachment]) -> None:
        contexts = (self.session.tool_context("", "attachment", self.cancel, len(files)) for _ in files)
        attached = [
            found for file, context in zip(files, contexts, strict=True) if (found := attach(file, context)).text
        ]
        entry: Json = {"type": "prompt", "text": text, "attached": "\n".join(item.text for item in attached)}
        entry["images"] = [image for item in attached for image in item.images]
        guidance = [self._schema.guidance] if self._schema else []
        if self.pipeline:
            entry["stage"] = self.pipeline.begin(text, self.context.window.stage, bool(attached)).value
            guidance.insert(0, self.pipeline.guidance())
        entry["guidance"] = "\n".join(filter(None, guidance))
        self.context.instruct("agent", self.role.instructions)
        self._brief()
        self._record_words(entry)

    def _record_words(self, entry: Json) -> None:
        if not self.session.name:  # a subagent's prompt is the model's writing, not the user's
            self.session.workspace.permissions.add(
                f"fetch:{glob.escape(host)}" for host in hosts_named_in(entry["text"])
            )
        self.context.record({name: value for name, value in entry.items() if value or name == "text"})

    @property
    def _is_direct(self) -> bool:
        """Once tools have been offered they stay, since taking them away would waste the cache."""
        return bool(
            self.pipeline and self.pipeline.stage is Stage.DIRECT and "work" not in self.context.window.instructions
        )

    def _brief(self) -> None:
        if self._is_direct or self._briefed:
            return
        self._briefed = True
        names, root = {tool.name for tool in self._tools}, self.session.workspace.root
        parts = {
            prompts.ARTIFACTS: True,
            prompts.CODING: "file_edit" in names or "shell" in names,
            prompts.RECURSION: "execute_code" in names,
        }
        self.context.instruct("work", "\n".join(text for text, wanted in parts.items() if wanted))
        if names & {"file_read", "shell"}:
            from praisonctx.config.guides import project_instructions

            self.context.instruct("project", self.session.store.redactor.text(project_instructions(root)))
            self.context.instruct("place", f"Workspace: {root} ({sys.platform}). Today is {time.strftime('%Y-%m-%d')}.")

    def _before_step(self) -> list[Json]:
        self._brief()
        self._take_steering()
        if self._is_direct:
            return [escalate.schema] if self.pipeline and self.pipeline.can_climb else []
        return [tool.schema for tool in self._tools]

    def _take_steering(self) -> None:
        while self.steering:
            self._record_words({"type": "prompt", "text": self.steering.popleft(), "steering": True})

    def _call_context(self, call: ToolCall, calls: int) -> ToolContext:
        return self.session.tool_context(call.id, call.name, self.cancel, calls)

    def _objection(self, answer: str) -> bool:
        if self.steering:
            return True
        note = self.pipeline.reminder() if self.pipeline and self.budget.steps_left else ""
        try:
            if self._schema and not note:
                self._schema.parse(answer)
        except ToolError as problem:
            if not self._schema_retries:
                raise ProviderError(f"The model's answer does not follow the schema: {problem}.") from problem
            self._schema_retries -= 1
            note = prompts.SCHEMA_RETRY.format(problem=problem)
        if note:
            self.context.add_note(note)
        return bool(note)

    def _revision(self) -> int:
        return self.session.workspace.checkpoints.revision

    def _sub_model(self) -> Model:
        return self.session.model(self.role.execution.sub_model)


def _permit(request: ToolRequest, call_next: CallNext) -> ToolResponse:
    """Built-in tools ask the workspace for each thing that they do. A user's tool that edits is asked for here."""
    tool, workspace = request.tool, request.context.workspace
    if tool and tool.effect == "edit" and not tool.signature.injected and workspace.mode in ("ask", "read-only"):
        workspace.approve(Action("tool", tool.name, detail=str(request.arguments)))
    return call_next(request)
