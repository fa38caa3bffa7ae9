"""Whatever a command does, undo brings back, and the store holds no more than that takes."""

import ctypes.util
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from praisonctx import Agent, coding_tools
from praisonctx.runs.layout import disk_usage
from praisonctx.workspace.sandbox.syscalls import ARCHITECTURES, SYSCALLS
from tests.helpers import eventually, git, repository, stored_bytes, use, write
from tests.scripted import call
from tests.undoing import IS_ROOT, MB, Runs, large, outside_git, shell, snapshot

DATA = {f"data/{n}.csv": f"row {n}\n" for n in range(400)}
PYTHON = "python -B -c"


def assert_goes_back_and_forth(runs, *steps, **options):
    before = snapshot()
    result = runs.prompt(*steps, **options)
    after = snapshot()
    assert after != before and result["beyond_undo"] == [], runs.model.results()
    for option, wanted in (((), before), (("--redo",), after), ((), before)):
        assert runs.undo(*option)["left"] == {}
        assert snapshot() == wanted
    return result


@pytest.mark.parametrize(
    "command",
    [
        "gzip -1 big.csv",
        "head -5 big.csv > big.csv",
        "cp -r data archive; rm -r data",
        "git clean -fdxq",
        "mv big.csv other; gzip -1 other; mv data moved; echo more >> moved/1.csv",
        "mv big.csv other; touch -c -d yesterday other; chmod 600 other",
        "cp big.csv two; echo >> two; mv big.csv spare; mv two big.csv; mv spare two",
        "mkdir build; mv big.csv data build/; rm -r build",
        "mv big.csv /tmp/big.$$; rm -f /tmp/big.$$",
    ],
)
def test_huge_and_ignored_files_come_back(runs, command):
    repository({".gitignore": "data/\n*.csv\n.env\nbuild/\n", ".env": "A=1", "big.csv": large(6), **DATA})
    assert_goes_back_and_forth(runs, command)
    assert os.stat("big.csv").st_nlink == 1


@pytest.mark.parametrize(
    "command",
    [
        "ln -s $PWD/d /tmp/link.$$; echo 1 > /tmp/link.$$/b; rm /tmp/link.$$",
        "exec 3< a; echo 1 > /proc/self/fd/3; exec 4< d/b; echo 1 > /dev/fd/4",
        "cd d; echo 1 > ../d/./../a; echo 1 > ../to-nothing",
        "rm -r d; ln -s . d; mkfifo pipe",
        "rm a; mkdir a; touch a/inside; rm -r d; echo > d",
        "chmod 000 a d",
        "touch d/c; chmod 500 d; chmod 555 .",
        "chmod u+w locked; rm locked/c; chmod u-w locked",
        "echo 1 >> linked; rm linked",
        "rm linked other-name; ln a a2; echo 1 >> a2",
        "tar cf /tmp/t.$$ d; rm -r d; mkdir e; tar xf /tmp/t.$$ -C e; rm /tmp/t.$$",
        f"{PYTHON} \"import os; os.truncate('a', 1); os.chmod('b', 0o600, dir_fd=os.open('d', 0))\"",
        f"{PYTHON} \"import os; os.fchmod(os.open('a', os.O_RDONLY), 0o600); os.setxattr('d', 'user.k', b'1')\"",
        f"{PYTHON} \"import mmap, time; f = open('a', 'r+b'); m = mmap.mmap(f.fileno(), 0); f.close(); time.sleep(0.3); m[0] = 9\"",
        f"{PYTHON} \"import socket; socket.socket(socket.AF_UNIX).bind('d/socket')\"",
        f"{PYTHON} \"import os; f = os.open('.', os.O_TMPFILE | os.O_WRONLY); os.link(f'/proc/self/fd/{{f}}', 'n', src_dir_fd=f); os.write(f, b'1')\"",
        f"{PYTHON} \"import ctypes; ctypes.CDLL(None).renameat2(-100, b'a', -100, b'd', 2)\"",
        f"{PYTHON} \"import ctypes, os, struct; os.write(ctypes.CDLL(None).syscall(437, -100, b'a', struct.pack('QQQ', 1, 0, 0), ctypes.c_long(24)), b'x')\"",
        f"{PYTHON} \"import sqlite3; sqlite3.connect('db').executescript('create table t (a); insert into t values (1)')\"",
        "(sleep 0.2; echo late) > a; printf 1 > $'odd \\xff\\n*'",
    ],
)
def test_every_way_to_change_a_file_is_covered(runs, command):
    write({"a": "one", "d/b": "two", "linked": "three", "locked/c": "four"})
    os.link("linked", "other-name")
    os.symlink("missing", "to-nothing")
    os.chmod("locked", 0o555)
    before = snapshot()
    runs.prompt(command)
    assert re.fullmatch(r"Exit code 0\.(\n.* does not last\.)?", runs.model.results()[-1])
    undone = runs.undo()
    assert undone["prompt"] and undone["left"] == {}
    assert snapshot() == before and os.path.samefile("linked", "other-name") and os.access(".", os.W_OK)


@pytest.mark.parametrize("command", ["rm a big", "echo 1 | tee a big", "sed -i s/0/1/ a big", "mv a c; mv big d"])
def test_a_restored_file_has_its_owner_and_attributes(runs, command):
    write({"a": "0", "big": large(5)})
    for name in ("a", "big"):
        os.setxattr(name, "user.origin", b"\xff")
        os.chmod(name, 0o666)
        if IS_ROOT:
            os.chown(name, 1234, 5678)
    assert_goes_back_and_forth(runs, command)


def test_a_huge_file_that_our_tool_edits_is_covered(runs):
    write({"huge": b"start\n" + large(11)})
    assert_goes_back_and_forth(runs, "touch other", call("file_edit", path="huge", old="start", new="go"), "touch more")


def test_a_large_tree_is_moved_without_being_copied_and_can_be_edited_afterwards(watched, home):
    write({f"app/{n}": os.urandom(MB) for n in range(60)})
    before = snapshot()
    watched.prompt("mv app web")
    assert disk_usage(home) < 40 * MB
    watched.prompt("for file in web/*; do echo >> $file; done")
    assert watched.undo()["left"] == watched.undo()["left"] == {}
    assert snapshot() == before


def test_a_rebuildable_folder_moves_back_with_the_folder_that_holds_it(runs):
    repository({".gitignore": "node_modules/", "app/index.js": "0", "app/node_modules/dep/index.js": "0"})
    assert_goes_back_and_forth(runs, "mv app web")


@pytest.mark.parametrize(
    ("files", "is_covered"),
    [
        ({".gitignore": "node_modules/"}, False),
        ({".gitignore": "cache", "cache/CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55"}, False),
        ({".venv/.gitignore": "# made by a tool\n*\n"}, False),
        ({".gitignore": "cache"}, True),
        ({".gitignore": "target/*\n!target/ours"}, True),
        ({"node_modules/other": ""}, True),
    ],
)
def test_only_an_ignored_folder_that_a_tool_rebuilds_is_left_out(runs, files, is_covered):
    repository({"README": "", **files})
    folder = next(name for name in ("node_modules", "cache", ".venv", "target") if name in str(files))
    write({f"{folder}/ours": "0"})
    assert runs.prompt(f"rm {folder}/ours")["files_changed"] == ([f"{folder}/ours"] if is_covered else [])


def test_an_ignored_folder_with_a_tracked_file_is_covered(runs):
    repository({"dist/a": "0"})
    write({".gitignore": "dist/", "dist/b": "0"})
    assert_goes_back_and_forth(runs, "rm -r dist")


@pytest.mark.parametrize("command", ["rm -rf node_modules", "rm -rf node_modules/@us/lib/.git node_modules"])
def test_a_repository_in_a_rebuildable_folder_comes_back_whole(runs, command):
    repository({".gitignore": "node_modules/"})
    library = Path("node_modules/@us/lib")
    repository({"a": "committed"}, library)
    write({"node_modules/other/index.js": "0", library / "b": "uncommitted"})
    before = snapshot(library)
    runs.prompt(command)
    assert not library.exists()
    assert "node_modules/@us/lib/.git" in runs.undo()["restored"]
    assert snapshot(library) == before and git("log", "--format=%s", cwd=library) == "start\n"


COMMIT = "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm ours"
APPROVED = {"options": ["--allow", "*"]}


@pytest.mark.parametrize("mode", ["auto", "full"])
def test_a_repository_that_was_made_during_the_run_comes_back(model, mode):
    with Agent(tools=coding_tools(), permissions=mode) as agent:
        assert use(agent, "shell", command=f"git init -q new && cd new && touch a && {COMMIT}").startswith(
            "Exit code 0."
        )
        assert use(agent, "shell", command="rm -rf new") == "Exit code 0."
        assert not agent.undo().left and git("log", "--format=%s", cwd="new") == "ours\n"
        assert not agent.undo().left and os.listdir() == []


def test_a_whole_workspace_comes_back_with_its_history(runs):
    repository({"a": "tracked", "big": large(6), "d/b": "tracked"})
    git("gc", "-q")
    write({"a": "changed"})
    assert_goes_back_and_forth(runs, shell("find . -mindepth 1 -delete", unsandboxed=True), **APPROVED)
    git("fsck")


def test_a_nested_repository_is_moved_back(runs):
    repository({"inner": "0"}, "library")
    assert_goes_back_and_forth(runs, "mv library vendored")


def test_a_commit_is_undone_with_its_files_even_after_a_git_status(runs):
    repository({"a": "0", "b": "0"})
    result = runs.prompt(shell(f"echo 1 > a; {COMMIT}", unsandboxed=True), **APPROVED)
    os.utime("b", (1000, 1000))
    git("status")
    undone = runs.undo()
    assert undone["left"] == {} and result["files_changed"] == ["a"] and undone["restored"] == [".git", "a"]
    assert git("log", "--format=%s") == "start\n" and git("status", "--short") == ""
    runs.undo("--redo")
    assert git("log", "--format=%s") == "ours\nstart\n" and git("status", "--short") == ""


@pytest.mark.parametrize("work", [["commit", "--allow-empty", "-m", "theirs"], ["branch", "theirs"], ["add", "b"]])
def test_a_repository_that_the_user_has_used_since_is_left_whole(runs, work):
    runs.prompt(f"git init -q; touch a; {COMMIT}")
    write({"b": "theirs"})
    git(*work)
    before = snapshot(".git")
    assert runs.undo()["left"] == dict.fromkeys([".git", "a"], "the repository has been used since")
    assert snapshot(".git") == before


def test_the_users_repository_is_untouched_and_nothing_that_git_holds_is_copied(runs, home, tmp_path):
    repository({"inner": "0"}, tmp_path / "library")
    repository({"a": "0", "tracked": os.urandom(6 * MB), **{f"src/{n}": os.urandom(50_000) for n in range(60)}})
    git("submodule", "add", str(tmp_path / "library"), "library")
    write({"a": "stashed"})
    git("stash", "push", "a")
    assert_goes_back_and_forth(runs, "echo 1 | tee a library/inner src/1")
    assert disk_usage(home) < MB


def test_a_file_that_git_converts_comes_back_as_it_was_on_disk(runs):
    repository({".gitattributes": "* text=auto", "a": "one\r\ntwo\r\n"})
    assert_goes_back_and_forth(runs, "rm a")


def test_the_store_holds_nothing_of_an_untouched_file(runs, home):
    write({".env": "untouched words", "opened": "unchanged words", "a": "0"})
    runs.prompt("echo 1 > a; cat .env > /dev/null; : <> opened")
    assert b"untouched words" not in stored_bytes(home) and b"unchanged words" not in stored_bytes(home)


def test_a_watched_command_copies_no_huge_file_that_it_only_removes_or_fails_to(watched, home):
    write({"gone": large(20), "locked/stays": large(20), "untouched": large(20)})
    os.chmod("locked", 0o555)
    inode = os.stat("gone").st_ino
    watched.prompt("rm gone locked/stays")
    assert [path.stat().st_ino for path in home.rglob("contents/*")] == [inode]
    assert os.stat("locked/stays").st_nlink == 1


@pytest.mark.parametrize("source", ["watched", "refused"])
def test_sandboxed_commands_cannot_change_a_repository_however_deep(model, source):
    write({f"wide/{n}": "" for n in range(1500)})
    repository({"a": "0"}, "wide/in/here")
    before = snapshot("wide/in/here/.git")
    attempts = ["echo x >> .git/config", "ln .git/config mine; echo x >> mine", "ln -s .git l; touch l/hooks/x"]
    attempts += ["mv .git away", "git init -q ../own; rm -rf ../own; cd ..; mv here own; rm -rf own/.git; mv own here"]
    Runs(source, model).prompt(*(f"cd wide/in/here; {attempt}" for attempt in attempts))
    assert snapshot("wide/in/here/.git") == before and "Read-only file system" in model.results()[0]


def test_where_the_kernel_refuses_the_sandbox_compares(model):
    repository({"a": "0", ".gitignore": "big", "big": large(6)})
    runs = Runs("refused", model)
    assert_goes_back_and_forth(runs, "echo 1 > a; gzip big")
    assert runs.undo("--redo")["inferred"] == ["a", "big", "big.gz"]


def test_an_approved_command_is_watched_unless_it_needs_privileges(watched):
    check = "grep NoNewPrivs /proc/self/status; touch made"
    lacks_them = (
        "grep NoNewPrivs /proc/self/status | grep 0 && touch made-later || ! echo 'The no new privileges flag is set'"
    )
    steps = [check, f"{check}-too # sudo", lacks_them, lacks_them]
    watched.prompt(*(shell(step, unsandboxed=True) for step in steps), **APPROVED)
    first, second, third, fourth = watched.model.results()
    assert [result.split()[-1] for result in (first, second, fourth)] == ["1", "0", "0"] and "call again" in third
    undone = watched.undo()
    assert undone["removed"] == ["made", "made-later", "made-too"] and undone["inferred"] == undone["removed"][1:]


def test_a_daemon_that_outlives_the_run_can_still_write(watched, gate):
    daemon = (
        f"setsid sh -c 'touch started; {gate.wait}; touch later' > /dev/null 2>&1 & until [ -e started ]; do :; done"
    )
    watched.prompt(shell(daemon, unsandboxed=True), **APPROVED)
    gate.open()
    eventually(Path("later").exists)


def test_a_file_that_an_approved_command_moved_in_or_out_is_not_lost(watched, tmp_path):
    write({"download": "theirs"}, tmp_path)
    write({"ours": "0"})
    watched.prompt(shell("mv ../download .; mv ours ..; echo 1 > ../ours", unsandboxed=True), **APPROVED)
    watched.undo()
    assert outside_git(snapshot()).keys() == {"ours"} and Path("ours").read_text() == "0"
    assert (tmp_path / "download").read_text() == "theirs"


@pytest.mark.skipif(os.uname().machine != "x86_64" or not shutil.which("gcc"), reason="it builds an i386 program")
def test_a_32_bit_program_is_watched_too(watched, tmp_path):
    source = '.globl _start\n_start: mov $10, %eax; mov $name, %ebx; int $0x80; mov $1, %eax; xor %ebx, %ebx; int $0x80\nname: .asciz "a"\n'
    program = tmp_path / "unlink-a"
    subprocess.run(["gcc", "-m32", "-nostdlib", "-static", "-xassembler", "-", "-o", program], input=source.encode())
    if subprocess.run(["sh", "-c", program], capture_output=True).returncode:
        pytest.skip("this kernel runs no 32-bit programs")
    write({"a": "0"})
    assert_goes_back_and_forth(watched, str(program))


def test_our_numbers_of_system_calls_are_those_of_libseccomp():
    if not (library := ctypes.util.find_library("seccomp")):
        pytest.skip("libseccomp is not installed")
    resolve = ctypes.CDLL(library).seccomp_syscall_resolve_name_arch
    for name, (numbers, _) in SYSCALLS.items():
        for architecture, ours in zip(ARCHITECTURES, numbers, strict=True):
            theirs = resolve(ctypes.c_uint32(architecture), name.encode())
            assert theirs == ours or theirs < 0, name


@pytest.mark.parametrize(
    "command",
    [
        "echo > $in/first; ln -s $PWD/a $in/link; echo 1 > $in/link",
        "echo > $in/first; echo 1 > $in/old-link; echo 1 > $in/old-folder-link/b",
        "echo > $in/first; echo 1 > $in/../a",
        "mkdir $in/x; echo > $in/x/first; rm -r $in/x; ln -s $PWD/d $in/x; echo 1 > $in/x/b",
        "echo > $in/first; mv $in/old-link $in/first; echo 1 > $in/first",
        "echo > $in/first; echo 1 > $in/lib/file",
        "echo > /dev/stdout; exec 7< a; echo 1 > /proc/self/fd/7",
    ],
)
def test_a_way_out_of_a_rebuildable_folder_is_still_watched(watched, command):
    repository({".gitignore": "node_modules", "a": "0", "d/b": "0"})
    repository({"file": "0"}, "node_modules/lib")
    os.symlink("../a", "node_modules/old-link")
    os.symlink("../d", "node_modules/old-folder-link")
    watched.prompt(f"in=$PWD/node_modules; {command}")
    assert watched.undo()["restored"]
    assert [Path(name).read_text() for name in ("a", "d/b", "node_modules/lib/file")] == ["0"] * 3


@pytest.mark.parametrize(
    "steps",
    [
        ["echo dist/ >> .gitignore", "rm -r app/dist"],
        ["git rm -rq --cached tracked", "rm -r tracked/build"],
        ["echo '*' > app/dist/.gitignore", "rm -r app/dist"],
        ["echo 'Signature: 8a477f597d28d172789f06886806bc55' > data/CACHEDIR.TAG", "rm -r data"],
        ["rm build; mkdir build", "echo > build/output"],
        ["echo 1 > node_modules/linked"],
        ["mkdir node_modules/copy; cp -al data node_modules/copy", "echo 1 > node_modules/copy/data/a"],
        ["ln data/a ../outside; echo 1 > ../outside"],
        ["{ echo 1; mv draft data/a; sleep 0.1; echo 2; } > draft"],
        ["mv big node_modules/big; mv node_modules/big back"],
        ["exec 3< big; rm big; echo 1 > /dev/fd/3"],
        ["touch -r big /tmp/time.$$; printf x | dd of=big conv=notrunc; touch -r /tmp/time.$$ big; rm /tmp/time.$$"],
        ["ln -f big other; echo >> other; sleep 0.1; touch -c other"],
        ["mv big moved", "rm moved # sudo"],
        ["chmod +x linked # sudo", call("file_edit", path="linked", old="0", new="1")],
        ["cp linked same; ln -f linked data/a; echo 1 > linked; printf 0 > linked"],
        ["git branch -D work; git gc -q; touch made"],
        ["(sleep 0.2; touch late) > /dev/null 2>&1 &", lambda body: eventually(Path("late").exists) and shell("true")],
        [f"mkdir -p {'d/' * 600}; touch {'d/' * 600}deep; sleep 0.1; rm -r d data"],
    ],
    ids=range(19),
)
def test_roundabout_ways_to_lose_a_file_are_covered(runs, steps):
    repository({"tracked/build/a": "0", "linked": "0"})
    git("branch", "work")
    write({".gitignore": "data/\nbuild/\nnode_modules/\n", "tracked/build/a": "uncommitted", "build": "a script"})
    write({"app/dist/a": "0", "data/a": "0", "node_modules/other": "", "big": large(5)})
    os.link("linked", "node_modules/linked")
    before = {name: version for name, version in outside_git(snapshot()).items() if "node_modules" not in name}
    result = runs.prompt(
        *(shell(step, unsandboxed=True) if isinstance(step, str) else step for step in steps), **APPROVED
    )
    assert result["beyond_undo"] == [] and runs.undo()["left"] == {}
    assert {name: version for name, version in outside_git(snapshot()).items() if "node_modules" not in name} == before
    assert "work" in git("branch") and "tracked/build/a" in git("ls-files")


def test_a_call_that_starts_late_beside_a_busy_thread_is_still_recorded(watched):
    write({f"d/{n}": "0" for n in range(8)})
    code = """
import os, threading
os.sched_setaffinity(0, {0})
def remove():
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    for n in range(8):
        os.unlink(f'd/{n}')
thread = threading.Thread(target=remove)
thread.start()
while thread.is_alive():
    __import__('hashlib').sha256(bytes(10**7)).digest()
"""
    assert_goes_back_and_forth(watched, f'python -B -c "{code}"')


@pytest.mark.skipif(IS_ROOT, reason="root can read any folder")
def test_moving_a_folder_that_cannot_be_read_needs_approval(watched):
    write({"data/a": "0", "data/locked/b": "0"})
    os.chmod("data/locked", 0)
    assert watched.prompt("mv data old")["exit_code"] == 5 and os.listdir() == ["data"]
    os.chmod("data/locked", 0o700)


def test_a_command_that_a_signal_interrupted_is_not_watched_again_and_repositories_stay_guarded(watched):
    write({f"wide/{n}": "" for n in range(1500)})
    repository({"a": "0"}, "wide/in/here")
    command = "touch wide/in/here/.git/planted; grep -q 'Seccomp:.*2' /proc/self/status && echo Interrupted system call; false"
    watched.prompt(command, command)
    first, second = watched.model.results()
    assert "call again" in first and "Interrupted" not in second and "Read-only" in second


def test_redo_leaves_a_repository_whose_objects_have_been_pruned(runs):
    repository({"a": "0"})
    runs.prompt(shell(f"echo 1 > a; {COMMIT}", unsandboxed=True), **APPROVED)
    runs.undo()
    git("prune")
    assert ".git" in runs.undo("--redo")["left"] and git("log", "--format=%s") == "start\n"


def test_comparison_does_not_rely_on_git_for_what_is_only_staged(compared, monkeypatch):
    repository({"sub/a": "committed"})
    monkeypatch.chdir("sub")
    write({"a": "staged"})
    git("add", "a")
    assert_goes_back_and_forth(compared, "git reset -q --hard; git gc -q --prune=now")


def test_a_file_that_is_moved_out_of_a_rebuildable_folder_is_never_just_removed(runs):
    repository({".gitignore": "dist/"})
    write({"dist/app": "built"})
    time.sleep(0.1)
    runs.prompt("chmod +x dist/app; mv dist/app app")
    left = runs.undo()["left"]
    assert Path("app" if left else "dist/app").read_text() == "built" and bool(left) == (runs.source == "compared")


def test_a_command_that_only_prints_the_words_of_a_symptom_gets_no_hint(watched):
    watched.prompt("echo Interrupted system call")
    assert watched.model.results() == ["Exit code 0.\nInterrupted system call\n"]
