"""Counting tokens. Loading the tokenizer is slow, so callers first try the bound that a token is at least a byte."""

from binascii import a2b_base64
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

lazy from tiktoken import Encoding

from praisonctx.paths import litellm_file
from praisonctx.text import byte_size, clip

# Rough figures, for where being wrong costs little.
DENSE_BYTES_PER_TOKEN = 3  # ids, numbers and logs
USUAL_BYTES_PER_TOKEN = 4  # prose and code

_TABLE = "litellm_core_utils/tokenizers/9b5ad71b2ce5302211f9c61530b329a4922fc6a4"  # cl100k_base
# How cl100k_base splits text into pieces before it looks them up.
_PIECES = (
    r"'(?i:[sdmt]|ll|ve|re)"  # the end of a contraction
    r"|[^\r\n\p{L}\p{N}]?+\p{L}++"  # a word, with the space or mark before it
    r"|\p{N}{1,3}+"  # up to three digits
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+"  # punctuation
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"  # white space
)
_SLICE = 16_384  # one unbroken run of characters takes the tokenizer more than linear time
_SHRINK_MARGIN = 0.95  # aiming a little low saves rendering a third time


@cache
def _encoding() -> Encoding:
    """Return the tokenizer, built from the table that litellm ships, since tiktoken would download its own."""
    with litellm_file(_TABLE).open("rb") as table:
        rows = map(bytes.split, table)
        ranks = {a2b_base64(token): int(rank) for token, rank in rows}
    return Encoding("cl100k_base", pat_str=_PIECES, mergeable_ranks=ranks, special_tokens={})


def count_tokens(text: str) -> int:
    count = 0
    for start in range(0, len(text), _SLICE):
        count += len(_encoding().encode_ordinary(text[start : start + _SLICE]))
    return count


class Allowance(NamedTuple):
    """How much of the window one result may take."""

    max_bytes: int
    max_tokens: int

    @property
    def sure_bytes(self) -> int:
        """Return the size up to which any text fits, since a token is at least a byte."""
        return min(self.max_bytes, self.max_tokens)

    def fits(self, text: str) -> bool:
        size = byte_size(text)
        if size > self.max_bytes:
            return False
        if size <= self.max_tokens:
            return True
        return count_tokens(text) <= self.max_tokens

    def fill(self, render: Callable[[int], str]) -> str:
        """Return the fullest text that fits, given a `render(n)` that makes one of at most n bytes."""
        room = self.max_bytes
        while True:
            text = render(room)
            if self.fits(text):
                return text
            if room <= self.max_tokens:  # `render` overran its room, so a smaller one may not help
                return clip(text, self.sure_bytes)
            room = self._smaller_room(room, text)

    def _smaller_room(self, room: int, text: str) -> int:
        """Return the room to try next, reduced in proportion to the tokens that `text` has too many."""
        used = min(room, byte_size(text))
        share_that_fits = min(self.max_tokens / count_tokens(text), 1)
        return max(int(used * share_that_fits * _SHRINK_MARGIN), self.max_tokens)
