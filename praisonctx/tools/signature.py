"""A function's parameters as a JSON schema, and a model's arguments checked against them."""

import inspect
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

lazy from pydantic import PydanticUserError, TypeAdapter, ValidationError

from praisonctx.errors import ToolError, UsageError
from praisonctx.messages import Json

_SCALARS: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}
_SECTION_HEADING = re.compile(r"\n\s*(?:Args|Arguments|Parameters|Returns|Raises):\s*\n")
_PARAMETER_LINE = r"^\s*(\w+)(?: \(.*?\))?: (.+)$"  # "name: description" or "name (type): description"


class Signature:
    """Describes a function to the model, and calls it with the model's arguments.

    Everyday types are handled here. Pydantic, which is slow to import, takes the rest.
    """

    def __init__(self, function: Callable[..., Any], injected: type) -> None:
        """Read the function's parameters. We fill in those of type `injected`, and the model never sees them."""
        definition = _definition_of(function)
        try:
            hints = get_type_hints(definition, include_extras=True)
        except NameError as error:
            raise UsageError(f"Cannot read the annotations of the tool {definition.__name__}: {error}.") from error
        self.summary, self._descriptions = _parse_docstring(inspect.getdoc(definition) or "")
        self._injected = [name for name, hint in hints.items() if hint is injected]
        declared = list(inspect.signature(function).parameters.values())
        set_by_partial = getattr(function, "keywords", ())
        parameters = _open_parameters(declared, filled=[*self._injected, *set_by_partial])
        self._function = function
        self._positional = [parameter for parameter in declared if parameter.kind is parameter.POSITIONAL_ONLY]
        self._hints = {parameter.name: hints.get(parameter.name, Any) for parameter in parameters}
        self._required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]

    @cached_property
    def schema(self) -> Json:
        """Return the JSON schema of the parameters that the model fills in."""
        definitions: Json = {}
        properties = {name: _schema(hint, definitions) for name, hint in self._hints.items()}
        for name, description in self._descriptions.items():
            if name in properties:
                properties[name]["description"] = description
        schema: Json = {"type": "object", "properties": properties}
        if self._required:
            schema["required"] = self._required
        if definitions:
            schema["$defs"] = definitions
        return schema

    def call(self, arguments: Json, injected: object) -> Any:
        """Call the function with the model's arguments, and with `injected` for each parameter that we fill in."""
        keywords = self._bind(arguments) | dict.fromkeys(self._injected, injected)
        positional = [keywords.pop(parameter.name, parameter.default) for parameter in self._positional]
        return self._function(*positional, **keywords)

    def _bind(self, arguments: Json) -> Json:
        """Return the arguments with the names and the types that the function expects."""
        arguments = {self._intended_name(name, arguments): value for name, value in arguments.items()}
        self._check_names(arguments)
        bound = {}
        for name, value in arguments.items():
            if value is None and name not in self._required:  # models send null for what they mean to leave out
                continue
            bound[name] = _convert(name, value, self._hints[name])
        return bound

    def _intended_name(self, name: str, arguments: Json) -> str:
        """Return the parameter that `name` stands for. Models borrow from other tools: `file_path` for `path`."""
        if name in self._hints:
            return name
        candidates = [word for word in name.split("_") if word in self._required and word not in arguments]
        return candidates[0] if len(candidates) == 1 else name

    def _check_names(self, arguments: Json) -> None:
        missing = [name for name in self._required if name not in arguments]
        if missing:
            raise ToolError(f"Missing argument: {', '.join(missing)}. This tool takes: {self._usage()}.")
        for name in arguments:
            if name not in self._hints:
                raise ToolError(f"Unknown argument: {name}. This tool takes: {self._usage()}.")

    def _usage(self) -> str:
        if not self._hints:
            return "no arguments"
        return ", ".join(name if name in self._required else f"[{name}]" for name in self._hints)


def _definition_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function that has the annotations and the docstring, given also a partial or a callable object."""
    unwrapped: Callable[..., Any] = getattr(function, "func", function)
    if inspect.isroutine(unwrapped):
        return unwrapped
    return type(unwrapped).__call__


def _parse_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """Return the summary as one line, and each parameter's description by its name."""
    summary, *sections = _SECTION_HEADING.split(docstring)
    descriptions = dict(re.findall(_PARAMETER_LINE, "\n".join(sections), re.MULTILINE))
    return " ".join(summary.split()), descriptions


def _open_parameters(declared: list[inspect.Parameter], filled: list[str]) -> list[inspect.Parameter]:
    """Return the parameters that are left for the model, given the names of those that we or a partial fill in."""
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [parameter for parameter in declared if parameter.kind not in variadic and parameter.name not in filled]


def _schema(hint: Any, definitions: Json) -> Json:
    """Return the JSON schema of a type, and put any schemas that it refers to in `definitions`."""
    hint = _without_none(hint)
    origin = get_origin(hint)
    arguments = get_args(hint)
    if hint is Any:
        return {}
    if origin is Annotated and isinstance(arguments[1], str):
        return {**_schema(arguments[0], definitions), "description": arguments[1]}
    if origin is Annotated and isinstance(arguments[1], dict):  # a ready-made schema
        return arguments[1]
    if origin is Literal and type(arguments[0]) in _SCALARS:
        return {"type": _SCALARS[type(arguments[0])], "enum": list(arguments)}
    if origin is list and arguments:
        return {"type": "array", "items": _schema(arguments[0], definitions)}
    if origin is None and hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    is_dict = dict in (hint, origin)
    takes_any_values = arguments[1:] in ((), (Any,))  # as a bare `dict` and `dict[str, Any]` do
    if is_dict and takes_any_values:
        return {"type": "object"}
    schema = _adapter(hint).json_schema()
    definitions.update(schema.pop("$defs", {}))
    return schema


def _convert(name: str, value: Any, hint: Any) -> Any:
    """Return an argument as the type that its parameter has, or raise ToolError."""
    if get_origin(hint) is Annotated and isinstance(get_args(hint)[1], str | dict):
        hint = get_args(hint)[0]
    expected = _without_none(hint)
    if _already_is(value, expected):
        return value
    if type(value) is int and expected in (float, str):
        return expected(value)
    return _convert_with_pydantic(name, value, hint)


def _already_is(value: Any, expected: Any) -> bool:
    """Return whether `value` has the expected type, as far as that shows without looking inside it."""
    if expected is Any or type(value) is expected:
        return True
    if type(value) is list:
        return bool(expected == list[Any])
    if type(value) is dict:
        return bool(expected == dict[str, Any])
    return False


def _convert_with_pydantic(name: str, value: Any, hint: Any) -> Any:
    adapter = _adapter(hint)
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        if isinstance(value, str):  # small models send a list or an object as JSON text
            with suppress(ValidationError):
                return adapter.validate_json(value)
        problem = error.errors()[0]
        place = ".".join(str(step) for step in (name, *problem["loc"]))
        got = json.dumps(problem["input"], default=str)[:80]
        raise ToolError(f"Bad argument {place}: {problem['msg']}; got {got}.") from error


def _without_none(hint: Any) -> Any:
    """Return `X` for `X | None`, and any other type as it is."""
    if get_origin(hint) in (Union, UnionType):
        others = [member for member in get_args(hint) if member is not NoneType]
        if len(others) == 1:
            return others[0]
    return hint


def _adapter(hint: Any) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(hint)
    except PydanticUserError as error:
        raise UsageError(f"A tool cannot take a parameter of type {hint!r}: {error.message}") from error
