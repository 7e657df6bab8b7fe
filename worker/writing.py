"""A job's first unit: have the model write its trace, or tokenize the one that exists."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from anchorscope import methods
from anchorscope.engine.endpoints.config import is_remote
from anchorscope.engine.protocols import Model, ModelSpec
from anchorscope.facts import Trace
from anchorscope.methods.adding import tokenize
from anchorscope.methods.screening import Screened, Screening
from anchorscope.methods.writing import Writing
from app.store import jobs, traces
from app.store.database import Database
from app.store.leases import Lease
from app.store.tables import JobRow


@dataclass(frozen=True)
class Written:
    """Stands in for `Writing` where the text exists."""

    trace: Trace
    activity = draft = ""
    spent = 0

    def collect(self) -> Sequence[Trace]:
        return [self.trace]

    def cancel(self) -> None:
        pass


class WritingUnit:
    """A leased write unit: its task, the job's methods, and how much of its usage is already stored."""

    def __init__(self, task: Writing | Written, method_names: list[str], model_name: str) -> None:
        self.task = task
        self.method_names = method_names
        self._is_budgeted = is_remote(model_name)
        self._stored_token_count = 0
        self._stored_at = time.monotonic()

    def store_usage(self, job: JobRow) -> int:
        """Add the tokens and seconds since the last call to `job`, and return that token count."""
        now = time.monotonic()
        token_count = self.task.spent - self._stored_token_count
        job.tokens_spent += token_count
        job.writing_tokens += token_count
        job.writing_seconds += now - self._stored_at
        if not self._is_budgeted:
            job.tokens_forgiven += token_count
        self._stored_token_count += token_count
        self._stored_at = now
        return token_count


def own_spec(database: Database, lease: Lease) -> ModelSpec | None:
    """The exact weights that wrote the trace, if it exists and this job uses them."""
    own = _own_facts(database, lease)
    return own.model_spec if own else None


def start_writing(database: Database, lease: Lease, model: Model) -> tuple[Writing | Written, list[str]]:
    """Also gives the job's methods. What the model cannot run is refused before its weights load."""
    with database.read() as session:
        request = jobs.request_of(session, lease.job_id)
        document = (
            traces.document(session, lease.trace_id) if traces.exists(session, lease.trace_id) else None
        )
        screened = session.get_one(JobRow, lease.job_id).screened
    names = methods.chosen(request, model, is_addition=document is not None)
    if document:
        return Written(_own_facts(database, lease) or tokenize(model, document, request, names)), names
    if written := _own_facts(database, lease):
        return Written(written), names
    if screened:
        return Screening(model, request, Screened.model_validate_json(screened).samples), names
    return Writing(model, request), names


def _own_facts(database: Database, lease: Lease) -> Trace | None:
    with database.read() as session:
        if traces.exists(session, lease.trace_id):
            own = traces.facts(session, lease.trace_id)
        else:
            own = traces.unpack_facts(session.get_one(JobRow, lease.job_id).facts)
    return own if own and own.model == lease.model else None
