"""Health, readiness, metrics, and a log line for each request."""

import logging
import time
from collections.abc import Iterator, Mapping
from typing import get_args

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy import func, select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.store import workers
from app.store.database import Database, clock
from app.store.tables import ACTIVE, JobRow, JobState, UnitRow
from app.web.dependencies import Library, require_key

router = APIRouter(include_in_schema=False)

_log = logging.getLogger(__name__)
_METHODS = ("GET", "POST", "PUT", "DELETE")
_requests = CollectorRegistry()
_seconds = Histogram(
    "anchorscope_request_seconds", "Time to answer.", ["method", "route", "status"], registry=_requests
)


class Timing:
    """Records a route's pattern and not its address: an unlisted trace's id is its secret."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, watch)
        finally:
            if scope["type"] == "http":
                method = scope["method"] if scope["method"] in _METHODS else "other"
                fields = {
                    "method": method,
                    "route": getattr(scope.get("route"), "path", "other"),
                    "status": status,
                }
                _seconds.labels(**fields).observe(seconds := time.perf_counter() - started)
                _log.info("Answered a request", extra=fields | {"seconds": round(seconds, 4)})


@router.get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
def readiness(library: Library) -> JSONResponse:
    """Ready if the database answers. With the broker down, jobs only start some seconds later."""
    with library.read() as session:
        running = len(workers.alive(session))
    broker = library.doorbell and ("ok" if library.doorbell.is_reachable() else "down")
    return JSONResponse({"database": "ok", "broker": broker, "workers": running})


@router.get("/metrics")
def metrics(request: Request, library: Library) -> Response:
    require_key(request)
    return Response(
        generate_latest(_requests) + generate_latest(_Queue(library)), media_type=CONTENT_TYPE_LATEST
    )


class _Queue:
    """Read from the database, so that workers need no port of their own."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        with self._database.read() as session:
            states = dict(session.execute(select(JobRow.state, func.count()).group_by(JobRow.state)).all())
            is_held = UnitRow.leased_until > clock(session)
            units = {
                name: session.scalar(select(func.count()).where(chosen)) or 0
                for name, chosen in (("held", is_held), ("free", ~is_held))
            }
            active = session.scalars(select(JobRow.id).where(JobRow.state.in_(ACTIVE))).all()
            unserved, crew = len(workers.unserved(session, active)), workers.listed(session)
            tokens, rollouts = session.execute(
                select(func.sum(JobRow.tokens_spent), func.sum(JobRow.rollouts_done))
            ).one()
        yield _by("jobs", "Jobs.", "state", {state: states.get(state, 0) for state in get_args(JobState)})
        yield _by("units", "Units still to do.", "state", units)
        rates = {worker.name: worker.tokens_per_second or 0 for worker in crew}
        yield _by("worker_tokens_per_second", "Over the last half minute.", "worker", rates)
        yield GaugeMetricFamily("anchorscope_workers", "Workers that are running.", len(crew))
        yield GaugeMetricFamily(
            "anchorscope_unserved_jobs", "Jobs that no running worker can serve.", unserved
        )
        yield GaugeMetricFamily("anchorscope_job_tokens", "Tokens spent by the library's jobs.", tokens or 0)
        yield GaugeMetricFamily(
            "anchorscope_job_rollouts", "Rollouts drawn by the library's jobs.", rollouts or 0
        )


def _by(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"anchorscope_{name}", meaning, labels=[label])
    for value, amount in values.items():
        family.add_metric([value], amount)
    return family
