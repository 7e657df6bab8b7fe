"""What the attention and suppression benchmarks share: a trace, and a plain forward pass over it."""

import random
from argparse import ArgumentParser, Namespace
from itertools import accumulate, takewhile
from typing import Any

import torch
import transformers

from anchorscope.engine import hardware
from anchorscope.engine.rows import Trunk
from anchorscope.engine.shared_trunk import take_over
from benchmarks.measuring import timed
from benchmarks.workload import add_model_options, chosen_model, load_network, make_workload

_PROMPT_TOKENS = 60
_SENTENCE_TOKENS = (8, 40)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--tokens", type=int, nargs="+", default=[2_000, 8_000])
    add_model_options(parser)


class Setting:
    def __init__(self, arguments: Namespace) -> None:
        transformers.logging.disable_progress_bar()
        self.device = hardware.best_device()
        self.precision = arguments.precision or hardware.best_precision(self.device)
        self._model, self._seed = chosen_model(arguments), arguments.seed

    def trace(self, tokens: int) -> tuple[Trunk, list[int]]:
        draw = random.Random(self._seed)
        ends = accumulate((draw.randint(*_SENTENCE_TOKENS) for _ in range(tokens)), initial=_PROMPT_TOKENS)
        cuts = [*takewhile(lambda end: end < tokens, ends), tokens]
        return Trunk(tuple(make_workload(tokens, self._model, self._seed).trunk)), cuts

    def our_network(self) -> Any:
        network = load_network(self._model, hardware.DTYPES[self.precision], self.device)
        take_over(network)
        return network

    @torch.inference_mode()
    def forward_seconds(self, trunk: Trunk, dtype: torch.dtype) -> float:
        """The better of two passes through transformers' fused attention, with logits and no cache."""
        network, tokens = (
            load_network(self._model, dtype, self.device),
            torch.tensor([trunk.tokens], device=self.device),
        )
        return min(timed(lambda: network(tokens, use_cache=False).logits[0, -1].cpu()) for _ in range(2))

    def result(self, rows: list[dict[str, Any]], unit: str) -> dict[str, Any]:
        ours, peer = rows[0]["ours"], rows[0]["peer"]
        return {
            "ours": ours,
            "peer": peer,
            "ratio": round(peer / ours, 2),
            "unit": unit,
            "device": hardware.device_name(self.device),
            "precision": self.precision,
            "rows": rows,
        }
