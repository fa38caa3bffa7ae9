"""Reading a file's old content from git, so that a snapshot need not copy it."""

import hashlib
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import IO

from praisonctx.paths import make_private_dir
from praisonctx.workspace.bounds import remove_tree
from praisonctx.workspace.git import ask_git, start_git

_READ_SIZE = 2**20


class GitObjects:
    """A bare repository of ours in `folder`, which borrows the objects of the workspace's repositories.

    It also pins their object files by hard links, since a command may remove a whole repository.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._repositories: set[Path] = set()
        self._alternates = b""  # their folders of objects, one on each line
        self._blobs: set[str] = set()
        self._tracked_names: set[bytes] = set()
        self._reader: subprocess.Popen[bytes] | None = None

    def borrow_from(self, work_tree: Path) -> None:
        """Make a repository's committed blobs available. Those that are only staged, `git gc` could remove."""
        if work_tree in self._repositories:
            return
        self._repositories.add(work_tree)
        objects = ask_git(work_tree, "rev-parse", "--git-path", "objects")
        listing = ask_git(work_tree, "ls-tree", "-r", "-z", "HEAD")
        if not objects or not listing:
            return
        self._create()
        self._alternates += os.path.join(os.fsencode(work_tree), objects)
        (self._folder / "objects/info/alternates").write_bytes(self._alternates)
        for entry in listing.split(b"\0")[:-1]:
            description, _, name = entry.partition(b"\t")
            self._blobs.add(description.split()[2].decode())
            self._tracked_names.add(name.rpartition(b"/")[2])

    def has(self, blob: str) -> bool:
        return blob in self._blobs

    def may_track(self, path: str) -> bool:
        """Return whether reading a large file to look for its blob could be worth it."""
        return os.fsencode(os.path.basename(path)) in self._tracked_names

    def blob_with(self, content: IO[bytes], size: int) -> str | None:
        """Return the blob that has exactly this content. A file that git converts or filters has none."""
        if not self._blobs or not size:
            return None
        digest = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
        while piece := content.read(_READ_SIZE):
            digest.update(piece)
        blob = digest.hexdigest()
        return blob if blob in self._blobs else None

    def pin_for(self, object_name: str) -> Path:
        """Return where the link to an object file belongs."""
        self._create()
        path = self._folder / "objects" / object_name
        make_private_dir(path.parent)
        return path

    def open(self, blob: str) -> tuple[IO[bytes], int] | None:
        """Return a stream at the start of a blob, and its size. Read all of it before opening another."""
        if self._reader is None:
            self._reader = start_git(self._folder, "--git-dir=.", "cat-file", "--batch", stdin=subprocess.PIPE)
        requests, replies = self._reader.stdin, self._reader.stdout
        assert requests and replies
        requests.write(f"{blob}\n".encode())
        requests.flush()
        header = replies.readline()
        if header == b"\n":  # the end of the blob before
            header = replies.readline()
        match header.split():
            case [_, b"blob", size]:
                return replies, int(size)
        return None

    def stop_reading(self) -> None:
        if reader := self._reader:
            self._reader = None
            reader.kill()
            with suppress(OSError):
                reader.communicate()

    def remove(self) -> None:
        self.stop_reading()
        remove_tree(self._folder)

    def _create(self) -> None:
        if not (self._folder / "HEAD").exists():
            for name in ("refs", "objects/info"):
                make_private_dir(self._folder / name)
            (self._folder / "HEAD").write_text("ref: refs/heads/none\n")
