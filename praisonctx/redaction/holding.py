"""How much of a stream can be redacted now, and how much must wait for what follows."""

import re

from praisonctx.redaction.spans import AHEAD

_KEY_LINE = rb"[A-Za-z0-9+/]{40}"  # a footer further on could show it to be part of a private key
_LONGEST_KEY_LINE = 240
_VALUE_LINE = rb"""(?i)(?:\S+[:-]\d+[:-]|\s*\d+)?\W*(?:parameter)?value["']?[ \t]*[:=>]"""  # whose name may follow


def safe_limit(data: bytes, written: int) -> int:
    """Return the place before which every secret can be found without more input."""
    recent = max(len(data) - AHEAD, 0)
    limit = data.rfind(b"\n", recent) + 1
    if not limit:  # we go on in long steps, so that small pieces of a huge line are not scanned over and over
        return recent if recent - written >= AHEAD else written
    # The last line of a key is short, and a name may come two lines after its value, so one line may lie between.
    end, is_last = limit, True
    while end > max(recent, written):
        start = max(data.rfind(b"\n", recent, end - 1) + 1, recent)
        line = data[start:end]
        if _awaits_more(line):
            limit = start
        elif not is_last or b"-----END" in line:
            break
        end, is_last = start, False
    return limit


def _awaits_more(line: bytes) -> bool:
    base64 = re.search(_KEY_LINE, line[-_LONGEST_KEY_LINE:])
    is_hash_or_path = base64 and (base64[0].islower() or base64[0].isupper())
    return bool((base64 and not is_hash_or_path) or re.match(_VALUE_LINE, line))
