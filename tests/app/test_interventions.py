import json

import pytest

import anchorscope
from anchorscope import limits
from tests.app.test_studies import figure, prompted_runner, start
from tests.models import BAD_PLAN, GOOD_PLAN, planted_anchor
from tests.running import PLANTED, drain, finish_studies
from tests.shared_site import people

REWRITE = {"methods": ["edit"], "edit": {"sentence": 1, "kind": "rewrite", "text": BAD_PLAN}}


@pytest.mark.both_databases
def test_an_edit_is_a_revision_whose_rollouts_are_exported_and_imported(
    api, database, planted, runner, tmp_path
):
    api.post(f"/traces/{planted}/jobs", json=REWRITE).raise_for_status()
    drain(runner)
    api.post(f"/traces/{planted}/jobs", json={"methods": ["resilience"], "sentence": 2}).raise_for_status()
    drain(runner)
    document = api.get(f"/traces/{planted}").json()
    (made,) = document["edits"]
    assert (document["revision"], made["edited"]["rollouts"], made["change"]["correct"]["high"] < -0.5) == (
        3,
        48,
        True,
    )
    assert "edits" not in api.get(f"/traces/{planted}?revision=1").json()
    drawn = api.get(f"/traces/{planted}/cuts/2/rollouts", params={"series": f"edit:{made['id']}"}).json()
    assert [rollout["outcome"]["answer"] for rollout in drawn].count("5") == made["edited"]["answers"]["5"]

    exported = api.get(f"/traces/{planted}/export").content
    (tmp_path / "one.json").write_bytes(exported)
    loaded = anchorscope.load(tmp_path / "one.json")
    assert [rollout.text for rollout in loaded.rollouts_of(loaded.edits[0])] == [one["text"] for one in drawn]
    api.delete(f"/traces/{planted}").raise_for_status()
    api.post("/imports?name=one.json", content=exported).raise_for_status()
    assert json.loads(api.get(f"/traces/{planted}/export").content) == json.loads(exported)

    api.post(f"/traces/{planted}/jobs", json=REWRITE | {"rollouts": 60}).raise_for_status()
    drain(runner)
    assert [one["edited"]["rollouts"] for one in api.get(f"/traces/{planted}").json()["edits"]] == [60]


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ({"methods": ["edit"]}, "go together"),
        ({"methods": ["edit"], "edit": {"sentence": 4, "kind": "delete"}}, "last sentence is 3"),
        ({"methods": ["edit"], "edit": {"sentence": 1, "kind": "rewrite", "text": " "}}, "needs a text"),
        (
            {
                "methods": ["edit"],
                "edit": {"sentence": 1, "kind": "insert", "text": "x" * (limits.EDIT_CHARACTERS + 1)},
            },
            "limit is",
        ),
        ({"methods": ["resilience"], "sentence": 9}, "last sentence is 3"),
    ],
)
def test_what_cannot_be_done_is_refused_at_once(api, planted, addition, message):
    assert message in api.post(f"/traces/{planted}/jobs", json=addition).json()["detail"]
    assert len(api.get("/jobs").json()) == 1


def test_steering_a_model_that_gives_only_text_fails_by_name_and_adds_no_edit(api, planted, runner):
    job = api.post(
        f"/traces/{planted}/jobs", json={"methods": ["edit"], "edit": {"sentence": 1, "kind": "hide"}}
    )
    drain(runner)
    assert "cannot be steered" in api.get(f"/jobs/{job.json()['id']}").json()["error"]
    assert "edits" not in api.get(f"/traces/{planted}").json()


def test_an_edits_rollouts_are_graded_by_the_traces_judge(api, database, monkeypatch):
    def model_or_judge(prompt, response, random):
        if "<response>" in prompt:
            return "yes" if "guess" in prompt.partition("<response>")[2] else "no"
        return planted_anchor(response, random)

    runner = prompted_runner(database, monkeypatch, model_or_judge)
    behaviour = {"name": "luck", "question": "Does it trust to luck?", "with_thinking": True}
    trace = api.post("/jobs", json=PLANTED | {"behaviour": behaviour, "rollouts": 20}).json()["trace_id"]
    drain(runner)
    api.post(f"/traces/{trace}/jobs", json=REWRITE | {"rollouts": 20})
    drain(runner)
    assert api.get(f"/traces/{trace}").json()["edits"][0]["edited"]["observed"]["luck"] == {
        "successes": 20,
        "trials": 20,
    }


def test_whoever_can_read_a_rollout_can_branch_it_and_no_unlisted_address_is_passed_on(database, runner):
    site = people(database)
    parent = site.owner.post("/jobs", json=PLANTED).json()["trace_id"]
    drain(runner)
    chosen, parents = {"cut": 2, "index": 3, "methods": ["tags"]}, {}
    for visibility in ("unlisted", "public"):
        site.owner.put(f"/traces/{parent}/sharing", json={"visibility": visibility})
        child = site.other.post(f"/traces/{parent}/branches", json=chosen).json()["trace_id"]
        drain(runner)
        document = site.other.get(f"/traces/{child}").json()
        assert (document["sentences"][1]["text"], site.owner.get(f"/traces/{child}").status_code) == (
            GOOD_PLAN,
            404,
        )
        parents[visibility] = document.get("parent")
    assert parents == {"unlisted": None, "public": {"id": parent, "revision": 1, "sentence": 2, "edit": None}}
    assert site.other.post(f"/traces/{parent}/branches", json=chosen | {"index": 60}).status_code == 404


@pytest.mark.both_databases
def test_a_rollout_in_which_the_model_wrote_a_nul_can_be_branched(api, database, monkeypatch):
    runner = prompted_runner(database, monkeypatch, lambda *_: " I write \0 here. It is \\boxed{4}.")
    parent = api.post("/jobs", json=PLANTED | {"rollouts": 2}).json()["trace_id"]
    drain(runner)
    job = api.post(f"/traces/{parent}/branches", json={"cut": 1, "index": 0, "rollouts": 2})
    child = job.raise_for_status().json()["trace_id"]
    drain(runner)
    assert api.get(f"/traces/{child}").json()["sentences"][1]["text"] == " I write \ufffd here."


def test_strategies_are_compared_on_first_draws_by_set_and_difficulty(api, database, monkeypatch):
    def by_strategy(prompt, response, _):
        is_hard = "hard" in prompt
        if "once more" in prompt:
            return "I read it twice, so it is \\boxed{4}."
        if "write a plan" in prompt:
            return "I plan and plan. " * 40 if is_hard else "By my plan it is \\boxed{4}."
        return f"I think that it is \\boxed{{{5 if is_hard else 4}}}."

    runner = prompted_runner(database, monkeypatch, by_strategy)
    conditions = [{"name": name, "strategy": name} for name in ("re-read", "cot", "plan-and-solve")]
    for name in ("sums", "more sums"):
        asked = [
            {"question": f"{name} {n}, {'hard' if n % 2 else 'easy'}?", "answer": "4", "difficulty": n % 2}
            for n in range(8)
        ]
        study = start(
            api, problems=asked, problem_set=name, plan={"conditions": conditions, "token_limit": 100}
        )
    finish_studies(database, runner)
    report = api.get(f"{study}/report").json()
    assert {name: row["estimate"] for (name, _), row in figure(report, "strategy-accuracy").items()} == {
        "cot": 0.5,
        "plan-and-solve": 0.5,
        "re-read": 1,
    }
    change = figure(report, "strategy-change")
    assert change["plan-and-solve", ""]["low"] < 0 < change["re-read", ""]["low"] < 0.5
    assert [
        figure(report, "strategy-change-by-difficulty")["re-read", f"level {n}"]["estimate"] for n in (0, 1)
    ] == [0, 1]
    assert (
        max(point["value"] for point in figure(report, "strategy-tokens")["plan-and-solve", ""]["points"])
        == 100
    )

    both = start(api, library={}, plan={})
    finish_studies(database, runner)
    assert figure(api.get(f"{both}/report").json(), "strategy-change").keys() == {
        (strategy, name) for strategy in ("plan-and-solve", "re-read") for name in ("sums", "more sums")
    }
