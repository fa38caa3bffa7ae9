"""The model's window: what is in it, and how room is made. Every public name can be imported from here too."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    package = import_module("praisonctx")
    if name not in package.__all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(package, name)
