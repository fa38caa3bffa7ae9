"""The real package managers, against an index on loopback, with the home folder read-only."""

import os
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest

from praisonctx.project.pruning import prune
from praisonctx.workspace.sandbox.caches import LOCK_FILES, set_up_tools
from tests.workspace.sandbox.indexes import ANSWER, GO_MODULE, PACKAGE, SCOPED_PACKAGE, Indexes

TOKEN = "t0k" + os.urandom(8).hex()
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))


@pytest.fixture(autouse=True)
def usual_folders(home, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)


@pytest.fixture
def index(monkeypatch):
    """The company's index. It is also the proxy for https, which it refuses, so no tool can reach a public one."""
    with Indexes() as served:
        monkeypatch.setenv("HTTPS_PROXY", served.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield served
    assert not any("authorization" in request.headers for request in served.requests)


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def with_login(url):
    return url.replace("://", f"://me:{TOKEN}@")


def set_up():
    locks = [path for path in Path.cwd().iterdir() if path.name in LOCK_FILES]
    return set_up_tools(Path.cwd(), os.environ, locks)


def users_files():
    files = (path for path in Path.home().rglob("*") if path.is_file() and not path.is_relative_to(Path.cwd()))
    return {path: path.read_bytes() for path in files if "praisonai" not in path.parts}


def as_user(command, wrapper=(), variables=None):
    environment = os.environ | (variables or {})
    done = subprocess.run([*wrapper, "sh", "-ec", command], env=environment, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def confined(command, mounts=False):
    """Run a command with a read-only home. Without `mounts`, hidden files cannot be opened, as under Landlock."""
    if not shutil.which("bwrap") or subprocess.run(["bwrap", "--ro-bind", "/", "/", "true"]).returncode:
        pytest.skip("needs bubblewrap")
    before, setup = users_files(), set_up()
    scratch, unreadable = Path.home().with_name("scratch"), Path.home().with_name("unreadable")
    scratch.mkdir(0o700, exist_ok=True)
    unreadable.touch(0)
    wrapper = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--cap-drop", "ALL", "--unshare-pid", "--proc", "/proc"]
    for folder in (Path.cwd(), scratch, *setup.writable):
        wrapper += ["--bind", folder, folder]
    for original, copy in setup.replaced + (setup.replaced_if_mounted if mounts else []):
        wrapper += ["--ro-bind", copy if mounts else unreadable, original]
    output = as_user(command, wrapper, setup.variables | {"TMPDIR": str(scratch), "XDG_RUNTIME_DIR": str(scratch)})
    assert users_files() == before and TOKEN not in shown(setup)
    return output


def shown(setup):
    """Return all the settings that commands are given."""
    copies = [path.read_text() for path in setup.readable[0].rglob("*") if path.is_file() and not path.is_symlink()]
    return "\n".join([*copies, *setup.variables.values()])


def test_pip_reads_both_of_the_users_files_without_the_password(home, index):
    pip = shutil.which("pip", path=f"{sys.base_prefix}/bin") or pytest.skip("needs pip")
    write(home / ".pip/pip.conf", f"[global]\nindex-url = {with_login(index.pip)}\ntarget = old\n")
    write(home / ".config/pip/pip.conf", "[global]\ntarget = new\ndisable-pip-version-check = true\nretries = 0\n")
    confined(f"{pip} install {PACKAGE}")
    assert Path("new/acme_tiny.py").exists()


@needs("uv")
def test_uv_keeps_its_cache_and_reads_the_settings_of_both_user_and_project(home, index):
    write(home / ".config/uv/uv.toml", f'[[index]]\nurl = "{with_login(index.pip)}"\ndefault = true\n')
    write(home / ".config/other/settings", "still here")
    write(Path("uv.toml"), '[pip]\ntarget = "here"\n')
    confined(f"uv pip install --python {sys.executable} {PACKAGE}; rm -r here")
    output = confined(f"uv pip install --offline --python {sys.executable} {PACKAGE}; cat $XDG_CONFIG_HOME/other/*")
    assert Path("here/acme_tiny.py").exists() and output == "still here"


@pytest.mark.parametrize(
    "add",
    [
        pytest.param("npm install --no-audit --no-update-notifier", marks=needs("npm")),
        pytest.param("pnpm add", marks=needs("pnpm")),
        pytest.param("bun add", marks=needs("bun")),
        pytest.param("yarn add", marks=needs("yarn")),
    ],
)
def test_a_scoped_package_comes_from_the_users_registry(home, index, monkeypatch, add):
    registry = index.npm.removeprefix("http:")
    lines = [f"@acme:registry={index.npm}", f"{registry}:_authToken={TOKEN}", "//other.test/:_authToken=${NPM_TOKEN}"]
    write(home / ".npmrc", "\n".join(lines))
    write(Path("package.json"), "{}")
    monkeypatch.setenv("NPM_CONFIG_CACHE", str(home / "npm-cache"))
    confined(f"{add} {SCOPED_PACKAGE}", mounts=add == "yarn add")  # yarn 1 stops at an unreadable ~/.npmrc
    assert Path("node_modules", SCOPED_PACKAGE, "index.js").exists()


def make_crate(dependencies):
    write(Path("Cargo.toml"), f'[package]\nname = "app"\nedition = "2021"\n[dependencies]\n{dependencies}\n')
    write(Path("src/main.rs"), 'fn main() { print!("{}", acme_tiny::ANSWER); }')


def cargo_settings(index):
    return f'[source.crates-io]\nreplace-with = "acme"\n[registries.acme]\nindex = "{index.cargo}"\ntoken = "{TOKEN}"\n'


@needs("cargo")
def test_cargo_fetches_from_the_users_registry_and_finds_their_programs(home, index):
    write(
        home / ".cargo/config.toml",
        cargo_settings(index) + "[target.'cfg(unix)']\nrunner = ['.cargo/bin/cargo-hi', 'a/b']",
    )
    write(home / ".cargo/bin/cargo-hi", '#!/bin/sh\necho "hi $1"').chmod(0o755)
    make_crate(f'{PACKAGE} = "1"')
    assert confined("cargo run; cargo hi") == "hi a/b\nhi hi\n"


@needs("cargo", "git")
def test_cargo_needs_no_network_for_what_the_user_has_fetched(home, index, monkeypatch, tmp_path):
    (home / "app").mkdir()
    monkeypatch.chdir(home / "app")  # from here cargo finds ~/.cargo by itself, and must not read the list twice
    write(home / ".cargo/config.toml", cargo_settings(index) + '[alias]\ngo = ["run", "-q"]\n')
    write(tmp_path / "Lib.git/Cargo.toml", '[package]\nname = "lib"\nedition = "2021"\n[lib]\npath = "lib.rs"')
    as_user(
        f"cd {tmp_path}/Lib.git; touch lib.rs; git init; git add .; git -c user.name=a -c user.email=a@b commit -m a"
    )
    make_crate(f'{PACKAGE} = "1"\nlib = {{ git = "file://{tmp_path}/Lib.git" }}')
    as_user("cargo generate-lockfile")
    set_up()
    as_user("cargo fetch")
    shutil.rmtree(tmp_path / "Lib.git")
    index.requests.clear()
    assert confined("cargo go") == ANSWER and not index.requests
    assert TOKEN not in confined("cargo go; cat ~/.cargo/config.toml", mounts=True)
    index.versions.append("1.1.0")
    confined(f"cargo update {PACKAGE}; grep 1.1.0 Cargo.lock")


@needs("go")
def test_go_uses_the_users_modules_and_still_finds_the_latest(home, index):
    settings = Path(as_user("go telemetry off; go env GOENV").strip())
    write(settings, f"GOPROXY={index.go}\nGONOSUMDB=acme.test\nGOMODCACHE={home}/modules\nGOFLAGS=-modcacherw\n")
    write(Path("main.go"), f'package main\nimport "{GO_MODULE}"\nfunc main() {{ println(tiny.ANSWER) }}')
    as_user(f"go mod init app; go get {GO_MODULE}; go clean -modcache; mkdir ~/modules")
    set_up()
    as_user("go mod download")
    write(settings, settings.read_text().replace(index.go, with_login(index.go)))
    index.requests.clear()
    assert GO_MODULE in confined("go list -deps; go mod verify; go clean -modcache")
    assert GO_MODULE in confined("go list -deps") and not index.requests
    index.versions.append("1.1.0")
    confined(f"go get {GO_MODULE}@latest; grep v1.1.0 go.mod")


@needs("pre-commit", "git")
def test_pre_commit_runs_the_hooks_that_the_user_has_installed(tmp_path):
    hooks = write(
        tmp_path / "hooks/.pre-commit-hooks.yaml", "- {id: hi, name: hi, entry: 'true', language: system}"
    ).parent
    as_user(f"cd {hooks}; git init; git add .; git -c user.name=a -c user.email=a@b commit -m a; git tag v1")
    write(Path(".pre-commit-config.yaml"), f"repos: [{{repo: '{hooks}', rev: v1, hooks: [{{id: hi}}]}}]")
    as_user("git init; git add .; pre-commit install-hooks")
    shutil.rmtree(hooks)
    assert "Passed" in confined("pre-commit run")


def test_gradle_gets_its_settings_without_tokens_or_proxy(home):
    write(
        home / ".gradle/gradle.properties",
        f"repo=https\\://me:{TOKEN}@acme.test\nacmePassword : a\\\n  {TOKEN}\nsystemProp.https.proxyHost=proxy.test\n",
    )
    script = write(home / ".gradle/init.d/acme.gradle", f"credentials {{ password '{TOKEN}' }}")
    (home / ".gradle/caches/modules-2").mkdir(parents=True)
    setup = set_up()
    ours = Path(setup.variables["GRADLE_USER_HOME"])
    assert (ours / "gradle.properties").read_text() == "repo=https\\://acme.test\nacmePassword=\n"
    assert (ours / "init.d/acme.gradle").read_text() == 'credentials { password "" }'
    assert (setup.proxy, setup.variables["GRADLE_RO_DEP_CACHE"]) == ("http://proxy.test:443", f"{home}/.gradle/caches")
    script.unlink()
    set_up()
    assert (ours / "init.d/acme.gradle").read_text() == ""


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_npms_settings_lose_only_their_secrets(home, start, newline):
    kept = [
        "@key:registry=https://acme.test/token/",
        "@turnkey:registry = https://acme.test/",
        "cafile=/etc/acme.pem",
        "; a comment",
    ]
    dropped = [
        f"_auth = {TOKEN}",
        f'"//acme.test:8443/:_authToken"="{TOKEN}"',
        f"; //acme.test/:_password=/{TOKEN}",
        f'key="{TOKEN}"',
        "//acme.test/:keyfile=/etc/acme.key",
    ]
    proxies = ["proxy=false", f'https-proxy = "http://me:{TOKEN}@proxy.test:3128"']
    original = write(home / ".npmrc", start + newline.join([*kept, *dropped, *proxies]))
    setup = set_up()
    copy = Path(setup.variables["npm_config_userconfig"])
    assert copy.read_text().splitlines() == [*kept, "proxy=false", 'https-proxy = "http://proxy.test:3128"']
    assert (setup.replaced, setup.proxy) == ([(original, copy)], f"http://me:{TOKEN}@proxy.test:3128")


def test_files_that_no_variable_moves_are_replaced_only_by_a_mount(home):
    write(
        home / ".yarnrc.yml", f"npmScopes:\n  key:\n    npmRegistryServer: https://a.test\n    npmAuthToken: {TOKEN}\n"
    )
    write(home / ".yarnrc", f'"//a.test/:_authToken" "{TOKEN}"\nregistry "https://a.test"\n')
    write(home / ".bunfig.toml", f'[install.scopes]\nacme = {{ token = "{TOKEN}", url = "https://a.test" }}\n')
    setup = set_up()
    assert (setup.replaced, len(setup.replaced_if_mounted)) == ([], 3)
    assert TOKEN not in shown(setup) and shown(setup).count("https://a.test") == 3 and "  key:\n" in shown(setup)


def test_variables_lose_their_passwords_and_files_without_one_are_left_alone(home, monkeypatch):
    write(home / ".config/pip/pip.conf", "[global]\nindex-url = https://acme.test/\nproxy = proxy.test:3128\n")
    write(home / ".config/uv/uv.toml", 'index-url = "https://acme.test/"\n')
    monkeypatch.setenv("GOPROXY", f"https://a.test,https://me:p@{TOKEN}@b.test|direct")
    monkeypatch.setenv("npm_config_registry", f"https://{TOKEN}@a.test/@acme")
    setup = set_up()
    assert setup.variables["GOPROXY"] == "https://a.test,https://b.test|direct"
    assert setup.variables["npm_config_registry"] == "https://a.test/@acme"
    assert (setup.replaced, setup.proxy) == ([], "http://proxy.test:3128")
    assert not {"PIP_CONFIG_FILE", "XDG_CONFIG_HOME"} & set(setup.variables)


def test_cargos_relative_paths_keep_their_meaning(home):
    write(
        home / ".cargo/config.toml",
        "include = ['more.toml']\nsource.mine.directory = 'vendor' # ours\nbuild = {rustc-wrapper = 'sccache', jobs = 2}\n"
        "[env]\nA = {value = 'a', relative = true}\nB = 'b/c'\n",
    )
    assert tomllib.loads(Path(set_up().variables["CARGO_HOME"], "config.toml").read_text()) == {
        "include": [f"{home}/.cargo/more.toml"],
        "source": {"mine": {"directory": f"{home}/vendor"}},
        "build": {"rustc-wrapper": "sccache", "jobs": 2},
        "env": {"A": {"value": f"{home}/a", "relative": True}, "B": "b/c"},
    }


def test_the_users_downloads_show_for_as_long_as_they_exist(home):
    browser = write(home / ".cache/ms-playwright/chromium-1/chrome", "browser")
    write(home / ".cache/huggingface/hub/models--a/weights", "model")
    write(home / ".cache/huggingface/token", TOKEN)
    output = confined("cd $XDG_CACHE_HOME; mkdir ms-playwright/firefox-1; cat */*/chrome $HF_HOME/hub/*/*; ls $HF_HOME")
    assert output == "browsermodelhub\n"
    shutil.rmtree(browser.parent)
    assert confined("ls $XDG_CACHE_HOME/ms-playwright") == "firefox-1\n"


def test_links_that_a_command_left_are_not_followed(home, project):
    ours = set_up().writable[0]
    private = write(home / "private/notes", TOKEN)
    write(home / ".cargo/bin/cargo-hi", "")
    write(home / ".cache/pre-commit/db.db", "hooks")
    shutil.rmtree(ours / "cargo")
    (ours / "cargo").symlink_to(private.parent)
    (ours / "pre-commit").mkdir()
    (ours / "pre-commit/db.db").symlink_to(private)
    os.utime(ours / "pre-commit/db.db", (0, 0), follow_symlinks=False)
    (home / ".npmrc").symlink_to(project / "npmrc")  # the workspace holds the user's dotfiles
    (project / "npmrc").symlink_to(private)
    before = users_files()
    assert TOKEN not in shown(set_up()) and users_files() == before
    assert (ours / "pre-commit/db.db").read_text() == "hooks"


def test_a_lock_file_cannot_name_a_file_outside_the_cache(home):
    (home / "go/pkg/mod/cache/download/a").mkdir(parents=True)
    write(home / "go/pkg/private/@v/v1.mod", TOKEN)
    write(Path("go.sum"), "a/../../../../private v1/go.mod h1:x\n")
    assert not list(set_up().writable[0].rglob("v1.mod"))


def test_caches_are_private_to_a_project_and_pruned_when_unused(home, project, tmp_path):
    old, used = set_up_tools(tmp_path / "old", os.environ, []).writable[0], set_up().writable[0]
    write(old / "go/pkg/mod/a/a.go", "x" * 1000).parent.chmod(0o555)
    for folder in (old, used):
        os.utime(folder.parent, (time.time() - 3 * 86400,) * 2)
    set_up()
    assert prune(home / "store", 2, dry_run=True).freed_bytes == 0 and old.exists()
    assert prune(home / "store", 2, dry_run=False).freed_bytes >= 1000
    assert not old.parent.exists() and used.parent.stat().st_mode & 0o777 == 0o700


def test_a_cache_folder_that_cannot_be_made_is_an_error(home):
    write(home / ".cache", "a file")
    with pytest.raises(OSError):
        set_up()
