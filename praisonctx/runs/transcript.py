"""A conversation as text."""

from collections.abc import Iterable, Iterator

from praisonctx.messages import AssistantMessage, Message, ToolMessage
from praisonctx.runs.entries import End, Entry, ModelReply, Prompt
from praisonctx.text import one_line

_CALL_WIDTH = 70


def messages_in(entries: Iterable[Entry]) -> Iterator[Message]:
    for entry in entries:
        if message := entry.message():
            yield message


def transcript(messages: Iterable[Message], fenced: bool = False) -> Iterator[str]:
    """Yield Markdown that holds every text word for word. `fenced` puts calls and results in code blocks."""

    def block(text: str) -> str:
        return _fenced(text) if fenced else text

    for message in messages:
        if isinstance(message, AssistantMessage):
            if message.text:
                yield f"## Assistant\n\n{message.text}\n\n"
            for call in message.calls:
                arguments = "\n".join(f"{name}: {value}" for name, value in call.arguments.items())
                yield f"### Call to {call.name}\n\n{block(arguments)}\n\n"
            continue
        if isinstance(message, ToolMessage):
            yield f"### Result of {message.tool_name}\n\n{block(message.text)}\n\n"
        else:
            yield f"## User\n\n{message.text}\n\n"
        for image in message.images:
            yield f"Image: {image.path}\n\n"


def summary_lines(entries: Iterable[Entry]) -> Iterator[str]:
    """Yield the prompts and answers whole, a line for each call, and how each prompt ended if it failed."""
    for entry in entries:
        if isinstance(entry, Prompt):
            yield f"\n> {entry.text}"
        elif isinstance(entry, ModelReply):
            if entry.text:
                yield entry.text.strip()
            for call in entry.calls:
                arguments = " ".join(map(str, call.arguments.values()))
                yield f"  {call.name} {one_line(arguments, _CALL_WIDTH)}"
        elif isinstance(entry, End) and entry.status != "done":
            yield f"({entry.status})"


def _fenced(text: str) -> str:
    fence = "```"
    while fence in text:
        fence += "`"
    body = text.removesuffix("\n")
    return f"{fence}\n{body}\n{fence}"
