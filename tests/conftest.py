import gc
import os
from contextlib import closing

import pytest
from hypothesis import settings

from app.settings import Settings
from app.store.database import Database
from benchmarks.services import Postgres
from tests.endpoint import ScriptedEndpoint
from tests.models import build_answering_model, tiny_tokenizer
from tests.reciter import save_reciter
from tests.shared import started

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the developer's own library or settings."""
    for name in [name for name in os.environ if name.startswith("ANCHORSCOPE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ANCHORSCOPE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ANCHORSCOPE_EXAMPLES", "false")
    return tmp_path / "home"


def pytest_collection_modifyitems(items):
    """Run the longest files first, so that the parallel processes finish together."""
    items.sort(key=lambda item: item.path.parent.name != "services")


def pytest_collection_finish():
    """Each model load runs a full garbage collection, which need not scan the imported modules again."""
    gc.freeze()


def pytest_unconfigure():
    gc.unfreeze()  # Otherwise Triton's bindings report their objects as leaked.


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_databases") and "database" in metafunc.fixturenames:
        on_postgres = pytest.param("postgres", marks=[pytest.mark.services, pytest.mark.slow])
        metafunc.parametrize("database", ["sqlite", on_postgres], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    with closing(started(Postgres)) as server:
        yield server


@pytest.fixture
def database(home, request, monkeypatch):
    if getattr(request, "param", "sqlite") == "postgres":
        monkeypatch.setenv("ANCHORSCOPE_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    opened = Database(Settings())
    yield opened
    opened.engine.dispose()


@pytest.fixture(scope="session")
def tiny_model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-model")
    build_answering_model().save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def reciter_directory(tmp_path_factory):
    return save_reciter(tmp_path_factory.mktemp("reciter"))


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setattr("anchorscope.engine.endpoints.client.FIRST_PAUSE_SECONDS", 0.001)
    with ScriptedEndpoint() as server:
        yield server
        server.shutdown()
