"""One job with every method through each interface, and where its time goes, by py-spy's samples."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.browser import chromium
from benchmarks.real_traces import add_trace_options, write_traces
from benchmarks.services import Postgres, Redis
from benchmarks.site import COMMAND, Site, serving, variables_for

_SHORT_SENTENCES = 5
_IN_THE_MODEL = ("rollouts", "attention", "suppression")
# A stack belongs to the first that it matches.
_PARTS = {
    "start_up": r"importlib\._bootstrap|engine/(keeper|hardware)\.py|\bengine \(.*engine/local\.py",
    "links": r"methods/links\.py",
    "tags": r"methods/tags\.py",
    "embedding": r"engine/embedder\.py",
    "storing": r"app/store/|sqlalchemy/",
    "grading": r"anchorscope/(text|stats)/|methods/(tallies|rounds)\.py",
    "attention": r"engine/pooling\.py",
    "suppression": r"engine/suppression\.py",
    "rollouts": r"engine/shared_trunk\.py",
}
_IN_PYTHON = "import anchorscope, sys; anchorscope.analyze(sys.argv[1], trace=sys.argv[2], model=sys.argv[3])"

_Request = dict[str, str]
_Started = Iterator[tuple[int, Callable[[], object]]]
"""The process that does the work, itself or through its children, and what waits for the job's end."""


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--interfaces", nargs="+", choices=_INTERFACES, default=list(_INTERFACES))
    add_trace_options(parser)


def run(arguments: Namespace) -> dict[str, Any]:
    rows = []
    for sentences in (_SHORT_SENTENCES, arguments.sentences):
        [(question, trace)] = write_traces(arguments, 1, sentences)
        for name in arguments.interfaces:
            with tempfile.TemporaryDirectory() as folder:
                request = {"question": question, "trace": trace, "model": arguments.model}
                with _INTERFACES[name](Path(folder), request) as (process, finish):
                    measured = _profile(process, finish, Path(folder, "stacks"))
            rows.append({"sentences": f"{sentences} or more", "interface": name} | measured)
            print(rows[-1], file=sys.stderr)
    worst = max(row["outside_the_model"] for row in rows[-len(arguments.interfaces) :])
    return {"ours": worst, "unit": "the largest share of a long job that is outside the model", "rows": rows}


def _profile(process: int, finish: Callable[[], object], output: Path) -> dict[str, float]:
    options = ["--subprocesses", "--threads", "--idle", "--full-filenames", "--format=raw", "--rate=10"]
    command = [
        str(Path(sys.executable).with_name("py-spy")),
        "record",
        *options,
        f"--pid={process}",
        f"-o{output}",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as spy:
        started = time.perf_counter()
        try:
            finish()
            seconds = time.perf_counter() - started
        finally:
            spy.send_signal(signal.SIGINT)
    threads: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for stack, samples in re.findall(r"^(.*) (\d+)$", output.read_text(), re.MULTILINE):
        if thread := re.search(r"(?:^|;)thread \((\w+)\)(.*)", stack):
            part = next((name for name, pattern in _PARTS.items() if re.search(pattern, thread[2])), "other")
            threads[thread[1]][part] += int(samples)
    # Every sample takes in every thread, so one that was there throughout is the clock.
    each = seconds / max(parts.total() for parts in threads.values())
    working = max(threads.values(), key=lambda parts: parts["rollouts"])
    times = {name: round(working[name] * each, 1) for name in reversed(_PARTS)}
    outside = 1 - each * sum(working[name] for name in _IN_THE_MODEL) / seconds
    return {"seconds": round(seconds, 1), **times, "outside_the_model": round(outside, 3)}


@contextmanager
def _running(command: list[str], home: Path) -> _Started:
    with subprocess.Popen(
        command, env=os.environ | variables_for(home), stdout=subprocess.DEVNULL
    ) as process:

        def finish() -> None:
            if process.wait():
                raise RuntimeError(f"{command[0]} failed.")

        time.sleep(0.05)  # py-spy needs a running interpreter.
        yield process.pid, finish


@contextmanager
def _python(home: Path, request: _Request) -> _Started:
    with _running([sys.executable, "-c", _IN_PYTHON, *request.values()], home) as started:
        yield started


@contextmanager
def _command(home: Path, request: _Request) -> _Started:
    (home / "trace.txt").write_text(request["trace"], encoding="utf-8")
    options = [f"--trace={home / 'trace.txt'}", f"--model={request['model']}"]
    with _running([COMMAND, "analyze", *options, "--", request["question"]], home) as started:
        yield started


def _submit(site: Site, request: _Request, watch: Callable[[str], object] = str) -> None:
    job = site.api.post("/jobs", json=request).raise_for_status().json()
    watch(f"{site.url}/traces/{job['trace_id']}")
    site.finish(job)


@contextmanager
def _page(home: Path, request: _Request) -> _Started:
    """A new server, with the trace's page open in a browser while it fills."""
    with chromium() as browser, serving(home) as site:
        yield site.process.pid, partial(_submit, site, request, browser.new_page().goto)


@contextmanager
def _celery(home: Path, request: _Request) -> _Started:
    """A new worker, on Postgres and Redis."""
    with ExitStack() as stack:
        postgres, broker = stack.enter_context(closing(Postgres())), stack.enter_context(closing(Redis()))
        settings = {"database_url": postgres.new_database(), "broker_url": broker.url}
        site = stack.enter_context(serving(home, COMMAND, None, **settings))
        variables = os.environ | variables_for(home, **settings)
        worker = stack.enter_context(
            subprocess.Popen([COMMAND, "worker"], env=variables, stderr=subprocess.DEVNULL)
        )
        stack.callback(worker.terminate)
        time.sleep(0.05)
        yield worker.pid, partial(_submit, site, request)


_INTERFACES = {"python": _python, "command": _command, "page": _page, "celery": _celery}
