"""What unpacking a file finds besides its text: damage, and secrets in the parts that are not shown."""

import errno
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from praisonctx.errors import PraisonError
from praisonctx.redaction.redactor import Redactor
from praisonctx.text import one_line

_MOST_PROBLEMS_TOLD = 3
_LONGEST_REASON = 120  # characters
_LONGEST_NAME = 100
_LONGEST_CUT_LINE = 1000  # bytes, of the end of a file that was cut
_LAST_BYTES_COMPARED = 8
_PRINTABLE = rb"[ -~\s]+"
# A decompressor's OSError has no number, and a wrong offset in a zip gives EINVAL. Any other is the disk's.
_ERRNOS_OF_DAMAGE = (None, errno.EINVAL)


class Findings:
    """Collects the problems of one file, and counts the `risks` that its original bytes hold a secret."""

    def __init__(self, redactor: Redactor) -> None:
        self.risks = 0
        self.has_unread_part = False
        self._is_cut = False
        self._redactor = redactor
        self._problems: dict[str, str] = {}
        self._has_more_problems = False

    @property
    def may_hold_secret(self) -> bool:
        return self.risks > 0

    @property
    def warning(self) -> str:
        """The problems in one line, which is empty if there are none."""
        sentences = [f"{name} {problem}." for name, problem in self._problems.items()]
        if self._has_more_problems:
            sentences.append("More files have problems.")
        if self.has_unread_part and self.may_hold_secret:
            sentences.append("The original is not stored, since it cannot be checked for secrets.")
        return " ".join(sentences)

    def report(self, name: str, problem: str) -> None:
        """Note a problem with a file. Only its first is told, since the others follow from that."""
        name = one_line(self._redactor.text(name), _LONGEST_NAME)
        if len(self._problems) < _MOST_PROBLEMS_TOLD:
            self._problems.setdefault(name, problem)
        elif name not in self._problems:
            self._has_more_problems = True

    def report_unread(self, name: str, problem: str) -> None:
        """Note a problem that kept us from looking at a part of the file, which may therefore hold a secret."""
        self.report(name, problem)
        self.has_unread_part = True
        if self._redactor.enabled:
            self.risks += 1

    def report_cut(self, name: str) -> None:
        """Note that a file ends too early, and that all of it was read."""
        self._is_cut = True
        self.report(name, "is cut short, so its end is missing")

    @contextmanager
    def reporting_damage(self, name: str) -> Iterator[None]:
        """End the block with a report, and no error, if a library finds the file damaged."""
        try:
            yield
        except PraisonError:
            raise
        except Exception as error:  # a damaged file can make a library raise nearly anything
            if isinstance(error, OSError) and error.errno not in _ERRNOS_OF_DAMAGE:
                raise
            reason = one_line(self._redactor.text(str(error)), _LONGEST_REASON).rstrip(".")
            self.report_unread(name, f"is damaged or cut short, and cannot be read in full ({reason})")

    def without_cut_secret(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the pieces, but not a last line that damage has cut within what may be a secret.

        No rule would know the half that is left, and the original has it too.
        """
        end = b""
        for piece in pieces:
            data = end + piece
            yield data[:-_LONGEST_CUT_LINE]
            end = data[-_LONGEST_CUT_LINE:]
        if (self._is_cut or self.has_unread_part) and self._may_end_in_secret(end):
            self.risks += 1
            end = end[: end.rfind(b"\n") + 1]
        yield end

    def _may_end_in_secret(self, data: bytes) -> bool:
        stream = self._redactor.stream()
        shown = stream.feed(data) + stream.peek()
        return not shown.endswith(data[-_LAST_BYTES_COMPARED:])

    def searched(
        self, pieces: Iterable[bytes], is_wrapping: bool = False, found: set[bytes] | None = None
    ) -> Iterator[bytes]:
        """Yield the pieces as they are, and count a risk if they hold a secret. `found` collects the first secrets.

        Of bytes that only wrap a content, what matters is the plain text among them, such as names and comments.
        """
        found = set() if found is None else found
        stream = self._redactor.stream(found)

        def look_at(piece: bytes, final: bool = False) -> None:
            if found:
                return
            stream.feed(piece.replace(b"\0", b"\n") if is_wrapping else piece, final)
            if is_wrapping:  # compressed bytes are as good as random, and now and then look like a short password
                found.intersection_update([value for value in found if re.fullmatch(_PRINTABLE, value)])
            if found:
                self.risks += 1

        for piece in pieces:
            look_at(piece)
            yield piece
        look_at(b"", final=True)

    def search(self, pieces: Iterable[bytes], is_wrapping: bool = False) -> set[bytes]:
        """Do as `searched` does for pieces that have no other use, and return the first secrets in them."""
        found: set[bytes] = set()
        for _ in self.searched(pieces, is_wrapping, found):
            pass
        return found
