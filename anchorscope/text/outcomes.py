"""How a continuation ended: with an answer, with none, or at the token limit."""

from collections.abc import Sequence
from dataclasses import replace

from anchorscope.engine.rows import GREEDY, Completion, Row, Sampling
from anchorscope.facts import Outcome
from anchorscope.text.answers import box_content, marked_answer, stated_answer
from anchorscope.text.chat import CONTEXT_TOKENS, Chat
from anchorscope.text.plans import START, pieces_of, readable
from anchorscope.text.thinking import divide

_ANSWER_TOKENS = 64
ASKING_TOKENS = _ANSWER_TOKENS + 32
"""The room that the context must keep, past the token limit, to ask for an answer."""


def answer_in(response: str, prompt: str, *, in_form: bool) -> str | None:
    pieces, form = pieces_of(response) if in_form else ([], START)
    if not pieces:
        return marked_answer(divide(response, prompt).answer_text)
    if pieces[-1].kind == "answer" and form.phase != "value":
        answer = stated_answer(readable(response, pieces[-1]))
    else:
        prose = response[pieces[-1].close :].replace('"}', '"\n')
        answer = marked_answer("\n".join([*(readable(response, piece) for piece in pieces), prose]))
    return _without_closers(answer)


def _without_closers(answer: str | None) -> str | None:
    """Those of a string or an object that opened before the answer."""
    while answer and (answer.count('"') % 2 or answer.count("}") > answer.count("{")):
        answer = stated_answer(answer[: max(answer.rfind('"'), answer.rfind("}"))])
    return answer


class Attempt:
    """A row, followed to its outcome. One that ends with no marked answer is asked for it once."""

    def __init__(
        self,
        chat: Chat,
        prompt: str,
        prefix: str,
        row: Row,
        *,
        seeks_answer: bool = True,
        in_form: bool = False,
    ) -> None:
        self._seeks_answer = seeks_answer
        self._chat, self._prompt, self._prefix = chat, prompt, prefix
        self._in_form, self._followed = in_form, (-1, START)
        self.row = replace(row, then=self.read, stop=self.has_answered if in_form else None)
        self.context = row.trunk.tokens[max(0, row.cut - CONTEXT_TOKENS) : row.cut]
        self.tokens: Sequence[int] = ()
        self.text = ""
        self.outcome: Outcome | None = None

    def has_answered(self, tokens: Sequence[int]) -> bool:
        """In SELF-ANCHOR's form, which a small model would otherwise start again."""
        if not self._in_form:
            return False
        count, form = self._followed
        if len(tokens) != count + 1:
            count, form = 0, START.after(self._prefix)
        self._followed = len(tokens), form.after("".join(map(self._chat.spell, tokens[count:])))
        return self._followed[1].has_answered

    def read(self, completion: Completion) -> Row | None:
        self.tokens, self.text = completion.tokens, self._chat.decode(completion.tokens, self.context)
        if completion.cut_off:
            self.outcome = Outcome("cut_off")
            return None
        return self.conclude()

    def conclude(self) -> Row | None:
        """Take the marked answer, or else give the row that asks for one."""
        if not self._seeks_answer:
            self.outcome = Outcome("no_answer")
            return None
        response = self._prefix + self.text
        if (answer := answer_in(response, self._prompt, in_form=self._in_form)) is not None:
            self.outcome = Outcome("answer", answer)
            return None
        return self.asking(
            self._chat.encode(divide(response, self._prompt).forced_answer_suffix).tokens, GREEDY
        )

    def asking(self, suffix: Sequence[int], sampling: Sampling) -> Row:
        """The row that opens a box, and ends when the model closes it."""
        return replace(
            self.row,
            forced=suffix,
            sampling=sampling,
            max_tokens=_ANSWER_TOKENS,
            stop=lambda tokens: box_content(self._chat.decode(tokens)) is not None,
            then=self._read_reply,
        )

    def _read_reply(self, reply: Completion) -> None:
        answer = marked_answer("\\boxed{" + self._chat.decode(reply.tokens))
        answer = _without_closers(answer) if self._in_form else answer
        self.outcome = Outcome.of(answer, asked=True)
