"""The docs' examples run, their links lead somewhere, and their tables are current."""

import re
import subprocess
import sys
import tomllib

import pytest

import praisonctx
from praisonctx import Agent
from praisonctx.paths import config_dir
from tests.helpers import write
from tests.reference import ROOT, generated
from tests.scripted import call

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    found = {
        f"{page.stem}-{at}": text
        for page in PAGES
        for at, text in enumerate(re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text()))
    }
    return pytest.mark.parametrize("example", found.values(), ids=found)


# For each prompt in an example, the calls that the model makes, and a part of what each must give.
CALLS = {
    "Do we have any M8 bolts?": [(call("stock", item="M8"), "12")],
    "Look up 'artifact'": [(call("lookup", word="a"), '{"word": "a"}'), (call("publish", title="t"), "read-only")],
    "Tidy the build folder": [
        (call("shell", command="rm -r build"), "not wanted"),
        (call("shell", command="ls"), "auth.py"),
    ],
    "Find where sessions expire": [(call("file_search", pattern="expire"), "auth.py\n1:")],
    "Review auth.py": [(call("file_read", path="auth.py"), "expire = 60")],
    "Hello": [(call("artifact_grep", artifact="history", pattern="Hello"), ":Hello")],
    "Add a changelog": [(call("file_write", path="CHANGES", content="First\n"), "Wrote CHANGES")],
}


@examples("python")
def test_a_python_example_runs_and_its_tools_work(model, example):
    write({"auth.py": "expire = 60\n"})
    due = {prompt: calls for prompt, calls in CALLS.items() if f'"{prompt}"' in example}
    assert due or not re.search(r"\btools=|coding_agent\(", example), "an example with tools needs a row in CALLS"
    results = {}

    def step(body):
        prompt = body["messages"][1]["content"].partition("\n")[0]
        results[prompt] = [message["content"] for message in body["messages"] if message["role"] == "tool"]
        return [made for made, _ in due[prompt]] if prompt in due and not results[prompt] else "Fine."

    model.always(step)
    done = subprocess.run([sys.executable, "-c", example], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    for prompt, calls in due.items():
        assert all(wanted in result for (_, wanted), result in zip(calls, results[prompt], strict=True))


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


def test_every_public_name_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in praisonctx.__all__ if not re.search(rf"\b{name}\b", manual)] == []
