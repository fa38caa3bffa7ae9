"""Python values as JSON that line tools can work on."""

import json
from collections.abc import Iterator
from typing import Any

from praisonctx.errors import ArtifactError

_SPREAD_DEPTH = 3


def _plain(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, fallback=str, bytes_mode="base64")


_encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode


def json_pieces(value: Any) -> Iterator[str]:
    """JSON with each key of the outer objects, and each item of their lists, on a line of its own."""
    try:
        yield from _pieces(value, 0)
    except (TypeError, ValueError, RecursionError) as error:
        raise ArtifactError(f"This value cannot be written as JSON: {error}.") from error


def _pieces(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, list | tuple) and len(value) > 1:
        for at in range(0, len(value), 1000):
            yield ("[\n" if at == 0 else ",\n") + ",\n".join(map(_encode, value[at : at + 1000]))
        yield "\n]"
    elif isinstance(value, dict) and value and depth < _SPREAD_DEPTH:
        # The values of a large object are records, like the items of a list.
        inner = depth + 1 if len(value) < 100 else _SPREAD_DEPTH
        for at, (key, item) in enumerate(value.items()):
            yield ("{\n" if at == 0 else ",\n") + _encode({key: 0})[1:-2]
            yield from _pieces(item, inner) if inner < _SPREAD_DEPTH else [_encode(item)]
        yield "\n}"
    else:
        yield _encode(value)
