"""Which sentences matter, by function and by position; and whether the methods agree on them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from anchorscope.formats.report import Figure, Row, Section
from anchorscope.stats import bootstrap
from anchorscope.stats.heads import RECEIVER_HEADS, receiver_heads
from anchorscope.stats.missing import correlation, nan_mean, ratio
from anchorscope.studies.digest import SENTENCE_COLUMNS, TAGS, Digest
from anchorscope.studies.sample import TENTHS, Kind, Sample, Table, measured, row_of

_FEWEST_TO_SPLIT = 6
_CORRECTED = "The root mean square, less what sampling alone adds, so that sample size does not bias it."
_CHANGES = {
    "counterfactual": (
        "Counterfactual importance",
        "The chance after a sentence, against after a different one.",
    ),
    "advantage": ("Advantage", "The chance after a sentence, against before it."),
    "forced": ("Forced-answer importance", "The change when the model must answer at once."),
}
_TAG_NAMES = [tag.replace("_", " ") for tag in TAGS]


def by_tag_and_position(sample: Sample) -> Section:
    table = Table(sample, "columns", SENTENCE_COLUMNS)

    def by_tag(column: str, kind: Kind) -> list[Row]:
        return measured(
            table.mean(name, table[column], table["tag"] == tag, kind) for tag, name in enumerate(_TAG_NAMES)
        )

    figures = [
        Figure(
            key=f"{column}-by-tag",
            title=f"{name} by function",
            caption=f"{meaning} {_CORRECTED}",
            axis="Typical change, in points",
            unit="points",
            counts="sentences",
            rows=by_tag(column, "root"),
        )
        for column, (name, meaning) in _CHANGES.items()
    ]
    anchors = Figure(
        key="anchors-by-tag",
        title="Anchors by function",
        caption="The share of each function's sentences whose verdict is anchor. More rollouts find more.",
        axis="Sentences that are anchors",
        unit="share",
        counts="sentences",
        rows=by_tag("anchor", "share"),
    )
    tenths = table.tenths
    positions = Figure(
        key="importance-by-position",
        title="Importance by position",
        caption=f"In each tenth of a trace. {_CORRECTED}",
        axis="Typical change, in points",
        unit="points",
        counts="sentences",
        x_axis="Position in the trace, in percent",
        is_curve=True,
        rows=measured(
            table.mean(
                f"{10 * tenth}–{10 * tenth + 10}%", table[column], tenths == tenth, "root", column
            ).model_copy(update={"x": 10.0 * tenth + 5})
            for column in ("counterfactual", "advantage")
            for tenth in range(TENTHS)
        ),
    )
    if not positions.rows:
        finding = "No trace has been resampled yet."
    else:
        finding = _leader(figures[0]) or _leader(figures[1]) or "Add the method tags, to compare functions."
    return Section(title="Which sentences matter", finding=finding, figures=[*figures, anchors, positions])


def _leader(figure: Figure) -> str | None:
    ranked = sorted(figure.rows, key=lambda row: (row.low is None, -(row.estimate or 0)))
    if len(ranked) < 2:
        return None
    first, *others = ranked
    if not first.estimate:
        return f"{figure.title}: none is above what sampling alone gives."
    below = sum(row.high is not None and first.low is not None and row.high < first.low for row in others)
    return (
        f"{figure.title} is highest for {first.label}, at {figure.in_words(first)}. "
        f"Its interval is above {below or 'none'} of the other {len(others)}."
    )


def receivers(sample: Sample) -> Section:
    def model_of(digest: Digest) -> str:
        return f"{digest.heads_of} {digest.shapes['kurtosis']}"

    scores, reliabilities = list[Row](), list[Row]()
    by_model = sample.where(lambda digest: digest.heads_of).grouped(model_of)
    for read in by_model.values():
        model = (read.digests[0].heads_of or "").rpartition("/")[2]
        chosen = [head for _, head in receiver_heads([digest.arrays["kurtosis"][None] for digest in read])]
        by_trace = nan_mean(np.array([digest.arrays["vertical"][:, chosen] for digest in read]), 2)
        series = model if len(by_model) > 1 else ""
        scores += [read.mean(name, by_trace[:, tag], series=series) for tag, name in enumerate(_TAG_NAMES)]
        reliabilities += _split_half(model, read)
    by_tag = Figure(
        key="receivers-by-tag",
        title="Receiver score by function",
        caption=f"The attention that the study's {RECEIVER_HEADS} receiver heads pay each token, from "
        "4 or more sentences on. Each trace counts once.",
        axis="Share of attention",
        unit="share",
        counts="traces",
        rows=measured(scores),
    )
    reliability = Figure(
        key="split-half",
        title="Split-half reliability of the heads",
        caption="Each head's mean kurtosis in half of the problems, against the other half, over "
        "random halves.",
        axis="Pearson's r",
        unit="number",
        counts="traces",
        rows=reliabilities,
    )
    needs = "This needs the method attention, on traces of 8 sentences or more."
    return Section(
        title="Receiver heads",
        finding=_leader(by_tag) or ("Add the method tags, to compare functions." if by_model else needs),
        figures=[by_tag, reliability],
    )


def _split_half(model: str, sample: Sample) -> Iterator[Row]:
    if (size := sample.problem_count) < _FEWEST_TO_SPLIT:
        return
    kurtoses = sample.by_problem([digest.arrays["kurtosis"] for digest in sample])
    known, drawn = ~np.isnan(kurtoses), bootstrap.resamples(size)
    sides = np.random.default_rng(0).permuted(np.tile(np.arange(size) % 2, (len(drawn), 1)), axis=1)

    def agreement(weights: np.ndarray | float) -> np.ndarray:
        halves = (weights * (sides == side) for side in (0, 1))
        return correlation(*(ratio(half @ np.nan_to_num(kurtoses), half @ known) for half in halves))

    # A resample holds fewer distinct problems, which lowers r, so only its spread is used.
    values, estimate = agreement(drawn), nan_mean(agreement(1.0), 0)
    values = (values - nan_mean(values, 0) + estimate).clip(-1, 1)
    values[0] = estimate
    yield row_of(model, values, size, len(sample))


def agreement(sample: Sample) -> Section:
    pairs = Counter(pair for digest in sample for pair in digest.agreement)
    figure = Figure(
        key="agreement",
        title="Agreement between methods",
        caption="Spearman's ρ within each trace: between its sentences' importances, or between its links. "
        "Near links are strong under most methods, which alone makes them agree.",
        axis="Mean ρ",
        unit="number",
        counts="traces",
        rows=[sample.mean(pair, [digest.agreement.get(pair) for digest in sample]) for pair in pairs],
    )
    agreeing = sum((row.low or 0) > 0 for row in figure.rows)
    return Section(
        title="Do the methods agree?",
        finding=f"Pairs of methods that agree beyond chance: {agreeing} of {len(pairs)}."
        if pairs
        else "This needs two methods or more, on traces of 5 sentences or more.",
        figures=[figure],
    )
