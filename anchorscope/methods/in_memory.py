"""Run every step of a request in this process, with no library behind it."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from anchorscope import methods
from anchorscope.engine.endpoints.config import Budget, is_remote
from anchorscope.engine.keeper import Keeper
from anchorscope.engine.protocols import Judge, Model, ModelSpec
from anchorscope.errors import BudgetError, explain_failure, raise_first
from anchorscope.facts import Trace
from anchorscope.formats.document import Document, new_id
from anchorscope.methods.adding import tokenize
from anchorscope.methods.costs import billed_tokens, estimate_adaptive_cost
from anchorscope.methods.memory import Memory
from anchorscope.methods.size import Size
from anchorscope.methods.steps import Stepwise, Subject, Task, Unit, collect_all
from anchorscope.methods.writing import Writing
from anchorscope.progress import ProgressCallback, ProgressCounters, format_progress, ignore_progress
from anchorscope.request import Request

_log = logging.getLogger(__name__)
_STEPS_PER_COLLECTION = 8  # Sentences embed faster together.


class InMemory:
    def __init__(
        self,
        model: Model,
        request: Request,
        keeper: Keeper,
        document: Document | None = None,
        on_progress: ProgressCallback = ignore_progress,
    ) -> None:
        """With a `document`, it adds to a copy of that."""
        self._on_progress = on_progress
        self._counters = ProgressCounters()
        self._model, self._request, self._keeper = model, request, keeper
        self._document = document.model_copy(deep=True) if document else None
        self._known = Memory(self._document.attachments.rollouts if self._document else {})
        self._names = methods.chosen(request, model, is_addition=document is not None)
        if "critic" in self._names:  # A wrong file is refused before anything is sampled.
            self._known.critic(request.critic or "")
        self._budget, self._spent = Budget(None, has_endpoint=False), 0

    def run(self) -> Document:
        trace = (
            tokenize(self._model, self._document, self._request, self._names)
            if self._document
            else self._write()
        )
        document = self._document or Document.of(new_id(), trace, self._request)
        subject, failures = Subject(document, self._request, self._known, trace), dict[str, Exception]()
        self._set_budget(subject)
        while planned := methods.plan(replace(subject, spent=self._spent, failed=failures), self._names):
            self._count_planned_work(subject, planned)
            for name in dict.fromkeys(name for name, _ in planned):
                try:
                    self._run_method(subject, name, [unit for of, unit in planned if of == name])
                except Exception as error:  # What it finished is kept, and may have been paid for.
                    would_lose_results = self._known.has_results and not self._document
                    if not (would_lose_results or isinstance(error, BudgetError)):
                        raise
                    failures[name] = error
        self._summarise(subject, failures)
        document.revision = (document.revision or 0) + 1
        document.attachments.rollouts = {
            name: sorted(drawn, key=lambda rollout: (rollout.cut, rollout.index))
            for name, drawn in self._known.drawn.items()
        }
        return document

    def _write(self) -> Trace:
        writing = Writing(self._model, self._request)
        started_at = time.monotonic()

        def report_writing() -> None:
            self._counters.tokens = self._counters.writing_tokens = writing.spent
            self._counters.writing_seconds = time.monotonic() - started_at
            self._report_progress(self._counters, writing.activity)

        report_writing()
        trace = writing.wait(report_writing)
        self._spent = writing.spent if is_remote(self._model.name) else 0
        return trace

    def _report_progress(self, counters: ProgressCounters, activity: str) -> None:
        self._on_progress(activity, counters.progress, format_progress(counters))

    def _count_planned_work(self, subject: Subject, planned: Sequence[tuple[str, Unit]]) -> None:
        counters = self._counters
        rollout_count = sum(unit.stop - unit.start for name, unit in planned if name == "resampling")
        counters.rollouts_planned = counters.rollouts_done + rollout_count
        counters.cost_planned = counters.cost_done + sum(
            (unit.stop - unit.start) * unit.cost for _, unit in planned
        )
        if subject.is_adaptive and rollout_count:
            counters.cost_planned = estimate_adaptive_cost(subject, self._names, counters.cost_planned)

    def _set_budget(self, subject: Subject) -> None:
        request, trace, judges = self._request, subject.trace, subject.judges_for(self._names)
        self._budget = Budget.of(self._keeper.endpoints, request.token_budget, trace.model, *judges)
        if self._budget.has_endpoint:
            sentences, length = len(trace.sentences), trace.cuts[-1] - trace.cuts[0]
            size = Size(
                sentences,
                length,
                request.rollouts_per_cut(sentences),
                int(request.is_judged),
                trace.prompt_tokens,
            )
            tokens = billed_tokens(size, self._names, for_sampling=is_remote(trace.model))
            _log.warning(
                f"This will take about {tokens:,} tokens, and stops at {self._budget.tokens or 0:,}."
            )

    def _summarise(self, subject: Subject, failures: dict[str, Exception]) -> None:
        for name in self._names:
            try:
                methods.summarise(subject.document, subject, name)
            except Exception as error:
                failures.setdefault(name, error)
        if subject.document.provenance.keys() == {"trace"}:  # There is nothing to lose.
            raise_first(error for error in failures.values() if not isinstance(error, BudgetError))
        for name, failure in failures.items():
            _log.warning("The method %s stopped, and all results so far are kept.", name, exc_info=failure)
            subject.document.failures[name] = explain_failure(failure)

    def _run_method(self, subject: Subject, name: str, units: Sequence[Unit]) -> None:
        for judge, alike in groupby(units, lambda unit: unit.judge):
            tool = self._keeper.judge(ModelSpec(judge)) if judge else self._model
            self._run_units(tool, subject, name, deque(alike), self._budget.counts(judge or self._model.name))

    def _run_units(
        self, tool: Model | Judge, subject: Subject, name: str, units: deque[Unit], is_counted: bool
    ) -> None:
        method, tasks, ended = methods.METHODS[name], dict[Unit, Task](), 0
        assert method.run is not None

        def spent() -> int:
            return self._spent + is_counted * (ended + sum(task.spent for task in tasks.values()))

        counters = self._counters
        earlier_tokens, earlier_seconds = counters.tokens, counters.method_seconds
        started_at = time.monotonic()

        def report_method() -> None:
            counters.tokens = earlier_tokens + ended + sum(task.spent for task in tasks.values())
            counters.method_seconds = earlier_seconds + time.monotonic() - started_at
            cost_in_flight = sum(task.cost_in_flight for task in tasks.values())
            self._report_progress(
                replace(counters, cost_done=counters.cost_done + cost_in_flight), method.activity
            )

        try:
            report_method()
            while units or tasks:
                for _ in range(_STEPS_PER_COLLECTION):
                    if is_counted and method.gives_rollouts and self._budget.is_reached(spent()):
                        ended += self._collect(name, tasks)
                        raise BudgetError(self._budget.tokens or 0)
                    while units and tool.engine.has_room:
                        unit = units.popleft()
                        tasks[unit] = method.run(tool, subject, unit, ())
                    first = next(iter(tasks.values()), None)
                    (first if isinstance(first, Stepwise) else tool.engine).step()
                ended += self._collect(name, tasks)
                report_method()
        finally:
            self._spent = spent()
            for task in tasks.values():
                task.cancel()
            if tasks:
                tool.engine.step()  # Lets go of what was cancelled.

    def _collect(self, name: str, tasks: dict[Unit, Task]) -> int:
        """Gives the tokens of the tasks that it takes out as finished."""
        ended, errors = collect_all(tasks)
        for unit, new in ended.items():
            self._known.add(unit.series or name, new)
            self._counters.cost_done += len(new) * unit.cost
            if name == "resampling":
                self._counters.rollouts_done += len(new)
        raise_first(errors.values())
        return sum(tasks.pop(unit).spent for unit in ended if tasks[unit].finished)
