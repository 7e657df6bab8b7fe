"""A report as text, a figure's table, and the sentences of many traces as Parquet."""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import fill

from anchorscope.formats.exporters.rows import Cell, as_csv
from anchorscope.formats.report import Figure, Report
from anchorscope.formats.table import one_line


def as_text(report: Report, width: int = 110) -> str:
    lines = [f"Traces: {len(report.traces):,}. Problems: {report.problems:,}. Intervals are 90%."]
    for section in report.sections:
        lines += ["", one_line(section.title).upper(), fill(one_line(section.finding), width)]
        for figure in section.figures:
            names = [one_line(row.name) for row in figure.rows]
            lines += ["", f"  {one_line(figure.title)} ({figure.key})"]
            lines += [
                f"    {name:<{max(map(len, names))}}  {figure.in_words(row):<30} n = {row.n:,} "
                f"{figure.counts}"
                for name, row in zip(names, figure.rows, strict=True)
            ]
    return "\n".join(lines)


def figure_table(figure: Figure) -> bytes:
    """Shares and changes are fractions, as in a trace's table."""
    return as_csv([row.model_dump(exclude={"points"}) for row in figure.rows])


def as_parquet(traces: Iterable[Sequence[Mapping[str, Cell]]]) -> bytes:
    """From the rows of each trace. A column that a trace lacks is null there."""
    import pyarrow as pa
    from pyarrow.parquet import write_table

    tables, sink = [pa.Table.from_pylist(rows) for rows in traces], pa.BufferOutputStream()
    write_table(
        pa.concat_tables(tables or [pa.table({})], promote_options="permissive"), sink, compression="zstd"
    )
    return bytes(sink.getvalue())
