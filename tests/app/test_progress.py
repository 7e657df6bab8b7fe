import json
import re

import pytest

import anchorscope
from anchorscope import progress
from anchorscope.engine import local
from anchorscope.progress import ProgressCounters, display_progress, format_progress
from app.settings import Settings
from app.studies.advancing import advance
from tests import running
from tests.models import LONG_TRACE, ScriptedModel
from tests.running import PLANTED, drain, scripted_runner


def write_long_trace(response, _):
    return LONG_TRACE[len(response) :]


@pytest.fixture
def unthrottled(monkeypatch):
    monkeypatch.setattr(progress, "MIN_RATE_SECONDS", 0)
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    monkeypatch.setattr("worker.runner._STORE_SECONDS", 0)


def test_writing_rate_and_method_rate_are_measured_separately():
    counters = ProgressCounters(tokens=90, writing_tokens=90, writing_seconds=100)
    assert format_progress(counters) == "90 tokens, 0.9 tokens/s"
    counters.tokens += 600
    counters.method_seconds = 30
    counters.cost_done, counters.cost_planned = 250, 1000
    assert format_progress(counters) == "25%, 690 tokens, 20 tokens/s, about 1:30 left"


def test_log_repeats_a_changed_activity_after_the_interval(monkeypatch, capsys):
    clock = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    with display_progress() as on_progress:
        for seconds, token_count in [(0, 0), (10, 10), (30, 30), (59, 59), (60, 60), (600, 60)]:
            clock[0] = seconds
            on_progress("Writing", None, f"{token_count} tokens")
    assert capsys.readouterr().err.splitlines() == [f"Writing: {count} tokens" for count in (0, 30, 60)]


@pytest.mark.both_databases
def test_job_reports_tokens_and_rate_while_writing(api, database, monkeypatch, unthrottled):
    runner = scripted_runner(database, monkeypatch, write_long_trace)
    job = api.post("/jobs", json={"question": "Q", "methods": ["tags"]}).json()
    token_counts = []
    for _ in range(4):
        runner.tick()
        job = api.get(f"/jobs/{job['id']}").json()
        token_counts.append(job["tokens"])
    assert token_counts == [0, 16, 32, 48]
    assert (job["activity"], job["progress"]) == ("Writing the trace", None)
    assert job["tokens_per_second"] > 0
    drain(runner)
    expected_count = len(ScriptedModel(None).chat.encode(LONG_TRACE).tokens)
    assert api.get(f"/jobs/{job['id']}").json()["tokens"] == expected_count


def test_study_reports_the_tokens_of_its_running_job(api, database, monkeypatch, unthrottled):
    runner = scripted_runner(database, monkeypatch, write_long_trace)
    study = api.post("/studies", json={"problems": [{"question": "Q"}], "plan": {"methods": ["tags"]}}).json()
    advance(database, Settings(model="scripted"))
    runner.tick()
    runner.tick()
    assert api.get(f"/studies/{study['id']}").json()["activity"].startswith("Writing the trace (16 tokens, ")


@pytest.mark.parametrize("is_enabled", [True, False])
def test_analyze_reports_progress_on_stderr(is_enabled, monkeypatch, capsys, unthrottled):
    monkeypatch.setattr(local, "LocalModel", lambda _: ScriptedModel(write_long_trace))
    options = {} if is_enabled else {"progress": False}
    analysis = anchorscope.analyze("Q", model="writer", methods=["resampling"], rollouts=2, **options)
    output = capsys.readouterr()
    assert output.out == ""
    if is_enabled:
        assert re.search(r"^Writing the trace: 32 tokens, [\d,.]+ tokens/s$", output.err, re.MULTILINE)
        assert f"Resampling from every cut: 100%, {len(analysis.rollouts)} of 26 rollouts" in output.err
    else:
        assert output.err == ""


def test_estimate_gives_a_token_count_for_a_model_that_never_ran():
    arguments = ["analyze", "Q", "--model", "HuggingFaceTB/SmolLM3-3B", "--estimate", "--rollouts", 2]
    arguments += ["--methods", "resampling", "--token-limit", 700]
    # 700 tokens hold 30 sentences. Each of the 31 cuts has 2 rollouts of 350 + 24 tokens.
    expected_count = 700 + 31 * 2 * 374
    assert json.loads(running.anchorscope(*arguments, "--json").stdout)["sampled_tokens"] == expected_count
    assert running.anchorscope(*arguments).stdout.startswith("About 24,000 sampled tokens.")


def test_job_counts_no_token_of_the_forced_answer_cue(api, database, monkeypatch):
    job = api.post("/jobs", json=PLANTED | {"methods": ["forced"]}).json()
    drain(scripted_runner(database, monkeypatch, lambda *_: "4}"))
    # 5 cuts, 100 answers at each, and 2 tokens in each answer.
    assert api.get(f"/jobs/{job['id']}").json()["tokens"] == 5 * 100 * 2


def test_estimated_tokens_are_near_those_sampled(api, runner):
    query = {name: PLANTED[name] for name in ("trace", "rollouts", "methods")}
    estimated_count = api.post("/estimates", json=query).json()["efforts"][0]["sampled_tokens"]
    job = api.post("/jobs", json=PLANTED).json()
    drain(runner)
    assert 1 / 2 < estimated_count / api.get(f"/jobs/{job['id']}").json()["tokens"] < 2
