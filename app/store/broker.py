"""Celery, as a doorbell. The one message says "there is work", and the database says what it is."""

import logging
import threading
import traceback
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from celery import Celery

TASK = "anchorscope.look_for_work"

_log = logging.getLogger(__name__)
_QUEUE = "anchorscope"
_SECONDS = 3


def celery_app(broker_url: str) -> Celery:
    from celery import Celery
    from kombu.common import Broadcast

    app = Celery("anchorscope", broker=broker_url, set_as_current=False)
    queue = Broadcast(_QUEUE)  # Every worker hears it, so that one trace spreads over them all.
    app.conf.update(
        task_queues=[queue],
        # Undeclared, the sender would take the exchange for a direct one, and reach no one.
        task_routes={TASK: {"queue": _QUEUE, "declare": [queue.exchange]}},
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_connect_timeout": _SECONDS,
            "socket_timeout": _SECONDS,
            "max_retries": 1,
        },
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app


def _log_if_unexpected(error: Exception) -> None:
    """Log the traceback of `error`, unless it is a connection failure. Its text can hold a password."""
    from kombu.exceptions import OperationalError

    if not isinstance(error, OperationalError):
        frames = "".join(traceback.format_tb(error.__traceback__))
        _log.error("The broker's client raised an unexpected %s:\n%s", type(error).__name__, frames)


class Doorbell:
    """Rings from a thread, so that a broker that is down holds up no request."""

    def __init__(self, broker_url: str) -> None:
        self._url, self._pressed = broker_url, threading.Event()
        threading.Thread(target=self._ring_forever, daemon=True).start()

    def ring(self) -> None:
        self._pressed.set()

    def is_reachable(self) -> bool:
        try:
            with celery_app(self._url).connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception as error:
            _log_if_unexpected(error)
            return False
        return True

    def _ring_forever(self) -> None:
        self._pressed.wait()
        app = celery_app(self._url)
        while self._pressed.wait():
            self._pressed.clear()
            try:
                app.send_task(TASK)
            except Exception as error:  # Its text can hold the broker's password.
                _log_if_unexpected(error)
                _log.warning("The broker took no message (%s); it will be sent again", type(error).__name__)
