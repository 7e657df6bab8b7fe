"""Where rollouts start: a trace up to one cut, under the strategy that wrote it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from math import log

from anchorscope.engine.rows import Guide, Row, Spans, Trunk
from anchorscope.errors import InputError
from anchorscope.facts import Trace
from anchorscope.methods.steering import Emphasis, SelfAnchor, trunks_for, walk
from anchorscope.text.chat import Chat
from anchorscope.text.outcomes import Attempt
from anchorscope.text.responses import sentences_after


def self_anchors(chat: Chat, trace: Trace) -> list[SelfAnchor]:
    """A steered trace's guide before each token of its response, up to the last cut."""
    assert trace.anchoring is not None
    if (question := chat.find(trace.question, trace.tokens[: trace.prompt_tokens])) is None:
        raise InputError("The prompt does not hold the question as it was typed, so it cannot be an anchor.")
    # With its sentence's harmonic mean for every token, each step's comes out as it was.
    logs: list[float | None] = [None] * (trace.cuts[0] - trace.prompt_tokens)
    for (start, end), confidence in zip(pairwise(trace.cuts), trace.confidences, strict=True):
        logs += [log(confidence) if confidence else None] * (end - start)
    first = SelfAnchor(trace.anchoring, question, chat.spell, trace.prompt_tokens)
    return walk(first, trace.tokens[trace.prompt_tokens : trace.cuts[-1]], logs)


def with_strengths(chat: Chat, trace: Trace) -> Trace:
    guides = self_anchors(chat, trace)
    return trace.changed(strengths=[guides[cut - trace.prompt_tokens].strength for cut in trace.cuts[:-1]])


@lru_cache(2)  # It walks the whole trace, and is the same at every cut.
def _steering(
    chat: Chat, trace: Trace, hidden: Spans, emphasis: Emphasis | None
) -> tuple[Sequence[Guide | None], Sequence[Trunk]]:
    guides: Sequence[Guide | None] = self_anchors(chat, trace) if trace.anchoring else [None]
    if emphasis:
        guides = [replace(emphasis, inner=guide) for guide in guides]
    return guides, trunks_for(trace.trunk.tokens, guides, hidden) if guides[0] or hidden else [trace.trunk]


class Origin:
    def __init__(
        self, chat: Chat, trace: Trace, cut: int, hidden: Spans = (), emphasis: Emphasis | None = None
    ) -> None:
        """What is `hidden` or has `emphasis` is so for every later token, the trace's own included."""
        self.chat, self.trace, self.prefix, place = chat, trace, trace.prefix(cut), trace.cuts[cut]
        guides, (trunk, *twins) = _steering(chat, trace, hidden, emphasis)
        self.row = Row(
            trunk=trunk,
            twins=tuple(twins),
            cut=place,
            guide=guides[place - trace.prompt_tokens if trace.anchoring else 0],
            hidden=hidden,
            max_tokens=trace.setup.token_limit - (place - trace.prompt_tokens),
            sampling=trace.sampling,
        )

    def attempt(self, seed: int, expected_tokens: int = 0) -> Attempt:
        trace, row = self.trace, replace(self.row, seed=seed, expected_tokens=expected_tokens)
        return Attempt(
            self.chat, trace.prompt, self.prefix, row, seeks_answer=trace.seeks_answers, in_form=trace.in_form
        )

    def sentences_in(self, continuation: str, after: str = "") -> list[tuple[int, str]]:
        """`after` is what the rollout wrote before that."""
        return sentences_after(
            self.trace.prompt, self.prefix + after, continuation, in_form=self.trace.in_form
        )
