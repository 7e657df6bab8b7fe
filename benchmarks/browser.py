"""Headless Chromium, for benchmarks and tests."""

from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

from scripts.install_services import find_program


@contextmanager
def chromium() -> Iterator[Browser]:
    executable_path = find_program("chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable_path) as browser,
    ):
        yield browser
