"""Text that knows its tokens, and cuts that fall between them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True)
class Tokenized:
    text: str
    tokens: Sequence[int]
    starts: Sequence[int]
    """The character at which each token starts. Tokens that share a character share a start."""

    def snap(self, position: int) -> tuple[int, int]:
        """The token boundary that stands for a character position, as (tokens, characters).

        A token that straddles the position goes before it, unless all that the token holds
        before it is white space: a cut must not end in the next word's space.
        """
        after = bisect_left(self.starts, position)
        end = self.starts[after] if after < len(self.starts) else len(self.text)
        if end == position or after == 0:
            return after, end
        start = self.starts[bisect_right(self.starts, position) - 1]
        if self.text[start:position].isspace():
            return bisect_left(self.starts, start), start
        return after, end

    def cuts(self, sentences: Iterable[str], start: int = 0) -> list[int]:
        """The token boundaries around sentences that follow one another from the character `start`."""
        ends = accumulate(map(len, sentences), initial=start)
        return list(accumulate((self.snap(end)[0] for end in ends), max))
