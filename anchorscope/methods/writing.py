"""The step before any method: have the model write a trace, or take in one that was pasted."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

from anchorscope.engine.protocols import Model
from anchorscope.engine.rows import Generation, Row, Trunk, derive_seed
from anchorscope.errors import AnchorscopeError, raise_first
from anchorscope.facts import Outcome, Spent, Trace
from anchorscope.methods.origins import Origin, with_strengths
from anchorscope.methods.reading import Reading
from anchorscope.methods.setups import choose_token_limit, opening_of, setup_of
from anchorscope.methods.steering import confidence_of
from anchorscope.request import Request
from anchorscope.text.groups import AnswerGroups
from anchorscope.text.outcomes import Attempt, answer_in
from anchorscope.text.responses import sentence_cuts, sentences_after
from anchorscope.text.thinking import fit_to_prompt
from anchorscope.text.tokens import Tokenized

# How many traces are drawn in each round. The first that finishes will do for "any".
_ROUNDS = {"any": (1, 3), "first": (1,), "correct": (8, 24), "incorrect": (8, 24)}


class Writing:
    """A task whose one result is the trace."""

    def __init__(self, model: Model, request: Request, rounds: Sequence[int] = ()) -> None:
        self._model, self._request, self._started, chat = model, request, time.monotonic(), model.chat
        prompt, tokens = (
            (request.prompt, chat.encode_prompt(request.prompt))
            if request.prompt
            else chat.prompt(request.message, request.system)
        )
        self._pasted = None
        if request.trace is not None:
            response = chat.without_end_of_turn(request.trace)
            self._pasted = chat.encode(response if request.in_form else fit_to_prompt(response, prompt))
        pasted = len(self._pasted.tokens) if self._pasted else 0
        self._token_limit = choose_token_limit(model, request.token_limit, len(tokens), pasted)
        self._blank = self._start(prompt, tokens)
        self._rounds = list(rounds or _ROUNDS[request.want])
        self._attempts: list[Attempt] = []
        self._generations: list[Generation] = []
        self._reading: Reading | None = None
        self.finished = False
        if self._pasted:
            self._conclude_pasted(self._pasted)
        else:
            self._draw()

    def _start(self, prompt: str, prompt_tokens: Sequence[int]) -> Trace:
        """The trace before its first sentence."""
        request, model = self._request, self._model
        opening = opening_of(model.chat, prompt) if request.in_form and not self._pasted else ""
        tokens = (*prompt_tokens, *(model.chat.encode_after(opening, prompt_tokens) if opening else ()))
        return Trace(
            question=request.question,
            reference=request.answer,
            model=model.name,
            setup=setup_of(model, request, self._token_limit),
            prompt=prompt,
            opening=opening,
            sentences=[],
            conclusion="",
            outcome=Outcome("no_answer"),
            draws=0,
            seeks_answers=request.seeks_answers,
            tokens=tokens,
            prompt_tokens=len(prompt_tokens),
            cuts=[len(tokens)],
            strategy=request.strategy,
            anchoring=request.steering,
        )

    @property
    def activity(self) -> str:
        if self._pasted:
            return "Reading the trace"
        if self._request.want in ("any", "first"):
            return "Writing the trace"
        return f"Drawing traces until one is {self._request.want}: {self._ended} so far"

    @property
    def _ended(self) -> int:
        return sum(attempt.outcome is not None for attempt in self._attempts)

    @property
    def draft(self) -> str:
        """The text so far of the first trace that is still being written."""
        live = (g.own for g in self._generations if not g.ended and not self._pasted)
        return self._blank.opening + self._model.chat.decode(next(live, ()))

    @property
    def spent(self) -> int:
        return sum(generation.spent for generation in self._generations)

    def collect(self) -> Sequence[Trace]:
        raise_first(generation.error for generation in self._generations)
        # In order of drawing: taking the first to end would favour short traces.
        for draws, attempt in enumerate(self._attempts, 1):
            if attempt.outcome is None or (self._reading and not self._reading.generation.ended):
                return []
            if self._pasted or self._is(self._request.want, attempt):
                self.cancel()
                self.finished = True
                return [self._trace(attempt, 0 if self._pasted else draws)]
        if not self._rounds:
            raise AnchorscopeError(self._nothing_wanted())
        self._draw()
        return []

    def wait(self, on_step: Callable[[], None] = lambda: None) -> Trace:
        """Step the engine until the trace is written, calling `on_step` after each step."""
        while not (written := self.collect()):
            self._model.engine.step()
            on_step()
        return written[0]

    def cancel(self) -> None:
        for generation in self._generations:
            generation.cancel()

    def _draw(self) -> None:
        origin = Origin(self._model.chat, self._blank, 0)
        for _ in range(self._rounds.pop(0)):
            seed = derive_seed(self._request.seed, "trace", len(self._attempts))
            self._attempts.append(origin.attempt(seed, self._token_limit // 4))
            self._generations.append(self._model.engine.add(self._attempts[-1].row))

    def _conclude_pasted(self, pasted: Tokenized) -> None:
        blank, chat = self._blank, self._model.chat
        trunk = Trunk((*blank.tokens, *pasted.tokens))
        row = Row(trunk=trunk, cut=len(trunk.tokens), max_tokens=0)
        attempt = Attempt(
            chat, blank.prompt, pasted.text, row, seeks_answer=blank.seeks_answers, in_form=blank.in_form
        )
        self._attempts.append(attempt)
        # With no thinking markers of its own it is a whole response, whatever the template opens.
        answer = answer_in(chat.without_end_of_turn(self._request.trace or ""), "", in_form=blank.in_form)
        if blank.seeks_answers and answer is not None:
            attempt.outcome = Outcome("answer", answer)
        elif asking := attempt.conclude():
            self._generations.append(self._model.engine.add(asking))
        if blank.anchoring:  # Its rollouts are steered by the confidence that the model would have had.
            whole = blank.changed(tokens=trunk.tokens, cuts=[row.cut])
            self._reading = Reading(self._model, whole, blank.prompt_tokens, row.cut)
            self._generations.append(self._reading.generation)

    def _is(self, want: str, attempt: Attempt) -> bool:
        outcome, blank = attempt.outcome, self._blank
        if not outcome or (outcome.kind == "cut_off" and want != "first"):
            return False
        said = sentences_after(blank.prompt, blank.opening, attempt.text, in_form=blank.in_form)
        if not any(text for _, text in said):
            return False
        if want in ("any", "first"):
            return True
        is_correct = self._request.is_correct(outcome.answer)
        return outcome.answer is not None and is_correct == (want == "correct")

    def _nothing_wanted(self) -> str:
        outcomes = [attempt.outcome for attempt in self._attempts if attempt.outcome]
        answers = [outcome.answer for outcome in outcomes if outcome.answer is not None]
        drawn = len(outcomes)
        if all(outcome.kind == "cut_off" for outcome in outcomes):
            return f"All {drawn} traces were cut off at {self._token_limit:,} tokens. Raise the token limit."
        if self._request.want in ("any", "first") or not answers:
            return f"None of {drawn} traces gave an answer. Reword the question, or choose another model."
        labels = AnswerGroups(answers, self._request.answer).labels
        common = Counter(labels[answer] for answer in answers).most_common(4)
        return (
            f"None of {drawn} traces was {self._request.want}. The commonest answers: "
            f"{', '.join(f'{answer} ({count}×)' for answer, count in common)}. "
            "Check the reference answer, try another seed, or take the first trace."
        )

    def _trace(self, attempt: Attempt, draws: int) -> Trace:
        blank, chat, first = self._blank, self._model.chat, self._blank.prompt_tokens
        response = self._pasted or chat.locate([*blank.tokens[first:], *attempt.tokens], blank.tokens[:first])
        opened = (len(blank.tokens) - first, len(blank.opening))
        found = sentence_cuts(response, blank.prompt, self._request.steps, in_form=blank.in_form)
        cuts, ends = zip(*sorted({max(cut, opened) for cut in found}), strict=True)
        self._request.check_size(len(cuts) - 1)
        trace = blank.changed(
            opening=response.text[: ends[0]],
            sentences=[response.text[start:end] for start, end in pairwise(ends)],
            conclusion=response.text[ends[-1] :],
            outcome=attempt.outcome,
            draws=draws,
            tokens=(*blank.tokens[:first], *response.tokens),
            cuts=[first + cut for cut in cuts],
        )
        if self._request.want == "first":
            seconds = self._generations[0].seconds or time.monotonic() - self._started
            trace = trace.changed(spent=Spent(tokens=len(attempt.tokens), seconds=round(seconds, 3)))
        if not trace.anchoring:
            return trace
        logs = (
            self._reading.log_probabilities
            if self._reading
            else [*[None] * opened[0], *self._generations[draws - 1].log_probabilities]
        )
        return with_strengths(
            chat, trace.changed(confidences=[confidence_of(logs[a:b]) for a, b in pairwise(cuts)])
        )
