"""The steps of a method: plan units of work, run one, summarise. None of them knows of storage."""

from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

from anchorscope.facts import Rollout, Trace
from anchorscope.formats.critic import Critic
from anchorscope.formats.document import Document
from anchorscope.formats.parts import Provenance, Score
from anchorscope.methods.size import Size
from anchorscope.request import Request, Rubric

GRADING = ("behaviour", "edit")
"""Those that have each behaviour graded in their rollouts."""
Arrays = Mapping[str, NDArray[Any]]


class Measurement(NamedTuple):
    """One piece of a method that draws no rollouts."""

    number: int
    arrays: Arrays


Result = Rollout | Measurement


@dataclass(frozen=True)
class Unit:
    """Rollouts `start..stop` of one cut, or measurements `start..stop`."""

    cut: int
    start: int
    stop: int
    rank: int
    """Lower ranks run first."""
    cost: int
    """What each result is expected to take, in sampled tokens or their equal."""
    series: str | None = None
    """The name that its rollouts are kept under, where that is not its method's."""
    judge: str | None = None


class Known(Protocol):
    """What has been found so far."""

    def rollouts(self, method: str) -> Sequence[Rollout]:
        """Perhaps without their text."""

    def texts(self, cut: int, series: str = "resampling") -> Sequence[Rollout]:
        """The rollouts from one cut, with their text."""

    def measured(self, method: str) -> Collection[int]: ...

    def measurements(self, method: str) -> Mapping[int, Arrays]: ...

    def other_kurtoses(self) -> Sequence[NDArray[Any]]:
        """Those of the model's heads on other traces."""

    def critic(self, name: str) -> Critic: ...


def rubrics_for(request: Request, document: Document | None, judge: str | None) -> dict[str, Rubric]:
    """The document's, with the one that is asked for in place of any of its name. `judge` is the default."""
    rubrics = {name: graded.rubric for name, graded in document.graded.items()} if document else {}
    if asked := request.behaviour:
        rubrics[asked.name] = asked.model_copy(update={"judge": asked.question and (asked.judge or judge)})
    return rubrics


def asking_a_judge() -> list[str]:
    """The methods that put questions of their own to the request's judge."""
    from anchorscope.methods import METHODS  # Each of them imports this module.

    return [name for name, method in METHODS.items() if method.needs == "judge" and name not in GRADING]


def judges_for(
    request: Request, document: Document | None, names: Collection[str], judge: str | None
) -> list[str]:
    """One for each behaviour that these methods would have judged, and one for each other use."""
    grading = [
        rubric.judge for rubric in rubrics_for(request, document, judge).values() if {*GRADING} & {*names}
    ]
    return list(filter(None, [*grading, *(judge for name in asking_a_judge() if name in names)]))


@dataclass(frozen=True)
class Subject:
    """What a method works on."""

    document: Document
    request: Request
    known: Known
    tokenized: Trace | None
    """None in a job that needs no language model."""
    spent: int = 0
    """The tokens that have counted against the job's budget so far."""
    failed: Collection[str] = ()
    """The job's methods that have failed."""

    @property
    def rubrics(self) -> dict[str, Rubric]:
        return rubrics_for(self.request, self.document, self.judge)

    @property
    def is_adaptive(self) -> bool:
        return self.request.rollouts is None

    def judges_for(self, names: Collection[str]) -> list[str]:
        return judges_for(self.request, self.document, names, self.judge)

    @property
    def judge(self) -> str:
        return (
            self.request.judge
            or (self.tokenized.model if self.tokenized else self.request.model)
            or self.document.model
        )

    @property
    def trace(self) -> Trace:
        assert self.tokenized is not None
        return self.tokenized


class Task(Protocol):
    """A unit while it runs. Stepping the engine moves it on, unless it is `Stepwise`."""

    @property
    def finished(self) -> bool:
        """Whether every result has been collected."""

    @property
    def cost_in_flight(self) -> int:
        """The share of its cost that is spent on results not yet collected."""

    @property
    def spent(self) -> int:
        """The tokens that it has sampled, or sent to an endpoint."""

    def collect(self) -> Sequence[Result]:
        """The results that ended since the last call."""

    def cancel(self) -> None: ...


def collect_all[Key](tasks: Mapping[Key, Task]) -> tuple[dict[Key, Sequence[Result]], dict[Key, Exception]]:
    """Each task's new results, and the errors of those that failed."""
    ended: dict[Key, Sequence[Result]] = dict.fromkeys(tasks, ())
    errors = {}
    for key, task in tasks.items():
        try:
            ended[key] = task.collect()
        except Exception as error:
            errors[key] = error
    return ended, errors


def to_the_end[Value](work: Generator[int, None, Value]) -> Value:
    while True:
        try:
            next(work)
        except StopIteration as end:
            value: Value = end.value
            return value


class Stepwise:
    """A task that does its own work: an iterator of the cost of each stretch, and of results."""

    def __init__(self, work: Iterator[int | Measurement], unit: Unit) -> None:
        self._work: Iterator[int | Measurement] | None = work
        self._cost_each, self._ready = unit.cost, list[Measurement]()
        self.cost_in_flight = self.spent = 0

    @property
    def is_working(self) -> bool:
        return self._work is not None

    @property
    def finished(self) -> bool:
        return not self.is_working and not self._ready

    def step(self) -> None:
        done = next(self._work or iter(()), None)
        if done is None:
            self._work = None
        elif isinstance(done, int):
            self.cost_in_flight += done
        else:
            self._ready.append(done)

    def collect(self) -> Sequence[Result]:
        ready, self._ready = self._ready, []
        self.cost_in_flight = max(0, self.cost_in_flight - len(ready) * self._cost_each)
        return ready

    def cancel(self) -> None:
        self._work = None


@dataclass(frozen=True, kw_only=True)
class Method:
    title: str | None
    """Its name in the forms. None for one that is asked for in another way."""
    gives: str = ""
    activity: str
    needs: Literal["sampling", "attention", "judge", "backbone", "no model"]
    cost: Callable[[Size], float] = lambda _: 0
    """In sampled tokens or their equal, for estimates."""
    billed: Callable[[Size], float] = lambda _: 0
    """The tokens that it sends and samples, if its model is behind an endpoint."""
    plan: Callable[[Subject], list[Unit]]
    """The next units. None once the method is complete."""
    run: Callable[[Any, Subject, Unit, Collection[int]], Task] | None
    """Start a unit on a model or a judge, if it needs one, leaving out the indices that are done."""
    summarise: Callable[[Document, Known], bool]
    """Write the method's estimates into the document, and say whether there were any yet."""
    after: str | None = None
    """The method whose rollouts it reads."""
    waits_for: tuple[str, ...] = ()
    """Those whose estimates it plans from, where the job runs them too."""
    is_default: bool = True
    prepare: Callable[[Document, Subject], None] = lambda *_: None
    """Put into the document what `summarise` needs of the request."""
    provenance: Callable[[Subject], Provenance] | None = None
    """Where what it needs does not say how it was made."""
    score: Score | None = None
    """What its number in each sentence's `scores` means, if it writes one."""

    @property
    def needs_tokens(self) -> bool:
        """Whether it runs the trace through the job's own model."""
        return self.needs in ("sampling", "attention")

    @property
    def gives_rollouts(self) -> bool:
        """As opposed to measurements, which it makes stepwise."""
        return self.needs in ("sampling", "judge")
