"""Count how rollouts ended, and estimate from the counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, takewhile

from anchorscope.engine.embedder import SAME_MEANING
from anchorscope.facts import Rollout
from anchorscope.formats.document import Document
from anchorscope.formats.parts import Divergence, Estimate, Observed, Tally
from anchorscope.stats import intervals
from anchorscope.stats.curve import Band, fit_curve
from anchorscope.stats.divergence import answer_divergence
from anchorscope.stats.intervals import Interval
from anchorscope.text.groups import AnswerGroups


def by_cut(rollouts: Iterable[Rollout]) -> defaultdict[int, list[Rollout]]:
    grouped = defaultdict[int, list[Rollout]](list)
    for rollout in rollouts:
        grouped[rollout.cut].append(rollout)
    return grouped


def complete_run(at_cut: Iterable[Rollout]) -> list[Rollout]:
    """Rollouts 0..m with none missing. Short ones end first, and answer differently."""
    by_index = {rollout.index: rollout for rollout in at_cut}
    return [by_index[index] for index in takewhile(by_index.__contains__, count())]


def complete_runs(cuts: int, rollouts: Iterable[Rollout]) -> list[list[Rollout]]:
    grouped = by_cut(rollouts)
    return [complete_run(grouped[cut]) for cut in range(cuts)]


def differs(rollout: Rollout) -> bool:
    return rollout.similarity is not None and rollout.similarity < SAME_MEANING


class Grader:
    """Groups the answers of a trace's rollouts, and knows which groups earn each reward."""

    def __init__(
        self, document: Document, runs: Sequence[Sequence[Rollout]], others: Iterable[str] = ()
    ) -> None:
        given = [*(rollout.outcome.answer for run in runs for rollout in run), document.answer, *others]
        answers = Counter(answer for answer in given if answer is not None)
        options = document.options
        spelled = {answer: options.spell(answer) for answer in answers}
        groups = AnswerGroups((spelled[answer] for answer in answers.elements()), document.reference)
        self.labels = {answer: groups.labels[spelled[answer]] for answer in answers}
        self.rewarded = {
            reward: groups.matching(options.spell(target)) for reward, target in document.targets.items()
        }
        self._seeks_answers = bool(document.targets or not document.behaviour)

    def regroup(self, counts: Mapping[str, int]) -> dict[str, int]:
        return dict(Counter(self.labels[answer] for answer in Counter(counts).elements()).most_common())

    def tally(self, run: Sequence[Rollout]) -> Tally:
        kinds = Counter(rollout.outcome.kind for rollout in run)
        answers = Counter(self.labels[r.outcome.answer] for r in run if r.outcome.answer is not None)
        return Tally(
            rollouts=len(run),
            answers=dict(answers.most_common()),
            no_answer=kinds["no_answer"] if self._seeks_answers else 0,
            cut_off=kinds["cut_off"],
            asked=sum(rollout.outcome.asked for rollout in run),
            observed={
                reward: Observed(successes=sum(answers[label] for label in labels), trials=answers.total())
                for reward, labels in self.rewarded.items()
            },
        )


def pool(document: Document) -> None:
    """Values, advantages and verdicts, from the observed counts alone."""
    for reward in document.rewards:
        trials = [cut.observed[reward].trials for cut in document.cuts]
        curve = fit_curve([cut.observed[reward].successes for cut in document.cuts], trials)
        for index, cut in enumerate(document.cuts):
            cut.value[reward] = Estimate.of(_at(curve.value, index), trials[index]) if trials[index] else None
        for index, (sentence, verdict) in enumerate(zip(document.sentences, curve.verdicts, strict=True)):
            size = trials[index] + trials[index + 1]
            sentence.verdict[reward] = verdict
            sentence.advantage[reward] = Estimate.of(_at(curve.advantage, index), size) if verdict else None


def _at(band: Band, index: int) -> Interval:
    return Interval(band.estimate[index], band.low[index], band.high[index])


def share(successes: int, trials: int) -> Estimate | None:
    return Estimate.of(intervals.share(successes, trials), trials) if trials else None


def with_shares(tally: Tally) -> Tally:
    """Its values are its own shares, and are not pooled."""
    tally.value = {reward: share(seen.successes, seen.trials) for reward, seen in tally.observed.items()}
    return tally


def change(before: Estimate | None, after: Estimate | None, n: int) -> Estimate | None:
    if before is None or after is None:
        return None
    return Estimate.of(
        intervals.difference(*(Interval(e.estimate, e.low, e.high) for e in (after, before))), n
    )


def counterfactual(without: Observed, value_with: Estimate | None) -> Estimate | None:
    return change(share(without.successes, without.trials), value_with, without.trials)


def overdetermination(replacements: Sequence[str | None]) -> Estimate | None:
    return Estimate.of(intervals.repeated_share(replacements), len(replacements)) if replacements else None


def divergence(without: dict[str, int], with_it: dict[str, int]) -> Divergence | None:
    if not without or not with_it:
        return None
    nats, shuffled = answer_divergence(without, with_it)
    estimate = Estimate.of(nats, sum(without.values()) + sum(with_it.values()))
    return Divergence(**estimate.model_dump(), shuffled=round(shuffled, 4))
