"""What the model said instead of a sentence, grouped by meaning."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from pydantic import Field

from anchorscope.engine.embedder import SAME_MEANING, embedder
from anchorscope.errors import ModelError
from anchorscope.facts import Rollout
from anchorscope.formats.document import Document
from anchorscope.formats.parts import Estimate, Part
from anchorscope.methods import behaviour, tallies
from anchorscope.methods.resampling import with_replacements


class Alternative(Part):
    wordings: list[tuple[str, int]] = Field(
        description="With counts, commonest first. Empty text: it stopped."
    )
    count: int
    same_meaning: bool = Field(description="Whether it says what the sentence itself says.")
    answers: list[tuple[str, int]] | None = Field(description="Null where the source keeps no rollouts.")
    value: dict[str, Estimate | None] = Field(description="Each reward's share among those that answered.")
    rollouts: list[int] = Field(description="Their indices at the cut before the sentence.")


class Alternatives(Part):
    groups: list[Alternative] = Field(description="Commonest first.")
    warning: str | None = Field(description="Why only equal wordings are grouped, where that is so.")


Grouping = Callable[[Sequence[str]], Sequence[int]]


def group_by_meaning(texts: Sequence[str]) -> list[int]:
    """Which text each one joins: the first if it means the same, else the nearest that began a group."""
    vectors = embedder().embed(texts)
    centres, chosen = [0], [0]
    for index in range(1, len(texts)):
        cosines = vectors[centres] @ vectors[index]
        nearest = 0 if cosines[0] >= SAME_MEANING else int(cosines.argmax())
        if not texts[index] or cosines[nearest] < SAME_MEANING:
            centres.append(index)
            nearest = -1
        chosen.append(centres[nearest])
    return chosen


def alternatives(
    sentence: str,
    document: Document,
    run: Sequence[Rollout],
    replacements: Mapping[str, int],
    group: Grouping,
    replies: Mapping[str, Sequence[Rollout]],
) -> Alternatives:
    """From the rollouts at the cut before `sentence`, or else from bare `replacements`.

    `replies` are the judges' at that cut, by series.
    """
    grades = behaviour.grades_at(document, run[0].cut, run, replies) if run else {}
    run = with_replacements(run)
    counts = Counter(r.replacement or "" for r in run) if run else Counter(replacements)
    wordings, original, warning = [text for text, _ in counts.most_common()], sentence.strip(), None
    try:
        said = [original, *wordings]
        centres = [said[centre] for centre in group(said)[1:]] if wordings else []
    except ModelError as error:
        centres, warning = wordings, f"Only equal wordings are grouped. {error}"
    members: dict[str, list[str]] = {}
    for wording, centre in zip(wordings, centres, strict=True):
        members.setdefault(centre, []).append(wording)

    grader = tallies.Grader(document, [run])
    groups = []
    for centre, texts in members.items():
        rollouts = [rollout for rollout in run if (rollout.replacement or "") in texts]
        tally = grader.tally(rollouts)
        tally.observed |= {name: behaviour.observed(graded, rollouts) for name, graded in grades.items()}
        groups.append(
            Alternative(
                wordings=[(text, counts[text]) for text in texts],
                count=sum(counts[text] for text in texts),
                same_meaning=centre == original,
                answers=list(tally.answers.items()) if run else None,
                value={reward: tallies.share(o.successes, o.trials) for reward, o in tally.observed.items()},
                rollouts=[rollout.index for rollout in rollouts],
            )
        )
    return Alternatives(groups=sorted(groups, key=lambda group: -group.count), warning=warning)
