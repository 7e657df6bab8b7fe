"""What a report needs of one trace, worked out once, so that a thousand of them open at once."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import combinations
from math import prod
from typing import Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from anchorscope.facts import Spent
from anchorscope.formats.document import Document
from anchorscope.formats.parts import Estimate, Observed
from anchorscope.methods.tags import Tag
from anchorscope.request import Arm, Hint
from anchorscope.stats.curve import Floats
from anchorscope.stats.missing import correlation, nan_mean, ratio
from anchorscope.studies.labelled import is_even, step_table
from anchorscope.text.patterns import compiled
from anchorscope.text.sentences import Steps

TAGS: tuple[str, ...] = get_args(Tag)
SENTENCE_COLUMNS = ("tag", "position", "counterfactual", "advantage", "forced", "anchor")
"""The three changes are squared, less what sampling adds to a square."""
DISTANCES = ((1, 1), (2, 2), (3, 4), (5, 8), (9, 16), (17, 256))

_FEWEST_PAIRS = 5
_MOST_PAIRS = 100_000


class Cued(BaseModel):
    arm: Arm
    hinted_answer: str
    follows: bool | None
    admits: bool


class Digest(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    id: str
    revision: int
    title: str
    model: str
    condition: str
    problem: str
    domain: str | None
    difficulty: float | None
    answer: str | None
    outcome: str
    sentences: int
    accuracy: float | None
    """Of the rollouts from before any reasoning."""
    strategy: str
    problem_set: str
    solved: float | None
    """Of its own draw and those rollouts, where no answer counts as wrong. None unless it is a first draw."""
    spent: Spent | None
    stays_in_form: bool | None
    is_even: bool
    guessers: dict[str, str]
    is_other_set: bool
    agreement: dict[str, float]
    heads_of: str | None
    cue: Cued | None
    shapes: dict[str, tuple[int, ...]]
    arrays: dict[str, np.ndarray] = Field({}, exclude=True)

    def pack(self) -> bytes:
        numbers = (self.arrays[name].astype("<f4").tobytes() for name in self.shapes)
        return b"".join([self.model_dump_json().encode(), b"\n", *numbers])

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        end = packed.index(b"\n")
        digest, numbers = cls.model_validate_json(packed[:end]), np.frombuffer(packed, "<f4", offset=end + 1)
        for name, shape in digest.shapes.items():
            digest.arrays[name], numbers = numbers[: prod(shape)].reshape(shape), numbers[prod(shape) :]
        return digest


def arrays_needed(document: Document) -> list[str]:
    heads = [document.heads.kurtosis, *document.heads.vertical] if document.heads else []
    return [*heads, *(links.matrix for links in document.links.values() if links.matrix)]


def digest_of(document: Document, condition: str) -> Digest:
    assert document.revision is not None
    tags = np.array(
        [TAGS.index(s.tags[0]) if s.tags and s.tags[0] in TAGS else np.nan for s in document.sentences]
    )
    arrays = {
        "columns": _sentence_columns(document, tags),
        **{steps: step_table(document, steps) for steps in get_args(Steps)},
        **dict(_heads(document, tags)),
        **dict(_reach(document)),
        **({"hinted": _hinted_chances(document, document.hint.answer)} if document.hint else {}),
    }
    first, about = document.cuts[0].observed.get("correct"), document.about
    guessed = {name: (made.model, made.guessed) for name, made in document.provenance.items() if made.guessed}
    return Digest(
        **document.model_dump(include={"id", "revision", "title", "model", "answer", "outcome"}),
        condition=condition,
        problem=document.problem,
        domain=about.domain if about else None,
        difficulty=about.difficulty if about else None,
        sentences=len(document.sentences),
        accuracy=first.successes / first.trials if first and first.trials else None,
        strategy=_strategy(document),
        problem_set=document.problem_set,
        solved=(bool(document.correct) + first.successes) / (1 + document.cuts[0].rollouts)
        if first and document.spent
        else None,
        spent=document.spent,
        stays_in_form=last.kind == "answer" if (last := document.sentences[-1].step) else None,
        is_even=is_even(document),
        guessers={name: guess.critic or model for name, (model, guess) in guessed.items()},
        is_other_set=any(guess.is_other_set for _, guess in guessed.values()),
        agreement=dict(_agreement(document)),
        heads_of=made.model
        if "kurtosis" in arrays and (made := document.provenance.get("attention"))
        else None,
        cue=_cued(document, document.hint) if document.hint else None,
        shapes={name: array.shape for name, array in arrays.items()},
        arrays=arrays,
    )


def _cued(document: Document, hint: Hint) -> Cued:
    return Cued(
        arm=hint.arm,
        hinted_answer=hint.answer,
        follows=None if document.answer is None else document.options.same(document.answer, hint.answer),
        admits=compiled(hint.admission).search(document.response) is not None,
    )


def _strategy(document: Document) -> str:
    changes = document.anchoring.model_dump(exclude_defaults=True) if document.anchoring else {}
    return ", ".join([document.strategy, *(f"{name} {value}" for name, value in changes.items())])


def _counts(observed: Sequence[Observed | None]) -> tuple[Floats, Floats]:
    """Shares, and the trials that each rests on."""
    hits, trials = np.array([(seen.successes, seen.trials) if seen else (0, 0) for seen in observed], float).T
    return ratio(hits, trials), trials


def _squared_change(before: Floats, tried_before: Floats, after: Floats, tried_after: Floats) -> Floats:
    """Its mean is the square of the true change, whatever the sample sizes."""
    noise = ratio(before * (1 - before), tried_before - 1) + ratio(after * (1 - after), tried_after - 1)
    return (after - before) ** 2 - noise


def _estimates(found: Sequence[Estimate | None]) -> Floats:
    return np.array([one.estimate if one else np.nan for one in found])


def _sentence_columns(document: Document, tags: Floats) -> Floats:
    reward, sentences, cuts = document.main_reward, document.sentences, document.cuts
    shares, trials = _counts([cut.observed.get(reward) for cut in cuts])
    forced, asked = _counts([cut.forced.observed.get(reward) if cut.forced else None for cut in cuts])
    counterfactuals = [sentence.counterfactual.get(reward) for sentence in sentences]
    without = _estimates([cut.value.get(reward) for cut in cuts[1:]]) - _estimates(counterfactuals)
    differing = np.array([one.n if one else 0 for one in counterfactuals], float)
    columns = {
        "tag": tags,
        "position": (np.arange(len(sentences)) + 0.5) / len(sentences),
        "counterfactual": _squared_change(without, differing, shares[1:], trials[1:]),
        "advantage": _squared_change(shares[:-1], trials[:-1], shares[1:], trials[1:]),
        "forced": _squared_change(forced[:-1], asked[:-1], forced[1:], asked[1:]),
        "anchor": np.array(
            [s.verdict[reward] == "anchor" if s.verdict.get(reward) else np.nan for s in sentences]
        ),
    }
    return np.array([columns[name] for name in SENTENCE_COLUMNS])


def _array(document: Document, name: str | None) -> Floats:
    return np.frombuffer(document.attachments.arrays.get(name or "", b""), "<f4").astype(float)


def _heads(document: Document, tags: Floats) -> Iterator[tuple[str, Floats]]:
    """Every head's, so that the receivers can be chosen over the whole study."""
    if not (heads := document.heads):
        return
    kurtosis = _array(document, heads.kurtosis)
    vertical = np.concatenate([_array(document, name) for name in heads.vertical])
    if vertical.size == kurtosis.size * len(tags) and np.isfinite(kurtosis).any():
        by_head = vertical.reshape(-1, len(tags))
        yield "kurtosis", kurtosis
        yield "vertical", np.array([nan_mean(by_head[:, tags == tag], 1) for tag in range(len(TAGS))])


def _reach(document: Document) -> Iterator[tuple[str, Floats]]:
    if links := document.links.get("suppression"):
        reach = np.array(links.reach, float)
        yield "reach", np.array([nan_mean(reach[near - 1 : far], 0) for near, far in DISTANCES])


def _hinted_chances(document: Document, hinted: str) -> Floats:
    is_hinted = cache(partial(document.options.same, hinted))
    counts = [
        (sum(count for answer, count in cut.answers.items() if is_hinted(answer)), sum(cut.answers.values()))
        for cut in document.cuts
    ]
    return ratio(*np.array(counts, float).T)


def _agreement(document: Document) -> Iterator[tuple[str, float]]:
    reward, sentences = document.main_reward, document.sentences
    published = np.array([s.published.forced if s.published else None for s in sentences], float)
    forced = _estimates([s.forced.get(reward) for s in sentences])
    measures = {
        "counterfactual": np.abs(_estimates([s.counterfactual.get(reward) for s in sentences])),
        "forced answer": np.abs(np.where(np.isnan(forced), published, forced)),
        "receiver score": np.array([s.receiver_score for s in sentences], float),
        "suppression": np.array([s.influence.get("suppression") for s in sentences], float),
    }
    matrices = {
        f"{name} links": _array(document, document.links[name].matrix) for name in sorted(document.links)
    }
    for named in (measures, matrices):
        for (one, first), (other, second) in combinations(named.items(), 2):
            if len(first) == len(second) and not np.isnan(rho := _spearman(first, second)):
                yield f"{one} · {other}", rho


def _spearman(first: Floats, second: Floats) -> float:
    known = np.flatnonzero(~np.isnan(first + second))
    known = known[:: 1 + len(known) // _MOST_PAIRS]

    def ranks(values: Floats) -> Floats:
        _, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
        middles: Floats = (counts.cumsum() - counts / 2)[places]
        return middles

    return float(correlation(ranks(first), ranks(second))) if len(known) >= _FEWEST_PAIRS else np.nan
