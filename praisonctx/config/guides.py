"""What a user or a project has written down for agents: AGENTS.md files and skills."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from praisonctx import prompts
from praisonctx.config.files import folders_from_root, read_text
from praisonctx.paths import PROJECT_DIR, config_dir
from praisonctx.text import one_line

_LONGEST_INLINE = 32_000  # characters; a longer file is named, for the model to read
_SKILL_FOLDERS = (".claude/skills", ".agents/skills", f"{PROJECT_DIR}/skills")
_FRONT_MATTER = r"(?s)\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)"


class Skill(NamedTuple):
    name: str
    description: str
    path: Path

    def instructions(self) -> str:
        return re.sub(_FRONT_MATTER, "", read_text(self.path, errors="replace")).strip()


def project_instructions(workspace: Path) -> str:
    folders = folders_from_root(workspace)
    parts = []
    for folder in (config_dir(), *folders):
        path = next((folder / name for name in ("AGENTS.md", "CLAUDE.md") if os.path.isfile(folder / name)), None)
        if (
            path
            and (folder not in folders or _stays_within(path, folders[0]))
            and (text := read_text(path, "replace").strip())
        ):
            parts.append(f"From {path}:\n{text}" if len(text) <= _LONGEST_INLINE else f"Read {path} before you start.")
    if skills := find_skills(workspace):
        listed = (f"- {skill.name} ({_shown(skill.path, workspace)}): {skill.description}" for skill in skills.values())
        parts.append(prompts.SKILLS.format(skills="\n".join(listed)))
    return "\n\n".join(parts)


def find_skills(workspace: Path) -> dict[str, Skill]:
    """Of two with one name, the nearer to the workspace wins."""
    folders = folders_from_root(workspace)
    paths = _skill_files(config_dir() / "skills") + _skill_files(Path.home() / ".agents/skills")
    own = (path for folder in folders for name in _SKILL_FOLDERS for path in _skill_files(folder / name))
    paths += [path for path in own if _stays_within(path, folders[0])]
    return {skill.name: skill for skill in map(_read_skill, paths)}


def _skill_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/SKILL.md")) if os.path.isdir(folder) else []


def _read_skill(path: Path) -> Skill:
    """People's descriptions hold colons and quotes that YAML would refuse, so the two fields are read as text."""
    header = re.match(_FRONT_MATTER, read_text(path, errors="replace"))
    fields = dict(
        re.findall(r"(?m)^(name|description):[ \t]*[>|]?[-+]?(.*(?:\n[ \t]+.*)*)", header[1] if header else "")
    )
    name = re.sub(r"[^\w.-]+", "-", fields.get("name", "").strip(" \t\"'") or path.parent.name)
    return Skill(name, one_line(fields.get("description", ""), 300).strip("\"'"), path)


def _stays_within(path: Path, root: Path) -> bool:
    """A cloned repository must not have us send the file that one of its links points to."""
    return path.resolve().is_relative_to(root)


def _shown(path: Path, workspace: Path) -> Path:
    return path.relative_to(workspace) if path.is_relative_to(workspace) else path
