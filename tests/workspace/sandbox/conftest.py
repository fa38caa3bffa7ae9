import os

import pytest


@pytest.fixture(params=["bubblewrap", "landlock"])
def kind(request, tmp_path, monkeypatch):
    """Each sandbox of Linux. For Landlock, bubblewrap fails as it does in a container."""
    if request.param == "landlock":
        broken = tmp_path / "broken" / "bwrap"
        broken.parent.mkdir()
        broken.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
        broken.chmod(0o755)
        monkeypatch.setenv("PATH", f"{broken.parent}{os.pathsep}{os.environ['PATH']}")
    return request.param


@pytest.fixture
def identity(home):
    (home / ".gitconfig").write_text(
        '[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always\n'
    )
