"""The data behind thought-anchors.com: shares and scores, from which the counts are recovered."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from math import lcm
from typing import TypedDict

import numpy as np
from pydantic import TypeAdapter

from anchorscope.errors import InputError
from anchorscope.formats.document import Document
from anchorscope.formats.importers.base_solution import AUTHORS, Chunk, read_chunks, read_document
from anchorscope.formats.importers.layout import TraceFiles
from anchorscope.formats.links import add_links, no_links
from anchorscope.formats.parts import Credit, Observed, Published
from anchorscope.methods import tallies
from anchorscope.stats.curve import Floats
from anchorscope.stats.links import difference_p_values, discoveries

REPOSITORY = "https://github.com/interp-reasoning/thought-anchors.com"
_CREDIT = Credit(text=f"Thought Anchors, by {AUTHORS}", licence="MIT", url=REPOSITORY)
_MOST_ROLLOUTS = 1_000
_NO_ROLLOUTS = (
    "The source keeps no rollouts and no answers: only the rewarded share before each sentence, and the "
    "first sentence of each rollout. It has no value after the last sentence."
)
_NO_SIZES = "The source gives no sample sizes. Each is the smallest that fits, so intervals may be too wide."


class _Impact(TypedDict):
    target_chunk_idx: int
    importance_score: float | None


class _Impacts(TypedDict):
    source_chunk_idx: int
    target_impacts: list[_Impact]


_RESAMPLED, _IMPACTS = TypeAdapter(dict[int, list[str | None]]), TypeAdapter(list[_Impacts])


def read(folder: TraceFiles) -> Document:
    chunks = read_chunks(folder)
    document = read_document(folder, chunks, _CREDIT)
    reward = document.behaviour.name if document.behaviour else "correct"
    document.set_rewards([reward])
    resampled = folder.optional("chunks_resampled.json", _RESAMPLED)
    document.notes += [_NO_ROLLOUTS, _NO_SIZES] if resampled is None else [_NO_ROLLOUTS]

    # A chunk's accuracy is measured without it, so it is the value of the cut before it.
    for index, (chunk, cut) in enumerate(zip(chunks, document.cuts, strict=False)):
        said = None if resampled is None else [(text or "").strip() for text in resampled.get(index, ())]
        if chunk.accuracy is not None and not 0 <= chunk.accuracy <= 1:
            raise InputError(f"Chunk {index} has accuracy {chunk.accuracy}, which is no share.")
        cut.rollouts = _trials(chunk, None if said is None else len(said))
        cut.observed[reward] = Observed(
            successes=round((chunk.accuracy or 0) * cut.rollouts), trials=cut.rollouts
        )
        if said:
            document.attachments.replacements[index] = Counter(said)
            document.sentences[index].overdetermination = tallies.overdetermination(said)
    tallies.pool(document)
    _recover_replacements(document, chunks, reward)
    _add_published(document, chunks)
    _add_links(document, folder)
    return document


def _is_whole(share: float | None, size: int) -> bool:
    return share is None or abs(share * size - round(share * size)) < 1e-6


def _trials(chunk: Chunk, listed: int | None) -> int:
    """The sample behind a chunk's accuracy: the size nearest to `listed` that its shares fit."""
    if chunk.accuracy is None or listed == 0:
        return 0
    shares = [chunk.accuracy, chunk.different_trajectories_fraction]
    if listed is None:
        known = [Fraction(share).limit_denominator(_MOST_ROLLOUTS) for share in shares if share]
        # With no rollouts, the source writes zeros.
        return (
            min(lcm(*(share.denominator for share in known)), _MOST_ROLLOUTS)
            if known or chunk.overdeterminedness
            else 0
        )
    sizes = sorted(range(listed // 2 + 1, listed + 10), key=lambda size: abs(size - listed))
    return next((size for size in sizes if all(_is_whole(share, size) for share in shares)), listed)


def _recover_replacements(document: Document, chunks: Sequence[Chunk], reward: str) -> None:
    """The source gives the differing replacements' accuracy minus the next chunk's."""
    for index, (chunk, following) in enumerate(pairwise(chunks)):
        sentence = document.sentences[index]
        size = document.cuts[index].rollouts
        after = document.cuts[index + 1]
        fraction, lowered = chunk.different_trajectories_fraction, chunk.counterfactual_importance_accuracy
        # Beside a cut with no rollouts, it compared nothing and wrote zeros.
        if not size or not after.rollouts or fraction is None or not 0 <= fraction <= 1:
            continue
        different = round(fraction * size)
        sentence.different_share = tallies.share(different, size)
        if lowered is not None and following.accuracy is not None:
            successes = min(different, max(0, round((lowered + following.accuracy) * different)))
            without = Observed(successes=successes, trials=different)
            sentence.counterfactual[reward] = tallies.counterfactual(without, after.value[reward])


def _add_published(document: Document, chunks: Sequence[Chunk]) -> None:
    has_forced = any(chunk.forced_importance_accuracy for chunk in chunks)
    for sentence, chunk in zip(document.sentences[:-1], chunks, strict=False):
        sentence.published = Published(
            kl=_rounded(chunk.resampling_importance_kl, any(sentence.advantage.values())),
            counterfactual_kl=_rounded(
                chunk.counterfactual_importance_kl, any(sentence.counterfactual.values())
            ),
            forced=_rounded(chunk.forced_importance_accuracy, has_forced),
            forced_kl=_rounded(chunk.forced_importance_kl, has_forced),
        )


def _rounded(figure: float | None, was_measured: bool) -> float | None:
    return round(figure, 4) + 0.0 if was_measured and figure is not None else None


def _add_links(document: Document, folder: TraceFiles) -> None:
    sentences = len(document.sentences)
    if (changes := _matrix(folder, "step_importance.json", sentences)) is not None:
        sizes = np.array([0, *(cut.rollouts for cut in document.cuts)], np.float64)
        without, with_it = sizes[:sentences], sizes[1 : sentences + 1]
        changes[:, (without == 0) | (with_it == 0)] = np.nan
        clear = discoveries(difference_p_values(changes, without, with_it))
        add_links(document, "resampling", changes, clear, signed=True)
    if (strengths := _matrix(folder, "step_importance_supp.json", sentences)) is not None:
        add_links(document, "suppression", strengths)
        document.provenance["suppression"] = document.provenance["trace"]


def _matrix(folder: TraceFiles, name: str, sentences: int) -> Floats | None:
    if not (rows := folder.optional(name, _IMPACTS)):
        return None
    matrix = no_links(sentences)
    for row in rows:
        source = row["source_chunk_idx"]
        for impact in row["target_impacts"]:
            target, score = impact["target_chunk_idx"], impact["importance_score"]
            if not (0 <= source < sentences and 0 <= target < sentences):
                raise InputError(
                    f"{name} links chunk {source} to {target}, and there are {sentences} chunks."
                )
            if source < target and score is not None and abs(score) < 1e30:
                matrix[target, 1 + source] = score
    return matrix
