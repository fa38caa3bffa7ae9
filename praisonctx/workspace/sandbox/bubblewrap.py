"""The sandbox of bubblewrap, which gives commands their own mounts, network and processes."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from praisonctx.workspace.bounds import TMP
from praisonctx.workspace.sandbox.layout import Layout, Places

_RUN = "/run"


def as_seen_inside(layout: Layout) -> Places:
    """Return the places as commands find them: /tmp is the scratch folder, and /run is empty."""
    places = Places(layout._replace(scratch=TMP))
    places.add("none", _RUN)
    return places


def arguments(layout: Layout, symlinks: Iterable[Path], as_any_user: bool) -> list[str]:
    """Return the arguments that come before the command. `symlinks` are made anew where they would be hidden.

    With `as_any_user`, root's commands may write the files of other users.
    """
    isolation = ["--unshare-all", "--cap-drop", "ALL"]
    if as_any_user:  # in a user namespace they could not
        isolation[:1] = ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts"]
        isolation += ["--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"]
    return [*isolation, "--as-pid-1", "--new-session", *_mounts(layout, symlinks), "--"]


def _mounts(layout: Layout, symlinks: Iterable[Path]) -> list[str]:
    places = as_seen_inside(layout)
    places.add("none", *_sockets())
    copies = {str(original): str(copy) for original, copy in layout.replaced}
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    emptied = []

    def is_out_of_sight(path: str) -> bool:
        folder = os.path.dirname(path)
        is_in_scratch = places.around(folder) == str(TMP) and places.table[str(TMP)] == "write"
        return is_in_scratch or places.access_to(folder) == "none" or path.startswith(("/dev/", "/proc/"))

    for path, access in sorted(places.table.items())[1:]:  # each folder comes before what it holds, and / is done
        if not os.path.exists(path):
            continue
        if access == "write":
            mounts += ["--bind", str(layout.scratch) if path == str(TMP) else path, path]
        elif access == "read":
            if is_out_of_sight(path) or places.access_around(path) == "write":
                mounts += ["--ro-bind", path, path]
        elif is_out_of_sight(path):
            continue
        elif os.path.isdir(path):
            mounts += ["--tmpfs", path]
            emptied.append(path)
        else:
            mounts += ["--ro-bind", copies.get(path, os.devnull), path]
    for link in map(str, symlinks):
        is_made_already = places.around(link) == str(TMP) and os.path.lexists(
            layout.scratch / os.path.relpath(link, TMP)
        )
        if is_out_of_sight(link) and not is_made_already:
            mounts += ["--symlink", os.readlink(link), link]
    for path in emptied:
        mounts += ["--remount-ro", path]
    return mounts


def _sockets() -> set[str]:
    """A read-only mount does not stop a connection to a socket, and what listens there runs unconfined."""
    found = set()
    with suppress(OSError), open("/proc/net/unix", errors="surrogateescape") as table:
        for name in {line.rstrip("\n").split(maxsplit=7)[-1] for line in table}:
            with suppress(OSError):
                if name.startswith("/") and stat.S_ISSOCK(os.stat(name).st_mode):
                    found.add(os.path.realpath(name))
    return found
