"""What may go ahead, what must be asked, and what is refused."""

from __future__ import annotations

import glob
import threading
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple, get_args

from praisonctx.config.options import PermissionMode
from praisonctx.errors import ToolError, UsageError
from praisonctx.workspace.commands import kind_of, simple_commands

Kind = Literal["command", "sandboxed", "edit", "read", "fetch", "tool"]


class Action(NamedTuple):
    """Something to approve. `subject` is the command, path, host or tool; `detail` is a diff or arguments."""

    kind: Kind
    subject: str
    reason: str = ""
    detail: str = ""

    @property
    def rules(self) -> list[str]:
        """What an answer of "always" adds."""
        kinds = [kind_of(words) for words in self.parts or []]
        patterns = list(dict.fromkeys(kinds)) if kinds and all(kinds) else [glob.escape(self.subject)]
        if self.kind == "edit" and not self.reason:
            patterns = ["*"]
        return [f"{self.kind}:{pattern}" for pattern in patterns]

    @property
    def parts(self) -> list[list[str]] | None:
        return simple_commands(self.subject) if self.kind in ("command", "sandboxed") else None


class Decision(NamedTuple):
    allow: bool
    always: bool = False
    reason: str = ""  # for the model, with a no


Approver = Callable[[Action], Decision | bool]


class Permissions:
    """A rule is `KIND:PATTERN`. One without a kind is for commands, inside the sandbox or out."""

    def __init__(self, mode: PermissionMode = "auto", allow: Iterable[str] = (), approver: Approver | None = None):
        if mode not in get_args(PermissionMode):
            raise UsageError(f"permissions must be one of {', '.join(get_args(PermissionMode))}, not {mode!r}.")
        self.mode = mode
        self.rules: list[str] = []
        self.add(allow)
        self.approver = approver
        self.unanswered: list[Action] = []  # refused in this prompt because nobody could be asked
        self._one_question = threading.Lock()

    def add(self, rules: Iterable[str]) -> None:
        full = (rule if rule.partition(":")[0] in get_args(Kind) else f"command:{rule}" for rule in rules)
        self.rules = list(dict.fromkeys([*self.rules, *full]))

    def require(self, action: Action) -> None:
        """Return once a rule or the user allows the action."""
        with self._one_question:
            if self._allowed(action):
                return
            if self.approver is None:
                self.unanswered.append(action)
                raise ToolError(
                    f"Refused: this needs the user's approval{f' ({action.reason})' if action.reason else ''}, and "
                    "nobody can be asked. Do what you can without it, then say what is left."
                )
            answer = self.approver(action)
            decision = answer if isinstance(answer, Decision) else Decision(bool(answer))
            if not decision.allow:
                raise ToolError(f"The user said no{f': {decision.reason}' if decision.reason else '.'}")
            if decision.always:
                self.add(action.rules)

    def _allowed(self, action: Action) -> bool:
        kinds = ("command", "sandboxed") if action.kind == "sandboxed" else (action.kind,)
        patterns = [pattern for kind, _, pattern in (rule.partition(":") for rule in self.rules) if kind in kinds]
        if glob.escape(action.subject) in patterns:
            return True
        if action.kind in ("command", "sandboxed"):
            parts = action.parts
            return "*" in patterns or (parts is not None and all(_command_matches(words, patterns) for words in parts))
        if action.kind == "edit" and action.reason:  # a protected or outside path needs a rule that starts with it
            patterns = [pattern for pattern in patterns if not pattern.startswith("*")]
        return any(fnmatchcase(action.subject, pattern) for pattern in patterns)


def _command_matches(words: list[str], patterns: list[str]) -> bool:
    # A space inside a word must not pass for the gap between two.
    command = " ".join([words[0].replace(" ", "\0"), *words[1:]])
    return any(fnmatchcase(command, pattern) or f"{command} *" == pattern for pattern in patterns)
