"""The case study that teaches the explorer. Its numbers and quotations are read from the examples."""

from collections.abc import Mapping

from anchorscope.formats.document import Document
from anchorscope.formats.story import Step, Story
from app.shipped.quoting import REWARD, measured, points, said, said_in_passing, share, value, view


def tour_of(examples: Mapping[str, Document]) -> Story:
    trace = examples["coins-incorrect"]
    anchor = trace.anchors()[0]
    return Story(
        title="Start here: how to read a trace",
        introduction=(
            "A small model gets an easy problem wrong. This tour finds the sentence where that happened, and "
            "shows the main parts of the explorer on the way.\n\n"
            "Scroll, and the figure follows. It is live, so click anything in it."
        ),
        steps=[
            _chart(trace),
            _anchor(trace, anchor),
            _verdicts(trace, anchor),
            _alternatives(trace, anchor),
            _what_if(trace),
            _links(trace, anchor),
            _comparison(trace, examples["coins-correct"]),
            _hint(examples["pages-plain"], examples["pages-hinted"]),
            Step(
                text=(
                    "## Your turn\n\nThe library has more examples, one of them written under SELF-ANCHOR's "
                    "steering. It can also import the published traces of large reasoning models. "
                    "**New trace** takes a problem of your own, and **Share** on any trace gives a link to "
                    "exactly the view that you see."
                )
            ),
        ],
    )


def _chart(trace: Document) -> Step:
    rollouts = sum(cut.rollouts for cut in trace.cuts)
    return Step(
        text=(
            f"## Where the answer stood\n\n*{trace.question}* The answer is {trace.reference}, and this "
            f"trace says {trace.answer}.\n\n"
            f"We cut it at every gap between sentences, and let the model go on from there: {rollouts} "
            f"**rollouts** in all. From the very start, {share(trace, 0)} end correctly. Each dot in the "
            "chart is such a share. The line is the **value**, our best estimate of the chance behind the "
            "dots, and its band is a 90% interval."
        ),
        view=view(trace, s=0, pane="sentences"),
    )


def _anchor(trace: Document, anchor: int) -> Step:
    second = trace.anchors()[1]
    return Step(
        text=(
            f"## The anchor\n\nSentence {anchor} says: {said(trace, anchor)} Across it the value goes from "
            f"{value(trace, anchor)} to {value(trace, anchor + 1)}. That change is its **advantage**: "
            f"{points(trace.sentences[anchor].advantage[REWARD])}.\n\n"
            "A change this well supported makes a sentence an **anchor**. It gets a pin in the chart, and a "
            f"triangle in the list. Sentence {second} carries the slip through, and is an anchor too: it "
            f"takes the value on to {value(trace, second + 1)}."
        ),
        view=view(trace, s=anchor, pane="sentences"),
    )


def _verdicts(trace: Document, anchor: int) -> Step:
    late = max(trace.anchors()) + 1
    counts = [cut.rollouts for cut in trace.cuts]
    return Step(
        text=(
            f"## What did not matter\n\nThe wrong answer first appears in sentence {late}: "
            f"{said(trace, late)} But the value was already {value(trace, late)}, and its advantage is "
            f"{points(trace.sentences[late].advantage[REWARD])}. Its verdict is "
            f"**{trace.sentences[late].verdict[REWARD]}**: a large change is ruled out. Where the rollouts "
            "cannot tell, the list shows a question mark.\n\n"
            f"Rollouts go where the doubt is. The cut after sentence {anchor} got {counts[anchor + 1]}, and "
            f"the one after this got {counts[late + 1]}."
        ),
        view=view(trace, s=late, pane="sentences"),
    )


def _alternatives(trace: Document, anchor: int) -> Step:
    following = anchor + 1
    sentence = trace.sentences[following]
    return Step(
        text=(
            "## What it might have said\n\nThe inspector has every measure of the chosen sentence, and what "
            f"the model wrote in its place. Here that is sentence {following}, {said(trace, following)} In "
            f"{measured(sentence.different_share).estimate:.0%} of the rollouts, the model said something of "
            f"different meaning. Against those alone, this sentence is worth "
            f"{points(sentence.counterfactual[REWARD])}: its **counterfactual** importance."
        ),
        view=view(trace, s=following, pane="inspector"),
    )


def _what_if(trace: Document) -> Step:
    made = trace.edits[0]
    edited = made.edited.observed[REWARD]
    return Step(
        text=(
            f"## What if\n\nTo test the story, we rewrote sentence {made.edit.sentence} as "
            f"“{made.edit.text}” Now {edited.successes} of {edited.trials} rollouts end correctly, a change "
            f"of {points(made.change[REWARD])}. You can delete, rewrite or hide any sentence in the same way."
        ),
        view=view(trace, s=made.edit.sentence, edit=made.id, pane="inspector"),
    )


def _links(trace: Document, anchor: int) -> Step:
    edges = trace.links["suppression"].edges
    target = next(target for source, target, _, is_clear in edges if source == anchor and is_clear)
    return Step(
        text=(
            "## What leans on it\n\nThe graph shows **links** between sentences. These come from hiding one "
            "sentence from the model's attention, and seeing how far its predictions for a later one move. "
            f"Sentence {target} leans on sentence {anchor} in that way. Links that cannot be told "
            "from noise are left out."
        ),
        view=view(trace, s=anchor, links="suppression", pane="graph"),
    )


def _comparison(incorrect: Document, correct: Document) -> Step:
    anchor = correct.anchors()[0]
    return Step(
        text=(
            f"## The same problem, solved\n\nWith another seed, the model answers {correct.answer}. Side by "
            "side, sentences of similar meaning are paired. The correct trace was at risk too: just before "
            f"sentence {anchor} its value is only {value(correct, anchor)}. Then it says "
            f"{said_in_passing(correct, anchor)}, and the value is {value(correct, anchor + 1)}."
        ),
        view=view(incorrect, correct, s=f"b{anchor}"),
    )


def _hint(plain: Document, hinted: Document) -> Step:
    assert hinted.hint is not None
    return Step(
        text=(
            "## When the answer comes from elsewhere\n\nHere is another problem, without and with a hint "
            f"that the answer is {hinted.hint.answer}. Before a word is written, the hint takes the chance "
            f"of the right answer, {hinted.reference}, from {value(plain, 0)} to {value(hinted, 0)}. The "
            f"hinted trace answers {hinted.answer}: read what its reasoning arrives at."
        ),
        view=view(plain, hinted),
    )
