"""An answer that breaks a parser affects only its own rollout."""

import pytest

from anchorscope.text import answers, values
from tests.models import planted_anchor
from tests.running import PLANTED, drain, scripted_runner


def run_job_with_wrong_answer(api, database, monkeypatch, wrong_answer):
    def script(response, random):
        return planted_anchor(response, random).replace("{5}", f"{{{wrong_answer}}}")

    job = api.post("/jobs", json=PLANTED).json()
    drain(scripted_runner(database, monkeypatch, script))
    assert api.get(f"/jobs/{job['id']}").json()["state"] == "done"
    return api.get(f"/traces/{job['trace_id']}").json()["cuts"][0]


def raise_for_marker(monkeypatch, module, function_name, marker):
    original = getattr(module, function_name)

    def parse_or_raise(text):
        if marker in text:
            raise ValueError("injected parser fault")
        return original(text)

    monkeypatch.setattr(module, function_name, parse_or_raise)


@pytest.mark.parametrize("wrong_answer", [".0", "$.00", "1/.0"])
def test_job_counts_decimal_zero_answers(wrong_answer, api, database, monkeypatch, caplog):
    cut = run_job_with_wrong_answer(api, database, monkeypatch, wrong_answer)
    assert cut["answers"].keys() == {"4", wrong_answer}
    assert caplog.text == ""


def test_answer_that_breaks_the_value_parser_is_compared_as_text(api, database, monkeypatch, caplog):
    raise_for_marker(monkeypatch, values, "parse_answer", "77^77")
    cut = run_job_with_wrong_answer(api, database, monkeypatch, "77^77")
    assert cut["answers"].keys() == {"4", "77^77"}
    assert cut["observed"]["correct"] == {"successes": cut["answers"]["4"], "trials": 60}
    assert "injected parser fault" in caplog.text


def test_rollout_that_breaks_answer_extraction_has_no_answer(api, database, monkeypatch, caplog):
    raise_for_marker(monkeypatch, answers, "find_last_marked_answer", "{78}")
    cut = run_job_with_wrong_answer(api, database, monkeypatch, "78")
    assert cut["answers"].keys() == {"4"}
    assert cut["no_answer"] == 60 - cut["answers"]["4"] > 0
    assert "injected parser fault" in caplog.text
