"""The slash commands. A function marked with `@command` is listed in `/help` and completed as it is typed."""

import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from io import BytesIO, TextIOWrapper
from typing import NamedTuple
lazy from textwrap import fill

from praisonctx import PERMISSION_MODES, Agent, Rule, Stage, UsageError, chat_models, one_line, strip_escapes
from praisonctx.cli.render import reports
from praisonctx.cli.render.blocks import agrees_to_undo, diff_block, plan_block
from praisonctx.cli.render.output import ago
from praisonctx.cli.render.view import View
lazy from praisonctx.cli.commands.artifacts import InChat, artifacts
lazy from praisonctx.cli.parser import assemble, invoke

_KEYS = """@path attaches a file. !command runs one, and the model sees its output.
Enter sends; Alt-Enter or a closing \\ adds a line. Ctrl-R searches the history; Ctrl-G opens your editor.
Ctrl-C stops the step. What you send during a run steers its next step."""
_WIDEST_NAME = 22
_NARROWEST_DESCRIPTION = 20
_RUNS_TO_PICK_FROM = 10
_RUNS_COMPLETED = 200
_ARTIFACT_ACTIONS = ("list", "add", "show", "head", "tail", "grep", "chunk", "toc", "search", "export", "rm")


class Leave(Exception):
    """The user wants to end the chat."""


class Chat(NamedTuple):
    """What a command works with. `send` runs a prompt, and `ask` returns the user's answer to a question."""

    agent: Agent
    view: View
    send: Callable[[str], None]
    ask: Callable[[str], str]
    can_ask: bool = True


Run = Callable[[Chat, str], None]  # given the rest of the line
Suggestion = tuple[str, str]  # a word and its description
Suggest = Callable[[Agent, list[str]], Iterable[Suggestion]]  # given the arguments typed so far


class Command(NamedTuple):
    run: Run
    about: str
    suggest: Suggest
    more_help: dict[str, str]  # further rows for `/help`


SLASH_COMMANDS: dict[str, Command] = {}
ALIASES = {"/quit": "/exit"}


def command(
    name: str, about: str, suggest: Suggest | None = None, more_help: dict[str, str] | None = None
) -> Callable[[Run], Run]:
    def register(run: Run) -> Run:
        SLASH_COMMANDS[name] = Command(run, about, suggest or _words(), more_help or {})
        return run

    return register


def help_rows() -> dict[str, str]:
    rows = {}
    for name, found in SLASH_COMMANDS.items():
        rows[name] = found.about
        rows.update(found.more_help)
    return rows


def skill_rows(agent: Agent) -> dict[str, str]:
    """Return the description of each skill that can be typed, which is one whose name no command has."""
    skills = agent.project.skills().values()
    return {f"/{skill.name}": skill.description for skill in skills if f"/{skill.name}" not in SLASH_COMMANDS}


def _words(*words: str) -> Suggest:
    """Return a `Suggest` that offers these words as the first argument."""
    return lambda agent, typed: [] if typed else [(word, "") for word in words]


def _suggest_artifacts(agent: Agent, typed: list[str]) -> Iterable[Suggestion]:
    if len(typed) != 1:
        return _words(*_ARTIFACT_ACTIONS)(agent, typed)
    stored = [(ref.id, ref.summary) for ref in agent.store.list_artifacts()]
    return stored + [(name, "") for name in agent.store.live_names()]


def _suggest_models(agent: Agent, typed: list[str]) -> Iterable[Suggestion]:
    return _words("local", *chat_models())(agent, typed)


def _suggest_permissions(agent: Agent, typed: list[str]) -> Iterable[Suggestion]:
    if typed == ["remove"]:
        return [(str(number), one_line(rule.text)) for number, rule in enumerate(agent.list_rules(), 1)]
    return _words(*PERMISSION_MODES, "remove")(agent, typed)


def _suggest_runs(agent: Agent, typed: list[str]) -> Iterable[Suggestion]:
    if not typed:
        for run in agent.list_runs()[:_RUNS_COMPLETED]:
            yield run.id, run.describe()["title"]


@command("/help", "This list")
def _help(chat: Chat, _: str) -> None:
    rows = help_rows() | skill_rows(chat.agent)
    indent = min(max(map(len, rows)), _WIDEST_NAME) + 2
    width = max(chat.view.width - 1, indent + _NARROWEST_DESCRIPTION)
    lines = []
    for name, about in rows.items():
        wrapped = fill(about, width, initial_indent=f"{name}  ".ljust(indent), subsequent_indent=" " * indent)
        lines.append(wrapped or name)
    chat.view.line("\n".join(lines) + f"\n\n{_KEYS}")


@command(
    "/context",
    "What fills the window; also config, stats, history, dump, compact [WHAT TO KEEP]",
    _words("config", "stats", "budget", "history", "compact", "dump"),
    more_help={"/context budget": "Show budgets, or set one: /context budget shell 2000 [protected]"},
)
def _context(chat: Chat, arguments: str) -> None:
    manager, view = chat.agent.context_manager, chat.view
    action, _, rest = arguments.partition(" ")
    if action == "compact":
        if not chat.agent.compact(rest.strip(), on_event=view):
            view.line("There is nothing to archive.")
    elif action == "budget" and rest:
        match = re.fullmatch(r"(?P<tool>\S+) +(?P<tokens>\d[\d,_]*)(?P<protected> +protected)?", rest.strip())
        if not match:
            raise UsageError("Use: /context budget TOOL TOKENS [protected]")
        tokens = int(re.sub("[,_]", "", match["tokens"]))
        manager.set_tool_budget(match["tool"], tokens, protected=bool(match["protected"]))
        view.line(reports.budgets(manager))
    else:
        view.raw(reports.context_report(action, manager, view.width, view.colour))


@command("/artifacts", "As the command: /artifacts grep ID 'error|fail'", _suggest_artifacts)
def _artifacts(chat: Chat, arguments: str) -> None:
    words = _words_of(arguments) or ["list"]
    printed = BytesIO()
    stdout = TextIOWrapper(printed, "utf-8", "replace", write_through=True)
    with redirect_stdout(stdout):
        invoke(assemble("", {"artifacts": artifacts}), ["artifacts", *words], InChat(chat.agent.store, chat.view.line))
    text = strip_escapes(printed.getvalue().decode(errors="replace"))
    chat.view.line(text.rstrip("\n") or "Nothing.")


@command("/autonomy", "Show it, or turn it on or off", _words("on", "off"))
def _autonomy(chat: Chat, choice: str) -> None:
    agent, limits = chat.agent, chat.agent.limits
    if choice:
        agent.set_autonomy(_one_of(choice, "on", "off") == "on")
    details = f"max_iterations {limits.max_iterations}, doom_loop_threshold {limits.doom_loop_threshold}"
    if agent.autonomy_enabled:
        chat.view.line(f"Autonomy is on: auto_escalate {limits.auto_escalate}, {details}.")
    else:
        chat.view.line(f"Autonomy is off: {details}.")


@command("/stage", "Show it, hold one, or let go: /stage planned, /stage auto", _words("auto", *Stage))
def _stage(chat: Chat, choice: str) -> None:
    agent = chat.agent
    if " " in choice:  # it is a prompt, whose stage the user wants to see
        chat.view.line(reports.stage_report(choice))
        return
    if choice:
        agent.set_stage(None if _one_of(choice, "auto", *Stage) == "auto" else choice)
    if not agent.autonomy_enabled:
        chat.view.line("Autonomy is off, so there are no stages.")
    elif agent.limits.stage:
        chat.view.line(f"The stage is held at {agent.limits.stage}.")
    else:
        chat.view.line(f"Each prompt gets its own stage; the latest: {agent.status().stage or 'none yet'}.")


@command("/plan", "Show the plan, or plan a task and change nothing: /plan Split utils.py")
def _plan(chat: Chat, task: str) -> None:
    if task:
        with chat.agent.planning(task) as prompt:
            chat.send(prompt)
    else:
        chat.view.raw(plan_block(chat.agent.status().plan, chat.view.colour) or "There is no plan yet.\n")


@command("/model", "Show it, or switch: /model anthropic/claude-sonnet-5-5", _suggest_models)
def _model(chat: Chat, name: str) -> None:
    agent = chat.agent
    if name:
        agent.set_model(name)
    chat.view.line(f"The model is {agent.model}, with a window of {agent.context_manager.window_size:,} tokens.")


@command(
    "/permissions",
    "Show the mode and the rules, or set read-only, ask, auto or full",
    _suggest_permissions,
    more_help={"/permissions remove": "Remove a rule, by its number or its text"},
)
def _permissions(chat: Chat, arguments: str) -> None:
    agent = chat.agent
    choice, _, rest = arguments.partition(" ")
    if choice == "remove":
        chat.view.line(reports.removed_rules(agent.remove_rule(_rule_named(rest.strip(), agent))))
        return
    if arguments:
        _one_of(arguments, *PERMISSION_MODES, "remove")
        agent.set_permissions(_one_of(arguments, *PERMISSION_MODES))
    chat.view.line(reports.permissions_report(agent))


@command("/diff", "What the latest prompt changed")
def _diff(chat: Chat, _: str) -> None:
    diff = chat.agent.diff()
    chat.view.raw(diff_block(diff, chat.view.colour) if diff else "No prompt has changed a file.\n")


@command("/undo", "Take that back; repeat to go further, /undo redo to return", _words("redo", "keep"))
def _undo(chat: Chat, arguments: str) -> None:
    choice, _, paths = arguments.partition(" ")
    if choice:
        _one_of(choice, "redo", "keep")
    redo = choice == "redo"
    keep = _words_of(paths)
    if chat.can_ask and not redo:
        plan = chat.agent.undo(dry_run=True, keep=keep)
        if not agrees_to_undo(plan, chat.ask, "/undo keep PATH"):
            chat.view.line("Nothing was undone.")
            return
    chat.view.line(reports.undo_report(chat.agent.undo(redo, keep=keep), redo, "this conversation"))


@command("/cost", "Tokens and cost of this run")
def _cost(chat: Chat, _: str) -> None:
    usage = chat.agent.status().usage
    cost = "unknown" if usage.cost is None else f"${usage.cost:.4f}"
    tokens = f"{usage.input_tokens:,} in ({usage.cached_tokens:,} cached), {usage.output_tokens:,} out"
    chat.view.line(f"Tokens: {tokens}. Cost: {cost}.")


@command("/resume", "Pick a stored run, or name one", _suggest_runs)
def _resume(chat: Chat, name: str) -> None:
    if run := name or _pick_run(chat):
        chat.agent.resume(run)
        chat.view.line(reports.recap(chat.agent), "dim")


@command("/new", "Start a new conversation")
def _new(chat: Chat, _: str) -> None:
    chat.agent.reset()
    chat.view.line("A new conversation.", "dim")


@command("/exit", "Leave, as Ctrl-D does")
def _exit(chat: Chat, _: str) -> None:
    raise Leave


def _pick_run(chat: Chat) -> str | None:
    """Return the id of the run that the user picks from a list, if they pick one."""
    others = [run for run in chat.agent.list_runs() if run.id != chat.agent.run_id]
    runs = others[:_RUNS_TO_PICK_FROM]
    if not runs:
        raise UsageError("There is no other run in this folder.")
    for number, run in enumerate(runs, 1):
        row = f"{number:>3}  {ago(run.modified):<12} {run.describe()['title']}"
        chat.view.line(row[: chat.view.width - 1])
    answer = chat.ask("? Which run? Give its number, or n for none.\n").strip()
    if answer.isdecimal() and 1 <= int(answer) <= len(runs):
        return runs[int(answer) - 1].id
    return None


def _rule_named(name: str, agent: Agent) -> Rule | str:
    """Return the rule with this number in the list, or else the text without any quotes around it."""
    if not name:
        raise UsageError("Use: /permissions remove NUMBER, or /permissions remove RULE")
    if not name.isdecimal():
        is_quoted = name[0] == name[-1] and name[0] in "'\""
        return name[1:-1] if is_quoted else name
    rules = agent.list_rules()
    if not 1 <= int(name) <= len(rules):
        raise UsageError(f"There is no rule {name}. /permissions lists them.")
    return rules[int(name) - 1]


def _words_of(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments)
    except ValueError as error:
        raise UsageError(f"{error}.") from error


def _one_of[Choice: str](given: str, *choices: Choice) -> Choice:
    for choice in choices:
        if choice == given:
            return choice
    raise UsageError(f"Choose one of {', '.join(choices)}, not {one_line(given, 40)!r}.")
