"""A real, tiny model that answers at once. Each sentence is one token, and chooses the next."""

from itertools import pairwise

import torch

from tests.models import BAD_PLAN, GOOD_PLAN, tiny_network, tiny_tokenizer

FIRST, RIGHT, WRONG = "First I read the question.", " It comes to \\boxed{7}.", " It comes to \\boxed{8}."
_WIDTH, _LIKELY = 64, 20.0


def save_reciter(folder):
    adding = [GOOD_PLAN, *(f" So far that makes {n}." for n in range(1, 7))]
    guessing = [BAD_PLAN, *(f" It could well be {n}." for n in range(1, 7))]
    tokenizer = tiny_tokenizer(can_think=False)
    tokenizer.add_tokens([FIRST, *adding, *guessing, RIGHT, WRONG, "7}"])
    following = {
        None: [FIRST],
        FIRST: [GOOD_PLAN, BAD_PLAN],
        **{a: [b] for a, b in (*pairwise([*adding, RIGHT]), *pairwise([*guessing, WRONG]))},
        **{last: [tokenizer.eos_token] for last in (RIGHT, WRONG, "7}")},
        "{": ["7}"],
    }
    network = tiny_network(vocab_size=len(tokenizer), hidden_size=_WIDTH, num_attention_heads=16)
    embedding, head = network.model.embed_tokens.weight.data.zero_(), network.lm_head.weight.data.zero_()
    embedding[:, 0] = 1
    for state, (token, choices) in enumerate(following.items()):
        if token:
            embedding[tokenizer.convert_tokens_to_ids(token)] = torch.eye(_WIDTH)[state]
        head[tokenizer.convert_tokens_to_ids(choices), state] = _LIKELY / _WIDTH**0.5
    for layer in network.model.layers:  # Its attention is real, and moves the prediction only a little.
        layer.self_attn.o_proj.weight.data *= 1e-4
        layer.mlp.down_proj.weight.data.zero_()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
