"""Telling what kind of content some bytes are."""

import os
import re

from praisonctx.config.encodings import UTF_16_MARKS

LISTING = "text/x-listing"  # lines of equal worth, such as the results of a search
ARCHIVE_TEXT = "text/x-archive"  # the files of a zip or a tar, each under a title
MEMBER_TITLE = "==> {name} <==\n"

GZIP = "application/gzip"
XZ = "application/x-xz"
BZIP2 = "application/x-bzip2"
ZSTD = "application/zstd"
ZIP = "application/zip"
TAR = "application/x-tar"
UTF_16 = "application/x-utf-16"
UTF_32 = "application/x-utf-32"
PACKED = (GZIP, XZ, BZIP2, ZSTD, ZIP, TAR, UTF_16, UTF_32)  # a file of these types is unpacked on its way in

_SIGNATURES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
    b"%PDF-": "application/pdf",
    b"PK\x03\x04": ZIP,
    b"PK\x05\x06": ZIP,  # an empty one
    b"\x1f\x8b": GZIP,
    b"\xfd7zXZ\0": XZ,
    b"\x28\xb5\x2f\xfd": ZSTD,
    b"\x50\x2a\x4d\x18\x04\0\0\0": ZSTD,  # as pzstd writes it
    b"\x7fELF": "application/x-executable",
    b"SQLite format 3\0": "application/vnd.sqlite3",
    b"PAR1\x15": "application/vnd.apache.parquet",
    b"\xff\xfe\0\0": UTF_32,  # before UTF-16, whose mark it starts with
    b"\0\0\xfe\xff": UTF_32,
    **dict.fromkeys(UTF_16_MARKS, UTF_16),
}
_BZIP2_START = rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"
_TAR_SIGNATURES = (b"ustar\0", b"ustar  \0")
_TAR_SIGNATURE_AT = 257
_SUFFIXES = {
    ".json": "application/json",
    ".jsonl": "application/jsonl",
    ".ndjson": "application/jsonl",
    ".csv": "text/csv",
    ".tsv": "text/csv",
    ".md": "text/markdown",
    ".markdown": "text/markdown",
}
SNIFFED_BYTES = 2048  # the start of a content, by which it is judged
# Control bytes that text does not use. Bell, backspace, white space and escape are not among them.
_BINARY_CONTROLS = bytes(range(1, 7)) + bytes(range(14, 27))


def mime_type(start: bytes, name: str = "", form: str = "text") -> str:
    """Return the MIME type of content, judged by its first bytes, then its form, then its name."""
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "image/webp"
    if start.startswith(b"BZh") and re.match(_BZIP2_START, start):
        return BZIP2
    if start.startswith(_TAR_SIGNATURES, _TAR_SIGNATURE_AT):
        return TAR
    if _looks_binary(start):
        return "application/octet-stream"
    if form == "json":
        return "application/json"
    suffix = os.path.splitext(name)[1].lower()
    return _SUFFIXES.get(suffix, "text/plain")


def is_text(mime: str) -> bool:
    """Return whether content of this MIME type can be read as lines of text."""
    return mime.startswith(("text/", "application/json"))


def _looks_binary(start: bytes) -> bool:
    """Return whether there are many NULs, or one among many control bytes. A stray NUL does not make a log binary."""
    nuls = start.count(0)
    if not nuls:
        return False
    if nuls > len(start) // 4:
        return True
    without_controls = start.translate(None, _BINARY_CONTROLS)
    return len(without_controls) < len(start) * 0.98
