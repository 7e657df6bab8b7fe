"""What a document is made of."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from anchorscope.engine.protocols import Precision
from anchorscope.facts import Rollout
from anchorscope.request import Edit, Rubric
from anchorscope.stats.curve import Verdict

Count = Annotated[int, Field(ge=0, le=10**9)]


class Part(BaseModel):
    model_config = ConfigDict(
        json_schema_serialization_defaults_required=True,
        allow_inf_nan=False,
        protected_namespaces=(),
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )


class Estimate(Part):
    """A number with its 90% interval."""

    estimate: float
    low: float
    high: float
    n: int = Field(description="The rollouts that it rests on, before any pooling with neighbours.")

    @classmethod
    def of(cls, interval: tuple[float, float, float], n: int) -> Self:
        estimate, low, high = (round(float(number), 4) + 0.0 for number in interval)
        return cls(estimate=estimate, low=low, high=high, n=n)


class Divergence(Estimate):
    """KL(without ‖ with) over the answer groups, in nats."""

    shuffled: float = Field(description="What shuffling the two samples gives on average.")


class Observed(Part):
    successes: Count
    trials: Count = Field(description="The rollouts that answered.")

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.successes > self.trials:
            raise ValueError("has more successes than trials")
        return self


class Published(Part):
    """The source's own figures, which cannot be derived again and have no interval."""

    kl: float | None = None
    counterfactual_kl: float | None = None
    forced: float | None = None
    forced_kl: float | None = None


class Tally(Part):
    """How the rollouts from one cut ended. A count that the source does not give is null."""

    rollouts: Count = 0
    answers: dict[str, Count] = Field({}, description="Counts by answer group, commonest first.")
    no_answer: Count | None = None
    cut_off: Count | None = None
    asked: Count | None = Field(
        None, description="The rollouts that marked no answer and were asked for one."
    )
    observed: dict[str, Observed] = {}
    value: dict[str, Estimate | None] = {}


class PlanStep(Part):
    """A sentence's place in SELF-ANCHOR's form."""

    kind: Literal["plan", "reasoning", "answer", "prose"] = Field(description="Prose is outside the form.")
    number: Count | None
    text: str = Field(description="Without the JSON around it.")
    confidence: float | None = Field(
        None, gt=0, le=1, description="The harmonic mean of its tokens' probabilities."
    )
    strength: float | None = Field(None, description="The ω that it was steered with.")


class Focus(Part):
    """The share of a sentence's attention, over all heads, that falls on each."""

    question: float | None
    plan: float | None
    plan_sentence: Count | None = Field(description="The last plan before it.")


class Resilience(Part):
    replacements: Estimate = Field(
        description="The mean count. A rollout that it could not be kept out of counts 7."
    )
    counts: list[Count] = Field(
        description="The rollouts that needed 1 to 6 replacements, and then the rest."
    )
    without: Tally = Field(description="How those ended that it was kept out of.")
    change: dict[str, Estimate | None] = Field(description="The value after the sentence, minus theirs.")


def if_any() -> Any:
    """A field that is left out of the JSON while it is null."""
    return Field(None, exclude_if=lambda value: value is None)


class Sentence(Part):
    text: str
    step: PlanStep | None = if_any()
    focus: Focus | None = if_any()
    resilience: Resilience | None = if_any()
    label: str | None = Field(None, description="A few words on what it does, model-labelled.")
    tags: list[str] = []
    tagged_by: Literal["source", "classifier", "judge", "person"] | None = None
    advantage: dict[str, Estimate | None] = {}
    verdict: dict[str, Verdict | None] = {}
    counterfactual: dict[str, Estimate | None] = {}
    forced: dict[str, Estimate | None] = {}
    kl: Divergence | None = None
    counterfactual_kl: Divergence | None = None
    forced_kl: Divergence | None = None
    different_share: Estimate | None = None
    overdetermination: Estimate | None = None
    receiver_score: float | None = Field(None, description="Its mean vertical score over the receiver heads.")
    influence: dict[str, float | None] = Field(
        {}, description="By link source: its mean link to later sentences, less the reach."
    )
    published: Published | None = None
    scores: dict[str, float | None] = Field(
        {},
        description="By method, such as `judge`, whose provenance says what it means. Absent if none ran.",
        exclude_if=lambda scores: not scores,
    )

    @property
    def readable(self) -> str:
        return self.step.text if self.step else self.text


class Cut(Tally):
    forced: Tally | None = Field(None, description="The answers when the model is made to answer here.")


class Likelihood(Part):
    """That the model, unsteered, writes some text where it stands."""

    tokens: Count
    log_probability: float = Field(description="Of all its tokens, at temperature 1.")
    could_be_sampled: bool = Field(description="Whether every token is within the trace's top-p.")


class WhatIf(Part):
    """An edit, and what came of it."""

    id: str = Field(pattern=r"^[a-z0-9]{1,32}$")
    edit: Edit
    model: str
    model_revision: str
    written: str = Field(description="What its rollouts follow, from the edited sentence on.")
    likelihood: Likelihood | None = Field(
        None, description="Of the first new text. Null through an endpoint."
    )
    original_likelihood: Likelihood | None = Field(None, description="Of the sentence that stood there.")
    edited: Tally = Tally()
    original: Tally = Tally()
    has_control: bool = Field(description="Whether `original` was drawn for it, and is not the trace's own.")
    change: dict[str, Estimate | None] = Field({}, description="The edited value minus the original.")

    @property
    def series(self) -> str:
        return f"edit:{self.id}"

    @property
    def control_series(self) -> str:
        return f"edit:{self.id}:original"


class Links(Part):
    """Links from earlier sentences to later ones. A source of -1 is the question."""

    edges: list[tuple[int, NonNegativeInt, float, bool]] = Field(
        description="(source, target, strength, whether it stands out from noise): the strongest into "
        "and out of each sentence, strongest first."
    )
    matrix: str | None = Field(None, description="The name of the array that holds every pair.")
    rollouts: Count | None = Field(
        None, description="How many they were found in, where they come from ours."
    )
    reach: list[float | None] = Field([], description="The mean strength at distance 1, 2, and so on.")


class Heads(Part):
    """What each attention head did on this trace. The strings name arrays."""

    layers: int = Field(ge=1, le=1_000)
    heads: int = Field(ge=1, le=1_000, description="In each layer.")
    kurtosis: str = Field(description="[layers, heads]")
    vertical: list[str] = Field(description="For each layer: [heads, sentences].")
    matrices: list[str] = Field(description="For each layer: [heads, lower triangle with its diagonal].")
    cell: int = Field(ge=1, description="How many sentences share a row or a column of those matrices.")
    receivers: list[tuple[NonNegativeInt, NonNegativeInt]] = Field(
        [], description="(layer, head), best first."
    )
    traces: Count = Field(0, description="How many of the model's traces the heads were ranked over.")


class Guessed(Part):
    """What a judge's or a critic's guesses are about."""

    reward: str
    critic: str | None = None
    is_other_set: bool = Field(False, description="The critic saw no problem of this trace's problem set.")


class Score(Part):
    """What a method's number for each sentence means. The explorer and the exports need no more."""

    name: str
    explanation: str
    unit: Literal["number", "points"] = "number"


class Provenance(Part):
    """How a result was made. What an imported source does not record is null."""

    model: str
    model_revision: str | None = None
    precision: Precision | None = None
    temperature: float | None = None
    top_p: float | None = None
    token_limit: int | None = None
    seed: int | None = None
    version: str = Field(description="The release of Anchorscope that made or imported it.")
    is_adaptive: bool = Field(False, exclude_if=lambda is_adaptive: not is_adaptive)
    guessed: Guessed | None = if_any()
    score: Score | None = if_any()


class Credit(Part):
    text: str
    licence: str | None
    url: Annotated[str, Field(pattern=r"^https://\S+$")] | None


class Behaviour(Part):
    """What is judged in place of an answer. Its name is the reward."""

    name: Annotated[str, Field(min_length=1, max_length=80)]
    shown: bool | None = Field(description="Whether this trace itself shows it.")


class Graded(Part):
    """A behaviour that this library can recognise again."""

    rubric: Rubric
    shown: bool | None = Field(None, description="Whether this trace itself shows it.")


class Attachments(Part):
    """The bulk, which a page loads on demand and a saved file holds."""

    rollouts: dict[str, list[Rollout]] = Field({}, description="By method.")
    replacements: dict[NonNegativeInt, dict[str, Count]] = Field(
        {}, description="By sentence: what was said instead, from a source that keeps no rollouts."
    )
    arrays: dict[str, bytes] = Field({}, description="Little-endian float32, each named by its hash.")
