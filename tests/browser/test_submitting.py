import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow
MODEL_MS = 300_000


def test_a_submitted_problem_becomes_a_measured_trace(page, site, reciter_directory):
    page.goto(f"{site.url}/new")
    page.get_by_label("Question", exact=True).fill("What is 3 + 4?")
    page.get_by_label("Reference answer").fill("7")
    page.get_by_label("Model").fill(str(reciter_directory))
    page.get_by_text("Sampling and prompt").click()
    page.get_by_label("Rollouts a cut", exact=True).fill("4")
    page.get_by_label("Token limit").fill("160")
    page.get_by_role("button", name="Find the anchors").click()

    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.locator(".job")).to_be_hidden(timeout=MODEL_MS)
    document = site.api.get(f"/traces/{page.url.rpartition('/')[2]}").json()
    assert {cut["rollouts"] for cut in document["cuts"]} == {4}
    expect(page.locator(".finding")).to_have_text(document["finding"]["correct"])
    expect(page.locator("[data-sentence='0']")).to_be_visible()
    dots = page.locator("path.dots").get_attribute("d").count("M")
    assert dots == sum(cut["value"]["correct"] is not None for cut in document["cuts"]) > 0


def test_a_refusal_or_a_failure_keeps_what_was_typed(page, site):
    page.goto(f"{site.url}/new")
    page.get_by_label("Model").fill("/no/such/folder")
    page.get_by_role("button", name="Find the anchors").click()
    expect(page.get_by_role("alert")).to_contain_text("The question is empty")
    expect(page.get_by_label("Model")).to_have_value("/no/such/folder")

    page.get_by_label("Question", exact=True).fill("Why <b>not</b>?")
    page.get_by_role("button", name="Find the anchors").click()
    expect(page.get_by_role("alert")).to_contain_text("neither a folder nor", timeout=MODEL_MS)
    page.get_by_role("link", name="Edit and resubmit").click()
    expect(page.get_by_label("Question", exact=True)).to_have_value("Why <b>not</b>?")


def test_a_ready_problem_fills_the_form(page, site):
    example = site.api.get("/examples").json()[0]
    page.goto(f"{site.url}/new")
    page.get_by_role("button", name=example["name"]).click()
    expect(page.get_by_label("Question", exact=True)).to_have_value(example["question"])
    # A token count stands there until the worker has measured the machine.
    duration = re.compile(r"about \d(?!.*tokens)")
    expect(page.locator(".efforts .time").first).to_have_text(duration, timeout=MODEL_MS)


def test_the_api_documentation_loads_from_this_site_alone(page, site):
    page.goto(f"{site.url}/docs")
    expect(page.get_by_text("/api/v1/jobs/{job_id}/cancel")).to_be_visible()
