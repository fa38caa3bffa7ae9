from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from praisonctx import PERMISSION_MODES, Action, Agent, UsageError, coding_tools
from praisonctx.paths import config_dir
from praisonctx.workspace.permissions import Permissions, Rule
from tests.helpers import use, use_all, write
from tests.scripted import call


def denial(kind, subject, *rules):
    permissions = Permissions("full")
    permissions.add(Rule("deny", rule, "option") for rule in rules)
    return permissions.denial_of(Action(kind, subject))


def denying(*rules, **options):
    return Agent(tools=coding_tools(), deny=rules, **{"permissions": "full"} | options)


@pytest.mark.parametrize(
    "line",
    [
        *("rm", "ls; rm x", "ls|rm x", "ls &&\n rm x", "ls & rm x", "rm x>y", "2>y rm x", "<y rm x", "r\\\nm x"),
        *("A=1 B='a b' rm x", "env -u A B=1 rm x", "env -S 'rm x'", "sudo -Eu me -- rm x", "time -p rm x"),
        *("nohup nice -n 5 rm x &", "ls | xargs -0 -n 1 -I{} rm {}", "timeout -s KILL 5 rm x", "command rm x"),
        *("/bin/rm x", "\\rm x", "'rm' x", 'r"m" x', "$'rm' x", "eval 'rm x'", "find . -exec rm {} +", "uv run rm x"),
        *("sh -c 'ls; rm x'", 'bash -euo pipefail -c "rm x"', "/bin/bash -lc 'sh -c \"rm x\"'", "sh <<< 'rm x'"),
        *("echo $(rm x)", 'echo "a $(ls "b"; rm x)"', "echo `rm x`", "A=$(rm x)", "cat <(rm x)", "ls >$(rm x)"),
        *("(rm x)", "{ rm x; }", "! rm x", "for f in *; do rm $f; done", "if rm x; then :; fi", "f() { rm x; }"),
        *("function f { rm x; }", "case a in a) rm x;; esac", "echo ${a:-$(rm x)}", "echo $((1 << 2))\nrm x"),
        *("bash <<'E'\nrm x\nE", "cat <<E\n$(rm x)\nE", "cat <<E\nit's\nE\nrm x", "ls # it's\nrm x", "echo a#b; rm x"),
        *("git push", "git -C x push origin", "git --no-pager -c a=b --git-dir=x push", "sudo /usr/bin/git  push"),
    ],
)
def test_a_denied_command_is_found_anywhere_in_a_line(line):
    assert denial("sandboxed", line, "rm *", "git push *")


@pytest.mark.parametrize(
    "line",
    [
        *('git commit -m "do not rm it"', "echo git push", "echo 'a; rm x'", "echo '$(rm x)'", 'echo "\\$(rm x)"'),
        *("git rm x", "rmdir x", "ls > rm", "ls # ; rm x", "command -v rm", "xargs -0 grep rm", "find . -name rm"),
        *("git --no-pager stash push", "git -C push log", "git pushy", "for rm in a; do :; done", "sh -c 'echo rm'"),
        *("cat > a <<E\nrm x\nE", "git commit -m \"$(cat <<'E'\nIt's done :)\nrm x\n`rm y`\nE\n)\""),
        "case $a in ls) ;; rm) ;; esac",
    ],
)
def test_a_mention_is_not_a_command(line):
    assert denial("command", line, "rm *", "git push *") is None


@pytest.mark.parametrize(
    ("rule", "refused", "passed"),
    [
        ("git push", "git push origin", "git pull"),
        ("sandboxed:rm -rf /", "rm -rf / x", "rm -rf /x"),
        ("git push *--force*", "git push origin --force-with-lease", "git push; ls --force"),
        ("./deploy.sh", "bash deploy.sh now", "cat ./deploy.sh"),
        ("cat * | sh", "cd a && cat x  | sh", "cat x | sha1sum"),
        ("git commit -m 'a b'", 'git commit -m "a b"', "git commit -m a"),
        ("sudo *", "env sudo ls", "man sudo"),
        ("pip install", "python3 -m pip -q install x", "pip list"),
    ],
)
def test_forms_of_a_command_rule(rule, refused, passed):
    assert denial("command", refused, rule) and not denial("command", passed, rule)


@given(st.text("ab /*?[]!-^.~\\'\"$()`<>|&;#=\n", max_size=14), st.sampled_from(["command", "read", "net"]))
def test_no_text_breaks_the_matching(text, kind):
    denial(kind, text, f"{kind}:{text}")


@pytest.mark.parametrize(
    ("pattern", "refused", "passed"),
    [
        (".env", ".env a/b/.env .env/x a/../.env", ".envrc a.env ../.env"),
        ("*.pem", "a.pem a/.b.pem", "a.pem.txt /etc/ssl/a.pem"),
        ("test_*.py", "a/test_b.py", "test_data/a.py"),
        ("./x", "x x/y", "a/x xy"),
        ("dir/", "dir dir/a a/dir/b", "dirt"),
        ("dir/**", "dir dir/a/b", "a/dir/b"),
        ("**/x/y", "x/y a/b/x/y/z", "ax/y"),
        ("a/**/b", "a/b a/c/d/b", "a/cb"),
        ("src/*.py", "src/a.py src/b/c.py", "a/src/b.py"),
        ("app/[id]/k[0-9]", "app/[id]/k1", "app/[id]/kx"),
        ("~/notes", "../home/notes/a", "notes"),
        ("../other/*", "../other/a", "other/a"),
        ("/srv/**/.env", "/srv/.env /srv/a/.env", ".env"),
        (".", ". a", "../a"),
        ("**", "a a/b", "../a"),
        ("project", "project/a", "a"),
    ],
)
def test_forms_of_a_path_rule(pattern, refused, passed):
    paths = f"{refused} {passed}".split()
    assert [path for path in paths if denial("read", path, f"read:{pattern}")] == refused.split()
    assert [path for path in paths if denial("edit", str(Path.cwd() / path), f"edit:{pattern}")] == refused.split()


@pytest.mark.parametrize("mode", PERMISSION_MODES)
def test_denials_win_in_every_mode_with_no_question_and_no_failure(model, praisonai, mode):
    write({".env": "MARK=1\n", "lock": "1\n", ".praisonai/config.toml": 'deny = ["read: .env"]'})
    calls = {
        "command:touch *": call("shell", command="ls && touch made", unsandboxed=True),
        "read:.env": call("file_read", path=".env"),
        "edit:lock": call("file_edit", path="lock", old="1", new="2"),
        "tool:file_search": call("file_search", pattern="1"),
    }
    model.script(list(calls.values()), "Done.")
    options = ["--deny", "touch *", "--deny", "edit:lock", "--deny", "tool:file_search", "--allow", "*"]
    done = praisonai(*options, "--permissions", mode, "--allow", "edit:lock", "Change ./lock")
    assert done.returncode == 0 and "Ignored" not in done.stderr
    assert all(f"deny rule `{rule}`" in result for rule, result in zip(calls, model.results(), strict=True))
    assert Path("lock").read_text() == "1\n" and not Path("made").exists()


def test_a_read_denial_forbids_writing_and_a_link_does_not_get_round_it(model, tmp_path):
    write({"secrets/key": "MARK", "real/env": "MARK", "real/other": "MARK", "a/lock": "text"})
    for link, target in {"alias": "secrets", ".env": "real/env", "a/.env": "../real/other"}.items():
        Path(link).symlink_to(target)
    with denying("read:secrets/", "read:.env", "edit:lock") as agent:
        for path in ("alias/key", ".env", "real/env", "a/.env", "secrets/new"):
            calls = call("file_read", path=path), call("file_write", path=path, content="")
            assert all("deny rule `read:" in text for text in use_all(agent, *calls)), path
        assert use(agent, "file_read", path="a/lock") == "text"


def test_a_name_is_denied_in_added_folders_too(model, tmp_path):
    write({"lib/.env": "MARK"}, tmp_path)
    with denying("read:.env", add_dirs=["../lib"]) as agent:
        assert "deny rule" in use(agent, "file_read", path="../lib/.env")


def test_a_search_shows_nothing_of_denied_files(model):
    denied = ["a/.env", "secrets/b", 'odd"é\n.pem', "x:1:y.pem"]
    write(dict.fromkeys(denied, "MARK hidden\n") | {"big.pem": "MARK" + " hidden" * 10**6, "z": "MARK a/.env:1: ok\n"})
    with denying("read:.env", "read:secrets", "read:*.pem") as agent:
        found, listed = use(agent, "file_search", pattern="MARK"), use(agent, "file_search")
        assert found.startswith("1 matching line (the user's deny rules") and found.endswith("z\n1:MARK a/.env:1: ok")
        assert listed.startswith("1 file") and "hidden" not in found
        assert "`read:secrets`" in use(agent, "file_search", pattern="MARK", path="secrets")


def test_a_subagent_is_bound_and_the_users_own_command_is_not(model):
    with denying("touch *", "tool:shell") as agent:
        model.script(call("shell", command="touch theirs"), "Refused.")
        assert not agent.delegate("Touch it").error and "deny rule" in model.results()[0]
        agent.run_command("touch mine")
    assert [path.name for path in Path().iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "rule",
    ["", " ", "read:", "raed:.env", "Read(.env)", "https://a.test", "net:a.test:http", "net:a.test/x", "net:a:0"],
)
def test_a_mistyped_rule_is_an_error_that_names_its_file(model, rule):
    assert "cannot work" in Agent(allow=[rule]).take_events()[0].message
    write({"config.toml": f"deny = [{rule!r}]"}, config_dir())
    with pytest.raises(UsageError, match=r"config.toml: the deny rule .* cannot work"):
        Agent()


def test_rules_with_colons_are_taken(model):
    rules = ["npm run db:drop", "command:a:b", "net:[::1]:80", "net:fd00::1", "net:*:22", "fetch:https://a.test/"]
    assert len(Agent(deny=rules).list_rules()) == len(rules)
