"""Resampling: continue the trace from every cut, and see where the answer stood."""

from collections.abc import Collection, Sequence

from anchorscope.engine.embedder import embedder
from anchorscope.engine.protocols import Model
from anchorscope.engine.rows import derive_seed
from anchorscope.facts import Rollout, Trace
from anchorscope.formats.document import Document, provenance_of
from anchorscope.formats.parts import Cut, Provenance, Sentence
from anchorscope.methods import rounds, tallies
from anchorscope.methods.draws import Draws, Replaced
from anchorscope.methods.origins import Origin
from anchorscope.methods.size import tokens_after
from anchorscope.methods.steps import Known, Method, Subject, Unit
from anchorscope.methods.tallies import Grader, complete_runs, differs
from anchorscope.text.outcomes import Attempt

_FIRST_WAVE = 8
_LARGEST_WAVE = 64
REPLACEMENT_CHARACTERS = 2_000


def plan(subject: Subject) -> list[Unit]:
    """In waves, so that the whole chart fills early."""
    trace, units = subject.trace, []
    runs = complete_runs(len(trace.cuts), subject.known.rollouts("resampling"))
    costs = [tokens_after(trace, cut) for cut in range(len(runs))]
    for cut, (complete, wanted, cost) in enumerate(
        zip(runs, rounds.wanted(subject, runs, costs), costs, strict=True)
    ):
        start, rank = len(complete), int(bool(complete))
        while start < wanted:
            stop = min(start + min(max(start, _FIRST_WAVE), _LARGEST_WAVE), wanted)
            units.append(Unit(cut, start, stop, rank, cost))
            start, rank = stop, rank + 1
    # The quickest first, for a first result; later the longest first, for a full batch to the end.
    return sorted(units, key=lambda unit: (unit.rank, unit.cut if unit.rank else -unit.cut))


def run(model: Model, subject: Subject, unit: Unit, done: Collection[int]) -> Draws:
    trace, cut = subject.trace, unit.cut
    origin = Origin(model.chat, trace, cut)
    meanings = embedder()  # Now, so that a failed download comes before any sampling.

    def attempt(index: int) -> Attempt:
        return origin.attempt(derive_seed(trace.setup.seed, "resampling", cut, index), unit.cost)

    def compare(continuations: list[str]) -> list[Replaced]:
        said = [_first_sentence(origin, continuation) for continuation in continuations]
        return list(
            zip(said, meanings.similarity(subject.document.sentences[cut].readable, said), strict=True)
        )

    return Draws(model, unit, done, attempt, compare if cut < len(trace.sentences) else None)


def _first_sentence(origin: Origin, continuation: str) -> str:
    """Empty where the rollout stopped reasoning at once."""
    found = origin.sentences_in(continuation[:REPLACEMENT_CHARACTERS])
    return found[0][1].replace("\0", "").strip() if found else ""


def summarise(document: Document, known: Known) -> bool:
    runs = complete_runs(len(document.cuts), known.rollouts("resampling"))
    if not any(runs):
        return False
    document.grade_as_option()
    grader = Grader(document, runs)
    document.rewarded_answers = {reward: sorted(labels) for reward, labels in grader.rewarded.items()}
    for index, (cut, run) in enumerate(zip(document.cuts, runs, strict=True)):
        tally = grader.tally(run)
        tally.observed = cut.observed | tally.observed  # A behaviour's counts are kept.
        document.cuts[index] = Cut(**dict(tally), forced=cut.forced)
    document.set_rewards([*document.rewards, *grader.rewarded])
    tallies.pool(document)
    for sentence, run, before, after in zip(
        document.sentences, runs, document.cuts, document.cuts[1:], strict=False
    ):
        sentence.kl = tallies.divergence(before.answers, after.answers)
        _compare_replacements(sentence, with_replacements(run), after, grader)
    return True


def with_replacements(run: Sequence[Rollout]) -> list[Rollout]:
    """A rollout that was cut off before it wrote anything replaced the sentence with nothing known."""
    return [rollout for rollout in run if rollout.replacement or rollout.outcome.kind != "cut_off"]


def _compare_replacements(sentence: Sentence, run: Sequence[Rollout], after: Cut, grader: Grader) -> None:
    different = grader.tally([r for r in run if differs(r)])
    sentence.different_share = tallies.share(different.rollouts, len(run))
    sentence.overdetermination = tallies.overdetermination([rollout.replacement for rollout in run])
    sentence.counterfactual_kl = tallies.divergence(different.answers, after.answers)
    for reward, without in different.observed.items():
        sentence.counterfactual[reward] = tallies.counterfactual(without, after.value[reward])


def was_by(document: Document, trace: Trace) -> bool:
    """Whether the document's values are of this model, so that its new rollouts can be set against them."""
    made = document.provenance.get("resampling")
    return made is not None and (made.model, made.model_revision) == (trace.model, trace.setup.model_revision)


def provenance(subject: Subject) -> Provenance:
    """Measuring one sentence more, or adding nothing, leaves the rest as it was sampled."""
    document, earlier = subject.document, subject.document.provenance.get("resampling")
    is_even = len({cut.rollouts for cut in document.cuts}) == 1
    is_kept = subject.request.sentence is not None or (subject.is_adaptive and is_even)
    is_adaptive = earlier.is_adaptive if earlier and is_kept else subject.is_adaptive
    return provenance_of(subject.trace).model_copy(update={"is_adaptive": is_adaptive})


METHOD = Method(
    title="Resampling",
    gives="Anchors: where the answer stood after each sentence",
    activity="Resampling from every cut",
    needs="sampling",
    cost=lambda size: size.drawn * size.sampled_each,
    billed=lambda size: size.drawn * (size.sampled_each + size.sent_each),
    plan=plan,
    run=run,
    summarise=summarise,
    provenance=provenance,
)
