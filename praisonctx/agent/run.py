"""Everything around a turn: its checkpoint, its subagents, its events and its result."""

from __future__ import annotations

from collections.abc import Sequence

from praisonctx.agent.attachments import Attachment
from praisonctx.agent.budget import Budget
from praisonctx.agent.delegator import Delegator
from praisonctx.agent.outcome import Outcome
from praisonctx.agent.role import Role
from praisonctx.agent.session import Session
from praisonctx.agent.subagents import Subagents
from praisonctx.agent.turn import Turn
from praisonctx.cancel import CancelToken
from praisonctx.errors import Interrupted, PraisonError, StorageError, UsageError
from praisonctx.events import Emit, RunFinished, RunStarted
from praisonctx.messages import Json
from praisonctx.text import one_line

_MOST_FILES_LOGGED = 200


class Run:
    def __init__(self, session: Session, role: Role, listeners: Sequence[Emit], cancel: CancelToken) -> None:
        self._session, self._role, self._cancel = session, role, cancel
        self.budget = Budget(role.limits.max_iterations, session.settings.max_cost)
        self.outcome = Outcome(session.id, listeners)
        self.turn: Turn | None = None
        self._stored_before = len(session.store.stored)
        self._usage_before = session.context.window.usage

    def prompt(self, text: str, files: Sequence[Attachment], schema: Json | None) -> None:
        """Our own errors end up in the outcome. Others are raised, once the outcome has been told."""
        outcome = self.outcome
        try:
            turn = self._begin(text)
            outcome.result.result = turn.run(text, files, schema)
        except PraisonError as error:
            outcome.error = error
        except KeyboardInterrupt:
            self._cancel.cancel()
            outcome.error = Interrupted("Interrupted.")
            raise
        except BaseException as error:
            outcome.error = PraisonError(f"{type(error).__name__}: {error}")
            raise
        finally:
            try:
                self._conclude()
                outcome(RunFinished(outcome.result))
            finally:
                self._session.listen(None)

    def answer(self) -> str:
        if self.outcome.error:
            raise self.outcome.error
        return self.outcome.result.result

    def _begin(self, text: str) -> Turn:
        session, role = self._session, self._role
        for event in session.listen(self.outcome):
            self.outcome(event)
        session.workspace.permissions.unanswered.clear()
        session.workspace.checkpoints.begin(one_line(session.store.redactor.text(text[:1000])))
        if not text.strip():
            raise UsageError("The prompt is empty.")
        self.outcome(RunStarted(session.id, session.model().name))
        subagents = Subagents(session, role, self.budget, Delegator(role.limits.delegation), self._cancel)
        session.resources.put(subagents)
        self.turn = Turn(session, role, self.budget, self._cancel, [subagents.tool()] if role.staged else [])
        return self.turn

    def _conclude(self) -> None:
        session, result = self._session, self.outcome.result
        turn, self.turn = self.turn, None
        result.steps, result.usage = self.budget.steps, self.budget.usage
        result.artifacts = list(dict.fromkeys(ref.id for ref in session.store.stored[self._stored_before :]))
        if turn:
            result.result = result.result or turn.partial
            result.metrics["sub_calls"] = turn.sub_calls.made
        try:
            result.files_changed, beyond_undo = session.workspace.checkpoints.end()
            if beyond_undo:
                session.warn(f"Undo cannot take back the changes to: {one_line(', '.join(beyond_undo), 500)}")
        except StorageError as error:
            session.warn(str(error))
        if result.artifacts and session.stored_much():
            session.warn(f"The store at {session.store.base_dir} has grown large. `praisonai runs prune` frees space.")
        self.outcome.settle(session.workspace.permissions.unanswered, session.store.redactor.text)
        if session.context.window.handover.prompts:
            ending: Json = {"status": result.status, "changed": result.files_changed[:_MOST_FILES_LOGGED]}
            ending["usage"] = vars(self._usage_before + self.budget.usage)
            session.context.record({"type": "end", **ending, **({"stage": result.stage} if result.stage else {})})
