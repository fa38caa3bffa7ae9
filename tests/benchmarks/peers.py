"""Our command beside pi and Codex CLI, in turns, against one instant scripted server. Both must be on PATH."""

import json
import os
import shutil
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import pexpect

from tests.benchmarks.harness import COMMAND, clean_home, heading, peak_megabytes, row, run, seconds
from tests.helpers import repository, write
from tests.live.tasks import log
from tests.models import providers
from tests.scripted import ScriptedModel, call

QUESTION, TASK = "What is Python?", "Fix the bug in auth.py"
THROUGH_LITELLM = {
    "anthropic/claude-sonnet-5-5": providers.anthropic,
    "gemini/gemini-3.5-flash": providers.gemini,
    "openai/gpt-5.5-pro": providers.responses,
}
CODEX = """model = "gpt-4o"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
otel = {{exporter = "none", metrics_exporter = "none"}}
model_providers.mock = {{name = "mock", base_url = "{url}", env_key = "OPENAI_API_KEY", wire_api = "responses"}}
[features]
"""
CODEX_OFF = "plugins remote_plugin apps api_key_model_discovery model_catalog_lookup daemon_auto_start daemon_updates in_app_updates"
model = ScriptedModel()


def ours(*options):
    return {
        "command": [COMMAND, "-m", "gpt-4o", "--base-url", model.url, "--max-iterations", "300", *options],
        "shell": lambda command: call("shell", command=command),
        "read": lambda path: call("file_read", path=path),
        "format": lambda step: step,
    }


PI = ours() | {"command": ["pi", "--provider", "mock", "--model", "gpt-4o", "-p"]}
PI |= {"shell": lambda command: call("bash", command=command), "read": lambda path: call("read", path=path)}
CODEX_CLI = {
    "command": ["codex", "exec"],
    "shell": lambda command: call("exec_command", cmd=command),
    "format": providers.responses,
}


def configure():
    provider = {"baseUrl": model.url, "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "gpt-4o"}]}
    codex = CODEX.format(url=model.url) + "".join(f"{name} = false\n" for name in CODEX_OFF.split())
    write(
        {".pi/agent/models.json": json.dumps({"providers": {"mock": provider}}), ".codex/config.toml": codex},
        Path.home(),
    )
    os.environ.update(TMPDIR=str(Path.home().parent), PI_OFFLINE="1", PI_TELEMETRY="0", PI_SKIP_VERSION_CHECK="1")
    os.environ.update(dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "dummy"))
    repository({f"src/{n}.py": f"value = {n}\n" * 10 for n in range(200)})
    write({"big.log": log(150_000, {70_000: "ERROR the disk is full"}) * 10}, Path.home())


def play(agent, steps, prompt=TASK, how=run):
    for record in (model.times, model.requests):
        record.clear()
    model.script(*map(agent["format"], [*steps, "Done."]))
    began = time.monotonic()
    outcome = how(*agent["command"], prompt)
    assert len(model.requests) == len(steps) + 1
    return began, outcome


def first_request(agent, prompt=TASK):
    began, _ = play(agent, [], prompt)
    return (model.times[0][0] - began) * 1000


def step(agent, tool, arguments):
    """From the server's answer to the next request, on average."""
    if tool not in agent:
        return None
    play(agent, [agent[tool](argument) for argument in arguments])
    return (
        statistics.mean(later[0] - earlier[1] for earlier, later in zip(model.times, model.times[1:], strict=False))
        * 1000
    )


def big_step(agent):
    shutil.rmtree(Path.home() / ".praisonai", ignore_errors=True)  # else we would store it only once
    for kept in Path(os.environ["TMPDIR"]).glob("pi-*"):
        kept.unlink()
    return step(agent, "shell", ["cat ~/big.log"])


def memory(agent, command):
    return play(agent, [agent["shell"](command)], how=peak_megabytes)[1]


def repl_ready(*options):
    """Until a key that is typed shows."""
    began = time.monotonic()
    with pexpect.spawn(COMMAND, ["chat", *options], timeout=20) as process:
        process.delaybeforesend = None
        process.expect("of window")
        process.send("~")
        process.expect("~")
        return (time.monotonic() - began) * 1000


def slowest_key(*options):
    """Over the first two seconds, while litellm loads."""
    with pexpect.spawn(
        COMMAND, ["chat", *options], timeout=20, env=os.environ | {"PRAISONAI_KEEP_WARM": "0"}
    ) as process:
        process.delaybeforesend = None
        process.expect("of window")
        times = []
        for key in "~^" * 20:
            times.append(seconds(lambda key=key: process.send(key) and process.expect_exact(key)))
            time.sleep(0.05)
        return max(times) * 1000


def compare(name, target, *measures, runs=7):
    """`measures` are ours, then those of the peers."""
    rounds = [[measure() for measure in measures] for _ in range(runs + 1)][1:]
    own, *others = (None if None in values else statistics.median(values) for values in zip(*rounds, strict=True))
    row(name, own, *(value or "" for value in (*others, None)[:2]), own / others[0], target)


def side_by_side(name, target, measure, *arguments, own=None, runs=7):
    compare(name, target, *(partial(measure, agent, *arguments) for agent in (own or ours(), PI, CODEX_CLI)), runs=runs)


def milliseconds(*command):
    return seconds(partial(run, *command)) * 1000


def bare_litellm():
    code = f"import litellm; list(litellm.completion('anthropic/claude-sonnet-5-5', [{{'role': 'user', 'content': 'Hi'}}], api_base='{model.origin}', stream=True))"
    return first_request(
        {
            "command": [
                "env",
                "LITELLM_LOCAL_MODEL_COST_MAP=True",
                "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True",
                sys.executable,
                "-c",
                code,
            ],
            "format": providers.anthropic,
        }
    )


def main():
    with clean_home():
        configure()
        heading("Measure", "Ours", "pi", "Codex", "Ours ÷ pi", "Target")
        side_by_side("To first request, a question (ms)", 0.33, first_request, QUESTION)
        side_by_side("To first request, a coding task (ms)", 0.33, first_request)
        for name, wire in THROUGH_LITELLM.items():
            own = ours("-m", name, "--base-url", model.origin) | {"format": wire}
            compare(f"The same, {name} (ms)", 0.5, partial(first_request, own), partial(first_request, PI))
        artifact = run(COMMAND, "artifacts", "add", Path.home() / "big.log", stdout=-1).stdout.decode().strip()
        pi_help = partial(milliseconds, "pi", "--help")
        for words in (["--version"], ["--help"], ["stage", TASK], ["artifacts", "tail", artifact]):
            compare(
                f"`{' '.join(words[:2] if words[0] == 'artifacts' else words[:1])}` against pi's `--help` (ms)",
                0.33,
                partial(milliseconds, COMMAND, *words),
                pi_help,
            )
        completing = f"source {Path(__file__).parents[2]}/completions/praisonai.bash; COMP_WORDS=(praisonai art); COMP_CWORD=1; _praisonai"
        compare(
            "Completion in a new bash, likewise (ms)", 0.33, partial(milliseconds, "bash", "-c", completing), pi_help
        )
        compare(
            "REPL ready, likewise (ms)",
            0.5,
            partial(repl_ready, "-m", "anthropic/claude-sonnet-5-5", "--base-url", model.origin),
            pi_help,
        )
        side_by_side("Peak memory, small task (MB)", 0.5, memory, "python3 -V", runs=3)
        side_by_side("Peak memory, 100 MB output (MB)", 0.5, memory, "cat ~/big.log", runs=3)
        side_by_side("Step, file read (ms)", 0.5, step, "read", [f"src/{n}.py" for n in range(200)], runs=3)
        for name, command in (("`echo`", "echo {}"), ("`expr`, checkpointed", "expr {} + 1")):
            commands = [command.format(n) for n in range(200)]
            side_by_side(
                f"Step, {name}, no sandbox (ms)",
                0.5,
                step,
                "shell",
                commands,
                own=ours("--permissions", "full"),
                runs=3,
            )
            compare(
                f"Step, {name}, sandbox (ms)",
                "",
                *(partial(step, agent, "shell", commands) for agent in (ours(), PI)),
                runs=3,
            )
        side_by_side("Step with a 100 MB output (ms)", 0.5, big_step)
        heading("Measure", "Ours", "Bare litellm", "", "Ratio", "Target")
        cold = ours("-m", "anthropic/claude-sonnet-5-5", "--base-url", model.origin) | {"format": providers.anthropic}
        cold["command"] = ["env", "PRAISONAI_KEEP_WARM=0", *cold["command"]]
        compare("Very first request through litellm (ms)", 1.15, partial(first_request, cold), bare_litellm, runs=5)
        row(
            "Slowest echo of a key while litellm loads (ms)",
            slowest_key("-m", "anthropic/claude-sonnet-5-5"),
            "",
            "",
            "",
            "",
        )


if __name__ == "__main__":
    main()
