"""The case study of the Thought Anchors paper, problem 4682, told from the imported trace."""

from anchorscope.formats.document import Document
from anchorscope.formats.story import Step, Story
from app.shipped.quoting import REWARD, measured, points, said, said_in_passing, share, value, view

_SOURCE = "deepseek-r1-distill-qwen-14b/correct_base_solution/problem_4682"
_CLAIM, _DOUBT, _PIVOT, _RESULT, _REASON = 8, 12, 13, 41, 66
_EXPECTED = {
    _CLAIM: "= 20 bits",
    _DOUBT: "I should make sure",
    _PIVOT: "in decimal",
    _RESULT: "= 19 bits",
    _REASON: "leading zeros",
}
_SETTLED = 0.97


def is_about(document: Document) -> bool:
    return (document.source or "").lower().endswith(_SOURCE)


def story_of(trace: Document) -> Story | None:
    """None for a copy whose sentences or numbers do not bear the story out."""
    if not (
        trace.anchors(REWARD)[:1] == [_PIVOT]
        and len(trace.sentences) > _REASON + 1
        and all(words in trace.sentences[place].text for place, words in _EXPECTED.items())
        and all(cut.value[REWARD] for cut in trace.cuts[:-1])
    ):
        return None
    steps = [_shortcut, _pivot, _links, _arithmetic, _ranking, _settling]
    return Story(
        title="Hex to binary: the sentence that saved the answer",
        introduction=(
            "DeepSeek-R1-Distill-Qwen-14B is asked how many bits the base-16 number 66666 has in base 2. "
            f"It takes {len(trace.sentences)} sentences to answer {trace.reference}, which is right.\n\n"
            "This is problem 4682, the worked example of *Thought Anchors* by Bogdan, Macar, Nanda and "
            "Conmy. The rollouts are theirs. The intervals and verdicts are Anchorscope's, and every range "
            "in brackets is a 90% interval."
        ),
        steps=[step for tell in steps if (step := tell(trace))],
    )


def _shortcut(trace: Document) -> Step:
    return Step(
        text=(
            "## A shortcut\n\n"
            f"Before the model has written a word, {share(trace, 0)} rollouts end correctly. "
            f"Then it counts digits, and says in sentence {_CLAIM}: {said(trace, _CLAIM)} That counts a "
            "leading zero as a bit.\n\n"
            f"The chance of a correct answer slides from {value(trace, 0)} to {value(trace, _PIVOT)}. "
            "No single sentence of the slide is an anchor. The steepest is the model's own doubt, in "
            f"sentence {_DOUBT}, at {points(trace.sentences[_DOUBT].advantage[REWARD])}."
        ),
        view=view(trace, s=_CLAIM, zoom="0-24"),
    )


def _pivot(trace: Document) -> Step:
    pivot = trace.sentences[_PIVOT]
    text = (
        f"## The anchor\n\nSentence {_PIVOT} computes nothing. It is a plan: {said(trace, _PIVOT)}\n\n"
        f"Just before it, {share(trace, _PIVOT)} rollouts end correctly, and just after it, "
        f"{share(trace, _PIVOT + 1)}. Pooled with the cuts around them, that is an advantage of "
        f"**{points(pivot.advantage[REWARD])}**."
    )
    if pivot.different_share:
        text += (
            f"\n\nThe model did not have to say it: {pivot.different_share.estimate:.0%} of the rollouts "
            "from the cut before it said something of different meaning."
        )
    return Step(text=text, view=view(trace, s=_PIVOT, zoom="0-24"))


def _links(trace: Document) -> Step | None:
    edges = trace.links["resampling"].edges if "resampling" in trace.links else []
    clear = [(strength, target) for source, target, strength, ok in edges if source == _PIVOT and ok]
    if not clear:
        return None
    strength, target = max(clear)
    return Step(
        text=(
            f"## What the plan brings about\n\nAt least {len(clear)} later sentences have a link from it "
            f"that stands out from noise. Sentence {target}, {said_in_passing(trace, target)}, for one, "
            f"is said {round(100 * strength)} points more often once the plan has been."
        ),
        view=view(trace, s=_PIVOT, links="resampling", per=8, pane="graph"),
    )


def _arithmetic(trace: Document) -> Step:
    return Step(
        text=(
            "## The arithmetic decides little\n\n"
            f"The right answer is first worked out in sentence {_RESULT}: "
            f"{said(trace, _RESULT)} A reader would underline it, but its advantage is "
            f"{points(trace.sentences[_RESULT].advantage[REWARD])}. Once the model had chosen to convert to "
            f"decimal, the chance was already {value(trace, _PIVOT + 1)}, and this sentence leaves it at "
            f"{value(trace, _RESULT + 1)}."
        ),
        view=view(trace, s=_RESULT, zoom=f"{_PIVOT - 3}-{_RESULT + 6}"),
    )


def _ranking(trace: Document) -> Step | None:
    scores = {
        place: sentence.published.counterfactual_kl
        for place, sentence in enumerate(trace.sentences)
        if sentence.published and sentence.published.counterfactual_kl is not None
    }
    top = sorted(scores, key=lambda place: -scores[place])[:5]
    small = [place for place in top if trace.sentences[place].verdict[REWARD] == "small"]
    if not small:
        return None
    return Step(
        text=(
            "## A ranking is not a verdict\n\nThe source ranks sentences by a KL with no interval, as the "
            f"list now does. Of its first {len(top)}, {len(small)} have the verdict *small*: the rollouts "
            f"show that they moved the answer little. The highest of those is sentence {small[0]}, "
            f"{said_in_passing(trace, small[0])}, at {points(trace.sentences[small[0]].advantage[REWARD])}."
        ),
        view=view(trace, s=small[0], rank="published_counterfactual_kl"),
    )


def _settling(trace: Document) -> Step | None:
    values = [measured(cut.value[REWARD]).estimate for cut in trace.cuts[:-1]]
    settled = 1 + max(cut for cut, estimate in enumerate(values) if estimate < _SETTLED)
    if settled == len(values):
        return None
    return Step(
        text=(
            f"## Settled\n\nIn sentence {_REASON} the model finds why its two methods disagree: "
            f"{said(trace, _REASON)} From sentence {settled} on, the chance stays at {_SETTLED:.0%} or more, "
            f"and {len(trace.sentences) - settled} sentences are still to come.\n\n"
            "Choose **Explore** to look for yourself, or fork this case study to tell it another way."
        ),
        view=view(trace, s=_REASON),
    )
