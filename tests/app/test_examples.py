import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from anchorscope.errors import InputError
from anchorscope.methods import METHODS
from app.importing import import_path
from app.settings import Settings
from app.shipped import FOLDER, SUFFIX, stocking
from app.shipped.stocking import add_examples, open_library, shipped_traces
from app.store import examples, library
from app.store.access import NOBODY, OPERATOR
from app.store.copying import copy_library
from app.store.database import Database
from app.web.server import create_app
from tests.running import PLANTED, drain, finish_studies
from tests.shared import shared_file
from tests.shared_site import view_of
from tests.sources import website_files, write_folder

SHIPPED = shipped_traces()
COINS = "/traces/example-coins-incorrect"
TOUR = "/cases/example-tour"


@pytest.fixture
def home(home, monkeypatch):
    monkeypatch.delenv("ANCHORSCOPE_EXAMPLES")
    return home


@pytest.fixture
def database(home):
    return open_library()


def listed(database, viewer=OPERATOR):
    with database.read() as session:
        return {entry.id.removeprefix("example-") for entry in library.entries(session, viewer)}


def test_the_examples_are_varied_small_and_fully_measured():
    documents = SHIPPED.values()
    assert sum(path.stat().st_size for path in FOLDER.glob(f"*{SUFFIX}")) < 3e6
    assert sum(bool(document.anchors()) for document in documents) >= len(documents) / 2 >= 4
    assert {"13", "C", "no"} <= {document.reference for document in documents}
    assert {document.hint.arm for document in documents if document.hint} == {"plain", "hinted"}
    assert "self-anchor" in {document.strategy for document in documents}
    for document in documents:
        expected = {name for name, method in METHODS.items() if method.is_default} | {"judge"}
        assert expected | {"resilience" for _ in document.anchors()} <= document.provenance.keys()
        assert len(document.attachments.rollouts["resampling"]) == sum(cut.rollouts for cut in document.cuts)


def test_a_new_library_holds_each_example_whole(api):
    for document in SHIPPED.values():
        exported = api.get(f"/traces/{document.id}/export").json()
        expected = document.model_dump(mode="json")
        del expected["attachments"]["rollouts"]["judge"]  # Its guesses are in the sentences.
        assert exported == expected
    assert api.get("/library").json()["has_only_examples"]


def test_the_tours_words_fit_its_traces(api):
    wrong, right, hinted = (SHIPPED[name] for name in ("coins-incorrect", "coins-correct", "pages-hinted"))
    assert (wrong.correct, right.correct, wrong.problem) == (False, True, right.problem)
    late = max(wrong.anchors()) + 1
    assert [wrong.answer in sentence.text for sentence in wrong.sentences].index(True) == late
    assert wrong.sentences[late].verdict["correct"] == "small"
    assert wrong.anchors() == [late - 2, late - 1]
    assert wrong.edits[0].edit.sentence == wrong.anchors()[0]
    assert wrong.edits[0].change["correct"].low > 0
    assert right.sentences[right.anchors()[0]].advantage["correct"].low > 0
    assert (hinted.answer, "= 26" in hinted.response) == (hinted.hint.answer, True)

    tour = api.get(TOUR).json()
    before, after = re.search(r"from (\d+%) to (\d+%)", api.get(COINS).json()["finding"]["correct"]).groups()
    assert f"from {before} to {after}" in tour["story"]["steps"][1]["text"]
    assert tour["withheld"] == []


def test_what_is_deleted_stays_deleted_until_it_is_asked_for(api):
    api.put(f"{COINS}/sentences/0/tag", json={"tag": "self_checking"}).raise_for_status()
    assert api.delete(TOUR).is_success
    assert api.delete(COINS).is_success
    reopened = open_library()
    assert listed(reopened) == SHIPPED.keys() - {"coins-incorrect"}
    assert api.get(TOUR).status_code == 404

    with reopened.write() as session:
        assert add_examples(session, Settings()) == ["example-coins-incorrect", "example-tour"]
    assert api.get(TOUR).json()["withheld"] == []
    assert (api.get(COINS).json()["revision"], api.get(f"{COINS}?revision=2").status_code) == (3, 404)


def test_no_other_trace_is_taken_for_an_example(tmp_path):
    own = Database(Settings(home=tmp_path / "own"))
    for name, trace_id in (("pens", "example-mine"), ("average", "example-average")):
        (tmp_path / "mine.json").write_text(
            SHIPPED[name].model_copy(update={"id": trace_id}).model_dump_json()
        )
        list(import_path(own, tmp_path / "mine.json"))
    with own.write() as session:
        examples.remove_untouched(session)
    assert len(listed(own)) == 2


def test_receiver_heads_are_not_ranked_over_the_examples(api):
    assert api.get("/heads", params={"model": SHIPPED["pens"].model}).json()["traces"] == 0


def test_an_older_library_and_one_that_declines_get_none(home, tmp_path):
    Database(Settings())
    assert listed(open_library()) == set()
    assert listed(open_library(Settings(home=tmp_path / "other", examples=False))) == set()


def test_a_first_opening_that_is_interrupted_leaves_a_new_library(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(stocking, "tour_of", interrupt)
        open_library()
    assert listed(open_library()) == SHIPPED.keys()


@pytest.mark.slow
@pytest.mark.services
def test_servers_that_start_together_stock_postgres_once(postgres):
    settings = Settings(database_url=postgres.new_database())
    with ThreadPoolExecutor() as pool:
        opened = list(pool.map(open_library, [settings] * 3))
    assert listed(opened[0]) == SHIPPED.keys()


def test_they_are_public_only_in_a_library_that_starts_shared(database, tmp_path):
    assert listed(database, NOBODY) == set()
    settings = Settings(home=tmp_path / "lab", public_url="https://anchors.lab.example")
    visitor = TestClient(create_app(settings, open_library(settings)), base_url=settings.public_url)
    assert visitor.get(f"/api/v1{TOUR}").json()["withheld"] == []


def test_a_study_of_the_library_takes_examples_only_where_nothing_else_matches(api, database, runner):
    def studied(**search):
        study = api.post("/studies", json={"library": search}).json()["id"]
        finish_studies(database, runner)
        count = api.get(f"/studies/{study}").json()["done"]
        assert count == api.get("/library", params=search).json()["studied"]
        return count

    assert studied() == len(SHIPPED)
    api.post("/jobs", json=PLANTED)
    drain(runner)
    assert (studied(), studied(q="coins")) == (1, 2)


def test_a_library_is_copied_over_untouched_examples_only(api, database, tmp_path):
    source = Database(Settings(home=tmp_path / "old"))
    list(import_path(source, write_folder(tmp_path / "data", website_files())))
    fresh = open_library(Settings(home=tmp_path / "new"))
    list(copy_library(source, fresh))
    assert listed(fresh) == listed(source)

    api.post("/permalinks", json=view_of("example-pens")).raise_for_status()
    with pytest.raises(InputError, match="not empty"):
        list(copy_library(source, database))
    assert listed(database) == SHIPPED.keys()


def test_problem_4682_brings_its_case_study_once(api, database):
    for _ in range(2):
        list(import_path(database, shared_file("data/published-traces.zip"), "4682"))
    entry, _ = api.get("/cases").json()
    steps = api.get(f"/cases/{entry['id']}").json()["story"]["steps"]
    # The source's accuracies on either side of chunk 13.
    assert re.search(r"before it, 44 of 9\d .* after it, 86 of 9\d", steps[1]["text"])
    assert len(steps) == 6


def test_other_text_under_that_problems_path_brings_none(api, database, tmp_path):
    files = website_files("deepseek-r1-distill-qwen-14b/correct_base_solution/problem_4682")
    *_, report = import_path(database, write_folder(tmp_path / "data", files))
    assert (len(report.added), [case["id"] for case in api.get("/cases").json()]) == (1, ["example-tour"])
