"""Giving commands the user's settings for package indexes, without the tokens."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
lazy import configparser

from blake3 import blake3

from praisonctx.paths import write_private
from praisonctx.workspace.sandbox import scrubbing
from praisonctx.workspace.sandbox.tool_home import ToolHome, UserFolders, names_in, read_text
lazy from praisonctx.workspace.sandbox.cargo_settings import moved

_TOOL_VARIABLES = ("PIP_", "UV_", "POETRY_", "NPM_CONFIG_", "PNPM_", "YARN_", "BUN_", "COREPACK_", "CARGO_", "GOPROXY")
_PROXY_VARIABLES = ("NPM_CONFIG_HTTPS_PROXY", "NPM_CONFIG_PROXY", "PIP_PROXY", "CARGO_HTTP_PROXY")


class IndexSettings:
    """Writes copies of the user's settings in `folder`, which commands can only read, and points the tools at them."""

    def __init__(self, user: UserFolders, ours: ToolHome, folder: Path) -> None:
        self._user = user
        self._ours = ours
        self._folder = folder
        self._proxies: list[str | None] = [value for name in _PROXY_VARIABLES for value in self._values(name)]
        self.no_proxy = ",".join(self._values("NPM_CONFIG_NOPROXY"))
        self.variables: dict[str, str] = {}
        self.replaced: list[tuple[Path, Path]] = []
        self.replaced_if_mounted: list[tuple[Path, Path]] = []
        for set_up in (self._environment, self._npm, self._pip, self._uv, self._cargo, self._go, self._gradle):
            set_up()

    @property
    def proxy(self) -> str | None:
        """Return the first proxy that a tool's own settings name, with its password."""
        for proxy in filter(None, self._proxies):
            return proxy if "://" in proxy else f"http://{proxy}"
        return None

    def _environment(self) -> None:
        for name, value in self._user.environment.items():
            if name.upper().startswith(_TOOL_VARIABLES) and "@" in value:
                self.variables[name] = scrubbing.without_logins(value)

    def _npm(self) -> None:
        home, config = self._user.home, self._user.config
        named = [self._user.root / os.path.expanduser(path) for path in self._values("NPM_CONFIG_USERCONFIG")]
        for number, path in enumerate(dict.fromkeys([*named[:1], home / ".npmrc"])):
            if text := self._read(path):
                copy = self._write(f"npmrc{number}", scrubbing.without_secret_lines(text))
                self.replaced.append((path.resolve(), copy))
                if number == 0:
                    self.variables["npm_config_userconfig"] = str(copy)
                    self._proxies.append(scrubbing.proxy_in(text))
                    self.no_proxy += f",{scrubbing.no_proxy_in(text)}"
        # No variable moves these, and their tools stop or use the public index if they cannot read them.
        for path in (home / ".yarnrc", home / ".yarnrc.yml", config / "pnpm/rc", config / "pnpm/auth.ini"):
            self._replace(path, path.name, scrubbing.without_secret_lines, self.replaced_if_mounted)
        for number, path in enumerate(dict.fromkeys([home / ".bunfig.toml", config / ".bunfig.toml"])):
            self._replace(path, f"bunfig{number}", scrubbing.without_secret_strings, self.replaced_if_mounted)

    def _pip(self) -> None:
        user = self._user
        folder = user.native_config if (user.native_config / "pip").is_dir() else user.config
        paths = [user.home / ".pip/pip.conf", folder / "pip/pip.conf"]
        named = user.environment.get("PIP_CONFIG_FILE")
        if named and os.path.exists(named):
            paths = [user.root / named]
        texts = [text for path in paths if (text := self._read(path))]
        self._proxies += map(scrubbing.proxy_in, reversed(texts))
        copies = [self._replace(path, f"pip{n}.conf", scrubbing.without_logins) for n, path in enumerate(paths)]
        if any(copies):
            self.variables["PIP_CONFIG_FILE"] = str(self._write("pip.conf", scrubbing.without_logins(_merged(texts))))

    def _uv(self) -> None:
        user = self._user
        path = user.named("UV_CONFIG_FILE", user.config / "uv/uv.toml")
        if not (copy := self._replace(path, "config/uv/uv.toml", scrubbing.without_logins)):
            return
        if user.environment.get("UV_CONFIG_FILE"):
            self.variables["UV_CONFIG_FILE"] = str(copy)
            return
        # Setting UV_CONFIG_FILE would make uv ignore the project's own settings. So it gets another folder of
        # settings, in which all else is a link to the user's.
        for source, mirror in ((user.config, copy.parent.parent), (path.parent, copy.parent)):
            for name in set(names_in(source)) - set(names_in(mirror)):
                with suppress(FileExistsError):
                    (mirror / name).symlink_to(source / name)
        self.variables["XDG_CONFIG_HOME"] = str(copy.parent.parent)

    def _cargo(self) -> None:
        cargo = self._user.cargo
        path = cargo / "config" if os.path.isfile(cargo / "config") else cargo / "config.toml"  # as cargo chooses
        # Cargo also reads the .cargo of each folder above the project, stops if it cannot, and joins the lists of
        # all that it reads. The copy then serves only `cargo install` and commands run elsewhere.
        is_found_anyway = cargo.name == ".cargo" and self._user.root.is_relative_to(cargo.parent.resolve())
        pairs = self.replaced_if_mounted if is_found_anyway else self.replaced
        self._replace(path, "cargo-in-place.toml", scrubbing.without_secret_strings, pairs)
        text = self._read(path)
        self._proxies.append(scrubbing.proxy_in(text))
        # Parsing takes longer than all the rest, so the copy's first line says what it was made from.
        heading = f"# {blake3(ascii((text, cargo, is_found_anyway)).encode()).hexdigest()}\n"
        if not read_text(self._folder / "cargo.toml").startswith(heading):
            if text:
                text = moved(scrubbing.without_secret_strings(text), cargo, only_indexes=is_found_anyway)
            self._write("cargo.toml", heading + text)
        self._ours.link(self._folder / "cargo.toml", "cargo/config.toml")

    def _go(self) -> None:
        if copy := self._replace(self._user.go_settings, "go.env", scrubbing.without_logins):
            self.variables["GOENV"] = str(copy)

    def _gradle(self) -> None:
        gradle = self._user.gradle
        scripts = ["init.gradle", "init.gradle.kts", *(f"init.d/{script}" for script in names_in(gradle / "init.d"))]
        scrubbers = dict.fromkeys(scripts, scrubbing.without_secret_strings)
        scrubbers["gradle.properties"] = scrubbing.without_secret_properties
        for name, scrub in scrubbers.items():
            if text := self._read(gradle / name):
                copy = self._replace(gradle / name, f"gradle/{name}", scrub) or self._write(f"gradle/{name}", text)
                self._ours.link(copy, f"gradle/{name}")
                self._proxies.append(scrubbing.java_proxy_in(text))
        for name in {*scrubbers, *(f"init.d/{script}" for script in names_in(self._folder / "gradle/init.d"))}:
            if os.path.exists(self._folder / "gradle" / name) and not self._read(gradle / name):
                self._write(f"gradle/{name}", "")  # the user has deleted theirs

    def _values(self, variable: str) -> list[str]:
        """Return the values of a variable in any case, since npm accepts them all."""
        return [value for name, value in self._user.environment.items() if value and name.upper() == variable]

    def _read(self, path: Path) -> str:
        """Return the text of one of the user's files, unless a command could have made it a link to a hidden one."""
        return read_text(path) if os.path.isfile(path) and not self._user.may_be_planted(path) else ""

    def _replace(
        self, path: Path, name: str, scrub: Callable[[str], str], pairs: list[tuple[Path, Path]] | None = None
    ) -> Path | None:
        """Copy a file if it holds a token, list the two in `pairs` or else in `replaced`, and return the copy."""
        text = self._read(path)
        if not text or (scrubbed := scrub(text)) == text:
            return None
        copy = self._write(name, scrubbed)
        (self.replaced if pairs is None else pairs).append((path.resolve(), copy))
        return copy

    def _write(self, name: str, text: str) -> Path:
        path = self._folder / name
        if not path.exists() or read_text(path) != text:
            write_private(path, text.encode(errors="surrogateescape"))
        return path


def _merged(texts: list[str]) -> str:
    """Join pip's files, of which the later wins. Once a variable names a file, pip reads no other of the user's."""
    if len(texts) == 1:
        return texts[0]
    settings, merged = configparser.RawConfigParser(strict=False), io.StringIO()
    try:
        settings.read_string("\n".join(texts))
    except configparser.Error:
        return "\n".join(texts)  # pip will say what is wrong
    settings.write(merged)
    return merged.getvalue()
