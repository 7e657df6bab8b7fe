"""A tiny model, trained in seconds to pass the endpoint probe and to answer one problem in several ways.

conda-forge's llama.cpp takes ten minutes for the same test on SmolLM2-135M.
"""

from itertools import pairwise, product

import torch
from torch.nn.utils.rnn import pad_sequence

from anchorscope.text.chat import Chat
from tests.models import set_token_transitions, tiny_network, tiny_tokenizer

QUESTION = "What is 6 times 7?"
TRACE = "We multiply them. The product is 42."
TOKEN_LIMIT = 56
JUDGE_TEMPLATE = "{% for message in messages %}{{ message.content }}{% endfor %}@"
"""For the server's chat route. The model follows "@" with "YES", whatever precedes it."""
_OPENINGS = ["We multiply them.", "We multiply them.", "It is a product."]
_ENDINGS = [
    " The product is 42. The answer is 42.",
    " The product is 42.\n\nTherefore, the final answer is \\boxed{42}",
    " The product is 42.",
    " The answer is 42.",
    " My answer is 48.",
    " Now I go on for so long that the token limit cuts me off.",
]
_TRAINING_STEPS = 120
_IGNORED_LABEL = -100


def save_trained_model(directory):
    tokenizer = tiny_tokenizer(can_think=False)
    chat = Chat(tokenizer)
    examples = [
        ("Count from 1 to 40, with commas.", ", ".join(map(str, range(1, 22)))),
        *(("Invent an unusual sentence.", f"Here is one: The {noun}") for noun in "abcdefgh"),
        *((QUESTION, opening + ending) for opening, ending in product(_OPENINGS, _ENDINGS)),
    ]
    sequences = [
        torch.tensor([*chat.prompt(message)[1], *chat.encode(response).tokens, tokenizer.eos_token_id])
        for message, response in examples
    ]
    input_ids = pad_sequence(sequences, batch_first=True)
    labels = pad_sequence(sequences, batch_first=True, padding_value=_IGNORED_LABEL)

    model = tiny_network(vocab_size=len(tokenizer), hidden_size=64, head_dim=16, intermediate_size=64)
    model.set_attn_implementation("sdpa")
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    verdict_transitions = [
        ([source], [target]) for source, target in pairwise([*"@YES", tokenizer.eos_token])
    ]
    for _ in range(_TRAINING_STEPS):
        model(input_ids, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        set_token_transitions(model, tokenizer, verdict_transitions)
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory
