"""Entries as JSON and back. This is the one place that reads a line of a log.

A library would check the types for us, but the quickest takes a sixth of our start-up time to import.
"""

import json
from collections.abc import Callable
from dataclasses import Field, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from praisonctx.messages import Image, Json, Usage
from praisonctx.runs.entries import Entry

Reader = Callable[[Any], Any]  # returns a JSON value as one type, or raises `TypeError` or `ValueError`

_ENTRY_TYPES: dict[str, Any] = {kind.type: kind for kind in Entry.__subclasses__()}


def encode_entry(entry: Entry) -> str:
    """Return the entry as one line of JSON, without its newline."""
    return json.dumps({"type": entry.type, **_fields_of(entry)}, ensure_ascii=False, default=_fields_of)


def starts_entry_of(line: bytes, kind: type[Entry]) -> bool:
    """Return whether a line that we wrote holds an entry of this kind, without decoding it."""
    return line.startswith(b'{"type": "%s"' % kind.type.encode())


def decode_entry(line: str, number: int) -> Entry | None:
    """Return the entry on line `number`, or None if its type is unknown. A damaged line raises `ValueError`."""
    try:
        record = json.loads(line)
        kind = _ENTRY_TYPES.get(record["type"])
        if kind is None:
            return None
        if "id" not in record:  # format 1 has no ids, and a line never moves
            record["id"] = f"line-{number}"
        entry: Entry = _reader(kind)(record)
    except (TypeError, KeyError, RecursionError) as error:
        raise ValueError(f"line {number} is not an entry") from error
    return entry


def _fields_of(value: Any) -> Json:
    """Return the fields of an entry, or of a dataclass within one, apart from those that are at their default."""
    if isinstance(value, Usage):
        return vars(value)
    return {item.name: getattr(value, item.name) for item in fields(value) if not _is_default(value, item)}


def _is_default(owner: Any, item: Field[Any]) -> bool:
    default = {} if item.default_factory is dict else item.default
    return bool(getattr(owner, item.name) == default)


@cache
def _reader(hint: Any) -> Reader:
    """Return the reader for a field's annotation."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is object:
        return lambda value: value
    if hint is bool:
        return bool
    if hint is float:
        return _union_reader([_exact_reader(float), _exact_reader(int)])
    if hint == Json:
        return _exact_reader(dict)
    if hint is Image:
        read_pair = _reader(tuple[str, str])
        return lambda value: Image(*read_pair(value))
    if is_dataclass(hint) or is_typeddict(hint):
        return _object_reader(hint)
    if origin in (Union, UnionType):
        return _union_reader([_reader(member) for member in arguments])
    if origin is Literal:
        return _choice_reader(arguments)
    if origin in (list, tuple, dict):
        return _container_reader(origin, arguments)
    return _exact_reader(hint)


def _exact_reader(kind: type) -> Reader:
    def read(value: Any) -> Any:
        if type(value) is not kind:
            raise TypeError(f"expected {kind.__name__}")
        return value

    return read


def _choice_reader(choices: tuple[Any, ...]) -> Reader:
    def read(value: Any) -> Any:
        if value not in choices:
            raise TypeError(f"expected one of {choices}")
        return value

    return read


def _union_reader(readers: list[Reader]) -> Reader:
    def read(value: Any) -> Any:
        for reader in readers[:-1]:
            try:
                return reader(value)
            except TypeError:
                continue
        return readers[-1](value)

    return read


def _object_reader(kind: Any) -> Reader:
    """Return a reader that builds `kind` from the fields that it has, and skips any others."""
    hints = get_type_hints(kind)
    hints.pop("type", None)
    readers = {name: _reader(hint) for name, hint in hints.items()}
    required_keys: frozenset[str] = getattr(kind, "__required_keys__", frozenset())  # a dataclass checks this itself

    def read(value: Any) -> Any:
        if type(value) is not dict or not required_keys <= value.keys():
            raise TypeError(f"expected the fields of {kind.__name__}")
        known = {}
        for name, item in value.items():
            if type(item) is hints.get(name):  # the usual case, and far quicker than a call
                known[name] = item
            elif name in readers:
                known[name] = readers[name](item)
        return kind(**known)

    return read


def _container_reader(origin: type, arguments: tuple[Any, ...]) -> Reader:
    read_list, read_dict = _exact_reader(list), _exact_reader(dict)
    readers = [_reader(argument) for argument in arguments if argument is not Ellipsis]
    if origin is dict:
        return lambda value: {key: readers[1](item) for key, item in read_dict(value).items()}
    if len(readers) == 1:
        return lambda value: origin(map(readers[0], read_list(value)))
    return lambda value: tuple(read(item) for read, item in zip(readers, read_list(value), strict=True))
