"""Resampling links: how much more often a later sentence is said once an earlier one has been."""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from itertools import chain

import numpy as np

from anchorscope.engine.embedder import SAME_MEANING, Vectors, embedder
from anchorscope.formats.document import Document
from anchorscope.formats.links import add_links, no_links
from anchorscope.methods.size import CHARACTERS_PER_TOKEN
from anchorscope.methods.steps import Known, Measurement, Method, Stepwise, Subject, Unit
from anchorscope.methods.tallies import complete_run
from anchorscope.stats.links import difference_p_values, discoveries
from anchorscope.strategies import IN_FORM
from anchorscope.text.responses import sentences_after
from anchorscope.text.sentences import split_sentences
from anchorscope.text.thinking import MARKERS

COST_SHARE = 0.05  # Of what drawing the rollouts cost.
_EMBEDDED_AT_ONCE = 512
_RANK = 102


def plan(subject: Subject) -> list[Unit]:
    document = subject.document
    cuts, rollouts = len(document.cuts), len(subject.known.rollouts("resampling"))
    if not rollouts or len(subject.known.measured("links")) == cuts:
        return []
    tokens = sum(len(sentence.text) for sentence in document.sentences) / CHARACTERS_PER_TOKEN / 2
    return [Unit(0, 0, cuts, _RANK, 1 + int(COST_SHARE * tokens * rollouts / cuts))]


def run(_: object, subject: Subject, unit: Unit, done: Collection[int]) -> Stepwise:
    def work() -> Iterator[int | Measurement]:
        targets = embedder().embed([sentence.readable for sentence in subject.document.sentences])
        matches: dict[str, tuple[int, ...]] = {}  # Each distinct sentence is embedded once.
        for cut in range(unit.start, unit.stop):
            if cut in done:
                continue
            run = complete_run(subject.known.texts(cut))
            rollouts = [
                _sentences(subject.document, cut, rollout.text) for rollout in run if rollout.text is not None
            ]
            new = sorted(set(chain(*rollouts)) - matches.keys())
            for start in range(0, len(new), _EMBEDDED_AT_ONCE):
                matches |= _matches(new[start : start + _EMBEDDED_AT_ONCE], targets)
                yield 0
            holding = np.zeros(len(targets), np.int32)
            for sentences in rollouts:
                holding[list({target for sentence in sentences for target in matches[sentence]})] += 1
            yield Measurement(cut, {"holding": holding, "rollouts": np.array(len(rollouts))})

    return Stepwise(work(), unit)


def _sentences(document: Document, cut: int, continuation: str) -> list[str]:
    if document.strategy in IN_FORM:
        return [
            text for _, text in sentences_after("", document.prefix(cut), continuation, in_form=True) if text
        ]
    reasoning = reduce(lambda text, markers: text.partition(markers.closer)[0], MARKERS, continuation)
    return list(filter(None, map(str.strip, split_sentences(reasoning))))


def _matches(sentences: Sequence[str], targets: Vectors) -> dict[str, tuple[int, ...]]:
    alike = embedder().embed(sentences) @ targets.T >= SAME_MEANING
    return {text: tuple(np.flatnonzero(row).tolist()) for text, row in zip(sentences, alike, strict=True)}


def summarise(document: Document, known: Known) -> bool:
    size = len(document.sentences)
    if len(known.measured("links")) <= size:
        return False
    measured = known.measurements("links")
    holding = np.stack([measured[cut]["holding"] for cut in range(size)], axis=1)  # [target, cut]
    sizes = np.array([measured[cut]["rollouts"] for cut in range(size)], np.float64)
    sizes[sizes == 0] = np.nan
    changes = np.where(np.tri(size, size - 1, -1, bool), np.diff(holding / sizes), np.nan)
    pooled = (holding[:, :-1] + holding[:, 1:]) / (sizes[:-1] + sizes[1:])
    strengths, clear = no_links(size), np.zeros((size, size), bool)
    strengths[:, 1:] = changes
    clear[:, 1:] = discoveries(difference_p_values(changes, sizes[:-1], sizes[1:], pooled))
    add_links(document, "resampling", strengths, clear, signed=True)
    document.links["resampling"].rollouts = sum(int(arrays["rollouts"]) for arrays in measured.values())
    return True


METHOD = Method(
    title="Resampling links",
    gives="Links, from what the rollouts went on to say",
    activity="Finding links in the rollouts",
    needs="no model",
    cost=lambda size: COST_SHARE * size.drawn * size.sampled_each,
    plan=plan,
    run=run,
    summarise=summarise,
    after="resampling",
)
