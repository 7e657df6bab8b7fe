"""Commands for whoever runs a server."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from app.cli.commands.options import (
    AsJson,
)

cli = Typer()
job_commands = Typer()
key_commands = Typer(help="Make, list and revoke the keys of a shared server.", no_args_is_help=True)
cli.add_typer(job_commands, name="jobs")
cli.add_typer(key_commands, name="keys")

JobId = Annotated[str, Argument(metavar="JOB")]


@cli.command()
def serve(
    host: Annotated[str | None, Option(help="The address to listen on. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="Default: 8000.")] = None,
) -> None:
    """Serve the site and its API, and run the jobs that they queue."""
    from app.cli.serving import serve_site

    serve_site(host, port)


@cli.command()
def worker(
    model: Annotated[
        list[str] | None, Option(help="Serve only this; repeat for more. The first stays loaded.")
    ] = None,
    methods: Annotated[str, Option(help="Serve only these, between commas.")] = "",
    gpus: Annotated[str | None, Option(help="Such as 0,1; '' for the CPU. Default: all.")] = None,
    check: Annotated[
        bool, Option("--check", help="Only say whether a worker of this machine is alive.")
    ] = False,
) -> None:
    """Run the library's jobs, in one process for each GPU."""
    from app.cli.arguments import model_name
    from app.cli.working import check_workers, run_workers

    if check:
        return check_workers()
    cards = None if gpus is None else gpus.replace(",", " ").split()
    return run_workers([model_name(name) for name in model or ()], methods.replace(",", " ").split(), cards)


@cli.command()
def migrate() -> None:
    """Bring the library's tables up to date. Every other command does so too."""
    from app.cli.moving import migrate

    migrate()


@cli.command()
def copy(
    target: Annotated[
        str | None, Option("--to", help="An empty database's URL, or a new SQLite file.")
    ] = None,
    source: Annotated[
        str | None, Option("--from", help="A URL or an SQLite file. Default: this library.")
    ] = None,
) -> None:
    """Copy a whole library, with its permalinks, keys and jobs, between SQLite and Postgres."""
    from app.cli.moving import copy

    copy(source, target)


@job_commands.callback(invoke_without_command=True)
def jobs(context: Context, as_json: AsJson = False) -> None:
    """Show the queue and the workers; cancel or retry a job."""
    if context.invoked_subcommand is None:
        list_jobs(as_json=as_json)


@job_commands.command("list")
def list_jobs(limit: Annotated[int, Option(min=1, max=10**6)] = 20, as_json: AsJson = False) -> None:
    """The workers, then the active jobs, then the newest."""
    from app.cli.jobs import print_queue

    print_queue(limit, as_json=as_json)


@job_commands.command("cancel")
def cancel_job(job_id: JobId) -> None:
    """Stop a job. What it finished becomes a revision."""
    from app.cli.jobs import cancel_job

    cancel_job(job_id)


@job_commands.command("retry")
def retry_job(job_id: JobId) -> None:
    """Go on with a job that failed or was cancelled. With no server or worker running, it runs here."""
    from app.cli.analyzing import retry_job

    retry_job(job_id)


@key_commands.command("create")
def create_key(
    name: Annotated[str, Argument(help="Whose it is. What it makes belongs to this name.")],
    operator: Annotated[bool, Option("--operator", help="It sees and changes everything.")] = False,
    jobs: Annotated[
        int | None, Option(min=0, max=10**6, help="Queued or running at once. Default: 10.")
    ] = None,
    rollouts: Annotated[
        int | None, Option(min=0, max=10**12, help="Queued at once. Default: 200,000.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a new key, once."""
    from app.cli.keys import create_key

    create_key(name, is_operator=operator, jobs=jobs, rollouts=rollouts, as_json=as_json)


@key_commands.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys' ids, names and limits."""
    from app.cli.keys import print_keys

    print_keys(as_json=as_json)


@key_commands.command("revoke")
def revoke_key(name: Annotated[str, Argument(metavar="NAME_OR_ID")]) -> None:
    """End a key at once, in browsers too. What it made is kept."""
    from app.cli.keys import revoke_key

    revoke_key(name)
