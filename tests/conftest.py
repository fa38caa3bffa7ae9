import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from praisonctx import Agent, coding_tools
from tests.scripted import ScriptedModel

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile("seeded")

COMMAND = str(Path(sys.executable).with_name("praisonai"))
KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "TMPDIR")


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, monkeypatch):
    """An empty home folder and a clean environment, so that no test meets the user's keys or settings."""
    for name in list(os.environ):
        if name not in KEPT_VARIABLES and not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    path = tmp_path / "home"
    path.mkdir()
    monkeypatch.setenv("HOME", str(path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("PRAISONAI_KEEP_WARM", "15")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return path


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The current folder."""
    path = tmp_path / "project"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def model(home, monkeypatch):
    """A scripted model, which the environment names."""
    server = ScriptedModel()
    monkeypatch.setenv("PRAISONAI_BASE_URL", server.url)
    monkeypatch.setenv("PRAISONAI_MODEL", "scripted")
    yield server
    server.close()


@pytest.fixture
def agent(model):
    """An agent with the coding tools."""
    with Agent(tools=coding_tools(), execution={"code_execution": True}) as made:
        yield made


@pytest.fixture
def praisonai():
    """Run the installed command."""

    def run(*arguments, input="", **options):
        options = {"text": isinstance(input, str), "timeout": 120} | options
        return subprocess.run([COMMAND, *map(str, arguments)], input=input, capture_output=True, **options)

    return run
