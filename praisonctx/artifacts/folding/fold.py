"""Folding an output: first its routine lines, as it streams by, and then the stack traces in what is left."""

from collections.abc import Iterator

from praisonctx.artifacts.folding import frames
from praisonctx.artifacts.folding.recognition import Recogniser, has_sign, sample_of
from praisonctx.artifacts.folding.sieve import Part, Sieve
from praisonctx.artifacts.lines import Lines
from praisonctx.cancel import CancelToken
from praisonctx.text import byte_size, decode, strip_escapes

_PROGRESS_BAR_SIGN = r".*\r.{0,100}\d(?: ?%|/\d)"
_MOST_SHRINKAGE = 8  # folding frames and repeats is not expected to shrink a text by more than this factor


def fold(output: str | Lines, room: int, cancel: CancelToken, only_first_run: bool = False) -> str | None:
    """Return the output without what is routine, or None if we know nothing in it or over `room` bytes remain.

    With `only_first_run`, the output must have the summary of a test run, and all after that is kept as it is.
    """
    sample = sample_of(output)
    recogniser = Recogniser(sample)
    if not (recogniser.programs or has_sign(frames.SIGN, sample) or has_sign(_PROGRESS_BAR_SIGN, sample)):
        return None

    sieve = Sieve(recogniser)
    lines = _lines(output, cancel)
    has_stopped = False
    for line in map(strip_escapes, lines):
        sieve.feed(line)
        if sieve.size > room * _MOST_SHRINKAGE:
            return None
        if only_first_run and recogniser.is_summary(line):
            has_stopped = True
            break
    if only_first_run and not has_stopped:
        return None

    text = "\n".join(_texts(sieve.finish()))
    for line in lines:
        text += f"\n{line}"
        if len(text) > room:
            return None
    return text if byte_size(text) <= room else None


def _lines(output: str | Lines, cancel: CancelToken) -> Iterator[str]:
    for block in _blocks(output):
        cancel.check()
        yield from block.removesuffix("\n").split("\n")


def _blocks(output: str | Lines) -> Iterator[str]:
    if isinstance(output, str):
        yield output
        return
    for _, data, length in output.blocks():
        yield decode(data[:length])


def _texts(parts: list[Part]) -> Iterator[str]:
    """Yield the text of each part, but not of a failure that the runner prints again."""
    seen = set()
    for part in parts:
        text = "\n".join(part.lines).rstrip("\n")
        if not text:
            continue
        if part.section and "\n" in text:
            words = " ".join(text.split())  # a repeat may be indented differently
            if part.may_be_repeat and words in seen:
                continue
            seen.add(words)
        yield text if part.section and part.section.is_verbatim else frames.fold_frames(text)
