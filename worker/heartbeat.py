"""Keep a worker's leases and its own row alive from a thread, since one step of a model can outlast them."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.store import leases, workers
from app.store.database import Database, UnavailableError
from app.store.leases import Lease
from app.store.tables import WorkerRow
from app.store.workers import Abilities
from worker.models import Outfit

_log = logging.getLogger(__name__)
_BEAT_SECONDS = 3.0
_ALIVE_SECONDS = 20.0
_BEATS_IN_A_RATE = 10


class Heartbeat:
    def __init__(
        self,
        database: Database,
        name: str,
        outfit: Outfit,
        abilities: Abilities,
        on_wasted_load: Callable[[], None],
    ) -> None:
        """`on_wasted_load` is called when a model is loading for a job that has since stopped."""
        self.name, self.outfit, self.abilities = name, outfit, abilities
        self._database, self._on_wasted_load = database, on_wasted_load
        self.held: frozenset[Lease] = frozenset()
        self.loaded: list[str] = []
        self.tokens = 0
        self._counts = deque[tuple[float, int]](maxlen=_BEATS_IN_A_RATE)
        self._loading_for: Lease | None = None

    def start(self) -> None:
        threading.Thread(target=self._beat_forever, daemon=True).start()

    @contextmanager
    def loading(self, lease: Lease) -> Iterator[None]:
        self._loading_for = lease
        try:
            yield
        finally:
            self._loading_for = None

    def beat(self) -> None:
        held, seconds = self.held, self._database.lease_seconds
        row = WorkerRow(
            name=self.name,
            device=self.outfit.device,
            default_model=self.outfit.default_model,
            matrix_rate=self.outfit.matrix_rate,
            abilities=self.abilities.model_dump(mode="json"),
            loaded=self.loaded,
            tokens_per_second=self._rate(),
        )
        with self._database.write() as session:
            workers.announce(session, row, min(seconds, _ALIVE_SECONDS))
            is_wanted = not held or leases.renew(session, held, seconds)
        # A download cannot be interrupted, and would hold up every other job.
        if not is_wanted and self._loading_for in held:
            self._on_wasted_load()

    def _rate(self) -> float | None:
        self._counts.append((time.monotonic(), self.tokens))
        (start, before), (now, after) = self._counts[0], self._counts[-1]
        if not self.held:
            self._counts.clear()
        return (after - before) / (now - start) if self.held and now > start else None

    def _beat_forever(self) -> None:
        while True:
            time.sleep(min(_BEAT_SECONDS, self._database.lease_seconds / 4))
            try:
                self.beat()
            except UnavailableError:
                _log.warning("Could not renew the leases: the database is away")
            except Exception:
                _log.exception("Could not renew the leases")
