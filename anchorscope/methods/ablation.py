"""Head ablation: does accuracy fall more without the receiver heads than without as many others?"""

import random
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

import numpy as np
from pydantic import Field

from anchorscope.engine.protocols import Model
from anchorscope.engine.rows import Generation, Row, Sampling, Trunk, derive_seed
from anchorscope.errors import InputError
from anchorscope.formats.parts import Estimate, Part
from anchorscope.methods.setups import choose_token_limit
from anchorscope.methods.steps import to_the_end
from anchorscope.progress import ProgressCallback, ProgressCounters, format_progress, ignore_progress
from anchorscope.request import Request
from anchorscope.stats import intervals
from anchorscope.stats.curve import Floats
from anchorscope.stats.heads import excess_kurtosis, rankable, receiver_heads
from anchorscope.text.outcomes import Attempt
from anchorscope.text.responses import sentence_cuts

Head = tuple[int, int]


class Condition(Part):
    accuracy: Estimate = Field(description="A response with no answer counts as wrong.")
    unanswered: float = Field(description="The share that gave no answer or was cut off.")


class Ablation(Part):
    model: str
    problems: int
    samples: int
    heads: list[Head] = Field(description="The receiver heads that were zeroed, as (layer, head).")
    ranked_over: int = Field(description="How many traces chose them.")
    conditions: dict[str, Condition] = Field(description="By the heads zeroed: none, receiver and random.")
    differences: dict[str, Estimate] = Field(description="In accuracy, paired by problem.")

    def __str__(self) -> str:
        lines = [
            f"{self.model}: {self.problems} problems, {self.samples} samples each, {len(self.heads)} heads "
            f"ranked over {self.ranked_over} traces. Intervals are 90%."
        ]
        for name, condition in self.conditions.items():
            share = condition.accuracy
            lines.append(
                f"{name + ' zeroed':<22}{share.estimate:>4.0%} correct [{share.low:.0%}, {share.high:.0%}], "
                f"{condition.unanswered:.0%} with no answer"
            )
        for name, change in self.differences.items():
            estimate, low, high = (f"{100 * x:+z.0f}" for x in (change.estimate, change.low, change.high))
            lines.append(f"{name:<22}{estimate:>4} points [{low}, {high}]")
        return "\n".join(lines)

    __repr__ = __str__


@dataclass(frozen=True)
class _Problem:
    request: Request
    prompt: str
    trunk: Trunk
    token_limit: int


def ablate(
    model: Model,
    requests: Sequence[Request],
    count: int,
    samples: int,
    kurtoses: Sequence[Floats] = (),
    on_progress: ProgressCallback = ignore_progress,
) -> Ablation:
    """The heads are ranked over `kurtoses`, from stored traces, and the unablated responses."""
    if model.why_opaque:
        raise InputError(
            f"Heads cannot be ablated in {model.name}: {model.why_opaque}. Choose another model."
        )
    if not requests or any(request.answer is None for request in requests):
        raise InputError(
            "Ablation measures accuracy, so it needs problems that each have a reference answer."
        )
    if any(request.in_form for request in requests):
        raise InputError("Ablation reads plain responses. Choose cot, plan-and-solve or re-read.")
    if count < 1 or not 1 <= samples <= 1_000:
        raise InputError("Ablation needs at least one head, and from 1 to 1,000 samples of each problem.")
    problems = []
    for request in requests:
        prompt, tokens = model.chat.prompt(request.message, request.system)
        limit = choose_token_limit(model, request.token_limit, len(tokens))
        problems.append(_Problem(request, prompt, Trunk(tuple(tokens)), limit))
    unranked = _kurtosis(model, problems[0].trunk, [0, 1])  # One token is enough to count the heads.
    shape = unranked.shape
    if 2 * count > np.prod(shape):
        raise InputError(
            f"{model.name} has {np.prod(shape)} heads, so at most half of those can be compared."
        )

    attempts = {"none": _solve(model, problems, samples, "with every head", on_progress)}
    usable = rankable([unranked, *kurtoses, *_kurtoses(model, problems, attempts["none"], on_progress)])
    if not usable:
        raise InputError("No response had the 8 sentences that ranking heads needs. Give harder problems.")
    receivers = receiver_heads(usable, count)
    others = sorted(set(product(range(shape[0]), range(shape[1]))) - set(receivers))
    draw = random.Random(requests[0].seed)
    # New random heads for each problem, or one lucky draw would decide the comparison.
    zeroed = {
        "receiver": [receivers] * len(problems),
        "random": [draw.sample(others, len(receivers)) for _ in problems],
    }
    for name, by_problem in zeroed.items():
        ablated = [
            replace(problem, trunk=Trunk(problem.trunk.tokens, frozenset(heads)))
            for problem, heads in zip(problems, by_problem, strict=True)
        ]
        attempts[name] = _solve(model, ablated, samples, f"without the {name} heads", on_progress)
    return _summarise(model, problems, attempts, receivers, len(usable))


def _solve(
    model: Model, problems: Sequence[_Problem], samples: int, how: str, on_progress: ProgressCallback
) -> list[list[Attempt]]:
    attempts = [[_attempt(model, problem, index) for index in range(samples)] for problem in problems]
    every = [attempt for tries in attempts for attempt in tries]
    waiting = deque(every)
    generations: list[Generation] = []
    started_at = time.monotonic()
    while waiting or model.engine.busy:
        while waiting and model.engine.has_room:
            generations.append(model.engine.add(waiting.popleft().row))
        model.engine.step()
        counters = ProgressCounters(
            tokens=sum(generation.spent for generation in generations),
            method_seconds=time.monotonic() - started_at,
            cost_done=sum(attempt.outcome is not None for attempt in every),
            cost_planned=len(every),
        )
        on_progress(f"Solving {how}", counters.progress, format_progress(counters))
    return attempts


def _attempt(model: Model, problem: _Problem, index: int) -> Attempt:
    request = problem.request
    row = Row(
        trunk=problem.trunk,
        cut=len(problem.trunk.tokens),
        max_tokens=problem.token_limit,
        seed=derive_seed(request.seed, "ablation", request.question, index),  # The same in every condition.
        sampling=Sampling(request.temperature, request.top_p),
        expected_tokens=problem.token_limit // 4,
    )
    return Attempt(model.chat, problem.prompt, "", row)


def _kurtoses(
    model: Model, problems: Sequence[_Problem], attempts: list[list[Attempt]], on_progress: ProgressCallback
) -> Iterator[Floats]:
    for number, (problem, tries) in enumerate(zip(problems, attempts, strict=True)):
        on_progress("Ranking the heads", number / len(problems), f"{number:,} of {len(problems):,} problems")
        ended = [attempt for attempt in tries if attempt.outcome and attempt.outcome.kind != "cut_off"]
        if longest := max(ended, key=lambda attempt: len(attempt.tokens), default=None):
            prompt = problem.trunk.tokens
            cuts = [
                len(prompt) + cut
                for cut, _ in sentence_cuts(model.chat.locate(longest.tokens, prompt), problem.prompt)
            ]
            if len(cuts) > 1:
                yield _kurtosis(model, Trunk((*prompt, *longest.tokens)[: cuts[-1]]), cuts)


def _kurtosis(model: Model, trunk: Trunk, cuts: Sequence[int]) -> Floats:
    return excess_kurtosis(to_the_end(model.pool_attention(trunk, cuts)).vertical.astype(float))


def _summarise(
    model: Model,
    problems: Sequence[_Problem],
    attempts: dict[str, list[list[Attempt]]],
    heads: list[Head],
    traces: int,
) -> Ablation:
    samples, shares, conditions = len(attempts["none"][0]), {}, {}
    size = len(problems) * samples
    for name, by_problem in attempts.items():
        answers = [[attempt.outcome.answer for attempt in tries if attempt.outcome] for tries in by_problem]
        shares[name] = [
            fmean(map(problem.request.is_correct, given))
            for problem, given in zip(problems, answers, strict=True)
        ]
        conditions[name] = Condition(
            accuracy=Estimate.of(intervals.share_over_problems(shares[name], samples), size),
            unanswered=sum(given.count(None) for given in answers) / size,
        )
    differences = {
        f"{a} − {b}": Estimate.of(
            intervals.paired_difference(np.subtract(shares[a], shares[b]).tolist()), 2 * size
        )
        for a, b in (("receiver", "none"), ("random", "none"), ("receiver", "random"))
    }
    return Ablation(
        model=model.name,
        problems=len(problems),
        samples=samples,
        heads=heads,
        ranked_over=traces,
        conditions=conditions,
        differences=differences,
    )
