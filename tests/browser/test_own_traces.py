import re

import pytest
from playwright.sync_api import expect

from anchorscope.analysis import run
from anchorscope.request import Request
from tests.models import ScriptedModel, planted_anchor
from tests.running import PLANTED
from tests.sources import ROLLOUTS, rollout_files, write_zip

pytestmark = pytest.mark.slow
MARKUP = (
    "</script><img src=x onerror=alert(1)> $\\href{javascript:alert(2)}{a}<b>\\htmlClass{x}{y}$ $\\frac{1}{$"
)


def upload_and_open(page, site, path):
    page.goto(site.url)
    expect(page.get_by_role("button", name="Import the published traces")).to_be_visible()
    page.get_by_role("button", name="Import…").click()
    page.get_by_label("Upload").set_input_files(path)
    expect(page.locator(".import-result")).to_contain_text("Added 1 trace.")
    page.locator(".trace-entry").click()


@pytest.mark.parametrize("origin", ["ours", "math-rollouts"])
def test_the_inspector_shows_every_measure_alternative_and_rollout(origin, page, site, tmp_path):
    path = write_zip(tmp_path / "trace", rollout_files())
    if origin == "ours":
        run(ScriptedModel(planted_anchor), Request(**PLANTED | {"rollouts": 100})).save(path)
    upload_and_open(page, site, path)

    expect(page.locator(".verdict-words")).to_contain_text("Anchor: the chance of a correct answer rose")
    for measure in (
        "advantage",
        "counterfactual",
        "kl",
        "counterfactual_kl",
        "different_share",
        "overdetermination",
    ):
        expect(page.locator(f"[data-measure={measure}]")).to_contain_text(
            re.compile(r"\[.+, .+\] n = \d+.+\.")
        )
    guess = page.locator(".alternative", has_text="guess")
    expect(guess).to_contain_text(re.compile(r"correct \d+% .*“5” \d+×"))
    expect(page.locator(".alternative", has_text="I will add")).to_contain_text("same meaning")
    guess.get_by_role("button", name="Read").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Answered [45].*read the question.*guess"))
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Same answer").click()
    expect(page.locator(".finding")).to_contain_text("this trace's answer")
    for view in ("Circle", "Tree", "Matrix"):
        page.get_by_role("button", name=view).click()


def test_markup_stays_text_everywhere_and_broken_maths_shows_its_source(page, site, tmp_path):
    files = rollout_files(question=MARKUP)
    files[f"{ROLLOUTS}/problem.json"] |= {"nickname": MARKUP[:40], "gt_answer": MARKUP}
    files[f"{ROLLOUTS}/base_solution.json"]["answer"] = MARKUP
    files[f"{ROLLOUTS}/chunks.json"] = {"chunks": [MARKUP] * 4}
    files[f"{ROLLOUTS}/chunks_labeled.json"] = [
        {"chunk": MARKUP, "summary": MARKUP, "function_tags": [MARKUP], "depends_on": ["0"]}
    ] * 4
    files[f"{ROLLOUTS}/chunk_1/solutions.json"] = [
        {"rollout": MARKUP, "answer": answer} for answer in (MARKUP, "__proto__")
    ]
    upload_and_open(page, site, write_zip(tmp_path / "a.zip", files))

    def assert_inert():
        page.wait_for_load_state("networkidle")
        assert page.locator("main :is(img, b, script, .x, [href^=javascript])").count() == 0

    trace = page.url
    for view in ("arcs", "tree", "matrix"):
        page.goto(f"{trace}?s=1&view={view}&tree=depends")
        assert_inert()
    row = page.locator("[data-sentence='1']")
    expect(row).to_contain_text("</script><img src=x onerror=alert(1)>")
    expect(row).to_contain_text("$\\frac{1}{$")
    page.get_by_role("button", name="Read 2 rollouts").click()
    expect(page.get_by_role("dialog")).to_contain_text("Answered")
    assert_inert()
    for path in ("/", "/?q=onerror", "/compare?a={0}&b={0}".format(trace.rpartition("/")[2])):
        page.goto(site.url + path)
        assert_inert()


def test_an_empty_library_runs_a_ready_problem_in_one_click(page, site):
    page.goto(site.url)
    page.get_by_role("button", name="Run this problem").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("link", name="Edit and resubmit")).to_be_visible(timeout=60_000)
