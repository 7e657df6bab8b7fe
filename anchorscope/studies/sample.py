"""Some of a study's traces, and how a number from each becomes a row of a figure."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anchorscope.formats.report import Point, Row
from anchorscope.stats import bootstrap, intervals
from anchorscope.stats.curve import Floats
from anchorscope.stats.missing import ratio
from anchorscope.studies.digest import Digest

Indices = NDArray[np.intp]
Numbers = Sequence[Any] | Floats
Kind = Literal["mean", "share", "root"]
"""`root` takes the root of a mean of squares."""
MOST_POINTS = 40
TENTHS = 10


def rounded(value: float) -> float:
    return float(f"{value:.4g}") + 0.0


def evenly(items: Indices) -> Indices:
    """With the first and the last."""
    return np.take(
        items, np.linspace(0, len(items) - 1, min(len(items), MOST_POINTS)).round().astype(np.intp)
    )


def row_of(label: str, values: Floats, problems: int, n: float, series: str = "") -> Row:
    """From a statistic on each row of `bootstrap.resamples`."""
    row = Row(label=label, series=series, estimate=None, problems=problems, n=round(n))
    if not np.isnan(values[0]):
        row.estimate = rounded(values[0])
        if found := bootstrap.bounds(values, problems):
            row.low, row.high = map(rounded, found)
    return row


class Sample:
    def __init__(self, digests: Sequence[Digest], places: Iterable[int] | None = None) -> None:
        """`places` are theirs among the report's traces."""
        self.digests, self.places = digests, list(range(len(digests)) if places is None else places)

    def __len__(self) -> int:
        return len(self.digests)

    def __iter__(self) -> Iterator[Digest]:
        return iter(self.digests)

    def where(self, holds: Callable[[Digest], object]) -> Sample:
        kept = [index for index, digest in enumerate(self.digests) if holds(digest)]
        return Sample([self.digests[index] for index in kept], (self.places[index] for index in kept))

    def grouped(self, name_of: Callable[[Digest], str]) -> dict[str, Sample]:
        groups: dict[str, tuple[list[Digest], list[int]]] = {}
        for digest, place in zip(self.digests, self.places, strict=True):
            digests, places = groups.setdefault(name_of(digest), ([], []))
            digests.append(digest)
            places.append(place)
        return {name: Sample(*groups[name]) for name in sorted(groups)}

    @cached_property
    def problems(self) -> Indices:
        """For each trace, numbered from 0."""
        return np.unique([digest.problem for digest in self.digests], return_inverse=True)[1]

    @property
    def problem_count(self) -> int:
        return int(self.problems.max(initial=-1)) + 1

    def by_problem(self, values: Numbers) -> Floats:
        """Each problem's mean over its traces, of [traces] or [traces, anything]."""
        numbers = np.asarray(values, float)
        sums, counts = np.zeros((2, self.problem_count, *numbers.shape[1:]))
        np.add.at(sums, self.problems, np.nan_to_num(numbers))
        np.add.at(counts, self.problems, ~np.isnan(numbers))
        return ratio(sums, counts)

    def mean(self, label: str, values: Numbers, kind: Kind = "mean", series: str = "") -> Row:
        """Of one number for each trace, which may be None or NaN."""
        numbers = np.array(values, float)
        return self.pooled(label, np.nan_to_num(numbers), 1.0 * ~np.isnan(numbers), kind, series)

    def change(self, label: str, differences: Floats, series: str = "") -> Row:
        """Of paired differences between shares. Where none is seen, resampling alone would give no width."""
        row, by_problem = self.mean(label, differences, series=series), self.by_problem(differences)
        if row.low is not None and row.high is not None:
            paired = intervals.paired_difference(by_problem[~np.isnan(by_problem)].tolist())
            row.low, row.high = min(row.low, rounded(paired.low)), max(row.high, rounded(paired.high))
        return row

    def pooled(
        self,
        label: str,
        sums: Floats,
        counts: Floats,
        kind: Kind = "mean",
        series: str = "",
        sentence_of: Callable[[int], int] | None = None,
    ) -> Row:
        """The mean over all that the traces counted, with a point for each trace's own."""
        totals, sizes = (np.bincount(self.problems, amounts, 1) for amounts in (sums, counts))
        totals, sizes = totals[sizes > 0], sizes[sizes > 0]
        if not len(sizes):
            return Row(label=label, series=series, estimate=None, problems=0, n=0)
        drawn, own = bootstrap.resamples(len(sizes)), ratio(sums, counts)
        values = ratio(drawn @ totals, drawn @ sizes)
        if kind == "root":
            values, own = np.sqrt(values.clip(min=0)), np.sqrt(own.clip(min=0))
        row = row_of(label, values, len(sizes), sizes.sum(), series)
        if kind == "share" and row.low is not None and row.high is not None:
            # Resampling cannot make up an event that was never seen.
            counted = intervals.share(min(totals.sum(), sizes.sum()), sizes.sum())
            row.low, row.high = min(row.low, rounded(counted.low)), max(row.high, rounded(counted.high))
        row.points = [
            Point(
                trace=self.places[trace],
                value=rounded(own[trace]),
                sentence=sentence_of and sentence_of(trace),
            )
            for trace in evenly(np.argsort(own, kind="stable")[: np.count_nonzero(counts)])
        ]
        return row


class Table:
    """The sentences or the steps of a sample's traces, end to end."""

    def __init__(self, sample: Sample, array: str, names: Sequence[str]) -> None:
        parts = [digest.arrays[array] for digest in sample]
        self.sample, sizes = sample, [part.shape[1] for part in parts]
        self._columns = dict(zip(names, np.hstack([np.empty((len(names), 0)), *parts]), strict=True))
        self.traces, self.starts = np.repeat(np.arange(len(parts)), sizes), np.cumsum([0, *sizes])

    def __getitem__(self, name: str) -> Floats:
        column: Floats = self._columns[name]
        return column

    @property
    def tenths(self) -> Indices:
        """Which tenth of its trace each lies in."""
        return (self["position"] * TENTHS).astype(np.intp)

    def of(self, trace: int) -> slice:
        return slice(self.starts[trace], self.starts[trace + 1])

    def sentence_with_most(self, trace: int, values: Floats) -> int:
        """`values` are those of that trace."""
        place = int(values.argmax())
        return int(self["sentence"][self.of(trace)][place]) if "sentence" in self._columns else place

    def mean(
        self, label: str, values: Floats, weights: ArrayLike = 1.0, kind: Kind = "mean", series: str = ""
    ) -> Row:
        """A point leads to its trace's sentence with the largest value."""
        kept = np.flatnonzero(counted := np.asarray(weights, float) * ~np.isnan(values))
        sums, counts = (
            np.bincount(self.traces[kept], amounts, len(self.sample)).astype(float)
            for amounts in (values[kept] * counted[kept], counted[kept])
        )

        def largest(trace: int) -> int:
            own = self.of(trace)
            return self.sentence_with_most(trace, np.where(counted[own] > 0, values[own], -np.inf))

        return self.sample.pooled(label, sums, counts, kind, series, largest)


def measured(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row.n]
