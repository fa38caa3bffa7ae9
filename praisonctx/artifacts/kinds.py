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


def mime_type(start: bytes, name: str = "", form: str = "text") -> str:
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "image/webp"
    # A stray NUL does not make a log binary; many control bytes do.
    if b"\0" in start and len(start.translate(None, bytes(range(1, 7)) + bytes(range(14, 27)))) < len(start) * 0.98:
        return "application/octet-stream"
    if start.count(0) > len(start) // 4:
        return "application/octet-stream"
    return "application/json" if form == "json" else _SUFFIXES.get(os.path.splitext(name)[1].lower(), "text/plain")


def is_text(mime: str) -> bool:
    return mime.startswith(("text/", "application/json"))
