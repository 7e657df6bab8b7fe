"""A critic: a frozen backbone reads the trace, and a linear head predicts the value at each cut."""

from bisect import bisect_right
from collections.abc import Collection, Generator, Iterable, Iterator

import numpy as np

from anchorscope import __version__
from anchorscope.engine.protocols import Judge, Model
from anchorscope.engine.rows import Trunk
from anchorscope.errors import InputError, ModelError
from anchorscope.formats.critic import Critic
from anchorscope.formats.document import Document
from anchorscope.formats.parts import Guessed, Provenance
from anchorscope.methods.judge import guess_by
from anchorscope.methods.size import CHARACTERS_PER_TOKEN
from anchorscope.methods.steps import Known, Measurement, Method, Stepwise, Subject, Unit, to_the_end
from anchorscope.stats import ridge
from anchorscope.stats.curve import Floats

NAME = "critic"
FEWEST_PROBLEMS = 3

_RANK = 106
# A long trace is read in windows, each after the question and some of what came before it.
_QUESTION_TOKENS, _EARLIER_TOKENS, _WINDOW_TOKENS = 384, 256, 1_280


def states_of(model: Model, document: Document) -> Generator[int, None, Floats]:
    """Unit vectors [cuts, width]: of the question at cut 0, and after that of the sentence before the cut."""
    if model.why_opaque:
        raise InputError(f"{model.name} cannot be a critic's backbone: {model.why_opaque}. Choose another.")
    texts = [sentence.text for sentence in document.sentences]
    prompt = model.chat.prompt(document.question)[1][-_QUESTION_TOKENS:]
    response = model.chat.encode("".join(texts))
    cuts = response.cuts(texts)
    states, first = list[Floats](), 0
    while first < len(texts):
        last = max(first + 1, bisect_right(cuts, cuts[first] + _WINDOW_TOKENS) - 1)
        start = max(0, cuts[first] - _EARLIER_TOKENS, cuts[last] - _WINDOW_TOKENS - _EARLIER_TOKENS)
        spans = [len(prompt) + max(0, cut - start) for cut in cuts[first : last + 1]]
        trunk = Trunk((*prompt, *response.tokens[start : cuts[last]]))
        states.extend(
            (yield from model.read_spans(trunk, spans if first else [1, *spans])).astype(np.float64)
        )
        first = last
    unit_vectors: Floats = np.array(states) / np.linalg.norm(states, axis=1, keepdims=True).clip(min=1e-9)
    return unit_vectors


def train(
    name: str, model: Model, reward: str, problems: Collection[str], documents: Iterable[Document]
) -> Critic:
    """`problems` are those of `documents`, which have values for `reward`."""
    if len(folds := ridge.folds_of(problems)) < FEWEST_PROBLEMS:
        raise InputError(
            f"A critic needs resampled traces of {FEWEST_PROBLEMS} problems or more, and has {len(folds)}."
        )
    moments, sets = dict[int, Floats](), list[str]()
    for document in documents:
        values = np.array(
            [value.estimate if (value := cut.value.get(reward)) else np.nan for cut in document.cuts]
        )
        states = to_the_end(states_of(model, document))
        known = ~np.isnan(values)
        fold = folds[document.problem]
        moments[fold] = np.add(moments.get(fold, 0.0), ridge.moments_of(states[known], values[known]))
        sets.append(document.problem_set)
    by_fold = np.array([moments[fold] for fold in sorted(moments)])
    heads = [ridge.fit(by_fold, without) for without in (*range(len(by_fold)), None)]
    return Critic(
        name=name,
        backbone=model.name,
        revision=model.revision,
        reward=reward,
        traces=len(sets),
        problem_sets=sorted(set(sets)),
        folds=folds,
        heads=[[head.bias, *head.weights.tolist()] for head in heads],
    )


def _critic(subject: Subject) -> Critic:
    return subject.known.critic(subject.request.critic or "")


def plan(subject: Subject) -> list[Unit]:
    if subject.known.measured(NAME):
        return []
    tokens = 1 + int(len(subject.document.response) / CHARACTERS_PER_TOKEN)
    return [Unit(0, 0, 1, _RANK, tokens, judge=_critic(subject).backbone)]


def run(judge: Judge, subject: Subject, unit: Unit, done: Collection[int]) -> Stepwise:
    critic, document, backbone = _critic(subject), subject.document, judge.model
    if backbone is None or backbone.revision != critic.revision:
        raise ModelError(
            f"{critic.backbone} has changed since the critic {critic.name} was trained. Train another."
        )
    bias, *weights = critic.heads[critic.folds.get(document.problem, -1)]

    def work() -> Iterator[int | Measurement]:
        if not done:
            states = yield from states_of(backbone, document)
            yield Measurement(0, {"values": ridge.Head(np.array(weights), bias).predict(states).clip(0, 1)})

    return Stepwise(work(), unit)


def summarise(document: Document, known: Known) -> bool:
    if not (measured := known.measurements(NAME).get(0)):
        return False
    for sentence, change in zip(document.sentences, np.diff(measured["values"]), strict=True):
        sentence.scores[NAME] = round(float(change), 6) + 0.0
    return True


def provenance(subject: Subject) -> Provenance:
    critic, document = _critic(subject), subject.document
    is_other_set = document.problem_set not in critic.problem_sets and document.problem not in critic.folds
    return Provenance(
        model=critic.backbone,
        model_revision=critic.revision,
        version=__version__,
        guessed=Guessed(reward=critic.reward, critic=critic.name, is_other_set=is_other_set),
        score=guess_by(NAME, critic.name, critic.reward),
    )


METHOD = Method(
    title="A critic's guesses",
    gives="The same, from a model that was trained on stored traces",
    activity="Applying the critic",
    needs="backbone",
    cost=lambda size: size.prompt + size.tokens,
    plan=plan,
    run=run,
    summarise=summarise,
    is_default=False,
    provenance=provenance,
)
