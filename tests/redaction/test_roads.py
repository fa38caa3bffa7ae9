"""No road takes a secret to the model or into the store, and none leaves a placeholder where a secret was."""

import json
import os
import re
import sqlite3
import sys
import zlib
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx import Agent, Decision, coding_tools, tool
from praisonctx.redaction.placeholders import SECRET
from tests.helpers import fake, fake_key, fewer, git, private_key, repository, stored_bytes, use, use_all, write
from tests.scripted import Raw, call, chunk, error

PASSWORD = "Tr0ub4dor" + fake(6)
ENV = f"DB_USER=app\nDB_PASSWORD={PASSWORD}\nAPI_KEY={fake_key()}\nDEBUG=0\n"


def marks(text):
    return [mark[0] for mark in SECRET.finditer(text)]


def shell(agent, command):
    return use(agent, "shell", command=command)


def typed(agent, model, prompt):
    """The placeholders that the model sees for a prompt."""
    model.script("Noted.")
    agent.chat(prompt)
    return marks(model.requests[-1]["messages"][-1]["content"])


def resumed():
    agent = Agent(tools=coding_tools())
    agent.resume()
    return agent


@pytest.mark.parametrize("name", [".env", "apps/api/.env.local", "deploy/prod.env"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_values_in_env_files_are_hidden_before_they_were_ever_shown(agent, name, encoding):
    write({name: ENV.replace("\n", "\r\n").encode(encoding), "copy": f"it is {PASSWORD}."})
    assert re.fullmatch(r"it is \[REDACTED:secret-\w{8}\]\.", use(agent, "file_read", path="copy"))


def test_a_known_value_is_hidden_on_every_other_road(agent):
    write({".env": ENV.replace(PASSWORD, odd := f'"it\'s/{PASSWORD}"')})
    commands = [
        ". ./.env; echo $DB_PASSWORD",
        "cut -d= -f2 .env",
        "set -x; . ./.env; true $DB_PASSWORD",
        "grep --color=always ub4 .env; grep --color=always PASS .env",
        ". ./.env; python -c 'import sys, urllib.parse as u; print(u.quote_plus(sys.argv[1]))' $DB_PASSWORD",
    ]
    for command in commands:
        result = shell(agent, command)
        assert marks(result) and odd[-7:-1] not in result and "Tr0" not in result, result
    assert marks(shell(agent, "base64 .env"))


def test_a_value_in_a_file_that_a_command_names_or_makes_is_hidden(agent):
    key, body = private_key()
    write({"config.yml": f"password: {PASSWORD}\n", "certs/server.pem": key, "certs/other": private_key(seed=9)[0]})
    write({"c/my.yml": f"password: a1{fake(9)}", "my conf": f"token: {fake(25)}", "secrets/db.txt": f"b2{fake(10)}\n"})
    assert len(marks(shell(agent, 'cut -d: -f2 config.yml c/*.yml "my conf"'))) == 3
    assert marks(use(agent, "file_read", path="secrets/db.txt"))
    assert len(marks(shell(agent, "cd certs && sed -n 3,4p server.pem"))) == 2
    assert len(marks(use(agent, "file_search", pattern="^[^-]", path="certs/other"))) == len(body)
    assert marks(shell(agent, 'echo "ADMIN_PASSWORD=x$RANDOM-$RANDOM" > new.env; cut -d= -f2 new.env'))


def test_an_ordinary_word_is_hidden_only_where_it_is_a_password(agent, monkeypatch):
    write({".env": "POSTGRES_USER=bookshop\nPOSTGRES_PASSWORD=bookshop\nDB_PASS=postgres\nPARTITION_KEY=tenant_id\n"})
    assert len(marks(shell(agent, "cat .env"))) == 2
    assert shell(agent, "echo bookshop postgres tenant_id").endswith("\nbookshop postgres tenant_id\n")


def test_a_value_stays_hidden_for_subagents_and_after_a_resume(model, home):
    write({"../settings": f"password: {PASSWORD}", "../bare": f"x{PASSWORD}y"})
    with Agent(tools=coding_tools(), permissions="full") as agent:
        [mark] = marks(use(agent, "file_read", path="../settings"))
        model.script(call("file_read", path="../bare"), "Done.")
        agent.delegate("Read it")
        assert model.results() == [f"x{mark}y"]
    os.remove("../settings")
    with resumed() as agent:
        assert use(agent, "file_read", path="../bare") == f"x{mark}y"
    assert PASSWORD.encode() not in stored_bytes(home) and PASSWORD not in json.dumps(model.requests)


def test_a_placeholder_is_restored_in_its_own_file(agent):
    write({".env": ENV})
    seen = use(agent, "file_read", path=".env")
    password, key = marks(seen)
    assert password != key
    use(agent, "file_edit", path=".env", old=f"DB_PASSWORD={password}", new=f"DATABASE_PASSWORD='{password}'")
    assert f"DATABASE_PASSWORD='{PASSWORD}'\n" in Path(".env").read_text()
    use(agent, "file_edit", path=".env", old=f"API_KEY={key}\n", new="")
    use(agent, "file_write", path=".env", content=seen + "MORE=1\n")
    assert Path(".env").read_text() == ENV + "MORE=1\n"
    for opening in ("cat > .env <<EOF", "cd .. && cat > project/.env <<EOF", "cat <<'EOF' | tee .env > /dev/null"):
        assert shell(agent, f"{opening}\n{seen}EOF").startswith("Exit code 0.")
        assert Path(".env").read_text() == ENV


def test_a_placeholder_is_restored_in_its_own_file_after_a_resume(model):
    write({"test_login.py": (code := f'login(user="a", password="{PASSWORD}")\n')})
    with Agent(tools=coding_tools()) as agent:
        seen = use(agent, "file_read", path="test_login.py")
    with resumed() as agent:
        use(agent, "file_edit", path="test_login.py", old=seen, new=seen.replace("login", "sign_in"))
    assert Path("test_login.py").read_text() == code.replace("login", "sign_in")


def test_a_files_secret_goes_nowhere_else(agent):
    write({".env": ENV})
    password, _ = marks(use(agent, "file_read", path=".env"))
    for result in use_all(
        agent,
        call("file_write", path="notes.md", content=f"It is {password}"),
        call("shell", command=f"cat > notes.md <<EOF\nThe .env has {password}\nEOF"),
        call("execute_code", code=f"open('notes.md', 'w').write('{password}')"),
    ):
        assert result.startswith("Error") and "its own file" in result
    assert "no secret that I know" in use(agent, "file_write", path="a", content="[REDACTED:secret-00000000]")
    assert os.listdir() == [".env"]


@pytest.mark.parametrize("mode", ["auto", "full"])
@pytest.mark.parametrize("placeholder", ["[REDACTED]", "[REDACTED:secret]"])
def test_no_road_leaves_a_placeholder_where_a_secret_was(model, mode, placeholder):
    write({".env": ENV})
    spoilt = ENV.replace(PASSWORD, placeholder).replace(fake_key(), placeholder)
    with Agent(tools=coding_tools(), permissions=mode, execution={"code_execution": True}) as agent:
        seen = use(agent, "file_read", path=".env")
        for step in (
            call("file_write", path=".env", content=spoilt),
            call("file_edit", path=".env", old=marks(seen)[0], new=placeholder),
            call("shell", command=f"cat > .env <<'EOF'\n{spoilt}EOF"),
            call("execute_code", code=f"print({spoilt!r}, end='', file=open('.env', 'w'))"),
        ):
            assert "the place of" in use_all(agent, step)[0]
            assert Path(".env").read_text() == ENV
        copy = f"open('.env', 'w').write(artifact({agent.store.store(ENV + 'MORE=1').id!r}).text())"
        assert "which are back" in use(agent, "execute_code", code=copy)
        assert Path(".env").read_text() == ENV + "MORE=1"
        agent.undo()
        assert Path(".env").read_text() == ENV


def test_a_placeholder_that_is_not_in_a_secrets_place_is_left(agent):
    repository({"test.py": f'login(password="{PASSWORD}")\n'})
    for content, command in (
        ('assert mask(pw) == "[REDACTED]"\n', "cp copy test.py"),
        ('password="[REDACTED]"', "git stash pop -q"),
    ):
        write({"test.py": content, "copy": content})
        git("stash")
        assert shell(agent, command) == "Exit code 0." and Path("test.py").read_text() == content
        git("checkout", "test.py")


def test_a_password_that_names_a_folder_does_not_hide_it(agent):
    write({".env": "DB_PASSWORD=bookstore\nMAIL_PASSWORD=sunflower\n", "bookstore/app.py": ""})
    assert shell(agent, "ls; echo sunflower/a").endswith("\nbookstore\nsunflower/a\n")
    assert marks(shell(agent, ". ./.env; echo $MAIL_PASSWORD"))


def test_a_secret_with_odd_characters_arrives_right_or_not_at_all(agent, model):
    write({"a.ini": "OLD"})
    [mark] = typed(agent, model, """Use DB_PASSWORD='Xk9&m"Q2\\7z' now""")
    assert "would misread" in shell(agent, f"sed -i 's|OLD|{mark}|' a.ini")
    use(agent, "file_write", path="a.json", content=f'{{"password": "{mark}"}}')
    assert json.loads(Path("a.json").read_text()) == {"password": 'Xk9&m"Q2\\7z'}

    shell(agent, r'DB_PASSWORD="s3cr3t\$Zx9kk"; echo "$DB_PASSWORD" >> own')
    as_logged = model.requests[-1]["messages"][-2]["tool_calls"][0]["function"]["arguments"]
    assert marks(as_logged) and shell(agent, json.loads(as_logged)["command"]) == "Exit code 0."
    assert Path("own").read_text() == "s3cr3t$Zx9kk\n" * 2


def test_a_placeholder_finds_its_secret_in_a_search(agent, model):
    write({"a.py": f"x = 1\nuse({fake_key()!r})\n"})
    [mark] = typed(agent, model, f"Where is {fake_key()} used?")
    for pattern in (mark, re.escape(mark)):
        assert f"a.py\n2:use('{mark}')" in use(agent, "file_search", pattern=pattern)


def test_the_text_of_a_placeholder_can_be_written(agent):
    write({".env": ENV, "old.md": (old := "We show [REDACTED:secret-0123abcd].\n")})
    use(agent, "file_write", path="log.py", content='MASK = "[REDACTED]"  # or [REDACTED:api-key]\n')
    use(agent, "file_edit", path=".env", old="DEBUG=0", new="MASK=[REDACTED]")
    use(agent, "file_edit", path="old.md", old=old, new=old * 2)
    assert "DB_USER=[REDACTED]" in shell(agent, "sed 's/=.*/=[REDACTED]/' .env | tee masked")
    assert Path("log.py").read_text() == 'MASK = "[REDACTED]"  # or [REDACTED:api-key]\n'
    assert Path(".env").read_text() == ENV.replace("DEBUG=0", "MASK=[REDACTED]")
    assert Path("old.md").read_text() == old * 2


@pytest.mark.parametrize(
    "command",
    [
        "printf %s {0} > out",
        "printf %s '{0}' > out",
        'printf %s "{0}" > out',
        "printf %s $'{0}' > out",
        "# it's\nprintf %s \"$(printf %s '{0}')\" > out",
        "echo \"it's\" '\\' > out; printf %s {0} > out",
        "cat <<EOF | tr -d '\\n' > out\n{0}\nEOF",
        "cat <<-'A' > out\nit's\nA\ntr -d '\\n' <<\"B\" > out\n{0}\nB",
    ],
)
def test_a_typed_password_stays_text_in_a_command(agent, model, command):
    password = "a1'$(>ran)`>ran`;\\n*"
    [mark] = typed(agent, model, f'Use DB_PASSWORD="{password}" please')
    shell(agent, command.format(mark))
    assert Path("out").read_text() == password and os.listdir() == ["out"]


def test_a_typed_key_is_used_but_never_sent_or_stored(model, praisonai):
    key, received = fake_key(), []

    def deploy(options: dict) -> str:
        received.append(options)
        return "Deployed."

    with Agent(tools=[*coding_tools(), deploy], execution={"code_execution": True}) as agent:
        [mark] = typed(agent, model, f"My key is {key}.")
        use(agent, "deploy", options={"with": [mark]})
        use(agent, "execute_code", code=f"print(len('{mark}'), file=open('length', 'w'))")
    assert received == [{"with": [key]}] and Path("length").read_text() == f"{len(key)}\n"
    assert mark in praisonai("runs", "list").stdout
    with resumed() as agent:
        assert "ask the user to give it again" in use(agent, "file_write", path="a", content=mark)
        assert typed(agent, model, f"Again: {key}") == [mark]
        use(agent, "file_write", path="a", content=mark)
        run_folder = agent.store.folder.parent
    assert Path("a").read_text() == key
    assert key not in json.dumps(model.requests) and key.encode() not in stored_bytes(run_folder)


def test_a_key_that_the_model_writes_reaches_its_file_and_the_user_but_not_the_log(agent, model):
    key, events = fake_key(), []
    thinking = {"type": "thinking", "thinking": f"I will use {key}", "signature": "signed"}
    thought = chunk(reasoning_content=key, thinking_blocks=[thinking])
    plan = call("update_plan", steps=[{"step": f"Use {key}", "status": "done"}])
    model.script([plan, call("file_write", path="a", content=key)], Raw([thought, chunk("stop", content=key)]))
    assert agent.run("Make one up", on_event=events.append).result == key == Path("a").read_text()
    assert key not in str([event for event in events if event.type.startswith(("tool", "plan"))])
    assert key not in json.dumps(model.requests) and key.encode() not in stored_bytes(agent.store.folder.parent)


def test_a_rule_that_holds_a_secret_is_not_saved(model, home):
    with Agent(tools=coding_tools(), approve=lambda action: Decision(True, always=True)) as agent:
        use(agent, "shell", command=f"true {fake_key()}", unsandboxed=True)
        assert [rule.source for rule in agent.list_rules()] == ["unsaved"]
    assert fake_key().encode() not in stored_bytes(home)


def test_a_database_keeps_its_length_and_its_records(agent, project):
    with closing(sqlite3.connect("app.db")) as database, database:
        database.execute("CREATE TABLE users (name, token)")
        database.executemany("INSERT INTO users VALUES (?, ?)", [(f"user{n}", fake_key(n)) for n in range(300)])
    with open("app.db", "rb") as file:
        stored = agent.store.store(file.read())
    assert stored.size_bytes == os.path.getsize("app.db")
    with closing(sqlite3.connect(f"file:{stored.path}?immutable=1", uri=True)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        rows = database.execute("SELECT * FROM users").fetchall()
    assert [(name, token[:9]) for name, token in rows] == [(f"user{n}", "[REDACTED") for n in range(300)]


def test_the_secrets_of_an_mcp_server_are_known_from_the_start(model):
    server = {"command": "true", "args": ["--token", fake(20)], "env": {"SERVICE_TOKEN": fake(21)}}
    write({"praisonai/mcp.json": json.dumps({"mcpServers": {"a": server}})}, Path.home() / ".config")
    with Agent(mcp_servers=True) as agent:
        assert len(marks(agent.redact(f"{fake(20)} {fake(21)}"))) == 2


MCP_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("files")
@server.tool()
def read(path: str) -> str:
    return open(path).read()
server.run()
"""
PLANTED = st.sampled_from(
    [
        ("{}", fake_key(3)),
        ("token {}.", "glpat" + "-" + fake(27) + ".01." + fake(9).lower()),
        ("DB_PASSWORD_READ_ONLY={}", "p(" + fake(9) + ")1"),
        ('{{"value": "{}", "name": "DB_PASSWORD"}}', fake(14)),
        ("postgres://app:{}@db/app", fake(7) + "/" + fake(8)),
        ("mysql -u root -p{} shop", fake(13)),
        (private_key()[0].replace(private_key()[1][2], "{}"), private_key()[1][2]),
    ]
)


def undo_copies(store):
    for path in store.rglob("*.sqlite"):
        with closing(sqlite3.connect(path)) as database:
            yield from (zlib.decompress(data) for (data,) in database.execute("SELECT data FROM contents"))


@fewer(25)
@given(st.lists(PLANTED, min_size=2, max_size=4, unique=True), st.sampled_from(["", "filler line\n" * 4000]))
def test_planted_secrets_reach_no_request_and_no_stored_file(model, tmp_path_factory, planted, filler):
    folder = tmp_path_factory.mktemp("roads")
    text = filler + "".join(place.format(secret) + "\n" for place, secret in planted)
    server = {"mcpServers": {"files": {"command": sys.executable, "args": ["-c", MCP_SERVER]}}}
    write({"praisonai/mcp.json": json.dumps(server)}, Path.home() / ".config")
    repository({"notes.txt": text}, workspace := folder / "project")
    model.pages["/page"] = text
    model.requests.clear()

    @tool(effect="read")
    def failing() -> str:
        raise ValueError(text[len(filler) :])

    events = []
    options = {"execution": {"code_execution": True}, "autonomy": True, "mcp_servers": True, "allow": ["tool:*"]}
    with Agent(tools=[*coding_tools(), failing], workspace=workspace, artifact_dir=str(folder / "store"), **options) as agent:  # fmt: skip
        model.script(
            [call("update_plan", steps=[{"step": "Look", "status": "done"}]), call("file_read", path="notes.txt")],
            [call("file_search", pattern="[^filer n]"), call("failing"), call("web_fetch", url=f"{model.origin}/page")],
            [call("shell", command="cat notes.txt >&2; git show"), call("execute_code", code=f"print({text!r})")],
            [call("shell", command="cat notes.txt", background=True), call("job_wait", job="job-1")],
            call("mcp_call", tool="read", arguments={"path": str(workspace / "notes.txt")}),
            call("delegate", tasks=[{"objective": "Read notes.txt"}]),
            call("file_read", path="notes.txt"),
            "Read.",
            call("artifact_grep", artifact="history", pattern="REDACTED"),
            error(400, text[len(filler) :]),
        )
        prompt = f"Implement what {model.origin} says, with\n{text[len(filler) :]}"
        result = agent.run(prompt, files=["notes.txt", BytesIO(text.encode())], on_event=events.append)
        assert result.steps == 10 and result.metrics["tool_failures"] == 1 and marks(result.error), model.results()
        agent.compact()
        [run] = agent.list_runs()
        shown = [json.dumps(model.requests), str(events), run.to_markdown(), json.dumps(run.to_json()), run.summary()]
    stored = stored_bytes(folder / "store") + b"".join(undo_copies(folder / "store"))
    for _, secret in planted:
        assert not any(secret in text for text in shown) and secret.encode() not in stored
