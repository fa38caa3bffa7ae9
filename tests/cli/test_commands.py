"""The commands that need no model, and slash commands in a piped chat."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from praisonctx.runs.layout import disk_usage
from tests.helpers import fake_key, write
from tests.live.tasks import manual
from tests.reference import COMPLETIONS, ROOT
from tests.scripted import call


def test_artifacts_can_be_added_explored_and_removed(praisonai):
    data = manual({50: "Tighten the flange bolts."}).encode() + b"\xff last"
    artifact = praisonai("artifacts", "add", "-", input=data).stdout.decode().strip()

    def ask(action, *arguments):
        return praisonai("artifacts", action, artifact, *arguments, input=b"")

    assert ask("export").stdout == data and ask("tail", "-n", 1).stdout == b"\xff last"
    assert ask("head", "--lines", 1).stdout == b"# Manual\n" and ask("chunk", 3, 3).stdout == b"## Section 0\n"
    assert ask("grep", "-i", "FLANGE").stdout == b"817:Tighten the flange bolts.\n"
    assert json.loads(ask("grep", "flange", "--json").stdout)[0]["line_number"] == 817
    assert [ask("grep", pattern).returncode for pattern in ("absent", "(")] == [1, 2]
    assert b"817:Tighten" in ask("search", "bolt tightening").stdout
    assert b"3: ## Section 0" in ask("toc").stdout and b"Outline" in ask("show").stdout
    ask("export", "-o", "copy")
    assert Path("copy").read_bytes() == data and artifact in praisonai("artifacts", "list").stdout
    ask("rm")
    assert ask("head").returncode == 2


def test_runs_can_be_listed_shown_exported_and_pruned(model, praisonai, home):
    model.script(call("shell", command="echo '```'; seq 30000 | tee out"), "Counted.", "Second.")
    praisonai("Count them")
    praisonai("Another")
    newer, older = json.loads(praisonai("runs", "list", "--json").stdout)
    assert (newer["title"], older["title"]) == ("Another", "Count them")
    assert "> Count them" in praisonai("runs", "show", older["id"][-6:]).stdout
    assert "````\ncommand: echo '```'" in praisonai("runs", "export", older["id"]).stdout
    assert praisonai("artifacts", "grep", "history", "Second").returncode == 0

    assert "0 runs" in praisonai("runs", "prune").stdout
    praisonai("runs", "rm", newer["id"])
    assert "Would remove 1 run" in praisonai("runs", "prune", "--older-than", 0, "--dry-run").stdout
    praisonai("runs", "prune", "--older-than", 0)
    assert praisonai("runs", "list").stdout == "" and disk_usage(home) < 60_000


def test_context_shows_what_fills_the_window(model, praisonai):
    model.script(call("shell", command="seq 500"), "Done.")
    in_chat = praisonai("chat", "--context-window", 16000, input="Count in ./x\n/context\n").stdout
    assert all(
        word in in_chat
        for word in ("of 16,000 tokens", "instructions", "tool schemas", "shell", "free", "On disk", "Cache hit")
    )
    assert in_chat.endswith(praisonai("context").stdout)
    assert json.loads(praisonai("context", "--json").stdout)["tokens_by_tool"]["shell"] > 900


def test_context_config_shows_the_budgets_in_force(model, praisonai):
    lines = "/context budget web_search 2000\n/context budget file_read 5,000 protected\n/context config\n"
    expected = "default_tool_max:       10,000\ntool_budgets:\n  file_read: 5,000 (protected)\n  web_search: 2,000\n"
    assert praisonai("chat", input=lines).stdout.endswith(expected)
    assert "default_tool_max:       10,000" in praisonai("context", "config").stdout


def test_every_slash_command_answers(model, praisonai):
    model.script(
        call("file_write", path="a", content="one\n"),
        "Made.",
        call("update_plan", steps=["Split it"]),
        call("file_write", path="b", content=""),
        "Planned.",
    )
    model.always("Fine.")
    exchanges = {
        "/help": "/undo",
        "Write a": "Made.",
        "/diff": "+one",
        "/undo": "removed a",
        "/plan Split utils": "Planned.",
        "/plan": "○ Split it",
        "/cost": "Cost: unknown",
        "/context history": "→ file_write",
        "/context dump": "## System",
        "/context stats": '"tokens_by_tool"',
        "/artifacts grep history Made": ":Made.",
        "/stage planned": "held at planned",
        "/autonomy off": "Autonomy is off",
        "/permissions ask": "Permissions: ask",
        "/model other": "The model is other",
        "/new": "A new conversation",
        "/resume\n1": "you: Split utils",
        "!echo $((6 * 7))": "42",
        "/etc/hosts is a prompt": "Fine.",
    }
    done = praisonai("chat", "-q", input="\r\n".join([*exchanges, "/contxt", "/exit", "Never sent"]))
    rest = done.stdout
    for expected in exchanges.values():
        assert expected in rest
        rest = rest.partition(expected)[2]
    assert "Did you mean /context?" in done.stderr and os.listdir() == []
    assert (
        model.requests[-1]["model"] == "other"
        and "$ echo $((6 * 7))\nExit code 0.\n42" in model.requests[-1]["messages"][-1]["content"]
    )


def test_doctor_names_keys_and_sources_but_no_value(praisonai, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", fake_key())
    monkeypatch.setenv("PRAISONAI_API_KEY", fake_key(1))
    write({".praisonai/config.toml": "max_iterations = 7"})
    assert fake_key()[-9:] not in (shown := praisonai("doctor").stdout) and fake_key(1)[-9:] not in shown
    found = json.loads(praisonai("doctor", "--json").stdout)
    assert (
        "ANTHROPIC_API_KEY" in found["keys"] and found["model"].startswith("anthropic/") and "works" in found["sandbox"]
    )
    assert found["settings"]["max_iterations"] == {"value": 7, "source": str(Path(".praisonai/config.toml").resolve())}


TRY_COMPLETION = {
    "bash": 'source "$0"; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _praisonai; echo "${COMPREPLY[@]}"',
    "zsh": 'compdef() :; compadd() { shift; print -- ${(M)@:#$current*} }; source "$0"; words=(${=1}); CURRENT=$#words; _praisonai',
    "fish": "source $argv[1]; complete -C $argv[2] | cut -f1",
}


@pytest.mark.parametrize("shell", COMPLETIONS)
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("art", "artifacts"),
        ("artifacts gr", "grep"),
        ("--perm", "--permissions"),
        ("chat --stage pl", "planned"),
        ("runs prune --dry", "--dry-run"),
    ],
)
def test_completion_works_in_the_real_shell(shell, typed, offered):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    command = [shell, "-c", TRY_COMPLETION[shell], ROOT / "completions" / COMPLETIONS[shell], f"praisonai {typed}"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.split() == [offered]
