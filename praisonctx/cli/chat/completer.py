"""Completion of slash commands, `@paths`, artifact ids and models."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import get_args

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from praisonctx.agent.agent import Agent
from praisonctx.cli.chat.slash import HELP
from praisonctx.config.guides import find_skills
from praisonctx.config.options import PermissionMode, Stage
from praisonctx.errors import PraisonError
from praisonctx.models import catalog
from praisonctx.runs.catalog import list_runs
from praisonctx.text import one_line, printable

_CHOICES = {
    "/context": ("config", "stats", "budget", "history", "compact", "dump"),
    "/artifacts": ("list", "add", "show", "head", "tail", "grep", "chunk", "toc", "search", "export", "rm"),
    "/autonomy": ("on", "off"),
    "/stage": ("auto", *Stage),
    "/permissions": get_args(PermissionMode),
    "/undo": ("redo",),
}
_MOST = 200


class PromptCompleter(Completer):
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        *before, word = re.split(r"\s+", document.current_line_before_cursor[-500:])
        with suppress(OSError, PraisonError):
            fitting = (
                option for option in self._options(before, word) if option[0].startswith(word) and option[0] != word
            )
            for text, about in islice(fitting, _MOST):
                yield Completion(text, -len(word), printable(text), one_line(printable(about), 60))

    def _options(self, before: list[str], word: str) -> Iterable[tuple[str, str]]:
        agent = self._agent
        if word.startswith("@"):
            return self._paths(word[1:])
        if not before and word.startswith("/"):
            skills = {f"/{skill.name}": skill.description for skill in find_skills(agent.workspace).values()}
            return [(name, about) for name, about in (HELP | skills | HELP).items() if " " not in name]
        if before == ["/model"]:
            return ((name, "") for name in ("local", *catalog.chat_models()))
        if before == ["/resume"]:
            return (
                (run.id, run.describe()["title"]) for run in list_runs(agent.settings.store, agent.workspace)[:_MOST]
            )
        if len(before) == 2 and before[0] == "/artifacts":
            store = agent.session.store
            return [*((ref.id, ref.summary) for ref in store.list_artifacts()), *((name, "") for name in store.live)]
        return ((choice, "") for choice in _CHOICES.get(" ".join(before), ()))

    def _paths(self, start: str) -> Iterator[tuple[str, str]]:
        folder, name = os.path.split(start)
        for entry in sorted(
            os.scandir(self._agent.workspace / os.path.expanduser(folder)), key=lambda entry: entry.name
        ):
            if name.startswith(".") or not entry.name.startswith("."):
                yield "@" + os.path.join(folder, entry.name).replace(" ", "\\ ") + "/" * entry.is_dir(), ""
