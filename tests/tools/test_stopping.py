"""Which processes end with a command, and which time counts against it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pexpect
import pytest

from praisonctx import Agent, CancelToken, coding_tools
from praisonctx.workspace.sandbox import process as processes
from tests.conftest import COMMAND
from tests.helpers import eventually, is_running, unique_seconds, use, write
from tests.scripted import call
from tests.tools.timeouts import timing_out_when

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a command is only its process group")

SANDBOXES = ("bubblewrap", "landlock", "none")


@pytest.fixture(params=SANDBOXES)
def permissions(request, tmp_path, monkeypatch):
    """The mode that leads to each kind of sandbox. For Landlock, bubblewrap fails as it does in a container."""
    if request.param == "landlock":
        write({"broken/bwrap": "#!/bin/sh\nexit 1\n"}, tmp_path)
        (tmp_path / "broken/bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'broken'}{os.pathsep}{os.environ['PATH']}")
    return "full" if request.param == "none" else "auto"


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(processes, "_GRACE", 0.02)


class Daemons:
    """A command that starts a `sleep` in each way of leaving it, and returns once they have all left."""

    WAYS = (
        "setsid {} &",
        "(setsid {} &) &",
        "(setsid env -i sh -c \"trap '' TERM; cd /; {} &\" <&- &) &",
        "(ulimit -S -x unlimited; exec {}) &",
    )

    def __init__(self):
        self.markers = [f"{unique_seconds()}{number}" for number in range(len(self.WAYS))]
        ways = " ".join(way.format(f"sleep {marker}") for way, marker in zip(self.WAYS, self.markers, strict=True))
        self.command = f"{{ {ways} }} >/dev/null 2>&1"

    def are_running(self):
        return self._count_running() == len(self.markers)

    def wait_until_running(self):
        eventually(self.are_running)

    def wait_until_ended(self):
        eventually(lambda: not self._count_running())

    def _count_running(self):
        listing = subprocess.check_output(["ps", "-eo", "args"], text=True).splitlines()
        return sum(f"sleep {marker}" in listing for marker in self.markers)


def waits_for(file):
    return f"until [ -e {file} ]; do sleep 0.02; done"


def test_a_command_ends_with_all_its_descendants_and_no_others(model, permissions):
    of_job, of_ended_job, timed_out, cancelled = Daemons(), Daemons(), Daemons(), Daemons()
    with Agent(tools=coding_tools(), permissions=permissions) as agent:
        # This daemon could outlive the run, so it ends by itself.
        use(agent, "shell", command=f"setsid -f timeout 60 sh -c '{waits_for('go')}; touch lived' >/dev/null 2>&1")
        use(agent, "shell", command=f"{of_job.command}; sleep 300", background=True)
        use(agent, "shell", command=of_ended_job.command, background=True)
        assert "exit code 0" in use(agent, "job_wait", job="job-2")

        with timing_out_when(timed_out.are_running):
            assert "Timed out" in use(agent, "shell", command=f"{timed_out.command}; sleep 300")
        timed_out.wait_until_ended()

        cancel = CancelToken()
        model.script(call("shell", command=f"{cancelled.command}; echo started; sleep 300"))

        def interrupt(event):
            if event.type == "tool_progress" and not cancel.cancelled:
                cancelled.wait_until_running()
                cancel.cancel()

        assert agent.run("Run it", on_event=interrupt, cancel=cancel).status == "interrupted"
        cancelled.wait_until_ended()

        for job, daemons in (("job-1", of_job), ("job-2", of_ended_job)):
            daemons.wait_until_running()
            use(agent, "job_stop", job=job)
            daemons.wait_until_ended()
        write({"go": ""})
        eventually(Path("lived").exists)


@pytest.mark.parametrize(
    ("permissions", "number"),
    [*((sandbox, signal.SIGKILL) for sandbox in SANDBOXES), ("none", signal.SIGTERM)],
    indirect=["permissions"],
)
def test_all_ends_with_us_but_the_daemon_of_a_finished_job_outside_a_sandbox(model, permissions, number):
    of_job, of_command = Daemons(), Daemons()
    marker = unique_seconds()
    # The marked `sleep` could outlive the test, so the daemon ends it.
    daemon = f"sleep {marker} & timeout 60 sh -c '{waits_for('go')}'; kill $!; touch lived"
    write({"daemon.sh": daemon})
    model.script(
        call("shell", command="setsid -f sh daemon.sh >/dev/null 2>&1", background=True),
        call("job_wait", job="job-1"),
        call("shell", command=f"{of_job.command}; sleep 300", background=True),
        call("shell", command=f"{of_command.command}; sleep 300"),
    )
    with subprocess.Popen([COMMAND, "--no-stdin", "-q", "--permissions", permissions, "Run them"]) as process:
        try:
            eventually(lambda: is_running(marker))
            of_job.wait_until_running()
            of_command.wait_until_running()
        finally:
            process.send_signal(number)
    of_job.wait_until_ended()
    of_command.wait_until_ended()
    if permissions == "full":
        write({"go": ""})
        eventually(Path("lived").exists)
    eventually(lambda: not is_running(marker))


def test_a_timeout_of_python_ends_only_what_that_code_started(model, permissions):
    earlier, latest = unique_seconds(), Daemons()
    with Agent(permissions=permissions, execution={"code_execution": True}) as agent:
        use(agent, "execute_code", code=f"import os, time; os.system('setsid sleep {earlier} &')")
        eventually(lambda: is_running(earlier))
        # While `os.system` waits, Python ignores SIGINT.
        code = f"os.system({latest.command!r}); open('asleep', 'w').close(); time.sleep(300)"
        with timing_out_when(lambda: Path("asleep").exists() and latest.are_running()):
            result = use(agent, "execute_code", code=code)
        assert "variables are kept" in result
        latest.wait_until_ended()
        assert is_running(earlier)
    eventually(lambda: not is_running(earlier))


TIMEOUT = 2
GOES_ON = f"touch started; {waits_for('go')}; echo $((6 * 7))"
# Three agents wait at once, so that one stop serves them all.
WAITS_IN_THREE_WAYS = f"""
import threading
from concurrent.futures import ThreadPoolExecutor
from praisonctx import Agent, coding_tools
from tests.helpers import use
from tests.scripted import ScriptedModel

def command(name):
    return {GOES_ON!r}.replace("started", name)

def wait(tool, **arguments):
    execution = dict(code_execution=True, timeout={TIMEOUT})
    with Agent(tools=coding_tools(), execution=execution, base_url=ScriptedModel().url) as agent:
        use(agent, "execute_code", code="import os")
        if tool == "job_wait":
            use(agent, "shell", command=command("job"), background=True)
        all_ready.wait(60)
        return use(agent, tool, **arguments)

all_ready = threading.Barrier(3)
with ThreadPoolExecutor(3) as pool:
    results = [
        pool.submit(wait, "shell", command=command("shell"), timeout={TIMEOUT}),
        pool.submit(wait, "job_wait", job="job-1", timeout={TIMEOUT}),
        pool.submit(wait, "execute_code", code=f"_ = os.system({{command('code')!r}})"),
    ]
print([result.result() for result in results])
"""


def test_time_for_which_we_are_stopped_does_not_count(model, pytestconfig):
    environment = {**os.environ, "PYTHONPATH": str(pytestconfig.rootpath)}
    arguments = [sys.executable, "-c", WAITS_IN_THREE_WAYS]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=environment, text=True) as process:
        eventually(lambda: all(Path(name).exists() for name in ("shell", "job", "code")))
        process.send_signal(signal.SIGSTOP)
        time.sleep(TIMEOUT)
        process.send_signal(signal.SIGCONT)
        time.sleep(0.1)  # in which a timeout that counted the stop would come
        write({"go": ""})
        printed, _ = process.communicate()
    assert printed.count("42\\n") == 3 and "Timed out" not in printed, printed


def test_time_under_ctrl_z_in_chat_does_not_count(model):
    model.script(call("shell", command=GOES_ON, timeout=TIMEOUT), "Done.")
    with pexpect.spawn("bash", ["--norc", "-i"], env={**os.environ, "TERM": "xterm"}, timeout=60) as terminal:
        terminal.sendline(f"{COMMAND} chat")
        terminal.expect("of window")
        terminal.send("Run it in ./bin\r")
        eventually(Path("started").exists)
        terminal.delaybeforesend = None
        terminal.sendcontrol("z")
        terminal.expect("Stopped")
        time.sleep(TIMEOUT)
        terminal.sendline("fg")
        terminal.expect("of window")
        write({"go": ""})
        terminal.expect("Done")
    assert model.results() == ["Exit code 0.\n42\n"]
