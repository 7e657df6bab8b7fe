"""The result in words. Every interface shows this one wording."""

from anchorscope.formats.document import Document
from anchorscope.text.thinking import MARKERS

_NO_REWARD = (
    "This trace reached no answer and there is no reference answer, so no sentence can be scored. "
    "Submit it again with a reference answer."
)
_NAMED_ANCHORS = 5


def findings(document: Document) -> dict[str, str]:
    return {reward: _finding(document, reward) for reward in document.rewards}


def main_finding(document: Document) -> str:
    return document.finding[document.main_reward] if document.rewards else _NO_REWARD


def _finding(document: Document, reward: str) -> str:
    verdicts = [sentence.verdict[reward] for sentence in document.sentences]
    if not any(verdicts):
        if all(cut.rollouts for cut in document.cuts):
            had = "were graded" if reward in document.graded else "reached an answer"
            return f"Too few rollouts {had} to measure any sentence."
        return "No sentence has been measured yet."
    anchors = document.anchors(reward)
    parts = _about_anchors(document, reward, anchors) if anchors else [_about_level(document, reward)]
    counts = {"undecided": verdicts.count("undecided"), "not measured": verdicts.count(None)}
    if rest := [f"{n:,} {'is' if n == 1 else 'are'} {state}" for state, n in counts.items() if n]:
        parts.append(f"Of {len(verdicts):,} sentence{'s' * (len(verdicts) > 1)}, {' and '.join(rest)}.")
    trials = [cut.observed[reward].trials for cut in document.cuts]
    unanswered = 1 - sum(trials) / max(sum(trials), sum(cut.rollouts for cut in document.cuts))
    if unanswered >= 0.05:
        lacked = "were not graded" if reward in document.graded else "gave no answer"
        parts.append(f"The {unanswered:.0%} of rollouts that {lacked} or were cut off do not count.")
    return " ".join(parts)


def _about_anchors(document: Document, reward: str, anchors: list[int]) -> list[str]:
    top, others = anchors[0], sorted(anchors[1:])
    before, after = document.cuts[top].value[reward], document.cuts[top + 1].value[reward]
    assert before is not None
    assert after is not None
    parts = [
        f"Sentence {top} is the {'strongest ' if others else ''}anchor: it "
        f"{'raised' if after.estimate > before.estimate else 'lowered'} {document.chance_of[reward]} "
        f"from {before.estimate:.0%} to {after.estimate:.0%}."
    ]
    reasoning = "".join(sentence.text for sentence in document.sentences[:top])
    if any(markers.closer in reasoning for markers in MARKERS):
        parts.append("It comes after the thinking, where the source may have judged only what followed.")
    if len(others) == 1:
        parts.append(f"Sentence {others[0]} is an anchor too.")
    elif len(others) > _NAMED_ANCHORS:
        parts.append(f"{len(others)} more sentences are anchors.")
    elif others:
        parts.append(f"Sentences {', '.join(map(str, others[:-1]))} and {others[-1]} are anchors too.")
    return parts


def _about_level(document: Document, reward: str) -> str:
    values = [value.estimate for cut in document.cuts if (value := cut.value[reward])]
    low, high, chance = min(values), max(values), document.chance_of[reward]
    if high - low < 0.1:
        return f"No sentence is an anchor: {chance} stayed near {sum(values) / len(values):.0%}."
    return f"No sentence is an anchor: {chance} moved between {low:.0%} and {high:.0%} with no clear step."
