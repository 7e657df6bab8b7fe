"""What if: change a sentence, or steer by it, and set the rollouts from there against the original's."""

from collections.abc import Collection, Iterator
from hashlib import sha256
from typing import Any

from anchorscope.engine.endpoints.config import is_remote
from anchorscope.engine.rows import derive_seed
from anchorscope.errors import InputError
from anchorscope.facts import Rollout
from anchorscope.formats.document import Document
from anchorscope.formats.parts import Tally, WhatIf
from anchorscope.methods import behaviour, editing, resampling, tallies
from anchorscope.methods.draws import Draws
from anchorscope.methods.origins import Origin
from anchorscope.methods.size import tokens_after
from anchorscope.methods.steps import Known, Method, Subject, Task, Unit
from anchorscope.methods.tallies import Grader, complete_run
from anchorscope.request import Edit

NAME = "edit"
ROLLOUTS = 48

_FIRST_WAVE = 6  # By themselves, since a small batch shows its first outcomes sooner.
_READING_COST = 40


def id_of(edit: Edit, model: str) -> str:
    """The same edit, asked for again, gets more rollouts."""
    return sha256(f"{edit.model_dump_json()} {model}".encode()).hexdigest()[:10]


def _asked(subject: Subject) -> WhatIf:
    edit, trace, document = subject.request.edit, subject.trace, subject.document
    if edit is None or edit.cut > len(trace.sentences):
        raise InputError(
            f"An edit needs one of the trace's sentences, and its last is {len(trace.sentences) - 1}."
        )
    name, revision = id_of(edit, trace.model), trace.setup.model_revision
    earlier = next((made for made in document.edits if made.id == name), None)
    if earlier and earlier.model_revision != revision:
        raise InputError(f"{trace.model} has changed since this edit was made, so no rollouts can be added.")
    return earlier or WhatIf(
        id=name,
        edit=edit,
        model=trace.model,
        model_revision=revision,
        written="".join(editing.sentences_of(trace, edit)),
        has_control=not (resampling.was_by(document, trace) and document.cuts[edit.cut].rollouts),
    )


def _arms(document: Document, made: WhatIf) -> dict[str, str]:
    """Each series that it draws, and the text that those rollouts follow."""
    control = {made.control_series: document.prefix(made.edit.cut)} if made.has_control else {}
    return {made.series: document.prefix(made.edit.sentence) + made.written} | control


def _run(known: Known, series: str, cut: int) -> list[Rollout]:
    return complete_run(known.texts(cut, series))


def plan(subject: Subject) -> list[Unit]:
    made, trace, known = _asked(subject), subject.trace, subject.known
    cut, wanted = made.edit.cut, subject.request.rollouts or ROLLOUTS
    units = []
    if editing.has_new_text(made.edit) and not is_remote(trace.model) and not known.measured(NAME):
        units.append(Unit(cut, 0, 1, 0, _READING_COST))
        if trace.anchoring:  # The new text's confidence sets the strength.
            return units
    cost = tokens_after(trace, made.edit.sentence)
    drawn = {series: len(_run(known, series, cut)) for series in _arms(subject.document, made)}
    for series, count in drawn.items():
        if count < wanted:
            units.append(
                Unit(cut, count, min(wanted, _FIRST_WAVE) if count == 0 else wanted, 0, cost, series)
            )
    return units or list(_gradings(subject, drawn, cut, cost))


def _gradings(subject: Subject, drawn: dict[str, int], cut: int, cost: int) -> Iterator[Unit]:
    judged = {behaviour.series_of(rubric): rubric for rubric in subject.rubrics.values() if rubric.judge}
    for series, count in drawn.items():
        for question, rubric in judged.items():
            if (graded := len(_run(subject.known, f"{series} {question}", cut))) < count:
                yield Unit(cut, graded, count, 1, cost // 10 + 1, f"{series} {question}", rubric.judge)


def run(tool: Any, subject: Subject, unit: Unit, done: Collection[int]) -> Task:
    """The tool is a judge for a unit that grades, and else the model."""
    made, trace, document = _asked(subject), subject.trace, subject.document
    if unit.series is None:
        return editing.Readings(tool, trace, made.edit)
    series, _, question = unit.series.partition(" ")
    if question:
        rubric = next(one for one in subject.rubrics.values() if behaviour.series_of(one) == question)
        drawn = _run(subject.known, series, unit.cut)
        responses = behaviour.responses_of(document, rubric, _arms(document, made)[series], drawn)
        return behaviour.ask_about(tool, document, rubric, unit, responses, done)
    origin = (
        editing.origin_of(tool, trace, made.edit, subject.known.measurements(NAME).get(0))
        if series == made.series
        else Origin(tool.chat, trace, unit.cut)
    )
    return Draws(
        tool,
        unit,
        done,
        lambda index: origin.attempt(derive_seed(trace.setup.seed, series, index), unit.cost),
    )


def prepare(document: Document, subject: Subject) -> None:
    """It goes last, once it has a rollout."""
    made = _asked(subject).model_copy(deep=True)
    if _run(subject.known, made.series, made.edit.cut):
        document.edits = [*(other for other in document.edits if other.id != made.id), made]
        _measure(document, made, subject.known)


def _measure(document: Document, made: WhatIf, known: Known) -> None:
    cut, arms = made.edit.cut, _arms(document, made)
    runs = {series: _run(known, series, cut) for series in arms}
    stored = document.cuts[cut]
    grader = Grader(document, list(runs.values()), [] if made.has_control else stored.answers)

    def tally(series: str) -> Tally:
        counted = grader.tally(runs[series])
        for name, graded in document.graded.items():
            replies = _run(known, f"{series} {behaviour.series_of(graded.rubric)}", cut)
            grades = behaviour.grades_of(document, graded.rubric, arms[series], runs[series], replies)
            counted.observed[name] = behaviour.observed(grades, runs[series])
        return tallies.with_shares(counted)

    made.edited = tally(made.series)
    if made.has_control:
        made.original = tally(made.control_series)
    else:
        made.original = Tally(
            **stored.model_dump(exclude={"forced", "answers"}), answers=grader.regroup(stored.answers)
        )
    made.change = {
        reward: tallies.change(made.original.value.get(reward), value, made.edited.observed[reward].trials)
        for reward, value in made.edited.value.items()
        if reward in made.original.value
    }
    if read := known.measurements(NAME).get(0):
        made.likelihood, made.original_likelihood = (
            editing.likelihood_of(read, name) for name in ("edited", "original")
        )


METHOD = Method(
    title=None,
    activity="Rolling out from the edit",
    needs="sampling",
    cost=lambda size: ROLLOUTS * size.sampled_each,
    billed=lambda size: 2 * ROLLOUTS * size.sampled_each,
    plan=plan,
    run=run,
    summarise=lambda document, _: bool(document.edits),
    is_default=False,
    prepare=prepare,
)
