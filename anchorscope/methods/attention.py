"""Receiver heads: which sentences the rest of the trace keeps looking back at."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from anchorscope.engine.protocols import Model
from anchorscope.formats.document import Document
from anchorscope.formats.links import add_links, no_links, rounded
from anchorscope.formats.parts import Focus, Heads
from anchorscope.methods.steps import Known, Measurement, Method, Stepwise, Subject, Unit
from anchorscope.methods.tags import tag_sentences
from anchorscope.stats.curve import Floats
from anchorscope.stats.heads import excess_kurtosis, rankable, receiver_heads
from anchorscope.stats.missing import nan_mean

_RANK = 100  # After any rollouts.


def plan(subject: Subject) -> list[Unit]:
    return [] if subject.known.measured("attention") else [Unit(0, 0, 1, _RANK, subject.trace.cuts[-1])]


def run(model: Model, subject: Subject, unit: Unit, done: Collection[int]) -> Stepwise:
    def work() -> Iterator[int | Measurement]:
        if not done:
            trace = subject.trace
            question = model.chat.find(trace.question, trace.tokens[: trace.prompt_tokens])
            pooled = yield from model.pool_attention(trace.trunk, trace.cuts, question or (0, 0))
            if question is None:
                pooled.question[:] = np.nan
            # These are only ever drawn. With 8 significant bits, they compress to under half.
            bits = pooled.matrices.view(np.uint32)
            bits += 0x8000
            bits &= 0xFFFF0000
            arrays = {name: np.asarray(array) for name, array in pooled._asdict().items()}
            yield Measurement(0, arrays | {"tokens": np.diff(trace.cuts)})

    return Stepwise(work(), unit)


def summarise(document: Document, known: Known) -> bool:
    if not (pooled := known.measurements("attention").get(0)):
        return False
    vertical, size = pooled["vertical"], len(document.sentences)
    document.heads = Heads(
        layers=vertical.shape[0],
        heads=vertical.shape[1],
        kurtosis=document.attach(excess_kurtosis(vertical)),
        vertical=[document.attach(layer) for layer in vertical],
        matrices=[document.attach(layer) for layer in pooled["matrices"]],
        cell=int(pooled["cell"]),
    )
    rank_heads(document, vertical, known.other_kurtoses())
    strengths = no_links(size)
    strengths[:, 1:] = np.where(np.tri(size, size - 1, -1, bool), pooled["mean"][:, :-1], np.nan)
    add_links(document, "attention", strengths)
    _add_focus(document, pooled["question"], pooled["mean"] * pooled["tokens"])
    return True


def _add_focus(document: Document, on_question: Floats, on_sentences: Floats) -> None:
    """In prose, a plan is a sentence that is tagged as one."""
    sentences, plan = document.sentences, None
    is_tagged = all(sentence.tags or sentence.step for sentence in sentences)
    predicted = [] if is_tagged else tag_sentences([sentence.readable for sentence in sentences])
    for index, sentence in enumerate(sentences):
        on_plan = None if plan is None else rounded(on_sentences[index, plan])
        sentence.focus = Focus(question=rounded(on_question[index]), plan=on_plan, plan_sentence=plan)
        tags = sentence.tags or predicted[index : index + 1]
        if sentence.step.kind == "plan" if sentence.step else "plan_generation" in tags:
            plan = index


def rank_heads(document: Document, vertical: Floats, others: Sequence[Floats]) -> None:
    """Choose the receiver heads over this trace and `others`, and score each sentence by them."""
    assert document.heads is not None
    usable = rankable([excess_kurtosis(vertical), *others])
    document.heads.traces, document.heads.receivers = len(usable), receiver_heads(usable)
    scores = np.array([vertical[head] for head in document.heads.receivers]).reshape(
        -1, len(document.sentences)
    )
    for sentence, score in zip(document.sentences, nan_mean(scores, 0), strict=True):
        sentence.receiver_score = rounded(score)


METHOD = Method(
    title="Receiver heads",
    gives="The sentences that later ones keep attending to",
    activity="Reading the attention",
    needs="attention",
    cost=lambda size: size.prompt + size.tokens,
    plan=plan,
    run=run,
    summarise=summarise,
)
