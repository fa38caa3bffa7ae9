"""The docs' examples run, their links lead somewhere, and their tables are current."""

import re
import subprocess
import sys
import tomllib

import pytest

from praisonctx import Agent
from praisonctx.paths import config_dir
from tests.helpers import write
from tests.reference import ROOT, generated

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    found = {
        f"{page.stem}-{at}": text
        for page in PAGES
        for at, text in enumerate(re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text()))
    }
    return pytest.mark.parametrize("example", found.values(), ids=found)


@examples("python")
def test_a_python_example_runs(model, example):
    model.always("Fine.")
    done = subprocess.run([sys.executable, "-c", example], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@examples("console")
def test_a_console_example_prints_what_it_shows(example):
    commands = "\n".join(re.findall(r"(?m)^\$ (.*)", example))
    assert subprocess.run(["bash", "-ec", commands], capture_output=True, text=True).stdout == re.sub(
        r"(?m)^\$ .*\n", "", example
    )


@examples("toml")
def test_a_settings_example_is_taken(example):
    write({"config.toml": example}, config_dir())
    assert tomllib.loads(example).items() <= vars(Agent().settings).items()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target if target else page).read_text())
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_what_follows_from_the_code_is_current():
    assert [path.name for path, content in generated().items() if path.read_text() != content] == []
