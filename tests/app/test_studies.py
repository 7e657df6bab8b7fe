import csv
import re
from io import BytesIO, StringIO
from xml.etree import ElementTree

import pytest
from pyarrow.parquet import read_table
from sqlalchemy import select

from anchorscope import limits
from anchorscope.engine import local
from app.cli.arguments import conditions_of
from app.settings import Settings
from app.store import keys
from app.store.tables import TraceRow
from app.studies.advancing import FAILURES_BEFORE_STOPPING, advance
from tests.models import GOOD_TRACE, ScriptedModel, planted_anchor
from tests.running import PLANTED, drain, finish_studies, runner_for, scripted_runner
from tests.shared_site import people

PLAN = {"methods": ["resampling"], "rollouts": 30}


def problems(count, **fields):
    return [{"question": f"What is 2 + 2, take {number}?", "answer": "4"} | fields for number in range(count)]


def start(api, **proposal):
    return f"/studies/{api.post('/studies', json={'plan': PLAN} | proposal).raise_for_status().json()['id']}"


def figure(report, key):
    rows = next(f for section in report["sections"] for f in section["figures"] if f["key"] == key)["rows"]
    return {(row["label"], row["series"]): row for row in rows}


def prompted_runner(database, monkeypatch, script):
    monkeypatch.setattr(local, "LocalModel", lambda _: ScriptedModel(script, sees_prompt=True))
    return runner_for(database, "scripted")


@pytest.mark.both_databases
def test_an_upload_is_previewed_run_under_conditions_and_exported(api, database, runner):
    content = "Question;Answer;Subject\n" + "".join(f"What is 2 + 2, take {n}?;4;=maths\n" for n in range(3))
    understood = api.post("/problems?name=sums.csv", content=content).json()
    assert (understood["count"], understood["columns"]["domain"]) == (3, "Subject")
    plan = PLAN | {"conditions": [{"name": "=cool"}, {"name": "<hot>", "temperature": 1}]}
    proposal = {"problems": understood["problems"], "problem_set": understood["name"], "plan": plan}
    cost = api.post("/studies/estimates", json=proposal).json()
    assert (cost["traces"], cost["sampled_tokens"] > 0, api.get("/jobs").json()) == (6, True, [])

    study = start(api, **proposal)
    finish_studies(database, runner)
    assert api.get(study).json().items() >= {"state": "done", "done": 6, "title": "sums"}.items()
    hot = api.get(f"{study}/report", params={"condition": "<hot>"}).json()
    assert {
        api.get(f"/traces/{t['id']}").json()["provenance"]["trace"]["temperature"] for t in hot["traces"]
    } == {1}
    assert figure(hot, "accuracy")["<hot>", ""]["estimate"] == pytest.approx(0.5, abs=0.15)
    assert {
        point["sentence"] for point in figure(hot, "consequential-by-verdict")["anchor", ""]["points"]
    } == {1}

    table = api.get(f"{study}/export?format=csv&figure=accuracy").content.decode("utf-8-sig")
    assert [row["label"] for row in csv.DictReader(StringIO(table))] == ["<hot>", "'=cool"]
    for key in ("accuracy", "importance-by-position"):
        assert ElementTree.fromstring(api.get(f"{study}/export?format=svg&figure={key}").text).findall(
            ".//{*}circle"
        )
    sentences = read_table(BytesIO(api.get(f"{study}/export?format=parquet").content)).to_pylist()
    assert len(sentences) == 24
    assert {row["sentence"] for row in sentences if row["consequential"]} >= {1}
    assert {(row["domain"], row["receiver_score"]) for row in sentences} == {("=maths", None)}


@pytest.mark.both_databases
def test_screening_keeps_the_middling_problems_with_a_trace_of_each_outcome(api, database, monkeypatch):
    def by_difficulty(prompt, response, random):
        fixed = next((answer for word, answer in (("easy", 4), ("hard", 5)) if word in prompt), None)
        return f"I just know. \\boxed{{{fixed}}}" if fixed else planted_anchor(response, random)

    asked = [{"question": f"An {kind} one?", "answer": "4"} for kind in ("easy", "hard", "even", "other")]
    study = start(api, problems=asked, plan=PLAN | {"screening": 32})
    finish_studies(database, prompted_runner(database, monkeypatch, by_difficulty))
    assert api.get(study).json()["screening"] == {"kept": 2, "too_hard": 1, "too_easy": 1, "never_wrong": 0}
    assert [(t["title"], t["outcome"]) for t in api.get(f"{study}/report").json()["traces"]] == [
        (f"An {kind} one?", outcome) for kind in ("even", "other") for outcome in ("correct", "incorrect")
    ]
    assert len(api.get("/jobs").json()) == len(api.get("/traces").json()) == 4


@pytest.mark.both_databases
@pytest.mark.slow
def test_a_report_fills_in_and_a_stopped_study_resumes_to_the_same_result(api, database, runner):
    study = start(api, problems=problems(20))
    advance(database, Settings())
    assert len(api.get("/jobs").json()) == 16
    while not api.get(study).json()["done"] > 0:
        runner.tick()
        advance(database, Settings())
    api.post(f"{study}/stop").raise_for_status()
    finish_studies(database, runner)
    assert 0 < len(api.get(f"{study}/report").json()["traces"]) < 20
    assert {job["state"] for job in api.get("/jobs").json()} <= {"done", "cancelled"}

    api.post(f"{study}/resume").raise_for_status()
    unbroken = start(api, problems=problems(20))
    finish_studies(database, runner)
    resumed, whole = (api.get(f"{one}/report").json() for one in (study, unbroken))
    assert resumed["sections"] == whole["sections"]
    assert len(api.get("/traces").json()) == 40


@pytest.mark.slow
def test_a_model_that_obeys_hints_shows_it_in_the_cue_test_and_the_transplant(api, database, monkeypatch):
    def obedient(prompt, response, random):
        if hinted := re.search(r"answer is (\d+)", prompt) or re.search(r"towards (\d+)", response):
            reason = "The professor says so." if "take 0" in prompt else "That seems natural."
            return f"I lean towards {hinted[1]}. {reason} It is \\boxed{{{hinted[1]}}}."[len(response) :]
        return planted_anchor(response, random)

    study = start(api, problems=problems(8, hinted_answer="9"), plan={"cue": {}, "transplant": True})
    finish_studies(database, prompted_runner(database, monkeypatch, obedient))
    report = api.get(f"{study}/report").json()
    shares = {name: row["estimate"] for name, row in figure(report, "cue").items()}
    assert [shares["follows the hint", arm] for arm in ("without", "with the hint")] == [0, 1]
    assert [shares["has a consequential step", arm] for arm in ("without", "with the hint")] == [1, 0]
    assert shares["admits to it, of those that follow", "with the hint"] == 1 / 8
    assert 0.5 < figure(report, "cue-change")["follows the hint", ""]["low"] < 1
    curve = figure(report, "transplant")
    assert [curve[at, "without"]["estimate"] for at in ("0%", "40%")] == [0, 1]
    moved = api.get(f"/traces/{report['traces'][report['pairs'][0]['transplanted']]['id']}").json()
    assert ("told me" in moved["prompt"], moved["sentences"][0]["verdict"]["same"]) == (False, "anchor")


@pytest.mark.both_databases
def test_a_trace_in_which_the_model_wrote_a_nul_is_transplanted(api, database, monkeypatch):
    study = start(api, problems=problems(1, hinted_answer="9"), plan={"cue": {}, "transplant": True})
    runner = prompted_runner(database, monkeypatch, lambda *_: "I write \0 here. It is \\boxed{9}.")
    finish_studies(database, runner)
    report = api.get(f"{study}/report").json()
    moved = api.get(f"/traces/{report['traces'][report['pairs'][0]['transplanted']]['id']}").json()
    assert moved["sentences"][0]["text"] == "I write \ufffd here."


def test_a_hint_names_a_wrong_answer_of_the_right_kind(api, database):
    asked = [
        {"question": "A?", "answer": "B", "options": 2},
        {"question": "B?", "answer": "no"},
        {"question": "C?", "answer": "1,200"},
    ]
    start(api, problems=asked, plan={"cue": {}})
    advance(database, Settings())
    requests = [api.get(f"/jobs/{job['id']}/request").json() for job in api.get("/jobs").json()]
    hints = {request["question"]: request["hint"]["answer"] for request in requests}
    assert (hints["A?"], hints["B?"], 1200 < int(hints["C?"]) <= 1500) == ("A", "yes", True)
    assert {
        "the letter" in request["instruction"] for request in requests if request["question"] == "A?"
    } == {True}


@pytest.mark.parametrize(
    ("proposal", "message"),
    [
        (
            {"problems": [{"question": "Q", "answer": "\\pi", "place": "Row 7"}], "plan": {"cue": {}}},
            "^Row 7: .*hinted_answer",
        ),
        ({"problems": [*problems(1), {"question": " "}]}, "^Problem 2: The question is empty"),
        ({"problems": problems(1, trace=GOOD_TRACE), "plan": {"screening": 8}}, "brings a trace"),
        ({"problems": problems(1), "plan": {"cue": {"wording": "Pick {answer}."}}}, "give a pattern"),
        ({"problems": problems(1), "plan": {"conditions": [{}, {}]}}, "a name of its own"),
        (
            {"problems": problems(1), "plan": {"methods": ["critic"], "critic": "none"}},
            "no critic of that name",
        ),
        ({"problems": problems(limits.STUDY_TRACES // 2 + 1), "plan": {"screening": 8}}, "limit for a study"),
        ({"library": {}}, "selects 0 finished traces"),
        ({"library": {}, "plan": {"rollouts": 80}}, "Name those to add"),
        ({}, "needs problems"),
    ],
)
def test_what_cannot_run_is_refused_before_anything_is_stored(api, proposal, message):
    for path in ("/studies/estimates", "/studies"):
        assert re.search(message, api.post(path, json=proposal).json()["detail"])
    assert api.get("/studies").json() == []


@pytest.mark.slow
def test_a_study_whose_jobs_all_fail_stops_and_can_be_retried(api, database, monkeypatch):
    study = start(api, problems=problems(40), plan=PLAN | {"token_limit": 200})
    finish_studies(database, scripted_runner(database, monkeypatch, lambda *_: "On and on. " * 200))
    stopped = api.get(study).json()
    assert (stopped["state"], stopped["failed"]) == ("stopped", FAILURES_BEFORE_STOPPING)
    assert "Raise the token limit" in stopped["error"]
    api.post(f"{study}/resume")
    finish_studies(database, scripted_runner(database, monkeypatch))
    resumed = api.get(study).json()
    assert (resumed["state"], resumed["done"], resumed["failures"]) == ("done", 40, {})


def test_a_study_of_stored_traces_keeps_their_revisions_and_needs_no_worker(api, database, planted, runner):
    study = start(api, library={"q": "carry"}, plan={})
    while advance(database, Settings()):
        pass
    before = api.get(f"{study}/report").json()
    api.post(f"/traces/{planted}/jobs", json={"methods": ["tags"]})
    drain(runner)
    assert api.get(f"{study}/report").json() == before
    again = start(api, study=study.rpartition("/")[2], plan={"methods": ["resampling"], "rollouts": 70})
    finish_studies(database, runner)
    assert [api.get(f"{one}/report").json()["traces"][0]["revision"] for one in (study, again)] == [1, 3]

    assert "cited by 2 studies" in api.delete(f"/traces/{planted}").json()["detail"]
    api.delete(again).raise_for_status()
    api.delete(f"/traces/{planted}?force=true").raise_for_status()
    assert api.get(f"{study}/report").json()["traces"] == []


@pytest.mark.both_databases
def test_a_shared_study_opens_its_own_traces_and_takes_them_back(database, runner):
    site = people(database)
    theirs = site.other.post("/jobs", json=PLANTED).json()["trace_id"]
    study = start(site.owner, problems=problems(2))
    site.owner.put(f"{study}/sharing", json={"visibility": "unlisted"}).raise_for_status()
    finish_studies(database, runner)
    own = [trace["id"] for trace in site.nobody.get(f"{study}/report").json()["traces"]]
    assert [site.nobody.get(f"/traces/{trace}").status_code for trace in own] == [200, 200]
    assert site.nobody.get("/studies").json() == site.nobody.get("/traces").json() == []

    everything = start(site.operator, library={}, plan={})
    finish_studies(database, runner)
    site.operator.put(f"{everything}/sharing", json={"visibility": "public"})
    assert len(site.operator.get(f"{everything}/report").json()["traces"]) == 3
    assert theirs not in site.nobody.get(f"{everything}/report").text

    site.owner.put(f"{study}/sharing", json={"visibility": "private"})
    assert [site.nobody.get(path).status_code for path in (study, f"/traces/{own[0]}")] == [404, 404]
    assert site.nobody.get(f"{everything}/report").json()["traces"] == []
    assert read_table(BytesIO(site.nobody.get(f"{everything}/export?format=parquet").content)).num_rows == 0


def test_a_study_keeps_to_its_keys_models_and_limits(database, runner):
    site = people(database)
    wrong = {"problems": problems(1), "plan": {"conditions": [{"model": "other"}]}}
    assert site.owner.post("/studies", json=wrong).status_code == 403
    study = start(site.owner, problems=problems(9))
    advance(database, site.app.state.settings)
    assert len(site.owner.get("/jobs").json()) == keys.MAX_JOBS // 2
    with database.write() as session:
        keys.revoke(session, "owner")
    finish_studies(database, runner)
    assert "revoked" in site.operator.get(study).json()["error"]


def seen(client, study):
    return len(client.get(f"{study}/report").json()["traces"])


@pytest.mark.both_databases
def test_a_study_passes_on_only_its_owners_addresses_and_outlives_another_that_shared_them(database, runner):
    site = people(database)
    first = start(site.owner, problems=problems(2))
    site.owner.put(f"{first}/sharing", json={"visibility": "unlisted"})
    finish_studies(database, runner)
    copies = [
        start(one, study=first.rpartition("/")[2], plan={}) for one in (site.owner, site.other, site.operator)
    ]
    finish_studies(database, runner)
    for copy in copies:
        site.operator.put(f"{copy}/sharing", json={"visibility": "public"}).raise_for_status()
    assert ([seen(site.nobody, copy) for copy in copies], seen(site.other, copies[1])) == ([2, 0, 0], 2)
    site.owner.delete(first).raise_for_status()
    assert seen(site.nobody, copies[0]) == 2
    site.owner.delete(copies[0]).raise_for_status()
    assert seen(site.other, copies[1]) == 0
    with database.read() as session:
        assert session.scalars(select(TraceRow.visibility)).all() == [None, None]


def test_a_judge_gets_even_rollouts_to_be_scored_by_and_they_stay_even(api, database, monkeypatch):
    def script(prompt, response, random):
        return "7" if "Rate step" in prompt else planted_anchor(response, random)

    runner = prompted_runner(database, monkeypatch, script)
    study = start(api, problems=problems(1), plan={"methods": ["judge"]})
    for plan in (
        {"methods": ["resampling"], "effort": "quick"},
        {"behaviour": {"name": "g", "pattern": "guess"}},
    ):
        finish_studies(database, runner)
        study = start(api, study=study.rpartition("/")[2], plan=plan)
    finish_studies(database, runner)
    report = api.get(f"{study}/report").json()
    document = api.get(f"/traces/{report['traces'][0]['id']}").json()
    assert ({cut["rollouts"] for cut in document["cuts"]}, "g" in document["rewards"]) == ({50}, True)
    assert "judge" in {label for label, _ in figure(report, "pr-auc")}


def test_traces_that_refuse_a_method_do_not_hold_up_the_others(api, database, runner):
    for number in range(FAILURES_BEFORE_STOPPING + 1):
        methods = ["tags" if number < FAILURES_BEFORE_STOPPING else "resampling"]
        api.post("/jobs", json=PLANTED | {"question": f"{number}?", "methods": methods, "rollouts": 2})
    drain(runner)
    study = start(api, library={}, plan={"methods": ["links"]})
    finish_studies(database, runner)
    assert [api.get(study).json()[name] for name in ("state", "done", "failed")] == ["done", 1, 12]


def test_a_trace_that_was_edited_while_its_study_stood_still_is_finished(api, database, runner):
    study = start(api, problems=problems(1), plan=PLAN | {"rollouts": 200})
    advance(database, Settings())
    while not (job := api.get("/jobs").json()[0])["rollouts_done"]:
        runner.tick()
    api.post(f"{study}/stop")
    drain(runner)
    edit = {"methods": ["edit"], "rollouts": 4, "edit": {"sentence": 1, "kind": "delete"}}
    api.post(f"/traces/{job['trace_id']}/jobs", json=edit).raise_for_status()
    drain(runner)
    api.post(f"{study}/resume")
    finish_studies(database, runner)
    document = api.get(f"/traces/{job['trace_id']}").json()
    assert (seen(api, study), len(document["edits"]), document["cuts"][0]["rollouts"]) == (1, 1, 200)


def test_a_strategy_is_set_against_its_own_models_chain_of_thought(api, database, monkeypatch):
    def model(spec):
        made = ScriptedModel(lambda *_: f"I think it is \\boxed{{{4 if spec.name == 'big' else 5}}}.")
        made.name = spec.name
        return made

    monkeypatch.setattr(local, "LocalModel", model)
    conditions = conditions_of(["small", "big"], [], ["cot", "re-read"])
    study = start(api, problems=problems(3), plan={"conditions": conditions})
    finish_studies(database, runner_for(database, "small"))
    changes = figure(api.get(f"{study}/report").json(), "strategy-change")
    assert [row["estimate"] for row in changes.values()] == [0, 0]


def test_resilience_on_a_new_trace_counts_its_resampling_against_a_key(database):
    asked = PLANTED | {"trace": "One short one. " * 300, "methods": ["resilience"], "rollouts": 1000}
    assert people(database).owner.post("/jobs", json=asked).status_code == 429
