import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from anchorscope.analysis import run
from anchorscope.request import Request
from app.importing import import_path
from benchmarks.site import serving
from tests.browser.conftest import watched
from tests.browser.test_own_traces import MARKUP
from tests.models import GOOD_TRACE, ScriptedModel, planted_anchor
from tests.running import PLANTED, anchorscope, wait_for
from tests.shared_site import publish, view_of

pytestmark = pytest.mark.slow


def analysis_of(**changes):
    return run(ScriptedModel(planted_anchor), Request(**PLANTED | {"methods": ["links"]} | changes))


@pytest.fixture
def trace_id(database, tmp_path):
    analysis_of().save(tmp_path / "trace.json")
    return list(import_path(database, tmp_path / "trace.json"))[-1].added[0]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def download(page, name, path):
    with page.expect_download() as started:
        button(page, name).click()
    started.value.save_as(path)
    return path


def add_view(page, text, title=None):
    button(page, "Add this view").click()
    if title:
        page.get_by_label("Title of the new case study").fill(title)
    page.get_by_label("What this view shows").fill(text)
    button(page, "Add the step").click()
    expect(page.get_by_role("dialog")).to_contain_text("This view is step")


def read_story(page):
    """What the figure shows at each of the two steps."""
    shown = []
    for step, (sentence, view) in enumerate([(2, "tree"), (1, "matrix")], 1):
        page.locator(f"#step-{step}").evaluate("step => step.scrollIntoView()")
        figure = page.locator(f".live-figure[data-step='{step}']")
        expect(figure.locator(".inspector h2")).to_have_text(f"Sentence {sentence}")
        expect(figure.locator(f".graph[data-view={view}] canvas").first).to_be_visible()
        expect(figure.locator(".alternative").first).to_be_visible()
        # An export has no rollouts to read.
        shown.append(re.sub(r"Read \d+ rollouts?", "", figure.locator(".trace").inner_text()).split())
    return shown


def test_a_case_study_is_written_shared_and_never_changes(browser, page, home, tiny_model_folder, tmp_path):
    key = anchorscope("keys", "create", "Author").stdout.strip()
    with serving(home, model=str(tiny_model_folder)) as site:
        site.api.headers["authorization"] = f"Bearer {key}"
        job = site.api.post(
            "/jobs",
            json=PLANTED | {"rollouts": 4, "token_limit": 120, "methods": ["resampling", "attention"]},
        ).json()
        wait_for(lambda: site.api.get(f"/jobs/{job['id']}").json()["state"] == "done")

        page.goto(f"{site.url}/jobs")
        page.get_by_label("Key").fill(key)
        button(page, "Sign in").click()
        page.get_by_role("link", name="What is 2 + 2?").click()
        page.locator("[data-sentence='1']").click()
        button(page, "Matrix").click()
        add_view(page, "The **plan**, with $x^2$.", title="Two steps")
        page.keyboard.press("Escape")
        page.locator("[data-sentence='2']").click()
        button(page, "Tree").click()
        add_view(page, "Carrying it out.")
        page.get_by_role("link", name="edit the case study").click()
        button(page, "Move step 2 up").click()
        button(page, "Preview").click()
        expect(page.locator("#step-2 .katex")).to_be_visible()
        written = read_story(page)
        button(page, "Publish").click()
        page.get_by_label("Public").check()
        expect(page.locator(".consequences")).to_contain_text(
            "The trace “What is 2 + 2?” will be visible to whoever reads the case study"
        )
        button(page, "Make it visible").click()
        expect(page.locator(".audience")).to_contain_text("Public. The link opens for everyone")
        link = page.get_by_label("Permalink").input_value()

        with watched(browser) as reader:
            reader.goto(f"{site.url}/cases")
            reader.get_by_role("link", name="Two steps").click()
            assert read_story(reader) == written
            more = site.api.post(
                f"/traces/{job['trace_id']}/jobs", json={"methods": ["resampling"], "rollouts": 9}
            ).json()
            wait_for(lambda: site.api.get(f"/jobs/{more['id']}").json()["state"] == "done")
            reader.goto(link)
            assert read_story(reader) == written
            button(reader, "Explore").click()
            reader.keyboard.press("j")
            expect(reader.locator(".inspector h2")).to_have_text("Sentence 2")
            button(reader, "Back to the story").click()
            button(reader, "Reset").click()
            expect(reader.locator(".inspector h2")).to_have_text("Sentence 1")
            reader.get_by_role("link", name="Open in the explorer").click()
            expect(reader.locator(".notice")).to_contain_text(
                "Pinned to revision 1. A newer revision exists."
            )
            reader.go_back()
            saved = download(reader, "Export", tmp_path / "case.html")

    with watched(browser, offline=True) as offline:
        offline.goto(saved.as_uri())
        assert read_story(offline) == written
        expect(offline.locator("#step-2 .katex")).to_be_visible()


def test_two_tabs_editing_at_once_lose_nothing(page, site, trace_id):
    case_id = publish(site.api, view_of(trace_id), view_of(trace_id, s=2))
    tabs = page, page.context.new_page()
    for tab in tabs:
        tab.goto(f"{site.url}/cases/{case_id}/edit")
        tab.route("**/draft", lambda route: route.abort())  # Until both have made their edits.
    for tab, name in zip(tabs, ("first", "second"), strict=True):
        tab.get_by_label("Introduction").fill(f"By the {name} tab.")
    button(tabs[0], "Remove step 2").click()
    tabs[1].get_by_label("Step 2", exact=True).fill("Edited meanwhile.")
    for tab in tabs:
        tab.unroute("**/draft")
        expect(tab.locator(".editor-bar [role=status]")).to_have_text("Saved", timeout=15_000)
    story = site.api.get(f"/cases/{case_id}/draft").json()["story"]
    assert story["introduction"] == "By the first tab.\n\nBy the second tab."
    assert [step["text"] for step in story["steps"]] == ["Step 1.", "Edited meanwhile."]
    expect(tabs[1].get_by_label("Introduction")).to_have_value(story["introduction"])


def test_a_permalink_and_its_embed_open_on_the_exact_view(page, site, trace_id, tmp_path):
    page.goto(f"{site.url}/traces/{trace_id}?revision=1&s=2&view=circle&zoom=1-3&q=I&reward=same&noise=1")
    expect(page.locator(".alternative").first).to_be_visible()
    view = page.locator(".panes").inner_text(), page.locator(".chart").inner_text()
    button(page, "Share").click()
    link, embed, bibtex = (page.get_by_label(name).input_value() for name in ("Permalink", "Embed", "BibTeX"))
    assert f"\\url{{{link}}}" in bibtex
    page.goto(link)
    expect(page.locator(".alternative").first).to_be_visible()
    assert (page.locator(".panes").inner_text(), page.locator(".chart").inner_text()) == view

    (tmp_path / "blog.html").write_text(embed)
    page.goto((tmp_path / "blog.html").as_uri())
    expect(page.frame_locator("iframe").locator(".graph[data-view=circle] .node-link")).to_have_attribute(
        "data-nodes", "3"
    )


def test_markup_stays_text_in_a_case_study_and_its_exports(browser, page, site, database, tmp_path):
    analysis_of(question=MARKUP, trace=f"{MARKUP} <!--<script>. {GOOD_TRACE}", rollouts=2).save(
        tmp_path / "a.json"
    )
    trace_id = list(import_path(database, tmp_path / "a.json"))[-1].added[0]
    text = (
        f"{MARKUP}\n\n[a](javascript:alert(1)) [b](JaVa&#x53;cript:alert(1)) <javascript:alert(1)> "
        "[c](data:text/html,x) ![d](https://other.example/d.png)\n\n<script>alert(1)</script>"
    )
    story = {
        "title": MARKUP,
        "authors": MARKUP,
        "introduction": text,
        "steps": [{"text": text, "view": view_of(trace_id, s=0)}],
    }
    case_id = site.api.post("/cases", json=story).json()["id"]
    site.api.post(f"/cases/{case_id}/versions")
    (tmp_path / "case.html").write_bytes(site.api.get(f"/cases/{case_id}/export").content)
    (tmp_path / "trace.html").write_bytes(site.api.get(f"/traces/{trace_id}/export?format=html").content)
    online = [f"{site.url}{path}" for path in ("/", "/cases", f"/embed/cases/{case_id}", f"/cases/{case_id}")]
    for address in [(tmp_path / "case.html").as_uri(), (tmp_path / "trace.html").as_uri(), *online]:
        page.goto(address, wait_until="networkidle")
        expect(page.locator("main")).to_contain_text("</script><img src=x onerror=alert(1)>")
        assert page.locator("main :is(img, b, script, .x, [href^=javascript i], [href^=data])").count() == 0
    button(page, "Share").click()
    bibtex = page.get_by_label("BibTeX").input_value()
    assert "\\href" not in bibtex
    assert bibtex.count("{") == bibtex.count("}")


def test_the_published_trace_exports_as_one_small_file_that_works_offline(browser, page, published, tmp_path):
    _, addresses = published
    page.goto(
        next(url for source, url in addresses.items() if re.search("qwen-14b/correct.*4682", source))
        + "?view=matrix"
    )
    button(page, "Export").click()
    path = download(page, "Page: HTML", tmp_path / "trace.html")
    assert path.stat().st_size < 2_000_000
    with watched(browser, offline=True) as offline:
        offline.goto(path.as_uri())
        expect(offline.locator(".matrix canvas")).to_be_visible()
        expect(offline.locator(".alternatives")).to_contain_text("grouped by meaning")
        expect(offline.locator(".question .katex")).to_be_visible()
        offline.keyboard.press("j")
        offline.reload()
        expect(offline.locator(".inspector h2")).to_have_text("Sentence 14")


def test_the_static_site_works_from_a_sub_folder(page, site, trace_id, tmp_path):
    publish(site.api, view_of(trace_id, s=2), view_of(trace_id, trace_id))
    page.goto(site.url)
    button(page, "Export…").click()
    with ZipFile(download(page, "Download the site", tmp_path / "site.zip")) as archive:
        archive.extractall(tmp_path / "host" / "some" / "folder")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")
    ) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{host.server_port}/some/folder/")
        page.get_by_role("searchbox").fill("nowhere")
        expect(page.locator(".totals")).to_contain_text("0 traces")
        page.get_by_role("searchbox").fill("Carry")
        page.locator(".trace-entry").click()
        expect(page.locator(".alternative").first).to_be_visible()
        page.get_by_role("link", name="Library").click()
        page.get_by_role("link", name="A story").click()
        button(page, "Show step 2").click()
        expect(page.locator(".aligned")).to_contain_text("4 pairs")
        button(page, "Show step 1").click()
        page.get_by_role("link", name="Open in the explorer").click()
        expect(page.locator(".inspector h2")).to_have_text("Sentence 2")
        assert "/some/folder/traces/" in page.url
        host.shutdown()


def test_a_notebook_shows_the_explorer_with_no_server(browser):
    with watched(browser, offline=True) as notebook:
        notebook.set_content(analysis_of()._repr_html_())
        explorer = notebook.frame_locator("iframe")
        expect(explorer.locator(".verdict-words")).to_contain_text("Anchor")
        explorer.locator("[data-sentence='2']").click()
        expect(explorer.locator(".alternative").first).to_contain_text("Now I carry that out.")


def test_a_damaged_export_says_so(page):
    page.set_content(analysis_of()._repr_html_().replace("H4sI", "AAAA"))  # The start of any gzip, in base64.
    expect(page.frame_locator("iframe").get_by_role("alert")).to_contain_text("Export it again")


def test_deleting_a_cited_trace_warns_first(page, site, trace_id):
    publish(site.api, view_of(trace_id))
    page.goto(f"{site.url}/traces/{trace_id}")
    button(page, "Delete").click()
    button(page, "Delete it").click()
    expect(page.get_by_role("alert")).to_contain_text("the case study “A story”")
    button(page, "Delete it anyway").click()
    expect(page.get_by_text("There are no traces here yet.")).to_be_visible()
