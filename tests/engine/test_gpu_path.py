"""What only a GPU does by default: recorded passes, and a step launched before the last one is read."""

import copy
import random
from dataclasses import replace
from functools import partial

import pytest
import torch

from anchorscope.engine import sampler, slots
from anchorscope.engine.fallback import GenerateEngine
from anchorscope.engine.kernels import Fused, fused_agrees
from anchorscope.engine.rows import GREEDY, Row, Sampling, Trunk
from anchorscope.engine.shared_trunk import SharedTrunkEngine
from anchorscope.errors import ModelError
from tests.engine.recording import Recording
from tests.engine.test_engines import AS_A_GPU, DEVICES, PAGE_BYTES, drain, engine_on, trunk_of
from tests.models import tiny_network

ON_GPU_PATH = pytest.mark.parametrize("device", [*DEVICES[1:], AS_A_GPU])
END_TOKENS = set(range(20, 28))


def completions(engine, seed, *, ablated=frozenset()):
    """Rows that end in every way, share forced starts, and are followed by other rows."""
    draw, ended = random.Random(seed), {}
    trunks = [Trunk(trunk_of(200).tokens, ablated), trunk_of(70, seed=1)]

    def end(index, following, completion):
        ended.setdefault(index, []).append(completion)
        return following

    rows = []
    for index in range(30):
        row = Row(
            trunk=trunks[index % 7 == 6],
            cut=50 if index < 6 else draw.randint(1, 70),
            max_tokens=draw.choice([1, 2, 9, 63, 64, 130]),
            seed=index,
            sampling=draw.choice([Sampling(), Sampling(1.5, 0.9), Sampling(1.0, 1.0)]),
            forced=[5, 6] if index < 6 else [],
            stop=draw.choice([None, lambda tokens: tokens[-1] % 17 == 0]),
            then=partial(end, index, None),
        )
        following = replace(row, forced=draw.choice([[], [8, 9]]), sampling=GREEDY, max_tokens=3)
        rows.append(replace(row, then=partial(end, index, following)) if index % 2 else row)
    drain(engine, rows)
    return ended


@ON_GPU_PATH
@pytest.mark.parametrize("options", [{"batch_rows": 7}, {"cache_bytes": 12 * PAGE_BYTES}])
@pytest.mark.parametrize("seed", range(2))
def test_running_a_step_ahead_changes_no_token(device, options, seed):
    network = tiny_network()
    expected = completions(GenerateEngine(copy.deepcopy(network), END_TOKENS), seed)
    assert completions(engine_on(device, network, END_TOKENS, **options), seed) == expected


@ON_GPU_PATH
def test_ablated_heads_stay_ablated_in_a_recorded_pass(device):
    def run(device, **ablated):
        return completions(engine_on(device, tiny_network(), END_TOKENS), 0, **ablated)

    heads = frozenset({(0, 1), (1, 3)})
    assert run(device, ablated=heads) == run("cpu", ablated=heads) != run("cpu")


def test_most_passes_are_replayed_and_launched_before_the_last_is_read(monkeypatch):
    leads, accept = [], slots.Slot.accept

    def watched(slot, length, *rest):
        leads.append(slot.fed - length)
        return accept(slot, length, *rest)

    monkeypatch.setattr(slots.Slot, "accept", watched)
    monkeypatch.setattr(sampler, "_CPU_WIDTH", 300)
    monkeypatch.setattr(Recording, "replays", 0)
    rows = [Row(trunk=trunk_of(90), cut=20 + index, max_tokens=200, seed=index) for index in range(5)]
    drain(engine_on(AS_A_GPU, tiny_network()), rows)
    assert Recording.replays > 180
    assert leads == [2] * 1000


@pytest.mark.parametrize("fault", [RuntimeError, torch.OutOfMemoryError, None])
def test_a_recording_that_fails_is_given_up_and_no_token_changes(fault, caplog):
    class Faulty:
        def __init__(self, *_):
            if fault:
                raise fault("while capturing")

        def replay(self):
            pass

    found = completions(SharedTrunkEngine(tiny_network(), END_TOKENS, recorder=Faulty), 0)
    assert found == completions(SharedTrunkEngine(tiny_network(), END_TOKENS), 0)
    assert caplog.text.count("cannot be recorded") == 1


def test_an_error_in_a_step_that_ran_ahead_does_not_outlast_it():
    network, ended, passes = tiny_network("mixtral"), [], []
    row = Row(trunk=trunk_of(20), cut=20, max_tokens=12, then=ended.append)
    drain(engine_on("cpu", network), [row])

    def spoil(_, __, logits):
        passes.append(1)
        return logits * torch.nan if len(passes) == 5 else logits

    engine = engine_on(AS_A_GPU, network)
    engine.network.lm_head.register_forward_hook(spoil)
    with pytest.raises(ModelError, match="not numbers"):
        drain(engine, [row])
    drain(engine, [])
    assert ended[1] == ended[0]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_fused_attention_agrees_with_plain_products(device, dtype):
    assert fused_agrees(torch.device(device), dtype, 128)


def test_the_cuda_kernel_is_called_with_shapes_that_it_takes():
    empty = partial(torch.empty, device="meta", dtype=torch.bfloat16)
    trunk = Fused(0.1).over_trunk(empty(5, 2, 6, 128), empty(2, 192, 128), empty(2, 192, 128), empty(5, 192))
    pages = Fused(0.1).over_pages(
        empty(9, 2, 6, 128), empty(9, 2, 64, 128), empty(9, 2, 64, 128), empty(9, 1, 6, 64)
    )
    assert [part.shape for part in trunk] == [(5, 2, 6, 128), (5, 2, 6, 1)]
    assert [part.shape for part in pages] == [(9, 2, 6, 128), (9, 2, 6, 1)]
