"""Taking off one layer of a file after another, until its text is left."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from praisonctx.artifacts import kinds
from praisonctx.artifacts.intake.archives import Zip, is_clutter, tar_members
from praisonctx.artifacts.intake.decoding import COMPRESSED, ENCODINGS, decompressed, in_utf_8, with_line_feeds
from praisonctx.artifacts.intake.findings import Findings
from praisonctx.artifacts.intake.streams import Content, PieceStream, pieces_of
from praisonctx.artifacts.writer import check_size
from praisonctx.cancel import CancelToken
from praisonctx.text import encode

_MOST_LAYERS = 8  # an archive can be made to hold itself
_COMPRESSED_SUFFIX = r"(?i)\.(?:gz|gzip|xz|bz2|zst|zstd)$"
_BOM = "\ufeff".encode()


class Unpacker:
    """Unpacks one file. All that it leaves out is searched for secrets, and `findings` has the outcome."""

    def __init__(self, findings: Findings, cancel: CancelToken) -> None:
        self._findings = findings
        self._cancel = cancel
        self._bytes_by_depth: Counter[int] = Counter()

    def unpack(self, content: Content, cleanup: ExitStack, depth: int = 0) -> Content:
        """Return what the content holds: text in UTF-8, or else binary content that we cannot unpack."""
        kind = _kind_of(content)
        if kind not in kinds.PACKED:
            stream = with_line_feeds(content.stream, cleanup)
            if depth > 0:
                stream = PieceStream(self._findings.without_cut_secret(stream))
            return content._replace(stream=stream)
        if depth >= _MOST_LAYERS:
            self._findings.report_unread(content.name, f"is packed more than {_MOST_LAYERS} times over")
            return content._replace(stream=PieceStream([]))
        if kind in COMPRESSED:
            name = re.sub(_COMPRESSED_SUFFIX, "", content.name)
            return self._unpack_inner(name, decompressed(content, kind, self._findings), cleanup, depth)
        if kind in ENCODINGS:
            text = in_utf_8(content.name, content.stream.as_file(cleanup), kind, self._findings)
            return self._unpack_inner(content.name, text, cleanup, depth)
        if kind == kinds.TAR:
            return self._joined(tar_members(content, self._findings), depth)
        return self._unzip(content, cleanup, depth)

    def _unpack_inner(self, name: str, pieces: Iterable[bytes], cleanup: ExitStack, depth: int) -> Content:
        return self.unpack(Content(name, PieceStream(self._limited(pieces, depth))), cleanup, depth + 1)

    def _limited(self, pieces: Iterable[bytes], depth: int) -> Iterator[bytes]:
        """Yield the pieces until all the files at this depth pass the cap on an artifact, whether shown or not."""
        for piece in pieces:
            self._cancel.check()
            self._bytes_by_depth[depth] += len(piece)
            check_size(self._bytes_by_depth[depth])
            yield piece

    def _unzip(self, content: Content, cleanup: ExitStack, depth: int) -> Content:
        findings = self._findings
        file = content.stream.as_file(cleanup)
        findings.search(pieces_of(file), is_wrapping=True)
        archive = Zip(content.name, file, findings)
        if not archive.has_one_file:
            return self._joined(archive.members(), depth)
        for member in archive.members():
            if is_clutter(member.name):
                findings.search(self._limited(member.stream, depth))
            else:
                only = member
        return self._unpack_inner(only.name, only.stream, cleanup, depth)

    def _joined(self, members: Iterable[Content], depth: int) -> Content:
        return Content("", PieceStream(self._under_their_names(members, depth)), kinds.ARCHIVE_TEXT)

    def _under_their_names(self, members: Iterable[Content], depth: int) -> Iterator[bytes]:
        for member in members:
            self._cancel.check()
            if is_clutter(member.name):
                self._findings.search(self._limited(member.stream, depth))
                continue
            yield encode(kinds.MEMBER_TITLE.format(name=" ".join(member.name.splitlines())))
            with ExitStack() as cleanup:
                inner = self._unpack_inner(member.name, member.stream, cleanup, depth)
                yield from self._text_of(member.name, inner)

    def _text_of(self, name: str, content: Content) -> Iterator[bytes]:
        """Yield a member's text in whole lines or, if it has none, a line that says so."""
        kind = content.mime_type or _kind_of(content)
        if not kinds.is_text(kind):
            risks_before = self._findings.risks
            self._findings.search(content.stream)
            if self._findings.risks > risks_before:
                self._findings.report(name, "may hold a secret, so only the archive's text is kept")
            yield encode(f"[Binary content of type {kind}, left out.]\n")
            return
        if content.stream.peek(len(_BOM)) == _BOM:
            content.stream.read(len(_BOM))
        last = b"\n"
        for piece in content.stream:
            yield piece
            last = piece[-1:] or last
        if last != b"\n":
            yield b"\n"


def _kind_of(content: Content) -> str:
    return kinds.mime_type(content.stream.peek(kinds.SNIFFED_BYTES))
