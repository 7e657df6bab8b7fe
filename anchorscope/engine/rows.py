"""What an engine is asked to do: rows that continue a trunk."""

import random
from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.6
    top_p: float = 0.95


GREEDY = Sampling(temperature=0.0, top_p=1.0)
Spans = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Trunk:
    """A token sequence whose prefixes many rows share. Equal trunks share one cache."""

    tokens: tuple[int, ...]
    ablated: frozenset[tuple[int, int]] = frozenset()
    """(layer, head) pairs whose output is zero, here and in every row that continues it."""
    masks: tuple[tuple[int, Spans], ...] = ()
    """From each position until the next, the spans that its tokens cannot attend to."""

    def hidden_at(self, position: int) -> Spans:
        place = bisect_right(self.masks, position, key=itemgetter(0))
        return self.masks[place - 1][1] if place else ()

    @cached_property
    def _digest(self) -> bytes:
        """A trunk is looked up for every row at every step, too often to compare its tokens."""
        return blake2b(repr((self.tokens, sorted(self.ablated), self.masks)).encode()).digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trunk) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)


class Stream(NamedTuple):
    """One view of a row's context, and the weight of its logits."""

    hidden: Spans = ()
    weight: float = 1.0


UNSTEERED = (Stream(),)


class Guide(Protocol):
    """Steers a row, by mixing the logits of several streams. It never changes, so it can be taken back."""

    @property
    def streams(self) -> tuple[Stream, ...]:
        """For the next token. There are always as many, and the first is the unsteered one."""

    def after(self, token: int, log_probability: float | None) -> Guide:
        """The probability is the first stream's, and None for a token that was not drawn."""


@dataclass(frozen=True)
class Completion:
    tokens: tuple[int, ...]
    """What was sampled, without the end-of-text token."""
    cut_off: bool


@dataclass(frozen=True, kw_only=True)
class Row:
    trunk: Trunk
    cut: int
    """How many of the trunk's tokens the row continues; at least one."""
    max_tokens: int
    then: Callable[[Completion], Row | None] = lambda _: None
    """Receives the completion. A row that it returns goes on from there, on the same cache."""
    seed: int = 0
    sampling: Sampling = Sampling()
    forced: Sequence[int] = ()
    dropped: int = 0
    """For a row from `then` that forces nothing: how many of the tokens before it are taken back."""
    hidden: Sequence[tuple[int, int]] = ()
    """Position ranges that the row's own tokens cannot attend to."""
    hook: Callable[[Tensor, Sequence[int]], Tensor] | None = None
    """Changes the logits before each draw, given the tokens sampled so far."""
    guide: Guide | None = None
    """As it stands at the cut."""
    twins: tuple[Trunk, ...] = ()
    """The trunk as each of the guide's further streams saw it."""
    stop: Callable[[Sequence[int]], bool] | None = None
    expected_tokens: int = 0
    """A guess at the length, from which the engine plans its memory."""

    @property
    def changes_attention(self) -> bool:
        return bool(self.hidden or self.guide or self.trunk.ablated or self.trunk.masks)


def derive_seed(*parts: object) -> int:
    """A seed for one rollout. Hashing keeps the streams of neighbouring seeds unrelated."""
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest())


class Generation:
    """A row in progress. It has its own random stream, so its batch-mates do not affect it."""

    def __init__(self, row: Row) -> None:
        if not 0 < row.cut <= len(row.trunk.tokens):
            raise ValueError(f"cut {row.cut} is outside a trunk of {len(row.trunk.tokens)} tokens")
        self.own: list[int] = []
        """Every token after the cut, forced or sampled."""
        self.guides = [row.guide] if row.guide else []
        """Before each own token, and after the last."""
        self.log_probabilities: list[float | None] = []
        """Of a guided row's own tokens."""
        self.seconds = 0.0
        """Its share of the time of the steps that it was in, where the engine keeps count."""
        self.ended = False
        self._charged = 0
        self._forced_count = 0
        self.error: Exception | None = None
        """Why it ended with no completion."""
        self._begin(row)

    @property
    def spent(self) -> int:
        """The tokens that it sampled, and those charged to it. Forced tokens are input, and do not count."""
        return self._charged + len(self.own) - self._forced_count

    def charge(self, tokens: int) -> None:
        """Count tokens besides its own: those taken back, and those that an endpoint read or wrote."""
        self._charged += tokens

    def cancel(self) -> None:
        self.ended = True

    def fail(self, error: Exception) -> None:
        self.ended, self.error = True, error

    def uniform(self, place: int) -> float:
        """The draw that decides `own[place]`. It is the same however often it is asked for."""
        while len(self._uniforms) <= place - len(self.own):
            self._uniforms.append(self._random.random())
        return self._uniforms[place - len(self.own)]

    def accept(self, token: int, end_tokens: Collection[int], log_probability: float | None = None) -> None:
        if token in end_tokens:
            return self._complete(cut_off=False)
        del self._uniforms[:1]
        self._extend(token, log_probability)
        self.sampled.append(token)
        if self.row.stop and self.row.stop(self.sampled):
            self._complete(cut_off=False)
        elif len(self.sampled) >= self.row.max_tokens:
            self._complete(cut_off=True)
        return None

    def _extend(self, token: int, log_probability: float | None) -> None:
        self.own.append(token)
        if self.guides:
            self.guides.append(self.guides[-1].after(token, log_probability))
            self.log_probabilities.append(log_probability)

    def _begin(self, row: Row) -> None:
        self.row, kept = row, len(self.own) - row.dropped
        self.charge(row.dropped)
        del self.own[kept:], self.log_probabilities[kept:], self.guides[kept + 1 :]
        self._forced_count += len(row.forced)
        for token in row.forced:
            self._extend(token, None)
        self.sampled: list[int] = []
        self._random, self._uniforms = random.Random(row.seed), list[float]()
        if row.max_tokens <= 0:
            self._complete(cut_off=True)

    def _complete(self, *, cut_off: bool) -> None:
        if following := self.row.then(Completion(tuple(self.sampled), cut_off)):
            self._begin(following)
        else:
            self.ended = True
