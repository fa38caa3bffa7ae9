"""The headings of a document, or the definitions of a source file, with line numbers."""

import os
import re
from itertools import islice
from typing import NamedTuple

from praisonctx.artifacts.lines import Lines
from praisonctx.text import byte_size, decode, one_line

_SCANNED = 32 * 2**20
_MOST_ENTRIES = 20_000
_SOURCE_SUFFIXES = frozenset(
    ".py .pyi .js .jsx .mjs .ts .tsx .go .rs .java .kt .c .h .cc .cpp .hpp .cs .rb .php .swift .sh .lua .ex".split()
)
_HEADING = rb"(?m)^(?:\xef\xbb\xbf)?(?: {0,3}(```|~~~)|(#{1,6})[ \t]+\S|[^\s#>|-][^\n]{0,120}\n(?:={3,}|-{3,})\r?$)"
_DEFINITION = (
    rb"(?m)^([ \t]{0,8})(?>(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected"
    rb"|static|abstract|final|async|local) )*)"
    rb"(?:(?:def|defp|defmodule|class|function|func|fn|fun|impl|trait|struct|enum|interface|module|namespace)[ <]\S"
    rb"|type \w+ (?:struct|interface|=)|const \w+ = (?:async )?(?:\(|function)"
    rb"|(?!if|for|while|switch|else|return|catch|do\b)"
    rb"\w[\w<>\[\]*&:, ]{0,80}\([^;\n]{0,200}\)[\w :<>\[\],]{0,60}\s?\{\r?$)"
)


class Entry(NamedTuple):
    line: int
    depth: int
    text: str


def entries(file: Lines, name: str) -> list[Entry]:
    """Nothing, unless the name or the start of the file shows it to be a document or source."""
    suffix = os.path.splitext(name)[1].lower()
    start = file.read(0, 32 * 1024)
    if suffix in (".md", ".markdown", ".rst"):
        return _scan(file, _HEADING)
    if suffix in _SOURCE_SUFFIXES:
        return _scan(file, _DEFINITION)
    if suffix == ".log" or (b"\n#" not in start and not re.search(rb"\n\s*(?:def|fn|func|function|class|pub) ", start)):
        return []
    if len(re.findall(_DEFINITION, start)) * 80 > max(start.count(b"\n"), 200):
        return _scan(file, _DEFINITION)
    # Comments start with # too, but do not stand alone between empty lines.
    headings = re.findall(rb"(?:^|\n\r?\n)#{1,6} \S.*(?=\n\r?\n)|\n#{2,6} [A-Z]", start)
    return _scan(file, _HEADING) if len(headings) >= 2 else []


def render(found: list[Entry], room: int) -> str:
    """Deep entries give way first; if the top ones are still too many, they are thinned evenly."""
    kept = found
    while True:
        text = "\n".join(f"{entry.line}: {entry.text}" for entry in kept)
        if len(kept) < len(found):
            text += f"\n[{len(kept):,} of {len(found):,} entries]"
        if byte_size(text) <= room or len(kept) <= 1:
            return text
        deepest = max(entry.depth for entry in kept)
        shallower = [entry for entry in kept if entry.depth < deepest]
        fitting = max(int(len(kept) * room / byte_size(text) * 0.95), 1)
        kept = shallower if len(shallower) > fitting / 8 else [kept[n * len(kept) // fitting] for n in range(fitting)]


def _scan(file: Lines, pattern: bytes) -> list[Entry]:
    found: list[Entry] = []
    fenced = False
    for offset, data, length in file.blocks(0, min(file.size, _SCANNED)):
        number, counted = file.number_at(offset), 0
        for match in islice(re.compile(pattern).finditer(data, 0, length), _MOST_ENTRIES - len(found)):
            number, counted = number + data.count(b"\n", counted, match.start()), match.start()
            line = decode(data[counted : counted + 300].partition(b"\n")[0]).lstrip("\ufeff")
            if pattern is _DEFINITION:
                found.append(Entry(number, len(match[1]), "  " * bool(match[1]) + one_line(line, 100)))
            elif match[1]:
                fenced = not fenced
            elif not fenced:
                found.append(Entry(number, len(match[2] or b"#"), one_line(line, 100)))
    return found
