"""What a line typed in chat does: a prompt, a slash command, a skill or a `!command`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from io import BytesIO, TextIOWrapper
from typing import cast, get_args

from praisonctx import prompts
from praisonctx.agent.agent import Agent
from praisonctx.agent.attachments import Attachment, named_stream
from praisonctx.cancel import CancelToken
from praisonctx.cli.render import reports
from praisonctx.cli.render.view import View
from praisonctx.config.guides import find_skills
from praisonctx.config.options import PermissionMode, Stage
from praisonctx.errors import UsageError
from praisonctx.runs.catalog import list_runs
from praisonctx.text import decode, one_line, strip_escapes

HELP = {
    "/help": "This list",
    "/context": "What fills the window; also config, stats, history, dump, compact [WHAT TO KEEP]",
    "/context budget": "Show budgets, or set one: /context budget shell 2000 [protected]",
    "/artifacts": "As the command: /artifacts grep ID 'error|fail'",
    "/autonomy": "Show it, or turn it on or off",
    "/stage": "Show it, hold one, or let go: /stage planned, /stage auto",
    "/plan": "Show the plan, or plan a task and change nothing: /plan Split utils.py",
    "/model": "Show it, or switch: /model anthropic/claude-sonnet-5-5",
    "/permissions": "Show them, or set read-only, ask, auto or full",
    "/diff": "What the latest prompt changed",
    "/undo": "Take that back; repeat to go further, /undo redo to return",
    "/cost": "Tokens and cost of this run",
    "/resume": "Pick a stored run, or name one",
    "/new": "Start a new conversation",
    "/exit": "Leave, as Ctrl-D does",
}
_KEYS = """@path attaches a file. !command runs one, and the model sees its output.
Enter sends; Alt-Enter or a closing \\ adds a line. Ctrl-R searches the history; Ctrl-G opens your editor.
Ctrl-C stops the step. What you send during a run steers its next step."""
_PICKER_ROWS = 10


class Leave(Exception):
    pass


class SlashCommands:
    def __init__(
        self,
        agent: Agent,
        view: View,
        send: Callable[[str, Sequence[Attachment]], None],
        ask: Callable[[str], str],
        attachments: Sequence[Attachment] = (),
    ) -> None:
        self.agent, self._view, self._send, self._ask = agent, view, send, ask
        self.attachments = list(attachments)  # for the next prompt

    def is_command(self, line: str) -> bool:
        """`/etc/hosts is wrong` is a prompt."""
        return bool(re.match(r"!.|/[\w.-]+(?:\s|$)", line))

    def handle(self, line: str, cancel: CancelToken) -> None:
        if line.startswith("!") and self.is_command(line):
            self._shell(line[1:].strip(), cancel)
        elif self.is_command(line):
            name, *rest = line[1:].split(maxsplit=1)
            name = "exit" if name == "quit" else name
            if f"/{name}" in HELP:
                getattr(self, f"_do_{name}")("".join(rest))
            else:
                self._skill(name, "".join(rest))
        elif line:
            self._prompt(line)

    def _prompt(self, text: str) -> None:
        files, self.attachments = self.attachments, []
        self._send(text, files)

    def _attach(self, name: str, text: str) -> None:
        self.attachments.append(named_stream(name, text))

    def _shell(self, command: str, cancel: CancelToken) -> None:
        try:
            output = self.agent.session.run_users_command(command, self._view, cancel)
        finally:
            self._view.settle()
        self._view.line(strip_escapes(output).removeprefix("Exit code 0.").strip("\n"))
        self._attach("a command that the user ran", f"$ {command}\n{output}")

    def _skill(self, name: str, request: str) -> None:
        skills = find_skills(self.agent.workspace)
        if name not in skills:
            from difflib import get_close_matches

            similar = get_close_matches(f"/{name}", [*HELP, *(f"/{skill}" for skill in skills)], 1)
            raise UsageError(
                f"There is no command /{name}. {f'Did you mean {similar[0]}?' if similar else '/help lists them.'}"
            )
        self._attach(str(skills[name].path), skills[name].instructions().replace("$ARGUMENTS", request))
        self._prompt(f"Follow the attached skill, {name}. {request}".strip())

    def _do_help(self, _: str) -> None:
        skills = {f"/{skill.name}": skill.description for skill in find_skills(self.agent.workspace).values()}
        self._view.line(reports.definitions(HELP | skills | HELP, self._view.width) + f"\n\n{_KEYS}")

    def _do_context(self, arguments: str) -> None:
        manager = self.agent.context_manager
        action, _, rest = arguments.partition(" ")
        if action == "compact":
            self.agent.session.listen(self._view)
            try:
                if not manager.compact(rest.strip()):
                    self._view.line("There is nothing to archive.")
            finally:
                self.agent.session.listen(None)
        elif action == "budget" and rest:
            if not (words := re.fullmatch(r"(\S+) +(\d[\d,_]*)( +protected)?", rest.strip())):
                raise UsageError("Use: /context budget TOOL TOKENS [protected]")
            manager.set_tool_budget(words[1], int(re.sub("[,_]", "", words[2])), protected=bool(words[3]))
            self._view.line(reports.budgets(manager))
        else:
            self._view.raw(reports.context_report(action, manager, self._view.width, self._view.colour))

    def _do_artifacts(self, arguments: str) -> None:
        from praisonctx.cli.app import invoke

        try:
            words = shlex.split(arguments) or ["list"]
        except ValueError as error:
            raise UsageError(f"{error}.") from error
        with redirect_stdout(captured := TextIOWrapper(BytesIO(), "utf-8", "replace", write_through=True)):
            invoke(["artifacts", *words], reports.Place(self.agent.session.store, self._view.line))
        self._view.line(strip_escapes(decode(captured.buffer.getvalue())).rstrip("\n") or "Nothing.")

    def _do_autonomy(self, choice: str) -> None:
        role = self.agent.role
        if choice:
            role.staged = _choice(choice, "on", "off") == "on"
        limits = role.limits
        details = f"auto_escalate {limits.auto_escalate}, " if role.staged else ""
        details += f"max_iterations {limits.max_iterations}, doom_loop_threshold {limits.doom_loop_threshold}"
        self._view.line(f"Autonomy is {'on' if role.staged else 'off'}: {details}.")

    def _do_stage(self, choice: str) -> None:
        limits = self.agent.role.limits
        if " " in choice:
            self._view.line(reports.stage_report(choice))
            return
        if choice:
            limits.stage = None if _choice(choice, "auto", *Stage) == "auto" else choice
        latest = self.agent.context_manager.window.stage or "none yet"
        held = (
            f"The stage is held at {limits.stage}."
            if limits.stage
            else f"Each prompt gets its own stage; the latest: {latest}."
        )
        self._view.line(held if self.agent.role.staged else "Autonomy is off, so there are no stages.")

    def _do_plan(self, task: str) -> None:
        if not task:
            self._view.raw(
                self._view.plan(self.agent.context_manager.window.handover.plan) or "There is no plan yet.\n"
            )
            return
        limits, permissions = self.agent.role.limits, self.agent.permissions
        before = limits.stage, permissions.mode
        limits.stage, permissions.mode = Stage.PLANNED.value, "read-only"
        try:
            self._prompt(prompts.PLAN_ONLY.format(task=task))
        finally:
            limits.stage, permissions.mode = before

    def _do_model(self, name: str) -> None:
        if name:
            self.agent.session.switch_model(name)
        model = self.agent.session.model()
        self._view.line(f"The model is {model.name}, with a window of {model.window:,} tokens.")

    def _do_permissions(self, choice: str) -> None:
        permissions = self.agent.permissions
        if choice:
            permissions.mode = cast(PermissionMode, _choice(choice, *get_args(PermissionMode)))
        self._view.line(
            "\n".join([f"Permissions: {permissions.mode}", *(f"  allow {rule}" for rule in permissions.rules)])
        )

    def _do_diff(self, _: str) -> None:
        from praisonctx.workspace.undo.restore import latest_diff

        diff = self.agent.session.store.redactor.text(latest_diff(self.agent.session.workspace.checkpoints))
        self._view.raw(self._view.diff(diff) if diff else "No prompt has changed a file.\n")

    def _do_undo(self, choice: str) -> None:
        from praisonctx.workspace.undo.restore import undo

        undone = undo(self.agent.session.workspace.checkpoints, redo=bool(choice and _choice(choice, "redo")))
        self._view.line(report := reports.undo_report(undone, bool(choice)))
        if undone:
            self._attach("what the user did", report)

    def _do_cost(self, _: str) -> None:
        usage = self.agent.context_manager.window.usage
        cost = "unknown" if usage.cost is None else f"${usage.cost:.4f}"
        tokens = f"{usage.input_tokens:,} in ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out"
        self._view.line(f"Tokens: {tokens}. Cost: {cost}.")

    def _do_resume(self, name: str) -> None:
        agent = self.agent
        if not name:
            runs = [run for run in list_runs(agent.settings.store, agent.workspace) if run.id != agent.run_id][
                :_PICKER_ROWS
            ]
            if not runs:
                raise UsageError("There is no other run in this folder.")
            rows = (
                f"{n:>3}  {reports.ago(run.modified):<12} {run.describe()['title']}" for n, run in enumerate(runs, 1)
            )
            self._view.line("\n".join(row[: self._view.width - 1] for row in rows))
            answer = self._ask("? Which run? Give its number, or n for none.\n").strip()
            if not answer.isdecimal() or not 1 <= int(answer) <= len(runs):
                return
            name = runs[int(answer) - 1].id
        agent.resume(name)
        self._view.line(reports.recap(agent), "dim")

    def _do_new(self, _: str) -> None:
        self.agent.reset()
        self.attachments.clear()
        self._view.line("A new conversation.", "dim")

    def _do_exit(self, _: str) -> None:
        raise Leave


def _choice(given: str, *choices: str) -> str:
    if given not in choices:
        raise UsageError(f"Choose one of {', '.join(choices)}, not {one_line(given, 40)!r}.")
    return given
