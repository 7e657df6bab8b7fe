"""One worker process: its heartbeat, its doorbell and its runner."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from anchorscope.engine.endpoints.config import is_remote
from app.settings import Settings
from app.store import leases, workers
from app.store.database import Database
from app.store.workers import Abilities
from worker.heartbeat import Heartbeat
from worker.listening import listen
from worker.models import Outfit
from worker.runner import Runner

_log = logging.getLogger(__name__)
_POLL_SECONDS = 0.2
_LEAVING_SECONDS = 8.0
# A worker has been known to reconnect to Redis and then hear nothing.
_UNRUNG_SECONDS = 15.0


def work(
    settings: Settings,
    name: str,
    abilities: Abilities,
    only_job: str | None = None,
    *,
    turn: AbstractContextManager[object] | None = None,
    outfit_for: Callable[[Settings], Outfit] = Outfit.of_this_machine,
) -> None:
    """Until standard input closes. No other worker may have this name, unless both wait for one `turn`."""
    on_leaving: list[Callable[[], None]] = []
    threading.Thread(target=_leave_with_parent, args=(on_leaving,), daemon=True).start()
    database, doorbell = Database(settings, is_patient=True), threading.Event()
    with turn or nullcontext():
        outfit = outfit_for(settings)
        heartbeat = Heartbeat(database, name, outfit, abilities, on_wasted_load=lambda: os._exit(0))
        with database.write() as session:
            workers.forget_old(session)
            leases.expire_all(session, name)
        on_leaving.append(lambda: _hand_back(database, name))
        heartbeat.beat()
        heartbeat.start()
        if abilities.models and not is_remote(outfit.default_model):
            _ = outfit.keeper.model(outfit.spec_for(None)).engine
            heartbeat.loaded = outfit.names_of(outfit.default_model)
        if settings.broker_url:
            listen(settings.broker_url, name, doorbell)
        _log.info("Ready", extra={"device": outfit.device, "model": outfit.default_model})
        idle_seconds = _UNRUNG_SECONDS if settings.broker_url else _POLL_SECONDS
        Runner(database, heartbeat, only_job).run_forever(doorbell, idle_seconds)


def _hand_back(database: Database, name: str) -> None:
    with database.write() as session:
        leases.release_all(session, name)
        workers.leave(session, name)


def _leave_with_parent(on_leaving: list[Callable[[], None]]) -> None:
    os.read(sys.stdin.fileno(), 1)
    # The main thread may be deep in a download or a matrix product, and the database may be away.
    threading.Timer(_LEAVING_SECONDS, os._exit, [0]).start()
    try:
        for step in on_leaving:
            step()
    finally:
        os._exit(0)
