"""Suppressing one sentence, KL included, against one plain forward pass. Both compute in float32."""

from argparse import ArgumentParser, Namespace
from collections import deque
from typing import Any

import torch

from anchorscope.engine.protocols import Hiding
from anchorscope.engine.suppression import suppress
from benchmarks import passes
from benchmarks.measuring import timed
from benchmarks.passes import Setting


def add_options(parser: ArgumentParser) -> None:
    passes.add_options(parser)
    parser.add_argument("--sample", type=int, default=8, help="evenly spaced sentences to suppress")


def run(arguments: Namespace) -> dict[str, Any]:
    setting = Setting(arguments)
    rows = [_compare(setting, tokens, arguments.sample) for tokens in arguments.tokens]
    return setting.result(rows, "seconds for a sentence, with a share of the one unsuppressed pass")


def _compare(setting: Setting, tokens: int, sample: int) -> dict[str, Any]:
    (trunk, cuts), network = setting.trace(tokens), setting.our_network()
    sentences = len(cuts) - 1
    chosen = sorted({int((place + 0.5) * (sentences - 1) / sample) for place in range(sample)})
    hidings = [Hiding(cuts[sentence], cuts[sentence + 1]) for sentence in chosen]
    ours = timed(lambda: deque(suppress(network, trunk, cuts, hidings, 0.6), 0)) / len(chosen)
    peer = setting.forward_seconds(trunk, torch.float32)
    return {
        "tokens": tokens,
        "suppressed": f"{len(chosen)} of {sentences}",
        "ours": round(ours, 2),
        "peer": round(peer, 2),
        "forward_passes": round(ours / peer, 2),
    }
