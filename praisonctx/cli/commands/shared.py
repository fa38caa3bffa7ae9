"""What several commands need."""

import os
from typing import Annotated, BinaryIO

import typer

from praisonctx import UsageError
from praisonctx.cli.render.output import complain
lazy from praisonctx import Project

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
OutputFile = Annotated[str | None, typer.Option("-o", "--output", metavar="FILE", help="In place of stdout.")]


def project_here() -> Project:
    """Return the project in the current folder, after showing any warnings about its settings."""
    project = Project()
    for warning in project.settings.warnings:
        complain(warning, "warning")
    return project


def open_output(path: str) -> BinaryIO:
    try:
        return open(os.path.expanduser(path), "wb")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
