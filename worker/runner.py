"""Claim units while the engine has room, step it, and store what has ended."""

import logging
import threading
import time
from collections.abc import Collection

from sqlalchemy import ColumnElement

from anchorscope.engine.endpoints.config import is_remote
from anchorscope.engine.protocols import Judge, Model, ModelSpec, Stepper
from anchorscope.errors import AnchorscopeError
from anchorscope.methods import METHODS
from anchorscope.methods.screening import Screening
from anchorscope.methods.steps import Stepwise, Task, collect_all
from app.store import jobs, leases, workers
from app.store.database import Database, UnavailableError
from app.store.leases import Lease
from app.store.tables import JobRow, UnitRow
from worker import results
from worker.heartbeat import Heartbeat
from worker.shares import Share
from worker.subjects import load_subject
from worker.writing import WritingUnit, own_spec, start_writing

_log = logging.getLogger(__name__)
_STORE_SECONDS = 0.5
_PARTIAL_CHARACTERS = 4_000
_CRASHES_BEFORE_RESTART = 3


class Runner:
    def __init__(self, database: Database, heartbeat: Heartbeat, only_job: str | None = None) -> None:
        self._database, self._heartbeat, self._outfit = database, heartbeat, heartbeat.outfit
        self._scope = [heartbeat.abilities.serves(), *([jobs.is_unit_of(only_job)] if only_job else [])]
        self._engine: Stepper | None = None
        self._purpose: tuple[str | None, bool] | None = None
        self._writing: dict[Lease, WritingUnit] = {}
        self._shares: dict[str, Share] = {}
        self._stored_at = self._next_claim_at = self._owed_to_rows = 0.0
        self._crashes, self._is_adrift = 0, False

    def run_forever(self, doorbell: threading.Event, idle_seconds: float) -> None:
        """Returns if it keeps crashing: after some CUDA errors, only a new process can use the card."""
        while self._crashes < _CRASHES_BEFORE_RESTART:
            doorbell.clear()
            crashes = self._crashes
            if not self.tick():
                doorbell.wait(idle_seconds)
            elif self._crashes > crashes or self._is_adrift:
                time.sleep(1)  # Another worker gets the first chance at what was let go.

    def tick(self) -> bool:
        """Do a little work, and say whether there was any."""
        try:
            if self._is_adrift:
                with self._database.write() as session:
                    leases.release_all(session, self._heartbeat.name)
                self._is_adrift = False
            return self._work() if self._leases() else self._find_work()
        except UnavailableError:
            _log.warning("Lost the database in a transaction; the units in hand will be run again")
            self._drop_all()
            self._is_adrift = True
            return True
        finally:
            self._heartbeat.held = self._leases()

    def _leases(self) -> frozenset[Lease]:
        return frozenset(self._writing).union(*(share.tasks for share in self._shares.values()))

    def _drop_all(self) -> None:
        for task in [*(unit.task for unit in self._writing.values()), *self._tasks().values()]:
            task.cancel()
        self._writing, self._shares = {}, {}

    def _tasks(self) -> dict[Lease, Task]:
        return {lease: task for share in self._shares.values() for lease, task in share.tasks.items()}

    def _find_work(self) -> bool:
        if self._engine and self._engine.busy:
            self._engine.step()  # Lets go of cancelled rows and their requests.
        self._stored_at, self._next_claim_at = time.monotonic(), 0.0
        with self._database.read() as session:
            if leases.next_job(session, *self._scope) is None:
                return False
        # True even if others were quicker: there may be more.
        return self._review() or self._claim(self._is_for_this_worker()) or self._claim() or True

    def _is_for_this_worker(self) -> ColumnElement[bool]:
        """It changes its model only for one that no other worker has open."""
        with self._database.read() as session:
            left_to_others = workers.loaded_elsewhere(session, self._heartbeat.name) - {
                *self._heartbeat.loaded
            }
        return UnitRow.model.is_(None) | UnitRow.model.not_in(left_to_others)

    def _review(self) -> bool:
        return self._claim(UnitRow.rank == jobs.REVIEW_RANK)

    def _work(self) -> bool:
        try:
            self._fill()
            is_due = self._step() or any(share.is_over_budget for share in self._shares.values())
            if is_due or time.monotonic() - self._stored_at >= _STORE_SECONDS:
                self._stored_at = time.monotonic()
                self._store_traces()
                self._store_results()
                self._review()  # Needs no room, and a cancel waits for it.
        except UnavailableError:
            raise
        except Exception as error:
            # The batch is shared, so its state can no longer be trusted for any unit in it.
            held = self._leases()
            in_batch = [lease for lease in held if not isinstance(self._tasks().get(lease), Stepwise)]
            self._drop_all()
            self._engine, self._heartbeat.loaded = None, []
            self._outfit.keeper.drop_all()
            self._fail(in_batch or held, error)
            with self._database.write() as session:
                leases.release(session, held)
        return True

    def _fill(self) -> None:
        suits = None
        while (not self._engine or self._engine.has_room) and time.monotonic() >= self._next_claim_at:
            suits = self._is_for_this_worker() if suits is None else suits
            # A job's rows go before its own passes, which an idle worker can take meanwhile.
            with_rows = [job_id for job_id, share in self._shares.items() if share.has_rows]
            can_step = (
                ~UnitRow.is_stepwise
                if self._stepwise()
                else ~UnitRow.is_stepwise | UnitRow.job_id.not_in(with_rows)
            )
            if not self._claim(suits, can_step):
                self._next_claim_at = time.monotonic() + _STORE_SECONDS
                break

    def _stepwise(self) -> tuple[Lease, Stepwise] | None:
        return next(
            ((lease, task) for lease, task in self._tasks().items() if isinstance(task, Stepwise)), None
        )

    def _step(self) -> bool:
        """Rows and a stepwise unit get equal time. Says whether either has run out of work."""
        held, started = self._stepwise(), time.monotonic()
        has_rows = self._engine is not None and self._engine.busy
        if self._engine and has_rows and (held is None or self._owed_to_rows > 0):
            self._engine.step()
            self._owed_to_rows = max(0.0, self._owed_to_rows - (time.monotonic() - started))
            return not self._engine.busy
        if held is None:
            return True
        lease, task = held
        try:
            task.step()
        except Exception as error:
            task.cancel()
            self._fail([lease], error)
        self._owed_to_rows = time.monotonic() - started
        return not task.is_working

    def _claim(self, *conditions: ColumnElement[bool]) -> bool:
        with self._database.write() as session:
            lease = leases.claim(
                session, self._heartbeat.name, self._database.lease_seconds, *self._scope, *conditions
            )
        if lease is None:
            return False
        self._heartbeat.held |= {lease}
        try:
            if lease.kind == "review":
                results.review(self._database, lease)
                return True
            return self._start_writing(lease) if lease.kind == "write" else self._start_unit(lease)
        except Exception as error:
            self._fail([lease], error)
            return False
        finally:
            self._heartbeat.held = self._leases()

    def _start_writing(self, lease: Lease) -> bool:
        spec = own_spec(self._database, lease) or self._outfit.spec_for(lease.model)
        if not self._make_way(lease, spec):
            return False
        with self._heartbeat.loading(lease):
            model = self._outfit.keeper.model(spec)
            task, method_names = start_writing(self._database, lease, model)
            self._engine = model.engine  # A trace that exists has not needed the weights yet.
        self._writing[lease] = WritingUnit(task, method_names, model.name)
        return True

    def _start_unit(self, lease: Lease) -> bool:
        assert lease.method is not None
        assert lease.work is not None
        method, keeper = METHODS[lease.method], self._outfit.keeper
        share = self._shares.get(lease.job_id) or self._new_share(lease)
        tool: Model | Judge | None = None
        if lease.model is not None:
            spec = self._outfit.spec_for(lease.model) if lease.work.judge else share.subject.trace.model_spec
            if not self._make_way(lease, spec, is_judge=bool(lease.work.judge)):
                return False
            with self._heartbeat.loading(lease):
                tool = keeper.judge(spec) if lease.work.judge else keeper.model(spec)
                self._engine = tool.engine
        with self._database.read() as session:
            done = results.stored_indices(session, lease, lease.method, lease.work)
        assert method.run is not None
        share.tasks[lease] = method.run(tool, share.subject, lease.work, done)
        self._shares[lease.job_id] = share
        return True

    def _new_share(self, lease: Lease) -> Share:
        subject = load_subject(self._database, lease.job_id)
        with self._database.read() as session:
            return Share(subject, session.get_one(JobRow, lease.job_id), self._outfit.keeper)

    def _make_way(self, lease: Lease, spec: ModelSpec, *, is_judge: bool = False) -> bool:
        """False, with the lease handed back, while another engine is still in use. That one then runs dry."""
        # A judge behind an endpoint has an engine of its own.
        purpose = spec.name, is_judge and is_remote(spec.name)
        if self._engine and purpose == self._purpose and (purpose[1] or self._outfit.keeper.holds(spec)):
            return True
        with self._database.write() as session:
            if any(held.model is not None for held in self._leases()):
                leases.release(session, [lease])
                return False
            if (unit := leases.holding(session, lease)) and not self._outfit.keeper.holds(spec):
                unit.job.activity = (
                    f"Trying {spec.name}"
                    if unit.endpoint
                    else f"Loading {spec.name}, and downloading it if this is its first use"
                )
        self._engine, self._purpose, self._heartbeat.loaded = None, purpose, self._outfit.names_of(spec.name)
        self._heartbeat.beat()
        _log.info("Opening a model", extra={"model": spec.name, "job": lease.job_id})
        return True

    def _store_traces(self) -> None:
        for lease, writing_unit in list(self._writing.items()):
            writing = writing_unit.task
            try:
                written = writing.collect()
                with self._database.write() as session:
                    unit = leases.holding(session, lease)
                    if unit:
                        self._heartbeat.tokens += writing_unit.store_usage(unit.job)
                    if unit and isinstance(writing, Screening) and writing.finished:
                        unit.job.screened = writing.screened.model_dump_json().encode()
                    if unit and written:
                        results.store_trace(session, unit, written[0], writing_unit.method_names)
                    elif unit and isinstance(writing, Screening) and writing.finished:
                        jobs.screen_out(session, unit.job)
                    elif unit:
                        unit.job.activity = writing.activity
                        unit.job.partial_text = writing.draft[-_PARTIAL_CHARACTERS:]
                        continue
            except Exception as error:
                self._fail([lease], error)
            writing.cancel()
            del self._writing[lease]

    def _store_results(self) -> None:
        for job_id, share in list(self._shares.items()):
            ended, errors = collect_all(share.tasks)
            self._heartbeat.tokens += share.unstored_tokens()
            with self._database.write() as session:
                stale = share.store(session, ended)
            if any(ended.values()):
                self._crashes = 0
            for lease, error in errors.items():  # After storing, or its method's other results would be lost.
                self._fail([lease], error)
            if not share.tasks:
                del self._shares[job_id]
            if stale:
                results.refresh_draft(self._database, job_id, stale)

    def _fail(self, failed: Collection[Lease], error: Exception) -> None:
        """An error that was foreseen would come again. Any other may be this worker's own."""
        cause, is_foreseen = results.explained(error), isinstance(error, AnchorscopeError)
        self._crashes += not is_foreseen
        with self._database.write() as session:
            for lease in sorted(failed, key=lambda lease: lease.job_id):
                if unit := leases.holding(session, lease):
                    (leases.give_up if is_foreseen else leases.try_again)(session, unit, cause)
