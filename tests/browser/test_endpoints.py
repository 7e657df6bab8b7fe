import json

import pytest
from playwright.sync_api import expect

from benchmarks.site import serving
from tests.endpoint import KEY
from tests.models import GOOD_TRACE
from tests.running import wait_for

pytestmark = pytest.mark.slow


def test_a_behaviour_is_judged_through_an_endpoint_within_a_budget(page, home, endpoint, tiny_model_folder):
    endpoints = json.dumps({"lab": {"url": endpoint.settings()["lab"].url, "api_key": KEY, "concurrency": 2}})
    with serving(home, endpoints=endpoints, model=f"{tiny_model_folder}@lab") as site:
        page.goto(f"{site.url}/new")
        page.get_by_label("Question", exact=True).fill("What is 2 + 2?")
        page.get_by_label("Trace", exact=True).select_option("paste")
        page.get_by_label("The model's response").fill(GOOD_TRACE)
        page.get_by_label("Behaviour").select_option("question")
        page.get_by_label("Its name").fill("guessing")
        page.get_by_label("Yes-or-no question").fill("Does it take a shortcut?")
        expect(page.locator(".efforts")).to_contain_text("K tokens")
        page.get_by_label("Token budget").fill("30,000")
        page.get_by_role("button", name="Find the anchors").click()
        [job] = wait_for(lambda: site.api.get("/jobs").json())
        assert 10_000 < site.finish(job)["tokens"] <= 30_000
        expect(page.locator(".finding")).to_contain_text("it lowered the chance of guessing")
        expect(page.locator(".facts")).to_contain_text("no guessing")

        page.goto(f"{site.url}/jobs")
        expect(page.locator(".workers")).to_contain_text("endpoints lab")
        assert KEY not in page.content()
