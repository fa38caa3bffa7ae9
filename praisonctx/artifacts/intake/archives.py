"""The files in a zip or a tar."""

import os
import re
import struct
from collections.abc import Iterator
from typing import IO, Any
lazy import tarfile
lazy import zipfile

from praisonctx.artifacts.intake.decoding import READ_SIZE
from praisonctx.artifacts.intake.findings import Findings
from praisonctx.artifacts.intake.streams import Content, PieceStream
from praisonctx.text import encode

_ENCRYPTED = 1  # a bit of a zip member's flags
_ADDED_BY_MACOS = r"(?:^|/)(?:\._[^/]*|\.DS_Store)$"
_MEMBER_HEADER = struct.Struct("<26xHH")  # it ends with the sizes of the name and the extra field that follow it
_LONGEST_DESCRIPTOR = 24  # bytes, which may follow a member's data
_END_RECORD = b"PK\x05\x06"
_END_RECORD_SIZE = 22  # bytes, without the comment
_LONGEST_END = 2**17  # bytes; the library looks no further back for that record


def is_clutter(name: str) -> bool:
    """Return whether a member is one that macOS adds beside the files that the user chose."""
    return bool(re.search(_ADDED_BY_MACOS, name))


class Zip:
    """A zip file. One whose index cannot be read has no members."""

    def __init__(self, name: str, file: IO[bytes], findings: Findings) -> None:
        self._findings = findings
        self._entries: list[zipfile.ZipInfo] = []
        if not zipfile.is_zipfile(file):
            findings.report_unread(name, "is cut short, and a zip cannot be read without the index at its end")
            return
        with findings.reporting_damage(name):
            self._archive = zipfile.ZipFile(file)
            self._entries = [entry for entry in self._archive.infolist() if entry.file_size or not entry.is_dir()]
            if _has_gap(self._archive, file) or _has_more_after_end(self._archive, file):
                findings.report_unread(name, "has a part that its index does not list, which was left out")

    @property
    def has_one_file(self) -> bool:
        return sum(not is_clutter(entry.filename) for entry in self._entries) == 1

    def members(self) -> Iterator[Content]:
        """Yield its files, in the order in which they were added."""
        for entry in self._entries:
            yield Content(entry.filename, PieceStream(self._pieces(entry)))

    def _pieces(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        if entry.flag_bits & _ENCRYPTED:
            self._findings.report(entry.filename, "is encrypted; unzip it with its password to read it")
            return
        with self._findings.reporting_damage(entry.filename):
            try:
                member: Any = self._archive.open(entry)
            except NotImplementedError:
                self._findings.report_unread(entry.filename, "is compressed in a way that we cannot read; unzip it")
                return
            with member:
                while piece := member.read1(READ_SIZE):
                    yield piece


def _has_gap(archive: zipfile.ZipFile, file: IO[bytes]) -> bool:
    """Return whether there is something before or between a zip's members, as when two zips are joined."""
    reached = 0
    for entry in sorted(archive.infolist(), key=lambda entry: entry.header_offset):
        if entry.header_offset - reached > _LONGEST_DESCRIPTOR:
            return True
        file.seek(entry.header_offset)
        name_size, extra_size = _MEMBER_HEADER.unpack(file.read(_MEMBER_HEADER.size))
        reached = file.tell() + name_size + extra_size + entry.compress_size
    return archive.start_dir - reached > _LONGEST_DESCRIPTOR


def _has_more_after_end(archive: zipfile.ZipFile, file: IO[bytes]) -> bool:
    """Return whether anything but padding follows a zip."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - _LONGEST_END, 0))
    end = file.read()
    after = end.rfind(_END_RECORD) + _END_RECORD_SIZE + len(archive.comment)
    return bool(end[after:].strip(b"\0"))


def tar_members(content: Content, findings: Findings) -> Iterator[Content]:
    """Yield the files and links of a tar. Each must be read to its end before the next is asked for."""
    source: Any = PieceStream(findings.searched(content.stream, is_wrapping=True))
    with findings.reporting_damage(content.name), tarfile.open(fileobj=source, mode="r|") as archive:
        archive.stream = True  # or it would remember every entry
        rest: Any = archive.fileobj
        for entry in iter(archive.next, None):
            if entry.islnk() or entry.issym():
                yield Content(entry.name, PieceStream([encode(f"[A link to {entry.linkname}.]")]))
            if not entry.isfile():
                continue
            yield Content(entry.name, PieceStream(_tar_pieces(archive, entry, findings)))
            if not entry.issparse() and rest.tell() < entry.offset_data + entry.size:
                return  # the cut has been reported
        # The library takes a damaged header for the end of the archive, after which there should be only zeros.
        while piece := rest.read(READ_SIZE):
            if piece.strip(b"\0"):
                findings.report_unread(content.name, "is damaged: a part of it is not a tar, and was left out")
                return


def _tar_pieces(archive: tarfile.TarFile, entry: tarfile.TarInfo, findings: Findings) -> Iterator[bytes]:
    # `extractfile` drops the last piece before a cut, so it serves only for a file with holes.
    file: Any = archive.extractfile(entry) if entry.issparse() else archive.fileobj
    missing = entry.size
    with findings.reporting_damage(entry.name):
        while missing and (piece := file.read(min(missing, READ_SIZE))):
            missing -= len(piece)
            yield piece
    if missing:
        findings.report_cut(entry.name)
