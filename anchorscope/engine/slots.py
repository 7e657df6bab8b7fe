"""A row of the batch, and the generations that it serves."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from anchorscope.engine.cache import PAGE_TOKENS, pages_for
from anchorscope.engine.drafts import draft
from anchorscope.engine.rows import UNSTEERED, Generation, Row, Stream, Trunk

NO_TRUNK = Trunk((0,))
_context = attrgetter("cut", "hidden", "trunk", "twins", "guide")


@dataclass(eq=False)
class Slot:
    """Generations that are alike so far, and so share their pages, and a row of the batch for each stream.

    Its first input is the trunk's last token before the cut.
    """

    generations: list[Generation]
    fed: int = 0
    """How many inputs it has had. Past `len(own)`, the next is a token that is still being drawn."""
    paged: int = 0
    """How many of the trunk's tokens were copied to its pages. If any, it needs the trunk no more."""
    tables: list[list[int]] = field(init=False)
    """Each stream's pages."""

    def __post_init__(self) -> None:
        self.tables = [[] for _ in range(1 + len(self.row.twins))]

    @property
    def trunks(self) -> tuple[Trunk, ...]:
        return (NO_TRUNK,) * len(self.tables) if self.paged else (self.row.trunk, *self.row.twins)

    @property
    def row(self) -> Row:
        return self.generations[0].row

    @property
    def own(self) -> list[int]:
        return self.generations[0].own

    @property
    def visible(self) -> int:
        """How many tokens it reads from its trunks."""
        return self.row.cut - 1 - self.paged

    @property
    def filled(self) -> int:
        """How many tokens its pages hold."""
        return self.paged + self.fed

    def inputs(self, most: int) -> list[int]:
        """Its next inputs within one page: the known ones, then a draft. 0 stands for one being drawn."""
        if self.fed > len(self.own):
            return [0]
        most = min(most, PAGE_TOKENS - self.filled % PAGE_TOKENS)
        first = [] if self.fed else [self.row.trunk.tokens[self.row.cut - 1]]
        known = first + self.own[max(0, self.fed - 1) : self.fed - 1 + most]
        if len(known) < most and self._can_guess:
            return known + draft(self.row.trunk, self.row.cut, self.own, most - len(known))
        return known

    def streams(self, inputs: Sequence[int]) -> list[tuple[Stream, ...]]:
        """For each of its next inputs. A drafted token's probability is not known, so those may be wrong."""
        if not (known := self.generations[0].guides[self.fed : self.fed + len(inputs)]):
            return [UNSTEERED] * len(inputs)
        for token in inputs[len(known) :]:
            known.append(known[-1].after(token, None))
        return [guide.streams for guide in known]

    def was_steered_by(self, streams: tuple[Stream, ...]) -> bool:
        guides = self.generations[0].guides
        return not guides or guides[-1].streams == streams

    @property
    def _can_guess(self) -> bool:
        return len(self.generations) == 1 and not self.row.hook

    @property
    def can_run_ahead(self) -> bool:
        """Whether it can take its next step before its last token is known here."""
        return self._can_guess and not self.row.guide

    @property
    def planned_pages(self) -> int:
        expected = max(len(self.own), min(self.row.expected_tokens, self.row.max_tokens))
        return len(self.tables) * pages_for(1 + self.paged + expected)

    def drop_ended(self) -> bool:
        """Whether any generation is left."""
        self.generations = [generation for generation in self.generations if not generation.ended]
        return bool(self.generations)

    def can_share(self, other: Generation) -> bool:
        """Only rows that start with forced tokens: the others part at once, and would gain nothing."""
        mine, row = self.row, other.row
        is_alike = _context(mine) == _context(row) and self.own == other.own
        return bool(other.own) and not (row.hook or mine.hook) and is_alike

    def accept(
        self, length: int, drawn: Sequence[tuple[int, float | None]], guess: int, end_tokens: Collection[int]
    ) -> list[Slot]:
        """Take each generation's token, drawn to follow `length` of its own. Gives the slots that part.

        An input that ran ahead was `guess`. It is undone if the row did not go on that way.
        """
        row = self.row
        for generation, (token, log_probability) in zip(self.generations, drawn, strict=True):
            if not generation.ended:
                generation.accept(token, end_tokens, log_probability)
        if len(drawn) == 1 and self.row is row and self.own[length:] == [guess]:
            return []
        others = self._split(length)
        if self.generations:
            self.fed = min(length + 1, len(self.own))
        return others

    def _split(self, length: int) -> list[Slot]:
        """Keep the commonest continuation. The others get slots of their own, which start afresh."""
        if len(self.generations) == 1 or not self.drop_ended():
            return []
        alike = defaultdict(list)
        for generation in self.generations:
            alike[tuple(generation.own[length:]), generation if generation.row.hook else None].append(
                generation
            )
        self.generations, *others = sorted(alike.values(), key=len, reverse=True)
        return [Slot(generations) for generations in others]
