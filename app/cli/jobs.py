"""`anchorscope jobs`"""

from pydantic_core import to_json

from anchorscope.formats.table import one_line
from anchorscope.progress import format_progress, format_token_rate
from app.shipped.stocking import open_library
from app.store import jobs, workers
from app.store.access import OPERATOR


def print_queue(limit: int, *, as_json: bool) -> None:
    with open_library().read() as session:
        queue, crew = jobs.recent(session, OPERATOR, limit), workers.listed(session)
    if as_json:
        print(to_json({"jobs": queue, "workers": crew}, indent=2, ensure_ascii=True).decode())
        return
    print("Workers" if crew else "No worker is running.")
    for worker in crew:
        doing = (
            f"{worker.units} units, {format_token_rate(worker.tokens_per_second)}"
            if worker.tokens_per_second
            else f"{worker.units} units"
            if worker.units
            else "idle"
        )
        print("", *map(one_line, (worker.name, worker.device, worker.loaded or "no model", doing)), sep="  ")
    print("Jobs" if queue else "No job has been submitted.")
    for job in queue:
        print("", job.id, job.state.ljust(9), one_line(job.title)[:60], sep="  ")
        if (
            detail := job.error
            or job.unserved
            or (job.is_active and f"{job.activity}. {format_progress(job)}")
        ):
            print(" " * 26, one_line(detail))


def cancel_job(job_id: str) -> None:
    with open_library().write() as session:
        print(jobs.cancel(session, job_id).activity)
