"""Tiny random networks, and a scripted model whose behaviour a test plants."""

import random
from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from anchorscope.engine.rows import Generation
from anchorscope.text.chat import Chat

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW = 24
_TINY = {
    "vocab_size": 300,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 2048,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
_SLIDING = {"sliding_window": WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
FAMILIES = {
    "llama": {},
    "mistral": {"sliding_window": WINDOW},
    "mixtral": {"sliding_window": WINDOW, "num_local_experts": 4},
    "qwen2": {**_SLIDING, "use_sliding_window": True},
    "qwen3": {**_SLIDING, "use_sliding_window": True},
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "phi3": {"sliding_window": WINDOW},
    "gemma2": {**_SLIDING, "attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 5},
    "gemma3_text": _SLIDING,
    "gpt_oss": {
        **_SLIDING,
        "num_local_experts": 4,
        "num_experts_per_tok": 2,
        "max_position_embeddings": 131072,
    },
    "olmo2": {},
    "smollm3": {"no_rope_layers": [1, 0]},
}


def tiny_network(family="llama", **changes):
    config = AutoConfig.for_model(family, **(_TINY | FAMILIES.get(family, {}) | changes))
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    # The usual small weights give nearly even attention, which would hide a wrong mask.
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if "norm" not in name:
                parameter.normal_(std=1.0 if "sinks" in name else 0.25)
    return network


def tiny_tokenizer(*, opens_thinking=False, can_think=True):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=300,
        special_tokens=["<pad>", "<s>", "<|end_turn|>", *["<think>", "</think>"] * can_think],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(
        ["First we add the numbers. So the final answer is there.\n\n   Then we stop."], trainer
    )
    template = "<s>{% for m in messages %}{{ m.role }}: {{ m.content }}<|end_turn|>{% endfor %}assistant:\n"
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<s>",
        eos_token="<|end_turn|>",
        chat_template=template + ("<think>\n\n" if opens_thinking else "\n"),
    )


def build_answering_model():
    """A random model, except that it follows "{" with "V}" or "W}".

    A wholly random one never closes a box, so each of a job's hundreds of forced answers runs to its limit.
    """
    model = tiny_network()
    set_token_transitions(model, tiny_tokenizer(), [(["{"], ["V", "W"]), (["V", "W"], ["}"])])
    return model


def set_token_transitions(model, tokenizer, transitions):
    """Make `model` follow each source token with one of its target tokens, whatever precedes it.

    `transitions` holds (sources, targets) pairs. Each pair takes one hidden dimension for its own use.
    """
    embedding, head = model.model.embed_tokens.weight.data, model.lm_head.weight.data
    for dimension, (sources, targets) in enumerate(transitions):
        for layer in model.model.layers:
            layer.self_attn.o_proj.weight.data[dimension] = layer.mlp.down_proj.weight.data[dimension] = 0
        embedding[:, dimension] = head[:, dimension] = 0
        embedding[tokenizer.convert_tokens_to_ids(sources), dimension] = 1000
        head[tokenizer.convert_tokens_to_ids(targets), dimension] = 4


@cache
def _chat(opens_thinking):
    return Chat(tiny_tokenizer(opens_thinking=opens_thinking))


class ScriptedModel:
    """Both model and engine. `script(response so far, random)` gives the rest of the response."""

    name, revision, precision, context_tokens = "scripted", "r1", "float32", 4096
    why_opaque = "it is only a script"
    END = 2

    def __init__(self, script, *, opens_thinking=False, batch_rows=32, tokens_per_step=16, sees_prompt=False):
        self._sees_prompt = sees_prompt
        self.chat, self.engine = _chat(opens_thinking), self
        self._script, self._batch_rows, self._tokens_per_step = script, batch_rows, tokens_per_step
        self._running = {}
        self.rows_added = 0

    @property
    def busy(self):
        return bool(self._running)

    @property
    def has_room(self):
        return len(self._running) < self._batch_rows

    def add(self, row):
        generation = Generation(row)
        self._running[generation] = (None, iter(()))
        self.rows_added += 1
        return generation

    def step(self):
        for generation in list(self._running):
            for _ in range(self._tokens_per_step):
                if generation.ended:
                    del self._running[generation]
                    break
                if self._running[generation][0] is not generation.row:
                    self._running[generation] = (generation.row, iter(self._continuation(generation)))
                generation.accept(next(self._running[generation][1], self.END), {self.END})

    def _continuation(self, generation):
        row = generation.row
        text = self.chat.decode([*row.trunk.tokens[: row.cut], *generation.own])
        prompt, _, response = text.partition("assistant:\n")
        return self.chat.encode(
            self._script(*[prompt] * self._sees_prompt, response, random.Random(row.seed))
        ).tokens


GOOD_PLAN, BAD_PLAN = " I will add the numbers.", " I will guess instead."


def planted_anchor(response, random):
    """Sentence 1 chooses a plan, evenly. The good one ends in 4 nine times in ten; the bad, once."""
    text = response or "First I read the question."
    if "I will" not in text:
        text += random.choice([GOOD_PLAN, BAD_PLAN])
    if "carry" not in text:
        text += " Now I carry that out."
    if "boxed" not in text:
        is_right = random.random() < (0.9 if GOOD_PLAN in text else 0.1)
        text += f" It comes to \\boxed{{{4 if is_right else 5}}}."
    return text[len(response) :]


GOOD_TRACE = f"First I read the question.{GOOD_PLAN} Now I carry that out. It comes to \\boxed{{4}}."
LONG_TRACE = "".join(f"Step {n} adds {n * n} more. " for n in range(11)) + "So it is \\boxed{4}."
