"""An analyst's screens and certificates, in Chromium, against a real unit and its hub."""

import csv
import re
import subprocess
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from edge.records import RunDetails
from tests import bench
from tests.edge.web.stage import FAULTS, Server, send, unit
from tests.servers import Mosquitto, program
from tests.support import enose, eventually

LAB, ZONE = "Quality control, Building 2", "Asia/Kathmandu"
LONG = "Wholesale-consignment-" + "0123456789" * 12


def a_week_s_work(lab):
    bench.stock(lab)
    lab.label(bench.run(lab, "coffee", "odd", seed=3).id, "tea")
    lab.forget("odd")
    bench.run(lab, "cocoa", "foreign")
    bench.set_limits(lab)
    for n in range(40):
        bench.run(lab, "tea", sample=f"drum {n + 1}", lot="BIG", expected="tea")
    for lot in ("A-17", "A-170", "BA-17", "R-1"):
        bench.run(lab, "tea", lot.lower(), sample="bag 1", lot=lot, expected="tea")
    bench.run(lab, "tea", "long", sample=LONG, lot=LONG, expected="tea")
    bench.run(lab, "tea", kind="standard", sample="ethanol")
    bench.run(lab, "tea", sample="bag 7", lot="D-7", expected="tea")
    bench.run(lab, "weak tea", kind="standard", sample="ethanol")
    lab.unforget("odd")
    lab.queue([RunDetails(sample=LONG, lot=LONG, expected="tea"), RunDetails(kind="blank")])


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("analyst"), f'[certificate]\nlab = "{LAB}"'
    with (
        Mosquitto(folder) as broker,
        Server(folder / "hub", "hub", "--broker", broker.url) as hub,
        unit(folder / "unit", "--broker", broker.url, settings=settings) as own,
    ):
        hub.start()
        a_week_s_work(own.lab)
        own.start().wait()
        eventually(lambda: hub.lab.count() == own.lab.count() and not len(own.lab.store.outbox))
        yield {"unit": own, "hub": hub.wait()}


@pytest.fixture
def lab(servers):
    return servers["unit"].lab


@pytest.fixture
def page(servers, new_page):
    return new_page(servers["unit"].address, timezone_id=ZONE)


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_filters_are_exact_and_times_are_local(page, lab):
    for screen, field in (("results", "q"), ("results", "lot"), ("lots", "lot")):
        page.goto(f"/{screen}")
        page.locator(f"#{field}").fill("a-17")
        page.keyboard.press("Enter")
        expect(page.locator("#count")).to_have_text(f"1 {screen[:-1]}")
        assert [row["lot"] for row in downloaded(page)] == ["A-17"]
    page.get_by_role("link", name="A-17").click()
    local = datetime.fromisoformat(lab.result("a-17").time).astimezone(ZoneInfo(ZONE))
    expect(page.locator(".run time")).to_have_text(f"{local:%Y-%m-%d %H:%M}")

    page.goto("/results?q=foreign")
    (row,) = downloaded(page)
    assert (row["verdict"], row["label"], row["confidence"]) == ("unknown", "", "")


@pytest.mark.parametrize(("where", "id"), [("unit", "a-170"), ("hub", "ba-17")])
def test_a_result_is_corrected_and_says_what_changed(servers, new_page, lab, where, id):
    page = new_page(servers[where].address)
    page.goto(f"/results/bench/{id}")
    expect(page.locator("h1")).to_have_text(f"bag 1 · lot {id.upper()}")
    expect(page.locator(".big")).to_be_in_viewport()
    send(page, "amend", "Amend", sample="bag 2", who="QC")
    expect(page.locator("#amend-why-note")).to_have_text("Fill this in.")
    lab.amend(id, "meanwhile", operator="day shift")  # which the open form must not undo
    send(page, "amend", "Amend", why="misread")
    expect(page.locator("#changes")).to_contain_text("sample bag 2, was bag 1: misread")
    if where == "unit":  # a hub says so only if its unit answers at once
        expect(page.locator("#said")).to_contain_text("sample bag 2, was bag 1")

    send(page, "label", "Teach the library", label="cofee")
    expect(page.locator("main")).to_contain_text("is very like 'coffee'")
    send(page, "label", "Teach the library", label="tea")
    expect(page.locator("#answer")).to_contain_text("It is in the library as tea")
    send(page, "forget", "Take it out")
    expect(page.locator("#changes")).to_contain_text("left the library, was tea")
    send(page, "void", "Void this run", why="spilt")
    expect(page.locator(".big")).to_have_text("Void")
    result = lab.result(id)
    assert (result.voided, result.taught, result.ticket.operator) == (True, None, "day shift")
    assert [change.who for change in result.history[1:]] == ["QC"] * 4


def test_a_library_lists_its_members_and_the_case_against_one(page):
    page.get_by_role("link", name="Library").click()
    expect(page.locator("#members tbody tr")).to_have_count(25)
    suspect = page.locator(".suspect")
    expect(suspect).to_contain_text("Check odd: taught as tea, but like coffee")
    expect(suspect.locator(".p-values tr")).to_have_text(
        [re.compile("coffee.*fits", re.S), re.compile("tea.*ruled out", re.S)]
    )
    expect(suspect.get_by_role("link", name=re.compile("^coffee"))).to_have_count(5)


def test_a_failed_control_lists_what_it_affects(page, lab):
    page.get_by_role("link", name="See why").click()
    failure = page.locator(".failure")
    expect(failure).to_contain_text("It puts 1 result and 1 lot in doubt")
    expect(failure.get_by_role("link")).to_have_text(["standard ethanol", "D-7", "bag 7", "D-7"])
    day = datetime.fromisoformat(lab.controls()[-1].time).astimezone(ZoneInfo(ZONE)).date()
    expect(page.locator(".x-ticks time").last).to_have_text(str(day))


def test_a_certificate_is_had_again_unchanged(page, servers, lab, tmp_path, monkeypatch):
    page.goto("/lots/one?name=R-1")
    send(page, "release", "Release it", customer="Tea house", supplier="Hill farm", who="QC")
    (release,) = lab.lot("R-1").releases
    page.get_by_role("link", name=f"Certificate {release.number}").click()
    facts = [LAB, release.number, "Tea house", "Hill farm", "Released byQC", "of lots of another"]
    for words in (*facts, "with a class left out of this library"):
        expect(page.locator("main")).to_contain_text(words)
    expect(page.locator(".run")).to_contain_text(re.compile("bag 1.*pass.*bench", re.S))
    issued = page.request.get(page.url).text()
    assert eventually(lambda: servers["hub"].lab.store.certificates.get(release.number)) == issued

    lab.void("r-1", "wrong bag")
    assert page.request.get(page.url).text() == issued
    monkeypatch.setenv("ENOSE_HOME", str(lab.home.path))
    enose("report", "certificate", release.number, file := tmp_path / "again.html")
    assert file.read_text() == issued
    page.goto("/lots/one?name=R-1")
    expect(page.locator("main")).to_contain_text("do not send this one")


def test_each_printed_page_names_its_lot_and_is_numbered(page, lab, tmp_path):
    lab.release("BIG", who="QC")
    page.goto("/lot?name=BIG")
    page.pdf(path=(file := tmp_path / "lot.pdf"), prefer_css_page_size=True)
    command = [program("pdftotext"), "-layout", file, "-"]
    *sheets, _ = subprocess.check_output(command, text=True).split("\f")
    assert len(sheets) == 2
    for n, text in enumerate(sheets, 1):
        assert re.search(rf"Lot BIG, certificate \S+ +Page {n} of 2", text)
        assert len(re.findall(r"drum \d+", text)) >= 10  # so neither is left nearly empty
    assert "Signature" in sheets[0]


def test_every_screen_fits(servers, page, lab):
    entry, hub = lab.worklist()[0].id, servers["hub"].address
    parts = ["", "/worklist", f"/worklist/{entry}", "/library", "/controls", "/changes"]
    paths = ["/results", "/lots", "/people", "/import"]
    paths += [hub + path for path in ("/", "/units/bench", "/results", "/pool")]
    paths += [f"/units/bench{part}" for part in parts]
    paths += [f"/results/bench/{id}" for id in ("long", "foreign", "long/report")]
    paths += [f"/{screen}?name={lot}" for screen in ("lot", "lots/one") for lot in ("D-7", LONG)]
    for path in paths:
        assert page.goto(path).ok
        if path.endswith("library"):
            page.get_by_text("Printable report").wait_for()
        page.evaluate("() => document.querySelectorAll('details').forEach((d) => (d.open = true))")
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            assert not page.evaluate(FAULTS), (path, width)
    page.goto("/results?lot=D-7")
    for name in ("bag 7", "D-7"):
        expect(page.get_by_role("link", name=name)).to_be_visible()


def test_people_sign_in_and_the_history_says_who(page, lab):
    page.goto("/people")
    try:
        send(page, "add", "Add", name="Ana", password="first password")
        lab.people.add("Olu", "operator", "second password")
        page.goto("/results/bench/foreign")
        send(page, "amend", "Amend", sample="jar 3", why="unnamed")
        assert lab.result("foreign").history[-1].who == "Ana"

        page.get_by_role("link", name="Ana").click()
        page.get_by_role("button", name="Sign out").click()
        page.goto("/lots/one?name=A-17")
        for keys in ("Tab", "Tab", "olu", "Tab", "second password", "Enter"):
            page.keyboard.press(keys) if keys.istitle() else page.keyboard.type(keys)
        expect(page.locator("h1")).to_have_text("Lot A-17")
        expect(page.locator("#release")).to_have_count(0)
    finally:
        for account in reversed(lab.people.all()):
            lab.people.remove(account.name)
