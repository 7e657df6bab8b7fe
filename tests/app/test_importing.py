import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from anchorscope.analysis import run
from anchorscope.errors import ModelError
from anchorscope.request import Request
from app.importing import import_path
from tests.models import ScriptedModel, planted_anchor
from tests.running import PLANTED, anchorscope, drain
from tests.sources import WEBSITE, rollout_files, website_files, write_folder, write_zip

pytestmark = pytest.mark.both_databases


def upload(client, path, **query):
    response = client.post("/api/v1/imports", content=path.read_bytes(), params=query)
    return json.loads(response.text.splitlines()[-1])


def test_importing_twice_adds_nothing_in_either_form(client, database, tmp_path):
    added = upload(client, write_zip(tmp_path / "a.zip", website_files() | rollout_files()))["added"]
    *_, again = import_path(database, write_folder(tmp_path / "b", website_files() | rollout_files()))
    assert (len(added), again.added, sorted(again.present)) == (2, [], sorted(added))
    assert sorted(path.name for path in database.home.iterdir() if path.is_dir()) == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("chunks_labeled.json", b'[{"chunk": "Cut sh', "chunks_labeled.json is not valid JSON"),
        ("chunks_labeled.json", [{"chunk": "A sentence.", "accuracy": 7}], "accuracy 7"),
        ("chunks_labeled.json", [], "0 chunks"),
        ("problem.json", b'{"problem": "Half a pair \\ud83d"}', ""),
        (
            "step_importance.json",
            [{"source_chunk_idx": 9, "target_impacts": [{"target_chunk_idx": 1, "importance_score": 1}]}],
            "links chunk 9",
        ),
    ],
)
def test_a_broken_trace_is_named_and_leaves_nothing(name, content, cause, client, tmp_path):
    broken = WEBSITE.replace("_7", "_1")
    files = website_files(broken, "Another?") | {f"{broken}/{name}": content} | website_files()
    report = upload(client, write_zip(tmp_path / "a.zip", files))
    assert report["skipped"][0].startswith(f"{broken}: ")
    assert cause in report["skipped"][0]
    assert [entry["source"] for entry in client.get("/api/v1/traces").json()] == [WEBSITE]


def test_a_failure_while_storing_leaves_no_rows(client, database, tmp_path, monkeypatch):
    monkeypatch.setattr("app.store.rollouts.add_rows", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(import_path(database, write_folder(tmp_path / "a", rollout_files())))
    assert client.get("/api/v1/library").json()["traces"] == 0


def test_an_upload_with_nothing_to_import_says_so(client, tmp_path):
    assert (
        "a.zip holds no traces"
        in upload(client, write_zip(tmp_path / "a.zip", {"x.json": {}}), name="a.zip")["error"]
    )


def test_a_saved_analysis_imports_with_its_rollouts(client, tmp_path):
    analysis = run(ScriptedModel(planted_anchor), Request(**PLANTED))
    analysis.save(tmp_path / "saved.json")
    [trace_id] = upload(client, tmp_path / "saved.json")["added"]
    assert client.get(f"/api/v1/traces/{trace_id}").json() == analysis.document.model_dump(
        mode="json", exclude={"attachments"}
    )
    assert (
        client.get(f"/api/v1/traces/{trace_id}/cuts/0/rollouts").json()[0]["text"]
        == analysis.rollouts[0].text
    )


def test_a_fuller_copy_of_a_trace_adds_its_rollouts(client, tmp_path):
    analysis = run(ScriptedModel(planted_anchor), Request(**PLANTED))
    analysis.save(tmp_path / "full.json")
    (tmp_path / "bare.json").write_text(analysis.document.model_dump_json(exclude={"attachments"}))
    [trace_id] = upload(client, tmp_path / "bare.json")["added"]
    assert upload(client, tmp_path / "full.json")["present"] == [trace_id]
    assert (
        client.get(f"/api/v1/traces/{trace_id}/cuts/0/rollouts").json()[0]["text"]
        == analysis.rollouts[0].text
    )


def test_a_trace_zipped_without_its_models_folder_is_no_new_trace(client, tmp_path):
    added = upload(client, write_zip(tmp_path / "a.zip", website_files()))["added"]
    assert upload(client, write_zip(tmp_path / "b.zip", website_files("problem_7")))["present"] == added


def test_a_librarys_own_document_is_no_new_trace(client, runner, tmp_path):
    trace_id = client.post("/api/v1/jobs", json=PLANTED).json()["trace_id"]
    drain(runner)
    (tmp_path / "own.json").write_bytes(client.get(f"/api/v1/traces/{trace_id}").content)
    assert upload(client, tmp_path / "own.json")["present"] == [trace_id]


def test_alternatives_are_grouped_by_meaning_with_their_outcomes(client, tmp_path):
    [trace_id] = upload(client, write_zip(tmp_path / "a.zip", rollout_files()))["added"]
    guess, add = client.get(f"/api/v1/traces/{trace_id}/sentences/1/alternatives").json()["groups"]
    assert (guess["count"], guess["answers"], guess["same_meaning"]) == (30, [["5", 28]], False)
    assert (len(add["wordings"]), add["answers"], add["same_meaning"]) == (2, [["4", 10]], True)
    assert add["rollouts"] == list(range(10))


def test_with_no_embedding_model_equal_wordings_are_still_counted(client, tmp_path, monkeypatch):
    def offline():
        raise ModelError("Check the network.")

    [trace_id] = upload(client, write_zip(tmp_path / "a.zip", rollout_files()))["added"]
    monkeypatch.setattr("anchorscope.methods.alternatives.embedder", offline)
    result = client.get(f"/api/v1/traces/{trace_id}/sentences/1/alternatives").json()
    assert [group["count"] for group in result["groups"]] == [30, 6, 4]
    assert "Check the network." in result["warning"]


def test_import_published_downloads_and_a_failure_says_what_to_do(tmp_path, monkeypatch):
    write_zip(tmp_path / "a.zip", website_files())
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        results = []
        for name in ("a.zip", "gone.zip"):
            monkeypatch.setenv("ANCHORSCOPE_PUBLISHED_URL", f"http://127.0.0.1:{server.server_port}/{name}")
            results.append(anchorscope("import", "published"))
        server.shutdown()
    assert results[0].stdout == "Added 1; already in the library 0; skipped 0.\n"
    assert "1 of 1" in results[0].stderr
    assert results[1].returncode == 1
    assert "(status 404). Check the network" in results[1].stderr
