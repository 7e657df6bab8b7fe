"""Model labels: a judge names each sentence's function, and the earlier sentences that it uses."""

import re
from collections.abc import Collection
from functools import partial
from typing import get_args

from anchorscope.engine.protocols import Judge
from anchorscope.errors import ModelError
from anchorscope.formats.document import Document
from anchorscope.formats.links import EDGES_PER_SENTENCE
from anchorscope.formats.parts import Links
from anchorscope.methods.questions import CHARACTERS_PER_COST, Questions, for_each_sentence
from anchorscope.methods.size import Size
from anchorscope.methods.steps import Known, Method, Subject, Unit
from anchorscope.methods.tags import Tag

SERIES = "labels"

_RANK = 104
_CONTEXT_CHARACTERS, _CONTEXT_TOKENS = 16_000, 4_500
_MEANINGS: dict[Tag, str] = {
    "problem_setup": "reads or restates the problem",
    "plan_generation": "decides what to do next",
    "fact_retrieval": "recalls a fact, a formula or a detail of the problem",
    "active_computation": "calculates or derives something",
    "result_consolidation": "gathers or sums up results",
    "uncertainty_management": "doubts, hesitates or goes back",
    "self_checking": "verifies an earlier step",
    "final_answer_emission": "states the final answer",
    "unknown": "does none of these",
}
# What all the messages share comes first, for the server's prefix cache.
_MESSAGE = """Each sentence of a model's reasoning has one of these functions:
{meanings}

The problem: {question}

The reasoning so far:
{sentences}

What is the function of sentence {index}, and which earlier sentences does it directly use?
Reply in two lines:
Function: <one name from the list>
Uses: <their numbers, or none>"""
_TAG = re.compile("|".join(tag.replace("_", r"[\W_]+") for tag in get_args(Tag)), re.IGNORECASE)
_USES = re.compile(r"^\W*uses\W*:\W*((?:sentences?|and|to|[\d ,–-])*)", re.IGNORECASE | re.MULTILINE)


def read_label(index: int, reply: str) -> str | None:
    """The tag, and then the sentences that it uses. A reply that names several functions names none."""
    uses = _USES.search(reply)
    named = {
        re.sub(r"[\W_]+", "_", tag.lower()) for tag in _TAG.findall(reply[: uses.start() if uses else None])
    }
    if len(named) != 1:
        return None
    spans = re.findall(r"(\d{1,5})(?: *(?:[–-]|to) *(\d{1,5}))?", uses[1] if uses else "")
    numbers = {
        number for first, last in spans for number in range(int(first), min(int(last or first) + 1, index))
    }
    return " ".join([*named, *(str(number) for number in sorted(numbers))])


def _message(document: Document, index: int) -> str:
    lines, room = [], _CONTEXT_CHARACTERS
    for number in range(index, -1, -1):
        lines.append(f"{number}. {' '.join(document.sentences[number].text.split())}")
        if (room := room - len(lines[-1])) < 0:
            break
    meanings = "\n".join(f"- {tag}: {meaning}" for tag, meaning in _MEANINGS.items())
    return _MESSAGE.format(
        meanings=meanings, question=document.question, sentences="\n".join(lines[::-1]), index=index
    )


def plan(subject: Subject) -> list[Unit]:
    size = len(subject.document.sentences)
    cost = min(_CONTEXT_CHARACTERS, 1_000 + 40 * size) // CHARACTERS_PER_COST
    return for_each_sentence(subject, SERIES, _RANK, cost)


def run(judge: Judge, subject: Subject, unit: Unit, done: Collection[int]) -> Questions:
    messages = {} if done else {0: _message(subject.document, unit.cut)}
    return Questions(judge.ask, unit.cut, messages, partial(read_label, unit.cut))


def summarise(document: Document, known: Known) -> bool:
    """A person's tag stays, and so does the one before where a reply cannot be read."""
    replies = known.rollouts(SERIES)
    labels = {reply.cut: reply.outcome.answer.split() for reply in replies if reply.outcome.answer}
    if not labels and len(replies) == len(document.sentences):
        raise ModelError("None of the judge's replies could be read as a label. Choose a larger judge.")
    edges = []
    for index, (tag, *uses) in sorted(labels.items()):
        if (sentence := document.sentences[index]).tagged_by != "person":
            sentence.tags, sentence.tagged_by = [tag], "judge"
        edges += [(int(source), index, 1.0, True) for source in uses[-EDGES_PER_SENTENCE:]]
    if labels:
        document.links["dependencies"] = Links(edges=edges)
    return bool(labels)


def _read_tokens(size: Size) -> float:
    return size.asking_about_each(min(size.tokens / 2, _CONTEXT_TOKENS))


METHOD = Method(
    title="Read dependencies",
    gives="Tags and dependencies, as a judge model labels them",
    activity="Labelling the sentences",
    needs="judge",
    cost=lambda size: _read_tokens(size) / 10,
    billed=_read_tokens,
    plan=plan,
    run=run,
    summarise=summarise,
    is_default=False,
)
