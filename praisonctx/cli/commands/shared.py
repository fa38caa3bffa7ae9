"""What several commands need."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

from typer import Option

from praisonctx.cli.render.output import complain
from praisonctx.errors import UsageError

if TYPE_CHECKING:
    from praisonctx.config.settings import Settings

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def settings_here() -> "Settings":
    from praisonctx.config.settings import load_settings

    settings = load_settings(Path.cwd())
    for warning in settings.warnings:
        complain(warning, "warning")
    return settings


def open_output(path: str, source: str = "") -> BinaryIO:
    try:
        if source and os.path.exists(path) and os.path.samefile(path, source):
            raise UsageError(f"{path} is the artifact itself.")
        return open(os.path.expanduser(path), "wb")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
