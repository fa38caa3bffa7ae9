"""The note that stands in for archived turns. Code writes it, so it needs no model and invents nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from praisonctx import prompts
from praisonctx.messages import AssistantMessage, Message, PlanStep, UserMessage
from praisonctx.runs.entries import Compaction, Prompt
from praisonctx.text import byte_size, clip, one_line, plural

_STEP_MARKS = {"done": "x", "in_progress": ">", "pending": " "}
_TITLE_WIDTH = 140
_QUOTE_WIDTH = 50
_TOOLS_IN_TITLE = 3


class _Snapshot(NamedTuple):
    """Things as they stood at the latest compaction. The note must not change until the next, or the cache is lost."""

    prompt_count: int
    changed_count: int
    plan: list[PlanStep]


class Handover:
    """Collects what must outlive a compaction: the user's words, the plan and the changed files."""

    def __init__(self) -> None:
        self.chapters: list[Compaction] = []
        self.prompts: list[Prompt] = []
        self.plan: list[PlanStep] = []
        self.changed: dict[str, None] = {}  # a set that keeps its order
        self.keep = ""
        self._message_numbers: list[int] = []  # of each of the prompts
        self._snapshot = _Snapshot(0, 0, [])

    def add_prompt(self, prompt: Prompt, message_number: int) -> None:
        self.prompts.append(prompt)
        self._message_numbers.append(message_number)

    def add_chapter(self, chapter: Compaction) -> None:
        self.chapters.append(chapter)
        self.keep = chapter.keep or self.keep
        self._snapshot = _Snapshot(len(self.prompts), len(self.changed), self.plan)

    def request(self) -> list[Prompt]:
        """Return the latest prompt, with what the user user_prompts while it ran."""
        return self.prompts[_start_of_request(self.prompts) :]

    def request_text(self) -> str:
        return "\n".join(prompt.text for prompt in self.request())

    def note(self) -> str:
        """Return the note. The current request and what to keep are whole; each other section has a cap."""
        latest, snapshot = self.chapters[-1], self._snapshot
        cap = latest.room // 4  # bytes, for most sections and for any one prompt
        cap_on_earlier_words = latest.room // 2
        cap_on_files = latest.room // 8

        archived_count = sum(1 for number in self._message_numbers if number < latest.before)
        archived = self.prompts[:archived_count]
        request_start = _start_of_request(self.prompts[: snapshot.prompt_count])
        earlier = [f"- {_shortened(prompt.text, cap)}" for prompt in archived[:request_start]]
        current = [_with_extras(prompt, cap) for prompt in archived[request_start:]]

        contents = []
        for number, chapter in enumerate(self.chapters, 1):
            contents.append(f"{number}. artifact {chapter.artifact}: {chapter.title}")
        changed = list(self.changed)[: snapshot.changed_count]
        checklist = "\n".join(f"[{_STEP_MARKS[step['status']]}] {step['step']}" for step in snapshot.plan)
        sections = {
            "Chapters": _newest(contents, cap, "older chapters are named chapter-1, chapter-2 and so on"),
            "What the user said earlier": _newest(earlier, cap_on_earlier_words, "more in history"),
            "Files changed so far": _newest(changed, cap_on_files, "more in history"),
            "The plan; go on from its first open step": _shortened(checklist, cap),
            "The user asked to keep this in mind": self.keep,
            "The current request": "\n\n".join(current),
        }
        filled = [f"{title}:\n{text}" for title, text in sections.items() if text]
        return "\n\n".join([prompts.HANDOVER, *filled])


def chapter_title(messages: Sequence[Message]) -> str:
    """Describe some messages by the first thing that the user said, the tools most used, and the files touched."""
    said = [repr(one_line(message.text, _QUOTE_WIDTH)) for message in messages if isinstance(message, UserMessage)]
    calls = [call for message in messages if isinstance(message, AssistantMessage) for call in message.calls]
    tools = [f"{count} {name}" for name, count in Counter(call.name for call in calls).most_common(_TOOLS_IN_TITLE)]
    paths = dict.fromkeys(str(call.arguments["path"]) for call in calls if "path" in call.arguments)
    return one_line(", ".join([*said[:1], *tools, *paths]), _TITLE_WIDTH) or plural(len(messages), "message")


def _start_of_request(user_prompts: list[Prompt]) -> int:
    """Return the index of the latest prompt that did not just steer another."""
    for index in reversed(range(len(user_prompts))):
        if not user_prompts[index].steering:
            return index
    return 0


def _with_extras(prompt: Prompt, room_for_attachments: int) -> str:
    parts = [prompt.text, _shortened(prompt.attached, room_for_attachments), prompt.guidance]
    return "\n".join(part for part in parts if part)


def _newest(lines: list[str], room: int, where_the_rest_is: str) -> str:
    """Return the last lines that fit in `room` bytes, and at least one."""
    kept: list[str] = []
    for line in reversed(lines):
        room -= byte_size(line) + 1
        if room < 0 and kept:
            kept.append(f"({where_the_rest_is})")
            break
        kept.append(line)
    return "\n".join(reversed(kept))


def _shortened(text: str, room: int) -> str:
    if byte_size(text) <= room:
        return text
    start = clip(text, room * 2 // 3)
    end = clip(text[::-1], room // 3)[::-1]
    return f"{start} [... whole in history ...] {end}"
