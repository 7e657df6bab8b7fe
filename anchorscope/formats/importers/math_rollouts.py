"""math-rollouts, which is also what the paper's scripts write: every rollout, by chunk."""

from pydantic import TypeAdapter

from anchorscope import limits
from anchorscope.engine.embedder import embedder
from anchorscope.errors import InputError
from anchorscope.facts import Outcome, Rollout
from anchorscope.formats.document import Document
from anchorscope.formats.importers.base_solution import AUTHORS, Record, read_chunks, read_document
from anchorscope.formats.importers.layout import FORCED, TraceFiles
from anchorscope.formats.parts import Credit
from anchorscope.methods import forced, resampling
from anchorscope.methods.memory import Memory
from anchorscope.text.sentences import split_sentences

_CREDIT = Credit(
    text=f"math-rollouts, by {AUTHORS}",
    licence="MIT",
    url="https://huggingface.co/datasets/uzaymacar/math-rollouts",
)
_NOTE = (
    "Its answers are as the source extracted them, and were graded again here. The source does not tell a "
    "rollout that was cut off from one with no answer, and has none from after the last sentence."
)


class _Solution(Record):
    chunk_resampled: str | None = None
    rollout: str | None = None
    answer: str | None = None
    error: object = None


_SOLUTIONS = TypeAdapter(list[_Solution])


def read(folder: TraceFiles) -> Document:
    document = read_document(folder, read_chunks(folder), _CREDIT)
    if document.behaviour:
        raise InputError("Its rollouts record a behaviour, and this layout is read only for answers.")
    document.notes.append(_NOTE)
    drawn = document.attachments.rollouts
    drawn["resampling"] = _rollouts(folder, document, "")
    resampling.summarise(document, Memory(drawn))
    if folder.rollout_files(FORCED):
        drawn["forced"] = _rollouts(folder, document, FORCED)
        forced.summarise(document, Memory(drawn))
        document.provenance["forced"] = document.provenance["trace"]
    for cut in document.cuts:
        for tally in filter(None, (cut, cut.forced)):
            tally.cut_off = None
    return document


def _rollouts(folder: TraceFiles, document: Document, prefix: str) -> list[Rollout]:
    rollouts: list[Rollout] = []
    for cut, name in sorted(folder.rollout_files(prefix).items()):
        if cut >= len(document.sentences):
            raise InputError(f"It has {name}, and only {len(document.sentences)} chunks.")
        # A failed request is not an outcome.
        solutions = [s for s in folder.required(name, _SOLUTIONS) if s.error is None]
        if len(rollouts) + len(solutions) > limits.ROLLOUTS_PER_TRACE:
            raise InputError(f"It is over the limit of {limits.ROLLOUTS_PER_TRACE:,} rollouts.")
        compared: list[tuple[str | None, float | None]] = [(None, None)] * len(solutions)
        if prefix != FORCED:
            said = [_replacement(solution) for solution in solutions]
            compared = list(zip(said, embedder().similarity(document.sentences[cut].text, said), strict=True))
        for index, (solution, replaced) in enumerate(zip(solutions, compared, strict=True)):
            answer = (solution.answer or "").replace("\0", "").strip()[: limits.ANSWER_CHARACTERS] or None
            rollouts.append(Rollout(cut, index, Outcome.of(answer), None, *replaced, solution.rollout))
    return rollouts


def _replacement(solution: _Solution) -> str:
    opening = (solution.rollout or "")[: resampling.REPLACEMENT_CHARACTERS]
    text = solution.chunk_resampled or next(iter(split_sentences(opening)), "")
    return text[: resampling.REPLACEMENT_CHARACTERS].replace("\0", "").strip()
