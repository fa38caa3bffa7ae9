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
from tests.conftest import COMMAND
from tests.helpers import eventually, is_running, unique_seconds, use, write
from tests.scripted import call

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a command is only its process group")


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def permissions(request, tmp_path, monkeypatch):
    """The mode that leads to each kind of sandbox. For Landlock, bubblewrap fails as it does in a container."""
    if request.param == "landlock":
        write({"broken/bwrap": "#!/bin/sh\nexit 1\n"}, tmp_path)
        (tmp_path / "broken/bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'broken'}{os.pathsep}{os.environ['PATH']}")
    return "full" if request.param == "none" else "auto"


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

    def wait_until_running(self):
        eventually(lambda: all(map(is_running, self.markers)))

    def wait_until_ended(self):
        eventually(lambda: not any(map(is_running, self.markers)))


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

        assert "Timed out" in use(agent, "shell", command=f"{timed_out.command}; sleep 300", timeout=0.5)
        timed_out.wait_until_ended()

        cancel = CancelToken()
        model.script(call("shell", command=f"{cancelled.command}; echo started; sleep 300"))

        def interrupt(event):
            if event.type == "tool_progress":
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


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_descendants_of_commands_and_jobs_end_with_us(model, permissions, number):
    of_job, of_command = Daemons(), Daemons()
    model.script(
        call("shell", command=of_job.command, background=True),
        call("shell", command=f"{of_command.command}; sleep 300"),
    )
    with subprocess.Popen([COMMAND, "--no-stdin", "-q", "--permissions", permissions, "Run them"]) as process:
        try:
            of_job.wait_until_running()
            of_command.wait_until_running()
        finally:
            process.send_signal(number)
    of_job.wait_until_ended()
    of_command.wait_until_ended()


def test_a_timeout_of_python_ends_only_what_that_code_started(model, permissions):
    earlier, latest = unique_seconds(), Daemons()
    with Agent(permissions=permissions, execution={"code_execution": True, "timeout": 1.5}) as agent:
        use(agent, "execute_code", code=f"import os, time; os.system('setsid sleep {earlier} &')")
        result = use(agent, "execute_code", code=f"os.system({latest.command!r}); time.sleep(300)")
        assert "variables are kept" in result
        latest.wait_until_ended()
        assert is_running(earlier)
    eventually(lambda: not is_running(earlier))


TIMEOUT = 2
GOES_ON = f"touch started; {waits_for('go')}; echo $((6 * 7))"


@pytest.mark.parametrize(
    "steps",
    [
        [call("shell", command=GOES_ON, timeout=TIMEOUT)],
        [call("shell", command=GOES_ON, background=True), call("job_wait", job="job-1", timeout=TIMEOUT)],
        [call("execute_code", code=f"import os; _ = os.system({GOES_ON!r})")],
    ],
    ids=["shell", "job", "code"],
)
def test_time_for_which_we_are_stopped_does_not_count(model, steps):
    program = (
        "from praisonctx import Agent, coding_tools\n"
        f"agent = Agent(tools=coding_tools(), execution={{'code_execution': True, 'timeout': {TIMEOUT}}})\n"
        "agent.run('Run it', on_event=lambda event: event.type == 'tool_started' and print(flush=True))"
    )
    model.script(*steps, "Done.")
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        for _ in steps:
            process.stdout.readline()
        eventually(Path("started").exists)
        time.sleep(0.05)
        process.send_signal(signal.SIGSTOP)
        time.sleep(TIMEOUT)
        process.send_signal(signal.SIGCONT)
        time.sleep(0.1)  # in which a timeout that counted the stop would come
        write({"go": ""})
        process.communicate()
    assert model.results()[-1].endswith("42\n") and "Timed out" not in model.results()[-1]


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
