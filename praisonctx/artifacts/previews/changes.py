"""A preview of `git diff`, `git show` or `git log`, which names every file or commit before it shows any."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from praisonctx.artifacts.lines import Lines
from praisonctx.artifacts.previews.logs import excerpt
from praisonctx.artifacts.refs import ArtifactRef
from praisonctx.text import byte_size, clip, decode, human_size, one_line, plural, strip_escapes

_GRAPH = r"(?:(?:\| )*\*[|\\/ ]*)?"  # what `--graph` draws before a commit
_LANDMARK = re.compile(
    r"\n(?:diff --(?:git|cc) (?P<paths>.*)"
    r"|(?P<hunk>@@)"
    r"|(?P<state>new(?= file mode)|deleted(?= file mode)|Binary(?= files ))"
    rf"|{_GRAPH}commit (?P<commit>[0-9a-f]{{7,64}})\b"
    rf"|{_GRAPH}(?P<short_commit>[0-9a-f]{{7,40}})[ \t|](?P<subject>\S.*))"
)
_SUBJECT = re.compile(r"\n[|\\/ ]*\n[|\\/ ]*    (.*)")
_SAME_PATH = re.compile(r'"?(?:\w/)?(.+?)"? "?(?:\w/)?\1"?')
_TWO_PATHS = re.compile(r'"?\w/(.*?)"? "?\w/(.*?)"?')
_OCTAL_BYTES = re.compile(r"(?:\\[23][0-7]{2})+")  # how git writes what is not ASCII
_COMMIT_HEADER_BYTES = 1500
_SHORT_HASH = 9
_LONGEST_SUBJECT = 100
_MARKS_ROOM = 150  # bytes, for the lines around the list and the content
_LEAST_CONTENT = 200  # bytes


@dataclass
class _Entry:
    """A commit or a file, and the line at which it starts."""

    line: int
    name: str
    is_commit: bool = False
    subject: str = ""
    state: str = ""
    has_hunks: bool = False
    added: int = 0
    removed: int = 0


class _Listing:
    """Holds as many rows as fit in a room, and counts all."""

    def __init__(self, room: int) -> None:
        self.rows: list[str] = []
        self.count = 0
        self._room = room

    @property
    def is_full(self) -> bool:
        return self._room < 0

    def add(self, row: str) -> None:
        self.count += 1
        self._room -= byte_size(row) + 1
        if not self.is_full:
            self.rows.append(row)


def preview_changes(ref: ArtifactRef, file: Lines, room: int, usual_room: int, failed: bool) -> str | None:
    """Return a list of the files and commits, and then the start of the content; or None if there are none.

    The list may take all of `room`. The content gets what the list leaves of `usual_room`.
    """
    title = f"[{human_size(file.size)}, {plural(file.count, 'line')}, stored whole as artifact {ref.id}]"
    everything = _Listing(room - len(title) - _MARKS_ROOM)
    commits = _Listing(room - len(title) - _MARKS_ROOM)
    for entry in _entries(file):
        row = "" if everything.is_full and commits.is_full else _row(entry, file)
        everything.add(row)
        if entry.is_commit:
            commits.add(row)
    if not everything.count:
        return None

    listing = commits if everything.is_full and commits.count > 1 else everything
    totals = {"commit": commits.count, "file": listing.count - commits.count}
    heading = " and ".join(plural(count, noun) for noun, count in totals.items() if count)
    rows = [title, f"{heading}, by line:", *listing.rows]
    if unlisted := listing.count - len(listing.rows):
        rows.append(f"and {unlisted:,} more")
    text = "\n".join(rows)

    content_room = min(room, usual_room) - byte_size(text) - _MARKS_ROOM
    if content_room < _LEAST_CONTENT:
        return text
    if failed:  # another command of the same line may have something to report
        return f"{text}\nSelected lines:\n{excerpt(file, content_room, failed)}"
    start = clip(decode(file.read(0, content_room)), content_room).rpartition("\n")[0]
    return f"{text}\nLines 1-{start.count('\n') + 1}:\n{strip_escapes(start)}"


def _entries(file: Lines) -> Iterator[_Entry]:
    """Yield each commit and file, once all of its lines have been counted."""
    entry = _Entry(0, "")  # stands for whatever comes before the first
    line = 0
    for landmark, text in _stretches(file):
        if landmark and (following := _entry_at(landmark, line + 1)):
            if entry.line:
                yield entry
            entry = following
        elif landmark and landmark["state"]:
            entry.state = landmark["state"].lower()
        elif landmark:
            entry.has_hunks = True
        if entry.has_hunks:  # before that, `---` and `+++` start the file's names
            entry.added += text.count("\n+")
            entry.removed += text.count("\n-")
        line += text.count("\n")
    if entry.line:
        yield entry


def _stretches(file: Lines) -> Iterator[tuple[re.Match[str] | None, str]]:
    """Yield the text in pieces, each with the landmark that starts it. A newline comes before each line."""
    newline = "\n"
    for _, data, length in file.blocks():
        block = strip_escapes(decode(data[:length]))
        text = newline + block.removesuffix("\n")
        newline = "\n" if block.endswith("\n") else ""
        landmark = None
        start = 0
        for following in _LANDMARK.finditer(text):
            yield landmark, text[start : following.start()]
            landmark = following
            start = following.start()
        yield landmark, text[start:]


def _entry_at(landmark: re.Match[str], line: int) -> _Entry | None:
    if landmark["paths"]:
        return _Entry(line, _path(landmark["paths"]))
    if commit := landmark["commit"] or landmark["short_commit"]:
        return _Entry(line, commit[:_SHORT_HASH], is_commit=True, subject=landmark["subject"] or "")
    return None


def _path(paths: str) -> str:
    """Return the path in `a/path b/path`, or both if the file was renamed."""
    paths = _OCTAL_BYTES.sub(_from_octal, paths)
    if found := _SAME_PATH.fullmatch(paths):
        return found[1]
    if found := _TWO_PATHS.fullmatch(paths):
        return f"{found[1]} -> {found[2]}"
    return paths


def _from_octal(found: re.Match[str]) -> str:
    return decode(bytes(int(digits, 8) for digits in found[0].split("\\")[1:]))


def _row(entry: _Entry, file: Lines) -> str:
    words = [f"{entry.line}:", entry.name]
    if entry.is_commit:
        words.append(one_line(entry.subject or _subject_below(entry.line, file), _LONGEST_SUBJECT))
    elif entry.added or entry.removed:  # `--word-diff` has neither
        words.append(f"+{entry.added} -{entry.removed}")
    if entry.state:
        words.append(entry.state)
    return " ".join(words)


def _subject_below(line: int, file: Lines) -> str:
    start = file.offset_of(line)
    found = _SUBJECT.search(strip_escapes(decode(file.read(start, start + _COMMIT_HEADER_BYTES))))
    return found[1] if found else ""
