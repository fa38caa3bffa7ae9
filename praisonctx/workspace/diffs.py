"""Showing a change to a file as a unified diff."""

import io
import re
lazy import difflib

from praisonctx.text import decode, shared_length

_CONTEXT = 3  # unchanged lines on each side of a change
_MOST_LINES_COMPARED = 4000  # comparing more can take quadratic time


def unified_diff(path: str, old: bytes | None, new: bytes | None) -> str:
    """Return the diff between two versions of a file. None means that the file does not exist."""
    if old == new:
        return ""
    if _is_binary(old) or _is_binary(new):
        return f"Binary file {path} changed\n"
    before = _lines_of(old)
    after = _lines_of(new)

    # Leaving out the unchanged start and end keeps a small change to a large file fast.
    skipped = max(shared_length(before, after) - _CONTEXT, 0)
    context_end = skipped + _CONTEXT
    shared_at_end = shared_length(reversed(before[context_end:]), reversed(after[context_end:]))
    skipped_at_end = max(shared_at_end - _CONTEXT, 0)
    before = before[skipped : len(before) - skipped_at_end]
    after = after[skipped : len(after) - skipped_at_end]

    old_name = "/dev/null" if old is None else f"a/{path}"
    new_name = "/dev/null" if new is None else f"b/{path}"
    rows = [f"--- {old_name}\n", f"+++ {new_name}\n"]
    for row in _hunk_rows(before, after):
        if row[0] == "@":
            row = _shift_line_numbers(row, skipped)
        rows.append(row if row.endswith("\n") else row + "\n")
    return "".join(rows)


def _is_binary(data: bytes | None) -> bool:
    return data is not None and b"\0" in data


def _lines_of(data: bytes | None) -> list[str]:
    """Return the lines as git counts them. `splitlines` would also break at a form feed."""
    return io.StringIO(decode(data or b""), newline="\n").readlines()


def _hunk_rows(before: list[str], after: list[str]) -> list[str]:
    """Return the rows of the diff that follow the two file names."""
    if min(len(before), len(after)) <= _MOST_LINES_COMPARED:
        return list(difflib.unified_diff(before, after, n=_CONTEXT))[2:]
    removed = [f"-{line}" for line in before]
    added = [f"+{line}" for line in after]
    return [f"@@ -1,{len(before)} +1,{len(after)} @@", *removed, *added]


def _shift_line_numbers(hunk_header: str, offset: int) -> str:
    """Return a header such as `@@ -1,7 +1,8 @@` with `offset` added to the number after each sign."""
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + offset), hunk_header)
