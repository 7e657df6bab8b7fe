"""Useful tokens per second, prefill and sampling included: our engine against transformers or llama.cpp."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers

from anchorscope.engine import hardware
from anchorscope.engine.rows import Row, Trunk, derive_seed
from anchorscope.engine.shared_trunk import SharedTrunkEngine
from benchmarks import llama_cpp_peer, transformers_peer
from benchmarks.measuring import in_own_process, peak_bytes, reset_peak_bytes, timed
from benchmarks.workload import (
    LONG,
    SHORT,
    Workload,
    add_model_options,
    chosen_model,
    load_network,
    make_workload,
)

_HEADLINE_TRUNK = 1024


class _Ours(NamedTuple):
    seconds: float
    least_seconds: float
    """What its products would take at the machine's matrix rate."""
    peak_bytes: int | None


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--trunks", type=int, nargs="+", default=[256, _HEADLINE_TRUNK, 4096])
    add_model_options(parser)
    add_peer_options(parser)


def add_peer_options(parser: ArgumentParser) -> None:
    parser.add_argument("--llama-cpp", type=Path, help="where `pip install --target` built llama-cpp-python")
    parser.add_argument("--gguf", type=Path, help="the model's weights for llama.cpp, unquantised")
    parser.add_argument("--whole", action="store_true", help="have llama.cpp run every rollout, not a sample")


def chosen_build(arguments: Namespace) -> llama_cpp_peer.Build | None:
    if not (arguments.llama_cpp or arguments.gguf):
        return None
    if not (arguments.llama_cpp and (arguments.llama_cpp / "llama_cpp").is_dir()):
        raise SystemExit("--llama-cpp needs the folder of `pip install --target FOLDER llama-cpp-python`.")
    if not (arguments.gguf and arguments.gguf.is_file()):
        raise SystemExit("--gguf needs the file that holds the same model for llama.cpp.")
    return llama_cpp_peer.Build(arguments.llama_cpp, arguments.gguf, arguments.whole)


def time_llama_cpp(build: llama_cpp_peer.Build, workload: Workload) -> llama_cpp_peer.Timing:
    jobs = [(job.cut, job.length) for job in workload.jobs]  # Plain, so that its process loads no torch.
    return in_own_process(partial(llama_cpp_peer.time_jobs, build, workload.trunk, jobs))


def run(arguments: Namespace) -> dict[str, Any]:
    transformers.logging.disable_progress_bar()
    device, model, build = hardware.best_device(), chosen_model(arguments), chosen_build(arguments)
    precision = arguments.precision or hardware.best_precision(device)
    lengths = (
        LONG if build or device.type == "cuda" else SHORT
    )  # On a processor, transformers would take hours.
    rows = [
        _compare(
            make_workload(tokens, model, arguments.seed, lengths), model, hardware.DTYPES[precision], build
        )
        for tokens in arguments.trunks
    ]
    headline = min(rows, key=lambda row: abs(row["trunk"] - _HEADLINE_TRUNK))
    return {name: headline[name] for name in ("ours", "peer", "ratio", "trunk")} | {
        "unit": "useful tokens per second",
        "method": "Ours runs the whole workload. Without --whole, a peer runs a sample, and is extrapolated.",
        "lengths": lengths,
        "model": f"random weights in the shape of {model}" if arguments.random_weights else model,
        "device": hardware.device_name(device),
        "precision": precision,
        "versions": f"torch {torch.__version__}, transformers {transformers.__version__}",
        "rows": rows,
    }


def _compare(
    workload: Workload, model: str, dtype: torch.dtype, build: llama_cpp_peer.Build | None
) -> dict[str, Any]:
    ours = in_own_process(partial(_time_ours, model, dtype, workload))
    print(f"trunk {len(workload.trunk)}: ours: {workload.tokens / ours.seconds:.1f}", file=sys.stderr)
    if build:
        seconds, setting, peak = time_llama_cpp(build, workload)
        details = {"peer_peak_mb": peak and round(peak / 1e6), "best_peer": f"llama.cpp, {setting}"}
    else:
        seconds, details = transformers_peer.at_its_best(workload, model, dtype)
    print(f"trunk {len(workload.trunk)}: peer: {workload.tokens / seconds:.1f}", file=sys.stderr)
    return {
        "trunk": len(workload.trunk),
        "ours": round(workload.tokens / ours.seconds, 1),
        "peer": round(workload.tokens / seconds, 1),
        "ratio": round(seconds / ours.seconds, 2),
        "limit": round(workload.tokens / ours.least_seconds),
        "share_of_limit": round(ours.least_seconds / ours.seconds, 2),
        "peer_share_of_limit": round(ours.least_seconds / seconds, 2),
        "peak_mb": ours.peak_bytes and round(ours.peak_bytes / 1e6),
    } | details


def _time_ours(model: str, dtype: torch.dtype, workload: Workload) -> _Ours:
    transformers.logging.disable_progress_bar()
    device = hardware.best_device()
    network = load_network(model, dtype, device)
    operations, rate = _operations(network, workload), hardware.matrix_rate(device, dtype)
    engine, trunk = SharedTrunkEngine(network, end_tokens=()), Trunk(tuple(workload.trunk))
    generations = [
        engine.add(Row(trunk=trunk, cut=job.cut, max_tokens=job.length, seed=derive_seed(index)))
        for index, job in enumerate(workload.jobs)
    ]
    reset_peak_bytes()
    seconds = 0.0
    while engine.busy:
        seconds += timed(engine.step)
    assert sum(len(generation.sampled) for generation in generations) == workload.tokens
    peak = torch.cuda.max_memory_allocated() if device.type == "cuda" else peak_bytes()
    return _Ours(seconds, operations / max(rate, hardware.matrix_rate(device, dtype)), peak)


def _operations(network: Any, workload: Workload) -> float:
    """Those that no engine can avoid: the projections, and attention to the keys that are visible."""
    layers, trunk = network.base_model.layers, len(workload.trunk)
    each_token = 2 * sum(weight.numel() for weight in layers.parameters())
    each_draw = 2 * network.get_output_embeddings().weight.numel()
    each_key = 4 * sum(layer.self_attn.o_proj.in_features for layer in layers)
    keys = trunk**2 / 2 + sum(job.length * (job.cut + job.length / 2) for job in workload.jobs)
    return float(each_token * (trunk + workload.tokens) + each_draw * workload.tokens + each_key * keys)
