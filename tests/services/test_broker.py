"""That messages do wake workers. The recovery tests would also pass on a worker's own slow polling."""

import select
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from anchorscope.request import Request
from app.settings import Settings
from app.store import jobs
from app.store.database import Database
from app.supervisor import running_jobs
from benchmarks.services import Redis
from tests.running import wait_for
from tests.shared import started

pytestmark = [pytest.mark.services, pytest.mark.slow]

LISTENER = """
import sys, threading
from worker.listening import listen
bell = threading.Event()
listen(*sys.argv[1:], bell)
while bell.wait():
    bell.clear()
    print(flush=True)
"""


def hears(listener, seconds=30):
    return bool(select.select([listener.stdout], [], [], seconds)[0] and listener.stdout.read(1000))


def test_one_submission_wakes_every_worker_and_a_lost_message_is_sent_again():
    with ExitStack() as stack:
        broker, listeners = stack.enter_context(closing(started(Redis))), []
        for name in "ab":
            command = [sys.executable, "-c", LISTENER, broker.url, name]
            listeners.append(
                stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0))
            )
            stack.callback(listeners[-1].kill)
        wait_for(lambda: sum(client["psub"] != "0" for client in broker.client.client_list()) == 2, 60)
        database = Database(Settings(broker_url=broker.url))
        with database.write() as session:
            jobs.submit(session, Request(question="Q"))
        assert all(map(hears, listeners))

        broker.close()
        with database.write() as session:
            jobs.submit(session, Request(question="Its message is lost."))
        assert not hears(listeners[0], 2)
        broker.start()
        with running_jobs(database):
            assert all(map(hears, listeners))
