import subprocess

import pytest
from sqlalchemy import select

from app.settings import Settings
from app.store.database import Database
from app.store.tables import Base
from benchmarks.services import free_port
from tests.running import PLANTED, anchorscope, drain, scripted_runner
from tests.shared_site import people, publish, view_of

pytestmark = [pytest.mark.services, pytest.mark.slow]


def contents(database):
    tables = [table for table in Base.metadata.sorted_tables if table.name not in ("workers", "units")]
    with database.read() as session:
        return {table.name: sorted(map(repr, session.execute(select(table)))) for table in tables}


def test_a_library_moves_to_postgres_whole_and_its_backup_restores(database, postgres, monkeypatch, tmp_path):
    site = people(database)
    trace_id = site.owner.post("/jobs", json=PLANTED | {"methods": ["links", "tags"]}).json()["trace_id"]
    drain(scripted_runner(database, monkeypatch))
    link = site.owner.post("/permalinks", json=view_of(trace_id, s=2)).json()["url"]
    publish(site.owner, view_of(trace_id))
    queued = site.owner.post("/jobs", json=PLANTED).json()

    url = postgres.new_database()
    assert "1 traces, 300 rollouts, 1 permalinks" in anchorscope("copy", "--to", url).stdout
    moved = Database(Settings(database_url=url))
    assert contents(moved) == contents(database)
    assert "not empty" in anchorscope("copy", "--to", url).stderr

    there = people(moved).client(site.secrets["owner"])
    assert there.get(link).text == site.owner.get(link).text
    drain(scripted_runner(moved, monkeypatch))
    assert there.get(f"/jobs/{queued['id']}").json()["state"] == "done"

    restored, dump = postgres.new_database(), tmp_path / "library.dump"
    subprocess.run([postgres.programs / "pg_dump", "--format=custom", "--file", dump, url], check=True)
    subprocess.run(
        [postgres.programs / "pg_restore", "--clean", "--if-exists", "--dbname", restored, dump], check=True
    )
    anchorscope("copy", "--from", restored, "--to", tmp_path / "back.db")
    assert contents(Database(Settings(database_url=f"sqlite:///{tmp_path}/back.db"))) == contents(moved)


def test_a_database_that_cannot_be_reached_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv(
        "ANCHORSCOPE_DATABASE_URL", f"postgres://someone:hidden-word@127.0.0.1:{free_port()}/library"
    )
    said = anchorscope("list").stderr
    assert "Check ANCHORSCOPE_DATABASE_URL" in said
    assert "hidden-word" not in said
