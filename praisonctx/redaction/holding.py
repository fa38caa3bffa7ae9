"""How much of a stream can be redacted now, and how much must wait for what follows."""

import re

from praisonctx.redaction.spans import AHEAD

_KEY_LINE = rb"[A-Za-z0-9+/]{40}"  # a footer further on could show it to be part of a private key
_LONGEST_KEY_LINE = 240
_VALUE_LINE = rb"""(?i)(?:\S+[:-]\d+[:-]|\s*\d+)?\W*(?:parameter)?value["']?[ \t]*[:=>]"""  # whose name may follow


def safe_limit(data: bytes, written: int, new_from: int) -> int:
    """Return the place before which every secret can be found without more input. `new_from` is where that came."""
    recent = max(len(data) - AHEAD, 0)
    is_overdue = recent - written >= AHEAD  # we go on in long steps, so that small pieces are not scanned over and over
    limit = data.rfind(b"\n", max(recent, new_from)) + 1
    if not limit:
        return recent if is_overdue else written
    # The last line of a key is short, and a name may come two lines after its value, so one line may lie between.
    end, is_last = limit, True
    while end > max(recent, written):
        start = max(data.rfind(b"\n", recent, end - 1) + 1, recent)
        line = data[start:end]
        if _is_key_line(line):
            limit = start
            if end <= new_from and not is_overdue:  # what is held before it has been looked at already
                return written
        elif re.match(_VALUE_LINE, line):
            return start
        elif not is_last or b"-----END" in line:
            break
        end, is_last = start, False
    return limit


def _is_key_line(line: bytes) -> bool:
    base64 = re.search(_KEY_LINE, line[-_LONGEST_KEY_LINE:])
    return bool(base64 and not base64[0].islower() and not base64[0].isupper())  # and so no hash or path
