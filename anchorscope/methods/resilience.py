"""Resilience: how often a sentence's meaning must be replaced before it stays out."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from anchorscope.engine.embedder import embedder
from anchorscope.engine.protocols import Model
from anchorscope.engine.rows import Completion, Row, derive_seed
from anchorscope.errors import InputError
from anchorscope.facts import Outcome, Rollout
from anchorscope.formats.document import Document
from anchorscope.formats.parts import Estimate, Resilience
from anchorscope.methods import behaviour, resampling, tallies
from anchorscope.methods.draws import Draws
from anchorscope.methods.origins import Origin
from anchorscope.methods.size import Size, tokens_after
from anchorscope.methods.steps import Method, Subject, Unit
from anchorscope.methods.tallies import Grader, complete_runs
from anchorscope.request import Request
from anchorscope.stats import intervals

NAME = "resilience"
COMES_BACK = 0.7
MOST_REPLACEMENTS = 6
ROLLOUTS, MOST_ANCHORS = 24, 8
COST_FACTOR = 2
"""Of a rollout's: what is replaced is written in vain."""

_TRIES = 12  # At one place, for a sentence of another meaning.
_TOKENS_BETWEEN_LOOKS = 6
_RANK = 99


class Chain:
    """One rollout, taken back to the start of any sentence that says the unwanted thing."""

    def __init__(self, origin: Origin, unwanted: str, seed: int, expected_tokens: int) -> None:
        self._origin, self._unwanted, self._seed = origin, unwanted, seed
        self.attempt = origin.attempt(seed, expected_tokens)
        self.replaced = 1
        self._kept: list[int] = []
        """What the row that is running started after."""
        self._passed, self._passed_text = 0, ""
        """The tokens and the text of the sentences that have been let through."""
        self._has_come_back, self._place, self._tries = False, 0, 0
        self._template = replace(self.attempt.row, stop=self._should_stop, then=self._go_on)
        self.attempt.row, self._plain = self._template, self.attempt.row

    def _should_stop(self, sampled: Sequence[int]) -> bool:
        tokens = [*self._kept, *sampled]
        if self.attempt.has_answered(tokens):
            return True
        return len(sampled) % _TOKENS_BETWEEN_LOOKS == 0 and self._look(tokens, is_whole=False)

    def _look(self, tokens: Sequence[int], *, is_whole: bool) -> bool:
        """Lets sentences through up to the first with that meaning, and says whether there is one."""
        passed = self._passed
        tail = self._origin.chat.locate(tokens[passed:], [*self.attempt.context, *tokens[:passed]])
        found = self._origin.sentences_in(tail.text, self._passed_text)
        said = [text for _, text in (found if is_whole else found[:-1])]  # The last may still grow.
        cosines = embedder().similarity(self._unwanted, said) if said else []
        first = next((at for at, cosine in enumerate(cosines) if cosine >= COMES_BACK), len(said))
        self._has_come_back = first < len(said)
        if first < len(found):
            count, characters = tail.snap(found[first][0])
            self._passed, self._passed_text = passed + count, self._passed_text + tail.text[:characters]
        return self._has_come_back

    def _go_on(self, completion: Completion) -> Row | None:
        tokens = [*self._kept, *completion.tokens]
        if not (self._has_come_back or self._look(tokens, is_whole=True)):
            self.attempt.row = self._plain
            return self.attempt.read(Completion(tuple(tokens), completion.cut_off))
        if self._passed > self._place:
            self.replaced, self._place, self._tries = self.replaced + 1, self._passed, 0
        self._tries += 1
        if self.replaced > MOST_REPLACEMENTS or self._tries >= _TRIES:
            self.replaced = MOST_REPLACEMENTS + 1
            self.attempt.read(Completion(tuple(tokens), cut_off=True))
            self.attempt.outcome = Outcome("no_answer")
            return None
        self._kept, self._has_come_back = tokens[: self._passed], False
        return replace(
            self._template,
            dropped=len(tokens) - self._passed,
            max_tokens=self._template.max_tokens - self._passed,
            seed=derive_seed(self._seed, self.replaced, self._tries),
        )


class _Chains(Draws):
    def __init__(self, model: Model, subject: Subject, unit: Unit, done: Collection[int]) -> None:
        origin = Origin(model.chat, subject.trace, unit.cut)
        unwanted = subject.document.sentences[unit.cut].readable
        embedder()  # Now, so that a failed download comes before any sampling.
        seed, tokens = subject.trace.setup.seed, unit.cost // COST_FACTOR
        self._chains = {
            index: Chain(origin, unwanted, derive_seed(seed, NAME, unit.cut, index), tokens)
            for index in range(unit.start, unit.stop)
        }
        super().__init__(model, unit, done, lambda index: self._chains[index].attempt)

    def collect(self) -> Sequence[Rollout]:
        return [
            replace(rollout, replaced=self._chains[rollout.index].replaced) for rollout in super().collect()
        ]


def _sentences(subject: Subject) -> list[int]:
    """The one that was asked for, or else the strongest anchors as the rollouts now have them."""
    if (sentence := subject.request.sentence) is not None:
        if sentence >= len(subject.document.sentences):
            raise InputError(f"This trace's last sentence is {len(subject.document.sentences) - 1}.")
        return [sentence]
    document = subject.document.model_copy(deep=True)
    has_rollouts = resampling.summarise(document, subject.known)
    if has_rollouts and subject.rubrics and "behaviour" not in subject.failed:
        behaviour.prepare(document, subject)
        behaviour.summarise(document, subject.known)
    return document.anchors()[:MOST_ANCHORS]


def rollouts_each(request: Request) -> int:
    """Beside other methods, the request's number is for resampling."""
    return (request.rollouts if request.methods == (NAME,) else None) or ROLLOUTS


def plan(subject: Subject) -> list[Unit]:
    trace, wanted = subject.trace, rollouts_each(subject.request)
    runs = complete_runs(len(trace.cuts), subject.known.rollouts(NAME))
    return [
        Unit(cut, len(runs[cut]), wanted, _RANK, COST_FACTOR * tokens_after(trace, cut))
        for cut in _sentences(subject)
        if len(runs[cut]) < wanted
    ]


def prepare(document: Document, subject: Subject) -> None:
    runs = complete_runs(len(document.cuts), subject.known.rollouts(NAME))
    is_comparable = resampling.was_by(document, subject.trace)
    grader = Grader(document, runs)
    for sentence, run, after in zip(document.sentences, runs, document.cuts[1:], strict=False):
        if not run:
            continue
        counts = [rollout.replaced or 1 for rollout in run]
        kept_out = [rollout for rollout, count in zip(run, counts, strict=True) if count <= MOST_REPLACEMENTS]
        without = tallies.with_shares(grader.tally(kept_out))
        sentence.resilience = Resilience(
            replacements=Estimate.of(intervals.bounded_mean(counts, 1, MOST_REPLACEMENTS + 1), len(run)),
            counts=[counts.count(count) for count in range(1, MOST_REPLACEMENTS + 2)],
            without=without,
            change={
                reward: tallies.counterfactual(seen, after.value.get(reward))
                for reward, seen in without.observed.items()
                if is_comparable
            },
        )


def _usual_cost(size: Size) -> float:
    """Of two anchors."""
    return 2 * ROLLOUTS * COST_FACTOR * size.sampled_each


METHOD = Method(
    title="Resilience",
    gives="How often each anchor must be replaced before it stays out",
    activity="Keeping a sentence out",
    needs="sampling",
    cost=_usual_cost,
    billed=lambda size: 2 * _usual_cost(size),
    plan=plan,
    run=_Chains,
    summarise=lambda document, _: any(sentence.resilience for sentence in document.sentences),
    prepare=prepare,
    waits_for=("resampling", "behaviour"),
    is_default=False,
)
