"""Undoing one layer of a stream: its compression, its encoding or its line ends."""

import codecs
from collections.abc import Iterator
from contextlib import ExitStack
from io import BufferedIOBase
from typing import IO, Any
lazy import bz2
lazy import gzip
lazy import lzma
lazy import mmap
lazy from compression import zstd

from praisonctx.artifacts import kinds
from praisonctx.artifacts.intake.findings import Findings
from praisonctx.artifacts.intake.streams import Content, PieceStream, pieces_of
from praisonctx.artifacts.lines import BLOCK
from praisonctx.config.encodings import end_of_utf_16

READ_SIZE = 64 * 1024  # a read that meets damage gives nothing, so it is best kept small

COMPRESSED = (kinds.GZIP, kinds.XZ, kinds.BZIP2, kinds.ZSTD)
ENCODINGS = {kinds.UTF_16: "utf-16", kinds.UTF_32: "utf-32"}
_READABLE_UP_TO_A_CUT = (kinds.GZIP, kinds.XZ)  # the others give nothing of a block that is not whole


def decompressed(content: Content, kind: str, findings: Findings) -> Iterator[bytes]:
    """Yield what a compressed stream holds, as far as it can be read."""
    source = PieceStream(findings.searched(content.stream, is_wrapping=True))
    with findings.reporting_damage(content.name), _open_compressed(source, kind) as file:
        try:
            while piece := file.read1(READ_SIZE):
                yield piece
        except EOFError:
            if kind not in _READABLE_UP_TO_A_CUT:
                raise
            findings.report_cut(content.name)
        if not source.has_ended:  # the library passes over it in silence
            findings.report_unread(content.name, "is damaged or padded: what follows its compressed data was left out")


def _open_compressed(source: Any, kind: str) -> BufferedIOBase:
    if kind == kinds.GZIP:
        return gzip.open(source)
    if kind == kinds.XZ:
        return lzma.open(source, format=lzma.FORMAT_XZ)
    if kind == kinds.BZIP2:
        return bz2.open(source)
    return zstd.open(source)


def in_utf_8(name: str, file: IO[bytes], kind: str, findings: Findings) -> Iterator[bytes]:
    """Yield UTF-16 or UTF-32 text in UTF-8. Half of a surrogate pair becomes bytes that are not valid there either."""
    secrets = findings.search(pieces_of(file), is_wrapping=True)
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = end_of_utf_16(data, secrets)
        is_mixed = end < len(data)
    if is_mixed:
        findings.report(name, f"mixes encodings: from byte {end:,} on it is read as UTF-8, and may be garbled")

    decoder = codecs.getincrementaldecoder(ENCODINGS[kind])("surrogatepass")
    with findings.reporting_damage(name):
        for piece in pieces_of(file, end=end):
            yield decoder.decode(piece).encode(errors="surrogatepass")
    undecoded, _ = decoder.getstate()
    if undecoded:
        findings.report_cut(name)
    for piece in pieces_of(file, start=end):
        yield piece.replace(b"\0", b"")  # so that ASCII stays readable where UTF-16 goes on


def starts_with_cr_lines(stream: PieceStream) -> bool:
    """Return whether the stream is text whose first block has a CR and no LF."""
    start = stream.peek(BLOCK)
    return b"\n" not in start and b"\r" in start and kinds.is_text(kinds.mime_type(start[: kinds.SNIFFED_BYTES]))


def with_line_feeds(stream: PieceStream, cleanup: ExitStack) -> PieceStream:
    """Return text whose only line end is CR with LF in its place. Any other stream is returned as it is."""
    if not starts_with_cr_lines(stream):
        return stream
    # A progress bar can fill the first block, so only the whole text can tell.
    if any(b"\n" in piece for piece in pieces_of(stream.as_file(cleanup))):
        return stream
    return PieceStream(piece.replace(b"\r", b"\n") for piece in stream)
