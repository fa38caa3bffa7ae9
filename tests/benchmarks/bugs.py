"""Real bugs for an agent to fix, each judged by a test from the package's later release.

    python -m tests.benchmarks.bugs prepare TASK FOLDER    Make the workspace, and print the prompt.
    python -m tests.benchmarks.bugs judge TASK FOLDER      Exit with 0 if the bug is fixed there.

The tasks are in bugs.toml. Both commands fetch a release, with pip, npm or apt. Go tasks need Debian, and `go` on PATH.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

TASKS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
DEBIAN_SUITES = ("bookworm", "trixie")
IGNORED = {
    "python": [".venv/", "__pycache__/", ".pytest_cache/"],
    "javascript": ["node_modules/", "coverage/", ".nyc_output/", ".cache/"],
    "go": ["*.test"],
}
PATIENCE_S = 300


def run(folder, *command):
    """Run a command that must succeed, and return its output."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def unpack(scratch):
    """Unpack the archive that was downloaded, and return the one folder that it holds."""
    [archive] = scratch.glob("*gz")
    with tarfile.open(archive) as tar:
        tar.extractall(scratch / "unpacked")
    [release] = (scratch / "unpacked").iterdir()
    return release


def fetch_python(task, version, scratch):
    package = task["package"]
    run(scratch, sys.executable, "-m", "venv", "tools")
    run(scratch, "tools/bin/pip", "download", "--no-deps", "--no-binary", package, f"{package}=={version}")
    return unpack(scratch)


def fetch_javascript(task, version, scratch):
    run(scratch, "npm", "pack", f"{task['package']}@{version}")
    return unpack(scratch)


def fetch_go(task, version, scratch):
    """Ask the machine's Debian mirror with package lists of our own, so that the machine's lists stay as they are."""
    mirrors = run(scratch, "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").split()
    mirror = next(address for address in mirrors if address.endswith("/debian/"))
    (scratch / "sources.list").write_text("".join(f"deb {mirror} {suite} main\n" for suite in DEBIAN_SUITES))
    (scratch / "lists/partial").mkdir(parents=True)
    apt = [
        "apt-get",
        f"--option=Dir::Etc::sourcelist={scratch}/sources.list",
        "--option=Dir::Etc::sourceparts=-",
        f"--option=Dir::State::lists={scratch}/lists",
        f"--option=Dir::Cache={scratch}",
    ]
    run(scratch, *apt, "update")
    run(scratch, *apt, "download", f"{task['package']}={version}")
    [archive] = scratch.glob("*.deb")
    run(scratch, "dpkg-deb", "--extract", archive.name, "unpacked")
    return scratch / "unpacked/usr/share/gocode/src" / task["module"]


FETCH = {"python": fetch_python, "javascript": fetch_javascript, "go": fetch_go}


def prepare(task, folder, scratch):
    """Make a repository of the release that has the bug, with one commit and its dependencies installed."""
    release = FETCH[task["language"]](task, task["broken"], scratch)
    shutil.copytree(release, folder, copy_function=shutil.copy)
    with open(folder / ".gitignore", "a") as ignored:
        print(*IGNORED[task["language"]], sep="\n", file=ignored)
    for command in task.get("setup", []):
        run(folder, "sh", "-c", command)
    if task["language"] == "python":
        run(folder, sys.executable, "-m", "venv", ".venv")
        run(folder, ".venv/bin/pip", "install", "--editable", ".", *task["needs"])
    if task["language"] == "javascript":
        run(folder, "npm", "install", "--ignore-scripts", "--no-package-lock", "--no-audit")
    run(folder, "git", "init", "--initial-branch=main")
    run(folder, "git", "add", "--all")
    run(folder, "git", "-c", "user.name=Developer", "-c", "user.email=dev@example.com", "commit", "-m", "Import")


def graft(names, source, target):
    """Put these Go functions of one file into another, in place of any that have the same names."""
    text = target.read_text()
    for name in names:
        function = re.compile(rf"^func {name}\(.*?^}}\n", re.DOTALL | re.MULTILINE)
        text = function.sub("", text) + "\n" + function.search(source.read_text())[0]
    target.write_text(text)


def passes(command, copy):
    """Run tests on the copy's own source, and show the end of their output if they fail."""
    environment = os.environ | {"PYTHONPATH": f"{copy}/src:{copy}", "PATH": f"{copy}/.venv/bin:{os.environ['PATH']}"}
    limited = ["timeout", str(PATIENCE_S), "sh", "-c", command]
    done = subprocess.run(limited, cwd=copy, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout[-3000:], done.stderr[-3000:], file=sys.stderr)
    return done.returncode == 0


def judge(task, folder, scratch):
    """Return the verdict on a copy of the workspace. The tests that the agent wrote or changed do not count."""
    release = FETCH[task["language"]](task, task["fixed"], scratch)
    copy = shutil.copytree(folder, scratch / "copy", symlinks=True)
    first_commit = run(copy, "git", "rev-list", "--max-parents=0", "HEAD").strip()
    run(copy, "git", "clean", "-fd", "--", *task["tests"])
    run(copy, "git", "restore", f"--source={first_commit}", "--", *task["tests"])
    if not passes(task["suite"], copy):
        return "fail: the old tests broke"
    for name in task["judge_files"]:
        if "judge_functions" in task:
            graft(task["judge_functions"], release / name, copy / name)
        else:
            shutil.copy(release / name, copy / name)
    return "pass" if passes(task["judge"], copy) else "fail: the bug remains"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["prepare", "judge"])
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    task, folder = TASKS[arguments.task], arguments.folder.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.action == "prepare":
            prepare(task, folder, Path(scratch))
            print(task["prompt"])
            return 0
        verdict = judge(task, folder, Path(scratch))
    print(verdict)
    return 0 if verdict == "pass" else 1


if __name__ == "__main__":
    sys.exit(main())
