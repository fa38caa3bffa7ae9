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
        *("Pulling python:3.12-slim", "node:20-alpine", "postgres://db:5432", "Compiling sha256sum", "value: 12 ms"),
        *("Waiting for /tmp/tmpa8f3k2j1/sock", "pod api-7d9f8b6c5d-x2k4q", "HEAD is now at 3f2a9c1d", "auth:8080"),
        *("test auth::logs_in", "=== RUN   TestS3Upload2Bucket", "token count: 15", "http://localhost:3000..."),
        *("-----END RSA PRIVATE KEY-----\nDone", "h\0e\0l\0l\0o\0 \0t\0h\0e\0r\0e\0"),
    ],
)
def test_ordinary_text_is_shown(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    "lines",
    [
        "Compiling /home/runner/work/Shop/src/main/java/com/acme/Order0.java\n" * 4,
        f"github.com/pkg/errors v0.9.1 h1:{fake(43)}=\nDone\n",
        "value: walnut77!\n",
        f"using {fake_key()} for {fake(64)}\n",
        private_key()[0].partition("-----END")[0],
    ],
    ids=["paths", "hashes", "value", "token", "key"],
)
@pytest.mark.parametrize("last", ["", "Waiting ..."])
def test_finished_lines_are_redacted_as_they_always_are(lines, last):
    redactor = Redactor()
    stream = redactor.stream()
    output = stream.feed(f"{lines}{last}".encode())
    peeked = output + stream.peek()
    stream.hide_cut_secret()
    assert peeked == output + stream.feed(b"", final=True) == redactor.data(f"{lines}{last}".encode())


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
        ("url=https://x.test/?a=1&api_key=", fake(32), ""),
    ],
    ids=["prefix", "coloured", "known", "variable", "quoted", "url", "option", "bearer", "query"],
)
def test_no_useful_part_of_a_secret_is_shown_wherever_it_is_cut(before, secret, after):
    text = before + secret + after
    for cut in range(len(before), len(text) + 1):
        assert secret[:6] not in shown(text[:cut])


def test_no_line_of_a_private_key_is_shown_wherever_it_is_cut():
    key, body = private_key()
    for cut in range(key.index("\n-----END") + 1):
        text = shown(key[:cut])
        assert not any(line[:5] in text for line in body)


def test_a_cut_secret_in_utf_16_is_hidden_and_keeps_its_length():
    stream = Redactor().stream()
    output = stream.feed(f"using {fake_key()[:20]}".encode("utf-16-le")) + stream.peek()
    assert output.decode("utf-16-le") == "using [REDACTED]**********"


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
