"""One module per analysis, and the registry that names them."""

from collections.abc import Sequence

from anchorscope import __version__
from anchorscope.engine.embedder import EMBEDDING_MODEL
from anchorscope.engine.protocols import Model
from anchorscope.errors import InputError
from anchorscope.formats.document import Document, provenance_of
from anchorscope.formats.finding import findings
from anchorscope.formats.parts import Provenance
from anchorscope.methods import (
    attention,
    behaviour,
    critic,
    forced,
    judge,
    labels,
    links,
    resampling,
    resilience,
    suppression,
    tags,
    what_if,
)
from anchorscope.methods.steps import Method, Subject, Unit
from anchorscope.request import Request

METHODS: dict[str, Method] = {
    "resampling": resampling.METHOD,
    "forced": forced.METHOD,
    "attention": attention.METHOD,
    "suppression": suppression.METHOD,
    "links": links.METHOD,
    "tags": tags.METHOD,
    "behaviour": behaviour.METHOD,
    "labels": labels.METHOD,
    "judge": judge.METHOD,
    "critic": critic.METHOD,
    "resilience": resilience.METHOD,
    "edit": what_if.METHOD,
}


def needed(request: Request, *, is_addition: bool = False) -> list[str]:
    """Those that were asked for, or else the defaults. A new trace also needs those that they rest on."""
    if is_addition:
        return list(request.methods or ())
    names = {*(request.methods or (name for name, method in METHODS.items() if method.is_default))}
    if request.behaviour:
        names.add("behaviour")
    if "resilience" in names and request.sentence is None:
        names.add("resampling")
    if not request.seeks_answers:
        names.discard("forced")
    read = {METHODS[name].after for name in names}
    return [name for name in METHODS if name in names or name in read]


def chosen(request: Request, model: Model, *, is_addition: bool = False) -> list[str]:
    """Those that are needed and that the model allows. Asking for one that it cannot run is refused."""
    refused = [name for name, method in METHODS.items() if method.needs == "attention" and model.why_opaque]
    if unmet := [name for name in request.methods or () if name in refused]:
        raise InputError(
            f"{' and '.join(unmet).capitalize()} cannot be measured on {model.name}: {model.why_opaque}. "
            "Choose other methods, or another model."
        )
    samples = not is_addition or any(METHODS[name].needs == "sampling" for name in request.methods or ())
    if request.steering and model.why_opaque and samples:
        raise InputError(
            f"{model.name} cannot be steered: {model.why_opaque}. "
            "Choose the strategy self-anchor-prompt, or another model."
        )
    if not is_addition and not request.behaviour and "behaviour" in (request.methods or ()):
        raise InputError(behaviour.NO_RUBRIC)
    return [name for name in needed(request, is_addition=is_addition) if name not in refused]


def plan(subject: Subject, names: Sequence[str]) -> list[tuple[str, Unit]]:
    """The next units of these methods, in the order to run them."""
    live = [name for name in METHODS if name in names and not {name, METHODS[name].after} & {*subject.failed}]
    # A judge's grades steer the next round, so they come before it.
    is_steered = subject.is_adaptive and {"resampling", "behaviour"} <= {*live}
    if is_steered and subject.known.rollouts("resampling") and (grading := behaviour.plan(subject)):
        return [("behaviour", unit) for unit in grading]
    planned: dict[str | None, list[Unit]] = {}
    for name, method in METHODS.items():
        # The next round of adaptive sampling waits for every unit of this one, so slow passes come last.
        is_early = any(map(planned.get, (method.after, *method.waits_for))) or (
            planned.get("resampling") and subject.is_adaptive and method.needs == "attention"
        )
        if name in live and not is_early:
            planned[name] = method.plan(subject)
    units = [(name, unit) for name, of_method in planned.items() if name for unit in of_method]
    return sorted(units, key=lambda named: named[1].rank)


def summarise(document: Document, subject: Subject, name: str) -> None:
    """Add what one method has found so far to `document`, with how it was made."""
    method = METHODS[name]
    method.prepare(document, subject)
    if method.summarise(document, subject.known):
        document.failures.pop(name, None)
        made = document.provenance[name] = _provenance(subject, name)
        made.score = made.score or method.score
    document.finding = findings(document)


def _provenance(subject: Subject, name: str) -> Provenance:
    if own := METHODS[name].provenance:
        return own(subject)
    if METHODS[name].needs == "no model":
        return Provenance(model=EMBEDDING_MODEL, version=__version__)
    if METHODS[name].needs != "judge":
        return provenance_of(subject.trace)
    return Provenance(
        model=", ".join(dict.fromkeys(subject.judges_for([name]))) or "a pattern", version=__version__
    )


def counted(document: Document) -> dict[str, dict[int, int]]:
    """For each series of rollouts, how many at each cut the document rests on."""
    resampled = {place: cut.rollouts for place, cut in enumerate(document.cuts)}
    counts = {
        "resampling": resampled,
        "forced": {place: cut.forced.rollouts for place, cut in enumerate(document.cuts) if cut.forced},
        "resilience": {
            place: sum(s.resilience.counts) for place, s in enumerate(document.sentences) if s.resilience
        },
        **dict.fromkeys(judged := behaviour.judged_series(document), resampled),
    }
    for made in document.edits:
        for series, tally in ((made.series, made.edited), (made.control_series, made.original)):
            for name in (series, *(f"{series} {question}" for question in judged)):
                counts[name] = {made.edit.cut: tally.rollouts}
    return counts
