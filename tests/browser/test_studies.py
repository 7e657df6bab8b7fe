import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.test_published import serious_findings

pytestmark = pytest.mark.slow
WORK_MS = 200_000


def test_a_selection_becomes_a_report_whose_points_open_their_traces(page, published):
    page.goto(f"{published[0].url}/?outcome=incorrect")
    page.get_by_role("button", name="Study these").click()
    expect(page.get_by_role("dialog")).to_contain_text("No language model is run")
    page.get_by_label("Title").fill("<i>Wrong</i> ones")
    page.get_by_role("button", name="Start the study").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<i>Wrong</i> ones")
    expect(page.get_by_text("12 traces of 6 problems")).to_be_visible(timeout=WORK_MS)

    page.get_by_role("button", name="Paragraphs").click()
    expect(page.locator("#consequential-by-verdict")).to_contain_text("Of the paragraphs")
    for kind, start in (("SVG", "<svg"), ("CSV", "\ufefflabel,")):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"PR-AUC as {kind}").click()
        assert Path(download.value.path()).read_text().startswith(start)
    page.locator("#agreement").get_by_role("button", name="Table").click()
    for width, scheme in ((390, "dark"), (1440, "light")):
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=scheme)
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        assert serious_findings(page) == []

    page.locator("#counterfactual-by-tag circle").last.click()
    expect(page).to_have_url(re.compile(r"/traces/\w+\?revision=1&s=\d+"))
    expect(page.locator(".inspector h2")).to_have_text(f"Sentence {page.url.rpartition('=')[2]}")


def test_an_upload_is_asked_about_previewed_and_run(page, site, tmp_path, reciter_directory):
    (tmp_path / "sums.csv").write_text("Frage;Antwort\nWhat is <b>2</b> + 3?;5\nWhat is half of 1?;0,5\n")
    page.goto(f"{site.url}/studies/new")
    page.get_by_label("A file of problems").set_input_files(tmp_path / "sums.csv")
    expect(page.get_by_role("alert")).to_contain_text("has 'Frage', 'Antwort'")
    page.get_by_label("Question").fill("Frage")
    page.get_by_label("Answer", exact=True).fill("Antwort")
    expect(page.locator(".preview td")).to_have_text(
        ["What is <b>2</b> + 3?", "5", "What is half of 1?", "0.5"]
    )

    page.get_by_label("Design").select_option("cue")
    expect(page.get_by_role("alert")).to_contain_text("Row 3: No wrong answer")
    page.get_by_label("Only the first").fill("1")
    page.get_by_label("Model").fill(str(reciter_directory))
    page.get_by_text("Sampling", exact=True).click()
    page.get_by_label("Rollouts a cut").fill("3")
    page.get_by_label("Token limit").fill("200")
    expect(page.get_by_text("Up to 2 traces")).to_be_visible()
    assert (serious_findings(page), site.api.get("/jobs").json()) == ([], [])
    page.get_by_role("button", name="Start the study").click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    expect(page.get_by_role("heading", name="The cue test")).to_be_visible(timeout=WORK_MS)
    pairs = page.get_by_role("table").filter(has_text="side by side")
    pairs.get_by_role("link", name="What is <b>2</b> + 3?").click(timeout=WORK_MS)
    expect(page).to_have_url(re.compile("/compare"))
