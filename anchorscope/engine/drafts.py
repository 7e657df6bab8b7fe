"""Guess how a row goes on, from where its last tokens stood before.

A batch with room checks a guess in one pass. Every token is still drawn from its own logits with its own
random number, so a guess changes only the time taken. It pays most on a rollout that loops,
which all the rest wait for.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle, islice

from anchorscope.engine.rows import Trunk

# (tokens matched, tokens guessed)
_GUESSES = ((24, 24), (12, 8), (6, 4), (3, 2))


def draft(trunk: Trunk, cut: int, own: Sequence[int], most: int) -> list[int]:
    original = _searchable_trunk(trunk)
    written = original[:cut] + _searchable(own)
    for matched, guessed in _GUESSES:
        ending = written[-matched:]
        for text in (written, original):
            if (found := text.rfind(ending, 0, len(text) - 1)) >= 0:
                return list(map(ord, islice(cycle(text[found + len(ending) :]), min(guessed, most))))
    return []


def _searchable(tokens: Sequence[int]) -> str:
    return "".join(map(chr, tokens))


@lru_cache(16)
def _searchable_trunk(trunk: Trunk) -> str:
    return _searchable(trunk.tokens)
