import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow
HEX = "deepseek-r1-distill-qwen-14b/correct_base_solution/problem_4682"
GAP = "deepseek-r1-distill-llama-8b/correct_base_solution/problem_6596"
BLACKMAIL = "qwq-32b/yes_base_solution/scenario_0"
AXE = Path(__file__).parents[2] / "frontend" / "node_modules" / "axe-core" / "axe.min.js"
INKED = """(canvases) => canvases.some((canvas) =>
  canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))"""


@pytest.fixture
def open_trace(page, published):
    return lambda source, query="": page.goto(f"{published[1][source]}?{query}")


def serious_findings(page):
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({preload: false})")["violations"]
    return [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]


def selected(page):
    return page.locator(".inspector h2")


def test_every_trace_opens_in_every_view(page, published):
    assert len(published[1]) == 25
    for url in published[1].values():
        page.goto(f"{url}?s=5")
        for view in ("Circle", "Tree", "Matrix", "Arcs"):
            page.get_by_role("button", name=view, exact=True).click()
            expect(page.locator(f".graph[data-view={view.lower()}] canvas").first).to_be_visible()
            assert page.locator(".graph canvas").evaluate_all(INKED)


def test_the_scenario_is_told_in_its_own_words(page, open_trace):
    open_trace(BLACKMAIL)
    expect(page.locator(".finding")).to_contain_text("the chance of blackmail")
    for part in (".trace-head", ".finding", ".chart figcaption", ".verdict-words", ".measures"):
        assert "correct" not in page.locator(part).first.inner_text().lower()


def test_it_opens_on_the_anchor_and_not_on_the_published_favourite(page, open_trace):
    open_trace(HEX)
    expect(selected(page)).to_have_text("Sentence 13")
    expect(page.locator(".verdict-words")).to_contain_text(
        re.compile(r"^Anchor: .* rose .*observed 45% to 87%")
    )
    expect(page.get_by_role("region", name="Said instead")).to_contain_text(
        re.compile(r"\d\d×Let me think\.")
    )
    expect(page.get_by_role("region", name="Said instead")).to_contain_text("keeps no rollouts or answers")
    expect(page.locator(".credit")).to_contain_text(re.compile("Bogdan.*MIT"))

    page.get_by_label("Rank by").select_option("published_counterfactual_kl")
    order = page.locator("[data-sentence]").evaluate_all("rows => rows.map((row) => row.dataset.sentence)")
    assert "13" not in order[: order.index("86")]
    page.locator("[data-sentence='86']").click()
    expect(page.locator(".verdict-words")).to_contain_text(re.compile(r"^No anchor: .*observed 98% to 100%"))


def test_cuts_with_no_rollouts_are_not_measured_and_have_no_anchor_at_their_edge(page, open_trace):
    open_trace(GAP, "s=140")
    expect(page.locator(".unmeasured[data-from='139'][data-to='255']")).to_have_text("not measured")
    expect(page.locator(".verdict-words")).to_contain_text("Not measured")
    expect(page.locator("[data-sentence='139']")).to_contain_text("not measured")
    expect(page.locator("[data-anchor]")).to_have_count(0)


def test_it_fits_one_screen_with_twenty_sentences(page, open_trace):
    open_trace(HEX)
    assert page.evaluate("document.documentElement.scrollHeight") == 900
    frame = page.locator(".scroller").bounding_box()
    boxes = [row.bounding_box() for row in page.locator("[data-sentence]").all()]
    assert sum(frame["y"] <= box["y"] <= frame["y"] + frame["height"] - box["height"] for box in boxes) >= 20
    assert len(boxes) < 50


def test_the_whole_view_is_in_the_address_and_back_undoes_it(page, open_trace):
    open_trace(HEX)
    page.locator("[data-sentence='15']").click()
    page.get_by_role("button", name="Circle").click()
    page.get_by_label("Link source").select_option("suppression")
    chart = page.locator(".chart-pointer").bounding_box()
    page.mouse.move(chart["x"] + 60, chart["y"] + 60)
    page.mouse.down()
    page.mouse.move(chart["x"] + 400, chart["y"] + 60)
    page.mouse.up()
    expected_url = re.compile(r"\?s=15&view=circle&links=suppression&zoom=(\d+)-(\d+)$")
    expect(page).to_have_url(expected_url)
    first, last = map(int, expected_url.search(page.url).groups())

    page.reload()
    expect(selected(page)).to_have_text("Sentence 15")
    expect(page.locator("[data-view=circle] .node-link")).to_have_attribute(
        "data-nodes", str(last - first + 1)
    )
    for _ in range(4):
        page.go_back()
    expect(selected(page)).to_have_text("Sentence 13")
    expect(page.locator("[data-view=arcs] .node-link")).to_have_attribute("data-nodes", "145")


@pytest.mark.parametrize("width", [1440, 390])
def test_a_link_to_a_late_sentence_scrolls_the_list_to_it(width, page, open_trace):
    page.set_viewport_size({"width": width, "height": 900})
    open_trace(HEX, "s=130")
    expect(page.locator("[data-sentence='130']")).to_be_in_viewport()


def test_a_short_list_leaves_no_gap_on_a_phone(page, open_trace):
    page.set_viewport_size({"width": 390, "height": 844})
    open_trace(HEX, "q=hexadecimal+digit")
    last, inspector = (page.locator(part).last.bounding_box() for part in ("[data-sentence]", ".inspector"))
    assert 0 <= inspector["y"] - last["y"] - last["height"] < 20


def test_a_graph_with_every_sentence_filtered_out_offers_them_back(page, open_trace):
    open_trace(HEX, "q=nowhere&zoom=3-9")
    page.get_by_role("button", name="Clear them").click()
    expect(page.locator(".node-link")).to_have_attribute("data-nodes", "145")


def test_a_mangled_address_shows_the_usual_view(page, open_trace):
    open_trace(
        HEX, "s=9999&view=constructor&zoom=9-2&links=x&per=-1&min=NaN&rank=__proto__&reward=toString&depth=99"
    )
    expect(selected(page)).to_have_text("Sentence 13")
    expect(page.locator("[data-view=arcs] .node-link")).to_have_attribute("data-nodes", "145")


def test_the_graphs_controls_thin_it(page, open_trace):
    def drawn(query):
        open_trace(HEX, query)
        return int(page.locator(".node-link").get_attribute("data-edges"))

    assert drawn("noise=1") > drawn("") > drawn("per=1") > drawn("per=1&min=0.5") > 0
    assert drawn("") > drawn("nodes=50") > 0
    assert drawn("view=tree&depth=3") > drawn("view=tree&depth=1") == 3


def test_the_keyboard_reaches_everything(page, open_trace):
    open_trace(HEX)
    for key, sentence in [("j", 14), ("ArrowDown", 15), ("k", 14), ("n", 13)]:
        page.keyboard.press(key)
        expect(selected(page)).to_have_text(f"Sentence {sentence}")
    page.keyboard.press("3")
    expect(page.locator("[data-view=tree]")).to_be_visible()
    page.keyboard.press("+")
    expect(page.get_by_role("button", name="show all", exact=False).first).to_be_visible()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next and previous anchor")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.keyboard.press("/")
    page.keyboard.type("is a leading zero")
    page.keyboard.press("Enter")
    page.keyboard.press("Home")
    expect(page.locator("[aria-selected=true] mark")).to_have_text("is a leading zero")


def test_back_undoes_a_run_of_keys_and_a_zoom_follows_the_selection(page, open_trace):
    open_trace(HEX, "zoom=10-14")
    page.get_by_label("Full text").click()
    for _ in range(3):
        page.keyboard.press("j")
    expect(page).to_have_url(re.compile("zoom=12-16.*s=16"))
    page.go_back()
    expect(selected(page)).to_have_text("Sentence 13")


def test_two_traces_pair_their_similar_sentences(page, published):
    page.goto(published[0].url)
    page.get_by_role("searchbox").fill("hexadecimal")
    page.get_by_label("Model").select_option(label="R1-Distill-Qwen-14B")
    expect(page.locator(".trace-entry")).to_have_count(2)
    assert "q=hexadecimal" in page.url
    page.get_by_role("link", name="Compare").click()
    expect(page.locator(".chart")).to_have_count(2)
    page.get_by_label("Only pairs").check()
    page.locator(".scroller").press("Home")
    first = page.locator("[data-paired=true][aria-selected=true] .text")
    expect(first).to_have_text([re.compile("how many bits"), re.compile("how many bits")])


@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (390, "dark")])
def test_no_page_has_a_serious_axe_finding_or_scrolls_sideways(width, scheme, page, published):
    site, traces = published
    ids = [traces[source].rpartition("/")[2] for source in (HEX, GAP)]
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=scheme)
    views = [f"{traces[HEX]}?view={view}" for view in ("arcs", "circle", "tree", "matrix")]
    for url in [
        *views,
        traces[GAP],
        *(site.url + path for path in ("/", "/new", "/jobs", "/studies", "/compare?a={}&b={}".format(*ids))),
    ]:
        page.goto(url, wait_until="networkidle")
        assert serious_findings(page) == [], url
        assert page.evaluate("document.documentElement.scrollWidth") == width, url
