"""What some methods will come to on a trace, before any is planned. None stands for the defaults."""

from collections.abc import Collection

from anchorscope.methods import METHODS
from anchorscope.methods.size import Size
from anchorscope.methods.steps import Method, Subject


def cost(size: Size, names: Collection[str] | None) -> float:
    """In sampled tokens or their equal."""
    return sum(method.cost(size) for method in _methods(names))


def estimate_adaptive_cost(subject: Subject, names: Collection[str], planned_cost: int) -> int:
    """Add the unplanned rounds and methods to `planned_cost`, so that progress seldom decreases."""
    trace = subject.trace
    sentence_count = len(trace.sentences)
    size = Size(
        sentence_count, trace.cuts[-1] - trace.cuts[0], subject.request.rollouts_per_cut(sentence_count)
    )
    later_names = [name for name in names if name not in ("resampling", "forced")]
    return round(max(cost(size, names), planned_cost + cost(size, later_names)))


def billed_tokens(size: Size, names: Collection[str] | None, *, for_sampling: bool = True) -> int:
    """Sent to endpoints and sampled there. Without `for_sampling`, only a judge is behind one."""
    billed = (method for method in _methods(names) if for_sampling or method.needs != "sampling")
    return round(sum(method.billed(size) for method in billed))


def estimate_sampled_tokens(size: Size, names: Collection[str] | None) -> int:
    """Estimate the tokens that the trace's own model samples for the methods `names`."""
    return round(sum(method.cost(size) for method in _methods(names) if method.needs == "sampling"))


def _methods(names: Collection[str] | None) -> list[Method]:
    return [
        method
        for name, method in METHODS.items()
        if name == "behaviour" or (method.is_default if names is None else name in names)
    ]
