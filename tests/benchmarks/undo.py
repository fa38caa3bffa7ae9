"""What undo costs: python -m tests.benchmarks.undo [--npm FOLDER] [--make FOLDER] [SECTION...]

The folders hold a package.json with its lock file, whose packages are in npm's cache, and a C project.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

from praisonctx import Agent, coding_tools
from tests.benchmarks.harness import COMMAND, clean_home, heading, row, run, seconds
from tests.helpers import finished_calls, git, repository, write
from tests.scripted import ScriptedModel, call

model = ScriptedModel()
LATER_COMMANDS = 9


def tree_of(files):
    root = Path(f"../{files}").resolve()
    for start in range(0, files, 1000):
        write(
            {f"p{n % 40}/m{n % 5000}/f{n}.py": f"x = {n % 500}\n" for n in range(start, min(start + 1000, files))}, root
        )
    repository({}, root)
    os.sync()
    return root


def writing_commands_ms(root, *options):
    """From the model's answer to its next request: the first command of a run, and the median of the later ones."""
    model.times.clear()
    model.script(*(call("shell", command=f"date +%N >> p0/m0/f0.py # {n}") for n in range(1 + LATER_COMMANDS)), "Done.")
    run(COMMAND, "-C", root, *options, "Change the file")
    steps = [later[0] - earlier[1] for earlier, later in zip(model.times, model.times[1:], strict=False)]
    return steps[0] * 1000, statistics.median(steps[1:]) * 1000


def sizes(arguments):
    """The same writing commands in a small repository and a huge one."""
    roots = [tree_of(200), tree_of(200_000)]
    heading("A command that writes a file (ms)", "200 files", "200,000 files", "Ratio")
    times = {root: [] for root in roots}
    for _ in range(7):
        for root in roots:
            shutil.rmtree(Path.home() / ".praisonai", ignore_errors=True)
            times[root].append(writing_commands_ms(root))
    for index, name in enumerate(("Watched: the first, with the sandbox's start", "Watched: a later one")):
        small, huge = (statistics.median(each[index] for each in times[root]) for root in roots)
        row(name, small, huge, huge / small)
    first_run, second_run = ([writing_commands_ms(root, "--permissions", "full") for root in roots] for _ in range(2))
    for name, results, index in (
        ("Compared: the first ever", first_run, 0),
        ("Compared: the first of a later run", second_run, 0),
        ("Compared: a later one", second_run, 1),
    ):
        small, huge = (result[index] for result in results)
        row(name, small, huge, huge / small)


def beside_unwatched(name, command, tidy_up, pairs=7):
    """Take turns between running a command through the agent and running it bare."""
    ours, bare = [], []
    for _ in range(pairs):
        tidy_up()
        bare.append(seconds(partial(run, "bash", "-c", command)))
        tidy_up()
        with Agent(tools=coding_tools(), allow=["*"]) as agent:
            [finished] = finished_calls(agent, call("shell", command=command, timeout=900, unsandboxed=True))
        assert not finished.failed, finished.text
        ours.append(finished.seconds)
    watched, unwatched = statistics.median(ours), statistics.median(bare)
    row(name, f"{watched:.2f}", f"{unwatched:.2f}", watched / unwatched)


def clean():
    git("clean", "-fdxq")
    os.sync()
    time.sleep(1)


def builds(arguments):
    """Real commands that write many files."""
    heading("Command (s)", "Watched", "Unwatched", "Ratio")
    for name, folder, command in (
        ("npm", arguments.npm, "npm install --prefer-offline --no-audit"),
        ("make", arguments.make, "make -j2"),
    ):
        if folder:
            shutil.copytree(folder, name, ignore=shutil.ignore_patterns("node_modules", ".git"))
            with chdir(name):
                repository({".gitignore": "node_modules/\n*.o\n"})
                beside_unwatched(f"`{command.partition(' --')[0]}`", command, clean)


def many_files(arguments):
    """Commands that do nothing but change files, and undoing them."""
    heading("20,000 files of 1 KB (s)", "Watched", "Unwatched", "`praisonai undo`")
    write({f"data/{n % 100}/{n}": os.urandom(1000) for n in range(20_000)})
    shutil.copytree("data", "../data")
    for command in ("cp -r data copy", "rm -r data", "mv data moved"):
        with Agent(tools=coding_tools()) as agent:
            [finished] = finished_calls(agent, call("shell", command=command))
        undoing = seconds(partial(run, COMMAND, "undo"))
        bare = seconds(partial(subprocess.run, command, shell=True, check=True))
        run("rm", "-rf", "data", "copy", "moved")
        shutil.copytree("../data", "data")
        row(f"`{command}`", finished.seconds, bare, undoing)


SECTIONS = {section.__name__: section for section in (sizes, builds, many_files)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", default=list(SECTIONS))
    parser.add_argument("--npm", type=os.path.abspath)
    parser.add_argument("--make", type=os.path.abspath)
    arguments = parser.parse_args()
    npm = {name: value for name, value in os.environ.items() if name.lower().startswith("npm_config_")}
    npm |= {"npm_config_cache": str(Path.home() / ".npm"), "npm_config_userconfig": str(Path.home() / ".npmrc")}
    for section in arguments.sections:
        with clean_home():
            os.environ.update(npm, PRAISONAI_BASE_URL=model.url, PRAISONAI_MODEL="gpt-4o")
            SECTIONS[section](arguments)
