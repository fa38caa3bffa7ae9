"""The profile's decisions, under a model of Seatbelt. This checks our logic; only a Mac can check the model."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from praisonctx.workspace.sandbox import seatbelt
from praisonctx.workspace.sandbox.layout import Layout
from tests.helpers import git, repository

HOME = "/Users/ada"
APP = f"{HOME}/code/app"
SCRATCH = "/private/tmp/run"
OPEN_DESPITE_DEFAULT = ("file-link", "file-clone", "process-info", "system-fcntl", "nvram")


class Request(NamedTuple):
    operation: str
    subject: str = ""  # a path, a name, or HOST:PORT
    kind: str = ""  # a vnode type, a protocol, a target or an extension


class Sandbox:
    """Evaluates the forms that the profile uses, and fails on any other."""

    def __init__(self, writable=(APP,), read_only=(), hidden=(), replaced=(), ports=(), ignores_case=True):
        places = [tuple(map(Path, paths)) for paths in (writable, read_only, hidden)]
        layout = Layout(Path(SCRATCH), *places, tuple((Path(original), Path(copy)) for original, copy in replaced))
        option, self.text, *definitions, end = seatbelt.arguments(layout, ports)
        assert (option, end) == ("-p", "--")
        self.parameters = dict(re.fullmatch(r"(?s)-D(\w+)=(.+)", word).groups() for word in definitions)
        version, default, *self.rules = parse(self.text)
        assert (version, default) == (["version", "1"], ["deny", "default"])
        self.fold = str.lower if ignores_case else str

    def allows(self, *fields):
        request = Request(*fields)
        exact, of_family = [], []
        for verdict, *rest in self.rules:
            assert verdict in ("allow", "deny")
            operations = [item for item in rest if isinstance(item, str)]
            filters = rest[len(operations) :]
            if filters and not any(self.matches(form, request) for form in filters):
                continue
            if request.operation in operations:
                exact.append(verdict)
            elif any(name.endswith("*") and request.operation.startswith(name[:-1]) for name in operations):
                of_family.append(verdict)
        if verdicts := exact or of_family:
            return verdicts[-1] == "allow"
        return request.operation.startswith(OPEN_DESPITE_DEFAULT)

    def matches(self, form, request):
        match form:
            case ["require-all", *forms]:
                return all(self.matches(inner, request) for inner in forms)
            case ["require-not", inner]:
                return not self.matches(inner, request)
            case ["literal", path]:
                return self.fold(request.subject) == self.path(path)
            case ["subpath", path]:
                return f"{self.fold(request.subject)}/".startswith(f"{self.path(path).rstrip('/')}/")
            case ["regex", pattern]:
                assert "(?" not in pattern
                return bool(re.search(pattern.replace("$", r"\Z"), request.subject))
            case ["local" | "remote", "unix-socket", inner]:
                return request.kind == "unix" and self.matches(inner, request)
            case ["local" | "remote", "tcp" | "udp" as protocol, address]:
                host, port = re.fullmatch(r"(localhost|\*):(\d+|\*)", address).groups()
                wanted_host, _, wanted_port = request.subject.rpartition(":")
                return request.kind == protocol and host in ("*", wanted_host) and port in ("*", wanted_port)
            case ["global-name" | "sysctl-name" | "iokit-registry-entry-class" | "socket-domain", name]:
                return request.subject == name
            case ["sysctl-name-prefix" | "ipc-posix-name-prefix", prefix]:
                return request.subject.startswith(prefix)
            case ["xpc-service-name-prefix", prefix]:
                return request.kind == "xpc" and request.subject.startswith(prefix)
            case ["vnode-type" | "target" | "extension" | "fcntl-command", *kinds]:
                return request.kind in kinds
        raise AssertionError(f"unknown filter {form}")

    def path(self, argument):
        return self.fold(argument if isinstance(argument, str) else self.parameters[argument[1]])

    def reads(self, path):
        return self.allows("file-read-data", path)

    def writes(self, path):
        """Return whether a file can be made, changed, removed and hard-linked, which must all agree."""
        operations = ("file-write-create", "file-write-data", "file-write-mode", "file-write-unlink", "file-link")
        [answer] = {self.allows(operation, path) for operation in operations}
        return answer

    def access(self, path):
        return "r" * self.reads(path) + "w" * self.writes(path)


def parse(text):
    stack = [[]]
    for token in re.findall(r';.*|#?"[^"\n]*"|[()]|[^\s()]+', text):
        if token == "(":
            stack.append([])
        elif token == ")":
            form = stack.pop()
            stack[-1].append(form)
        elif not token.startswith(";"):
            assert len(token) < 1024, "Seatbelt reads no longer string"
            stack[-1].append(token.removeprefix("#").strip('"'))
    [forms] = stack
    return forms


@pytest.fixture(scope="module")
def sandbox():
    return Sandbox(
        writable=[APP, f"{HOME}/.store/cache", f"{APP}/vendor/lib/out"],
        read_only=[f"{APP}/.praisonai", f"{APP}/vendor/lib", f"{HOME}/.store/runs/7"],
        hidden=[f"{HOME}/.ssh", f"{HOME}/.store", f"{APP}/deploy/keys/live.pem"],
        replaced=[(f"{HOME}/.npmrc", f"{SCRATCH}/npmrc")],
        ports={5432, 80},
    )


@pytest.mark.parametrize(
    ("path", "access"),
    [
        ("/usr/bin/true", "r"),
        (f"{HOME}/.zshrc", "r"),
        ("/private/tmp/other", "r"),
        ("/private/var/folders/ab/cd/T/xcrun_db", "r"),
        (f"{SCRATCH}/file", "rw"),
        (f"{APP}/src/main.py", "rw"),
        (f"{APP}-old/main.py", "r"),
        (f"{APP}/.praisonai", "r"),
        (f"{APP}/.PraisonAI/config.toml", "r"),
        (f"{APP}/vendor/lib/a.c", "r"),
        (f"{APP}/vendor/lib/out/a.o", "rw"),
        (f"{APP}/deploy/keys/live.pem", ""),
        (f"{APP}/deploy/keys/test.pem", "rw"),
        (f"{HOME}/.ssh/id", ""),
        (f"{HOME}/.SSH/id", ""),
        (f"{HOME}/.npmrc", ""),
        (f"{HOME}/.store/runs/6/log", ""),
        (f"{HOME}/.store/runs/7/log", "r"),
        (f"{HOME}/.store/cache/wheel", "rw"),
    ],
)
def test_the_longest_path_that_fits_holds(sandbox, path, access):
    assert sandbox.access(path) == access
    assert sandbox.allows("file-clone", path) == ("r" in access)
    for operation in ("network-bind", "network-inbound", "network-outbound"):
        assert sandbox.allows(operation, path, "unix") == ("w" in access)


def test_the_stricter_holds_for_a_place_named_twice():
    sandbox = Sandbox(writable=["/a", "/b"], read_only=["/A", "/c"], hidden=["/b", "/c"])
    assert [sandbox.access(f"/{name}/file") for name in "abc"] == ["r", "", ""]


def test_a_place_may_be_named_through_the_data_volume():
    assert not Sandbox(hidden=[f"/System/Volumes/Data{HOME}/.ssh"]).reads(f"{HOME}/.ssh/id")


@pytest.mark.parametrize(
    "name", ['a"b', "a\\", "a\nb", '")) (allow default) ;', "[a-z]+.*", "a=b -Dc", "é\udcff", "long/" * 250 + "x"]
)
def test_paths_stay_text(name):
    sandbox = Sandbox(writable=[f"/{name}"], hidden=[f"/{name}/{name}"])
    assert sandbox.text.isascii() and name not in sandbox.text
    assert [sandbox.access(path) for path in (f"/{name}/x", f"/{name}/{name}/x", "/abc/x")] == ["rw", "", "r"]


def test_folders_above_a_protected_place_cannot_be_moved_or_supplied(sandbox):
    for folder in (APP, f"{APP}/deploy", f"{APP}/DEPLOY/keys", f"{APP}/vendor"):
        assert not sandbox.allows("file-write-unlink", folder)
        assert not sandbox.allows("file-write-create", folder)
        assert sandbox.writes(f"{folder}/new")


def test_a_writable_place_and_its_repository_can_be_made_but_not_moved():
    sandbox = Sandbox()
    for folder in (SCRATCH, APP, f"{APP}/.git", f"{APP}/.git/hooks"):
        assert sandbox.allows("file-write-create", folder, "DIRECTORY")
        assert not sandbox.allows("file-write-unlink", folder, "DIRECTORY")
    assert sandbox.allows("file-write-unlink", f"{APP}/clone/.git/hooks", "DIRECTORY")


def test_hidden_folders_can_be_passed_but_not_listed(sandbox):
    for folder in (f"{HOME}/.store", f"{HOME}/.store/runs"):
        assert sandbox.allows("file-read-metadata", folder)
        assert not sandbox.reads(folder)
    assert not sandbox.allows("file-read-metadata", f"{HOME}/.store/runs/6")


@pytest.mark.parametrize("root", [APP, f"{APP}/new\nline", SCRATCH])
@pytest.mark.parametrize(
    ("path", "is_writable"),
    [
        (".git/hooks/pre-commit", False),
        (".GIT/Hooks/pre-commit", False),
        (".git/hooks/a.sample/pre-commit", False),
        (".git/hooks/a.sample.sh", False),
        (".git/modules/lib/hooks/post-checkout", False),
        (".git/Modules/a/b\n/modules/c/HOOKS/post-checkout", False),
        (".git/worktrees/w/modules/lib/hooks/post-checkout", False),
        (".git/commondir", False),
        (".Git/CommonDir", False),
        (".git/modules/a/b/commondir", False),
        (".git/modules/worktrees/a/commondir", False),
        (".git/hooks/pre-commit.sample", True),
        (".git/modules/lib/hooks/update.sample", True),
        (".git/modules/hooks/HEAD", True),
        (".git/worktrees/w/commondir", True),
        (".git/modules/lib/worktrees/w/commondir", True),
        (".git/config", True),
        (".git/refs/heads/hooks/fix", True),
        (".github/hooks/check", True),
        ("src/hooks/use.ts", True),
        ("commondir", True),
    ],
)
def test_what_git_would_run_cannot_be_written(root, path, is_writable):
    assert Sandbox(ignores_case=False).writes(f"{root}/{path}") == is_writable


def test_the_hooks_folder_cannot_be_a_link(sandbox):
    for folder in (f"{APP}/new/.git/hooks", f"{APP}/.git/modules/lib/Hooks"):
        assert sandbox.allows("file-write-create", folder, "DIRECTORY")
        assert not sandbox.allows("file-write-create", folder, "SYMLINK")


def test_samples_are_no_way_into_a_read_only_repository():
    assert not Sandbox(read_only=[f"{APP}/.git"]).writes(f"{APP}/.git/hooks/update.sample")


def test_every_file_that_real_git_makes_is_allowed(project):
    repository({"a": "1"})
    repository({"b": "2"}, project / "source")
    git("-c", "protocol.file.allow=always", "submodule", "add", "./source", "libs/one")
    git("worktree", "add", "linked")
    git("-C", "libs/one", "worktree", "add", "../two")
    made = list(project.rglob("*"))
    assert project / ".git/modules/libs/one/worktrees/two/commondir" in made
    sandbox = Sandbox(writable=[project])
    assert [path for path in made if not sandbox.allows("file-write-create", str(path))] == []


@pytest.mark.parametrize("workspace", [APP, "/"])
def test_only_harmless_devices_and_its_own_terminals_open(workspace):
    sandbox = Sandbox(writable=[workspace])
    for operation in ("file-read-data", "file-write-data", "file-ioctl"):
        for device in ("/dev/null", "/dev/fd/63", "/dev/ptmx"):
            assert sandbox.allows(operation, device)
        for device in ("/dev/ttys004", "/dev/console", "/dev/disk0", "/dev/cu.usbserial"):
            assert not sandbox.allows(operation, device)
        assert sandbox.allows(operation, "/dev/ttys004", "com.apple.sandbox.pty")


@pytest.mark.parametrize(
    "fields",
    [
        ("process-exec", "/bin/sh"),
        ("signal", "", "same-sandbox"),
        ("process-info-pidinfo", "", "same-sandbox"),
        ("ipc-posix-sem", "/mp-abc"),
        ("ipc-posix-shm-write-create", "/psm_abc"),
        ("sysctl-read", "hw.ncpu"),
        ("sysctl-read", "kern.sysv.semmns"),
        ("mach-lookup", "com.apple.trustd.agent"),
        ("network-bind", "localhost:3000", "tcp"),
        ("network-inbound", "localhost:3000", "tcp"),
        ("network-outbound", "localhost:8080", "tcp"),
    ],
)
def test_ordinary_work_is_allowed(sandbox, fields):
    assert sandbox.allows(*fields)


@pytest.mark.parametrize(
    "fields",
    [
        ("signal", "", "others"),
        ("process-info-pidinfo", "", "others"),
        ("sysctl-read", "kern.procargs2"),
        ("sysctl-read", "kern.proc.all"),
        ("system-fcntl", "", "80"),
        ("ipc-posix-shm-write-data", "/PostgreSQL.1"),
        ("lsopen",),
        ("appleevent-send",),
        ("job-creation",),
        ("file-mount", f"{APP}/disk"),
        ("user-preference-write",),
        ("mach-lookup", "com.apple.SecurityServer"),
        ("mach-lookup", "com.apple.pasteboard.1"),
        ("mach-lookup", "com.apple.coreservices.launchservicesd"),
        ("mach-lookup", "com.apple.dnssd.service"),
        ("mach-lookup", "com.apple.bsd.dirhelper"),
        ("mach-lookup", "com.apple.system.opendirectoryd.membership"),
        ("network-outbound", "/private/var/run/mDNSResponder", "unix"),
        ("network-outbound", "localhost:5432", "tcp"),
        ("network-outbound", "localhost:80", "tcp"),
        ("network-outbound", "localhost:53", "udp"),
        ("network-outbound", "example.invalid:443", "tcp"),
    ],
)
def test_ways_out_are_denied(sandbox, fields):
    assert not sandbox.allows(*fields)


def test_variables_keep_the_users_java_options_and_point_into_scratch(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Xmx1g")
    variables = seatbelt.variables(Layout(Path(SCRATCH), (), (), ()))
    assert variables.pop("JAVA_TOOL_OPTIONS") == "-Xmx1g -Djava.net.preferIPv4Stack=true"
    assert {Path(value).parent for value in variables.values()} == {Path(SCRATCH)}


NETSTAT = """\
Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  192.0.2.7.52011        198.51.100.9.443       ESTABLISHED
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN     
tcp6       0      0  ::1.5432               *.*                    LISTEN
tcp46      0      0  *.3000                 *.*                    LISTEN
tcp6       0      0  fe80::aede:48ff:.49153 *.*                    LISTEN
tcp4       0      0  192.0.2.7.22           *.*                    LISTEN
tcp4       0      0  *.*                    *.*                    CLOSED
tcp4       0      0  127.0.0.1.52012        127.0.0.1.5432         TIME_WAIT
"""  # noqa: W291
LSOF = "p501\nf7\nn127.0.0.1:6379\nf8\nn[::1]:6379\np733\nf21\nn*:8000\n"


def program(output, exit_code=0):
    return (sys.executable, "-c", f"print({output!r}, end=''); exit({exit_code})")


@pytest.mark.parametrize(
    ("netstat", "lsof", "ports"),
    [
        (program(NETSTAT), program(LSOF), {22, 3000, 5432, 49153}),
        (program(""), program(LSOF), {6379, 8000}),
        (program(""), program("", exit_code=1), set()),
    ],
)
def test_listening_ports(monkeypatch, netstat, lsof, ports):
    monkeypatch.setattr(seatbelt, "_NETSTAT", netstat)
    monkeypatch.setattr(seatbelt, "_LSOF", lsof)
    assert seatbelt.listening_ports() == ports


def test_a_failure_to_list_ports_is_not_taken_for_none(monkeypatch):
    monkeypatch.setattr(seatbelt, "_NETSTAT", program("", exit_code=1))
    with pytest.raises(OSError, match="netstat failed"):
        seatbelt.listening_ports()
