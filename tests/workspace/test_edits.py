"""Edits are exact to the byte, and their errors help."""

import os
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from praisonctx.workspace import edits
from praisonctx.workspace.diffs import unified_diff
from tests.helpers import fake_key, untagged, use, use_all, write
from tests.scripted import call


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n"),
        (b"a\r\nb\r\n", "a\r\n", "x\r\ny\r\n", b"x\r\ny\r\nb\r\n"),
        (b"a\nb\r\nc\n", "a\nb\nc", "a\nb1\nb2\nc", b"a\nb1\r\nb2\r\nc\n"),
        (b"\xef\xbb\xbfa\nb", "a", "x", b"\xef\xbb\xbfx\nb"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"caf\xe9 = 1\n", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2\n"),
        (b"caf\xe9 = 1\n", "café = 1", "thé = 1", b"th\xe9 = 1\n"),
        (
            b"if a:\n\tb()\n\tc()\n",
            "    b()\n    c()",
            "    b()\n    if d:\n        c()",
            b"if a:\n\tb()\n\tif d:\n\t\tc()\n",
        ),
        (b"  x:\r\n    y  \r\nz\r\n", "x:\n  y", "x:\n  y\n  w", b"  x:\r\n    y  \r\n    w\r\nz\r\n"),
    ],
    ids=["crlf", "crlf-given", "mixed", "bom", "no-final-newline", "latin-1-as-seen", "latin-1", "tabs", "shifted"],
)
def test_bytes_outside_the_edit_stay_and_new_lines_follow_their_neighbours(agent, before, old, new, after):
    write({"f": before})
    assert use(agent, "file_edit", path="f", old=old, new=new).startswith("Edited")
    assert Path("f").read_bytes() == after


@given(st.binary(max_size=30), st.binary(max_size=30), st.text("abc ", max_size=5))
def test_an_edit_changes_nothing_around_it(before, after, new):
    assume(b"<mark>" not in before + after)
    assert edits.replace(before + b"<mark>" + after, "<mark>", new) == (before + new.encode() + after, 1)


@pytest.mark.parametrize(
    ("old", "advice"),
    [
        ("x = 1", "2 times (lines 1, 4)"),
        ("x  =  1", "lines 1, 4"),
        ("def totl(items):", "line 2; copy it exactly:\ndef total(items):"),
        ("", "file_write"),
    ],
)
def test_an_edit_that_cannot_be_placed_says_how_to_get_it_right(agent, old, advice):
    write({"f": (content := "x = 1\ndef total(items):\n    pass\nx = 1\n")})
    assert advice in use(agent, "file_edit", path="f", old=old, new="y")
    assert Path("f").read_text() == content


def test_all_replaces_every_place(agent):
    write({"f": "a a a"})
    assert "3 places" in use(agent, "file_edit", path="f", old="a", new="b", all=True)
    assert Path("f").read_text() == "b b b"


@pytest.mark.parametrize(
    ("tool", "arguments"), [("file_write", {"content": "ours"}), ("file_edit", {"old": "one", "new": "ours"})]
)
def test_a_change_by_the_user_since_our_read_stops_the_write_and_a_touch_does_not(agent, tool, arguments):
    write({"f": "one"})
    use(agent, "file_read", path="f")
    write({"f": "one, and the user's"})
    assert "Read it again" in use(agent, tool, path="f", **arguments)
    use(agent, "file_read", path="f")
    os.utime("f", (1, 1))
    assert "Error" not in use(agent, tool, path="f", **arguments)


def test_our_own_formatter_does_not_block_our_next_edit(agent):
    write({"f": "one two\n"})
    results = use_all(
        agent,
        call("file_read", path="f"),
        call("shell", command="echo three >> f"),
        call("file_edit", path="f", old="two", new="2"),
    )
    assert results[-1].startswith("Edited")


def test_links_and_modes_survive_and_read_only_is_respected(agent, project):
    write({"real": "one", "fixed": "one"})
    os.chmod("real", 0o751)
    os.chmod("fixed", 0o444)
    os.symlink("real", "soft")
    os.link("real", "hard")
    use(agent, "file_write", path="soft", content="two")
    assert (
        os.readlink("soft") == "real" and Path("hard").read_text() == "two" and os.stat("real").st_mode & 0o777 == 0o751
    )
    assert "read-only" in use(agent, "file_edit", path="fixed", old="one", new="two")


def test_a_rewrite_keeps_windows_endings_and_the_bom(agent):
    write({"f": b"\xef\xbb\xbfa\r\n"})
    use(agent, "file_write", path="f", content="b\nc\n")
    assert Path("f").read_bytes() == b"\xef\xbb\xbfb\r\nc\r\n"


def test_a_placeholder_never_replaces_the_real_content(agent):
    write({".env": (content := f"KEY={fake_key()}\nDEBUG=0\n"), "old.txt": b"caf\xe9"})
    seen = use(agent, "file_read", path=".env")
    refusals = [
        use(agent, "file_write", path=".env", content=untagged(seen) + "MORE=1\n"),
        use(agent, "file_write", path=".env", content="[moved to artifact 0123456789]"),
        use(agent, "file_edit", path=".env", old=seen, new=untagged(seen) + "MORE=1\n"),
        use(agent, "file_write", path="old.txt", content=use(agent, "file_read", path="old.txt") + "!"),
    ]
    assert all(text.startswith("Error") and fake_key() not in text for text in refusals)
    use(agent, "file_edit", path=".env", old="DEBUG=0", new="DEBUG=1")
    assert Path(".env").read_text() == content.replace("DEBUG=0", "DEBUG=1")


def test_a_form_feed_does_not_count_as_a_line_in_a_diff():
    before = "\f\u2028\n" + "same\n" * 9 + "old\n"
    assert "@@ -8,4 +8,4 @@" in unified_diff("f", before.encode(), before.replace("old", "new").encode())


def test_a_diff_has_the_files_own_line_numbers():
    before = "".join(f"{n}\n" for n in range(1, 100))
    assert "@@ -47,7 +47,7 @@\n 47\n 48\n 49\n-50\n+fifty\n" in unified_diff(
        "f", before.encode(), before.replace("50", "fifty").encode()
    )


@pytest.mark.parametrize("content", ["héllo".encode("utf-16"), "中文 l".encode("gbk")], ids=["utf-16", "gbk"])
def test_an_encoding_that_we_cannot_follow_is_not_damaged(agent, content):
    write({"f": content})
    assert "Not written" in use(agent, "file_edit", path="f", old="l", new="é", all=True)
    assert Path("f").read_bytes() == content


def test_changes_of_white_space_alone_are_made(agent):
    write({"f": "\tfoo()\nbar()\n", "script": "a\r\n"})
    use(agent, "file_edit", path="f", old="    foo()\n", new="    foo()\n\n")
    use(agent, "file_write", path="script", content="a\n")
    assert (Path("f").read_bytes(), Path("script").read_bytes()) == (b"\tfoo()\n\nbar()\n", b"a\n")
