"""What the model would otherwise spend its first steps on: the branch, the layout and the test command."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from praisonctx.cancel import in_background
from praisonctx.text import byte_size, clip, decode, one_line
from praisonctx.workspace.git import in_repository, listing_of, status_of
from praisonctx.workspace.git_folders import content_of
from praisonctx.workspace.permissions import Action
from praisonctx.workspace.undo.names import REBUILDABLE
from praisonctx.workspace.workspace import Workspace

MOST_BYTES = 1200
_ROOM_FOR_CHANGES = 300
_ROOM_FOR_LAYOUT = 500
_LONGEST_ITEM = 80
_MOST_LISTED = 100
_MOST_NAMES_READ = 5000  # of a folder that is no repository
_SAYS_NOTHING = r"\.|(?:LICEN[CS]E|COPYING|AUTHORS|NOTICE|CODE.OF.CONDUCT|SECURITY|MANIFEST\.in|PKG-INFO)\b"

# The first row whose file exists and matches gives the command. `{manager}` and `{python}` are filled in.
_TEST_COMMANDS = (
    ("package.json", r'"test"\s*:\s*"(?!echo )', "{manager} test"),
    ("pyproject.toml", r"\[tool\.pytest", "{python}pytest"),
    ("pytest.ini", "", "{python}pytest"),
    ("setup.cfg", r"\[tool:pytest", "{python}pytest"),
    ("tox.ini", "pytest", "{python}pytest"),
    ("Makefile", r"(?m)^test *:", "make test"),
    ("justfile", r"(?m)^test\b.*:", "just test"),
    ("go.mod", "", "go test ./..."),
    ("Cargo.toml", "", "cargo test"),
    ("manage.py", "django", "{python}python manage.py test"),
    ("pyproject.toml", "pytest", "{python}pytest"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn test"),
    (".rspec", "", "bundle exec rspec"),
    ("mix.exs", "", "mix test"),
)
_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run"}
_VENV_PYTEST = ".venv/bin/pytest"
_PYTHON_RUNNERS = {_VENV_PYTEST: ".venv/bin/", "uv.lock": "uv run ", "poetry.lock": "poetry run "}


def facts_about(workspace: Workspace, redact: Callable[[str], str]) -> str:
    """Return a few lines on the workspace as it is now, in at most `MOST_BYTES`."""
    root = workspace.root
    if workspace.bounds.too_wide:
        return ""

    def may_name(name: str) -> bool:
        return not workspace.permissions.denial_of(Action("read", name.rstrip("/")))

    def listed(items: list[str], room: int) -> str:
        return _listed([one_line(redact(item), _LONGEST_ITEM) for item in items[:_MOST_LISTED]], len(items), room)

    tracked = in_background(partial(listing_of, root))
    lines = []
    if in_repository(root) and (status := status_of(root)):
        changes = listed(list(filter(may_name, status.changed)), _ROOM_FOR_CHANGES)
        branch = one_line(redact(status.branch), _LONGEST_ITEM)
        lines.append(f"Git at the start: {branch}, {f'uncommitted: {changes}' if changes else 'clean'}.")
    if command := _test_command(root, may_name):
        lines.append(f"Tests: {command}")
    if layout := _layout(tracked() or _top_of(root), may_name):
        lines.append(f"Files: {listed(layout, _ROOM_FOR_LAYOUT)}")
    return clip("\n".join(lines), MOST_BYTES)


def _listed(items: list[str], total: int, room: int) -> str:
    shown = []
    for item in items:
        room -= byte_size(item) + 1
        if room < 0:
            break
        shown.append(item)
    if total > len(shown):
        shown.append(f"and {total - len(shown):,} more")
    return " ".join(shown)


def _test_command(root: Path, may_read: Callable[[str], bool]) -> str:
    def first_present(choices: dict[str, str], default: str) -> str:
        return next((choice for name, choice in choices.items() if (root / name).exists()), default)

    is_activated = shutil.which("pytest") == str(root / _VENV_PYTEST)
    python = "" if is_activated else first_present(_PYTHON_RUNNERS, "")
    for name, pattern, command in _TEST_COMMANDS:
        if (root / name).is_file() and may_read(name) and re.search(pattern, decode(content_of(str(root / name)))):
            return command.format(manager=first_present(_MANAGERS, "npm"), python=python)
    return ""


def _top_of(root: Path) -> list[str]:
    names = []
    with suppress(OSError), os.scandir(root) as entries:
        for _, entry in zip(range(_MOST_NAMES_READ), entries, strict=False):
            if entry.name not in REBUILDABLE:
                names.append(f"{entry.name}/" if entry.is_dir() else entry.name)
    return sorted(names)


def _layout(paths: list[str], may_name: Callable[[str], bool]) -> list[str]:
    """Return the top folders, each with its number of files, then the top files. `src/app/` counts as one folder."""
    below: dict[str, list[str]] = defaultdict(list)
    files: list[str] = []
    for path in paths:
        top, slash, _ = path.partition("/")
        (below[top] if slash else files).append(path)
    folders = []
    for top, inside in below.items():
        if not re.match(_SAYS_NOTHING, top) and may_name(top):
            shared = os.path.commonpath([os.path.dirname(path) for path in (min(inside), max(inside))])
            name = shared if may_name(shared) else top
            folders.append(f"{name}/" if inside[0].endswith("/") else f"{name}/({len(inside)})")
    return folders + [name for name in files[:_MOST_NAMES_READ] if not re.match(_SAYS_NOTHING, name) and may_name(name)]
