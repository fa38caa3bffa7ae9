"""What the user and the project have written down for agents, as the model gets it."""

import os
from collections.abc import Callable
from pathlib import Path

from praisonctx import prompts
from praisonctx.config.files import folders_from_root, read_or_warn, stays_within
from praisonctx.config.skills import Skill, find_skills
from praisonctx.paths import config_dir

_NAMES = ("AGENTS.md", "CLAUDE.md")  # in each folder, the first that exists is read
_LONGEST_INLINE = 32_000  # characters; a longer file is named, for the model to read


def project_instructions(workspace: Path, warn: Callable[[str], None] = lambda message: None) -> str:
    """Return the text of the instruction files, then the list of skills. A file that cannot be read gets a warning."""
    parts = []
    for path in _instruction_files(workspace):
        text = (read_or_warn(path, warn) or "").strip()
        if len(text) > _LONGEST_INLINE:
            parts.append(prompts.LONG_PROJECT_FILE.format(path=path))
        elif text:
            parts.append(prompts.PROJECT_FILE.format(path=path, text=text))
    if skills := find_skills(workspace, warn):
        rows = [_skill_row(skill, workspace) for skill in skills.values()]
        parts.append(prompts.SKILLS.format(skills="\n".join(rows)))
    return "\n\n".join(parts)


def _instruction_files(workspace: Path) -> list[Path]:
    """Return the user's file, then the project's from its root down."""
    paths = []
    if users := _file_in(config_dir()):
        paths.append(users)
    folders = folders_from_root(workspace)
    for folder in folders:
        path = _file_in(folder)
        if path and stays_within(path, folders[0]):
            paths.append(path)
    return paths


def _file_in(folder: Path) -> Path | None:
    for name in _NAMES:
        if os.path.isfile(folder / name):
            return folder / name
    return None


def _skill_row(skill: Skill, workspace: Path) -> str:
    path = skill.path.relative_to(workspace) if skill.path.is_relative_to(workspace) else skill.path
    return f"- {skill.name} ({path}): {skill.description}"
