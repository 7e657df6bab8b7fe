import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from app.importing import import_path
from app.settings import Settings
from app.store.database import Database
from benchmarks.browser import chromium
from benchmarks.site import serving
from scripts.install_services import find_program
from tests.shared import shared_file, started

expect.set_options(timeout=30_000)  # The default of 5 s is too short beside other test processes.

# The browser logs every failed request, also one to a server that its test has stopped.
SHOWN_IN_WORDS = re.compile("status of (409|422)|ERR_(FAILED|CONNECTION|EMPTY)")
OWN_ADDRESSES = ("http://127.0.0.1:", "data:", "file:", "blob:")


@pytest.fixture(scope="package")
def browser():
    started(find_program, "chromium")
    with chromium() as launched:
        yield launched


@contextmanager
def watched(browser, **options):
    """Fails its test on a script error, a policy violation, a dialog or a request to another site."""
    faults = []
    with browser.new_context(viewport={"width": 1440, "height": 900}, **options) as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(str(error)))
        opened.on(
            "console",
            lambda m: m.type == "error" and not SHOWN_IN_WORDS.search(m.text) and faults.append(m.text),
        )
        opened.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        opened.on("request", lambda r: r.url.startswith(OWN_ADDRESSES) or faults.append(r.url))
        yield opened
    assert faults == []


@pytest.fixture
def page(browser):
    with watched(browser) as opened:
        yield opened


@pytest.fixture
def site(home):
    with serving(home) as served:
        yield served


@pytest.fixture(scope="package")
def published(tmp_path_factory):
    """A site with the published traces, and the address of each by its source."""
    home = tmp_path_factory.mktemp("published")
    list(import_path(Database(Settings(home=home)), shared_file("data/published-traces.zip")))
    with serving(home) as served:
        entries = served.api.get("/traces").json()
        yield served, {entry["source"]: f"{served.url}/traces/{entry['id']}" for entry in entries}
