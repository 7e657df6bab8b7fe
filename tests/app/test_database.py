import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, text

from anchorscope.errors import AnchorscopeError, InputError
from app.settings import Settings, load_settings
from app.store.database import Database
from app.store.tables import Base
from tests.running import PLANTED, drain


@pytest.mark.both_databases
def test_the_migrations_give_the_tables(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@pytest.mark.both_databases
def test_a_library_from_a_newer_release_is_refused(database):
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(AnchorscopeError, match="newer release"):
        Database(Settings())


def test_a_full_disk_fails_the_job_by_name_and_it_resumes(client, runner, database):
    def fill_until_the_reserve_is_freed(connection):
        pages = 1 if (database.home / "reserve").exists() else 1 << 30
        connection.exec_driver_sql(f"PRAGMA max_page_count = {pages}")

    job = client.post("/api/v1/jobs", json=PLANTED).json()
    event.listen(
        database.engine, "engine_connect", lambda c: (fill_until_the_reserve_is_freed(c), c.rollback())
    )
    drain(runner)
    failed = client.get(f"/api/v1/jobs/{job['id']}").json()
    assert failed["state"] == "failed"
    assert "is full. Free some space" in failed["error"]

    database.keep_reserve = lambda: None
    client.post(f"/api/v1/jobs/{job['id']}/resume")
    drain(runner)
    assert client.get(f"/api/v1/jobs/{job['id']}").json()["rollouts_done"] == 300


def test_a_variable_overrides_the_settings_file(home, monkeypatch):
    home.mkdir()
    (home / "settings.toml").write_text('port = 1\r\nmodel = "a/b"', encoding="utf-8-sig")
    monkeypatch.setenv("ANCHORSCOPE_PORT", "2")
    settings = load_settings()
    assert (settings.port, settings.model, settings.host) == (2, "a/b", "127.0.0.1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("prot = 1", "prot"),
        ("port = ", "not valid UTF-8 TOML"),
        ('broker_url = "redis://:a/b@host:1/0"', "password escaped"),
        ('endpoints.a.url = "http://host:8o/v1"', "url looks like"),
    ],
)
def test_a_wrong_settings_file_is_named(content, message, home):
    home.mkdir()
    (home / "settings.toml").write_text(content)
    with pytest.raises(InputError, match=message):
        load_settings()
