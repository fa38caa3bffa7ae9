import json
import re
import string
import uuid
from base64 import b64encode
from hashlib import md5

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from praisonctx.redaction.finder import is_plain
from praisonctx.redaction.placeholders import SECRET
from praisonctx.redaction.redactor import Redactor
from praisonctx.redaction.rules import find_by_rules
from tests.benchmarks.redaction import leaks
from tests.benchmarks.secret_samples import samples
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
    "glpat" + "-" + fake(27) + ".01." + fake(12).lower(),
    fake(14) + ".atlasv1." + fake(67),
    "zzq_" + fake(40),
    "acme-live-" + fake(36),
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
    "DB_PASSWORD_READ_ONLY={}",
    "API_TOKEN_FOR_CI={}",
    "CLIENT_TOKEN={}",
    "DBPASS={}",
    '{{"name": "DB_PASSWORD", "value": "{}"}}',
    '{{\n  "value": "{}",\n  "name": "DB_PASSWORD"\n}}',
    "env:\n- value: {}\n  name: DB_PASSWORD\n- name: HOST\n  value: db1\n",
    '<add key="ApiKey" value="{}" />',
    "<name>db.password</name>\n<value>{}</value>",
    "<key>APIKey</key>\n<string>{}</string>",
    'variable "db_password" {{\n  type = string\n  default = "{}"\n}}',
    "mysql -u root -p{} shop",
    "deploy --token {} --fast",
    "CREATE USER a IDENTIFIED BY '{}';",
    "PASSWORD=${{DB_PASSWORD:-{}}}",
    'requests.get(url, auth=("me", "{}"))',
    'source.setPassword("{}");',
    "password: >-\n  {}\n",
    'wifi_password      = "{}"',
    'let key = Client::new().api_key("{}");',
    'var password = []byte("{}")',
    'API_KEY = (\n    "{}"\n)',
    "API_KEY ?= {}",
    "- **Password:** `{}`",
    'public string AdminPassword {{ get; set; }} = "{}";',
    "host=db password={} dbname=shop",
    "jwt.sign({{ id: user.id }}, '{}')",
    "root:{}@tcp(db:3306)/shop",
    'gh secret set DEPLOY --body "{}"',
    "npm config set //registry.example.com/:_authToken {}",
    "masterauth {}",
    "username admin privilege 15 password 0 {}",
    "A temporary password is generated for root@localhost: {}",
    'page.locator("#password").fill("{}")',
    'Dim password As String = "{}"',
    'printf \'\x1b[34;1m"password"\x1b[0m: \x1b[0;32m"{}"\x1b[0m\'',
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
    "DB_PASSWORD=${DB_PASSWORD:?required}",
    "  apiKey: options?.apiKey,\n  apiKey: options?.apiKey\n",
    "  edit_user_password GET    /users/password/edit(.:format)    devise/passwords#edit",
    "  get 'password' => 'passwords#edit'\n  get '/password', to: 'users/passwords#new'",
    "PARTITION_KEY=tenant_id",
    "export API_TOKEN=`cat token.txt`",
    "--- PASS: TestX509v3/ab1c2d9 (0.00s)",
    '{token:"keyword.$0"},{pass:"shadow"},u.userPassword=u.userPassword||"",{key:"apiKey",value:t.virtualKey,a:1}',
    '"arn:aws:secretsmanager:*:*:secret:MySecret1-a1b2c3", "arn:aws:logs:*:*:log-group:airflow-*",',
    '"image_pull_secrets": "List[V1LocalObjectReference]"',
    "github.com/a/go-aws-auth v0.0.0-20180515143844-0c1422d1fdb9",
    'errors[CONF_PASSWORD] = "cannot_connect"; SIGN_IN_SUBMIT_PASSWORD = 100004;',
    '["authldapbindpassword", "authldapcharsetconfig"]',
    "t.pass('fake call 1') and pass `result_type=1`",
    'token = f"mcp_{secrets.token_hex(16)}"',
    "apiVersion: rbac.authorization.k8s.io/v1beta1",
    "config/secrets.yml:12:production1234567",
    '"password": "Mot de passe", "password_hint": "At least 8 characters"',
    f'"key": "{uuid.UUID(fake(32, HEX))}", "id": "pi_{fake(24)}", "trace": "trace_{fake(32, HEX)}"',
    f"ssh-ed25519 AAAAC3{fake(62)} me@host",
    f"-----BEGIN CERTIFICATE-----\n{fake(64)}\n{fake(64, seed=1)}\n-----END CERTIFICATE-----\n",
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
        "DB_PASSWORD=my(pass)9",
        "DB_PASSWORD=Lovemyourdog7",
        "Put DB_PASSWORD=Xk9mQ2vT&Lp7zW4r",
        "DB_PASSWORD=$yQQ@LgExLM&KuKw",
        "my password is ZqyIZDWBY0BdkKsn9",
        "app.secret_key = 'dragon124'",
        "password: p[ss]w0rd",
        "DB_PASSWORD=correct horse battery staple",
        'password = "correct horse battery staple"',
        f"define('DB_PASSWORD', '{'密码' * 40}');",
        f'{{"access_token": "{fake(3000)}"}}',
    ],
)
def test_a_password_that_a_person_chose_is_hidden(line):
    assert re.fullmatch(r"""[\w"'{(,. :=]+\[REDACTED:secret\]["');}]*""", untagged(Redactor().text(line)))


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_is_unchanged(text):
    assert Redactor().text(text) == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", "\n    ", "\nkeys/id_rsa:7:"])
def test_a_private_key_is_hidden_and_line_numbers_stay(line_end):
    key, body = private_key(line_end)
    hidden = Redactor().text(f"{key}ssh-rsa {fake(99)} after")
    assert fake(99) in hidden
    assert not any(line in hidden for line in body)
    assert hidden.count("\n") == key.count("\n") and hidden.endswith("after")


@pytest.mark.parametrize(
    "shown",
    [
        lambda lines: lines[3:],
        lambda lines: lines[-3:],
        lambda lines: [f"-{line}" for line in lines],
        lambda lines: ["--- a/id_rsa", "+++ b/id_rsa", f"@@ -3,2 +3,2 @@ {lines[1]}", f"-{lines[2]}", f"+{lines[3]}"],
    ],
    ids=["tail", "last line", "whole in a diff", "middle in a diff"],
)
def test_a_part_of_a_private_key_is_hidden(shown):
    key, body = private_key()
    hidden = Redactor().text("\n".join(shown(key.split("\n"))) + "\n")
    assert "[REDACTED:private-key" in hidden and not any(line in hidden for line in body)


def test_a_wrapped_or_broken_up_secret_is_hidden():
    wrapped, key = b64encode(private_key()[0].encode()).decode(), fake_key()
    assert untagged(Redactor().text(f"data:\n  tls.key: {wrapped}\n")) == "data:\n  tls.key: [REDACTED:private-key]\n"
    coloured = f"a {key[:5]}\x1b[01;31m\x1b[K{key[5:20]}\x1b[m\x1b[K{key[20:]} b"
    assert untagged(Redactor().text(coloured)) == "a [REDACTED:api-key] b"
    for encoding in ("utf-16", "utf-16-be"):
        hidden = Redactor().data(f"DB_PASSWORD=hunter2!\r\nKEY={key}\r\n".encode(encoding)).decode(encoding)
        assert untagged(hidden) == f"DB_PASSWORD=********\r\nKEY=[REDACTED:api-key]{'*' * (len(key) - 27)}\r\n"


@pytest.mark.parametrize(
    ("form", "alphabet", "length"),
    [
        ("hf_{}", string.ascii_letters, 34),
        ("AKIA{}", CAPITALS, 16),
        ("api_key: {}", string.ascii_letters + string.digits, 20),
    ],
)
def test_hardly_any_random_key_passes_for_words(form, alphabet, length):
    keys = [fake(length, alphabet, seed) for seed in range(1000)]
    hidden = Redactor().text("\n".join(map(form.format, keys)))
    assert sum(key in hidden for key in keys) <= 10


@pytest.mark.parametrize("place", PLACES)
def test_redacting_twice_changes_nothing_more(place):
    once = Redactor().text(place.format(fake(24)))
    assert Redactor().text(once) == once


def test_a_flood_of_secrets_is_hidden_and_nothing_else():
    def records(secret):
        return "".join(
            f'{{"id": "{n:032x}", "api_key": "{secret(n)}", "note": "{fake_key()}"}}\n' for n in range(30_000)
        )

    hidden = Redactor().text(records(lambda n: md5(b"%d" % n).hexdigest()))
    assert re.sub(r"\[REDACTED:[\w-]+\]", "X", hidden) == records(lambda n: "X").replace(fake_key(), "X")


def test_a_text_that_the_rules_are_not_run_on_holds_nothing_for_them():
    texts = [sample.text for sample in samples("tuning")] + [place.format("abc123!x") for place in PLACES]
    assert not [text for text in texts if is_plain(text.encode()) and find_by_rules(text.encode() + b"\n")]
    assert is_plain(b"Fix the bug in calc.py, line 12.")


@pytest.mark.parametrize(("group", "share"), [("form", 0.92), ("named", 0.85)])
def test_nearly_all_generated_secrets_are_hidden(group, share):
    leaked = [leaks(sample) for sample in samples("tuning") if sample.group == group]
    assert leaked.count(False) >= share * len(leaked)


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
    *(place.format(fake(24, seed=seed)) for seed, place in enumerate(PLACES)),
    *ORDINARY[:3],
    private_key()[0],
    private_key(seed=10)[0][:200],
    private_key(seed=20)[0][100:],
]


@given(st.lists(st.sampled_from([*PIECES, "our own literal", "\n", "\n", " ", "x" * 9000]), max_size=12), st.data())
def test_redaction_does_not_depend_on_where_a_stream_is_cut(pieces, data):
    redactor, whole = Redactor(["our own literal"]), " ".join(pieces).encode()
    size = data.draw(st.integers(1, 60) if len(whole) < 2000 else st.integers(100, 20_000))
    stream = redactor.stream()
    streamed = b"".join(stream.feed(whole[at : at + size]) for at in range(0, len(whole), size)) + stream.feed(
        b"", final=True
    )
    at_once = Redactor(["our own literal"]).text(whole.decode())
    assert SECRET.sub("?", streamed.decode()) == SECRET.sub("?", at_once)
    assert streamed.count(b"\n") == whole.count(b"\n")


FRAGMENTS = [
    *"password Token _KEY key name value = : => == , ( ) [ ] { } < > / @ \\ ' \" ` b f is - -- ${ :- ://".split(),
    *(" ", "\n", "\r\n", "\0", "\x1b[m\x1b[K", "é", "密码", "hunter22", fake(20), fake(64), fake_key()),
    *private_key()[0].split("\n")[::7],
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25))
@settings(max_examples=10 * settings().max_examples)
def test_any_text_is_redacted_to_valid_text_with_the_same_lines(fragments):
    text = "".join(fragments)
    assert Redactor().data(text.encode()).decode().count("\n") == text.count("\n")
