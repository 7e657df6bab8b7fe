"""Each ready problem through a real server, at the default effort: time, first chart and memory."""

import tempfile
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from app.ready_problems import READY_PROBLEMS, ReadyProblem
from benchmarks.site import Site, serving

_POLL_SECONDS = 0.5


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--precision", choices=("float32", "bfloat16"), default="")
    parser.add_argument("--seed", type=int, default=0)


def run(arguments: Namespace) -> dict[str, Any]:
    rows = []
    for problem in READY_PROBLEMS:  # A new server each, so that the time includes loading the model.
        with (
            tempfile.TemporaryDirectory() as home,
            serving(Path(home), precision=arguments.precision) as site,
        ):
            rows.append(_follow(site, problem, arguments.seed))
            machine = site.api.post("/estimates", json={}).json()
    return {"model": machine["model"], "device": machine["device"], "rows": rows}


def _follow(site: Site, problem: ReadyProblem, seed: int) -> dict[str, Any]:
    request = {"question": problem.question, "answer": problem.answer, "seed": seed}
    job = site.api.post("/jobs", json=request).json()
    start, written, charted, peak = time.monotonic(), None, None, 0
    while job["state"] in ("queued", "running"):
        time.sleep(_POLL_SECONDS)
        job = site.api.get(f"/jobs/{job['id']}").json()
        peak = max(peak, sum(process.memory_info().rss for process in site.processes))
        if job["updates"]:
            written = written or time.monotonic()
            document = site.api.get(f"/traces/{job['trace_id']}").json()
            if any(cut["value"]["correct"] for cut in document["cuts"]):
                charted = charted or time.monotonic()
    if job["state"] != "done":
        raise RuntimeError(job["error"])
    first = document["cuts"][0]["observed"]["correct"]
    return {
        "problem": problem.name,
        "seconds": round(time.monotonic() - start),
        "seconds_from_trace_to_chart": round(charted - written, 1) if charted and written else None,
        "peak_gb": round(peak / 1e9, 2),
        "sentences": len(document["sentences"]),
        "correct_at_cut_0": f"{first['successes']}/{first['trials']}",
        "anchors": sum(sentence["verdict"]["correct"] == "anchor" for sentence in document["sentences"]),
    }
