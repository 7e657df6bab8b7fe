"""Consequential steps, and whether a reader of the text alone can tell which they are."""

from collections.abc import Iterator

import numpy as np

from anchorscope.formats.report import Figure, Point, Row, Section
from anchorscope.stats import ranking, ridge
from anchorscope.stats.curve import Floats
from anchorscope.studies.digest import Digest
from anchorscope.studies.labelled import GUESSERS, STEP_COLUMNS, VERDICTS
from anchorscope.studies.sample import TENTHS, Sample, Table, evenly, measured, rounded, row_of
from anchorscope.text.sentences import Steps

TOP_PERCENTS = (1, 5)
_NEEDS_EVEN = "one number of rollouts at every cut. Adaptive sampling would bias the labels"
_CEILINGS = (
    "A ceiling is what half of the rollouts score, against labels from the other half (conservative) "
    "or from all (optimistic)."
)


def has_consequential_step(digest: Digest, steps: Steps) -> bool | None:
    labels = digest.arrays[steps][STEP_COLUMNS.index("label")]
    return None if np.isnan(labels).all() else bool((labels == 1).any())


def _by_outcome(sample: Sample) -> dict[str, Sample]:
    return sample.grouped(lambda digest: digest.outcome if digest.outcome.endswith("correct") else "other")


def consequential_steps(sample: Sample, steps: Steps) -> Section:
    even, title = sample.where(lambda digest: digest.is_even), "Consequential steps"
    table = Table(even, steps, STEP_COLUMNS)
    labels, verdicts = table["label"], table["verdict"]
    if np.isnan(labels).all():
        return Section(title=title, finding=f"This needs {_NEEDS_EVEN}.")
    responses = []
    for outcome, part in _by_outcome(even).items():
        found = [has_consequential_step(digest, steps) for digest in part]
        anchored = [
            None
            if one is None
            else VERDICTS.index("anchor") in digest.arrays[steps][STEP_COLUMNS.index("verdict")]
            for digest, one in zip(part, found, strict=True)
        ]
        responses += [
            part.mean("a consequential step", found, "share", outcome),
            part.mean("an anchor", anchored, "share", outcome),
        ]
    figures = [
        Figure(
            key="consequential-responses",
            title="Responses with a step that matters",
            caption="A step is consequential at a change point of over 10 points, by the paper's rule. "
            "An anchor is by our own verdict.",
            axis="Responses",
            unit="share",
            counts="traces",
            rows=measured(responses),
        ),
        Figure(
            key="consequential-by-verdict",
            title="The paper's rule beside our verdicts",
            caption=f"Of the {steps} with each verdict, the share that is consequential.",
            axis="Consequential",
            unit="share",
            counts=steps,
            rows=measured(
                table.mean(name, labels, verdicts == at, "share") for at, name in enumerate(VERDICTS)
            ),
        ),
    ]
    is_anchor, left_out = verdicts == VERDICTS.index("anchor"), len(sample) - len(even)
    finding = (
        f"Of {np.isfinite(labels).sum():,} {steps}, {(labels == 1).sum():,} are consequential, "
        f"{is_anchor.sum():,} are anchors, and {(is_anchor & (labels == 1)).sum():,} are both."
    )
    return Section(
        title=title,
        finding=finding + f" Traces left out: {left_out:,}. This needs {_NEEDS_EVEN}." * bool(left_out),
        figures=figures,
    )


def readers(sample: Sample, steps: Steps) -> Iterator[Section]:
    """Traces are scored together where they had the same readers, so that each row ranks the same steps."""

    def read_by(digest: Digest) -> str:
        names = " and ".join(
            f"the {kind} {name.rpartition('/')[2]}" for kind, name in sorted(digest.guessers.items())
        )
        where = ", on another problem set" if digest.is_other_set else ", on problems held out"
        return names + where * ("critic" in digest.guessers)

    labelled = sample.where(lambda digest: has_consequential_step(digest, steps) is not None)
    groups = labelled.grouped(read_by)
    rates = _rates_by_position(labelled, steps)
    ordered = sorted(
        (name for name in groups if name or len(groups) == 1), key=lambda name: "another" in name
    )
    for number, name in enumerate(ordered, 1):
        figures = _scored(groups[name], steps, rates, f"-{number}" * (number > 1))
        said = [
            f"On {row.series} responses, the {row.label}'s PR-AUC is {figures[0].in_words(row)}, "
            f"and chance is {figures[0].number(chance.estimate or 0)}."
            for chance in figures[0].rows
            for row in figures[0].rows
            if chance.label == "chance" and row.label in GUESSERS and row.series == chance.series
        ]
        lacking = "Add the method judge or critic, to set a reader against these baselines."
        yield Section(
            title=f"Can importance be read from the text{name and f' by {name}'}?",
            finding=" ".join(said)
            or (lacking if figures[0].rows else "No step is consequential, so there is none to find."),
            figures=figures,
        )


def _rates_by_position(sample: Sample, steps: Steps) -> dict[str, Floats]:
    """For each problem, how often a step is consequential in each tenth of the traces of other folds."""
    table, folds = Table(sample, steps, STEP_COLUMNS), ridge.folds_of(digest.problem for digest in sample)
    of_step = np.array([folds[digest.problem] for digest in sample], int)[table.traces]
    cells = of_step * TENTHS + table.tenths
    known = ~np.isnan(table["label"])
    hits, counts = (
        np.bincount(cells[known], weights, ridge.FOLDS * TENTHS).reshape(ridge.FOLDS, -1)
        for weights in (table["label"][known], None)
    )
    rates = (hits.sum(0) - hits) / (counts.sum(0) - counts).clip(min=1)
    # Relative to their mean, or a fold with many positives would get the lowest scores.
    rates /= rates.mean(1, keepdims=True).clip(min=1e-12)
    return {problem: rates[fold] for problem, fold in folds.items()}


def _scored(sample: Sample, steps: Steps, rates: dict[str, Floats], suffix: str) -> list[Figure]:
    areas, precisions = list[Row](), {percent: list[Row]() for percent in TOP_PERCENTS}
    for outcome, part in _by_outcome(sample).items():
        table = Table(part, steps, STEP_COLUMNS)
        labels, tenths = table["label"], table.tenths
        scorers = {
            "chance": (np.zeros(len(labels)), labels),
            "position": (np.array([rates[digest.problem] for digest in part])[table.traces, tenths], labels),
            "answer entropy": (table["entropy"], labels),
            **{name: (table[name], labels) for name in GUESSERS if name in part.digests[0].guessers},
            "ceiling, conservative": (table["half_score"], table["half_label"]),
            "ceiling, optimistic": (table["half_score"], labels),
        }
        for name, (guesses, truth) in scorers.items():
            if not (truth == 1).any():
                continue
            scores, known = np.nan_to_num(guesses, nan=-1), ~np.isnan(truth)  # No guess ranks last.
            areas.append(_area(table, name, outcome, scores, truth))
            for percent, rows in precisions.items():
                top = np.zeros(len(truth))
                top[known] = ranking.top_share(scores[known], percent / 100)
                rows.append(table.mean(name, truth, top, "share", outcome))
    area = Figure(
        key=f"pr-auc{suffix}",
        title="PR-AUC",
        caption=f"How well the size of each score ranks the consequential {steps} first. {_CEILINGS}",
        axis="Average precision",
        unit="number",
        counts=steps,
        rows=areas,
    )
    return [
        area,
        *(
            Figure(
                key=f"precision-at-{percent}{suffix}",
                title=f"Precision at {percent}%",
                caption=f"Of the {percent}% of {steps} with the highest scores, the share that is "
                "consequential.",
                axis="Consequential",
                unit="share",
                counts=steps,
                rows=rows,
            )
            for percent, rows in precisions.items()
        ),
    ]


def _area(table: Table, name: str, outcome: str, scores: Floats, labels: Floats) -> Row:
    known, sample = ~np.isnan(labels), table.sample
    values = ranking.resampled_pr_auc(scores[known], labels[known], sample.problems[table.traces[known]])
    row = row_of(name, values, sample.problem_count, int(known.sum()), outcome)
    for trace in evenly(np.unique(table.traces[labels == 1])):
        own, own_scores, own_labels = known[table.of(trace)], scores[table.of(trace)], labels[table.of(trace)]
        row.points.append(
            Point(
                trace=sample.places[trace],
                value=rounded(ranking.pr_auc(own_scores[own], own_labels[own])),
                sentence=table.sentence_with_most(trace, np.where(own_labels == 1, own_scores, -np.inf)),
            )
        )
    return row
