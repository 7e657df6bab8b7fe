"""Rows, as requests to `/v1/completions`."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any

from anchorscope.engine.endpoints.client import Answer, Choice, Client
from anchorscope.engine.rows import Generation, Row, Sampling, derive_seed
from anchorscope.errors import ModelError
from anchorscope.text.chat import Chat

STEP_SECONDS = 0.05
_END = -1


@dataclass(frozen=True)
class Completions:
    """How one endpoint is asked to continue tokens."""

    client: Client
    chat: Chat
    takes_tokens: bool
    samples: int = 1

    def request(
        self,
        tokens: Sequence[int],
        count: int,
        length: int,
        sampling: Sampling,
        seed: int,
        **options: Any,
    ) -> Future[Answer]:
        # Every setting is sent, under each server's name for it: their defaults are not neutral.
        fields: dict[str, Any] = {
            "prompt": list(tokens) if self.takes_tokens else self.chat.prompt_text(tokens),
            "n": count,
            "max_tokens": length,
            "seed": seed % 2**30,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "top_k": self.chat.vocabulary_size,  # Servers disagree on whether 0 or -1 means none.
            "min_p": 0,
            "frequency_penalty": 0,
            "presence_penalty": 0,
            "repetition_penalty": 1,
            "repeat_penalty": 1,
            "stop": [self.chat.end_of_turn],
            "skip_special_tokens": False,
            "spaces_between_special_tokens": False,
            "preserved_tokens": self.chat.marker_tokens,
        }
        return self.client.post("completions", fields, **options)


def _context(generation: Generation) -> list[int]:
    return [*generation.row.trunk.tokens[: generation.row.cut], *generation.own]


def _asks(generation: Generation) -> tuple[object, ...]:
    row = generation.row
    return row.cut, row.max_tokens - len(generation.sampled), row.sampling, row.trunk, generation.own


class CompletionsEngine:
    """Rows with one prompt share a request. Units come in order of their cuts, and so do the requests."""

    def __init__(self, completions: Completions) -> None:
        self._completions, self._samples = completions, completions.samples
        self._concurrency = completions.client.endpoint.concurrency
        self._waiting: list[Generation] = []
        self._sent: dict[Future[Answer], list[Generation]] = {}

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._sent)

    @property
    def has_room(self) -> bool:
        return len(self._waiting) < (self._concurrency - len(self._sent) + 1) * self._samples

    def add(self, row: Row) -> Generation:
        if row.hook or row.changes_attention:
            raise ModelError("A model behind an endpoint cannot be steered, nor its attention changed.")
        self._waiting.append(Generation(row))
        return self._waiting[-1]

    def step(self) -> None:
        self._waiting = [generation for generation in self._waiting if not generation.ended]
        for future in [future for future, group in self._sent.items() if all(g.ended for g in group)]:
            future.cancel()
            del self._sent[future]
        while self._waiting and len(self._sent) < self._concurrency:
            self._send()
        for future in wait(self._sent, STEP_SECONDS, FIRST_COMPLETED).done:
            self._receive(future, self._sent.pop(future))

    def _send(self) -> None:
        first = self._waiting[0]
        row, context, asked = first.row, _context(first), _asks(first)
        most = self._samples if row.sampling.temperature else 1  # vLLM refuses several greedy samples.
        group = [generation for generation in self._waiting if _asks(generation) == asked][:most]
        self._waiting = [generation for generation in self._waiting if generation not in group]
        first.charge(len(context))
        seed, length = derive_seed(row.seed, first.spent), row.max_tokens - len(first.sampled)
        self._sent[
            self._completions.request(context, len(group), length, row.sampling, seed, on_waste=first.charge)
        ] = group

    def _receive(self, future: Future[Answer], group: list[Generation]) -> None:
        try:
            answer = future.result()
        except ModelError as error:
            for generation in group:
                generation.fail(error)
            return
        if answer.prompt_tokens:  # Some hosts count the prompt once for each sample.
            group[0].charge(answer.prompt_tokens - len(_context(group[0])))
        if answer.given < len(group):
            self._samples = answer.given
        for generation, choice in zip(group, answer.choices, strict=False):
            self._accept(generation, choice)
        # First in line, while the server still has their prefix.
        self._waiting[:0] = [generation for generation in group if not generation.ended]

    def _accept(self, generation: Generation, choice: Choice) -> None:
        """A server that stops short of the row's own limit has not cut it off: the rest is asked for."""
        row, chat = generation.row, self._completions.chat
        text, ending, _ = choice.text.partition(chat.end_of_turn)
        tokens = [
            *chat.encode_after(text, _context(generation)),
            *([] if choice.cut_off and not ending else [_END]),
        ]
        if not tokens:
            generation.fail(
                ModelError("The endpoint's context is too short for this trace. Set its context_tokens.")
            )
        for token in tokens:
            if generation.ended or generation.row is not row:
                break
            generation.accept(token, (_END,))
