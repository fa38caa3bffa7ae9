import sys

import pytest

from tests.undoing import Gate, Runs

collect_ignore_glob = [] if sys.platform == "linux" else ["*"]


@pytest.fixture(params=["watched", "compared"])
def runs(request, model):
    """Runs prompts with each source of changes."""
    return Runs(request.param, model)


@pytest.fixture
def watched(model):
    return Runs("watched", model)


@pytest.fixture
def compared(model):
    return Runs("compared", model)


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


@pytest.fixture(params=["watched", "compared"])
def source(request):
    return request.param
