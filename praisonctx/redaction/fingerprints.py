"""What a run stores of the secrets that it has hidden, so that it knows them again after a resume."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

from praisonctx.paths import make_private_dir, private_opener
from praisonctx.redaction.literals import Literals
from praisonctx.redaction.placeholders import TAG_BYTES

_KEY_BYTES = 32
_DIGEST_BYTES = 16
# A hash cannot be searched for, so the key also sorts all bytes into a few groups. The groups of a secret's first
# bytes are its sketch, which a scan can find and which many other texts share.
_GROUPS = b"abcdefgh"
_SKETCH_LENGTH = 8


class Fingerprint(NamedTuple):
    """A secret without its value. It has no `sketch` if it is too ordinary to be hidden wherever it appears."""

    digest: str
    kind: str
    length: int
    sketch: str
    author: str  # `user` or `model` if one of them wrote it, and the model may then put it anywhere

    @property
    def tag(self) -> str:
        return self.digest[: 2 * TAG_BYTES]


class Hasher:
    """Makes keyed hashes. The key is made on first use, and kept in `key_file` if there is one."""

    def __init__(self, key_file: Path | None) -> None:
        self._key_file = key_file

    def digest(self, value: bytes) -> str:
        return blake3(value, key=self._key).hexdigest(_DIGEST_BYTES)

    def sketch(self, value: bytes) -> bytes:
        return self.groups_of(value[:_SKETCH_LENGTH])

    def groups_of(self, data: bytes) -> bytes:
        return data.translate(self._groups)

    @cached_property
    def _groups(self) -> bytes:
        randomness = blake3(b"groups", key=self._key).digest(256)
        return bytes(_GROUPS[byte % len(_GROUPS)] for byte in randomness)

    @cached_property
    def _key(self) -> bytes:
        new_key = os.urandom(_KEY_BYTES)
        if self._key_file is None:
            return new_key
        with suppress(OSError):  # a store that cannot be written holds no run to resume either
            if not self._key_file.exists():
                _create_once(self._key_file, new_key)
            return blake3(self._key_file.read_bytes()).digest()
        return new_key


class Forgotten:
    """The fingerprints of a resumed run, whose values we know again only once we meet them."""

    def __init__(self, hasher: Hasher) -> None:
        self._hasher = hasher
        self._sketches = Literals()
        self._by_sketch: dict[bytes, list[Fingerprint]] = defaultdict(list)

    def add(self, fingerprint: Fingerprint) -> None:
        if sketch := fingerprint.sketch.encode():
            if sketch not in self._by_sketch:
                self._sketches.add(sketch)
            self._by_sketch[sketch].append(fingerprint)

    def recover_from(self, data: bytes) -> Iterator[tuple[bytes, Fingerprint]]:
        """Yield each value that is in the data, with its fingerprint, and stop looking for it."""
        if not any(self._by_sketch.values()):
            return
        for start, sketch in self._sketches.find(self._hasher.groups_of(data)):
            for fingerprint in self._by_sketch[sketch].copy():
                value = data[start : start + fingerprint.length]
                if self._hasher.digest(value) == fingerprint.digest:
                    self._by_sketch[sketch].remove(fingerprint)
                    yield value, fingerprint

    def start_of_unfinished(self, data: bytes) -> int:
        """Return where the data's last bytes begin as one of the values does, or else the data's length."""
        earliest = len(data)
        for start, sketch in self._sketches.find(self._hasher.groups_of(data)):
            if any(start + fingerprint.length > len(data) for fingerprint in self._by_sketch[sketch]):
                earliest = min(earliest, start)
        return earliest


def read_fingerprints(path: Path) -> list[Fingerprint]:
    """Return the fingerprints in a file, without any line that a kill has torn."""
    fingerprints = []
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                digest, kind, length, sketch, author = json.loads(line)
                fingerprints.append(Fingerprint(str(digest), str(kind), int(length), str(sketch), str(author)))
    return fingerprints


def append_fingerprints(path: Path, fingerprints: Iterable[Fingerprint]) -> None:
    make_private_dir(path.parent)
    with open(path, "a", opener=private_opener) as file:
        file.write("".join(f"\n{json.dumps(fingerprint)}" for fingerprint in fingerprints))


def _create_once(path: Path, data: bytes) -> None:
    """Create a file with all its content, unless another process gets there first."""
    draft = make_private_dir(path.parent) / f"{path.name}.{os.urandom(4).hex()}"
    try:
        with open(draft, "wb", opener=private_opener) as file:
            file.write(data)
        with suppress(FileExistsError):
            os.link(draft, path)
    finally:
        draft.unlink(missing_ok=True)
