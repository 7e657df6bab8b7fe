"""Commands that put traces into the library, and take them out."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from app.cli.commands.options import (
    AsJson,
)

cli = Typer()


@cli.command("import")
def import_(
    source: Annotated[
        str, Argument(metavar="PATH", help="A folder, ZIP, Parquet or JSON file; or `published` to download.")
    ],
    problems: Annotated[str, Option("--problems", "--problem", help="Only these, such as 330,4682.")] = "",
    as_json: AsJson = False,
) -> None:
    """Import thought-anchors.com data, math-rollouts, or Anchorscope documents."""
    from app.cli.importing import import_traces

    import_traces(source, problems, as_json=as_json)


@cli.command()
def examples() -> None:
    """Add the example traces and their tour, which a new library starts with, to this one."""
    from app.cli.importing import restore_examples

    restore_examples()


@cli.command("list")
def list_traces(
    studies: Annotated[bool, Option("--studies", help="List its studies instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the library's traces, newest first."""
    from app.cli.listing import print_studies, print_traces

    (print_studies if studies else print_traces)(as_json=as_json)


@cli.command()
def export(
    name: Annotated[
        str, Argument(metavar="ID", help="A trace, a case study, a study, or a permalink's code.")
    ],
    kind: Annotated[
        Literal["json", "csv", "html", "svg", "png", "parquet"] | None,
        Option("--format", help="Default: by --output, or json."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Default: standard output.")] = None,
    revision: Annotated[int | None, Option(help="Or a case study's version. Default: the newest.")] = None,
    rollouts: Annotated[
        bool | None, Option("--rollouts/--no-rollouts", help="Default: only in JSON.")
    ] = None,
    figure: Annotated[
        str | None, Option(help="chart (the default), graph or card; or a study's, by its key.")
    ] = None,
    view: Annotated[str, Option(help="As in the explorer's address: 's=13&view=tree'.")] = "",
) -> None:
    """Write a trace as a document, a table, a figure or a page that works offline."""
    from app.cli.exporting import export_one

    export_one(name, output, kind, revision=revision, rollouts=rollouts, figure=figure, view=view)


@cli.command()
def site(folder: Annotated[Path, Argument(help="An empty folder, or that of an earlier export.")]) -> None:
    """Write the library as a static site. Of a shared library, only what is public."""
    from app.cli.exporting import write_site

    write_site(folder)


@cli.command()
def share(
    visibility: Annotated[Literal["private", "unlisted", "public"], Option(help="Who sees them.")],
    ids: Annotated[
        list[str] | None, Argument(metavar="ID...", help="Traces, case studies or studies.")
    ] = None,
    unowned: Annotated[
        bool, Option("--all", help="Every trace made with no key, and never yet given one.")
    ] = False,
) -> None:
    """Choose who sees a trace, a case study or a study, on a shared server and in the static site."""
    from app.cli.sharing import set_visibility

    set_visibility(ids or [], visibility, unowned=unowned)


@cli.command()
def delete(
    name: Annotated[str, Argument(metavar="ID", help="A trace, a case study or a study.")],
    force: Annotated[bool, Option("--force", help="Even if something cites it.")] = False,
) -> None:
    """Delete a trace with all its revisions, a case study with its versions, or a study's report."""
    from app.cli.sharing import delete_one

    delete_one(name, force=force)
