"""What we say to the model, kept as Markdown beside this file."""

from pathlib import Path


def prompt(name: str, /, **values: object) -> str:
    return (Path(__file__).parent / f"{name}.md").read_text("utf-8").strip().format(**values)
