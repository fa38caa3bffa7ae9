"""A file on its way in."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from blake3 import blake3

from praisonctx.artifacts.intake.decoding import starts_with_cr_lines
from praisonctx.artifacts.intake.findings import Findings
from praisonctx.artifacts.intake.streams import Content, PieceStream, pieces_of
from praisonctx.artifacts.kinds import PACKED, SNIFFED_BYTES, mime_type
from praisonctx.artifacts.lines import BLOCK
from praisonctx.cancel import CancelToken
from praisonctx.errors import ArtifactError
from praisonctx.redaction.redactor import Redactor
lazy from praisonctx.artifacts.intake.unpacking import Unpacker


class Incoming:
    """A file's `content`, unpacked but not yet redacted. `warning` and `original` hold once it has all been read."""

    def __init__(self, content: Content, findings: Findings, original: IO[bytes] | None = None) -> None:
        self.content = content
        self.is_document = False  # whether the content is the text of a notebook or a PDF
        self._findings = findings
        self._original = original
        self._hash = blake3()

    @property
    def is_unpacked(self) -> bool:
        """Whether the content differs from the file's own bytes."""
        return self._original is not None

    @property
    def start(self) -> bytes:
        """The first bytes of the content, by which its kind is judged."""
        return self.content.stream.peek(SNIFFED_BYTES)

    @property
    def warning(self) -> str:
        """A line about what could not be read, or an empty one."""
        return self._findings.warning

    def pieces(self) -> Iterator[bytes]:
        """Yield the content."""
        if not self.is_unpacked:
            yield from self.content.stream
            return
        # Decompressors give short pieces, and the redactor is quicker with whole blocks.
        while piece := self.content.stream.read(BLOCK):
            self._hash.update(piece)
            yield piece

    def original(self, stored_hash: bytes) -> Iterator[bytes] | None:
        """Return the file's own bytes if they are safe to keep beside the redacted content, which has this hash."""
        was_redacted = self._hash.digest() != stored_hash
        if self._original is None or was_redacted or self._findings.may_hold_secret:
            return None
        return pieces_of(self._original)

    def as_document(self, text: bytes) -> Incoming:
        """Return the same file with this text, which was found in it, as its content. Its own bytes are not kept."""
        document = Incoming(Content(self.content.name, PieceStream([text])), self._findings)
        document.is_document = True
        return document


@contextmanager
def open_incoming(name: str, pieces: Iterable[bytes], redactor: Redactor, cancel: CancelToken) -> Generator[Incoming]:
    """Give the text of a file that may be compressed, an archive, in UTF-16, or with CR as its only line end.

    Any other file passes as it is. One that is too damaged to give anything raises `ArtifactError`.
    """
    source = Content(name, PieceStream(_until_cancelled(pieces, cancel)))
    findings = Findings(redactor)
    if mime_type(source.stream.peek(SNIFFED_BYTES)) not in PACKED and not starts_with_cr_lines(source.stream):
        yield Incoming(source, findings)
        return
    with ExitStack() as cleanup:
        original = source.stream.as_file(cleanup)
        content = Unpacker(findings, cancel).unpack(source, cleanup)
        if not content.stream.peek(1) and findings.has_unread_part:
            raise ArtifactError(findings.warning)
        yield Incoming(content, findings, None if content.stream is source.stream else original)


def _until_cancelled(pieces: Iterable[bytes], cancel: CancelToken) -> Iterator[bytes]:
    for piece in pieces:
        cancel.check()
        yield piece
