"""The definitions of a source file, or the sections of a document: finding, naming and listing them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

lazy from ast_grep_py import SgNode

from praisonctx.source.languages import LARGEST_PARSED, Language, language_of
from praisonctx.text import byte_size, one_line

_NAME_FIELDS = ("name", "declarator", "left", "key", "property")
_LONGEST_NAME = 60
_SEPARATOR = r"\.|::|#(?=\w)(?<=\w#)"  # between a class and its member
_BELONGS_TO_NEXT = r"\s*(?:@|#|//|/\*|\*|--)"  # a decorator, an attribute or a comment


class Definition(NamedTuple):
    """`owners` names the definitions around it, outermost first. Lines count from 1."""

    name: str
    owners: tuple[str, ...]
    first: int
    last: int
    start: int  # `first`, or the line of its first decorator

    @property
    def full_name(self) -> str:
        return ".".join((*self.owners, self.name))

    @property
    def short_name(self) -> str:
        return ".".join((*self.owners[-1:], self.name))


def definitions_in(name: str, text: str) -> Sequence[Definition]:
    """Return the definitions of the file with this name and content, in order, or none if we cannot parse it."""
    language = language_of(name)
    if language is None or not language.kinds or len(text) > LARGEST_PARSED:
        return ()
    return _parsed(name, text)


@lru_cache(maxsize=32)
def _parsed(file_name: str, text: str) -> Sequence[Definition]:
    language = language_of(file_name)
    assert language
    found = []
    around: list[tuple[int, str]] = []  # the end and the name of each definition that is still open
    for node in language.parse(text).find_all(**language.definition):
        span = node.range()
        while around and around[-1][0] <= span.start.index:
            around.pop()
        if name := one_line(_name_of(node, language), _LONGEST_NAME):
            last = span.end.line + 1 if span.end.column else span.end.line
            owners = tuple(owner for _, owner in around)
            found.append(Definition(name, owners, span.start.line + 1, last, _start(node)))
            around.append((span.end.index, name))
    return found


def named(definitions: Sequence[Definition], symbol: str) -> list[Definition]:
    """Return the definitions that a name such as `parse` or `Parser.parse` means, but none that lies in another."""
    wanted = _parts(re.sub(r"^(?:async |def |class |func |function |fn )+|\(\)$", "", symbol.strip()))
    found: list[Definition] = []
    for definition in definitions:
        is_in_previous = bool(found) and definition.last <= found[-1].last
        if _parts(definition.full_name)[-len(wanted) :] == wanted and not is_in_previous:
            found.append(definition)
    return found


def enclosing(definitions: Sequence[Definition], line: int) -> Definition | None:
    """Return the innermost definition that holds a line."""
    return next((each for each in reversed(definitions) if each.start <= line <= each.last), None)


def start_with_comments(definition: Definition, lines: list[str]) -> int:
    """Return the number of its first line, counting the comments and decorators right above it."""
    first = definition.start
    while first > 1 and re.match(_BELONGS_TO_NEXT, lines[first - 2]):
        first -= 1
    return first


def outline(definitions: Sequence[Definition], room: int) -> str:
    """Return each name after its line's number, in `room` bytes. The deepest go first if they do not all fit."""
    depths = sorted({len(each.owners) for each in definitions} or {0}, reverse=True)
    for depth in depths:
        kept = [each for each in definitions if len(each.owners) <= depth]
        text = _listed(kept, depths[-1])
        if byte_size(text) <= room:
            break
    while byte_size(text) > room and len(kept) > 1:
        kept = kept[::2]
        text = _listed(kept, depths[-1])
    if len(kept) < len(definitions):
        text += f"\n({len(kept):,} of {len(definitions):,} definitions)"
    return text


def _listed(definitions: Sequence[Definition], top: int) -> str:
    """Return a row for each definition at the depth `top`, with those inside it after a colon."""
    rows: list[list[str]] = []
    for each in definitions:
        if len(each.owners) == top or not rows:
            rows.append([])
        rows[-1].append(f"{each.first} {each.name}")
    return "\n".join(f"{owner}: {', '.join(members)}" if members else owner for owner, *members in rows)


def _parts(name: str) -> list[str]:
    return [part for part in re.split(_SEPARATOR, name) if part != "prototype"]


def _start(node: SgNode) -> int:
    while (above := node.prev()) and above.kind() in ("decorator", "attribute_item"):
        node = above
    return node.range().start.line + 1


def _name_of(node: SgNode, language: Language) -> str:
    match node.kind():
        case "section":
            heading = node.text().partition("\n")[0]
            return heading.strip("# \r") if heading.startswith("#") else ""
        case "call_expression":  # a test, or a group of them
            arguments = node.field("arguments")
            title = arguments.child(1) if arguments else None
            return title.text().strip("\"'`") if title and "string" in title.kind() else ""
        case "impl_item":
            return _first_word(node.field("type"))
        case "method_declaration" if language.name == "go":
            receiver = node.field("receiver")
            owner = _first_word(receiver.find(kind="type_identifier") if receiver else None)
            return f"{owner}.{_first_word(node.field('name'))}"
    return _declared_name(node)


def _declared_name(node: SgNode) -> str:
    for field in _NAME_FIELDS:
        if inner := node.field(field):
            is_wrapped = inner.kind().endswith("_declarator")  # as C wraps a name in pointers and parameters
            return _declared_name(inner) if is_wrapped else inner.text().strip("\"'").removeprefix("this.")
    for child in node.named_children():
        if child.kind().endswith("_declarator"):
            return _declared_name(child)
        if child.kind().endswith("identifier"):
            return child.text()
    return ""


def _first_word(node: SgNode | None) -> str:
    word = re.search(r"\w+", node.text()) if node else None
    return word[0] if word else ""
