"""Reading and editing files whose structure we know: source, documents, notebooks and PDFs."""

import json
import re
from pathlib import Path

import pytest

from praisonctx import Agent, coding_tools
from tests.helpers import fake_key, use, use_all, write
from tests.scripted import call

LONG = "import os\n\n\n" + "".join(
    f"def step_{n}(value):\n" + f"    value = value * {n} + os.getpid()\n" * 8 + "    return value\n\n\n"
    for n in range(40)
)
SYMBOLS = {
    "a.py": ("Cart.add", "class Cart:\n", "    @cached(\n        1\n    )\n    def add(self):\n        pass", "\n\ndef add():\n    pass\n"),
    "a.js": ("Cart.add", "function Cart() {}\n", "// Adds.\nCart.prototype.add = function () {\n}", "\nlet x\n"),
    "a.tsx": ("View", "type A = 1\n", "export const View = () => {\n  return <a />\n}", "\nlet x\n"),
    "a.go": ("Cart.Add", "package a\n\n", "func (c *Cart) Add() {\n}", "\nfunc (b Bag) Add() {}\n"),
    "a.rs": ("Cart::add", "impl Cart {\n", "    #[inline]\n    fn add() {\n    }", "\n}\n"),
    "A.java": ("add", "class A {\n", "  void add() {\n  }", "\n}\n"),
    "a.c": ("add", "int x;\n", "static char *add(void)\n{\n}", "\n"),
    "a.rb": ("Cart#add", "class Cart\n", "  def add\n  end", "\nend\n"),
    "a.md": ("Set up, run", "# Top\n\n", "## Set up, run\ntext", "\n## Next\n"),
}  # fmt: skip


def test_a_long_file_opens_as_its_first_part_and_its_outline(agent):
    write({"long.py": LONG, "short.py": LONG[:3000]})
    opening = use(agent, "file_read", path="long.py")
    assert opening.startswith(LONG[:800]) and "\n472 step_39" in opening and len(opening) < len(LONG) / 5
    assert use(agent, "file_read", path="long.py", offset=1) == LONG
    assert use(agent, "file_read", path="short.py") == LONG[:3000]


@pytest.mark.parametrize("name", SYMBOLS)
def test_symbol_reads_one_definition(agent, name):
    symbol, before, definition, after = SYMBOLS[name]
    write({name: before + definition + after})
    first = before.count("\n") + 1
    assert (
        use(agent, "file_read", path=name, symbol=symbol)
        == f"[Lines {first}-{first + definition.count('\n')}]\n{definition}"
    )


def test_several_symbols_and_a_wrong_one(agent):
    write({"a.py": LONG, "a.txt": "x"})
    assert re.findall(r"def (\w+)", use(agent, "file_read", path="a.py", symbol="step_3, step_12")) == [
        "step_3",
        "step_12",
    ]
    assert re.match(r"Error: .*Similar: step_39.*\n4 step_0\n", use(agent, "file_read", path="a.py", symbol="step39"))
    assert "No definitions" in use(agent, "file_read", path="a.txt", symbol="x")


def test_a_second_read_costs_a_line_while_the_text_is_unchanged_and_in_the_window(agent):
    write({"a.txt": LONG[:4000], "b.txt": LONG[:4000]})
    read = call("file_read", path="a.txt")
    first, second, part, other = use_all(
        agent, read, read, call("file_read", path="a.txt", offset=10, limit=50), call("file_read", path="b.txt")
    )
    assert (
        first == other == LONG[:4000] and second == part == "[This text of a.txt is unchanged since you read it above.]"
    )
    write({"a.txt": LONG[:3000]})
    assert use_all(agent, read) == [LONG[:3000]]
    agent.context_manager.compact()
    assert use_all(agent, read) == [LONG[:3000]]


def test_a_read_stays_in_the_window_while_a_recent_one_points_to_it(model):
    write({f"{n}.txt": f"file {n} " * 900 for n in range(60)})
    reads = [call("file_read", path=f"{name}.txt") for n in range(1, 60) for name in (0, n)]
    model.script(*reads, "Done.")
    assert Agent(tools=coding_tools(), autonomy={"max_iterations": 200}).run("Go").metrics["masks"]
    assert all("file 0 " * 900 in model.results(at) for at in range(1, len(model.requests)))


def test_edits_are_made_all_or_not_at_all(agent):
    write({"a.txt": "one\ntwo\n"})
    edits = [{"old": "one", "new": "1"}, {"old": "tow", "new": "2"}]
    assert "edit 2 of 2 failed" in use(agent, "file_edit", path="a.txt", edits=edits)
    assert Path("a.txt").read_text() == "one\ntwo\n"
    edits[1]["old"] = "two"
    assert use(agent, "file_edit", path="a.txt", edits=edits) == "Edited a.txt (2 places)."
    assert Path("a.txt").read_text() == "1\n2\n"
    assert "needs the texts old and new" in use(agent, "file_edit", path="a.txt", old="1")


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("a.py", "def f():\n    a = 1\n    b = 2\n", "    b", "      b"),
        ("a.js", "function f() {\n  a()\n  b(1)\n}\n", "(1)", "(1"),
        ("a.go", "package a\nfunc f() {\n\tb(1)\n}\n", "(1)", "(1"),
        ("a.json", '{\n"a": 1,\n"b": 2\n}\n', '"b"', "b"),
        ("a.toml", "a = 1\nb = 2\nc = 3\n", "3", "three"),
    ],
)
def test_a_change_that_breaks_the_syntax_says_where_and_only_once(agent, name, text, old, new):
    assert "yntax" not in use(agent, "file_write", path=name, content=text)
    assert "yntax error at line 3" in use(agent, "file_edit", path=name, old=old, new=new)
    assert "yntax" not in use(agent, "file_write", path=name, content="\n" + text.replace(old, new))
    assert "yntax error at line 3" in use(agent, "file_write", path=f"new/{name}", content=text.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Prix : 10 € net", "Prix : 12 € net", "Prix\xa0: 12\u202f€ net"),
        ("Prix : 10 € net", "Le Prix : 10 € brut, dit-on", "Le Prix\xa0: 10\u202f€ brut, dit-on"),
    ],
)
def test_a_loose_edit_keeps_no_break_spaces(agent, old, new, expected):
    write({"a.txt": "Prix\xa0: 10\u202f€ net\n"})
    use(agent, "file_edit", path="a.txt", old=old, new=new)
    assert Path("a.txt").read_text() == expected + "\n"


def notebook(source):
    outputs = [{"data": {"image/png": "iVBOR" * 900, "application/json": {"source": "x"}}}, {"text": [fake_key()]}]
    cells = [
        {"cell_type": "markdown", "source": "# Caf\xe9"},
        {"cell_type": "code", "outputs": outputs, "source": source},
    ]
    return json.dumps({"cells": cells, "metadata": {"name": "python3"}}, indent=1) + "\n"


def test_a_notebook_reads_as_cells_and_an_edit_changes_only_a_cells_source(agent):
    write({"a.ipynb": notebook(['x = "a"\n', "print(x)"])})
    text = use(agent, "file_read", path="a.ipynb")
    assert text.startswith(
        '# %% cell 1 (markdown)\n# Café\n# %% cell 2 (code)\nx = "a"\nprint(x)\n# output:\n[image/png]\n'
    )
    assert "iVBOR" not in text and fake_key() not in text
    use(agent, "file_edit", path="a.ipynb", old='"a"\nprint(x)', new='"b"\ny = x\nprint(y)')
    assert Path("a.ipynb").read_text() == notebook(['x = "b"\n', "y = x\n", "print(y)"])
    assert "Edited" in use(agent, "file_edit", path="a.ipynb", old='"name": "python3"', new='"name": "ir"')
    assert "Not written" in use(agent, "file_write", path="a.ipynb", content=text)


def pdf(*texts):
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(texts)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(texts)}>>"]
    for text in texts:
        stream = f"BT /F 12 Tf ({text}) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/Resources{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\nstartxref\n0\n%%EOF\n"


def test_a_pdf_reads_as_its_text(agent, model):
    write({"a.pdf": pdf("First", fake_key()), "scan.pdf": pdf(""), "bad.pdf": "%PDF-1.4 and no more"})
    assert re.fullmatch(r"\[Page 1\]\nFirst\n\[Page 2\]\n\[REDACTED.*\]\n", use(agent, "file_read", path="a.pdf"))
    assert "no text" in use(agent, "file_read", path="scan.pdf")
    assert "cannot be read as a PDF" in use(agent, "file_read", path="bad.pdf")
    model.script("Yes.")
    agent.run("Look", files=["a.pdf"])
    assert "[Page 1]\nFirst" in model.requests[-1]["messages"][-1]["content"]


def test_an_edit_of_a_notebook_prefers_its_cells_and_keeps_their_number(agent):
    write({"a.ipynb": notebook(['df["source"]'])})
    use(agent, "file_edit", path="a.ipynb", old='"source"', new='"origin"')
    assert "cannot add" in use(agent, "file_edit", path="a.ipynb", old="]", new="]\n# %% cell 3 (code)\nx")
    use(agent, "file_edit", path="a.ipynb", old="# %% cell 2 (code)\n", new="# %% cell 2 (code)\nx\n")
    assert Path("a.ipynb").read_text() == notebook(["x\n", 'df["origin"]'])


def test_another_syntax_error_is_reported_and_valid_jsx_is_not(agent):
    write({"a.py": "print 'a'\n"})
    assert "Syntax error at line 1" in use(agent, "file_write", path="a.py", content="def f(:\n")
    assert "yntax" not in use(agent, "file_write", path="a.tsx", content='const a = <a href="?a&b">A & B</a>\n')


def test_a_long_file_that_has_changed_is_not_called_unchanged(agent):
    write({"a.py": LONG})
    first = use(agent, "file_read", path="a.py")
    write({"a.py": LONG.replace("* 30", "* 31")})
    assert use(agent, "file_read", path="a.py") == first
