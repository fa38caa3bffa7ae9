"""Showing the model the part of a file that it probably meant, after an edit found no match."""

import re
from collections import Counter
lazy from difflib import get_close_matches

_MOST_LINES_SEARCHED = 50_000
_COMPARED_WIDTH = 200  # characters of each line
_LONGEST_TRIVIAL_LINE = 3  # characters; a line such as "});" says nothing about the place
_MOST_FUZZY_CANDIDATES = 200
_LEAST_SIMILARITY = 0.4
_SHORT_FILE = 1500  # characters; a shorter one is shown whole when nothing in it is near
_MOST_LINES_SHOWN = 30
_SHOWN_WIDTH = 300


def nearest(text: str, old: str) -> str:
    """Return a message that quotes the lines of `text` that are most like `old`."""
    lines = text.split("\n")
    old_lines = _comparable(old.split("\n"))
    file_lines = _comparable(lines[:_MOST_LINES_SEARCHED])
    start = _start_by_equal_lines(old_lines, file_lines)
    if start is None:
        start = _start_by_similar_line(old_lines, file_lines)
    if start is None:
        if len(text) < _SHORT_FILE:
            return f"The file holds:\n{text}"
        return "Nothing like it is there. Read the file again."
    start = max(start, 0)
    end = start + min(len(old_lines), _MOST_LINES_SHOWN)
    shown = "\n".join(line[:_SHOWN_WIDTH].rstrip("\r") for line in lines[start:end])
    return f"The nearest text is at line {start + 1}; copy it exactly:\n{shown}"


def _comparable(lines: list[str]) -> list[str]:
    return [line.strip()[:_COMPARED_WIDTH] for line in lines]


def _start_by_equal_lines(old_lines: list[str], file_lines: list[str]) -> int | None:
    """Return the index at which `old` would have to start for the most of its lines to equal the file's."""
    index_in_old = {line: at for at, line in enumerate(old_lines) if len(line) > _LONGEST_TRIVIAL_LINE}
    votes = Counter(at - index_in_old[line] for at, line in enumerate(file_lines) if line in index_in_old)
    if not votes:
        return None
    return max(votes, key=lambda start: votes[start])


def _start_by_similar_line(old_lines: list[str], file_lines: list[str]) -> int | None:
    """Return the index at which `old` would have to start for its longest line to meet the most similar one."""
    longest = max(old_lines, key=len)
    words = set(re.findall(r"\w+", longest))

    def shared_words(line: str) -> int:
        return len(words.intersection(re.findall(r"\w+", line)))

    # difflib is slow, so it sees only the lines that share the most words.
    candidates = sorted(set(file_lines), key=shared_words, reverse=True)[:_MOST_FUZZY_CANDIDATES]
    similar = get_close_matches(longest, candidates, n=1, cutoff=_LEAST_SIMILARITY)
    if not similar:
        return None
    return file_lines.index(similar[0]) - old_lines.index(longest)
