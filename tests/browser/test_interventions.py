import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_published import serious_findings
from tests.methods.test_interventions import IN_FORM
from tests.running import anchorscope

pytestmark = pytest.mark.slow
WORK_MS = 180_000


@pytest.fixture
def model(tiny_model_folder, monkeypatch):
    """The same name in every run, since an edit's rollouts are seeded by it."""
    monkeypatch.chdir(tiny_model_folder.parent)
    return f"./{tiny_model_folder.name}"


def test_a_steered_trace_is_read_edited_shared_and_branched(model, page, site):
    page.goto(f"{site.url}/new")
    page.get_by_label("Question", exact=True).fill("What is 2 + 2?")
    page.get_by_label("Reference answer").fill("4")
    page.get_by_label("Model: a Hugging Face").fill("m@lab")
    expect(page.get_by_role("option", name="steered: not through an endpoint")).to_be_disabled()
    page.get_by_label("Model: a Hugging Face").fill(model)
    page.get_by_label("Trace", exact=True).select_option("paste")
    page.get_by_label("The model's response").fill(IN_FORM)
    page.get_by_label("Strategy").select_option("self-anchor")
    page.get_by_text("Sampling and prompt").click()
    page.get_by_label("Token limit").fill("110")
    page.get_by_label("Rollouts a cut", exact=True).fill("2")
    page.get_by_role("button", name="Find the anchors").click()
    expect(page.get_by_role("button", name="Add methods")).to_be_visible(timeout=WORK_MS)
    row = page.locator("[data-sentence='1']")
    expect(row.locator(".text")).to_have_text(re.compile(r'^Reasoning 1 It is "4"\. \d+% sure, ω 1\.25$'))

    row.click()
    page.get_by_role("button", name="Drift").click()
    expect(page.locator(".drift")).to_contain_text(re.compile(r"current plan, sentence 0: [\d.]+%"))
    page.get_by_role("button", name="Rewrite").click()
    page.get_by_label("New text").fill("It is <b>5</b>.")
    page.get_by_label("Rollouts").fill("3")
    assert serious_findings(page) == []
    page.get_by_role("button", name="Roll out from here").click()
    edits = page.get_by_role("region", name="What if")
    expect(edits).to_contain_text("Rewritten: It is <b>5</b>.", timeout=WORK_MS)
    expect(edits).to_contain_text("The model gives the new text")
    page.get_by_role("button", name="Measure its resilience").click(timeout=WORK_MS)
    expect(page.locator("[data-measure=resilience]")).to_contain_text("n = 24", timeout=WORK_MS)
    expect(page.get_by_role("button", name="Add methods")).to_be_visible(timeout=WORK_MS)
    assert serious_findings(page) == []

    trace_id = re.search(r"/traces/(\w+)", page.url)[1]
    first = site.api.get(f"/traces/{trace_id}").json()["edits"][0]["id"]
    hidden = anchorscope("what-if", trace_id, 1, "hide", "--rollouts", 2)
    assert (hidden.returncode, hidden.stdout.splitlines()[0]) == (0, "Hide, at sentence 1.")
    view = {"traces": [{"id": trace_id, "revision": 4}], "settings": {"edit": first}}
    page.goto(site.api.post("/permalinks", json=view).json()["url"])
    expect(edits.get_by_role("button", expanded=True)).to_contain_text("Rewritten")
    expect(edits.get_by_role("button", expanded=False)).to_contain_text("Hidden")

    page.get_by_role("button", name="Read 3 edited rollouts").click()
    page.get_by_role("button", name="Analyse as a trace").click()
    expect(page.locator("[data-sentence='1']")).to_contain_text("It is <b>5</b>.", timeout=WORK_MS)
    page.get_by_role("link", name="an edit at its parent's sentence 1").click()
    expect(page).to_have_url(re.compile(f"/traces/{trace_id}.*edit={first}"))
