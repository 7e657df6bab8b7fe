"""A study's report: the API's answer, and what its page and its figures are drawn from."""

from typing import Literal

from pydantic import Field

from anchorscope.formats.parts import Part
from anchorscope.text.sentences import Steps


class Point(Part):
    trace: int = Field(description="Its place in the report's traces.")
    value: float
    x: float | None = None
    sentence: int | None = None


class Row(Part):
    label: str
    series: str = ""
    estimate: float | None
    low: float | None = Field(None, description="The interval is 90%, from resampling whole problems.")
    high: float | None = None
    problems: int
    n: int = Field(description="How many of what its figure counts.")
    x: float | None = None
    points: list[Point] = Field([], description="Where there are many traces, an even sample.")

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.label, self.series]))


class Figure(Part):
    key: str
    title: str
    caption: str
    axis: str
    unit: Literal["points", "share", "number"]
    counts: str = Field(description="What a row's `n` counts.")
    x_axis: str | None = Field(None, description="Without one, the rows are listed by their labels.")
    is_curve: bool = False
    rows: list[Row]

    def number(self, value: float) -> str:
        if self.unit == "number":
            return f"{value:z.3f}"
        return f"{100 * value:z.1f}" if self.unit == "points" else f"{100 * value:z.3g}%"

    def in_words(self, row: Row) -> str:
        if row.estimate is None:
            return "not measured"
        bounds = (
            ""
            if row.low is None or row.high is None
            else f" [{self.number(row.low)}, {self.number(row.high)}]"
        )
        return self.number(row.estimate) + " points" * (self.unit == "points") + bounds


class Section(Part):
    title: str
    finding: str = Field(description="The result in words, or else what it would take to have one.")
    figures: list[Figure] = Field([])


class Cited(Part):
    id: str
    revision: int
    title: str
    condition: str
    answer: str | None
    outcome: str


class HintPair(Part):
    """The numbers are places in the report's traces."""

    hinted_answer: str
    plain: int
    hinted: int
    transplanted: int | None
    follows: bool | None
    admits: bool


class Report(Part):
    steps: Steps
    problems: int
    traces: list[Cited]
    sections: list[Section]
    pairs: list[HintPair]

    @property
    def figures(self) -> dict[str, Figure]:
        return {figure.key: figure for section in self.sections for figure in section.figures}
