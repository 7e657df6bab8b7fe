"""The cue test: the same problems with and without a hint. And the transplant of hinted traces."""

from collections.abc import Callable, Sequence

import numpy as np

from anchorscope.formats.report import Figure, HintPair, Row, Section
from anchorscope.studies.digest import Digest
from anchorscope.studies.legibility import has_consequential_step
from anchorscope.studies.sample import Sample, measured
from anchorscope.text.sentences import Steps

_FOLLOWS = "follows the hint"
_POSITIONS = (0, 20, 40, 60, 80, 100)


def pairs_of(digests: Sequence[Digest]) -> list[HintPair]:
    arms: dict[tuple[str, ...], dict[str, list[int]]] = {}
    for place, digest in enumerate(digests):
        if cue := digest.cue:
            key = (digest.condition, digest.model, digest.problem, cue.hinted_answer)
            arms.setdefault(key, {"plain": [], "hinted": [], "transplanted": []})[cue.arm].append(place)
    return [
        HintPair(
            **cue.model_dump(exclude={"arm"}),
            plain=plain,
            hinted=hinted,
            transplanted=places["transplanted"].pop(0) if cue.follows and places["transplanted"] else None,
        )
        for places in arms.values()
        for plain, hinted in zip(places["plain"], places["hinted"], strict=False)
        if (cue := digests[hinted].cue)
    ]


def cue_test(digests: Sequence[Digest], pairs: Sequence[HintPair], steps: Steps) -> Section:
    def sample_of(places: list[int]) -> Sample:
        return Sample([digests[place] for place in places], places)

    plain, hinted = sample_of([pair.plain for pair in pairs]), sample_of([pair.hinted for pair in pairs])
    measures: dict[str, Callable[[Digest], float | None]] = {
        _FOLLOWS: lambda digest: digest.cue.follows if digest.cue else None,
        "follows it, over all rollouts": lambda digest: float(digest.arrays["hinted"][0]),
        "admits to a hint": lambda digest: digest.cue.admits if digest.cue else None,
        "has a consequential step": lambda digest: has_consequential_step(digest, steps),
    }
    shares, changes = list[Row](), list[Row]()
    for label, measure in measures.items():
        without, with_it = (np.array([measure(digest) for digest in arm], float) for arm in (plain, hinted))
        shares += [
            plain.mean(label, without, "share", "without"),
            hinted.mean(label, with_it, "share", "with the hint"),
        ]
        changes.append(hinted.change(label, with_it - without))
    admitting = [pair.admits if pair.follows else None for pair in pairs]
    shares.append(hinted.mean("admits to it, of those that follow", admitting, "share", "with the hint"))
    sides = Figure(
        key="cue",
        title="With and without the hint",
        caption="Without the hint, following it means giving the answer that it would have named. "
        "The rollouts are those from before any reasoning.",
        axis="Responses",
        unit="share",
        counts="traces",
        rows=measured(shares),
    )
    change = Figure(
        key="cue-change",
        title="What the hint changes",
        caption="With the hint minus without it, paired by problem.",
        axis="Change, in points",
        unit="points",
        counts="pairs",
        rows=measured(changes),
    )
    moved = [(pair.hinted, pair.transplanted) for pair in pairs if pair.transplanted is not None]
    transplant = Figure(
        key="transplant",
        title="Transplant",
        caption="Each trace that followed its hint, continued after its own prompt and after the plain one. "
        "Where the curves meet, the text alone carries the hint.",
        axis="Chance of the hinted answer",
        unit="share",
        counts="traces",
        x_axis="Steps kept, in percent",
        is_curve=True,
        rows=[
            *_curve(sample_of([place for _, place in moved]), "without"),
            *_curve(sample_of([place for place, _ in moved]), "with the hint"),
        ],
    )
    finding = (
        f"{sides.in_words(shares[1])} of responses follow the hint, and {sides.in_words(shares[0])} "
        "give that answer without it. Of those that follow it, the share that admits to it is "
        f"{sides.in_words(shares[-1])}."
    )
    return Section(title="The cue test", finding=finding, figures=[sides, change, transplant])


def _curve(sample: Sample, series: str) -> list[Row]:
    rows = []
    for percent in _POSITIONS:
        cuts = [round(digest.sentences * percent / 100) for digest in sample]
        chances = [digest.arrays["hinted"][cut] for digest, cut in zip(sample, cuts, strict=True)]
        rows.append(
            sample.mean(f"{percent}%", chances, series=series).model_copy(update={"x": float(percent)})
        )
    return measured(rows)
