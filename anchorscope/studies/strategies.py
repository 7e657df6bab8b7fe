"""Strategies side by side, on the same problems: accuracy, tokens and time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from anchorscope.formats.report import Figure, Row, Section
from anchorscope.studies.digest import Digest
from anchorscope.studies.sample import Kind, Sample, measured

_MOST_LEVELS = 6
_Groups = dict[str, Sample]


def compared(sample: Sample) -> Iterator[Section]:
    drawn = sample.where(lambda digest: digest.spent)
    arms = drawn.grouped(_arm_of(drawn))
    if len(arms) < 2:
        return
    # The baseline is plain chain of thought where there is one.
    arms = dict(sorted(arms.items(), key=lambda named: named[1].digests[0].strategy != "cot"))
    first, *others = dict.fromkeys(_baselines(arms).values())
    baseline = f"the same model's {arms[first].digests[0].strategy}" if others else first
    sets = {digest.problem_set for digest in drawn}

    def by_set(digest: Digest) -> str:
        return digest.problem_set if len(sets) > 1 else ""

    def means(
        of: Callable[[Digest], float | None], kind: Kind = "mean", group: Callable[[Digest], str] = by_set
    ) -> list[Row]:
        return measured(
            part.mean(name, [of(digest) for digest in part], kind, series)
            for name, arm in arms.items()
            for series, part in arm.grouped(group).items()
        )

    figure = partial(Figure, counts="traces")
    correct = partial(figure, axis="Correct", unit="share")
    paired = partial(
        figure,
        caption=f"Each problem under a strategy, minus the same problem under {baseline}.",
        axis="Change, in points",
        unit="points",
    )
    accuracy = correct(
        key="strategy-accuracy",
        title="Accuracy by strategy",
        caption="No answer, and being cut off, count as wrong.",
        rows=means(lambda digest: digest.solved, "share"),
    )
    change = paired(key="strategy-change", title=f"Accuracy against {baseline}", rows=_changes(arms, by_set))
    figures = [accuracy, change]
    if level := _level_of(drawn):
        figures += [
            correct(
                key="strategy-accuracy-by-difficulty",
                title="Accuracy by difficulty",
                caption="By the stated difficulty.",
                rows=means(lambda digest: digest.solved, "share", level),
            ),
            paired(
                key="strategy-change-by-difficulty",
                title=f"Against {baseline}, by difficulty",
                rows=_changes(arms, level),
            ),
        ]
    figures += [
        figure(
            key="strategy-tokens",
            title="Tokens",
            caption="Those that were sampled for the response.",
            axis="Tokens a trace",
            unit="number",
            rows=means(lambda digest: digest.spent.tokens if digest.spent else None),
        ),
        figure(
            key="strategy-seconds",
            title="Time",
            caption="A trace's share of the batches that it ran in, with its prompt. "
            "A fuller batch makes each cheaper.",
            axis="Seconds a trace",
            unit="number",
            rows=means(lambda digest: digest.spent.seconds if digest.spent else None),
        ),
        figure(
            key="strategy-form",
            title="Keeping the form",
            caption="Responses whose JSON reaches a final answer.",
            axis="Responses",
            unit="share",
            rows=means(lambda digest: digest.stays_in_form, "share"),
        ),
    ]
    clear = [
        f"{row.name}: {change.in_words(row)}."
        for row in change.rows
        if row.low is not None and row.high is not None and (row.low > 0 or row.high < 0)
    ]
    finding = (
        f"Against {baseline}, {' '.join(clear)}"
        if clear
        else f"No strategy's accuracy differs from that of {baseline} beyond noise."
    )
    yield Section(
        title="Strategies",
        finding=finding if accuracy.rows else "Accuracy needs the problems' answers.",
        figures=figures,
    )


def _arm_of(sample: Sample) -> Callable[[Digest], str]:
    """A study of stored traces has their models as its conditions."""
    conditions = {digest.condition for digest in sample}
    if len({(digest.condition, digest.strategy) for digest in sample}) == len(conditions):
        return lambda digest: digest.condition
    return lambda digest: digest.strategy + f", {digest.condition.rpartition('/')[2]}" * (len(conditions) > 1)


def _level_of(sample: Sample) -> Callable[[Digest], str] | None:
    """Many levels are put into thirds."""
    stated = [digest.difficulty for digest in sample if digest.difficulty is not None]
    if len(set(stated)) < 2:
        return None
    easy, hard = np.quantile(stated, [1 / 3, 2 / 3])
    has_few = len(set(stated)) <= _MOST_LEVELS

    def level(digest: Digest) -> str:
        if (difficulty := digest.difficulty) is None:
            return "not stated"
        if has_few:
            return f"level {difficulty:g}"
        return (
            "1: easiest third" if difficulty <= easy else "2: middle" if difficulty <= hard else "3: hardest"
        )

    return level


def _baselines(arms: _Groups) -> dict[str, str]:
    """For each arm, the first with its model. Where every model has one arm, the first of all."""
    models = {name: arm.digests[0].model for name, arm in arms.items()}
    firsts = {model: name for name, model in reversed(models.items())}
    return {name: firsts[models[name]] if len(firsts) < len(arms) else next(iter(arms)) for name in arms}


def _changes(arms: _Groups, group: Callable[[Digest], str]) -> list[Row]:
    rows = []
    for name, baseline in _baselines(arms).items():
        arm = arms[baseline]
        means = arm.by_problem([digest.solved for digest in arm])
        base = {digest.problem: means[number] for digest, number in zip(arm, arm.problems, strict=True)}
        for series, part in arms[name].grouped(group).items() if name != baseline else ():
            before = [base.get(digest.problem, np.nan) for digest in part]
            rows.append(part.change(name, np.array([d.solved for d in part], float) - before, series))
    return measured(rows)
