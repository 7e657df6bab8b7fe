"""Whether near links go with problems that the model solves, and far ones with problems that it does not."""

import numpy as np

from anchorscope.formats.report import Figure, Row, Section
from anchorscope.stats import bootstrap, ridge
from anchorscope.stats.curve import Floats
from anchorscope.stats.missing import correlation, nan_mean, ratio
from anchorscope.studies.sample import Sample, rounded, row_of

FEWEST_PROBLEMS = 10
_FEWEST_DOMAINS = 4
_MOST_DOMAINS = 100
_RANGES = {"near": ("1 or 2", slice(0, 2)), "far": ("5 or more", slice(3, None))}  # Of `DISTANCES`.


def reach_and_difficulty(sample: Sample) -> Section:
    linked = sample.where(lambda digest: "reach" in digest.arrays)
    graded, title = linked.where(lambda digest: digest.accuracy is not None), "Reach, accuracy and difficulty"
    if not linked:
        return Section(title=title, finding="This needs the method suppression.")
    correlations = Figure(
        key="reach-and-accuracy",
        title="Reach against accuracy",
        caption="How the mean suppression link at a distance goes with the share of correct rollouts "
        "from the start.",
        axis="Pearson's r",
        unit="number",
        counts="domains or problems",
        rows=[row for name in _RANGES for row in _correlations(graded, name)] if graded else [],
    )
    prediction = _prediction(linked)
    said = [
        f"{row.label.capitalize()}, {row.series}: r = {correlations.in_words(row)}."
        for row in correlations.rows
    ]
    said.append(
        f"On problems held out, links explain {prediction.in_words(prediction.rows[0])} of the "
        "variance in difficulty."
        if prediction.rows
        else f"Predicting difficulty needs {FEWEST_PROBLEMS} problems that differ in it, or in accuracy."
    )
    scatters = [_by_domain(graded, name) for name in _RANGES] if graded else []
    return Section(title=title, finding=" ".join(said), figures=[*scatters, correlations, prediction])


def _pairs(sample: Sample, name: str) -> Floats:
    """[traces, 2]: the mean link in a range, and accuracy. Both are NaN where the trace is too short."""
    reach = nan_mean(np.array([digest.arrays["reach"] for digest in sample])[:, _RANGES[name][1]], 1)
    return np.column_stack([reach, np.array([digest.accuracy for digest in sample], float) + 0 * reach])


def _by_domain(sample: Sample, name: str) -> Figure:
    domains = sample.grouped(lambda digest: digest.domain or "no domain")
    rows = []
    for domain, part in sorted(domains.items(), key=lambda named: -len(named[1]))[:_MOST_DOMAINS]:
        reach, accuracy = _pairs(part, name).T
        if (row := part.mean(domain, accuracy)).n:
            of_trace = dict(zip(part.places, reach, strict=True))
            row.x, row.points = rounded(float(nan_mean(reach, 0))), row.points[:: 1 + len(domains) // 8]
            for point in row.points:
                point.x = rounded(of_trace[point.trace])
            rows.append(row)
    return Figure(
        key=f"{name}-reach-by-domain",
        title=f"{name.capitalize()} reach and accuracy, by domain",
        caption="Each large mark is a domain. Its reach is the mean link over a distance of "
        f"{_RANGES[name][0]} sentences.",
        axis="Accuracy",
        unit="share",
        counts="traces",
        x_axis=f"Mean {name} link, in log KL",
        rows=rows,
    )


def _correlations(sample: Sample, name: str) -> list[Row]:
    pairs = sample.by_problem(_pairs(sample, name))
    domains = np.empty(len(pairs), object)
    domains[sample.problems] = [digest.domain or "" for digest in sample]
    pairs, domains = pairs[known := ~np.isnan(pairs[:, 0])], domains[known]
    if len(pairs) < _FEWEST_DOMAINS:
        return []
    drawn, label = bootstrap.resamples(len(pairs)), f"{name} links"
    rows = [
        row_of(
            label,
            correlation(pairs[:, 0], pairs[:, 1], drawn),
            len(pairs),
            len(pairs),
            "across problems",
        )
    ]
    if _FEWEST_DOMAINS <= len(named := sorted({*domains} - {""})) <= _MOST_DOMAINS:
        members = 1.0 * (domains[:, None] == np.array(named, object))
        reach, accuracy = (ratio((drawn * column) @ members, drawn @ members) for column in pairs.T)
        rows.append(row_of(label, correlation(reach, accuracy), len(pairs), len(named), "across domains"))
    return [row for row in rows if row.estimate is not None]


def _prediction(linked: Sample) -> Figure:
    has_levels = len({digest.difficulty for digest in linked} - {None}) > 1
    sample = linked.where(lambda digest: (digest.difficulty if has_levels else digest.accuracy) is not None)
    truth = sample.by_problem([digest.difficulty if has_levels else digest.accuracy for digest in sample])
    rows = []
    if len(truth) >= FEWEST_PROBLEMS and truth.std() > 1e-9:
        drawn = bootstrap.resamples(len(truth))
        by_mean = (truth - _held_out(np.zeros((len(truth), 1)), truth)) ** 2
        features = {
            "links": sample.by_problem([digest.arrays["reach"] for digest in sample]),
            "length alone": sample.by_problem([[np.log(digest.sentences)] for digest in sample]),
        }
        for label, columns in features.items():
            errors = (truth - _held_out(columns, truth)) ** 2
            row = row_of(label, 1 - ratio(drawn @ errors, drawn @ by_mean), len(truth), len(truth))
            rows.append(row)
    return Figure(
        key="difficulty",
        title="Predicting difficulty",
        caption="Ridge regression from the reach at each distance to "
        f"{'the stated difficulty' if has_levels else 'accuracy'}, "
        "on problems held out. Guessing the mean gives 0.",
        axis="Variance explained",
        unit="share",
        counts="problems",
        rows=rows,
    )


def _held_out(features: Floats, truth: Floats) -> Floats:
    """A distance that a trace is too short for gets the mean, so that it does not give the length away."""
    centred = np.nan_to_num(features - nan_mean(features, 0))
    scaled, folds = centred / centred.std(0).clip(min=1e-9), np.arange(len(truth)) % ridge.FOLDS
    moments = np.array([ridge.moments_of(scaled[folds == f], truth[folds == f]) for f in range(ridge.FOLDS)])
    predictions = np.array([ridge.fit(moments, fold).predict(scaled) for fold in range(ridge.FOLDS)])
    return predictions[folds, np.arange(len(truth))]
