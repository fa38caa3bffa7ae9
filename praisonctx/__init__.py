"""A coding agent that keeps every byte of tool output on disk and shows the model the part that matters."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from praisonctx.public import *  # noqa: F403
else:

    def __getattr__(name):
        """The public names are loaded on first use, so that the command starts quickly."""
        if name == "__all__" or not (name.startswith("_") or find_spec(f"praisonctx.{name}")):
            public = import_module("praisonctx.public")
            if hasattr(public, name):
                return getattr(public, name)
        raise AttributeError(f"module 'praisonctx' has no attribute {name!r}")

    def __dir__():
        return import_module("praisonctx.public").__all__
