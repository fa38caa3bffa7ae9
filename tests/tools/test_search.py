"""file_search: what it covers, and how it shows what it finds."""

import os
import re

import pytest

from praisonctx import Agent, coding_tools
from tests.helpers import fake_key, git, repository, use, write

SHOP = {
    "app.py": "from shop import total\n\n\ndef main():\n    print(total([]))\n",
    "shop.py": "class Cart:\n    def show(self):\n        x = 1\n        return total(self)\n\n\ndef total(items):\n    return 0\n",
    "a_test.py": "assert total([]) == 0\n",
}


def files_found(agent, **arguments):
    return sorted(use(agent, "file_search", **arguments).splitlines()[1:])


def test_matches_are_grouped_under_their_definitions_and_a_definition_comes_first(agent):
    repository(SHOP)
    assert use(agent, "file_search", pattern="total").splitlines() == [
        "5 matching lines",
        "shop.py",
        "[total 7-8]",
        "7:def total(items):",
        "[Cart.show 2-4]",
        "4:return total(self)",
        "app.py",
        "1:from shop import total",
        "[main 4-5]",
        "5:print(total([]))",
        "a_test.py",
        "1:assert total([]) == 0",
    ]


def test_context_shows_each_line_once_and_redacted(agent):
    write({"a.txt": f"1\nhit\n  {fake_key()}\nhit\n5\n6\n7\nhit"})
    found = re.sub(r"\[REDACTED.*\]", "X", use(agent, "file_search", pattern="hit", context=1))
    assert found == "3 matching lines\na.txt\n1-1\n2:hit\n3-  X\n4:hit\n5-5\n7-7\n8:hit"


def test_files_only_and_ignore_case(agent):
    write(SHOP)
    assert use(agent, "file_search", pattern="cart") == "0 matching lines"
    assert use(agent, "file_search", pattern="cart", ignore_case=True, files_only=True) == "1 file\nshop.py\n"


@pytest.mark.parametrize("make", [write, repository], ids=["folder", "repository"])
def test_it_respects_gitignore_unless_pointed_at_the_ignored(agent, make):
    make({".gitignore": "out/\n", "src/a.py": "x = 1\nneedle(2)\n", "src/b.ts": "needle\n", "out/c.py": "needle\n"})
    write({"new é.py": "needle\n"})
    assert use(agent, "file_search", pattern=r"needle\(\d") == "1 matching line\nsrc/a.py\n2:needle(2)"
    assert use(agent, "file_search", pattern="needle").startswith("3 matching")
    assert use(agent, "file_search", pattern="needle", path="src", glob="*.{ts,tsx}").endswith("\nsrc/b.ts\n1:needle")
    assert files_found(agent, glob="*.py") == ["new é.py", "src/a.py"]
    assert use(agent, "file_search", pattern="needle", path="out").endswith("out/c.py\n1:needle")


def test_it_enters_nested_repositories_and_lists_only_what_exists(agent, project):
    repository({"gone.py": "", "windows.txt": "last\r\n"})
    repository({"empty.py": ""}, project / "nested")
    os.remove("gone.py")
    assert use(agent, "file_search", glob="*.py") == "1 file\nnested/empty.py\n"
    assert use(agent, "file_search", pattern="last$").endswith("windows.txt\n1:last")


def test_a_tracked_file_is_searched_though_gitignore_matches_it(agent, project):
    for root in (project, project / "nested"):
        repository({".gitignore": "*.gen\nlib/\n", "a.gen": "needle", "b.gen": "needle", "lib/c.py": "needle"}, root)
        git("add", "-f", "a.gen", "lib", cwd=root)
    assert files_found(agent, pattern="needle", files_only=True) == [
        "a.gen",
        "lib/c.py",
        "nested/a.gen",
        "nested/lib/c.py",
    ]
    assert files_found(agent, glob="*.py", path="nested") == ["nested/lib/c.py"]


@pytest.mark.parametrize("make", [write, repository], ids=["folder", "repository"])
def test_linked_folders_are_searched_but_hidden_and_denied_places_are_not(model, project, home, make):
    write({"a.py": "needle", "b.txt": "needle", "no.py": "needle"}, project.parent / "library")
    write({".ssh/notes.py": "needle"}, home)
    for link, target in {"lib": "../library", "keys": home / ".ssh", "up": "..", "same": "src"}.items():
        os.symlink(target, link)
    make({"src/c.py": "needle"})
    with Agent(tools=coding_tools(), deny=["read:lib/no.py"]) as agent:
        assert files_found(agent, pattern="needle", files_only=True) == ["lib/a.py", "lib/b.txt", "src/c.py"]
        assert files_found(agent, glob="*.py") == ["lib/a.py", "src/c.py"]
        assert files_found(agent, glob="same/*.py") == ["src/c.py"]
        assert "lib/a.py\n1:needle" in use(agent, "file_search", pattern="needle")


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("app/[id]/*.tsx", ["app/[id]/page.tsx"]),
        ("[ab].py", ["a.py", "src/b.py"]),
        ("!*.py", ["app/[id]/page.tsx", "src/c.md"]),
        ("*.py !src", ["a.py"]),
        ("*.md, *.tsx", ["app/[id]/page.tsx", "src/c.md"]),
        ("{root}/src/*.py", ["src/b.py"]),
        ("{root}/*.py", ["a.py"]),
        ("{root}/**/*.py", ["a.py", "src/b.py"]),
        ("/src/*.md", ["src/c.md"]),
        ("src/*.md app/*/*.tsx", ["app/[id]/page.tsx", "src/c.md"]),
        ("*.{py} !{root}/src", ["a.py"]),
        ("src/", ["src/b.py", "src/c.md"]),
    ],
)
def test_globs(agent, project, glob, expected):
    repository(dict.fromkeys(["a.py", "src/b.py", "src/c.md", "app/[id]/page.tsx"], "x"))
    assert files_found(agent, glob=glob.replace("{root}", str(project))) == expected


@pytest.mark.parametrize("pattern", ["foo(bar", "foo(bar[0])", "bar[0", r"nothing\|foo", "open(|foo("])
def test_a_pattern_that_plainly_means_some_text_finds_it(agent, pattern):
    write({"a.txt": "foo(bar[0])\n"})
    assert use(agent, "file_search", pattern=pattern) == "1 matching line\na.txt\n1:foo(bar[0])"


def test_of_many_matches_each_file_gets_a_share_and_all_are_stored(agent):
    write({"a.txt": "needle\n" * 20_000, "z.txt": "x" * 5000 + " needle " + "y" * 5000})
    found = use(agent, "file_search", pattern="needle")
    artifact = re.match(r"20,001 matching lines, all in artifact (\w+)\na.txt\n1:needle\n", found)[1]
    assert len(found) < 6000 and "x needle y" in found and re.search(r"\[More in a.txt \(19\d+\)\]$", found)
    assert agent.context_manager.store.load(artifact).count("needle") == 20_001
