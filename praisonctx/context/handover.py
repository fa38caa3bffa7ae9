"""The note that stands in for archived turns. Code writes it, so it needs no model and invents nothing."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from praisonctx import prompts
from praisonctx.messages import Json
from praisonctx.text import byte_size, clip

_MARKS = {"done": "x", "in_progress": ">", "pending": " "}


class Chapter(NamedTuple):
    artifact: str
    title: str


class _State(NamedTuple):
    """Things as they stood at the latest compaction, since the note must not change until the next."""

    before: int = 0
    prompts: int = 0
    changed: int = 0
    plan: list[Json] | None = None
    room: int = 0


class Handover:
    def __init__(self) -> None:
        self.chapters: list[Chapter] = []
        self.plan: list[Json] = []
        self.changed: dict[str, None] = {}
        self.keep = ""
        self.prompts: list[tuple[int, Json]] = []
        self._state = _State()

    def add_prompt(self, number: int, entry: Json) -> None:
        self.prompts.append((number, entry))

    def request(self, among: int | None = None) -> list[tuple[int, Json]]:
        """The latest prompt, with what the user typed while it ran."""
        prompts = self.prompts[:among]
        start = next((at for at in range(len(prompts) - 1, -1, -1) if not prompts[at][1].get("steering")), 0)
        return prompts[start:]

    def request_text(self) -> str:
        return "\n".join(entry["text"] for _, entry in self.request())

    def close_chapter(self, chapter: Chapter, before: int, keep: str, room: int) -> None:
        self.chapters.append(chapter)
        self.keep = keep or self.keep
        self._state = _State(before, len(self.prompts), len(self.changed), self.plan, room)

    def note(self) -> str:
        """The current request and what to keep are whole. The rest shares `room` bytes, newest first."""
        before, count, changed, plan, room = self._state
        request = self.request(count)
        current = [entry for number, entry in request if number < before]
        earlier = [entry["text"] for number, entry in self.prompts[: count - len(request)] if number < before]
        contents = (f"{n}. artifact {c.artifact}: {c.title}" for n, c in reversed(list(enumerate(self.chapters, 1))))
        sections = {
            "Chapters": _newest(contents, room // 4, "older chapters are named chapter-1, chapter-2 and so on"),
            "What the user said earlier": _newest(
                (f"- {_shortened(text, room // 4)}" for text in reversed(earlier)), room // 2, "more in history"
            ),
            "Files changed so far": _newest(reversed(list(self.changed)[:changed]), room // 8, "more in history"),
            "The plan; go on from its first open step": _shortened(checklist(plan or []), room // 4),
            "The user asked to keep this in mind": self.keep,
            "The current request": "\n\n".join(
                "\n".join(
                    filter(
                        None, (entry["text"], _shortened(entry.get("attached", ""), room // 4), entry.get("guidance"))
                    )
                )
                for entry in current
            ),
        }
        return "\n\n".join([prompts.HANDOVER, *(f"{title}:\n{text}" for title, text in sections.items() if text)])


def checklist(steps: list[Json]) -> str:
    return "\n".join(f"[{_MARKS[step['status']]}] {step['step']}" for step in steps)


def _newest(lines: Iterable[str], room: int, rest: str) -> str:
    kept: list[str] = []
    for line in lines:
        room -= byte_size(line) + 1
        if room < 0 and kept:
            kept.append(f"({rest})")
            break
        kept.append(line)
    return "\n".join(reversed(kept))


def _shortened(text: str, room: int) -> str:
    if byte_size(text) <= room:
        return text
    return f"{clip(text, room * 2 // 3)} [... whole in history ...] {clip(text[::-1], room // 3)[::-1]}"
