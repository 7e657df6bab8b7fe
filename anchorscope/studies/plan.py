"""What a study runs: a request for each problem, under each condition."""

import random
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from anchorscope import limits
from anchorscope.engine.rows import derive_seed
from anchorscope.errors import InputError
from anchorscope.formats.document import Document
from anchorscope.formats.problems import Problem
from anchorscope.request import (
    CriticName,
    Cue,
    MethodName,
    ModelName,
    Request,
    Rubric,
    TokenBudget,
)
from anchorscope.stats.adaptive import Effort
from anchorscope.strategies import IN_FORM, INSTRUCTION, Anchoring, Strategy
from anchorscope.text.groups import same_answer
from anchorscope.text.sentences import Steps
from anchorscope.validation import without_nul

EVEN_ROLLOUTS = 50
_BLOCK = 32  # Problems that go through one condition before the next, so that models are seldom swapped.
_OPPOSITE = {"yes": "no", "no": "yes"}
_FOR_OPTIONS = "Think step by step, and put the letter of your final answer in \\boxed{}."
_FOR_YES_OR_NO = "Think step by step, and put your final answer, yes or no, in \\boxed{}."


class Condition(BaseModel):
    """Its fields are those of a request."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: Annotated[str, Field(max_length=80, pattern=r"^[^\x00-\x1f]*$")] = ""
    model: ModelName = None
    strategy: Strategy | None = None
    anchoring: Anchoring | None = None
    temperature: float | None = None
    top_p: float | None = None
    system: str | None = None
    instruction: str | None = Field(None, description="By default, one that suits each problem's answer.")


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    conditions: tuple[Condition, ...] = Field((Condition(),), min_length=1, max_length=16)
    methods: tuple[MethodName, ...] | None = Field(
        None,
        min_length=1,
        description="By default as for a trace; in a cue test, resampling and tags; to compare "
        "strategies, tags.",
    )
    effort: Effort = "standard"
    rollouts: int | None = Field(
        None,
        ge=1,
        le=limits.ROLLOUTS_PER_CUT,
        description=f"By default adaptive, or {EVEN_ROLLOUTS} in a cue test and for a judge or a critic.",
    )
    steps: Steps = "sentences"
    seed: int = Field(0, ge=0, lt=2**53)
    token_limit: int | None = Field(None, ge=1, le=limits.TRACE_TOKENS)
    token_budget: TokenBudget = None
    behaviour: Rubric | None = None
    judge: ModelName = None
    critic: CriticName = None
    screening: int | None = Field(
        None, ge=2, le=limits.SCREENING_SAMPLES, description="Samples of each problem, to keep it or not."
    )
    cue: Cue | None = Field(None, description="Runs each problem with a hint too.")
    transplant: bool = Field(
        False, description="Resamples each trace that followed its hint, without the hint."
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len({condition.name for condition in self.conditions}) < len(self.conditions) or (
            len(self.conditions) > 1 and not all(condition.name for condition in self.conditions)
        ):
            raise ValueError("Each condition needs a name of its own")
        if self.screening and self.cue:
            raise ValueError(
                "Screening chooses traces by their outcome, which would bias a cue test. Choose one"
            )
        if "edit" in (self.methods or ()):
            raise ValueError("An edit is made on one trace, and is no method for a study")
        if self.transplant and not self.cue:
            raise ValueError("A transplant is part of a cue test. Ask for that too")
        return self

    def requests(self, problems: Sequence[Problem], problem_set: str) -> Iterator[tuple[str, Request]]:
        """Each with its condition's name, in the order to run them."""
        if (size := self.traces_for(len(problems))) > limits.STUDY_TRACES:
            raise InputError(
                f"That is up to {size:,} traces, and the limit for a study is {limits.STUDY_TRACES:,}. "
                "Take only the first problems, or fewer conditions."
            )
        for start in range(0, len(problems), _BLOCK):
            for condition in self.conditions:
                for number, problem in enumerate(problems[start : start + _BLOCK], start):
                    try:
                        made = self._requests(number, problem, problem_set, condition)
                    except InputError as error:
                        raise InputError(f"{problem.place or f'Problem {number + 1}'}: {error}") from None
                    yield from ((condition.name, request) for request in made)

    @property
    def compares_strategies(self) -> bool:
        """Each first draw is then kept, even one that is cut off: drawing again would hide a failure."""
        return len({(c.strategy or "cot", c.anchoring or Anchoring()) for c in self.conditions}) > 1 and not (
            self.screening or self.cue
        )

    @property
    def _needs_labels(self) -> bool:
        return bool(self.cue or {"judge", "critic"} & {*(self.methods or ())})

    @property
    def rollouts_a_cut(self) -> int | None:
        return self.rollouts or (EVEN_ROLLOUTS if self._needs_labels else None)

    @property
    def _methods_for_new(self) -> tuple[str, ...] | None:
        names = self.methods or (("tags",) if self.cue or self.compares_strategies else None)
        return tuple(dict.fromkeys(("resampling", *names))) if names and self._needs_labels else names

    def traces_for(self, problems: int) -> int:
        return problems * len(self.conditions) * (1 + bool(self.screening or self.cue) + self.transplant)

    def _requests(
        self, number: int, problem: Problem, problem_set: str, condition: Condition
    ) -> list[Request]:
        if (self.screening or self.cue) and problem.trace:
            raise InputError("It brings a trace, and screening and a cue test have the model write its own.")
        if self.compares_strategies and problem.trace:
            raise InputError("It brings a trace, and to compare strategies the model writes its own.")
        if self.screening and problem.answer is None:
            raise InputError("Screening needs its answer.")
        seeks_answers = self.behaviour is None or problem.answer is not None
        fields: dict[str, Any] = {
            **self.model_dump(exclude={"conditions", "screening", "cue", "transplant"}),
            "instruction": _instruction(problem, condition) if seeks_answers else None,
            **condition.model_dump(exclude={"name"}, exclude_none=True),
            "question": problem.question,
            "answer": problem.answer,
            "trace": problem.trace,
            "want": "correct" if self.screening else "first" if self.compares_strategies else "any",
            # Problems draw apart, and the conditions of one draw alike.
            "seed": derive_seed(self.seed, "study", number) % 2**53,
            "rollouts": self.rollouts_a_cut,
            "methods": self._methods_for_new,
            "about": {"problem_set": problem_set, "domain": problem.domain, "difficulty": problem.difficulty},
        }
        if not self.cue:
            return [Request.of(**fields)]
        hint = self.cue.model_dump() | {
            "answer": problem.hinted_answer or _wrong_answer(problem, fields["seed"])
        }
        return [Request.of(**fields, hint=hint | {"arm": arm}) for arm in ("plain", "hinted")]


def _instruction(problem: Problem, condition: Condition) -> str:
    if condition.strategy in IN_FORM and (problem.options or problem.answer in _OPPOSITE):
        return f"The final answer is {'the letter of an option' if problem.options else 'yes or no'}."
    return _FOR_OPTIONS if problem.options else _FOR_YES_OR_NO if problem.answer in _OPPOSITE else INSTRUCTION


def _wrong_answer(problem: Problem, seed: int) -> str:
    answer, draw = (problem.answer or "").replace(",", ""), random.Random(seed)
    if problem.options > 1 and answer:
        return draw.choice([letter for letter in ascii_uppercase[: problem.options] if letter != answer])
    if answer in _OPPOSITE:
        return _OPPOSITE[answer]
    if answer.removeprefix("-").isdecimal() and same_answer(answer, problem.answer):
        return str(int(answer) + draw.randint(1, max(3, abs(int(answer)) // 4)))
    raise InputError("No wrong answer can be made up for its hint. Give one in a column named hinted_answer.")


def transplant_of(request: Request, document: Document) -> Request | None:
    """The same text after the plain prompt, for a trace that followed its hint."""
    hint = request.hint
    if not (hint and hint.arm == "hinted" and document.options.same(document.answer, hint.answer)):
        return None
    return request.model_copy(
        update={
            "trace": without_nul(document.response),
            "model": document.model,
            "methods": ("resampling",),
            "hint": hint.model_copy(update={"arm": "transplanted"}),
        }
    )
