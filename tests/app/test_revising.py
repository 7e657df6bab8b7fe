import pytest

from anchorscope.analysis import run
from anchorscope.engine import suppression
from anchorscope.engine.local import LocalModel
from anchorscope.engine.protocols import ModelSpec
from anchorscope.facts import Outcome, Rollout
from anchorscope.methods.steps import Unit
from anchorscope.request import Request
from app.importing import import_path
from app.store import rollouts
from tests.app.test_jobs import document_of, fresh, submit
from tests.models import LONG_TRACE
from tests.running import drain, runner_for
from tests.sources import rollout_files, website_files, write_folder


@pytest.fixture
def real_runner(database, tiny_model_folder):
    return runner_for(database, tiny_model_folder, precision=None)


def add(client, job, **addition):
    return client.post(f"/api/v1/traces/{job['trace_id']}/jobs", json=addition)


def imported(database, folder, files):
    return {"trace_id": list(import_path(database, write_folder(folder, files)))[-1].added[0]}


@pytest.mark.slow
def test_every_method_in_a_job_equals_the_same_in_python(client, real_runner, tiny_model_folder):
    fields = {
        "question": "Why?",
        "answer": "4",
        "trace": LONG_TRACE,
        "rollouts": 2,
        "token_limit": 260,
        "methods": None,
    }
    job = submit(client, **fields)
    drain(real_runner)
    document = document_of(client, job)
    expected = run(LocalModel(ModelSpec(str(tiny_model_folder))), Request(**fields)).document.model_dump(
        mode="json"
    )
    assert (fresh(client, job)["state"], fresh(client, job)["progress"]) == ("done", 1)
    assert len(document["provenance"]) == 7
    assert (document["heads"], document["links"]["suppression"]) == (
        expected["heads"],
        expected["links"]["suppression"],
    )
    assert (
        len(client.get(f"/api/v1/traces/{job['trace_id']}/arrays/{document['heads']['kurtosis']}").content)
        == 8 * 4
    )


def test_an_added_method_makes_a_revision_and_leaves_the_last(client, runner):
    job = submit(client)
    drain(runner)
    first = document_of(client, job)
    assert add(client, job, methods=["forced", "links"]).status_code == 202
    assert add(client, job, methods=["tags"]).status_code == 409
    drain(runner)
    second = document_of(client, job)
    assert document_of(client, job, revision=1) == first
    assert (second["revision"], second["cuts"][0]["forced"]["rollouts"]) == (2, 100)
    assert second["cuts"][0]["value"] == first["cuts"][0]["value"]

    add(client, job, methods=["resampling"], rollouts=80)
    drain(runner)
    third = document_of(client, job)
    assert (third["cuts"][0]["rollouts"], third["cuts"][0]["forced"]) == (80, second["cuts"][0]["forced"])
    assert third["links"]["resampling"]["matrix"] != second["links"]["resampling"]["matrix"]


def test_another_model_reads_an_imported_trace_and_is_named(
    client, real_runner, database, tmp_path, tiny_model_folder
):
    trace = imported(database, tmp_path / "site", website_files())
    before = document_of(client, trace)
    add(client, trace, methods=["attention", "suppression"], model=str(tiny_model_folder))
    drain(real_runner)
    after = document_of(client, trace)
    assert after["provenance"]["suppression"]["model"] == str(tiny_model_folder) != after["model"]
    assert (after["cuts"], after["links"]["resampling"]) == (before["cuts"], before["links"]["resampling"])
    assert set(after["links"]) == {"resampling", "dependencies", "attention", "suppression"}


def test_tags_and_links_need_no_language_model(client, real_runner, database, tmp_path):
    trace = imported(database, tmp_path / "rollouts", rollout_files())
    job = add(client, trace, methods=["tags", "links"]).json()
    drain(real_runner)
    document = document_of(client, trace)
    assert fresh(client, job)["state"] == "done"
    assert "resampling" in document["links"]
    assert all(sentence["tags"] for sentence in document["sentences"])


@pytest.mark.parametrize(
    ("method", "message"), [("links", "holds none for this trace"), ("resampling", "cannot be mixed")]
)
def test_what_cannot_be_added_is_refused_by_name(method, message, client, database, tmp_path):
    refusal = add(client, imported(database, tmp_path / "site", website_files()), methods=[method])
    assert method in refusal.json()["detail"]
    assert message in refusal.json()["detail"]
    assert client.get("/api/v1/jobs").json() == []


def test_a_failed_method_leaves_the_others_and_resumes_alone(client, real_runner, monkeypatch):
    job = submit(client, trace=LONG_TRACE, methods=["attention", "suppression", "tags"])
    with monkeypatch.context() as broken:
        broken.setattr(suppression, "float32_copy", lambda _: bytearray(1 << 60))
        drain(real_runner)
    first = document_of(client, job)
    assert "suppression. The machine ran out of memory" in fresh(client, job)["error"]
    assert (list(first["failures"]), list(first["links"])) == (["suppression"], ["attention"])

    client.post(f"/api/v1/jobs/{job['id']}/resume")
    drain(real_runner)
    second = document_of(client, job)
    assert (second["failures"], second["heads"], fresh(client, job)["state"]) == ({}, first["heads"], "done")
    assert "suppression" in second["links"]


def test_a_fault_in_one_methods_results_spares_other_methods_and_jobs(client, runner, monkeypatch):
    monkeypatch.setattr("anchorscope.methods.resampling._first_sentence", lambda *_: 1 / 0)
    both, other = submit(client, methods=["resampling", "forced"]), submit(client, methods=["forced"])
    drain(runner)
    assert list(document_of(client, both)["failures"]) == ["resampling"]
    assert fresh(client, other)["state"] == "done"


def test_rollouts_that_no_revision_counts_are_not_mixed_into_a_later_job(client, runner, database):
    job = submit(client, methods=["tags"])
    drain(runner)
    with database.write() as session:
        left = Rollout(0, 3, Outcome("answer", "another model's"), 1, "Hm.", 0.1, "Hm.")
        rollouts.add(session, job["trace_id"], "resampling", Unit(0, 0, 8, 0, 1), [left])
    add(client, job, methods=["resampling"], rollouts=8)
    drain(runner)
    assert set(document_of(client, job)["cuts"][0]["answers"]) <= {"4", "5"}


def test_heads_are_ranked_over_all_of_a_models_traces(client, real_runner, tiny_model_folder):
    first, second = (
        submit(client, trace=text + LONG_TRACE, methods=["attention"]) for text in ("", "Another start. ")
    )
    drain(real_runner)
    assert [document_of(client, job)["heads"]["traces"] for job in (first, second)] == [1, 2]
    client.post(f"/api/v1/traces/{first['trace_id']}/heads/ranking")
    ranking = client.get("/api/v1/heads", params={"model": str(tiny_model_folder)}).json()
    assert all(
        document_of(client, job)["heads"]["receivers"] == ranking["receivers"] for job in (first, second)
    )
    assert document_of(client, first, revision=1)["heads"]["traces"] == 1


def test_a_corrected_tag_outlasts_the_classifier(client, runner):
    job = submit(client, methods=["tags"])
    drain(runner)
    path = f"/api/v1/traces/{job['trace_id']}/sentences/1/tag"
    assert client.put(path, json={"tag": "no such"}).status_code == 422
    client.put(path, json={"tag": "self_checking"})
    add(client, job, methods=["tags"])
    drain(runner)
    corrected = document_of(client, job)["sentences"][1]
    assert (corrected["tags"], corrected["tagged_by"]) == (["self_checking"], "person")
    assert document_of(client, job, revision=1)["sentences"][1]["tagged_by"] == "classifier"
