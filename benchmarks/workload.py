"""The rollouts that every engine is timed on: one trunk, even cuts, seeded lengths."""

import random
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from anchorscope.engine import hardware

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CUTS, ROLLOUTS_PER_CUT = 16, 16
SHORT, LONG = (32, 96), (16, 512)
_R1_DISTILL = {"model_type": "qwen2", "vocab_size": 152_064, "max_position_embeddings": 131_072}
_SIZES = (
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
)
_SHAPES: dict[str, tuple[dict[str, Any], tuple[int, ...]]] = {
    "SmolLM2-135M": (
        {
            "model_type": "llama",
            "vocab_size": 49_152,
            "max_position_embeddings": 8192,
            "tie_word_embeddings": True,
        },
        (576, 1536, 30, 9, 3),
    ),
    "R1-Distill-Qwen-1.5B": (_R1_DISTILL | {"vocab_size": 151_936}, (1536, 8960, 28, 12, 2)),
    "R1-Distill-Qwen-14B": (_R1_DISTILL, (5120, 13_824, 48, 40, 8)),
}
_STEPS = (
    "Next I add {a} and {b}, which gives {total}. ",
    "Wait, let me check whether {a} is larger than {b}. ",
    "If each of the {a} boxes holds {b} pens, there are {product} pens.\n\n",
    "Alternatively, I could start from {total} and take away {b}. ",
    "So far the running total is {product}, and {a} remain to be counted. ",
)


class Job(NamedTuple):
    cut: int
    length: int


@dataclass(frozen=True)
class Workload:
    trunk: list[int]
    jobs: list[Job]
    """Sorted by cut."""

    @property
    def tokens(self) -> int:
        return sum(job.length for job in self.jobs)


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default=MODEL)
    parser.add_argument(
        "--random-weights",
        nargs="?",
        const="SmolLM2-135M",
        choices=_SHAPES,
        help="in this shape; downloads nothing",
    )
    parser.add_argument("--precision", choices=hardware.DTYPES)
    parser.add_argument("--seed", type=int, default=0)


def chosen_model(arguments: Namespace) -> str:
    return str(arguments.random_weights or arguments.model)


def make_workload(trunk_tokens: int, model: str, seed: int, lengths: tuple[int, int] = SHORT) -> Workload:
    draw = random.Random(seed)
    if model not in _SHAPES:
        # Real text, since the width of the nucleus decides what sampling costs.
        pairs = [(draw.randrange(2, 60), draw.randrange(2, 60)) for _ in range(trunk_tokens // 8)]
        text = "".join(draw.choice(_STEPS).format(a=a, b=b, total=a + b, product=a * b) for a, b in pairs)
        trunk = AutoTokenizer.from_pretrained(model)(text, verbose=False)["input_ids"][:trunk_tokens]
    else:
        trunk = draw.choices(range(_SHAPES[model][0]["vocab_size"]), k=trunk_tokens)
    cuts = [trunk_tokens * number // CUTS for number in range(1, CUTS + 1)]
    return Workload(
        trunk, [Job(cut, draw.randint(*lengths)) for cut in cuts for _ in range(ROLLOUTS_PER_CUT)]
    )


def load_network(model: str, dtype: torch.dtype, device: torch.device) -> Any:
    """The name of a shape gives random weights."""
    network: Any
    if model in _SHAPES:
        fields, sizes = _SHAPES[model]
        config = AutoConfig.for_model(**{**fields, **dict(zip(_SIZES, sizes, strict=True))})
        torch.manual_seed(0)
        with device:
            network = AutoModelForCausalLM.from_config(config, dtype=dtype)
        network.model.norm.weight.data *= 12  # As peaked as a trained model's predictions.
    else:
        network = AutoModelForCausalLM.from_pretrained(model, dtype=dtype, use_safetensors=True)
    network.generation_config.eos_token_id = None  # Every rollout runs to its set length.
    return network.to(device).eval()
