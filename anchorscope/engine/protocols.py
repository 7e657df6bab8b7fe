"""What a method may ask of a model."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from anchorscope.engine.rows import Generation, Row, Trunk
from anchorscope.text.chat import Chat

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Precision = Literal["float32", "bfloat16"]
VERTICAL_GAP = 4
"""A vertical score counts only sentences at least this much later."""


@dataclass(frozen=True)
class ModelSpec:
    """Which weights to run. What is None is settled when the model is opened."""

    name: str | None = None
    revision: str | None = None
    precision: Precision | None = None


class PooledAttention(NamedTuple):
    """Token attention, averaged over each pair of sentences. NaN where there is nothing to average."""

    vertical: NDArray[np.float32]  # [layers, heads, sentences]
    mean: NDArray[np.float32]  # [later, earlier], over all heads
    matrices: NDArray[np.float32]  # [layers, heads, the lower triangle with its diagonal, row by row]
    cell: int  # How many sentences share a row or column of `matrices`.
    question: NDArray[np.float32]  # For each sentence, the share on all the question's tokens, over all heads


class Hiding(NamedTuple):
    """`bias` is added to the attention scores that later positions give to tokens `start..end`."""

    start: int
    end: int
    bias: float = -inf


class Suppressed(NamedTuple):
    hiding: int
    log_kl: NDArray[np.float64]  # For each sentence, the mean of log(KL + 1e-9).


class Stepper(Protocol):
    @property
    def busy(self) -> bool: ...

    @property
    def has_room(self) -> bool:
        """Whether more rows would keep the batch fuller."""

    def step(self) -> None:
        """Do a short stretch of work."""


class Engine(Stepper, Protocol):
    def add(self, row: Row) -> Generation: ...


@dataclass
class Reply:
    """A judge's reply, while it is awaited."""

    cancel: Callable[[], object]
    text: str | None = None
    """What followed any thinking. Empty where the judge ended with nothing."""
    error: Exception | None = None
    spent: int = 0


class Judge(Protocol):
    @property
    def engine(self) -> Stepper: ...

    @property
    def model(self) -> Model | None:
        """Where it runs here."""

    def ask(self, message: str) -> Reply: ...

    def rate(self, shared: str, question: str) -> Reply:
        """For a question that asks for a digit from 1 to 9, about a text that many questions share."""


class Model(Protocol):
    name: str
    revision: str
    precision: Precision | None
    context_tokens: int
    chat: Chat
    why_opaque: str | None
    """Why its attention cannot be read or changed exactly; None if it can."""

    @property
    def engine(self) -> Engine:
        """Loads the weights on first use."""

    def pool_attention(
        self, trunk: Trunk, cuts: Sequence[int], question: tuple[int, int] = (0, 0)
    ) -> Generator[int, None, PooledAttention]: ...

    def read_spans(self, trunk: Trunk, cuts: Sequence[int]) -> Generator[int, None, NDArray[np.float32]]:
        """The last layer's mean state between each pair of cuts, [spans, width]."""

    def suppress(
        self, trunk: Trunk, cuts: Sequence[int], hidings: Sequence[Hiding], temperature: float
    ) -> Iterator[int | Suppressed]: ...
