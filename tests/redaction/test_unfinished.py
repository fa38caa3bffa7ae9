"""What is shown of a line that has not ended."""

import pytest

from praisonctx.redaction.redactor import Redactor
from tests.helpers import fake, fake_key, private_key, untagged

PHRASE = "quietly-purple-walrus-dances"


def shown(text, redactor=None):
    stream = (redactor or Redactor([PHRASE])).stream()
    return (stream.feed(text.encode()) + stream.peek()).decode()


@pytest.mark.parametrize(
    "text",
    [
        *("Listening on :3000", "Serving http://localhost:3000", "Password: ", "[sudo] password for bob: ", ">>> "),
        *("Continue? [y/N] ", "10%\r20%", "tests/test_a.py::test_b", "\x1b[32mready\x1b[0m", "Token expired"),
        *("2027-01-08T23:14:57", "Starting api-gateway", "value: 42\n", "x" * 60),
    ],
)
def test_ordinary_text_is_shown(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("using sk-proj-", fake_key().removeprefix("sk-proj-"), ""),
        ("\x1b[1mghp_\x1b[0m", fake(36), ""),
        ("it is ", PHRASE, ""),
        ("DB_PASSWORD=", "walnut77", ""),
        ('{"password": "', "amber tiger river lemon", '"}'),
        ("postgres://app:", "walnut77", "@db/app"),
        ("mysql -u root -p", "walnut77", ""),
        ("Authorization: Bearer ", fake(40), ""),
        ('  "value": "', "walnut77!", '",\n  "name": "DB_PASSWORD"'),
    ],
)
def test_no_useful_part_of_a_secret_is_shown_wherever_it_is_cut(before, secret, after):
    text = before + secret + after
    for cut in range(len(before), len(text) + 1):
        assert secret[:5] not in shown(text[:cut])


def test_no_line_of_a_private_key_is_shown_wherever_it_is_cut():
    key, body = private_key()
    for cut in range(len(key)):
        text = shown(key[:cut])
        assert not any(line[:5] in text for line in body)


def test_looking_changes_nothing_that_comes_later():
    redactor = Redactor()
    stream, output = redactor.stream(), b""
    for byte in f"PASSWORD='walnut77' and {fake_key()}\n".encode():
        output += stream.feed(bytes([byte]))
        stream.peek()
    output += stream.feed(b"", final=True)
    assert untagged(output.decode()) == "PASSWORD='[REDACTED:secret]' and [REDACTED:api-key]\n"
    assert redactor.text("walnut7 ") == "walnut7 "


def test_a_secret_of_a_resumed_run_is_known_by_its_start(tmp_path):
    earlier, later = Redactor([PHRASE], key_file=tmp_path / "key"), Redactor(key_file=tmp_path / "key")
    earlier.known.keep_in(tmp_path / "fingerprints")
    earlier.text(f"{PHRASE}\n")
    earlier.known.save()
    later.known.keep_in(tmp_path / "fingerprints")
    assert shown(f"it is {PHRASE[:14]}", later) == "it is [REDACTED:unfinished]"
