"""What the tests of undo share."""

import hashlib
import json
import os
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from praisonctx import Agent, coding_tools
from tests.conftest import COMMAND
from tests.helpers import use
from tests.scripted import call

MB = 2**20
IS_ROOT = os.geteuid() == 0

# Runs a command as a kernel would that refuses seccomp listeners: a process may not have two.
_HOLD_A_LISTENER = """
import os, struct, sys
from praisonctx.workspace.sandbox import filters, supervisor
allow_everything = struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000)
os.set_inheritable(supervisor.install_filter(filters.seccomp_filter().seccomp_number, allow_everything), True)
os.execv(sys.argv[1], sys.argv[1:])
"""


def snapshot(root="."):
    """All that undo restores, for each path."""
    found = {}
    for parent, folders, files in os.walk(root):
        for path in (Path(parent, name) for name in folders + files):
            status = path.lstat()
            content = os.readlink(path) if path.is_symlink() else None
            if stat.S_ISREG(status.st_mode):
                content = hashlib.md5(path.read_bytes()).hexdigest()
            attributes = {} if path.is_symlink() else {name: os.getxattr(path, name) for name in os.listxattr(path)}
            found[str(path.relative_to(root))] = (
                oct(status.st_mode),
                status.st_uid,
                status.st_gid,
                content,
                attributes,
            )
    return found


def outside_git(found):
    return {name: version for name, version in found.items() if ".git" not in name.split("/")}


def large(megabytes, seed=b"0123456789"):
    return (seed + b"\n") * (megabytes * MB // (len(seed) + 1))


def sparse(name, gigabytes):
    with open(name, "wb") as file:
        file.truncate(gigabytes * 10**9)


def shell(command, **options):
    return call("shell", command=command, **options)


def agent_for(source, **settings):
    """An agent whose commands may write anywhere, and are `watched` or `compared`."""
    rights = {"permissions": "full"} if source == "compared" else {"allow": ["*"]}
    return Agent(tools=coding_tools(), **rights, **settings)


def run_approved(agent, command):
    """Have the agent run a command outside the sandbox, as a prompt of its own. It must succeed."""
    result = use(agent, "shell", command=f"set -e; {command}", unsandboxed=True)
    assert result.startswith("Exit code 0.") and "Undo cannot" not in result, result


class Runs:
    """Runs the command with one source of changes: `watched`, `compared`, or `refused` by the kernel in the sandbox."""

    def __init__(self, source, model, prefix=()):
        self.source = source
        self.model = model
        self.prefix = list(prefix)

    def start(self, *steps, prompt="Change things", options=()):
        self.model.script(*(shell(step) if isinstance(step, str) else step for step in steps), "Done.")
        wrapper = [sys.executable, "-c", _HOLD_A_LISTENER] if self.source == "refused" else []
        mode = ["--permissions", "full"] if self.source == "compared" else []
        arguments = [*self.prefix, *wrapper, COMMAND, *mode, *options, "-q", "--output", "json", prompt]
        return subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def prompt(self, *steps, **options):
        """Run a prompt in which the model takes these steps, and give its result."""
        return self.finish(self.start(*steps, **options))

    def finish(self, process):
        output, errors = process.communicate(timeout=120)
        assert b"Traceback" not in errors, errors.decode()
        return json.loads(output)

    def kill(self, process):
        process.kill()
        process.communicate()
        self.model.forget_script()

    def command(self, *arguments, **options):
        arguments = [*self.prefix, COMMAND, *arguments]
        return subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)

    def undo(self, *options):
        done = self.command("undo", "--json", *options)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)


class Gate:
    """Holds a command until the test opens it."""

    def __init__(self, folder):
        self._path = folder / f"gate-{os.urandom(4).hex()}"
        self.wait = f"until [ -e {self._path} ]; do sleep 0.01; done"

    def open(self):
        self._path.touch()


@contextmanager
def small_disk(folder, megabytes):
    """Mount a disk on `folder` in a namespace. Gives the start of a command line that runs there, and our way to it."""
    folder.mkdir(parents=True, exist_ok=True)
    script = f"mount -t tmpfs -o size={megabytes}m,mode=700 none {folder} && echo && exec cat"
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"\n"
        enter = ["nsenter", "--target", str(holder.pid), "--user", "--mount", "--preserve-credentials"]
        yield [*enter, "env", "--chdir", os.getcwd()], Path(f"/proc/{holder.pid}/root{folder}")


def fill(folder, leaving=0):
    """Use up a small disk, and give the file that does so."""
    free = os.statvfs(folder)
    filler = folder / "filler"
    filler.write_bytes(b"0" * (free.f_bavail * free.f_frsize - leaving))
    return filler
