"""Completion of slash commands, their arguments and `@paths`."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from praisonctx import Agent, PraisonError, one_line
from praisonctx.cli.chat.slash import SLASH_COMMANDS, Suggestion, skill_rows
from praisonctx.cli.render.output import printable

_MOST_SUGGESTIONS = 200
_CHARACTERS_LOOKED_AT = 500  # before the cursor, so that a long paste does not slow typing
_DESCRIPTION_WIDTH = 60


class PromptCompleter(Completer):
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        *before, word = re.split(r"\s+", document.current_line_before_cursor[-_CHARACTERS_LOOKED_AT:])
        with suppress(OSError, PraisonError):
            suggestions = self._suggestions(before, word)
            longer = ((text, about) for text, about in suggestions if text.startswith(word) and text != word)
            for text, about in islice(longer, _MOST_SUGGESTIONS):
                yield Completion(text, -len(word), printable(text), one_line(printable(about), _DESCRIPTION_WIDTH))

    def _suggestions(self, before: list[str], word: str) -> Iterable[Suggestion]:
        if word.startswith("@"):
            return self._paths(word[1:])
        if not before and word.startswith("/"):
            commands = {name: command.about for name, command in SLASH_COMMANDS.items()}
            return (commands | skill_rows(self._agent)).items()
        if before and before[0] in SLASH_COMMANDS:
            return SLASH_COMMANDS[before[0]].suggest(self._agent, before[1:])
        return ()

    def _paths(self, typed: str) -> Iterator[Suggestion]:
        folder, start = os.path.split(typed)
        entries = os.scandir(self._agent.workspace / os.path.expanduser(folder))
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.name.startswith(".") and not start.startswith("."):
                continue
            path = os.path.join(folder, entry.name).replace(" ", "\\ ")
            yield (f"@{path}/" if entry.is_dir() else f"@{path}"), ""
