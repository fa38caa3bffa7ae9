"""Hosts, local services and servers. Every host is a name that only the user's proxy, a mock on loopback, knows."""

import os
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx import Agent, Decision, coding_tools
from praisonctx.workspace.network.proxy import parse_request
from tests.helpers import eventually, git, repository, use, write
from tests.scripted import call
from tests.undoing import Runs
from tests.workspace.sandbox.indexes import ANSWER, GO_MODULE, PACKAGE, Indexes

TALK = "python -c \"import socket; s = socket.create_connection(('{}', {})); s.send(b'ping'); print(s.recv(9))\""


class Service(socketserver.ThreadingTCPServer):
    """Answers `ping` with `pong`. As a proxy it opens a tunnel to itself, or answers a request with its head."""

    daemon_threads = allow_reuse_address = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        self.heard = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, connection, _):
        while data := connection.recv(65536):
            self.heard.append(data.decode())
            if data.startswith(b"CONNECT"):
                connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                connection.sendall(b"pong" if data == b"ping" else b"HTTP/1.0 200 OK\r\n\r\nserved\n")
                return


@pytest.fixture
def service():
    with Service() as server:
        yield server
        server.shutdown()


@pytest.fixture
def names(monkeypatch):
    """What our own lookups of names find. No query leaves the machine."""
    known, look_up = {}, socket.getaddrinfo

    def mock(host, *arguments, **options):
        host = os.fsdecode(host)
        if host.endswith(".test") and host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return look_up(known.get(host, host), *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", mock)
    return known


@pytest.fixture
def internet(service, names, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"http://me:p%40ss@127.0.0.1:{service.port}")
    return service


class User:
    """Gives these answers in turn."""

    def __init__(self, agent, *answers, seconds=0):
        self.asked, self._answers, self._seconds = [], list(answers), seconds
        agent.set_callbacks(self)

    def __call__(self, action):
        self.asked.append(action.rules[0])
        time.sleep(self._seconds)
        return self._answers.pop(0)


def shell(agent, command, **options):
    return use(agent, "shell", command=command, **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_each_answer_grants_what_it_says(kind, agent, internet):
    user = User(agent, True, Decision(True, every_host=True), Decision(False, reason="not that"), Decision(True, True))
    assert shell(agent, "curl -s a.test; curl -sp a.test").count("served") == 2
    assert shell(agent, "curl -s a.test b.test c.test").count("served") == 3
    refused = shell(agent, "curl -sf c.test; curl -sf c.test")
    assert "served" not in refused and refused.count("not that") == 1
    assert "served" in shell(agent, "curl -s d.test")
    assert user.asked == ["net:a.test", "net:b.test", "net:c.test", "net:d.test"]
    with Agent(tools=coding_tools()) as later:
        assert shell(later, "curl -sf a.test; curl -sf d.test").count("served") == 1


def test_what_a_command_leaves_running_gets_no_other_commands_answer(kind, agent, internet):
    user = User(agent, Decision(True, every_host=True), False)
    shell(agent, "(until [ -e go ]; do sleep 0.01; done; curl -sf b.test > out; touch done) > /dev/null 2>&1 &")
    shell(agent, "curl -s a.test; touch go; until [ -e done ]; do sleep 0.01; done")
    assert user.asked == ["net:a.test", "net:b.test"] and not Path("out").read_text()


def test_a_proxy_in_a_tools_settings_is_used_with_its_exceptions(agent, service, names, home):
    proxy = f"127.0.0.1:{service.port}"
    write({".npmrc": f"proxy=http://{proxy}\nnoproxy=b.test,c.test\n"}, home)
    write({".gitconfig": f'[http "http://c.test"]\nproxy = {proxy}\n[http "http://d.test"]\nproxy = {proxy}\n'}, home)
    user = User(agent, True, True, True)
    shell(agent, "curl -s a.test b.test; git ls-remote http://d.test/r")
    assert [request.split("/")[2] for request in service.heard][:2] == ["a.test", "d.test"]
    assert user.asked == ["net:a.test", "net:b.test", "net:d.test"]


def test_a_jobs_question_is_not_buried_under_the_models_words(agent, model, internet):
    order = []
    agent.set_callbacks(lambda action: order.append("question") or True)

    def listen(event):
        if event.type == "text":
            Path("go").touch()
            time.sleep(0.5)
            order.append("words")

    model.script(
        call("shell", command="until [ -e go ]; do sleep 0.01; done; curl -s a.test", background=True), "Done."
    )
    agent.run("Go", on_event=listen)
    assert order[-1] == "question" and order.count("question") == 1


def test_the_users_proxy_gets_its_password_and_commands_do_not(kind, agent, internet):
    User(agent, True)
    assert "p%40ss" not in shell(agent, "env; curl -sp a.test:8443")
    assert internet.heard[0].startswith("CONNECT a.test:8443") and b64encode(b"me:p@ss").decode() in internet.heard[0]
    assert "Proxy-Authorization" not in internet.heard[1]


def test_a_question_pauses_the_command_and_its_clock(kind, agent, internet):
    user = User(agent, True, seconds=1.2)
    fetch = "import urllib.request as u; print(u.urlopen('http://a.test', timeout=0.5).read())"
    result = shell(agent, f'echo once >> log; for n in 1 2 3; do python -c "{fetch}" & done; wait', timeout=1.1)
    assert result.count("served") == 3 and len(user.asked) == 1 and Path("log").read_text() == "once\n"


def test_with_nobody_to_ask_everyone_learns_the_rule(kind, model, praisonai):
    model.script(call("shell", command="curl -sf a.test"), "No.", call("shell", command="curl -sf a.test; true"), "No.")
    failed, went_on = praisonai("Fetch it"), praisonai("-q", "Fetch it")
    assert (failed.returncode, went_on.returncode) == (5, 0)
    assert "--allow net:a.test" in failed.stderr and "net:a.test" in went_on.stderr
    assert "net:a.test" in model.results()[0] and "unsandboxed" not in model.results()[0]


def test_only_an_exact_rule_reaches_a_private_address(kind, model, service, names):
    names["inside.test"] = "127.0.0.1"
    hosts = ["inside.test", "localhost", "127.0.0.1", "2130706433", "[::ffff:127.0.0.1]"]
    fetch = "; ".join(f"curl -sf --noproxy '' http://{host}:{service.port}" for host in hosts)
    with Agent(tools=coding_tools(), allow=["net:*", "net:*.test", "net:127.*", "net:local*"]) as agent:
        assert "served" not in shell(agent, fetch) and not service.heard
    with Agent(tools=coding_tools(), allow=["net:inside.test", f"net:127.0.0.1:{service.port}"]) as agent:
        assert shell(agent, fetch).count("served") == len(hosts)


@pytest.mark.parametrize("mode", ["auto", "full"])
def test_a_denied_host_is_never_asked_about(model, internet, mode):
    with Agent(
        tools=coding_tools(), permissions=mode, allow=["net:*"], deny=["net:*.bad.test", "net:localhost"]
    ) as agent:
        result = shell(agent, f"curl -sf a.test; curl -sf x.BAD.test.; curl -sf localhost:{internet.port}")
    assert result.count("served") == 1 and "net:*.bad.test denies" in result


def test_a_read_only_run_has_no_network(kind, model, internet):
    with Agent(tools=coding_tools(), permissions="read-only", allow=["net:*", "net:localhost"]) as agent:
        assert "read-only" in shell(agent, f"curl -sf a.test; {TALK.format('127.0.0.1', internet.port)}")
    assert not internet.heard


def test_a_local_service_asks_once_and_an_empty_port_never(kind, agent, service):
    user = User(agent, False, True)
    assert "sandbox" not in shell(agent, TALK.format("localhost", free_port()))
    assert "ConnectionRefusedError" in shell(agent, TALK.format("localhost", service.port)) and not service.heard
    for host in ("localhost", "127.0.0.1", "::ffff:127.0.0.1"):
        assert "pong" in shell(agent, TALK.format(host, service.port))
    assert user.asked == [f"net:localhost:{service.port}"] * 2
    agent.remove_rule(user.asked[0])
    agent.set_callbacks(None)
    assert "pong" not in shell(agent, TALK.format("localhost", service.port))


def test_services_and_hosts_work_for_a_command_that_cannot_be_watched(model, service):
    talk = TALK.format("localhost", service.port)
    assert Runs("refused", model).prompt(f"{talk} | grep pong")["exit_code"] == 5 and not service.heard
    Runs("refused", model).prompt(talk, options=["--allow", f"net:localhost:{service.port}"])
    assert "pong" in model.results()[0]


def test_python_code_is_asked_about_too(kind, agent, internet):
    user = User(agent, Decision(True, every_host=True), False)
    fetch = "import urllib.request as u; print(u.urlopen('http://{}').read())"
    assert "served" in use(agent, "execute_code", code=fetch.format("a.test"))
    assert "said no" in use(agent, "execute_code", code=fetch.format("b.test")) and len(user.asked) == 2


def test_a_server_can_be_opened_by_the_user_and_by_later_commands(kind, agent):
    user, port = User(agent), free_port()
    write({"page": "hello"})
    shell(agent, f"python -m http.server {port}", background=True)
    fetch = ["curl", "-sf", f"http://localhost:{port}/page"]
    eventually(lambda: subprocess.run(fetch, capture_output=True).stdout == b"hello")
    assert "hello" in shell(agent, " ".join(fetch)) and not user.asked
    use(agent, "job_stop", job="job-1")
    eventually(lambda: subprocess.run(fetch, capture_output=True).returncode == 7)


def test_a_port_is_free_again_as_soon_as_its_server_has_gone(kind, agent, service):
    User(agent, True)
    assert "pong" in shell(agent, TALK.format("localhost", service.port))
    service.shutdown()
    service.server_close()
    serve = f"python -c \"import socket, time; s = socket.create_server(('', {service.port})); time.sleep(0.1)\""
    assert shell(agent, f"{serve} && ! curl -s localhost:{service.port} && {serve}") == "Exit code 0."


def test_no_other_address_is_reached_or_listened_on(kind, model):
    """This runs in a network of its own, whose other address has a server that stands for the internet."""
    script = """
import socket, subprocess, sys, time
from praisonctx import Agent, coding_tools
from tests.helpers import use
from tests.scripted import ScriptedModel
subprocess.run("ip link set lo up && ip link add name one type veth peer name two && ip address add 198.51.100.1/24 dev one && ip link set one up && ip link set two up", shell=True, check=True)
outside, datagrams = socket.create_server(("198.51.100.1", 81)), socket.socket(type=socket.SOCK_DGRAM)
datagrams.bind(("0.0.0.0", 53))
agent = Agent(tools=coding_tools(), llm="scripted", base_url=ScriptedModel().url, allow=["net:*"])
print(use(agent, "shell", command="echo > /dev/tcp/198.51.100.1/81; echo > /dev/udp/198.51.100.1/53; echo > /dev/udp/127.0.0.1/53"))
use(agent, "shell", command="python -m http.server 8000 --bind 0.0.0.0", background=True)
while socket.socket().connect_ex(("127.0.0.1", 8000)):
    time.sleep(0.02)
import select
assert socket.socket().connect_ex(("198.51.100.1", 8000)) and not select.select([outside, datagrams], [], [], 0)[0]
"""  # fmt: skip
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3]), "PATH": f"{os.environ['PATH']}:/usr/sbin"}
    command = ["unshare", "--map-root-user", "--net", sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert "refused a connection to 198.51.100.1 port 81" in done.stdout


def test_the_model_learns_when_the_user_has_its_servers_port(agent, service):
    shell(agent, f"python -m http.server {service.port} > log 2>&1 &")
    wait = "until grep -q Serving log; do sleep 0.02; done; "
    result = shell(agent, f"{wait} curl -s localhost:{service.port}/log")
    assert "Serving" in result and not service.heard
    assert f"Port {service.port} is in use outside" in str(agent.context_manager.get_history())


def test_the_users_unix_sockets_are_out_of_reach_and_the_commands_own_are_not(kind, agent, home):
    shell(agent, "true")
    connect = 'python -c "import socket; socket.socket(1).connect({!r})"'
    for name in (str(home / "s"), "s", f"\0ours-{os.getpid()}"):
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(name)
            listener.listen()
            shell(agent, connect.format(name).replace("connect", "bind"))
            assert "Exit code 1" in shell(agent, connect.format(name))
    own = "import socket; s = socket.socket(1); s.bind('own'); s.listen(); socket.socket(1).connect('own')"
    assert shell(agent, f'python -c "{own}"') == "Exit code 0."


CARGO = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
PROJECTS = {
    "python": (
        {".config/pip/pip.conf": "[global]\nindex-url = http://index.test/simple/\ntrusted-host = index.test\n"},
        {".gitignore": "lib\n", "requirements.txt": ""},
        f"python -m pip install -q --disable-pip-version-check --target lib {PACKAGE} && echo {PACKAGE} > requirements.txt",
        "PYTHONPATH=lib python -c 'import acme_tiny; print(acme_tiny.ANSWER)'",
    ),
    "npm": (
        {".npmrc": "registry=http://index.test/npm/\naudit=false\nupdate-notifier=false\n//index.test/:_authToken=TOKEN\n"},
        {".gitignore": "node_modules\n", "package.json": "{}"},
        f"npm install {PACKAGE}",
        f"node -p \"require('{PACKAGE}').ANSWER\"",
    ),
    "go": (
        {".config/go/env": "GOPROXY=http://index.test/go\nGOSUMDB=off\nGOTOOLCHAIN=local\n"},
        {"go.mod": "module app\n\ngo 1.19\n"},
        f"go get {GO_MODULE}",
        f"cat $(go list -m -f '{{{{.Dir}}}}' {GO_MODULE})/*.go",
    ),
    "cargo": (
        {".cargo/config.toml": '[source.crates-io]\nreplace-with = "own"\n[registries.own]\nindex = "sparse+http://index.test/cargo/"\n'},
        {".gitignore": "target\n", "Cargo.toml": CARGO, "src/main.rs": 'fn main() { println!("{}", acme_tiny::ANSWER); }'},
        f"echo '[dependencies]\n{PACKAGE} = \"1\"' >> Cargo.toml && cargo fetch",
        "cargo run -q",
    ),
}  # fmt: skip


@pytest.mark.parametrize("tool", PROJECTS)
def test_adding_a_dependency_and_committing_takes_one_question(kind, model, home, identity, names, monkeypatch, tool):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    settings, files, install, run = PROJECTS[tool]
    write(settings, home)
    repository(files)
    if cargo := shutil.which("cargo"):  # rustup keeps its toolchains beside its programs, and pip runs it too
        monkeypatch.setenv("RUSTUP_HOME", str(Path(cargo).parents[1].with_name(".rustup")))
    with Indexes() as index, Agent(tools=coding_tools()) as agent:
        monkeypatch.setenv("HTTP_PROXY", index.url)
        user = User(agent, Decision(True, always=True))
        result = shell(agent, f"{install} && {run} && git switch -qc dependency && git add -A && git commit -qm Add")
    assert result.startswith("Exit code 0.\n") and ANSWER in result and "refused" not in result, result
    assert user.asked == ["net:index.test"] and git("log", "-1", "--format=%D") == "HEAD -> dependency\n"
    assert "TOKEN" not in str(index.requests)


@given(st.lists(st.sampled_from([b"GET", b"CONNECT", b" ", b"http://", b"a.test", b":", b"80", b"[", b"]", b"@", b"/", b"\r\n", b"\xff", b"*", b" HTTP/1.1"]) | st.binary(max_size=2)))  # fmt: skip
def test_the_proxy_reads_any_head_as_one_plain_host_or_not_at_all(pieces):
    with suppress(ValueError):
        host, port = parse_request(b"".join(pieces) + b"\r\n\r\n").endpoint
        assert host and not set(host) & set(" *?[/@\r\n") and 0 < port < 65536


@pytest.mark.parametrize("kind", ["landlock"], indirect=True)
@pytest.mark.parametrize("version", [1, 4])
def test_an_older_landlock_in_a_container_keeps_the_same_bounds(kind, agent, service, home, monkeypatch, version):
    monkeypatch.setattr("praisonctx.workspace.sandbox.landlock.version", lambda: version)
    monkeypatch.setattr("praisonctx.workspace.guard.socket_calls.can_take_sockets", lambda: False)
    write({"kept": "1"}, home)
    user = User(agent, False, True)
    talk = TALK.format("localhost", service.port)
    assert "pong" not in shell(agent, talk) and "pong" in shell(agent, talk) and len(user.asked) == 2
    with subprocess.Popen(["sleep", "300"]) as process:
        shell(agent, f"kill {process.pid}; python -c \"import os; os.truncate('{home}/kept', 0)\"")
        assert process.poll() is None and (home / "kept").read_text() == "1"
        process.kill()
    assert shell(agent, "git init -q && git add -A && mkdir a && touch b && mv b a") == "Exit code 0."
