"""The units of one job that this worker holds, and how their results reach the store."""

import time
from collections.abc import Mapping, Sequence

from sqlalchemy.orm import Session

from anchorscope.engine.endpoints.config import Budget
from anchorscope.engine.keeper import Keeper
from anchorscope.errors import BudgetError
from anchorscope.methods import METHODS
from anchorscope.methods.steps import Result, Stepwise, Subject, Task
from app.store import jobs, leases
from app.store.database import clock
from app.store.leases import Lease
from app.store.tables import JobRow
from worker import results


class Share:
    def __init__(self, subject: Subject, job: JobRow, keeper: Keeper) -> None:
        models = [
            job.model if any(METHODS[name].needs_tokens for name in job.methods) else None,
            *subject.judges_for(job.methods),
        ]
        self.subject, self._job_spent = subject, subject.spent
        self._budget = Budget.of(keeper.endpoints, subject.request.token_budget, *models)
        self.tasks: dict[Lease, Task] = {}
        self._stored_spent: dict[Lease, int] = {}
        self._stored_in_flight, self._stored_at = 0, time.monotonic()

    @property
    def has_rows(self) -> bool:
        return not all(isinstance(task, Stepwise) for task in self.tasks.values())

    def unstored_tokens(self, *, budgeted: bool = False) -> int:
        counted = (lease for lease in self.tasks if not budgeted or self._budget.counts(lease.model))
        return sum(self.tasks[lease].spent - self._stored_spent.get(lease, 0) for lease in counted)

    @property
    def is_over_budget(self) -> bool:
        spent = self._job_spent + self.unstored_tokens(budgeted=True)
        return self.has_rows and self._budget.is_reached(spent)

    def store(self, session: Session, ended: Mapping[Lease, Sequence[Result]]) -> list[str]:
        """Lets go of what is finished or lost. Gives the methods whose draft this worker is to refresh."""
        units, spent = leases.holding_all(session, list(ended)), self.unstored_tokens()
        budgeted = self.unstored_tokens(budgeted=True)
        row, had_rows = session.get(JobRow, next(iter(ended)).job_id), self.has_rows
        if row and units:
            first = min(units.values(), key=lambda unit: (unit.is_stepwise, unit.method != "resampling"))
            row.activity = METHODS[first.method or ""].activity
        if any(ended.values()):
            leases.forgive_attempts(session, units.values())
        for lease, new in ended.items():
            unit, task = units.get(lease), self.tasks[lease]
            if unit and new:
                results.store_results(session, unit, lease, new)
            if unit and task.finished:
                jobs.complete_unit(session, unit)
            if not unit or task.finished:
                task.cancel()
                del self.tasks[lease]
        self._stored_spent = {lease: task.spent for lease, task in self.tasks.items()}
        if row is None:
            return []
        row.tokens_spent += spent
        row.tokens_forgiven += spent - budgeted
        self._job_spent = row.tokens_spent - row.tokens_forgiven
        if not units:
            return []
        self._account(session, row)
        if had_rows and self._budget.is_reached(self._job_spent) and row.cost_done < row.cost_planned:
            jobs.fail(session, row.id, f"{BudgetError(self._budget.tokens or 0)} Retry spends as many again.")
            self.cancel()
        return results.take_draft_turn(session, row)

    def cancel(self) -> None:
        for task in self.tasks.values():
            task.cancel()
        self.tasks = {}

    def _account(self, session: Session, row: JobRow) -> None:
        """Each worker adds only its own part, and a second in which several worked counts once."""
        in_flight, now, moment = (
            sum(task.cost_in_flight for task in self.tasks.values()),
            clock(session),
            time.monotonic(),
        )
        row.cost_in_flight = max(0, row.cost_in_flight + in_flight - self._stored_in_flight)
        row.seconds += max(0.0, min(moment - self._stored_at, now - row.stored_at))
        row.stored_at, self._stored_at, self._stored_in_flight = now, moment, in_flight
