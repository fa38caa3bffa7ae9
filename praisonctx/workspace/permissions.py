"""What may go ahead, what must be asked, and what is refused."""

import glob
import threading
from collections.abc import Awaitable, Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple

from praisonctx.config.options import PermissionMode
from praisonctx.config.rules import COMMAND_KINDS, Kind, with_kind
from praisonctx.config.saved_rules import SavedRules
from praisonctx.config.settings import OPTION
from praisonctx.errors import ToolError, UsageError
from praisonctx.text import one_line
from praisonctx.workspace import hosts
from praisonctx.workspace.commands import kind_of, simple_commands
from praisonctx.workspace.denials import Denials

Effect = Literal["allow", "deny"]

# Where a rule comes from, besides an option or a settings file.
SAVED = "saved"  # an answer of "always"
UNSAVED = "unsaved"  # such an answer that could not be saved
ANSWER = "answer"  # a yes to a host, which holds until the agent is closed
PROMPT = "prompt"  # a host that the user has named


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
        if self.kind == "net":
            return [f"net:{hosts.pattern_for(self.subject)}"]
        # Outside the sandbox, other arguments could do any harm, so only a sandboxed command gets a pattern.
        patterns = [kind_of(words) for words in self.parts or []] if self.kind == "sandboxed" else []
        if not patterns or None in patterns:
            patterns = [glob.escape(self.subject)]
        return [f"{self.kind}:{pattern}" for pattern in dict.fromkeys(patterns)]

    @property
    def parts(self) -> list[list[str]] | None:
        """Return the words of each simple command, or None if the subject is not a command that we can parse."""
        return simple_commands(self.subject) if self.kind in COMMAND_KINDS else None


class Decision(NamedTuple):
    """The user's answer to an `Action`."""

    allow: bool
    always: bool = False
    reason: str = ""  # for the model, with a no
    every_host: bool = False  # with a yes to a `net` action: its command may reach other hosts too


class Rule(NamedTuple):
    """A rule in force. `source` is `saved`, `unsaved`, `answer`, `prompt`, `option` or the path of a settings file."""

    effect: Effect
    text: str  # KIND:PATTERN
    source: str


Approver = Callable[[Action], Decision | bool]


class NobodyToAsk(ToolError):
    """No rule allows the action, and there is no user to ask."""


class Permissions:
    """Holds the mode and the rules, and asks the user about what they leave open. Any thread may use it.

    `folders` are the workspace and then the added folders, from which the paths in deny rules count.
    """

    def __init__(
        self,
        mode: PermissionMode,
        allow: Iterable[str] = (),
        approver: Approver | None = None,
        folders: Sequence[Path] = (),
        saved: SavedRules | None = None,
    ) -> None:
        self.mode = mode
        self.approver = approver
        self._folders = folders or [Path.cwd()]
        self._saved = saved
        self._given: list[Rule] = []  # all but the saved ones
        self._denials = Denials([], self._folders)
        self._one_change_at_a_time = threading.Lock()
        self._one_question_at_a_time = threading.Lock()
        self.add(Rule("allow", text, OPTION) for text in allow)

    # The rules

    def listed(self) -> list[Rule]:
        """Return every rule in force, those that allow first."""
        saved = [Rule("allow", with_kind(text), SAVED) for text in self._saved.read()] if self._saved else []
        return sorted([*self._given, *saved], key=lambda rule: rule.effect)

    @property
    def rules(self) -> list[str]:
        """The text of each rule that allows."""
        return list(dict.fromkeys(rule.text for rule in self.listed() if rule.effect == "allow"))

    def allowed(self, kind: Kind) -> list[str]:
        """Return the patterns of the allow rules of this kind."""
        return _patterns(self.listed(), "allow", kind)

    def denied(self, kind: Kind) -> list[str]:
        """Return the patterns of the deny rules of this kind."""
        return _patterns(self._given, "deny", kind)

    def add(self, rules: Iterable[Rule]) -> None:
        """Add the rules that are not there already, without saving them."""
        with self._one_change_at_a_time:
            self._set_given(list(dict.fromkeys([*self._given, *map(_normalised, rules)])))

    def remove(self, wanted: Rule | str) -> list[Rule]:
        """Remove a rule from each source that has it, and return what was removed."""
        found = self._find(wanted)
        for rule in found:
            if rule.effect == "deny" and rule.source != OPTION:
                raise UsageError(f"The deny rule {rule.text} is set in {rule.source}, and can be removed only there.")
        if self._saved and any(rule.source == SAVED for rule in found):
            self._saved.remove(found[0].text)
        with self._one_change_at_a_time:
            self._set_given([rule for rule in self._given if rule not in found])
        return found

    # Deciding

    def denial_of(self, action: Action) -> str | None:
        """Return the deny rule that covers the action, if one does. A path is taken as it is, with no link followed."""
        return self._denials.rule_against(action.kind, action.subject)

    def refuse_if_denied(self, action: Action) -> None:
        """Raise `ToolError` if a deny rule covers the action. That holds in every mode, so call it before `require`."""
        if rule := self.denial_of(action):
            raise ToolError(
                f"Refused: the user's deny rule `{rule}` forbids this. "
                "Do not try another way to it. Do what you can without it, then say what is left."
            )

    def require(self, action: Action, is_allowed: Callable[[], bool] | None = None) -> Decision:
        """Return the decision once a rule or the user allows the action, or else raise `ToolError`.

        `is_allowed` takes the place of `allows`.
        """
        is_allowed = is_allowed or (lambda: self.allows(action))
        if is_allowed():  # so it need not wait behind an open question
            return Decision(True)
        with self._one_question_at_a_time:
            if is_allowed():  # by the answer to that question
                return Decision(True)
            decision = self._ask(action)
            if decision.always:
                self._remember(action.rules)
            return decision

    def allows(self, action: Action) -> bool:
        """Return whether a rule allows the action."""
        if action.kind in COMMAND_KINDS:
            return self._allows_command(action)
        patterns = self.allowed(action.kind)
        if action.kind == "net":
            return any(hosts.matches(pattern, hosts.endpoint_of(action.subject)) for pattern in patterns)
        if glob.escape(action.subject) in patterns:
            return True
        if action.kind == "edit" and action.reason:  # a protected or outside path needs a rule that starts with it
            patterns = [pattern for pattern in patterns if not pattern.startswith("*")]
        return any(fnmatchcase(action.subject, pattern) for pattern in patterns)

    def _allows_command(self, action: Action) -> bool:
        rules = self.listed()
        kinds = {"command", action.kind}  # what may run outside the sandbox may run inside it too
        if glob.escape(action.subject) in _patterns(rules, "allow", *kinds):
            return True
        patterns = _patterns([rule for rule in rules if not _is_for_one_line(rule)], "allow", *kinds)
        if "*" in patterns:
            return True
        parts = action.parts
        return parts is not None and all(_command_matches(words, patterns) for words in parts)

    def _ask(self, action: Action) -> Decision:
        """Return the user's yes, or raise `ToolError`."""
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
        return decision

    def _remember(self, texts: list[str]) -> None:
        if self._saved is None or not self._saved.add(texts):
            self.add(Rule("allow", text, UNSAVED) for text in texts)

    def _find(self, wanted: Rule | str) -> list[Rule]:
        """Return a rule as each source has it. A text names the rule that allows, if there is one that denies too."""
        if isinstance(wanted, Rule):
            found = [rule for rule in self.listed() if (rule.effect, rule.text) == (wanted.effect, wanted.text)]
        else:
            found = [rule for rule in self.listed() if rule.text == with_kind(wanted)]
        if not found:
            text = wanted.text if isinstance(wanted, Rule) else wanted
            raise UsageError(f"There is no rule {one_line(text)!r}.")
        return [rule for rule in found if rule.effect == found[0].effect]

    def _set_given(self, rules: list[Rule]) -> None:
        denying = [rule.text for rule in rules if rule.effect == "deny"]
        if denying != self._denials.rules:
            self._denials = Denials(denying, self._folders)
        self._given = rules


def _normalised(rule: Rule) -> Rule:
    if rule.effect == "allow":
        return rule._replace(text=with_kind(rule.text))
    # A stray space, as in `read: .env`, must not leave a file unguarded.
    kind, _, pattern = with_kind(rule.text.strip()).partition(":")
    return rule._replace(text=f"{kind}:{pattern.strip()}")


def _patterns(rules: list[Rule], effect: Effect, *kinds: str) -> list[str]:
    split = [rule.text.partition(":") for rule in rules if rule.effect == effect]
    return list(dict.fromkeys(pattern for kind, _, pattern in split if kind in kinds))


def _is_for_one_line(rule: Rule) -> bool:
    """Return whether the rule is an answer about one command line, and so says nothing of a part of another."""
    return rule.source in (SAVED, UNSAVED) and not rule.text.endswith(" *")  # a line's own `*` is escaped


def _command_matches(words: list[str], patterns: list[str]) -> bool:
    """Return whether a pattern allows the command. One such as `git status *` also allows a bare `git status`."""
    program = words[0].replace(" ", "\0")  # a space in its name must not pass for the gap before an argument
    command = " ".join([program, *words[1:]])
    return any(fnmatchcase(command, pattern) or f"{command} *" == pattern for pattern in patterns)
