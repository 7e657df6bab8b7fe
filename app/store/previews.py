"""What the library shows of a trace without opening it."""

from statistics import fmean

from pydantic import BaseModel, Field

from anchorscope.formats.document import Document
from anchorscope.formats.finding import main_finding

_SPARKLINE_POINTS = 80
_QUESTION_CHARACTERS = 400
_SENTENCE_CHARACTERS = 240
_ARMS = {"plain": "no hint", "hinted": "hint: {}", "transplanted": "hint removed: {}"}


class Excerpt(BaseModel):
    sentence: int
    text: str

    @classmethod
    def of(cls, sentence: int, text: str) -> Excerpt:
        return cls(sentence=sentence, text=shortened(text, _SENTENCE_CHARACTERS))


class TopAnchor(Excerpt):
    advantage: float


class Preview(BaseModel):
    question: str
    answer: str | None
    finding: str
    sparkline: list[float | None] = Field(description="The main reward's value, at evenly spaced cuts.")
    anchor: TopAnchor | None
    anchors: int
    setup: str | None = Field(None, description="Its hint and its strategy, where it has either.")


def preview_of(document: Document) -> Preview:
    reward, anchors, anchor = document.main_reward, document.anchors(), None
    if anchors and (advantage := document.sentences[anchors[0]].advantage[reward]):
        excerpt = Excerpt.of(anchors[0], document.sentences[anchors[0]].readable)
        anchor = TopAnchor(**dict(excerpt), advantage=advantage.estimate)
    values = [cut.value.get(reward) for cut in document.cuts]
    points = min(len(values), _SPARKLINE_POINTS)
    stretches = (
        values[len(values) * at // points : len(values) * (at + 1) // points] for at in range(points)
    )
    measured = ([value.estimate for value in stretch if value] for stretch in stretches)
    return Preview(
        question=shortened(document.question, _QUESTION_CHARACTERS),
        answer=document.answer and shortened(document.answer, _SENTENCE_CHARACTERS),
        finding=main_finding(document),
        sparkline=[round(fmean(stretch), 2) if stretch else None for stretch in measured],
        anchor=anchor,
        anchors=len(anchors),
        setup=_setup(document),
    )


def _setup(document: Document) -> str | None:
    hint, strategy = document.hint, document.strategy
    parts = [hint and _ARMS[hint.arm].format(hint.answer), strategy != "cot" and strategy]
    return shortened(", ".join(part for part in parts if part), _SENTENCE_CHARACTERS) or None


def shortened(text: str, characters: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= characters else line[: characters - 1] + "…"
