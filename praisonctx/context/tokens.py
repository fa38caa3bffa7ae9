"""Counting tokens. Loading the tokenizer is slow, so callers first try the bound that a token is at least a byte."""

from __future__ import annotations

from binascii import a2b_base64
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from praisonctx.paths import litellm_file
from praisonctx.text import byte_size, clip

if TYPE_CHECKING:
    from tiktoken import Encoding

_TABLE = "litellm_core_utils/tokenizers/9b5ad71b2ce5302211f9c61530b329a4922fc6a4"  # cl100k_base
_PIECES = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_SLICE = 16_384  # one unbroken run of characters takes the tokenizer more than linear time


@cache
def _encoding() -> Encoding:
    """Built from the table that litellm ships, since tiktoken would download its own."""
    from tiktoken import Encoding

    with litellm_file(_TABLE).open("rb") as table:
        ranks = {a2b_base64(token): int(rank) for token, rank in map(bytes.split, table)}
    return Encoding("cl100k_base", pat_str=_PIECES, mergeable_ranks=ranks, special_tokens={})


def count_tokens(text: str) -> int:
    return sum(len(_encoding().encode_ordinary(text[at : at + _SLICE])) for at in range(0, len(text), _SLICE))


class Allowance(NamedTuple):
    """How much of the window one result may take."""

    max_bytes: int
    max_tokens: int

    def fits(self, text: str) -> bool:
        size = byte_size(text)
        return size <= self.max_bytes and (size <= self.max_tokens or count_tokens(text) <= self.max_tokens)

    def fill(self, render: Callable[[int], str]) -> str:
        """The fullest text that fits, given a `render(n)` that makes one of at most n bytes."""
        room = self.max_bytes
        while not self.fits(text := render(room)):
            if room <= self.max_tokens:
                return clip(text, min(self))
            share = min(self.max_tokens / count_tokens(text), 1)
            room = max(int(min(room, byte_size(text)) * share * 0.95), self.max_tokens)
        return text
