"""Deciding which hosts one command may reach. It is paused while the user is asked."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import copy_context
from typing import NamedTuple

from praisonctx.config.options import PermissionMode
from praisonctx.errors import ToolError
from praisonctx.workspace.hosts import Endpoint, matches, names_exactly
from praisonctx.workspace.permissions import ANSWER, Action, NobodyToAsk, Permissions, Rule
from praisonctx.workspace.questions import QuestionTurns
from praisonctx.workspace.refusals import Refusals

_WEB_PORTS = (80, 443)
_NO_PROMPT = "The user can be asked only while a prompt runs."
_LONG_PAUSE = 2  # seconds


class Refused(Exception):
    """A connection may not be made. The message says why."""


class RunServices(NamedTuple):
    """What a run gives to the access of each of its commands."""

    permissions: Permissions
    questions: QuestionTurns
    is_prompt_running: Callable[[], bool]
    warn: Callable[[str], None]


class NetworkAccess:
    """Serves one command. An unconfined one has the mode `full`, and refuses only what a rule denies."""

    def __init__(self, run: RunServices, mode: PermissionMode, command: str, refusals: Refusals) -> None:
        self._send_signal: Callable[[int], None] = lambda number: None
        self.refusals = refusals
        self._run = run
        self._mode = mode
        self._command = command
        self._context = copy_context()
        self._has_every_host = False
        self._granted: set[Endpoint] = set()
        self._answers: dict[str, str] = {}  # by subject, so that a program's retries do not ask again
        self._lock = threading.Lock()
        self._pauses = 0
        self._paused_at = 0.0
        self._seconds_paused = 0.0

    @property
    def seconds_paused(self) -> float:
        with self._lock:
            return self._seconds_paused + (time.monotonic() - self._paused_at if self._pauses else 0)

    def signal_with(self, send_signal: Callable[[int], None]) -> None:
        """Take the means to pause the command, which may have connected already."""
        with self._lock:
            self._send_signal = send_signal
            if self._pauses:
                send_signal(signal.SIGSTOP)

    def begin_anew(self) -> None:
        """Forget the answers that were for one command, as its process goes on to run another."""
        self._context = copy_context()
        self._has_every_host = False
        self._granted, self._answers = set(), {}

    def require(self, endpoint: Endpoint, is_private: bool, pauses: ExitStack) -> bool:
        """Return whether the user had to be asked, or raise `Refused`. A private host must be allowed by its name.

        After a question, the command stays paused until `pauses` is closed.
        """
        action = Action("net", _subject(endpoint, is_private), _reason(endpoint, is_private), self._command)
        self.refuse_if_denied(endpoint)
        if self._mode == "read-only":
            raise self._refuse(action, "This run is read-only.")
        if self._is_allowed(endpoint, is_private):
            return False
        if action.subject in self._answers:
            raise Refused(self._answers[action.subject])
        if self._run.permissions.approver:
            if not self._run.is_prompt_running():
                raise self._refuse_unasked(action, _NO_PROMPT)
            pauses.enter_context(self._paused())
        try:
            self._context.copy().run(self._ask, action, endpoint, is_private)
        except NobodyToAsk:
            self.refusals.unanswered.append(action)
            refusal = self._refuse_unasked(action, "Nobody can be asked.")
        except Refused:
            raise
        except Exception as error:  # a no, or whatever the user's callback has raised
            refusal = self._refuse(action, str(error))
        else:
            return True
        self._answers.setdefault(action.subject, str(refusal))
        raise refusal

    def refuse_if_denied(self, endpoint: Endpoint) -> None:
        for pattern in self._run.permissions.denied("net"):
            if matches(pattern, endpoint):
                action = Action("net", _subject(endpoint, is_private=False))
                raise self._refuse(action, f"The rule net:{pattern} denies it.")

    def _ask(self, action: Action, endpoint: Endpoint, is_private: bool) -> None:
        permissions = self._run.permissions
        # The answer must be on record before this command's next connection has its turn.
        with self._run.questions.asking() if permissions.approver else nullcontext(True) as is_in_time:
            if action.subject in self._answers:
                raise Refused(self._answers[action.subject])
            if self._is_allowed(endpoint, is_private):
                return
            if not is_in_time:
                raise self._refuse_unasked(action, _NO_PROMPT)
            try:
                decision = permissions.require(action, is_allowed=lambda: False)
            except ToolError as error:
                self._answers[action.subject] = _message(action, str(error))
                raise
            if decision.every_host:
                self._has_every_host = True
                self._granted.add(endpoint)
            elif not decision.always:
                permissions.add(Rule("allow", text, ANSWER) for text in action.rules)

    def _is_allowed(self, endpoint: Endpoint, is_private: bool) -> bool:
        if self._mode == "full" or endpoint in self._granted or (self._has_every_host and not is_private):
            return True
        allows = names_exactly if is_private else matches
        return any(allows(pattern, endpoint) for pattern in self._run.permissions.allowed("net"))

    def _refuse(self, action: Action, why: str) -> Refused:
        message = _message(action, why)
        self.refusals.explain(message, about=action.subject)
        return Refused(message)

    def _refuse_unasked(self, action: Action, why: str) -> Refused:
        is_news = not self.refusals.has_explained(action.subject)
        refusal = self._refuse(action, f"{why} The rule {action.rules[0]} would allow it.")
        if is_news:
            self._run.warn(str(refusal))
        return refusal

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """Stop the command's processes, so that none gives up on its connection and tries again."""
        with self._lock:
            self._pauses += 1
            if self._pauses == 1:
                self._paused_at = time.monotonic()
                self._send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses:
                    self._seconds_paused += time.monotonic() - self._paused_at
                    self._send_signal(signal.SIGCONT)
            if self._seconds_paused > _LONG_PAUSE:
                text = f"It waited {self._seconds_paused:.0f} s for the user, which counts for a timeout of its own."
                self.refusals.explain(text, about="the pause", only_if_failed=True)


def _subject(endpoint: Endpoint, is_private: bool) -> str:
    host = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
    return host if endpoint.port in _WEB_PORTS and not is_private else f"{host}:{endpoint.port}"


def _reason(endpoint: Endpoint, is_private: bool) -> str:
    if endpoint.host == "localhost":
        return "a service on this machine"
    return "a private address" if is_private else ""


def _message(action: Action, why: str) -> str:
    return f"The connection to {action.subject} was refused. {why}"
