"""What may go ahead, what must be asked, and what is refused."""

from __future__ import annotations

import glob
import threading
from collections.abc import Awaitable, Callable, Iterable
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple, get_args

from praisonctx.config.options import PermissionMode
from praisonctx.errors import ToolError, UsageError
from praisonctx.workspace.commands import kind_of, simple_commands

Kind = Literal["command", "sandboxed", "edit", "read", "fetch", "tool"]
_COMMAND_KINDS = ("command", "sandboxed")


class Action(NamedTuple):
    """Describes what needs approval. `subject` is the command, path, host or tool; `detail` is a diff or arguments."""

    kind: Kind
    subject: str
    reason: str = ""
    detail: str = ""

    @property
    def rules(self) -> list[str]:
        """Return the rules that an answer of "always" adds."""
        if self.kind == "edit" and not self.reason:
            return ["edit:*"]
        patterns = [kind_of(words) for words in self.parts or []]
        if not patterns or None in patterns:  # no pattern is safe, so only this exact subject is allowed
            patterns = [glob.escape(self.subject)]
        return [f"{self.kind}:{pattern}" for pattern in dict.fromkeys(patterns)]

    @property
    def parts(self) -> list[list[str]] | None:
        """Return the words of each simple command, or None if the subject is not a command that we can parse."""
        return simple_commands(self.subject) if self.kind in _COMMAND_KINDS else None


class Decision(NamedTuple):
    """The user's answer to an `Action`."""

    allow: bool
    always: bool = False
    reason: str = ""  # for the model, with a no


Approver = Callable[[Action], Decision | bool]


class NobodyToAsk(ToolError):
    """No rule allows the action, and there is no user to ask."""


class Permissions:
    """Holds the mode and the rules for what needs no approval, and asks the user about the rest.

    A rule is `KIND:PATTERN`. One without a kind is for commands, inside the sandbox or out.
    """

    def __init__(self, mode: PermissionMode, allow: Iterable[str] = (), approver: Approver | None = None) -> None:
        self.mode = mode
        self.approver = approver
        self.rules: list[str] = []
        self._one_question_at_a_time = threading.Lock()
        self.add(allow)

    def add(self, rules: Iterable[str]) -> None:
        """Add the rules that are not there already."""
        self.rules = list(dict.fromkeys([*self.rules, *map(_with_kind, rules)]))

    def require(self, action: Action) -> None:
        """Return once a rule or the user allows the action, or else raise `ToolError`."""
        with self._one_question_at_a_time:
            if self.allows(action):
                return
            if self.approver is None:
                why = f" ({action.reason})" if action.reason else ""
                raise NobodyToAsk(
                    f"Refused: this needs the user's approval{why}, and nobody can be asked. "
                    "Do what you can without it, then say what is left."
                )
            answer = self.approver(action)
            if isinstance(answer, Awaitable):  # it would pass for a yes
                raise UsageError("approve must return its answer, not something to await.")
            decision = answer if isinstance(answer, Decision) else Decision(bool(answer))
            if not decision.allow:
                raise ToolError(f"The user said no: {decision.reason}" if decision.reason else "The user said no.")
            if decision.always:
                self.add(action.rules)

    def allows(self, action: Action) -> bool:
        """Return whether a rule allows the action."""
        patterns = self._patterns_for(action.kind)
        if glob.escape(action.subject) in patterns:
            return True
        if action.kind in _COMMAND_KINDS:
            if "*" in patterns:
                return True
            parts = action.parts
            return parts is not None and all(_command_matches(words, patterns) for words in parts)
        if action.kind == "edit" and action.reason:  # a protected or outside path needs a rule that starts with it
            patterns = [pattern for pattern in patterns if not pattern.startswith("*")]
        return any(fnmatchcase(action.subject, pattern) for pattern in patterns)

    def _patterns_for(self, wanted: Kind) -> list[str]:
        patterns = []
        for rule in self.rules:
            kind, _, pattern = rule.partition(":")
            # What may run outside the sandbox may run inside it too.
            if kind == wanted or (kind, wanted) == ("command", "sandboxed"):
                patterns.append(pattern)
        return patterns


def _with_kind(rule: str) -> str:
    """Return the rule with `command:` in front, unless it names a kind already."""
    prefix = rule.partition(":")[0]
    return rule if prefix in get_args(Kind) else f"command:{rule}"


def _command_matches(words: list[str], patterns: list[str]) -> bool:
    """Return whether a pattern allows the command. One such as `git status *` also allows a bare `git status`."""
    program = words[0].replace(" ", "\0")  # a space in its name must not pass for the gap before an argument
    command = " ".join([program, *words[1:]])
    return any(fnmatchcase(command, pattern) or f"{command} *" == pattern for pattern in patterns)
