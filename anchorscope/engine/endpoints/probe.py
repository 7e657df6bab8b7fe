"""Before anything is spent: does the endpoint continue a prefix, and does it sample?"""

from contextlib import suppress
from dataclasses import replace

from anchorscope.engine.endpoints.client import Client, RefusedError
from anchorscope.engine.endpoints.completions import Completions
from anchorscope.engine.rows import GREEDY, Sampling, derive_seed
from anchorscope.errors import ModelError
from anchorscope.text.chat import Chat

_COUNTING = (
    "Count from 1 to 40, with commas.",
    "".join(f"{number}, " for number in range(1, 19)).strip(),
    "19",
)
_INVENTING = "Invent an unusual sentence.", "Here is one: The"
_HOT = Sampling(temperature=1.0, top_p=1.0)
_SAMPLE_TOKENS = 12
_SEEDS = 4
_SPARE_TOKENS = 2  # A start token, or a boundary that is tokenized differently.


def probe(client: Client, chat: Chat) -> Completions:
    """Finds whether it takes token ids, and how many samples one request can have."""
    completions = Completions(client, chat, takes_tokens=True)
    try:
        _check_continuation(completions)
    except RefusedError:
        completions = replace(completions, takes_tokens=False)
        _check_continuation(completions)

    context = _tokens(chat, *_INVENTING)
    singles = (completions.request(context, 1, _SAMPLE_TOKENS, _HOT, derive_seed(s)) for s in range(_SEEDS))
    if len({future.result().choices[0].text for future in singles}) == 1:
        raise ModelError(
            f"The endpoint {client.name} gives equal samples for different seeds, so rollouts would "
            "measure nothing. Turn off its response cache or greedy decoding."
        )
    count = client.endpoint.samples
    while count > 1:
        with suppress(ModelError):  # Too many for this server.
            texts = [
                c.text
                for c in completions.request(context, count, _SAMPLE_TOKENS, _HOT, 0, attempts=1)
                .result()
                .choices
            ]
            return replace(completions, samples=len(texts) if len(set(texts)) > 1 else 1)
        count //= 2
    return completions


def _tokens(chat: Chat, message: str, prefix: str) -> list[int]:
    prompt = chat.prompt(message)[1]
    return [*prompt, *chat.encode_after(prefix, prompt)]


def _check_continuation(completions: Completions) -> None:
    message, prefix, following = _COUNTING
    context, name = _tokens(completions.chat, message, prefix), completions.client.name
    answer = completions.request(context, 1, 4, GREEDY, 0).result()
    if not answer.choices[0].text.strip().startswith(following):
        raise RefusedError(
            f"The endpoint {name} does not continue a prefix: it most likely turns the prompt into a chat "
            "message. Choose a host or provider that serves raw completions."
        )
    if answer.prompt_tokens and abs(answer.prompt_tokens - len(context)) > _SPARE_TOKENS:
        raise RefusedError(
            f"The endpoint {name} read {answer.prompt_tokens} tokens in a prompt of {len(context)}: it wraps "
            "the prompt in a template, or serves another model. Choose a host that serves raw completions."
        )
