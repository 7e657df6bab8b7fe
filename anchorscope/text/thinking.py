"""Thinking blocks: where a response's reasoning starts and ends."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Markers:
    opener: str
    closer: str
    closing: str
    """What the model itself writes between its last thought and its answer."""


_FINAL_CHANNEL = "<|end|><|start|>assistant<|channel|>final<|message|>"
MARKERS = (
    Markers("<think>", "</think>", "\n</think>\n\n"),
    Markers("[THINK]", "[/THINK]", "[/THINK]"),
    Markers("<seed:think>", "</seed:think>", "</seed:think>"),
    Markers("<|channel|>analysis<|message|>", "<|end|>", _FINAL_CHANNEL),
)
ANSWER_REQUEST = "Therefore, the final answer is \\boxed{"


@dataclass(frozen=True)
class Parts:
    """A response in three pieces. With no thinking block, all of it is reasoning."""

    opening: str
    reasoning: str
    conclusion: str
    markers: Markers | None

    @property
    def answer_text(self) -> str:
        """The text in which a marked answer counts."""
        return self.conclusion if self.markers else self.reasoning

    @property
    def forced_answer_suffix(self) -> str:
        if self.markers and not self.conclusion:
            return self.markers.closing + ANSWER_REQUEST
        return "\n\n" + ANSWER_REQUEST


def opened_by(prompt: str) -> Markers | None:
    """The thinking block that the prompt leaves open, if it leaves one."""
    ending = prompt[-200:].rstrip()
    return next((markers for markers in MARKERS if ending.endswith(markers.opener)), None)


def divide(response: str, prompt: str = "") -> Parts:
    body = response.lstrip()
    markers = next((markers for markers in MARKERS if body.startswith(markers.opener)), None)
    if markers:
        body = body.removeprefix(markers.opener).lstrip("\r\n")
    else:
        body = response
        markers = opened_by(prompt) or next((m for m in MARKERS if m.closer in response), None)
    if markers is None:
        return Parts("", response, "", None)
    reasoning, closer, rest = body.partition(markers.closer)
    return Parts(response[: len(response) - len(body)], reasoning, closer + rest, markers)


def fit_to_prompt(response: str, prompt: str) -> str:
    """Make a pasted response open its thinking block exactly once, counting the prompt."""
    parts = divide(response, prompt)
    if parts.markers is None:
        return response
    opening = "" if opened_by(prompt) else parts.opening or parts.markers.opener + "\n"
    return opening + parts.reasoning + parts.conclusion


def after_thinking(response: str, prompt: str = "") -> str:
    """All of a response with no thinking block, and none of one that never closes it."""
    parts = divide(response, prompt)
    if parts.markers is None:
        return response
    return parts.conclusion.removeprefix(parts.markers.closing).removeprefix(parts.markers.closer)
