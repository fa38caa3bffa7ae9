"""Answers of "always", listing and removing rules, hosts, and added folders."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from praisonctx import Action, Agent, Decision, Rule, StorageError, UsageError, coding_tools
from praisonctx.cli.render.blocks import Questions
from praisonctx.paths import config_dir
from praisonctx.workspace.hosts import Endpoint, matches, names_exactly, normal_host
from praisonctx.workspace.permissions import Permissions
from tests.helpers import use_all, write
from tests.scripted import call


def outside(command):
    return call("shell", command=command, unsandboxed=True)


def say_always(*commands, **options):
    with Agent(tools=coding_tools(), approve=lambda action: Decision(True, always=True), **options) as agent:
        use_all(agent, *map(outside, commands))
        return agent


def asked_about(*commands, agent=None):
    asked = []
    agent = agent or Agent(tools=coding_tools())
    agent.set_callbacks(lambda action: asked.append(action.subject))
    use_all(agent, *map(outside, commands))
    return asked


def saved_file():
    [path] = (config_dir() / "rules").iterdir()
    return path


def test_always_is_saved_privately_for_this_project_alone(model, praisonai, project, tmp_path):
    say_always("true a", allow=["echo *"])
    assert json.loads(saved_file().read_text())["allow"] == ["command:true a"]
    assert saved_file().stat().st_mode & 0o077 == 0 and not list(project.iterdir())
    (tmp_path / "other").mkdir()
    model.script(outside("true a"), "Done.", outside("true a"), "Done.")
    assert praisonai("Run it").returncode == 0
    assert praisonai("-C", tmp_path / "other", "Run it").returncode == 5


def test_outside_the_sandbox_always_means_that_line_and_no_other(model):
    lines = ["echo -b x", "cd .", "echo a b", "echo *", "true && echo 'c d'"]
    others = ["echo -- .", "echo -b x y", "cd . && echo a b", "echo 'a b'", "echo z", "true", "echo 'c d'"]
    say_always(*lines)
    assert asked_about(*lines, *others) == others


def test_a_rule_that_the_user_wrote_still_covers_parts(model):
    assert asked_about("cd . && echo 'a'", agent=Agent(tools=coding_tools(), allow=["cd .", "echo a"])) == []


def test_a_removal_holds_at_once_for_another_agent(model):
    first = say_always("true a", "true b")
    second = Agent(tools=coding_tools())
    assert asked_about("true a", agent=second) == []
    assert first.remove_rule("true a") == [Rule("allow", "command:true a", "saved")]
    assert second.status().rules == ["command:true b"] and asked_about("true a", agent=second) == ["true a"]


def test_processes_that_save_at_once_lose_nothing(model):
    script = (
        "import sys, pathlib; from praisonctx.config.saved_rules import SavedRules\n"
        "for n in range(60): SavedRules(pathlib.Path.cwd(), sys.exit).add([f'net:{sys.argv[1]}{n}'])"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "abc"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(Agent().status().rules) == 180


@pytest.mark.parametrize("content", ['{"allow": ["command:tr', '{"allow": "*"}', "[]"])
def test_a_damaged_file_is_reported_and_kept_and_the_answer_still_holds(model, content):
    say_always("true a")
    saved_file().write_text(content)
    events = []
    agent = say_always("true b", on_event=events.append)
    warnings = [event.message for event in events if event.type == "notice" and event.kind == "warning"]
    assert len(warnings) == 2 and all(f"{saved_file()} is damaged" in text for text in warnings)
    assert saved_file().read_text() == content and agent.list_rules() == [Rule("allow", "command:true b", "unsaved")]


def test_a_file_that_cannot_be_written_keeps_its_rules(model, monkeypatch):
    def refuse(*arguments):
        raise OSError(28, "No space left on device")

    say_always("true a")
    monkeypatch.setattr(Path, "replace", refuse)
    agent = say_always("true b")
    with pytest.raises(StorageError, match=r"Cannot write .* No space"):
        agent.remove_rule("true a")
    assert {rule.text: rule.source for rule in agent.list_rules()} == {
        "command:true a": "saved",
        "command:true b": "unsaved",
    }


def test_chat_lists_and_removes_rules(model, praisonai):
    say_always("true a")
    write({"config.toml": 'allow = ["pytest *"]\ndeny = ["read:.env"]'}, config_dir())
    file = config_dir() / "config.toml"
    lines = ["", "remove 2", "remove 'pytest *'", "remove rm *", "remove 1", "remove 9", "remove x", "remove", ""]
    done = praisonai("chat", "--deny", "rm *", input="".join(f"/permissions {line}\n" for line in lines))
    assert done.stdout.splitlines() == [
        "Permissions: auto",
        f"  1  allow command:pytest *  ({file})",
        "  2  allow command:true a  (saved for this project)",
        f"  3  deny  read:.env  ({file})",
        "  4  deny  command:rm *  (an option)",
        "Removed allow command:true a.",
        f"Removed allow command:pytest * until you leave. It comes from {file}, which can set it again next time.",
        "Removed deny command:rm * until you leave. It comes from an option, which can set it again next time.",
        "Permissions: auto",
        f"  1  deny  read:.env  ({file})",
    ]
    for complaint in ("can be removed only there", "no rule 9", "no rule 'x'", "Use: /permissions remove"):
        assert complaint in done.stderr
    assert Agent().status().rules == ["command:pytest *"]


def test_the_error_names_each_rule_that_fits_whole(model, praisonai):
    commands = ["true a", "true " + "x" * 400, "true b", "true a"]
    model.script(*map(outside, commands), "Done.")
    error = json.loads(praisonai("--output", "json", "Run them").stdout)["error"]
    assert error.endswith("and 2 more. To allow it: --allow 'true a' --allow 'true b' (and 1 more rule)")


def answered(action, answer):
    shown = []
    decision = Questions(lambda question: shown.append(question) or answer, colour=False).approve(action)
    return shown[0], decision


def test_a_question_shows_its_whole_rule():
    command = "git commit -m '" + "long " * 40 + "'"
    assert f"a: always ({command})" in answered(Action("command", command), "y")[0]
    assert "a: always (edit:*)" in answered(Action("edit", "a"), "y")[0]


def test_a_question_about_a_host_has_its_own_choices():
    question, decision = answered(Action("net", "[fd00::1]:5432", detail="make test"), "e")
    assert "y: this host   e: every host for this command   a: always (net:[fd00::1]:5432)   n: no" in question
    assert "make test" in question and decision == Decision(True, every_host=True)
    assert answered(Action("command", "ls"), "e")[1] == Decision(False, reason="e")


@pytest.mark.parametrize("subject", ["a.test", "a.test:8080", "[fd00::1]:80", "*", "[a-z].test", "[::1]:*"])
def test_always_for_a_host_covers_no_other(subject):
    permissions = Permissions("auto", Action("net", subject).rules)
    assert not any(permissions.allows(Action("net", other)) for other in ("b.test", "[fd00::2]:80", "localhost:1"))
    assert permissions.allows(Action("net", subject)) or subject == "[::1]:*"


def test_what_is_allowed_does_not_wait_for_an_open_question_and_what_waits_is_checked_again():
    is_open, may_answer, asked = threading.Event(), threading.Event(), []

    def approve(action):
        asked.append(action)
        is_open.set()
        return Decision(may_answer.wait(20), always=True)

    permissions = Permissions("auto", ["net:a.test"], approve)
    threads = [threading.Thread(target=permissions.require, args=[Action("net", "b.test")]) for _ in range(2)]
    for thread in threads:
        thread.start()
    is_open.wait(20)
    assert permissions.require(Action("net", "a.test")) == Decision(True)
    assert permissions.require(Action("net", "c.test"), lambda: True) == Decision(True)
    may_answer.set()
    for thread in threads:
        thread.join()
    assert len(asked) == 1 and permissions.allowed("net") == ["a.test", "b.test"]
    assert permissions.require(Action("net", "a.test"), lambda: False).always


@pytest.mark.parametrize(
    ("normal", "spellings"),
    [
        ("localhost", "LocalHost. 127.0.0.1 2130706433 0x7f.1 127.1 0 0.0.0.0 [::1] :: ::ffff:127.0.0.1 0:0::1"),
        ("192.0.2.1", "0300.0.2.1 [::FFFF:c000:201] 192.0.2.1."),
        ("fd00::1", "[FD00:0::0001]"),
        ("xn--bcher-kva.test", "Bücher.test"),
        ("1a.be", "1A.be"),
    ],
)
def test_a_host_has_one_spelling(normal, spellings):
    assert {normal_host(text) for text in spellings.split()} == {normal}


@pytest.mark.parametrize(
    ("host", "exact", "wild", "missing"),
    [
        ("a.b.test", "A.b.test. a.b.test:443 a.b.test:* https://a.b.test/", "* *.test *:443", "b.test a.b.test:80"),
        ("localhost", "127.0.0.1:443 [::1]:443 ::1 [[]::1]:443", "127.* local*", "[::1]:80 127.0.0.2"),
        ("fd00::1", "[fd00:0::1] fd00::1 [fd00::1]:*", "[fd00::*]:443 fd00:*:*", "[fd00::2]:443 [fd00::*]:80"),
    ],
)
def test_what_a_host_pattern_covers(host, exact, wild, missing):
    endpoint, patterns = Endpoint(host, 443), f"{exact} {wild} {missing}".split()
    assert [pattern for pattern in patterns if matches(pattern, endpoint)] == f"{exact} {wild}".split()
    assert [pattern for pattern in patterns if names_exactly(pattern, endpoint)] == exact.split()


def test_added_folders_add_up_and_count_from_the_right_place(model, home, tmp_path):
    write(dict.fromkeys(["home/notes/a", "deep/work/in/a", "deep/lib/sub/a", "lib/a"], ""), tmp_path)
    (tmp_path / "link").symlink_to("lib")
    write({"config.toml": 'add_dirs = ["~/notes", "../lib/sub", "../lib", "in", "gone", "~"]'}, config_dir())
    agent = Agent(workspace=tmp_path / "deep/work", add_dirs=[Path("../link"), "../lib"])
    assert agent._services.added_folders == [home / "notes", tmp_path / "deep/lib", tmp_path / "lib"]
    gone, too_wide = (event.message for event in agent.take_events())
    assert "there is no folder" in gone and "home folder" in too_wide


@pytest.mark.parametrize(("folder", "why"), [("gone", "no folder"), ("~", "home"), ("/", "home"), ("", "paths")])
def test_a_bad_folder_as_an_option_is_an_error(model, praisonai, folder, why):
    done = praisonai("--add-dir", folder, "Go")
    assert done.returncode == 2 and why in done.stderr


def test_tmp_itself_cannot_be_added(model, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: Path("/nowhere"))
    with pytest.raises(UsageError, match="shares /tmp"):
        Agent(add_dirs="/tmp")
