"""A manager's list of units, in Chromium, against a real hub, broker and unit."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests import bench
from tests.edge.web.stage import FAULTS, Server, press, send, unit
from tests.servers import Mosquitto, Watcher
from tests.support import QUICK_TOML


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manager")
    with (
        Mosquitto(folder) as broker,
        Server(folder / "hub", "hub", "--broker", broker.url) as hub,
    ):
        yield hub.start().wait(), broker


@pytest.fixture
def page(fleet, new_page):
    page = new_page(fleet[0].address)
    expect(page.locator("#broker")).to_be_empty()
    return page


def test_the_list_is_live_and_shows_each_concern(page, fleet):
    status = {"state": "ready", "time": time.time(), "unit_id": "x", "backlog": 212}
    status |= {"libraries": [{"name": "default", "current": True, "drift": True, "without": [3]}]}
    with Watcher(fleet[1].port, "none") as sender:
        sender.send("enose/store-2/status", status | {"update": "release 7 did not start"})
        sender.send("enose/store-3/result", b"{")
        sender.send("enose/store-3/status", {"state": 3})
        expect(page.locator("#unit-store-2 .concern")).to_have_text(
            [
                "The sensors have drifted from library default.",
                "Without sensor 3.",
                "Records not yet at the hub: 212.",
                "Update failed: release 7 did not start.",
            ]
        )
        reasons = ["Its state is wrong: expected str, got int.", "It is not JSON, or is cut short."]
        expect(page.locator("#set-aside .line")).to_have_text(reasons)
        expect(page.locator("#set-aside time")).to_have_count(2)
        assert not page.evaluate(FAULTS)
        press(page, "Clear them")
        expect(page.locator("#set-aside")).to_be_empty()
        sender.send("enose/store-2/status", {"state": "offline", "unit_id": "x"})

    page.get_by_role("link", name="store-2").click()
    press(page, "Hide this retired unit")
    page.goto("/")
    expect(page.locator("#unit-store-2")).to_have_count(0)
    page.get_by_role("link", name="1 hidden unit").click()
    expect(page.locator("#unit-store-2 .badge")).to_have_text("offline")
    assert page.goto("/units/store-9").status == 404


def test_a_unit_dies_while_the_broker_is_down_and_its_commands_wait(page, fleet, tmp_path):
    hub, broker = fleet
    options = {"name": "lab-1", "speed": 1000, "settings": QUICK_TOML}
    with unit(tmp_path / "unit", "--broker", broker.url, **options) as own:
        bench.run(own.lab, "tea", kind="blank")  # which is anything but clean
        own.start()
        row = page.locator("#unit-lab-1")
        expect(row).to_contain_text(re.compile(r"ready\s*\d+ s ago\s*Blank failed"))

        broker.kill()
        expect(page.locator("#broker")).to_contain_text("This hub has lost its broker")
        own.kill()
        broker.restart()
        expect(page.locator("#broker")).to_be_empty()
        expect(row.locator(".badge")).to_have_text("silent")

        row.get_by_role("link").click()
        expect(page.locator("#card .big:visible")).to_have_text("Contact is lost")
        for sample, expected in (("bag 1", ""), ("bag 2", "mate"), ("bag 3", "")):
            send(page, "run", "Add to the worklist", sample=sample, expected=expected)
        commands = page.locator("#commands p")
        expect(commands).to_contain_text(["has not answered yet"] * 3)
        press(page, "Withdraw", commands.filter(has_text="bag 3"))
        assert "commands waiting: 2" in hub.lab.fleet.conditions("lab-1")[0].concerns[-1]

        own.start()
        expect(commands).to_have_text(
            [re.compile("did not carry out.*bag 2.*no class 'mate'", re.S)]
        )
        assert [entry.sample for entry in own.lab.worklist()] == ["bag 1"]
        press(page, "Dismiss")
        expect(commands).to_have_count(0)

        press(page, "Measure bag 1")
        expect(page.locator("#card .subject a")).to_have_text("bag 1")
