"""The secrets that an agent has met. Their values are held in memory only."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from praisonctx.redaction.fingerprints import Fingerprint, Forgotten, Hasher, append_fingerprints, read_fingerprints
from praisonctx.redaction.literals import Literals
from praisonctx.redaction.placeholders import TAG_BYTES, redacted
from praisonctx.redaction.spans import Span
from praisonctx.redaction.spellings import in_base64, is_distinctive, is_in_a_name, is_whole_word_only, other_spellings

MOST_KNOWN = 20_000
_MOST_IN_BASE64 = 200  # these are the first that we meet, which are those of the environment and its files
_KIND = "secret"
_SHORTEST_START = 4  # bytes of a value; fewer match by chance too often


class KnownSecrets:
    """Gives each secret one placeholder, and finds it again without its name. Any thread may use it."""

    def __init__(self, key_file: Path | None) -> None:
        self._hasher = Hasher(key_file)
        self._literals = Literals()
        self._kinds: dict[bytes, str] = {}  # of each value that is searched for
        self._whole_words: set[bytes] = set()
        self._marks: dict[bytes, bytes] = {}  # of each value that has been hidden
        self._values: dict[str, bytes] = {}  # these, by their tags
        self._fingerprints: dict[str, Fingerprint] = {}  # by their tags
        self._forgotten = Forgotten(self._hasher)
        self._file: Path | None = None
        self._unsaved: list[Fingerprint] = []
        self._lock = threading.RLock()
        self.ordinary: set[bytes] = set()  # words that are not to be learnt, such as the names of the project's files

    def learn(self, value: bytes, kind: str = _KIND) -> None:
        """Hide this value from now on wherever it appears, unless it is too ordinary."""
        with self._lock:
            if value in self._kinds or len(self._kinds) >= MOST_KNOWN or not is_distinctive(value):
                return
            if value in self.ordinary and is_whole_word_only(value):
                return
            spellings = {value, *other_spellings(value)}
            if len(self._kinds) < _MOST_IN_BASE64 and kind != "private-key":
                spellings |= in_base64(value)
            for spelling in spellings - self._kinds.keys():
                self._kinds[spelling] = kind
                self._literals.add(spelling)
            if is_whole_word_only(value):
                self._whole_words.add(value)

    def find(self, data: bytes) -> Iterator[Span]:
        """Yield the places of the values that we know."""
        with self._lock:
            for value, fingerprint in self._forgotten.recover_from(data):
                self.learn(value, fingerprint.kind)
        for start, value in self._literals.find(data):
            end = start + len(value)
            if value not in self._whole_words or not is_in_a_name(data, start, end):
                yield start, end

    def start_of_unfinished(self, data: bytes) -> int:
        """Return where the data's last bytes begin to spell a value that we know, or else the data's length."""
        with self._lock:
            values = list(self._kinds)
            earliest = self._forgotten.start_of_unfinished(data)
        for value in values:
            beginning = value[:_SHORTEST_START]
            start = data.find(beginning, max(len(data) - len(value), 0))
            while start >= 0 and not value.startswith(data[start:]):
                start = data.find(beginning, start + 1)
            if start >= 0:
                earliest = min(earliest, start)
        return earliest

    def mark(self, value: bytes, kind: str = _KIND, remember: bool = True) -> bytes:
        """Return the placeholder of a value that is about to be hidden."""
        if mark := self._marks.get(value):
            return mark
        digest = self._hasher.digest(value)
        tag = digest[: 2 * TAG_BYTES]
        if not remember or len(self._marks) >= MOST_KNOWN:
            return redacted(kind, tag).encode()
        with self._lock:
            if tag not in self._fingerprints:
                sketch = self._hasher.sketch(value).decode() if value in self._kinds else ""
                self._note(Fingerprint(digest, self._kinds.get(value, kind), len(value), sketch, author=""))
            self._values[tag] = value
            mark = self._marks[value] = redacted(self._fingerprints[tag].kind, tag).encode()
        return mark

    def tag_of(self, value: bytes) -> str:
        return self._hasher.digest(value)[: 2 * TAG_BYTES]

    def value_of(self, tag: str) -> bytes | None:
        """Return a secret, if we have met it since the start or the resume."""
        with self._lock:
            if tag not in self._values and tag in self._fingerprints:  # it may be known without having been hidden
                for value in self._kinds:
                    if len(value) == self._fingerprints[tag].length and self.tag_of(value) == tag:
                        self._values[tag] = value
            return self._values.get(tag)

    def has_hidden(self, tag: str) -> bool:
        return tag in self._fingerprints

    def author_of(self, tag: str) -> str:
        return self._fingerprints[tag].author if tag in self._fingerprints else ""

    def set_author(self, value: bytes, author: str) -> None:
        with self._lock:
            fingerprint = self._fingerprints.get(self.tag_of(value))
            if fingerprint and not fingerprint.author:
                self._note(fingerprint._replace(author=author))

    def keep_in(self, path: Path | None) -> None:
        """Take in the fingerprints that this file has, and have `save` add ours to it."""
        with self._lock:
            stored = {fingerprint.tag: fingerprint for fingerprint in read_fingerprints(path)} if path else {}
            self._file = path
            self._unsaved = [ours for tag, ours in self._fingerprints.items() if stored.get(tag) != ours]
            for tag, fingerprint in stored.items():
                if tag not in self._fingerprints:
                    self._forgotten.add(fingerprint)
                if not self.author_of(tag):
                    self._fingerprints[tag] = fingerprint

    def save(self) -> None:
        with self._lock, suppress(OSError):  # the run's log is beside it, and says when the disk fails
            if self._unsaved and self._file:
                append_fingerprints(self._file, self._unsaved)
                self._unsaved = []

    def _note(self, fingerprint: Fingerprint) -> None:
        self._fingerprints[fingerprint.tag] = fingerprint
        self._unsaved.append(fingerprint)
