"""Show a job's or a study's progress until it ends."""

import time
from collections.abc import Callable
from threading import Event

from sqlalchemy.orm import Session

from anchorscope.errors import AnchorscopeError
from anchorscope.progress import display_progress
from app.store.database import Database, UnavailableError

INTERRUPTED = 130
Status = tuple[str, float | None, str]
"""The arguments of a `ProgressCallback`."""
_POLL_SECONDS = 0.2


def follow[Work](
    database: Database,
    stuck: Event,
    *,
    read: Callable[[Session], Work],
    status: Callable[[Work], Status | None],
    stop: Callable[[Session], object],
) -> Work:
    """Until its `status` is None. The first Ctrl-C stops it, and waits for what it has done to be stored."""

    def until_it_ends() -> Work:
        while True:
            try:
                with database.read() as session:
                    work = read(session)
            except UnavailableError:
                show("Waiting for the database", None, "")
            else:
                if (shown := status(work)) is None:
                    return work
                show(*shown)
            if stuck.is_set():
                raise AnchorscopeError(
                    "The worker keeps stopping, and the library cannot record it. The cause is above."
                )
            time.sleep(_POLL_SECONDS)

    with display_progress() as show:
        try:
            return until_it_ends()
        except KeyboardInterrupt:
            with database.write() as session:
                stop(session)
            return until_it_ends()
