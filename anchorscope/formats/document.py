"""The one versioned document: the API's answer, the saved file and the explorer's input."""

import json
import secrets
import textwrap
from collections.abc import Iterator
from hashlib import sha256
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError, computed_field, model_validator

from anchorscope import limits
from anchorscope.errors import InputError
from anchorscope.facts import Spent, Trace
from anchorscope.formats.parts import (
    Attachments,
    Behaviour,
    Credit,
    Cut,
    Graded,
    Heads,
    Links,
    Observed,
    Part,
    PlanStep,
    Provenance,
    Sentence,
    WhatIf,
    if_any,
)
from anchorscope.request import ID_PATTERN, About, Hint, Parent, Request
from anchorscope.strategies import Anchoring, Strategy
from anchorscope.text.groups import same_answer
from anchorscope.text.options import Options
from anchorscope.text.plans import readable
from anchorscope.text.responses import pieces_by_sentence
from anchorscope.text.sentences import Steps
from anchorscope.validation import explain

FORMAT_VERSION = 1
ID_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
_TITLE_CHARACTERS = 100
_IN_PARAGRAPHS = "Each of its steps is a paragraph."
_CHANCE_OF = {"correct": "a correct answer", "same": "this trace's answer"}


class Document(Part):
    format_version: int = FORMAT_VERSION
    id: str = Field(pattern=ID_PATTERN)
    revision: int | None = Field(None, ge=1, le=10**6, description="Null while a job is adding to it.")
    title: str = Field(max_length=1_000)
    model: str = Field(max_length=1_000)
    source: str | None = Field(None, description="The path that it was first imported from.")
    credit: Credit | None = None
    notes: list[str] = Field([], description="What the source lacks, in words.")
    question: str
    reference: str | None = None
    answer: str | None = None
    answer_was_asked: bool = False
    correct: bool | None = None
    behaviour: Behaviour | None = None
    graded: dict[str, Graded] = Field({}, description="By reward.", exclude_if=lambda graded: not graded)
    about: About | None = if_any()
    hint: Hint | None = if_any()
    strategy: Strategy = Field("cot", exclude_if=lambda strategy: strategy == "cot")
    anchoring: Anchoring | None = if_any()
    spent: Spent | None = if_any()
    parent: Parent | None = if_any()
    edits: list[WhatIf] = Field(
        [], max_length=limits.EDITS, description="Oldest first.", exclude_if=lambda edits: not edits
    )
    draws: int | None = Field(None, description="How many traces were drawn to find this one; 0 if pasted.")
    provenance: dict[str, Provenance] = Field({}, description="For `trace`, and each method that has run.")
    prompt: str = ""
    opening: str = ""
    conclusion: str = ""
    rewards: list[str] = Field([], max_length=limits.REWARDS, description="The main one first.")
    rewarded_answers: dict[str, list[str]] = Field({}, description="The answer groups that earn each reward.")
    finding: dict[str, str] = Field({}, description="The result in words, for each reward.")
    sentences: list[Sentence] = Field(min_length=1, max_length=limits.TRACE_SENTENCES)
    cuts: list[Cut]
    links: dict[str, Links] = Field({}, description="By link source.")
    heads: Heads | None = None
    failures: dict[str, str] = Field({}, description="Why a method that was asked for gave no result.")
    attachments: Attachments = Field(Attachments(), exclude_if=lambda held: held == Attachments())

    @computed_field(description="What each reward is the chance of, in words.")  # type: ignore[prop-decorator]
    @property
    def chance_of(self) -> dict[str, str]:
        return {reward: chance_of(reward) for reward in self.rewards}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if fault := next(self._faults(), None):
            raise ValueError(fault)
        return self

    def _faults(self) -> Iterator[str]:
        size = len(self.sentences)
        if len(self.cuts) != size + 1:
            yield "There must be one cut more than there are sentences"
        if sum(len(sentence.text) for sentence in self.sentences) > limits.TRACE_CHARACTERS:
            yield f"Its sentences are over the limit of {limits.TRACE_CHARACTERS:,} characters"
        for name, links in self.links.items():
            if not all(-1 <= source < target < size for source, target, _, _ in links.edges):
                yield f"A link in {name[:40]} does not lead from one of its sentences to a later one"
            if len(self.attachments.arrays.get(links.matrix or "", b"")) not in (0, 2 * size * (size + 1)):
                yield f"The matrix of {name[:40]} does not fit its sentences"
        if self.heads and not len(self.heads.vertical) == len(self.heads.matrices) == self.heads.layers:
            yield "Its heads need one array of each kind for every layer"
        if any(made.edit.cut > size for made in self.edits):
            yield "An edit is of a sentence that it does not have"
        for drawn in self.attachments.rollouts.values():
            keys = {(r.cut, r.index) for r in drawn if 0 <= r.cut <= size and 0 <= r.index < 10**9}
            if len(keys) != len(drawn):
                yield "A rollout is repeated, or belongs to none of its cuts"
            if not all(0 <= (r.tokens or 0) < 10**9 and abs(r.similarity or 0) < 2 for r in drawn):
                yield "A rollout has an impossible length or similarity"

    @classmethod
    def unmeasured(cls, sentences: list[Sentence], **fields: Any) -> Self:
        """A new document, with its rewards set and nothing measured."""
        document = cls(sentences=sentences, cuts=[Cut() for _ in range(len(sentences) + 1)], **fields)
        if None not in (document.answer, document.reference):
            document.correct = same_answer(document.answer, document.reference)
        document.set_rewards([*([document.behaviour.name] if document.behaviour else []), *document.targets])
        return document

    @classmethod
    def of(cls, trace_id: str, trace: Trace, request: Request) -> Self:
        rubric = request.behaviour
        document = cls.unmeasured(
            [Sentence(text=text, step=step) for text, step in zip_longest(trace.sentences, _steps(trace))],
            id=trace_id,
            title=title_of(trace.question),
            answer=trace.outcome.answer,
            behaviour=Behaviour(name=rubric.name, shown=None) if rubric else None,
            about=request.about,
            hint=request.hint,
            parent=request.parent,
            notes=list(_notes(trace, request)),
            strategy=trace.strategy,
            anchoring=trace.anchoring,
            spent=trace.spent,
            answer_was_asked=trace.outcome.asked,
            provenance={"trace": provenance_of(trace)},
            **trace.model_dump(
                include={"model", "question", "reference", "draws", "prompt", "opening", "conclusion"}
            ),
        )
        document.grade_as_option()
        return document

    @classmethod
    def parse(cls, content: bytes, name: str) -> Self:
        fields = read_json(content, name)
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if not isinstance(version, int | float):
            raise InputError(f"{name} is not an Anchorscope document: it has no format_version number.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade Anchorscope."
            )
        try:
            document = cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(
                f"{name} is not an Anchorscope document. {explain(error.errors()[:3])}"
            ) from None
        document.set_rewards(document.rewards)
        return document

    def set_rewards(self, rewards: list[str]) -> None:
        """Give every measure a place for each reward, which is null until it is measured."""
        self.rewards = list(dict.fromkeys(rewards))
        for sentence in self.sentences:
            sentence.advantage = {reward: sentence.advantage.get(reward) for reward in rewards}
            sentence.verdict = {reward: sentence.verdict.get(reward) for reward in rewards}
            sentence.counterfactual = {reward: sentence.counterfactual.get(reward) for reward in rewards}
        for cut in self.cuts:
            cut.observed = {r: cut.observed.get(r) or Observed(successes=0, trials=0) for r in rewards}
            cut.value = {reward: cut.value.get(reward) for reward in rewards}

    def grade_as_option(self) -> None:
        """Where its answer is one of the question's options, spell it as its rollouts' are."""
        if self.answer is not None and (spelled := self.options.spell(self.answer)) != self.answer:
            self.answer = spelled
            self.correct = None if self.reference is None else same_answer(spelled, self.reference)

    def attach(self, array: NDArray[np.floating]) -> str:
        """Keep an array, and return its name. The name changes with it, so revisions never clash."""
        content = array.astype("<f4").tobytes()
        name = sha256(content).hexdigest()[:24]
        self.attachments.arrays[name] = content
        return name

    @property
    def array_names(self) -> list[str]:
        heads = [self.heads.kurtosis, *self.heads.vertical, *self.heads.matrices] if self.heads else []
        return [*(links.matrix for links in self.links.values() if links.matrix), *heads]

    @property
    def problem(self) -> str:
        """A hash of the question, which the traces of one problem share."""
        return sha256(" ".join(self.question.split()).encode()).hexdigest()[:16]

    @property
    def problem_set(self) -> str:
        return (self.about and self.about.problem_set) or ""

    @property
    def options(self) -> Options:
        return Options(self.question, self.reference)

    @property
    def steps(self) -> Steps:
        return "paragraphs" if _IN_PARAGRAPHS in self.notes else "sentences"

    def prefix(self, cut: int) -> str:
        """The response up to a cut."""
        return self.opening + "".join(sentence.text for sentence in self.sentences[:cut])

    @property
    def response(self) -> str:
        return self.prefix(len(self.sentences)) + self.conclusion

    @property
    def main_reward(self) -> str:
        """Empty where there is none."""
        return next(iter(self.rewards), "")

    @property
    def own_reward(self) -> str:
        """What guesses and consequential steps are about: ending as this trace did, where that is known."""
        return "same" if "same" in self.rewards and not self.behaviour else self.main_reward

    @property
    def targets(self) -> dict[str, str]:
        """For each reward that is about answers, the answer that earns it."""
        pairs = (("correct", self.reference), ("same", self.answer))
        return {reward: target for reward, target in pairs if target is not None}

    @computed_field(description="How the trace ended, in a word or two.")  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> str:
        if self.behaviour and self.behaviour.shown is not None:
            return self.behaviour.name if self.behaviour.shown else f"no {self.behaviour.name}"
        if self.correct is not None:
            return "correct" if self.correct else "incorrect"
        return "no answer" if self.answer is None and not self.behaviour else "not graded"

    def anchors(self, reward: str | None = None) -> list[int]:
        """The sentences whose verdict is "anchor", largest change first. By default, for the main reward."""
        reward = reward or self.main_reward
        sizes = {
            index: abs(advantage.estimate)
            for index, sentence in enumerate(self.sentences)
            if sentence.verdict.get(reward) == "anchor" and (advantage := sentence.advantage[reward])
        }
        return sorted(sizes, key=lambda index: -sizes[index])


def _steps(trace: Trace) -> Iterator[PlanStep]:
    if not trace.in_form:
        return
    response, pieces = trace.prefix(len(trace.sentences)), pieces_by_sentence(trace.opening, trace.sentences)
    for text, piece, confidence, strength in zip_longest(
        trace.sentences, pieces, trace.confidences, trace.strengths
    ):
        yield PlanStep(
            kind=piece.kind if piece else "prose",
            number=piece.number if piece and piece.kind != "answer" else None,
            text=readable(response, piece) if piece else text.strip(),
            confidence=confidence,
            strength=None if strength is None else round(strength, 4),
        )


def _notes(trace: Trace, request: Request) -> Iterator[str]:
    if request.steps == "paragraphs":
        yield _IN_PARAGRAPHS
    if trace.outcome.kind == "cut_off":
        yield "It was cut off at the token limit."
    if trace.in_form and None in (pieces := pieces_by_sentence(trace.opening, trace.sentences)):
        left = pieces.index(None)
        steered = ", and only the question was anchored" * bool(trace.anchoring)
        yield f"It left the form at sentence {left}. From there its text is split as prose{steered}."


def provenance_of(trace: Trace) -> Provenance:
    return Provenance(model=trace.model, **trace.setup.model_dump())


def read_json(content: bytes, name: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None


def title_of(question: str) -> str:
    line = " ".join(question.lstrip()[: 4 * _TITLE_CHARACTERS].split())
    return line if len(line) <= _TITLE_CHARACTERS else textwrap.wrap(line, _TITLE_CHARACTERS - 1)[0] + "…"


def chance_of(reward: str) -> str:
    return f"the chance of {_CHANCE_OF.get(reward, reward)}"


def new_id() -> str:
    return "".join(secrets.choice(ID_LETTERS) for _ in range(12))
