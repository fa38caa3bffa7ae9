"""A function's parameters as a JSON schema, and a model's arguments checked against them."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from praisonctx.errors import ToolError, UsageError
from praisonctx.messages import Json

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_SCALARS: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}
_SECTION = re.compile(r"\n\s*(?:Args|Arguments|Parameters|Returns|Raises):\s*\n")


class Signature:
    """Everyday types are handled here. Pydantic, which is slow to import, takes the rest."""

    def __init__(self, function: Callable[..., Any], injected: type) -> None:
        inner = getattr(function, "func", function)
        inner = inner if inspect.isroutine(inner) else type(inner).__call__
        try:
            hints = get_type_hints(inner, include_extras=True)
        except NameError as error:
            raise UsageError(f"Cannot read the annotations of the tool {inner.__name__}: {error}.") from error
        self.summary, *sections = _SECTION.split(inspect.getdoc(inner) or "")
        self.summary = " ".join(self.summary.split())
        self._notes = dict(re.findall(r"^\s*(\w+)(?: \(.*?\))?: (.+)$", "\n".join(sections), re.MULTILINE))
        self.injected = [name for name, hint in hints.items() if hint is injected]
        parameters = [
            parameter
            for parameter in inspect.signature(function).parameters.values()
            if parameter.name not in (*self.injected, *getattr(function, "keywords", ()))
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        self._function = function
        self._positional = [item for item in parameters if item.kind is item.POSITIONAL_ONLY]
        self._hints = {parameter.name: hints.get(parameter.name, Any) for parameter in parameters}
        self._required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]

    @cached_property
    def schema(self) -> Json:
        definitions: Json = {}
        schema = _object(self._hints, self._required, definitions)
        for name in self._notes.keys() & self._hints.keys():
            schema["properties"][name]["description"] = self._notes[name]
        return {**schema, "$defs": definitions} if definitions else schema

    def call(self, arguments: Json, injected: object) -> Any:
        named = self._bind(arguments)
        first = [named.pop(parameter.name, parameter.default) for parameter in self._positional]
        return self._function(*first, **dict.fromkeys(self.injected, injected), **named)

    def _bind(self, arguments: Json) -> Json:
        """The arguments as the function expects them. Models send null for what they mean to leave out."""
        arguments = {self._meant(name, arguments): value for name, value in arguments.items()}
        unknown = [name for name in arguments if name not in self._hints]
        missing = [name for name in self._required if name not in arguments]
        if unknown or missing:
            problem = f"Missing argument: {', '.join(missing)}" if missing else f"Unknown argument: {unknown[0]}"
            usage = ", ".join(name if name in self._required else f"[{name}]" for name in self._hints)
            raise ToolError(f"{problem}. This tool takes: {usage or 'no arguments'}.")
        return {
            name: _convert(name, value, self._hints[name])
            for name, value in arguments.items()
            if value is not None or name in self._required
        }

    def _meant(self, name: str, given: Json) -> str:
        """Models bring names from other tools, such as `file_path` for `path`."""
        near = [word for word in name.split("_") if word in self._required and word not in given]
        return near[0] if name not in self._hints and len(near) == 1 else name


def _object(hints: Json, required: list[str], definitions: Json) -> Json:
    properties = {name: _schema(hint, definitions) for name, hint in hints.items()}
    return {"type": "object", "properties": properties, **({"required": required} if required else {})}


def _schema(hint: Any, definitions: Json) -> Json:
    hint = _without_none(hint)
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return {}
    if origin is Annotated and isinstance(arguments[1], str):
        return {**_schema(arguments[0], definitions), "description": arguments[1]}
    if origin is Annotated and isinstance(arguments[1], dict):
        return arguments[1]
    if origin is Literal and type(arguments[0]) in _SCALARS:
        return {"type": _SCALARS[type(arguments[0])], "enum": list(arguments)}
    if origin is list and arguments:
        return {"type": "array", "items": _schema(arguments[0], definitions)}
    if origin is None and hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if dict in (hint, origin) and arguments[1:] in ((), (Any,)):
        return {"type": "object"}
    schema = _adapter(hint).json_schema()
    definitions.update(schema.pop("$defs", {}))
    return schema


def _convert(name: str, value: Any, hint: Any) -> Any:
    if get_origin(hint) is Annotated and isinstance(get_args(hint)[1], str | dict):
        hint = get_args(hint)[0]
    plain = _without_none(hint)
    if plain is Any or type(value) is plain or (type(value), plain) in ((list, list[Any]), (dict, dict[str, Any])):
        return value
    if type(value) is int and plain in (float, str):
        return plain(value)
    from pydantic import ValidationError

    try:
        return _adapter(hint).validate_python(value)
    except ValidationError as error:
        if isinstance(value, str):  # small models send a list or an object as JSON text
            with suppress(ValidationError):
                return _adapter(hint).validate_json(value)
        first = error.errors()[0]
        place = ".".join(map(str, (name, *first["loc"])))
        got = json.dumps(first["input"], default=str)[:80]
        raise ToolError(f"Bad argument {place}: {first['msg']}; got {got}.") from error


def _without_none(hint: Any) -> Any:
    if get_origin(hint) in (Union, UnionType):
        others = [member for member in get_args(hint) if member is not NoneType]
        if len(others) == 1:
            return others[0]
    return hint


def _adapter(hint: Any) -> TypeAdapter[Any]:
    from pydantic import PydanticUserError, TypeAdapter

    try:
        return TypeAdapter(hint)
    except PydanticUserError as error:
        raise UsageError(f"A tool cannot take a parameter of type {hint!r}: {error.message}") from error
