"""The Celery worker. Its one task wakes the runner, which keeps the main thread and the GPU."""

import threading

from app.store.broker import TASK, celery_app


def listen(broker_url: str, name: str, doorbell: threading.Event) -> None:
    """The task returns at once, so no visibility timeout, prefetch or repeated delivery can do harm."""
    app = celery_app(broker_url)

    @app.task(name=TASK)
    def look_for_work() -> None:
        doorbell.set()

    app.set_default()
    consumer = app.WorkController(
        pool_cls="solo",
        hostname=f"anchorscope@{name}",
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    threading.Thread(target=consumer.start, daemon=True).start()
