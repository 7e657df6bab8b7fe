"""Many workers on one trace, many readers beside them, and a page with many rollouts behind it."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import httpx2
import psycopg

from benchmarks import waiting
from benchmarks.services import Postgres, Redis
from benchmarks.site import COMMAND, Site, serving, variables_for

_SENTENCES = 100
_READERS = 50
_READING_SECONDS = 20
_STORED_TRACES = 1_000


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, default=16)
    parser.add_argument("--rollouts", type=int, default=100, help="At each cut.")
    parser.add_argument("--stored", type=int, default=10_000_000)


def run(arguments: Namespace) -> dict[str, Any]:
    with ExitStack() as stack:
        postgres, broker = stack.enter_context(closing(Postgres())), stack.enter_context(closing(Redis()))
        settings = {"database_url": postgres.new_database(), "broker_url": broker.url}
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site = stack.enter_context(serving(home, COMMAND, None, **settings))
        variables = variables_for(home, **settings)
        with ExitStack() as crew:
            for number in range(arguments.workers):
                command = [sys.executable, "-m", "benchmarks.waiting", f"worker-{number}"]
                crew.enter_context(
                    subprocess.Popen(command, env=os.environ | variables, stdin=subprocess.PIPE)
                )
            while (
                sum(bool(worker["loaded"]) for worker in site.api.get("/workers").json()) < arguments.workers
            ):
                time.sleep(1)
            site.finish(_submit(site, 4 * arguments.workers, sentences=24))  # Loads each embedder.

            started = time.perf_counter()
            job = site.finish(_submit(site, arguments.rollouts))
            seconds = time.perf_counter() - started
            alone = _seconds_alone(settings["database_url"], job["id"])

            running = _submit(site, arguments.rollouts)
            while not site.api.get(f"/jobs/{running['id']}").json()["rollouts_done"]:
                time.sleep(0.5)
            reads = asyncio.run(_read(site, job, running))
            site.finish(site.api.post(f"/jobs/{running['id']}/cancel").json())

        before = _page_ms(site, job["trace_id"])
        _store_rollouts(settings["database_url"], arguments.stored)
        after = _page_ms(site, job["trace_id"])
    return {
        "ours": round(alone / seconds, 2),
        "peer": arguments.workers,
        "ratio": round(alone / seconds / arguments.workers, 3),
        "meaning": "the speed-up, against linear from one worker with no overhead and a full batch",
        "rollouts": job["rollouts_done"],
        "seconds": round(seconds, 1),
        "seconds_alone": round(alone, 1),
        **reads,
        "stored_rollouts": arguments.stored,
        "rows": [{"route": name, "ms_before": before[name], "ms_after": after[name]} for name in before],
    }


def _submit(site: Site, rollouts: int, sentences: int = _SENTENCES) -> Any:
    text = "".join(f"Now add {number} more. " for number in range(sentences - 1))
    request = {
        "question": "How much?",
        "answer": "4",
        "trace": text + "It is \\boxed{4}.",
        "rollouts": rollouts,
    }
    return site.api.post("/jobs", json=request | {"methods": ["resampling"]}).raise_for_status().json()


def _seconds_alone(url: str, job_id: str) -> float:
    """The least that one such engine could take."""
    with psycopg.connect(url) as connection:
        [(tokens,)] = connection.execute("SELECT cost_done FROM jobs WHERE id = %s", [job_id])
    return float(tokens * waiting.TOKEN_SECONDS / waiting.BATCH_ROWS)


async def _read(site: Site, done: Any, running: Any) -> dict[str, float]:
    paths = [
        "/",
        f"/traces/{done['trace_id']}",
        f"/api/v1/jobs/{running['id']}",
        f"/api/v1/traces/{running['trace_id']}",
        f"/api/v1/traces/{done['trace_id']}/cuts/5/rollouts?limit=1",
    ]
    times, errors, end = list[float](), 0, time.perf_counter() + _READING_SECONDS

    async def reader(first: int) -> None:
        nonlocal errors
        async with httpx2.AsyncClient(base_url=site.url, timeout=60, trust_env=False) as client:
            for path in cycle(paths[first:] + paths[:first]):
                if (started := time.perf_counter()) > end:
                    return
                try:
                    (await client.get(path)).raise_for_status()
                    times.append(time.perf_counter() - started)
                except httpx2.HTTPError:
                    errors += 1

    await asyncio.gather(*(reader(number % len(paths)) for number in range(_READERS)))
    return {
        "reads_per_second": round(len(times) / (time.perf_counter() - end + _READING_SECONDS)),
        "read_errors": errors,
        "read_ms_median": round(1000 * median(times)),
        "read_ms_95": round(1000 * quantiles(times, n=20)[-1]),
    }


def _page_ms(site: Site, trace_id: str) -> dict[str, float]:
    def milliseconds(path: str) -> float:
        times = [site.api.get(site.url + path).raise_for_status().elapsed.total_seconds() for _ in range(200)]
        return round(1000 * median(times[50:]), 1)

    api = f"/api/v1/traces/{trace_id}"
    paths = {
        "page": f"/traces/{trace_id}",
        "alternatives": f"{api}/sentences/5/alternatives",
        "rollouts": f"{api}/cuts/5/rollouts",
    }
    return {name: milliseconds(path) for name, path in paths.items()}


def _store_rollouts(url: str, count: int) -> None:
    """Under other traces, 100 to a cut, each with 200 bytes of text."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(
            "INSERT INTO traces (id, created_at, problem, title, model, outcome, sentences) "
            "SELECT 'stored' || n, 0, n::text, '', '', '', 100 FROM generate_series(0, %s - 1) n",
            [_STORED_TRACES],
        )
        connection.execute("SET session_replication_role = replica")  # Skips checking each row's trace.
        connection.execute(
            "INSERT INTO rollouts (trace_id, method, cut, index, outcome, answer, asked, tokens, text) "
            "SELECT 'stored' || n / %(each)s, 'resampling', n %% %(each)s / 100, n %% 100, 'answer', '4', "
            "false, 1000, repeat('x', 200)::bytea FROM generate_series(0, %(count)s - 1) n",
            {"count": count, "each": -(-count // _STORED_TRACES)},
        )
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")
