"""The page in Chromium, against real processes."""

import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import answers, free_port, program
from tests.support import ENOSE, eventually

expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    chromium, complaints = program("chromium"), []
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "request", lambda r: r.url.startswith("http://127.0.0.1:") or complaints.append(r.url)
        )
        yield page
    assert not complaints


@pytest.mark.parametrize(("served_by", "width"), [("hub", 1200), ("unit", 375)])
def test_start_watch_abort_and_teach(page, home, store, spawn, tmp_path, served_by, width):
    port, mqtt_port = free_port(), free_port()
    (home / "enose.toml").write_text("[protocol]\nrate_hz = 2\npurge_s = 10\nreaction_s = 100")
    options = ["--port", port]
    if served_by == "hub":
        (tmp_path / "enose.toml").write_text(f"[hub]\nmqtt_port = {mqtt_port}")
        spawn(*ENOSE, "hub", *options, home=tmp_path, stderr=subprocess.DEVNULL)
        options = ["--port", 0, "--broker", f"mqtt://127.0.0.1:{mqtt_port}"]
    spawn(*ENOSE, "run", "--sim", "--speed", 60, "--unit", "lab-1", *options)
    eventually(lambda: answers(port))
    page.set_viewport_size({"width": width, "height": 800})
    eventually(lambda: page.goto(f"http://127.0.0.1:{port}/") and "ready" in page.content())
    if served_by == "hub":
        page.get_by_role("link", name="lab-1").click()

    def fits():
        return page.evaluate("() => document.documentElement.scrollWidth") <= width

    page.get_by_text("Queue a run").click()
    page.get_by_label("Lot", exact=True).fill("A/17")
    page.get_by_role("button", name="Add to the worklist").click()
    expect(page.get_by_text("Next of 1")).to_contain_text("A/17")
    page.get_by_role("button", name="Measure", exact=True).click()
    expect(page.locator(".state")).to_contain_text("s left")
    page.get_by_role("button", name="Abort").click()
    expect(page.locator("td .badge")).to_have_text(["invalid"])
    page.get_by_role("button", name="Measure", exact=True).click()
    expect(page.locator(".chart path")).to_have_count(16)
    assert fits()
    expect(page.locator("td .badge")).to_have_text(["unclassified", "invalid"])

    page.locator("td a").first.click()
    page.get_by_label("Label").fill("人参 <1>")
    with page.expect_navigation():
        page.get_by_role("button", name="Teach the unit").click()
    eventually(lambda: page.reload() and "It is in the library as" in page.content())
    expect(page.locator(".chart path")).to_have_count(16)
    assert fits()
    assert store.members("default").counts() == {"人参 <1>": (1, 1)}
    page.get_by_role("link", name="Lot report").click()
    expect(page.locator(".verdict")).to_have_css("border-left-width", "6px")
