"""`study` and `critic` through the real command."""

import json

import pytest

from app.importing import import_path
from tests.running import anchorscope, finish_studies
from tests.shared import shared_file


def printed(*arguments):
    done = anchorscope(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_preview_says_what_was_understood_and_runs_nothing(api):
    problems = shared_file("data/problems/gsm8k-test.jsonl")
    listed = printed("study", problems, "--preview")
    assert (len(listed), list(listed[0]), listed[0]["answer"]) == (600, ["question", "answer"], "18")
    said = anchorscope("study", problems, "--preview", "--first", 10, "--screen", 8).stdout
    assert "the answer from 'answer'" in said
    assert "Up to 20 traces" in said
    assert api.get("/studies").json() == api.get("/jobs").json() == []


@pytest.mark.slow
def test_the_published_traces_give_a_report_with_no_model(database, tmp_path):
    list(import_path(database, shared_file("data/published-traces.zip")))
    report = printed("study", "library")
    figures = {figure["key"]: figure for section in report["sections"] for figure in section["figures"]}
    assert (len(report["traces"]), report["problems"]) == (25, 7)
    assert figures.keys() >= {"counterfactual-by-tag", "importance-by-position", "agreement", "pr-auc"}
    [study] = printed("list", "--studies")
    anchorscope("export", study["id"], "--figure", "agreement", "-o", tmp_path / "a.csv").check_returncode()
    assert (tmp_path / "a.csv").read_text().count("\n") == 1 + len(figures["agreement"]["rows"])


@pytest.mark.slow
def test_a_file_runs_with_its_own_traces_and_a_judge(tmp_path, reciter_directory):
    (tmp_path / "sums.csv").write_text(
        "question,answer,trace\nWhat is 2 + 3?,5,We add the two numbers. That gives "
        "\\boxed{5}.\nWhat is 1 + 1?,2,\n"
    )
    options = [
        "--model",
        reciter_directory,
        "--methods",
        "resampling,judge",
        "--rollouts",
        4,
        "--token-limit",
        200,
    ]
    report = printed("study", tmp_path / "sums.csv", *options)
    pasted = json.loads(anchorscope("export", report["traces"][0]["id"]).stdout)
    assert (len(report["traces"]), pasted["draws"], pasted["about"]["problem_set"]) == (2, 0, "sums")
    assert [-1 < sentence["scores"]["judge"] < 1 for sentence in pasted["sentences"]] == [True, True]


@pytest.mark.slow
def test_one_command_trains_saves_and_applies_a_critic(api, database, runner, tiny_model_folder, tmp_path):
    def study_of(name, numbers):
        problems = [{"question": f"What is 2 + 2, take {number}?", "answer": "4"} for number in numbers]
        proposal = {
            "problems": problems,
            "problem_set": name,
            "plan": {"methods": ["resampling"], "rollouts": 50},
        }
        return api.post("/studies", json=proposal).json()["id"]

    training, _ = study_of("first", range(10)), study_of("second", range(9, 14))
    finish_studies(database, runner)
    options = ["--train-on", training, "--apply-to", "library", "--backbone", tiny_model_folder]
    report = printed("critic", "mine", *options, "-o", tmp_path / "mine.json")
    scored = {
        section["title"].rpartition(", on ")[2]: sum(
            r["n"] for r in section["figures"][0]["rows"] if r["label"] == "critic"
        )
        for section in report["sections"]
        if "the critic mine" in section["title"]
    }
    assert scored == {"problems held out?": 11 * 4, "another problem set?": 4 * 4}
    assert len(json.loads((tmp_path / "mine.json").read_text())["folds"]) == 10
    assert "There is a critic named mine" in anchorscope("critic", "mine").stderr
