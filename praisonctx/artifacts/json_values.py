"""Python values as JSON that line tools can work on."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

lazy from pydantic_core import to_jsonable_python

from praisonctx.errors import ArtifactError

_SPREAD_DEPTH = 3  # a value within this many objects stays on one line
_LARGE_OBJECT_KEYS = 100
_ITEMS_A_PIECE = 1000


def _to_jsonable(value: Any) -> Any:
    """Return a stand-in for a value that the json module cannot write, such as a date or a dataclass."""
    return to_jsonable_python(value, fallback=str, bytes_mode="base64")


_encode = json.JSONEncoder(ensure_ascii=False, default=_to_jsonable).encode


def json_pieces(value: Any) -> Iterator[str]:
    """Yield a value as JSON, with a line for each key of the outer objects and each item of their lists."""
    try:
        yield from _pieces(value, 0)
    except (TypeError, ValueError, RecursionError) as error:
        raise ArtifactError(f"This value cannot be written as JSON: {error}.") from error


def _pieces(value: Any, depth: int) -> Iterable[str]:
    if isinstance(value, list | tuple) and len(value) > 1:
        return _list_pieces(value)
    if isinstance(value, dict) and value:
        return _object_pieces(value, depth)
    return [_encode(value)]


def _list_pieces(items: Sequence[Any]) -> Iterator[str]:
    separator = "[\n"
    for at in range(0, len(items), _ITEMS_A_PIECE):
        batch = items[at : at + _ITEMS_A_PIECE]
        yield separator + ",\n".join(map(_encode, batch))
        separator = ",\n"
    yield "\n]"


def _object_pieces(mapping: dict[Any, Any], depth: int) -> Iterator[str]:
    # The values of a large object are records, like the items of a list, and take one line each.
    spreads_values = len(mapping) < _LARGE_OBJECT_KEYS and depth + 1 < _SPREAD_DEPTH
    separator = "{\n"
    for key, value in mapping.items():
        yield separator + _encode_key(key)
        if spreads_values:
            yield from _pieces(value, depth + 1)
        else:
            yield _encode(value)
        separator = ",\n"
    yield "\n}"


def _encode_key(key: Any) -> str:
    """Return `"key": `. Encoding it within an object turns a key such as 1 or None into a string."""
    return _encode({key: 0}).removeprefix("{").removesuffix("0}")
