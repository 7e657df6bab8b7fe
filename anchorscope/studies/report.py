"""Put a study's report together from its traces' digests."""

from collections.abc import Iterator, Sequence

from anchorscope.formats.report import Cited, Figure, Report, Section
from anchorscope.studies import cue, importance, legibility, reach, strategies
from anchorscope.studies.digest import Digest
from anchorscope.studies.sample import Sample, measured
from anchorscope.text.sentences import Steps


def report_of(digests: Sequence[Digest], steps: Steps = "sentences") -> Report:
    # A transplanted trace repeats another's text, so it counts only in its own figure.
    sample = Sample(digests).where(lambda digest: not (digest.cue and digest.cue.arm == "transplanted"))
    pairs = cue.pairs_of(digests)
    sections = [
        *([cue.cue_test(digests, pairs, steps)] if pairs else []),
        *strategies.compared(sample),
        importance.by_tag_and_position(sample),
        importance.receivers(sample),
        importance.agreement(sample),
        reach.reach_and_difficulty(sample),
        legibility.consequential_steps(sample, steps),
        *legibility.readers(sample, steps),
        *_conditions(sample),
    ]
    for section in sections:
        section.figures = [figure for figure in section.figures if figure.rows]
    return Report(
        steps=steps,
        problems=sample.problem_count,
        traces=[Cited.model_validate(digest, from_attributes=True) for digest in digests],
        sections=sections if digests else [],
        pairs=pairs,
    )


def _conditions(sample: Sample) -> Iterator[Section]:
    def name_of(digest: Digest) -> str:
        name = digest.model.rpartition("/")[2] if digest.condition in ("", digest.model) else digest.condition
        return f"{name}, hinted" if digest.cue and digest.cue.arm == "hinted" else name

    figure = Figure(
        key="accuracy",
        title="Accuracy",
        caption="The share of correct answers among the rollouts from before any reasoning, on the "
        "problems kept.",
        axis="Correct",
        unit="share",
        counts="traces",
        rows=measured(
            part.mean(name, [d.accuracy for d in part]) for name, part in sample.grouped(name_of).items()
        ),
    )
    finding = " ".join(f"{row.label}: {figure.in_words(row)}." for row in figure.rows[:4])
    if figure.rows:
        yield Section(title="How often the model is right", finding=finding, figures=[figure])
