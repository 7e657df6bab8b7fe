"""What a steered token costs beside a plain one, and how soon a what-if shows its first outcomes."""

import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from anchorscope.analysis import opened
from anchorscope.engine import hardware
from anchorscope.engine.protocols import Model
from anchorscope.facts import Trace
from anchorscope.methods.origins import Origin
from anchorscope.methods.writing import Writing
from anchorscope.request import Request
from app.ready_problems import READY_PROBLEMS
from benchmarks.site import Site, serving
from benchmarks.workload import MODEL

_QUESTION = "A shop sells 14 boxes of 12 pens, and then 9 boxes of 20. How many pens is that?"
_TRACE = (
    '{"Step 1: Count the pens in the first boxes": "There are 14 boxes of 12, and 14 * 12 = 168.", '
    '"Step 2: Count the pens in the other boxes": "There are 9 boxes of 20, and 9 * 20 = 180.", '
    '"Step 3: Add the two counts": "168 + 180 = 348.", "Final answer": "348"}'
)
_TOKENS = 40
_CUTS = 4  # The later ones end too soon to keep a batch full.
_POLL_SECONDS = 0.2


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=("tokens", "what-if"))


def run(arguments: Namespace) -> dict[str, Any]:
    rows = [] if arguments.only == "what-if" else list(_token_costs(arguments.model, arguments.repeats))
    return {
        "model": arguments.model,
        "device": hardware.device_name(hardware.best_device()),
        "what_if": [] if arguments.only == "tokens" else list(_what_ifs()),
        "rows": rows,
    }


def _token_costs(name: str, repeats: int) -> Iterator[dict[str, Any]]:
    """The same prompt and form, with and without steering, in turn."""
    with opened(name, None) as model:
        steered = Writing(model, Request(question=_QUESTION, trace=_TRACE, strategy="self-anchor")).wait()
        plain = steered.changed(anchoring=None)
        full = hardware.best_batch_rows(hardware.best_device(), hardware.DTYPES[model.precision or "float32"])
        for label, rows, seeds in (("a full batch", 2 * full, 1), ("a single trace", 1, 3)):
            pairs = [
                [_seconds_a_token(model, trace, rows, seed) for trace in (plain, steered)]
                for seed in range(repeats * seeds)
            ]
            plain_ms, steered_ms = (round(1000 * median(side), 2) for side in zip(*pairs, strict=True))
            cost = round(median(second / first for first, second in pairs), 2)
            yield {"rows": label, "plain_ms": plain_ms, "steered_ms": steered_ms, "plain_tokens": cost}


def _seconds_a_token(model: Model, trace: Trace, rows: int, seed: int) -> float:
    """With the prefill, for a batch. A single row is timed from its first token."""
    origins = [Origin(model.chat, trace, cut).row for cut in range(min(rows, _CUTS))]
    generations = [
        model.engine.add(
            replace(
                origins[n % len(origins)], max_tokens=_TOKENS * (2 if rows == 1 else 1), seed=seed * rows + n
            )
        )
        for n in range(rows)
    ]
    while rows == 1 and not generations[0].own:
        model.engine.step()
    started, before = time.perf_counter(), sum(len(generation.own) for generation in generations)
    while model.engine.busy:
        model.engine.step()
    return (time.perf_counter() - started) / (sum(len(generation.own) for generation in generations) - before)


def _what_ifs() -> Iterator[dict[str, Any]]:
    """Through a real server with its default model, which each problem's own job has loaded."""
    with tempfile.TemporaryDirectory() as home, serving(Path(home)) as site:
        for problem in READY_PROBLEMS:
            request = {"question": problem.question, "answer": problem.answer, "methods": ["resampling"]}
            job = site.finish(site.api.post("/jobs", json=request | {"rollouts": 1}).json())
            seconds = _until_first_outcomes(site, f"/traces/{job['trace_id']}")
            print(problem.name, seconds, file=sys.stderr)
            yield {"problem": problem.name, "first_outcomes_s": seconds}


def _until_first_outcomes(site: Site, trace: str) -> float:
    edit, started = {"sentence": 0, "kind": "rewrite", "text": "Let me work this out."}, time.monotonic()
    job = f"/jobs/{site.api.post(f'{trace}/jobs', json={'methods': ['edit'], 'edit': edit}).json()['id']}"
    while not site.api.get(trace).json().get("edits"):
        if error := site.api.get(job).json()["error"]:
            raise RuntimeError(error)
        time.sleep(_POLL_SECONDS)
    seconds = round(time.monotonic() - started, 1)
    site.finish(site.api.post(f"{job}/cancel").json())
    return seconds
