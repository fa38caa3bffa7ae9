"""The headings of a document, or the definitions of a source file, with line numbers."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from praisonctx.artifacts.lines import Block, Lines
from praisonctx.text import byte_size, decode, encode, one_line

_SNIFFED_BYTES = 32 * 1024
_SCANNED_BYTES = 32 * 2**20
_MOST_ENTRIES = 20_000
_ENTRY_WIDTH = 100
_DOCUMENT_SUFFIXES = (".md", ".markdown", ".rst")
_SOURCE_SUFFIXES = frozenset(
    ".py .pyi .js .jsx .mjs .ts .tsx .go .rs .java .kt .c .h .cc .cpp .hpp .cs .rb .php .swift .sh .lua .ex".split()
)

# Without a telling name, a file is source if it has a definition for every so many lines.
_LINES_A_DEFINITION = 80
_FEWEST_LINES_ASSUMED = 200  # so that one or two definitions are not enough in a short file

_HEADING = (
    rb"(?m)^(?:\xef\xbb\xbf)?(?:"  # a line's start, with or without a byte order mark, and then one of:
    rb" {0,3}(?P<fence>```|~~~)"  # the edge of a code block, within which nothing is a heading
    rb"|(?P<hashes>#{1,6})[ \t]+\S"  # ## Title
    rb"|[^\s#>|-][^\n]{0,120}\n(?:={3,}|-{3,})\r?$"  # a title underlined with === or ---
    rb")"
)
# A comment starts with # too, but seldom stands alone between empty lines or starts with ## and a capital.
_UNMISTAKABLE_HEADING = rb"(?:^|\n\r?\n)#{1,6} \S.*(?=\n\r?\n)|\n#{2,6} [A-Z]"

_MODIFIER = rb"(?:export|default|pub(?:\(\w+\))?|public|private|protected|static|abstract|final|async|local)"
_KEYWORD_DEFINITION = (
    rb"(?:def|defp|defmodule|class|function|func|fn|fun|impl|trait|struct|enum|interface|module|namespace)[ <]\S"
)
_TYPE_DEFINITION = rb"type \w+ (?:struct|interface|=)"
_CONST_FUNCTION = rb"const \w+ = (?:async )?(?:\(|function)"
_C_STYLE_FUNCTION = (
    rb"(?!if|for|while|switch|else|return|catch|do\b)"  # statements have brackets and a brace too
    rb"\w[\w<>\[\]*&:, ]{0,80}"  # the return type and the name
    rb"\([^;\n]{0,200}\)"  # the parameters
    rb"[\w :<>\[\],]{0,60}\s?\{\r?$"  # qualifiers such as const, then the opening brace
)
_ANY_DEFINITION = b"|".join([_KEYWORD_DEFINITION, _TYPE_DEFINITION, _CONST_FUNCTION, _C_STYLE_FUNCTION])
_DEFINITION = rb"(?m)^(?P<indent>[ \t]{0,8})(?>(?:%s )*)(?:%s)" % (_MODIFIER, _ANY_DEFINITION)
_COMMON_KEYWORD = rb"\n\s*(?:def|fn|func|function|class|pub) "


class Entry(NamedTuple):
    line: int
    depth: int
    text: str


def entries(file: Lines, name: str) -> list[Entry]:
    """Return a file's outline. It is empty unless the name or the start shows the file to be a document or source."""
    suffix = os.path.splitext(name)[1].lower()
    if suffix in _DOCUMENT_SUFFIXES:
        return _headings(file)
    if suffix in _SOURCE_SUFFIXES:
        return _definitions(file)
    if suffix == ".log":
        return []

    start = file.read(0, _SNIFFED_BYTES)
    if b"\n#" not in start and not re.search(_COMMON_KEYWORD, start):
        return []
    if _looks_like_source(start):
        return _definitions(file)
    if len(re.findall(_UNMISTAKABLE_HEADING, start)) >= 2:
        return _headings(file)
    return []


def render(found: list[Entry], room: int) -> str:
    """Return the entries as numbered lines, leaving out as many as it takes to fit in `room` bytes."""
    kept = found
    while True:
        text = "\n".join(f"{entry.line}: {entry.text}" for entry in kept)
        if len(kept) < len(found):
            text += f"\n[{len(kept):,} of {len(found):,} entries]"
        size = byte_size(text)
        if size <= room or len(kept) <= 1:
            return text
        fitting = int(len(kept) * room / size * 0.95)  # a little under, as entries differ in length
        kept = _fewer(kept, max(fitting, 1))


def looks_like_a_definition(line: str) -> bool:
    return bool(re.match(_DEFINITION, encode(line)))


def _fewer(found: list[Entry], fitting: int) -> list[Entry]:
    """Return the entries without their deepest level or, if that leaves too few, `fitting` evenly spaced ones."""
    deepest = max(entry.depth for entry in found)
    shallower = [entry for entry in found if entry.depth < deepest]
    fewest_useful = fitting / 8
    if len(shallower) > fewest_useful:
        return shallower
    return [found[step * len(found) // fitting] for step in range(fitting)]


def _looks_like_source(start: bytes) -> bool:
    definitions = len(re.findall(_DEFINITION, start))
    lines = max(start.count(b"\n"), _FEWEST_LINES_ASSUMED)
    return definitions * _LINES_A_DEFINITION > lines


def _headings(file: Lines) -> list[Entry]:
    found: list[Entry] = []
    in_code_block = False
    for block in file.blocks(0, min(file.size, _SCANNED_BYTES)):
        for number, line, match in _matching_lines(file, block, _HEADING, _MOST_ENTRIES - len(found)):
            if match["fence"]:
                in_code_block = not in_code_block
            elif not in_code_block:
                depth = len(match["hashes"]) if match["hashes"] else 1
                found.append(Entry(number, depth, one_line(line, _ENTRY_WIDTH)))
    return found


def _definitions(file: Lines) -> list[Entry]:
    found: list[Entry] = []
    for block in file.blocks(0, min(file.size, _SCANNED_BYTES)):
        for number, line, match in _matching_lines(file, block, _DEFINITION, _MOST_ENTRIES - len(found)):
            depth = len(match["indent"])
            text = one_line(line, _ENTRY_WIDTH)
            found.append(Entry(number, depth, f"  {text}" if depth else text))
    return found


def _matching_lines(file: Lines, block: Block, pattern: bytes, most: int) -> Iterator[tuple[int, str, re.Match[bytes]]]:
    """Yield the line number, the line and the match, for the first `most` matches in a block."""
    offset, data, length = block
    number = file.number_at(offset)
    counted_to = 0
    for match in islice(re.compile(pattern).finditer(data, 0, length), most):
        start = match.start()
        number += data.count(b"\n", counted_to, start)
        counted_to = start
        line = data[start : start + 300].partition(b"\n")[0]
        yield number, decode(line).lstrip("\ufeff"), match
