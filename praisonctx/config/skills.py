"""Skills: folders with a SKILL.md that says how to do one kind of task."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from praisonctx.config.files import folders_from_root, read_for_model, read_or_warn, stays_within
from praisonctx.paths import PROJECT_DIR, config_dir
from praisonctx.text import one_line

_PROJECT_FOLDERS = (".claude/skills", ".agents/skills", f"{PROJECT_DIR}/skills")
_LONGEST_DESCRIPTION = 300
_FRONT_MATTER = r"(?s)\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)"
# A value may follow YAML's `>` or `|`, and go on over indented lines.
_FIELD = r"(?m)^(name|description):[ \t]*[>|]?[-+]?(.*(?:\n[ \t]+.*)*)"


class Skill(NamedTuple):
    """One skill. `path` is its SKILL.md."""

    name: str
    description: str
    path: Path

    def instructions(self) -> str:
        return re.sub(_FRONT_MATTER, "", read_for_model(self.path)).strip()


def find_skills(workspace: Path, warn: Callable[[str], None] = lambda message: None) -> dict[str, Skill]:
    """Return the user's and the project's skills by name. Of two with one name, the nearer to the workspace wins.

    One that cannot be read is left out, with a warning.
    """
    paths = _skill_files(config_dir() / "skills") + _skill_files(Path.home() / ".agents/skills")
    folders = folders_from_root(workspace)
    for folder in folders:
        for name in _PROJECT_FOLDERS:
            paths += [path for path in _skill_files(folder / name) if stays_within(path, folders[0])]
    skills = {}
    for path in paths:
        if (text := read_or_warn(path, warn)) is not None:
            skill = _parse_skill(path, text)
            skills[skill.name] = skill
    return skills


def _skill_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/SKILL.md")) if os.path.isdir(folder) else []


def _parse_skill(path: Path, text: str) -> Skill:
    # People's descriptions hold colons and quotes that YAML would refuse, so the two fields are read as text.
    header = re.match(_FRONT_MATTER, text)
    fields = dict(re.findall(_FIELD, header[1])) if header else {}
    name = fields.get("name", "").strip(" \t\"'") or path.parent.name
    description = one_line(fields.get("description", ""), _LONGEST_DESCRIPTION).strip("\"'")
    return Skill(re.sub(r"[^\w.-]+", "-", name), description, path)
