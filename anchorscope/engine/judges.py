"""Judges: a model that runs here, or one behind `/v1/chat/completions`. Both decode greedily."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from math import sumprod
from typing import TYPE_CHECKING, Any

from anchorscope.engine.endpoints.client import CHARACTERS_PER_TOKEN, Answer, Client, RefusedError
from anchorscope.engine.endpoints.completions import STEP_SECONDS
from anchorscope.engine.protocols import Model, Reply, Stepper
from anchorscope.engine.rows import GREEDY, Completion, Row, Trunk
from anchorscope.errors import ModelError
from anchorscope.text.thinking import after_thinking

if TYPE_CHECKING:
    from torch import Tensor

_THINKING_TOKENS = 4_096
_PLAIN_TOKENS = 48
_RATING_OPENS = "Rating: "
_DIGITS = range(1, 10)


def _said(text: str, cut_off: bool, prompt: str = "") -> str:
    """The mark keeps a last line that broke off from being read as a verdict."""
    said = after_thinking(text, prompt)
    return f"{said} [cut off]" if said and cut_off else said


class LocalJudge:
    def __init__(self, model: Model) -> None:
        self.model, self.engine = model, model.engine

    def ask(self, message: str) -> Reply:
        return self._reply(message, self.model.chat.prompt(message)[1])

    def rate(self, shared: str, question: str) -> Reply:
        """One that does not think gives the mean of the digits, each weighted by its chance."""
        chat = self.model.chat
        message, opening = f"{shared}\n\n{question}", chat.prompt(shared)[1]
        if chat.can_think:
            return self._reply(message, opening)
        tokens = [*chat.prompt(message)[1], *chat.encode(_RATING_OPENS).tokens]
        digits, reply = [chat.encode(str(digit)).tokens[-1] for digit in _DIGITS], Reply(cancel=lambda: None)

        def weigh(logits: Tensor, _: Sequence[int]) -> Tensor:
            chances = logits[digits].float().softmax(0).tolist()
            reply.text, reply.spent = f"{sumprod(chances, _DIGITS):.4f}", 1
            return logits

        return self._start(reply, tokens, opening, max_tokens=1, hook=weigh)

    def _reply(self, message: str, opening: Sequence[int]) -> Reply:
        chat, reply = self.model.chat, Reply(cancel=lambda: None)
        prompt, tokens = chat.prompt(message)

        def read(completion: Completion) -> None:
            reply.text, reply.spent = (
                _said(chat.decode(completion.tokens), completion.cut_off, prompt),
                len(completion.tokens),
            )

        length = min(
            self.model.context_tokens - len(tokens), _THINKING_TOKENS if chat.can_think else _PLAIN_TOKENS
        )
        return self._start(reply, tokens, opening, max_tokens=length, then=read)

    def _start(self, reply: Reply, tokens: Sequence[int], opening: Sequence[int], **fields: Any) -> Reply:
        """What `tokens` has in common with `opening` is read once for all the replies that share it."""
        if self.model.context_tokens - len(tokens) < _PLAIN_TOKENS:
            reply.text = ""
            return reply
        cut = next(
            (at for at, (a, b) in enumerate(zip(tokens, opening, strict=False)) if a != b), len(opening)
        )
        row = Row(trunk=Trunk(tuple(opening)), cut=cut, forced=tokens[cut:], sampling=GREEDY, **fields)
        reply.cancel = self.engine.add(row).cancel
        return reply


class ChatJudge:
    model = None

    def __init__(self, client: Client) -> None:
        self._client = client
        self._waiting: deque[tuple[str, Reply]] = deque()
        self._sent: dict[Future[Answer], Reply] = {}
        # Once this has passed, a refusal is about one message, and not about the set-up.
        self._request("Reply with the word yes.").result()

    @property
    def engine(self) -> Stepper:
        return self

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._sent)

    @property
    def has_room(self) -> bool:
        return len(self._waiting) < self._client.endpoint.concurrency

    def ask(self, message: str) -> Reply:
        reply = Reply(cancel=lambda: setattr(reply, "text", reply.text or ""))
        self._waiting.append((message, reply))
        return reply

    def rate(self, shared: str, question: str) -> Reply:
        return self.ask(f"{shared}\n\n{question}")

    def step(self) -> None:
        for future in [future for future, reply in self._sent.items() if reply.text is not None]:
            future.cancel()
            del self._sent[future]
        while self._waiting and len(self._sent) < self._client.endpoint.concurrency:
            message, reply = self._waiting.popleft()
            if reply.text is None:
                reply.spent = len(message) // CHARACTERS_PER_TOKEN
                self._sent[self._request(message)] = reply
        for future in wait(self._sent, STEP_SECONDS, FIRST_COMPLETED).done:
            reply = self._sent.pop(future)
            try:
                answer = future.result()
                reply.text, reply.spent = (
                    _said(answer.choices[0].text, answer.choices[0].cut_off),
                    answer.total_tokens or reply.spent,
                )
            except RefusedError:  # Too long for it, or against its policy.
                reply.text = ""
            except ModelError as error:
                reply.error = error

    def _request(self, message: str) -> Future[Answer]:
        fields = {
            "messages": [{"role": "user", "content": message}],
            "temperature": 0,
            "max_tokens": _THINKING_TOKENS,
        }
        return self._client.post("chat/completions", fields)
