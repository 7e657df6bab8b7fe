import pytest
from fastapi.testclient import TestClient

from app.settings import Settings
from app.web.server import create_app
from tests.running import PLANTED, drain, scripted_runner


@pytest.fixture
def client(database):
    return TestClient(create_app(Settings(), database), base_url="http://127.0.0.1:8000")


@pytest.fixture
def runner(database, monkeypatch):
    return scripted_runner(database, monkeypatch)


@pytest.fixture
def api(client):
    return TestClient(client.app, base_url="http://127.0.0.1:8000/api/v1")


@pytest.fixture
def planted(api, runner):
    """The id of a finished trace whose sentence 1 is its anchor."""
    trace_id = api.post("/jobs", json=PLANTED | {"methods": ["resampling", "forced", "links"]}).json()[
        "trace_id"
    ]
    drain(runner)
    return trace_id
