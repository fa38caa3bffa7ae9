"""Opt in with PRAISONAI_LIVE=1. The model is the one that the environment names."""

import os

import pytest

from tests.live.tasks import TUNING, attempt

USERS_ENVIRONMENT = dict(os.environ)
pytestmark = pytest.mark.skipif(not os.environ.get("PRAISONAI_LIVE"), reason="set PRAISONAI_LIVE=1 to use a real model")


@pytest.fixture(autouse=True)
def real_model(home, monkeypatch):
    for name in list(os.environ):
        if not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    for name, value in (USERS_ENVIRONMENT | {"PRAISONAI_ARTIFACT_DIR": str(home / "runs")}).items():
        monkeypatch.setenv(name, value)


def test_a_general_question_is_answered(praisonai):
    done = praisonai("What is Python?", timeout=1800)
    assert done.returncode == 0 and "language" in done.stdout


def test_a_question_about_a_10_mb_log_is_answered_with_an_artifact_tool(project):
    passed, events = attempt(TUNING["log-count"], project)
    assert (project / "app.log").stat().st_size > 10**7 * 0.99
    assert passed and any(event.get("tool_name", "").startswith("artifact_") for event in events)
