"""Pooling every head's attention by sentence, against one plain forward pass at the same precision."""

from argparse import Namespace
from collections import deque
from collections.abc import Callable
from typing import Any

import torch

from anchorscope.engine import hardware
from anchorscope.engine.pooling import pool_attention
from benchmarks.measuring import peak_bytes, reset_peak_bytes, timed
from benchmarks.passes import Setting, add_options

__all__ = ["add_options", "run"]


def run(arguments: Namespace) -> dict[str, Any]:
    setting = Setting(arguments)
    return setting.result([_compare(setting, tokens) for tokens in arguments.tokens], "seconds")


def _compare(setting: Setting, tokens: int) -> dict[str, Any]:
    (trunk, cuts), network = setting.trace(tokens), setting.our_network()
    network.get_input_embeddings().weight.sum()  # Reads in the mapped weights, which are no cost of ours.
    peak = _watch_memory(setting.device)
    ours = timed(lambda: deque(pool_attention(network, trunk, cuts), 0))  # Once, with nothing warmed up.
    extra = peak()
    peer = setting.forward_seconds(trunk, hardware.DTYPES[setting.precision])
    return {
        "tokens": tokens,
        "sentences": len(cuts) - 1,
        "ours": round(ours, 2),
        "peer": round(peer, 2),
        "forward_passes": round(ours / peer, 2),
        "mb_beyond_the_model": extra and round(extra / 1e6),
    }


def _watch_memory(device: torch.device) -> Callable[[], int | None]:
    """Gives the most that has been in use since, beyond what is now. None where that cannot be read."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        return lambda: torch.cuda.max_memory_allocated() - held
    reset_peak_bytes()
    before = peak_bytes()
    return lambda: before and (peak_bytes() or 0) - before
