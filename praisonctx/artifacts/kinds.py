"""Telling what kind of content some bytes are."""

import os

LISTING = "text/x-listing"  # lines of equal worth, such as the results of a search
_SIGNATURES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
    b"%PDF-": "application/pdf",
    b"PK\x03\x04": "application/zip",
    b"\x1f\x8b": "application/gzip",
    b"\xfd7zXZ\0": "application/x-xz",
    b"\x28\xb5\x2f\xfd": "application/zstd",
    b"\x7fELF": "application/x-executable",
    b"SQLite format 3\0": "application/vnd.sqlite3",
    b"PAR1\x15": "application/vnd.apache.parquet",
    b"\xff\xfe": "application/x-utf-16",
    b"\xfe\xff": "application/x-utf-16",
}
_SUFFIXES = {
    ".json": "application/json",
    ".jsonl": "application/jsonl",
    ".ndjson": "application/jsonl",
    ".csv": "text/csv",
    ".tsv": "text/csv",
    ".md": "text/markdown",
    ".markdown": "text/markdown",
}
# Control bytes that text does not use. Bell, backspace, white space and escape are not among them.
SNIFFED_BYTES = 2048  # the start of a content, by which it is judged
_BINARY_CONTROLS = bytes(range(1, 7)) + bytes(range(14, 27))


def mime_type(start: bytes, name: str = "", form: str = "text") -> str:
    """Return the MIME type of content, judged by its first bytes, then its form, then its name."""
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "image/webp"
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
