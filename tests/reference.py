"""What follows from the code: tables in the docs, completions/ and the type stub. `python -m tests.reference` rewrites them."""

import re
from pathlib import Path

from praisonctx.cli.chat.slash import help_rows
from praisonctx.cli.completions import script
from praisonctx.cli.registry import build
from praisonctx.config.settings import SETTINGS, Settings
from praisonctx.models.routing import DEFAULT_MODELS
from praisonctx.workspace.undo.names import REBUILDABLE

ROOT = Path(__file__).parents[1]
COMPLETIONS = {"bash": "praisonai.bash", "zsh": "_praisonai", "fish": "praisonai.fish"}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def code(value):
    return "" if value in (None, "", [], {}) else f"`{str(value).lower() if isinstance(value, bool) else value}`"


def tables():
    options = [item for item in build("run").commands["run"].params if item.opts[0].startswith("-")]
    settings = [
        (
            code(name),
            code(getattr(Settings(), name)),
            code(about.variable),
            "yes" if about.needs_trust else "",
            about.about,
        )
        for name, about in SETTINGS.items()
    ]
    return {
        "options": table(
            ["Option", "Meaning"],
            [
                (code(f"{', '.join(item.opts + item.secondary_opts)} {item.metavar or ''}".strip()), item.help)
                for item in options
            ],
        ),
        "slash": table(["Command", "Does"], [(code(name), about) for name, about in help_rows().items()]),
        "settings": table(["Key", "Default", "Variable", "Needs trust", "Meaning"], settings),
        "rebuildable": ", ".join(map(code, sorted(REBUILDABLE))) + ".\n",
        "models": table(["Key", "Model"], [map(code, pair) for pair in DEFAULT_MODELS.items()]),
    }


def generated():
    """Each file, with the content that it should have."""
    filled = tables()
    files = {ROOT / "completions" / name: script(build(), shell) for shell, name in COMPLETIONS.items()}
    for page in (ROOT / "docs").glob("*.md"):
        files[page] = re.sub(
            r"(?s)(<!-- (?!end)(\w+) -->\n).*?(?=<!-- end -->)",
            lambda found: f"{found[1]}{filled[found[2]]}\n",
            page.read_text(),
        )
    return files


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content)
