"""Real Postgres, Redis, web server and two `anchorscope worker` processes on a tiny random model."""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, closing

import psutil
import psycopg
import pytest

from app.store.broker import TASK, celery_app
from benchmarks.services import Postgres, Redis, free_port
from benchmarks.site import COMMAND, serving
from tests.models import GOOD_TRACE
from tests.running import anchorscope, wait_for
from tests.shared import started

pytestmark = [pytest.mark.services, pytest.mark.slow]

LEASE_SECONDS = 4
ROLLOUTS = 140


class Lab:
    def __init__(self, stack, folder, model):
        self.postgres = stack.enter_context(closing(started(Postgres)))
        self.redis = stack.enter_context(closing(started(Redis)))
        self.log, self._home = folder / "workers.log", folder / "home"
        self._settings = {
            "database_url": self.postgres.new_database(),
            "broker_url": self.redis.url,
            "lease_seconds": str(LEASE_SECONDS),
            "port": str(free_port()),
        }
        variables = {f"ANCHORSCOPE_{name.upper()}": value for name, value in self._settings.items()}
        self.env = (
            os.environ
            | variables
            | {"ANCHORSCOPE_HOME": str(self._home), "ANCHORSCOPE_LOG_FORMAT": "json", "OMP_NUM_THREADS": "1"}
        )
        # One command, and a process for each of two cards that are not there.
        command = [COMMAND, "worker", "--model", model, "--gpus", "98,99"]
        self.workers = stack.enter_context(
            subprocess.Popen(command, env=self.env, stderr=stack.enter_context(self.log.open("w")))
        )
        stack.callback(self.workers.terminate)
        self._web = stack.enter_context(ExitStack())
        self.start_web()

    def start_web(self):
        self.site = self._web.enter_context(serving(self._home, **self._settings))

    def stop_web(self):
        self.site.process.kill()
        self._web.close()

    def get(self, path):
        return self.site.api.get(path).json()

    def busy_workers(self):
        return [worker["name"] for worker in self.get("/workers") if worker["units"]]

    def process_of(self, name):
        return next(
            child
            for child in psutil.Process(self.workers.pid).children()
            if f"--name={name}" in child.cmdline()
        )

    def start_job(self, rollouts=ROLLOUTS):
        wait_for(lambda: sum(bool(worker["loaded"]) for worker in self.get("/workers")) == 2)
        request = {
            "question": "Q",
            "trace": GOOD_TRACE,
            "rollouts": rollouts,
            "token_limit": 90,
            "methods": ["resampling"],
        }
        job = self.site.api.post("/jobs", json=request).json()
        wait_for(lambda: self.get(f"/jobs/{job['id']}")["rollouts_done"] and len(self.busy_workers()) == 2)
        return job

    def stored(self, job):
        with psycopg.connect(self._settings["database_url"]) as connection:
            query = "SELECT cut, index, text FROM rollouts WHERE trace_id = %s ORDER BY cut, index"
            return connection.execute(query, [job["trace_id"]]).fetchall()


@pytest.fixture(scope="module")
def lab(tmp_path_factory, tiny_model_folder):
    with ExitStack() as stack:
        yield Lab(stack, tmp_path_factory.mktemp("lab"), tiny_model_folder)


def kill_a_worker(lab, job):
    lab.process_of(lab.busy_workers()[0]).kill()


def pause_a_worker_past_its_lease(lab, job):
    process = lab.process_of(lab.busy_workers()[0])
    process.send_signal(signal.SIGSTOP)
    try:
        time.sleep(LEASE_SECONDS + 2)
        assert len(lab.get("/workers")) == 1
    finally:
        process.send_signal(signal.SIGCONT)


def restart_redis(lab, job):
    lab.redis.close()
    assert lab.site.api.get(f"{lab.site.url}/readyz").json()["broker"] == "down"
    lab.redis.start()


def flush_redis(lab, job):
    lab.redis.client.flushall()


def restart_postgres(lab, job):
    lab.postgres.crash()
    assert [lab.site.api.get(lab.site.url + path).status_code for path in ("/healthz", "/readyz", "/")] == [
        200,
        503,
        503,
    ]
    time.sleep(2)
    lab.postgres.start()


def restart_the_web_server(lab, job):
    lab.stop_web()
    lab.start_web()


def deliver_a_message_twice(lab, job):
    app = celery_app(lab.redis.url)
    for _ in range(2):
        app.send_task(TASK, task_id="the-same")


DISRUPTIONS = [
    kill_a_worker,
    pause_a_worker_past_its_lease,
    restart_redis,
    flush_redis,
    restart_postgres,
    restart_the_web_server,
    deliver_a_message_twice,
]


def test_a_job_spreads_over_the_workers_and_cancel_frees_them_within_ten_seconds(lab):
    job = lab.start_job(rollouts=1000)
    assert not any("libtorch" in region.path for region in lab.site.process.memory_maps())
    assert not lab.site.process.children()
    listing = anchorscope("jobs", env=lab.env).stdout
    assert job["id"] in listing
    assert listing.count("tokens/s") >= 2

    lab.site.api.post(f"/jobs/{job['id']}/cancel")
    wait_for(
        lambda: lab.get(f"/jobs/{job['id']}")["state"] == "cancelled" and not lab.busy_workers(), seconds=10
    )
    kept = len(lab.stored(job))
    time.sleep(1.5)
    assert 0 < len(lab.stored(job)) == kept < 5000


@pytest.mark.parametrize("disrupt", DISRUPTIONS)
def test_the_job_ends_with_exactly_the_planned_rollouts(disrupt, lab):
    job = lab.start_job()
    before = lab.stored(job)
    assert len(before) < 5 * ROLLOUTS
    disrupt(lab, job)
    wait_for(lambda: lab.get(f"/jobs/{job['id']}")["state"] not in ("queued", "running"))
    ended, after = lab.get(f"/jobs/{job['id']}"), lab.stored(job)
    assert (ended["state"], ended["rollouts_done"], ended["rollouts_planned"]) == (
        "done",
        5 * ROLLOUTS,
        5 * ROLLOUTS,
    )
    assert [row[:2] for row in after] == [(cut, index) for cut in range(5) for index in range(ROLLOUTS)]
    assert set(before) <= set(after)
    document = lab.get(f"/traces/{job['trace_id']}")
    assert (document["revision"], [cut["rollouts"] for cut in document["cuts"]]) == (1, [ROLLOUTS] * 5)


def test_each_line_of_a_workers_log_is_json(lab):
    wait_for(lambda: lab.log.read_text().count('"Ready"') >= 2)
    assert all(
        {"level", "timestamp", "worker"} <= json.loads(line).keys()
        for line in lab.log.read_text().splitlines()
    )
