"""Hiding secrets in text and in streams."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from praisonctx.redaction.finder import Finder
from praisonctx.redaction.known import KnownSecrets
from praisonctx.redaction.sources import SecretFiles, secrets_in
from praisonctx.redaction.stream import RedactingStream
from praisonctx.redaction.verdicts import Setting
from praisonctx.text import decode, encode

_PIECE = 2**20

# This allocates one large block and frees it at once, after which glibc stops handing smaller ones back to the system.
# Otherwise each piece of a stream is paged in afresh, which takes as long as scanning it.
bytes(8 * 2**20)


class Redactor:
    """Hides what the rules find, and from then on the same values wherever they appear.

    From the start it knows the given `secrets`, our own secret variables, and those of the env files under `root`.
    Placeholders stay the same from run to run if it has a `key_file`.
    """

    def __init__(
        self,
        secrets: Iterable[str] = (),
        enabled: bool = True,
        root: Path | None = None,
        key_file: Path | None = None,
    ) -> None:
        self.enabled = enabled
        self._secrets = list(secrets)
        self._environment = dict(os.environ)  # searched for secrets only when there is something to redact
        self._files = SecretFiles(root) if root and enabled else None
        self._key_file = key_file
        self.tags_by_file: dict[Path, set[str]] = defaultdict(set)  # the secrets that each was seen to have

    @cached_property
    def known(self) -> KnownSecrets:
        known = KnownSecrets(self._key_file)
        for secret in [*map(encode, self._secrets), *secrets_in(self._environment, Setting.ENVIRONMENT)]:
            known.learn(secret.strip())
        return known

    def stream(self, found: set[bytes] | None = None) -> RedactingStream:
        """Return a redactor for input that arrives in pieces. `found` collects the values that it hides."""
        if self._files and self._files.needs_walk:
            self.learn_from_files()
        return RedactingStream(self.known if self.enabled else None, found)

    def data(self, data: bytes, found: set[bytes] | None = None) -> bytes:
        """Return the bytes with their secrets hidden."""
        stream = self.stream(found)
        starts = range(0, len(data), _PIECE)
        return b"".join(stream.feed(data[at : at + _PIECE], final=at == starts[-1]) for at in starts)

    def text(self, text: str) -> str:
        """Return the text with its secrets hidden."""
        return decode(self.data(encode(text)))

    def json(self, value: Any, found: set[bytes] | None = None) -> Any:
        """Return text or any other JSON value with the secrets in its strings hidden."""
        if isinstance(value, dict):
            texts = {name: item for name, item in value.items() if isinstance(item, str)}
            for secret in secrets_in(texts, Setting.QUOTED):
                self.known.learn(secret)
            return {name: self.json(item, found) for name, item in value.items()}
        if isinstance(value, list):
            return [self.json(item, found) for item in value]
        return decode(self.data(encode(value), found)) if isinstance(value, str) else value

    def written(self, value: Any, author: Literal["user", "model"] = "user") -> Any:
        """Do as `json` for what the user or the model wrote. The model may then use those secrets anywhere."""
        found: set[bytes] = set()
        hidden = self.json(value, found)
        for secret in found:
            self.known.set_author(secret, author)
        return hidden

    def secrets_by_tag(self, data: bytes) -> dict[str, bytes]:
        """Return the secrets in some content, by the tags of their placeholders."""
        found: set[bytes] = set()
        self.data(data, found)
        return {self.known.tag_of(value): value for value in found}

    def look_again_for_env_files(self) -> None:
        """Have the workspace walked again before anything more is redacted."""
        if self._files:
            self._files.needs_walk = True

    def learn_from_files(self, command: str = "", changed: Iterable[str] = (), others: Iterable[str] = ()) -> None:
        """Learn the secrets of the env files, old or among the `changed`, of what a command names, and of `others`."""
        for content in self._files.read_news(command, changed, others, self.known.ordinary) if self._files else ():
            Finder(self.known).secrets(content + b"\n")
