import pytest
from playwright.sync_api import expect

from benchmarks.site import serving

pytestmark = pytest.mark.slow


def test_a_first_visit_with_no_network_leads_through_the_whole_tour(page, home, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no-models"))
    with serving(home, examples="true") as site:
        page.goto(site.url)
        expect(page.get_by_role("link", name="hint: D")).to_be_visible()
        page.get_by_role("link", name="Take the tour").click()
        figure = page.get_by_label("Figure", exact=True)
        for step, shown in ((2, "Anchor:"), (5, "Rewritten:"), (7, "Tom now has 13 coins"), (8, "hint: D")):
            page.get_by_label(f"Show step {step}").click()
            expect(figure).to_have_attribute("data-step", str(step))
            expect(figure).to_contain_text(shown)
        page.get_by_role("link", name="Open in the explorer").first.click()
        page.get_by_role("button", name="Add this view").click()
        expect(
            page.get_by_label("Title of the new case study")
        ).to_be_visible()  # It is not added to the tour.
        assert site.process.children() == []
