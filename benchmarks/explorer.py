"""How soon the pages show and respond, in Chromium against a real server."""

import random
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections import deque
from pathlib import Path
from statistics import median
from typing import Any

from playwright.sync_api import Browser, Page

from app.importing import import_path
from app.settings import Settings
from app.store import library, traces
from app.store.access import OPERATOR
from app.store.database import Database
from benchmarks.browser import chromium
from benchmarks.filling import add_copies, add_long_trace
from benchmarks.site import Site, serving

# thought-anchors.com on a 2-core machine, as recorded when these targets were set. It is not run here.
_PEER = {"transferred_kb": 698, "drawn_ms": 1617, "click_255_ms": 937}
_LOADS, _CLICKS = 7, 21
_QUERIES = (
    "",
    "q=the",
    "q=leading+zero",
    "q=con&anchor=true&sort=strongest",
    "outcome=incorrect&sort=title&page=50",
)
# A frame is on the screen by the time that the one after it starts.
_PROBES = """
const painted = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
const shown = (selector) => new Promise((done) => {
  const look = () => (document.querySelector(selector) ? done() : requestAnimationFrame(look));
  look();
});
window.drawn = shown(".node-link canvas, .cards").then(painted).then(() => performance.now());
addEventListener("click", (event) => {
  const sentence = event.target.closest("[data-sentence]").dataset.sentence;
  window.answered = shown(`[data-sentence="${sentence}"][aria-selected=true]`)
    .then(painted).then(() => performance.now() - event.timeStamp);
});
"""
_BYTES = """(until) => performance.getEntries()
  .filter((entry) => entry.transferSize && entry.startTime <= until)
  .reduce((sum, entry) => sum + entry.transferSize, 0)"""


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--published", type=Path, default=Path("../shared/data/published-traces.zip"))
    parser.add_argument("--traces", type=int, default=10_000, help="the size of the library")


def run(arguments: Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as home:
        database = Database(Settings(home=Path(home)))
        deque(import_path(database, arguments.published), 0)
        with database.read() as session:
            entries = library.entries(session, OPERATOR)
            documents = [traces.document(session, entry.id) for entry in entries]
        # Of two that are equally near in length, the one with more maths to typeset.
        short, long = (
            min(documents, key=lambda one: (abs(len(one.sentences) - size), -one.question.count("$"))).id
            for size in (60, 255)
        )
        longest = add_long_trace(database, documents, 2_500)
        add_copies(database, documents, arguments.traces - len(entries) - 1)

        with serving(Path(home)) as site, chromium() as browser:
            while site.api.post("/estimates", json={}).json()["device"] is None:  # The worker is starting.
                time.sleep(0.5)
            drawn, transferred, in_all = _load(browser, f"{site.url}/traces/{short}")
            figures = {
                "transferred_kb": transferred,
                "transferred_with_maths_kb": in_all,
                "drawn_ms": drawn,
                "drawn_2500_ms": _load(browser, f"{site.url}/traces/{longest}")[0],
                "click_255_ms": _click(browser, f"{site.url}/traces/{long}"),
                "click_2500_ms": _click(browser, f"{site.url}/traces/{longest}"),
                "library_server_ms": max(_respond(site, query) for query in _QUERIES),
                "library_drawn_ms": max(
                    _load(browser, f"{site.url}/?{query}", warm=True)[0] for query in _QUERIES
                ),
            }
    return {
        "ours": figures["drawn_ms"],
        "peer": _PEER["drawn_ms"],
        "ratio": round(_PEER["drawn_ms"] / drawn, 1),
        "unit": "milliseconds until the graph is drawn",
        "method": "Medians. The library's is its slowest query. The peer's figures are quoted, not run.",
        "rows": [{"measure": name, "ours": ours, "peer": _PEER.get(name)} for name, ours in figures.items()],
    }


def _new_page(browser: Browser) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(_PROBES)
    return page


def _load(browser: Browser, url: str, *, warm: bool = False) -> list[int]:
    """Milliseconds until drawn, the kB asked for by then, and the kB in the end."""
    loads = []
    for _ in range(_LOADS):
        with _new_page(browser) as page:
            # A blank start would count the launch of a renderer. This page loads nothing else.
            page.goto(
                url if warm else url.partition("/traces")[0] + "/api/v1/examples", wait_until="networkidle"
            )
            page.goto(url, wait_until="networkidle")
            drawn = page.evaluate("window.drawn")
            loads.append([drawn, *(page.evaluate(_BYTES, until) / 1000 for until in (drawn, 1e9))])
    return [round(median(column)) for column in zip(*loads, strict=True)]


def _click(browser: Browser, url: str) -> int:
    draw, times = random.Random(0), []
    with _new_page(browser) as page:
        page.goto(url, wait_until="networkidle")
        for _ in range(_CLICKS):
            page.locator(".scroller").evaluate(
                "(list, share) => list.scrollTo(0, share * list.scrollHeight)", draw.random()
            )
            page.wait_for_timeout(500)
            page.mouse.click(200, draw.uniform(420, 820))
            times.append(page.evaluate("window.answered"))
    return round(float(median(times)))


def _respond(site: Site, query: str) -> int:
    seconds = [
        site.api.get(f"{site.url}/?{query}").raise_for_status().elapsed.total_seconds() for _ in range(_LOADS)
    ]
    return round(1000 * median(seconds))
