import copy
import random
from functools import partial

import pytest
import torch

from anchorscope.engine import linear, shared_trunk
from anchorscope.engine.cache import PAGE_TOKENS
from anchorscope.engine.fallback import GenerateEngine
from anchorscope.engine.local import engine_for
from anchorscope.engine.rows import GREEDY, Row, Sampling, Trunk
from anchorscope.engine.shared_trunk import SharedTrunkEngine
from anchorscope.errors import ModelError
from tests.engine.recording import Recording
from tests.models import FAMILIES, tiny_network

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]
AS_A_GPU = "a processor on the path of a GPU"
PAGE_BYTES = 2 * 2 * 2 * 8 * 4 * PAGE_TOKENS
WARM = Sampling(temperature=1.0)


def trunk_of(length, seed=0):
    return Trunk(tuple(random.Random(seed).choices(range(3, 300), k=length)))


class Recorded:
    """A row that keeps the logits it was shown."""

    def __init__(self, **fields):
        self.logits, self.completion = [], None
        self.row = Row(**{"sampling": WARM} | fields, hook=self._record, then=self._keep)

    def _record(self, logits, _):
        self.logits.append(logits.float().cpu().clone())
        return logits

    def _keep(self, completion):
        self.completion = completion

    def plain_logits(self, network):
        """The same positions from one ordinary forward pass."""
        row = self.row
        tokens = [*row.trunk.tokens[: row.cut], *row.forced, *self.completion.tokens[:-1]]
        mask = None
        if row.hidden:
            mask = torch.full((len(tokens), len(tokens)), -torch.inf).triu(1)
            for start, end in row.hidden:
                mask[row.cut - 1 :, start:end] = -torch.inf
            mask = mask[None, None]
        with torch.no_grad():
            return network(torch.tensor([tokens]), attention_mask=mask).logits[0, -len(self.logits) :]


def drain(engine, rows):
    for row in rows:
        engine.add(row)
    while engine.busy:
        engine.step()


def assert_plain(network, rows):
    for recorded in rows:
        assert len(recorded.logits) == recorded.row.max_tokens
        torch.testing.assert_close(
            torch.stack(recorded.logits), recorded.plain_logits(network), atol=3e-4, rtol=1e-3
        )


def uneven_rows():
    """Two trunks, one past a prefill stretch; cuts and lengths on both sides of window and page."""
    long, short = trunk_of(600), trunk_of(40, seed=1)
    shapes = [
        (long, 1, 30),
        (short, 40, 140),
        (long, 600, 5),
        (long, 65, 70),
        (short, 7, 1),
        (long, 513, 66),
        (long, 64, 3),
    ]
    return [
        Recorded(trunk=trunk, cut=cut, max_tokens=length, seed=seed, forced=[5, 6, 7] if seed % 2 else [])
        for seed, (trunk, cut, length) in enumerate(shapes)
    ]


def test_every_family_on_the_fast_path_is_tested():
    assert set(FAMILIES) == shared_trunk.FAMILIES


def engine_on(device, network, end_tokens=(), **options):
    if device == AS_A_GPU:
        return SharedTrunkEngine(copy.deepcopy(network), end_tokens, recorder=Recording, **options)
    return SharedTrunkEngine(copy.deepcopy(network).to(device), end_tokens, **options)


@pytest.mark.parametrize("device", [*DEVICES, AS_A_GPU])
@pytest.mark.parametrize("family", FAMILIES)
def test_logits_equal_eager_attention(family, device, caplog):
    network, rows = tiny_network(family), uneven_rows()
    drain(engine_on(device, network, batch_rows=3), [r.row for r in rows])
    assert not [record for record in caplog.records if record.name.startswith("anchorscope")]
    assert_plain(network, rows)


@pytest.mark.parametrize("device", [*DEVICES, AS_A_GPU])
def test_bfloat16_is_as_close_to_float32_as_eager_bfloat16_is(device):
    network, row = tiny_network(), Recorded(trunk=trunk_of(200), cut=150, max_tokens=80)
    rounded = copy.deepcopy(network).to(torch.bfloat16)
    drain(engine_on(device, rounded), [row.row])
    exact = row.plain_logits(network)
    assert (torch.stack(row.logits) - exact).abs().mean() < 1.3 * (
        row.plain_logits(rounded) - exact
    ).abs().mean()


def test_many_rows_of_one_trunk_span_several_blocks():
    network, trunk = tiny_network(), trunk_of(300)
    rows = [Recorded(trunk=trunk, cut=300 - 2 * index, max_tokens=2, seed=index) for index in range(150)]
    drain(SharedTrunkEngine(copy.deepcopy(network), (), batch_rows=150), [r.row for r in rows])
    assert_plain(network, rows)


def test_products_through_onednn_give_the_same_logits(monkeypatch):
    monkeypatch.setattr(linear, "_LARGE_PRODUCT", 0)
    network, rows = tiny_network(), uneven_rows()
    drain(SharedTrunkEngine(copy.deepcopy(network), ()), [r.row for r in rows])
    assert_plain(network, rows)


@pytest.mark.parametrize("device", [*DEVICES, AS_A_GPU])
def test_hidden_spans_equal_an_explicit_mask(device):
    network, trunk = tiny_network(), trunk_of(100)
    rows = [
        Recorded(trunk=trunk, cut=90, max_tokens=12, hidden=[(10, 70), (92, 95)]),
        Recorded(trunk=trunk, cut=90, max_tokens=12),
    ]
    drain(engine_on(device, network), [r.row for r in rows])
    assert_plain(network, rows)


def test_rows_that_outgrow_memory_wait_and_come_out_the_same():
    network, trunk = tiny_network(), trunk_of(60)
    rows = [Recorded(trunk=trunk, cut=10 + index, max_tokens=200, seed=index) for index in range(5)]
    engine = SharedTrunkEngine(copy.deepcopy(network), (), cache_bytes=10 * PAGE_BYTES)
    for recorded in rows:
        engine.add(recorded.row)
    most = 0
    while engine.busy:
        engine.step()
        most = max(most, engine._pool.layers[0].shape[1])
    assert most == 9
    assert_plain(network, rows)


@pytest.mark.parametrize("kind", [SharedTrunkEngine, GenerateEngine])
def test_after_running_out_of_memory_the_batch_shrinks_and_no_row_changes(kind):
    network, trunk, steps = tiny_network(), trunk_of(60), []

    def run_out(_, inputs, __):
        steps.append(inputs[0].numel())
        if len(steps) > 5 and 2 < inputs[0].numel() <= 8:
            raise torch.OutOfMemoryError("CUDA out of memory")

    failing = copy.deepcopy(network)
    failing.model.embed_tokens.register_forward_hook(run_out)
    rows = [Recorded(trunk=trunk, cut=20, max_tokens=30, seed=index) for index in range(8)]
    drain(kind(failing, ()), [recorded.row for recorded in rows])
    assert steps[2] == 8
    assert steps[-1] <= 2
    assert_plain(network, rows)


def test_a_rollout_that_can_never_fit_is_refused():
    engine = SharedTrunkEngine(tiny_network(), (), cache_bytes=3 * PAGE_BYTES)
    with pytest.raises(ModelError, match="smaller model"):
        drain(engine, [Row(trunk=trunk_of(60), cut=60, max_tokens=500)])


def test_a_trunk_is_prefilled_once_and_an_ended_row_is_replaced_at_once():
    network, trunk, widths = tiny_network(), trunk_of(100), []
    network.model.embed_tokens.register_forward_hook(lambda _, inputs, __: widths.append(inputs[0].numel()))
    rows = [Row(trunk=Trunk(trunk.tokens), cut=50, max_tokens=length) for length in (6, 2, 2, 2)]
    drain(SharedTrunkEngine(network, (), batch_rows=2), rows)
    assert widths == [100] + [2] * 6


ENGINES = [SharedTrunkEngine, GenerateEngine]


def test_a_seed_gives_the_same_tokens_in_any_batch_and_either_engine():
    def tokens(engine):
        rows = uneven_rows()
        drain(engine, [r.row for r in rows])
        return [r.completion.tokens for r in rows]

    alone = tokens(SharedTrunkEngine(tiny_network(), (), batch_rows=1))
    assert alone == tokens(SharedTrunkEngine(tiny_network(), (), batch_rows=7))
    assert alone == tokens(GenerateEngine(tiny_network(), ()))


@pytest.mark.parametrize("engine_type", ENGINES)
def test_a_row_ends_at_its_end_token_its_stop_rule_or_its_limit(engine_type):
    trunk = trunk_of(20)
    free = Recorded(trunk=trunk, cut=20, max_tokens=9)
    drain(engine_type(tiny_network(), ()), [free.row])
    tokens = free.completion.tokens
    ended, stopped = (
        Recorded(trunk=trunk, cut=20, max_tokens=9),
        Recorded(trunk=trunk, cut=20, max_tokens=9, stop=lambda t: len(t) == 2),
    )
    drain(engine_type(tiny_network(), {tokens[4]}), [ended.row, stopped.row])
    assert free.completion.cut_off
    assert (ended.completion.tokens, ended.completion.cut_off) == (tokens[:4], False)
    assert (stopped.completion.tokens, stopped.completion.cut_off) == (tokens[:2], False)


@pytest.mark.parametrize("engine_type", ENGINES)
def test_a_following_row_continues_the_one_before(engine_type):
    network, trunk, first = tiny_network(), trunk_of(30), []
    following = Recorded(trunk=trunk, cut=30, max_tokens=4, forced=[8, 9], sampling=GREEDY)

    def then(completion):
        first.extend(completion.tokens)
        return following.row

    drain(engine_type(copy.deepcopy(network), ()), [Row(trunk=trunk, cut=30, max_tokens=63, then=then)])
    context = torch.tensor([[*trunk.tokens, *first, 8, 9, *following.completion.tokens[:-1]]])
    assert following.completion.tokens == tuple(network(context).logits[0, -4:].argmax(-1).tolist())


@pytest.mark.parametrize("engine_type", ENGINES)
def test_a_cancelled_row_never_completes(engine_type):
    engine, cancelled = engine_type(tiny_network(), ()), Recorded(trunk=trunk_of(9), cut=9, max_tokens=5)
    engine.add(cancelled.row).cancel()
    drain(engine, [])
    assert cancelled.completion is None


LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 1e4,
    "short_factor": [1.0] * 4,
    "long_factor": [2.0] * 4,
    "original_max_position_embeddings": 1024,
}


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("mamba", {}),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}),
        ("gpt_neox", {}),
        ("phi3", {"rope_parameters": LONGROPE, "original_max_position_embeddings": 1024}),
    ],
)
def test_other_families_sample_through_generate_without_their_own_settings(family, changes):
    network, trunk = tiny_network(family, **changes), trunk_of(30)
    network.generation_config.repetition_penalty, network.generation_config.top_k = 5.0, 2
    engine = engine_for(copy.deepcopy(network), ())
    rows = [Recorded(trunk=trunk, cut=cut, max_tokens=6, seed=seed) for seed, cut in enumerate((30, 30, 12))]
    drain(engine, [r.row for r in rows])
    assert isinstance(engine, GenerateEngine)
    assert_plain(network, rows)
    with pytest.raises(ModelError, match=family):
        engine.add(Row(trunk=trunk, cut=9, max_tokens=1, hidden=[(1, 2)]))


def test_rows_that_are_alike_share_their_work_and_come_out_as_if_alone():
    def run(engine_type):
        network, ended, widths = tiny_network(), {}, []
        network.model.embed_tokens.register_forward_hook(
            lambda _, inputs, __: widths.append(inputs[0].numel())
        )
        start = {
            "trunk": trunk_of(30),
            "cut": 30,
            "forced": range(5, 25),
            "max_tokens": 3,
            "sampling": Sampling(0.15),
        }
        rows = [Row(**start, seed=seed, then=partial(ended.__setitem__, seed)) for seed in range(100)]
        drain(engine_type(network, {7}), rows)
        return ended, sum(widths)

    (shared, tokens), (alone, _) = run(SharedTrunkEngine), run(GenerateEngine)
    assert shared == alone
    assert 1 < len(set(shared.values())) < 50
    assert tokens <= 30 + 23 * len(set(shared.values()))


def test_a_row_that_loops_takes_few_passes_and_keeps_its_tokens():
    def run(batch_rows, sampling):
        network, ended, passes = tiny_network(), [], []
        network.model.layers = network.model.layers[:1]
        network.model.layers[
            0
        ].self_attn.o_proj.weight.data *= 0.02  # The last token all but decides the next.
        network.model.embed_tokens.register_forward_hook(lambda *_: passes.append(1))
        row = Row(trunk=trunk_of(30), cut=30, max_tokens=500, sampling=sampling, then=ended.append)
        drain(SharedTrunkEngine(network, (), batch_rows=batch_rows), [row])
        return ended, len(passes)

    for sampling, most in ((GREEDY, 125), (Sampling(0.1), 400)):
        (plain, one_each), (drafted, passes) = run(1, sampling), run(64, sampling)
        assert drafted == plain
        assert passes < most < one_each
