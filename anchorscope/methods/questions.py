"""A unit of questions to a judge. Each reply is kept as a rollout, whose answer is what was read in it."""

from collections.abc import Callable, Mapping, Sequence

from anchorscope.engine.protocols import Reply
from anchorscope.errors import raise_first
from anchorscope.facts import Outcome, Rollout
from anchorscope.methods.steps import Subject, Unit

CHARACTERS_PER_COST = 30  # A judge reads about ten times as fast as a model samples.
_KEPT_CHARACTERS = 2_000


class Questions:
    cost_in_flight = 0

    def __init__(
        self,
        ask: Callable[[str], Reply],
        cut: int,
        messages: Mapping[int, str | None],
        read: Callable[[str], str | None],
    ) -> None:
        """A message of None has nothing to judge. `read` gives None for a reply that cannot be read."""
        self._cut, self._messages, self._read = cut, dict(messages), read
        self._replies = {message: ask(message) for message in dict.fromkeys(messages.values()) if message}

    @property
    def finished(self) -> bool:
        return not self._messages

    @property
    def spent(self) -> int:
        return sum(reply.spent for reply in self._replies.values())

    def cancel(self) -> None:
        for reply in self._replies.values():
            reply.cancel()

    def collect(self) -> Sequence[Rollout]:
        ended = []
        for index, message in list(self._messages.items()):
            if (text := self._replies[message].text if message else "") is not None:
                outcome = Outcome.of(self._read(text))
                ended.append(Rollout(self._cut, index, outcome, None, None, None, text[:_KEPT_CHARACTERS]))
                del self._messages[index]
        if not ended:
            raise_first(reply.error for reply in self._replies.values())
        return ended


def for_each_sentence(subject: Subject, series: str, rank: int, cost: int) -> list[Unit]:
    """One question to the request's judge about each sentence that has no reply yet."""
    done, size = {reply.cut for reply in subject.known.rollouts(series)}, len(subject.document.sentences)
    return [Unit(index, 0, 1, rank, cost, judge=subject.judge) for index in range(size) if index not in done]
