import json
import string
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx.redaction.redactor import Redactor
from tests.helpers import fake, fake_key, private_key, untagged

HEX = "0123456789abcdef"
CAPITALS = string.ascii_uppercase + "234567"
TOKENS = [
    fake_key(),
    "sk-" + "ant-api03-" + fake(90),
    "sk-" + fake(32, HEX),
    "AKIA" + fake(16, CAPITALS),
    "AIza" + fake(35),
    "ghp" + "_" + fake(36),
    "github" + "_pat_" + fake(22) + "_" + fake(59),
    "glpat" + "-" + fake(20),
    "hf" + "_" + fake(34, string.ascii_letters),
    "npm" + "_" + fake(36),
    "pypi" + "-Ag" + fake(80),
    "sk" + "_live_" + fake(24),
    "xoxb" + "-123456789012-1234567890123-" + fake(24),
    "SG." + fake(22) + "." + fake(43),
    "eyJ" + fake(30) + ".eyJ" + fake(50) + "." + fake(43),
]
PLACES = [
    "postgres://app:{}@db.internal:5432/app",
    "redis://:{}@localhost",
    "Authorization: Bearer {}",
    'curl -H "authorization: token {}" x',
    "DB_PASSWORD={}",
    "export SECRET_KEY='{}'",
    "config/.env:3:STRIPE_TOKEN={}\r",
    "aws_secret_access_key = {}",
    "  password: {}  # production",
    '{{"client_secret": "{}", "n": 1}}',
    '{{"body": "{{\\"api_key\\": \\"{}\\"}}"}}',
    "Server=db;Password={};Database=x",
    "https://example.com/?access_token={}&page=2",
    "//registry.example.com/:_authToken={}",
    "<password>{}</password>",
    "DB_PASSWORD_PROD={}",
    "API_KEY_2={}",
    "STRIPE_KEY={}",
    "pass: {}",
    "Uid=a;Pwd={};",
    'API_KEY: str = "{}"',
    'const token: string = "{}";',
    "define('DB_PASSWORD', '{}');",
    "  - name: DB_PASSWORD\n    value: {}",
    "ENV API_KEY {}",
    "curl -u admin:{} x",
    "https://{}@example.com/repo.git",
    "Cookie: a=1; session={}",
    "machine example.com login me password {}",
]
ORDINARY = [
    "token = get_token()",
    "password = request.form['password']",
    "self.api_key = api_key",
    "client = Client(api_key=settings.API_KEY, token=token)",
    "def login(password: str, token: Optional[str] = None):",
    "    private_key: Ed25519PrivateKey",
    'API_KEY = os.environ["API_KEY"]',
    'TOKEN_HEADER = "X-Auth-Token"',
    "API_KEY=your-key-here",
    "PASSWORD=${DB_PASSWORD}",
    "password: ${{ secrets.PASSWORD }}",
    'url = f"postgres://{user}:{password}@{host}/db"',
    "https://user:password@example.com and http://localhost:8080/a@b",
    'headers = {"Authorization": f"Bearer {token}"}',
    f"commit {fake(40, HEX)}",
    f'"integrity": "sha512-{b64encode(fake(64).encode()).decode()}"',
    '"js-tokens": "^4.0.0", "jsonwebtoken": "9.0.2"',
    "max_tokens=4096 task-runner-with-a-very-long-name-2 sk-learn-is-not-a-key-at-all",
    'if token == "abcdef123456": pass',
    'HEADER = "-----BEGIN RSA PRIVATE KEY-----"\nsome_function_call()',
    "PWD=/home/me/project",
    '"generate-password": "^1.7.1", "password": "Wachtwoord"',
    "API_KEY=get_key()",
    "SECRET_KEY=settings.SECRET_KEY",
    "  password: userInput",
    "USE_AUTH=disabled",
    "password: !vault |",
    "TOKEN_URL=https://example.com/token",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:6])
@pytest.mark.parametrize("place", ["{}", "error: bad key '{}'.", "a\\n{}", "\x1b[31m{}\x1b[0m"])
def test_a_known_token_is_hidden_anywhere(token, place):
    before, after = place.split("{}")
    hidden = Redactor().text(before + token + after)
    assert hidden.startswith(before + "[REDACTED:") and hidden.endswith(after) and token[-12:] not in hidden


@pytest.mark.parametrize("place", PLACES)
def test_a_value_is_hidden_where_secrets_go(place):
    hidden = untagged(Redactor().text(place.format(fake(24))))
    assert hidden in {place.format(f"[REDACTED:{kind}]") for kind in ("secret", "password", "auth", "cookie")}


@pytest.mark.parametrize(
    "line",
    [
        "DB_PASSWORD=hunter2",
        "password: swordfish",
        "password: supersecret",
        "password: MySecretPass1",
        "SECRET_KEY='a1%(b$(c_9x!k2@m'",
        '"password": "supersecret123"',
        "PASSWORD='two words!'",
        "API_KEY=supersecretvalue",
    ],
)
def test_a_password_that_a_person_chose_is_hidden(line):
    assert "[REDACTED:secret]" in untagged(Redactor().text(line))


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_is_unchanged(text):
    assert Redactor().text(text) == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", "\n    ", "\nkeys/id_rsa:7:"])
def test_a_private_key_is_hidden_and_line_numbers_stay(line_end):
    key, body = private_key(line_end)
    hidden = Redactor().text(key + "after")
    assert not any(line in hidden for line in body)
    assert hidden.count("\n") == key.count("\n") and hidden.endswith("after")


def test_redacted_json_still_parses():
    value = {"private_key": private_key()[0], "token": 123456789012345, "password": 'a"b\\' + fake(12), "list": TOKENS}
    hidden = json.loads(Redactor().text(json.dumps(value)))
    assert hidden["token"] == value["token"] and untagged(hidden["password"]) == "[REDACTED:secret]"


def test_the_values_of_our_own_secret_variables_are_hidden(monkeypatch):
    monkeypatch.setenv("ODD_SERVICE_TOKEN", "it has spaces 42")
    monkeypatch.setenv("TEST_DB_PASSWORD", "postgres")
    assert untagged(Redactor().text("postgres says: it has spaces 42!")) == "postgres says: [REDACTED:secret]!"


PIECES = [
    *TOKENS[:5],
    *(place.format(fake(24)) for place in PLACES),
    *ORDINARY[:3],
    private_key()[0],
    private_key()[0][:200],
]


@given(st.lists(st.sampled_from([*PIECES, "our own literal", "\n", "\n", " ", "x" * 9000]), max_size=12), st.data())
def test_redaction_does_not_depend_on_where_a_stream_is_cut(pieces, data):
    redactor, whole = Redactor(["our own literal"]), "".join(pieces).encode()
    size = data.draw(st.integers(1, 60) if len(whole) < 2000 else st.integers(100, 20_000))
    stream = redactor.stream()
    streamed = b"".join(stream.feed(whole[at : at + size]) for at in range(0, len(whole), size)) + stream.feed(
        b"", final=True
    )
    assert streamed == redactor.data(whole)
    assert streamed.count(b"\n") == whole.count(b"\n")
