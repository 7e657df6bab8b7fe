"""How large a job is, which each method turns into its cost."""

from dataclasses import dataclass

from anchorscope.facts import Trace

CHARACTERS_PER_TOKEN = 3.5
USUAL_PROMPT_TOKENS = 60
OVERRUN_TOKENS = 24  # What a rollout tends to add to the length left, asking included.
JUDGE_TOKENS = 120  # Its instructions and its reply.
SAMPLES_PER_REQUEST = 8


@dataclass(frozen=True)
class Size:
    sentences: float
    tokens: float
    rollouts: int
    """At each cut."""
    judged_behaviours: int = 0
    prompt: float = USUAL_PROMPT_TOKENS

    @property
    def drawn(self) -> float:
        """The rollouts of all its cuts."""
        return self.rollouts * (self.sentences + 1)

    @property
    def sampled_each(self) -> float:
        """The tokens of a rollout from the middle."""
        return self.tokens / 2 + OVERRUN_TOKENS

    @property
    def sent_each(self) -> float:
        """A rollout's share of its prefix, through an endpoint that gives several samples for one."""
        return (self.prompt + self.tokens / 2) / SAMPLES_PER_REQUEST

    def asking_about_each(self, shown: float) -> float:
        """The tokens of one question to a judge about every sentence, with so many of the trace shown."""
        return self.sentences * (self.prompt + 2 * JUDGE_TOKENS + shown)


def tokens_after(trace: Trace, cut: int) -> int:
    """What a rollout from this cut is expected to take."""
    return len(trace.tokens) - trace.cuts[cut] + OVERRUN_TOKENS
