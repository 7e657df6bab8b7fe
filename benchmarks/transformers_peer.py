"""transformers on the workload. Each times a sample, and returns the seconds that all would take."""

import copy
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers import DynamicCache, GenerationConfig, StoppingCriteria, StoppingCriteriaList

from anchorscope.engine import hardware
from anchorscope.engine.rows import Sampling
from benchmarks.workload import ROLLOUTS_PER_CUT, Job, Workload, load_network

_CACHED = "generate on a shared prefill"
_SAMPLING: dict[str, Any] = {
    "do_sample": True,
    "temperature": Sampling().temperature,
    "top_p": Sampling().top_p,
    "top_k": 0,
    "pad_token_id": 0,
}


def at_its_best(workload: Workload, model: str, dtype: torch.dtype) -> tuple[float, dict[str, Any]]:
    """The least seconds of any way tried, and the rates of the usual ways."""

    def rate(
        name: str, peer: Callable[[Any, Workload, int], float], precision: torch.dtype, rows: int
    ) -> tuple[float | None, str]:
        setting = f"{name}, {str(precision).removeprefix('torch.')}, batch {rows}"
        try:
            seconds = peer(load_network(model, precision, hardware.best_device()), workload, rows)
        except Exception as error:  # A peer that cannot run here is reported as missing.
            print(f"{setting} does not run: {error!r}", file=sys.stderr)
            return None, setting
        print(f"trunk {len(workload.trunk)}: {setting}: {workload.tokens / seconds:.1f}", file=sys.stderr)
        return round(workload.tokens / seconds, 1), setting

    plain = rate("generate", plain_generate, torch.float32, 8)
    continuous = rate("generate_batch", continuous_batching, dtype, 32)
    tried, best = [plain, continuous], (0.0, 8)
    for rows in (8, 16, 32, 64, 128, 256):  # Doubled until that clearly costs.
        tried.append(rate(_CACHED, cached_generate, dtype, rows))
        if (speed := tried[-1][0]) is None or speed < 0.95 * best[0]:
            break
        best = max(best, (speed, rows))
    if dtype != torch.float32:
        tried.append(rate(_CACHED, cached_generate, torch.float32, best[1]))
    fastest, setting = max((speed, setting) for speed, setting in tried if speed)
    usual = {"generate_float32_batch_8": plain[0], "generate_batch": continuous[0], "best_peer": setting}
    return workload.tokens / fastest, usual


def _sample(workload: Workload, rows: int) -> list[list[Job]]:
    """Two batches, from a quarter and three quarters along the trunk."""
    batches = [workload.jobs[start : start + rows] for start in range(0, len(workload.jobs), rows)]
    quarter = (len(batches) - 1) // 4
    return [batches[index] for index in sorted({quarter, len(batches) - 1 - quarter})]


def _extrapolated(seconds: float, sample: Sequence[Sequence[Job]], workload: Workload) -> float:
    return seconds * workload.tokens / sum(job.length for batch in sample for job in batch)


class _AtLength(StoppingCriteria):
    def __init__(self, ends: Tensor) -> None:
        self._ends = ends

    def __call__(self, input_ids: Tensor, scores: Any, **kwargs: Any) -> Any:
        return self._ends <= input_ids.shape[1]


def _generate(network: Any, batch: Sequence[Job], inputs: Tensor, mask: Tensor, **cache: Any) -> None:
    lengths = inputs.new_tensor([job.length for job in batch])
    output = network.generate(
        input_ids=inputs,
        attention_mask=mask,
        max_new_tokens=int(lengths.max()),
        stopping_criteria=StoppingCriteriaList([_AtLength(inputs.shape[1] + lengths)]),
        **_SAMPLING,
        **cache,
    ).cpu()
    assert output.shape[1] == inputs.shape[1] + int(lengths.max())


def plain_generate(network: Any, workload: Workload, rows: int) -> float:
    """Each batch prefills its own prefix, as the paper's code does."""
    sample, start = _sample(workload, rows), time.perf_counter()
    for batch in sample:
        inputs = torch.tensor([workload.trunk[: job.cut] for job in batch], device=network.device)
        _generate(network, batch, inputs, torch.ones_like(inputs))
    return _extrapolated(time.perf_counter() - start, sample, workload)


@torch.inference_mode()
def cached_generate(network: Any, workload: Workload, rows: int) -> float:
    """The trunk is prefilled once. Each batch copies that cache, and masks it past each row's cut."""
    trunk, start = torch.tensor(workload.trunk, device=network.device), time.perf_counter()
    whole = DynamicCache(config=network.config)
    network(trunk[None], logits_to_keep=1, cache=whole).logits.cpu()
    prefill = time.perf_counter() - start

    sample, start = _sample(workload, rows), time.perf_counter()
    for batch in sample:
        cuts, width = trunk.new_tensor([job.cut for job in batch]), batch[-1].cut
        cache = copy.deepcopy(whole)
        cache.crop(width - 1 - len(trunk))
        cache.batch_repeat_interleave(len(batch))
        inputs = trunk[:width].repeat(len(batch), 1)
        mask = (torch.arange(width, device=trunk.device) < cuts[:, None] - 1).long()
        inputs[:, -1], mask[:, -1] = trunk[cuts - 1], 1
        _generate(network, batch, inputs, mask, cache=cache)
    return prefill + _extrapolated(time.perf_counter() - start, sample, workload)


def continuous_batching(network: Any, workload: Workload, rows: int) -> float:
    """The manager behind `generate_batch`, which takes a length for each request."""
    sample = _sample(workload, ROLLOUTS_PER_CUT)
    jobs = [job for batch in sample for job in batch]
    # A processor runs it only with a small cache.
    sizes: Any = {"num_blocks": 128, "max_batch_tokens": 512} if network.device.type == "cpu" else {}
    with network.continuous_batching_context_manager(
        generation_config=GenerationConfig(eos_token_id=-1, **_SAMPLING),
        continuous_batching_config=transformers.ContinuousBatchingConfig(
            max_requests_per_batch=rows, **sizes
        ),
    ) as manager:
        start = time.perf_counter()
        for job in jobs:
            manager.add_request(workload.trunk[: job.cut], max_new_tokens=job.length)
        results = [manager.get_result(timeout=3600) for _ in jobs]
        seconds = time.perf_counter() - start
    if sum(len(result.generated_tokens) for result in results if result) != sum(job.length for job in jobs):
        raise RuntimeError("generate_batch did not finish its requests")
    return _extrapolated(seconds, sample, workload)
