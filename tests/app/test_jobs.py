import time

import pytest
from sqlalchemy import func, select

from anchorscope.analysis import run
from anchorscope.request import Request
from app.store import leases
from app.store.tables import RolloutRow, UnitRow
from tests.models import GOOD_TRACE, ScriptedModel, planted_anchor
from tests.running import PLANTED, drain, scripted_runner

pytestmark = pytest.mark.both_databases


def submit(client, **changes):
    response = client.post("/api/v1/jobs", json=PLANTED | changes)
    assert response.status_code == 202, response.text
    return response.json()


def fresh(client, job):
    return client.get(f"/api/v1/jobs/{job['id']}").json()


def document_of(client, job, **query):
    return client.get(f"/api/v1/traces/{job['trace_id']}", params=query).json()


def run_until_some_rollouts(client, runner, job, monkeypatch):
    monkeypatch.setattr("worker.runner._STORE_SECONDS", 0)
    monkeypatch.setattr("worker.results._DRAFT_SECONDS", 0)
    while fresh(client, job)["rollouts_done"] < 50:
        runner.tick()


def in_memory():
    return run(ScriptedModel(planted_anchor), Request(**PLANTED))


def stored_count(database, table):
    with database.read() as session:
        return session.scalar(select(func.count()).select_from(table))


def test_a_job_gives_the_same_document_and_rollouts_as_python(client, runner):
    job = submit(client)
    drain(runner)
    expected = in_memory()
    assert fresh(client, job)["state"] == "done"
    assert document_of(client, job) == expected.document.model_dump(mode="json", exclude={"attachments"}) | {
        "id": job["trace_id"]
    }
    rollouts = client.get(f"/api/v1/traces/{job['trace_id']}/cuts/1/rollouts").json()
    assert [rollout["text"] for rollout in rollouts] == [r.text for r in expected.rollouts if r.cut == 1]


def test_rollouts_are_stored_compressed_and_without_their_prefix(client, runner, database):
    submit(client)
    drain(runner)
    with database.read() as session:
        stored = session.scalar(select(func.sum(func.length(RolloutRow.text))).filter_by(cut=0))
    written = [rollout.text for rollout in in_memory().rollouts if rollout.cut in (0, 2)]
    assert stored < sum(map(len, written[:60])) / 2
    assert not any("First I read" in text for text in written[60:])


def test_a_running_job_shows_progress_time_left_and_a_draft(client, runner, monkeypatch):
    monkeypatch.setattr("anchorscope.progress.MIN_RATE_SECONDS", 0)
    job = submit(client)
    run_until_some_rollouts(client, runner, job, monkeypatch)
    job, draft = fresh(client, job), document_of(client, job)
    assert 0 < job["progress"] < 1
    assert job["seconds_left"] > 0
    assert job["rollouts_planned"] == 5 * 60
    assert draft["revision"] is None
    assert any(cut["value"]["correct"] for cut in draft["cuts"])


def test_cancel_keeps_a_revision_and_resume_adds_the_next(client, runner, database, monkeypatch):
    job = submit(client)
    run_until_some_rollouts(client, runner, job, monkeypatch)
    client.post(f"/api/v1/jobs/{job['id']}/cancel")
    drain(runner)
    first = document_of(client, job)
    assert (fresh(client, job)["state"], first["revision"]) == ("cancelled", 1)
    assert 0 < sum(cut["rollouts"] for cut in first["cuts"]) < 300

    client.post(f"/api/v1/jobs/{job['id']}/resume")
    drain(runner)
    assert document_of(client, job, revision=1) == first
    assert document_of(client, job, revision=2)["cuts"] == in_memory().document.model_dump()["cuts"]
    assert stored_count(database, RolloutRow) == fresh(client, job)["rollouts_done"] == 300


def test_a_job_cancelled_in_the_queue_never_runs(client, runner):
    job = submit(client)
    assert client.post(f"/api/v1/jobs/{job['id']}/cancel").json()["state"] == "cancelled"
    assert not runner.tick()


def test_a_worker_whose_lease_was_taken_over_stores_nothing(client, runner, database, monkeypatch):
    job = submit(client)
    run_until_some_rollouts(client, runner, job, monkeypatch)
    with database.write() as session:
        leases.expire_all(session, "runner")
        while leases.claim(session, "runner", 60):
            pass
    before = stored_count(database, RolloutRow)
    drain(runner)
    assert stored_count(database, RolloutRow) == before


def test_a_unit_is_leased_to_one_worker_until_its_lease_runs_out(client, database, monkeypatch):
    submit(client)
    with database.write() as session:
        first = leases.claim(session, "runner", 60)
        assert leases.claim(session, "runner", 60) is None
        monkeypatch.setattr(leases, "clock", lambda _: time.time() + 61)
        second = leases.claim(session, "runner", 60)
        assert (second.unit_id, second.fence) == (first.unit_id, first.fence + 1)
        assert leases.holding(session, first) is None


def test_a_job_that_keeps_killing_its_worker_fails(client, database):
    job = submit(client)
    for _ in range(leases.MAX_ATTEMPTS + 1):
        with database.write() as session:
            leases.expire_all(session, "runner")
            leases.claim(session, "runner", 60)
    assert "lack of memory" in fresh(client, job)["error"]
    assert stored_count(database, UnitRow) == 0


def test_a_failed_job_names_its_cause_keeps_its_request_and_holds_up_no_other(client, runner):
    failing, other = submit(client, question="why " * 3000), submit(client)
    drain(runner)
    assert "4,096-token context" in fresh(client, failing)["error"]
    assert client.get(f"/api/v1/jobs/{failing['id']}/request").json()["trace"] == GOOD_TRACE
    assert fresh(client, other)["state"] == "done"


@pytest.mark.parametrize(
    ("error", "message"),
    [(MemoryError(), "ran out of memory"), (KeyError("/private"), "unexpected KeyError")],
)
def test_a_crash_in_the_engine_leaves_no_job_hanging(error, message, client, database, monkeypatch):
    def crash(*_):
        raise error

    job = submit(client)
    drain(scripted_runner(database, monkeypatch, crash))
    job = fresh(client, job)
    assert job["state"] == "failed"
    assert message in job["error"]
    assert "/private" not in job["error"]


def test_a_short_job_does_not_wait_for_a_long_one(client, runner, monkeypatch):
    long = submit(client, rollouts=1000)
    run_until_some_rollouts(client, runner, long, monkeypatch)
    short = submit(client, rollouts=8)
    while fresh(client, short)["state"] != "done":
        runner.tick()
    assert fresh(client, long)["progress"] < 0.2


def test_the_estimate_learns_from_finished_jobs(client, runner):
    def estimates():
        return client.post("/api/v1/estimates", json={}).json()

    assert estimates()["efforts"][0]["seconds"] is None
    submit(client)
    drain(runner)
    quick, standard, thorough = (effort["seconds"] for effort in estimates()["efforts"])
    assert 0 < quick < standard < thorough


def test_a_unit_that_fails_once_is_run_again_and_one_that_keeps_failing_can_be_retried(
    client, database, monkeypatch
):
    failures = [1]

    def flaky(response, random):
        if failures[0] and "carry" not in response:
            failures[0] -= 1
            raise RuntimeError("CUDA error")
        return planted_anchor(response, random)

    runner, first = scripted_runner(database, monkeypatch, flaky), submit(client)
    drain(runner)
    assert (fresh(client, first)["state"], failures) == ("done", [0])

    failures[0], job = 1_000, submit(client)
    drain(runner)
    assert "unexpected RuntimeError" in fresh(client, job)["error"]
    failures[0] = 0
    client.post(f"/api/v1/jobs/{job['id']}/resume")
    drain(runner)
    assert document_of(client, job)["cuts"] == document_of(client, first)["cuts"]


def test_a_worker_takes_only_what_it_serves_and_the_rest_says_so(client, database, monkeypatch):
    monkeypatch.setattr("app.store.jobs._PATIENCE_SECONDS", 0)
    other, job = submit(client, model="other/model"), submit(client, methods=["resampling", "forced"])
    assert fresh(client, job)["unserved"].startswith("No worker is running")
    drain(scripted_runner(database, monkeypatch, models=["scripted"], methods=["resampling"]))
    assert fresh(client, other)["unserved"] == "No running worker serves other/model."
    assert fresh(client, job)["unserved"] == "No running worker serves forced with scripted."
    assert fresh(client, job)["rollouts_done"] == 300
    drain(scripted_runner(database, monkeypatch, name="second", models=["scripted"]))
    assert [fresh(client, one)["state"] for one in (other, job)] == ["queued", "done"]
    assert [worker["name"] for worker in client.get("/api/v1/workers").json()] == ["runner", "second"]
    assert "anchorscope_unserved_jobs 1.0" in client.get("/metrics").text


def test_a_short_job_on_another_model_does_not_wait_either(client, runner, monkeypatch):
    def load(spec):
        model = ScriptedModel(planted_anchor)
        model.name = spec.name
        return model

    monkeypatch.setattr("anchorscope.engine.local.LocalModel", load)
    long = submit(client, rollouts=1000)
    run_until_some_rollouts(client, runner, long, monkeypatch)
    short = submit(client, rollouts=8, model="second", methods=["links"])
    while fresh(client, short)["state"] != "done":
        runner.tick()
    assert fresh(client, long)["progress"] < 0.2


def test_a_budget_stops_a_job_with_its_results_kept_and_retry_goes_on(client, runner):
    job = submit(client, token_budget=6_000)
    drain(runner)
    stopped = fresh(client, job)
    assert "budget of 6,000 tokens" in stopped["error"]
    assert 6_000 <= stopped["tokens"] < 6_000 + 40 * 16
    assert 0 < sum(cut["rollouts"] for cut in document_of(client, job, revision=1)["cuts"]) < 300
    for _ in range(3):
        client.post(f"/api/v1/jobs/{job['id']}/resume")
        drain(runner)
    assert (fresh(client, job)["state"], fresh(client, job)["rollouts_done"]) == ("done", 300)


def test_by_default_sampling_is_adaptive_and_the_same_as_in_python(client, runner):
    job = submit(client, rollouts=None)
    drain(runner)
    document = document_of(client, job)
    expected = run(ScriptedModel(planted_anchor), Request(**PLANTED | {"rollouts": None}))
    assert document["cuts"] == expected.document.model_dump()["cuts"]
    assert expected.anchors == [1]
    assert len({cut["rollouts"] for cut in document["cuts"]}) > 1
    assert fresh(client, job)["progress"] == 1


@pytest.mark.parametrize("budget", [1_500, 3_000])
def test_adaptive_sampling_plans_within_a_budget_and_ends_well(client, runner, budget):
    asked = {"rollouts": None, "methods": ["resampling"]}
    free, job = submit(client, **asked), submit(client, **asked, token_budget=budget)
    drain(runner)
    assert (fresh(client, job)["state"], fresh(client, job)["error"]) == ("done", None)
    assert 0.6 * budget < fresh(client, job)["tokens"] <= budget < fresh(client, free)["tokens"]
    expected = run(ScriptedModel(planted_anchor), Request(**PLANTED | asked, token_budget=budget)).document
    assert document_of(client, job)["cuts"] == expected.model_dump()["cuts"]
    assert min(cut.rollouts for cut in expected.cuts) > 0


def test_measuring_a_sentence_more_draws_at_its_two_cuts_only(client, runner):
    job = submit(client)
    drain(runner)
    client.post(f"/api/v1/traces/{job['trace_id']}/jobs", json={"methods": ["resampling"], "sentence": 2})
    drain(runner)
    assert [cut["rollouts"] for cut in document_of(client, job)["cuts"]] == [60, 60, 120, 120, 60]
