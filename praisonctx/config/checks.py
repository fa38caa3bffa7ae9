"""Checks of a setting's value. Each returns the value in its proper type, or raises `ValueError` with what it wants."""

import os
from collections.abc import Callable
from typing import Any

Check = Callable[[Any], Any]

_ON = ("true", "1", "yes", "on")
_OFF = ("false", "0", "no", "off")
_LARGEST_NUMBER = 1e15


def text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not str(value).strip() or "\0" in str(value):
        raise ValueError("text")
    return str(value).strip()


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in _ON + _OFF:
        raise ValueError("true or false")
    return word in _ON


def whole_number(at_least: int) -> Check:
    return _number(int, "a whole number", at_least)


def number(at_least: float) -> Check:
    return _number(float, "a number", at_least)


def one_of(*choices: str) -> Check:
    def check(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return str(value)

    return check


def texts(value: Any) -> list[str]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple | set) or not all(isinstance(item, str) for item in items):
        raise ValueError("a list of texts")
    return list(items)


def paths(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple | set) else [value]
    try:
        return [text(item) for item in items]
    except ValueError:
        raise ValueError("a list of paths") from None


def token_counts(value: Any) -> dict[str, int]:
    if not isinstance(value, dict) or not all(type(tokens) is int and tokens > 0 for tokens in value.values()):
        raise ValueError("a table of tool names and token counts")
    return dict(value)


def _number(kind: type[float], noun: str, at_least: float) -> Check:
    wanted = f"{noun} of at least {at_least:g}"

    def check(value: Any) -> float:
        try:
            parsed = kind(str(value))
        except ValueError:
            raise ValueError(wanted) from None
        if not at_least <= parsed < _LARGEST_NUMBER:
            raise ValueError(wanted)
        return parsed

    return check
