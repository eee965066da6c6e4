"""One browser for all these tests. Each has a fresh profile, and must leave its console clean."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import program

expect.set_options(timeout=30_000)
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="package")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def new_page(browser):
    contexts, complaints = [], []

    def complain(message):
        is_refusal = message.text.startswith("Failed to load resource")  # or a lost service
        if message.type in ("warning", "error") and not is_refusal:
            complaints.append(message.text)

    def opened(address, width=390, **options):
        viewport = {"width": width, "height": 800}
        contexts.append(browser.new_context(viewport=viewport, base_url=address, **options))
        page = contexts[-1].new_page()
        page.on("console", complain)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "request",
            lambda r: r.url.startswith(address.rpartition(":")[0]) or complaints.append(r.url),
        )
        page.on("response", lambda r: r.status < 500 or complaints.append(r.url))
        page.goto("/")
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not complaints
