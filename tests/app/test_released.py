"""Libraries that releases wrote with a scripted model, and what their API said of them."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import anchorscope
from anchorscope.errors import AnchorscopeError
from app.settings import Settings
from app.store.database import Database
from tests.running import drain

STORED = Path(__file__).parents[1] / "stored"
RELEASES = sorted(path.name.removesuffix(".db.gz") for path in STORED.glob("release-*.db.gz"))


def unpacked(name):
    return gzip.decompress((STORED / f"{name}.gz").read_bytes())


@pytest.fixture
def home(stored, home):
    home.mkdir()
    (home / "library.db").write_bytes(unpacked(f"{stored}.db"))
    return home


def without_additions(found, expected):
    """A later release may say more."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: without_additions(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(without_additions, found, expected, strict=True))
    return found


@pytest.mark.parametrize("stored", RELEASES)
def test_a_released_library_and_its_exported_document_open_whole(stored, api, tmp_path):
    said = json.loads(unpacked(f"{stored}.json"))
    for path, expected in said.items():
        assert without_additions(api.get(path).json(), expected) == expected, path
    exported = next(document for path, document in said.items() if "export" in path)
    (tmp_path / "trace.json").write_text(json.dumps(exported))
    loaded = anchorscope.load(tmp_path / "trace.json").document.model_dump(mode="json")
    assert without_additions(loaded, exported) == exported


@pytest.mark.parametrize("stored", ["library-0001"])
def test_the_first_library_opens_whole_and_its_job_goes_on(api, runner):
    expected = json.loads(unpacked("document-1.json"))
    assert api.get(f"/traces/{expected['id']}").json() == expected
    assert len(api.get(f"/traces/{expected['id']}/cuts/1/rollouts").json()) == 30
    assert api.get(f"/traces/{expected['id']}/export?format=svg&figure=graph&view=view%3Dmatrix").is_success
    assert api.get("/library?q=carry").json()["traces"] == 2
    drain(runner)
    assert [(job["state"], job["rollouts_done"]) for job in api.get("/jobs").json()] == [("done", 150)] * 2


@pytest.mark.parametrize("stored", ["unparsed-answer-0.5.0"])
def test_jobs_that_failed_on_the_answer_dot_zero_can_be_retried(api, runner):
    adaptive_job, fixed_job = api.get("/jobs").json()
    for job in (adaptive_job, fixed_job):
        assert "unexpected ValueError" in job["error"]
        api.post(f"/jobs/{job['id']}/resume").raise_for_status()
        drain(runner)
        assert api.get(f"/jobs/{job['id']}").json()["state"] == "done"
        document = api.get(f"/traces/{job['trace_id']}").json()
        assert document["failures"] == {}
        assert document["cuts"][0]["answers"][".0"] > 0
    assert api.get(f"/jobs/{fixed_job['id']}").json()["tokens"] == fixed_job["tokens"]


@pytest.mark.parametrize("stored", RELEASES[-1:])
def test_a_library_from_a_newer_release_is_refused_untouched(home):
    with closing(sqlite3.connect(home / "library.db")) as connection, connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (home / "library.db").read_bytes()
    with pytest.raises(AnchorscopeError, match="newer release"):
        Database(Settings())
    assert (home / "library.db").read_bytes() == before
