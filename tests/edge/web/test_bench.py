"""An operator on a phone, in Chromium, against a real unit."""

import math
import re

import pytest
from playwright.sync_api import expect

from edge.hosting import Hardware, working_lab
from edge.records import RunDetails
from tests.edge.web.stage import FAULTS, fill, press, send, unit
from tests.support import QUICK_TOML, eventually

SETTINGS = f'{QUICK_TOML}[rig]\nbackend = "nidaq"\n'
# At 50 times real speed: four seconds of baseline, a cue of a tenth, and time to look around.
SLOW = {"baseline_s": 200.0, "reaction_s": 20_000.0}
BAGS = [RunDetails(sample=f"bag {n}", lot="A-17") for n in (1, 2, 3)]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with unit(tmp_path_factory.mktemp("bench"), settings=SETTINGS) as server:
        with working_lab(server.lab.home, Hardware(sim=True, speed=math.inf, seed=1)) as lab:
            for label in ("tea", "coffee") * 10:
                lab.teach(label)
            lab.queue([RunDetails(kind="training", expected="tea", library="slow")])
            lab.configure(SLOW, library="slow")
        yield server.start().wait()


@pytest.fixture
def lab(running):
    """Ready, with nothing queued, and with runs that last until they are aborted."""
    running.lab.remove(all=True)
    running.lab.use("slow")
    eventually(lambda: running.lab.status().state == "ready")
    yield running.lab
    if running.lab.status().running:
        running.lab.abort()
    eventually(lambda: not running.lab.status().running)


@pytest.fixture
def page(lab, running, new_page):
    return new_page(running.address)


def abort(page):
    page.locator("summary", has_text="Abort").press("Enter")
    press(page, "Yes, abort it")
    expect(page.locator("#card .big:visible")).to_have_text("Invalid")


def test_a_countdown_and_a_cue_that_cannot_be_missed(page, lab):
    fill(page, "run", sample="drum 4")
    press(page, "Measure drum 4")
    card = page.locator("#card")
    expect(card).to_contain_text("Measuring drum 4")
    expect(card).to_contain_text(re.compile(r"Inject in (about )?\d+"))
    page.evaluate("() => scrollTo(0, document.body.scrollHeight)")
    cue = page.get_by_role("alert").filter(has_text="Inject now")
    eventually(lambda: lab.status().state == "reaction")  # the cue must outlast its short phase
    expect(cue).to_be_in_viewport(ratio=1)
    assert not page.evaluate(FAULTS)

    # Abort asks first.
    page.locator("summary", has_text="Abort").click()
    expect(card).to_contain_text("stored as invalid")
    assert lab.status().running
    press(page, "Yes, abort it")
    expect(card).to_contain_text("Invalid")


def test_typed_details_are_used_and_the_card_gives_the_answer(page, lab):
    lab.use("default")
    lab.queue(BAGS[:1])
    fill(page, "run", sample="tin 9", lot="T-1", expected="TEA")
    press(page, "Measure tin 9 (lot T-1) as TEA")
    expect(page.locator("#card .subject a")).to_have_text("tin 9")
    (result,) = lab.results(lot="T-1")
    assert (result.ticket.sample, result.ticket.expected) == ("tin 9", "tea")
    expect(page.locator("#card .big:visible")).to_have_text(result.outcome.capitalize())
    expect(page.locator("#card .big:visible")).to_be_in_viewport()
    expect(page.locator("#card .subject")).to_contain_text("lot T-1")
    expect(page.locator("#measure")).to_have_text("Measure bag 1 (lot A-17)")


def test_the_worklist_is_edited_moved_removed_and_uploaded(page, lab, tmp_path):
    def names():
        return [entry.sample for entry in lab.worklist()]

    page.get_by_role("link", name="Worklist").click()
    (file := tmp_path / "list.csv").write_text("sample;lot;repeats\nbag 1;A;x\n")
    page.locator("#upload-file").set_input_files(file)
    press(page, "Add these runs")
    expect(page.locator("#upload-file-note")).to_contain_text(re.compile(r"^List.csv.*\bx\b"))
    file.write_text("sample;lot\nbag 1;A\nbag 2;A\nbag 3;B\n")
    page.locator("#upload-file").set_input_files(file)
    press(page, "Add these runs")
    expect(page.locator("td.lead")).to_have_text(["1. bag 1", "2. bag 2", "3. bag 3"])
    press(page, "Move bag 3 (lot B) up")
    expect(page.get_by_role("button", name="Move bag 3 (lot B) up")).to_be_focused()
    press(page, "Remove bag 1")
    assert names() == ["bag 3", "bag 2"]
    page.get_by_role("link", name="Edit bag 2").click()
    send(page, "edit", "Save", sample="sack 2")
    expect(page.locator("td.lead")).to_have_text(["1. bag 3", "2. sack 2"])
    assert names() == ["bag 3", "sack 2"]


def test_the_button_says_what_it_will_run(page, lab):
    lab.queue(BAGS[:2])
    send(page, "teach", "Start teaching", label="tea")
    expect(page.locator("#card .subject")).to_have_text("Teaching tea")
    abort(page)
    expect(page.locator("#measure")).to_have_text("Measure bag 1 (lot A-17)")
    press(page, "Repeat training as tea")
    assert lab.status().running.details.expected == "tea"
    abort(page)

    # Someone else removes the bag, and this page has not heard yet.
    page.route("**/now", lambda route: None)
    lab.remove(1)
    press(page, "Measure bag 1")
    expect(page.locator("#said")).to_contain_text("no longer on the worklist")
    assert not lab.status().running
    press(page, "Measure bag 2")
    assert lab.status().running.details.sample == "bag 2"


def test_a_double_click_is_one_action(page, lab):
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    for n, delay in enumerate((0, 120)):  # with the second click before the answer, and after it
        fill(page, "run", sample=f"bag {n}")
        page.get_by_role("button", name="Add to the worklist").dblclick(delay=delay)
        expect(page.locator("#waiting td.lead")).to_have_count(n + 1)
        page.mouse.click(1, 1)
        page.wait_for_timeout(500)  # the time within which a click counts as a double one
    page.locator("#measure").dblclick(delay=120)
    expect(page.locator("#card")).to_contain_text("Measuring bag 0")
    assert (len(posts), len(lab.worklist())) == (3, 2)
    expect(page.locator("#said")).to_be_empty()


def test_a_refusal_is_beside_its_field_and_refreshes_disturb_nothing(page, lab):
    lab.use("default")
    send(page, "run", "Add to the worklist", sample="bag 1", expected="cofee")
    expect(page.locator("#run-expected-note")).to_contain_text("did you mean coffee?")
    expect(page.locator("#run-expected")).to_be_focused()
    page.locator("#run-lot").press_sequentially("A-1")
    lab.queue(BAGS)
    expect(page.locator("#waiting td.lead")).to_have_count(3)
    page.keyboard.type("7")
    expect(page.locator("#run-lot")).to_have_value("A-17")
    expect(page.locator("#run-sample")).to_have_value("bag 1")
    expect(page.locator("#run-expected-note")).to_be_visible()

    # The list changes while a finger is down on one of its buttons.
    page.get_by_role("button", name="Remove bag 3").hover()
    page.mouse.down()
    lab.edit(1, {"sample": "tub 1"})
    expect(page.locator("#waiting")).to_contain_text("tub 1")
    page.mouse.up()
    expect(page.locator("#waiting td.lead")).to_have_text(["1. tub 1", "2. bag 2"])


def test_a_browser_that_was_offline_catches_up(page, lab):
    lab.use("default")
    fill(page, "run", sample="jar 5")
    press(page, "Measure jar 5")
    page.context.set_offline(True)
    expect(page.locator("#card .big:visible")).to_have_text("Contact is lost")
    eventually(lambda: lab.results(search='"jar" "5"'))
    page.context.set_offline(False)
    expect(page.locator("#card .subject a")).to_have_text("jar 5")
    expect(page.locator("#lost")).to_be_hidden()


def test_an_empty_unit_is_taught_killed_and_restarted(tmp_path, new_page):
    with unit(tmp_path / "unit", speed=300, settings=SETTINGS) as server:
        page, lab = new_page(server.start().wait().address), server.lab
        card = page.locator("#card")
        expect(card).to_contain_text("0 of 19 samples")
        send(page, "teach", "Start teaching", label="tea", specimen="tin 1", repeats="2")
        expect(card).to_contain_text("Taught as tea")
        expect(card).to_contain_text("1 of 19 samples")
        expect(card).not_to_contain_text("nclassified")
        expect(page.locator("#teach-specimen")).to_have_value("tin 1")
        press(page, "Measure training (lot tin 1) as tea")
        expect(card).to_contain_text("2 of 19 samples")
        assert lab.library().members.counts() == {"tea": (2, 1)}

        lab.queue([RunDetails(kind="training", expected="tea", library="slow")])
        lab.configure({"reaction_s": 86_000.0}, library="slow")
        press(page, "Measure training as tea")
        page.locator("#card .chart").scroll_into_view_if_needed()
        server.kill()
        expect(page.locator("#card .big:visible")).to_have_text("Contact is lost")
        expect(page.locator("#lost")).to_be_in_viewport()
        expect(page.locator("#card .chart")).to_be_hidden()

        server.start()
        press(page, "Measure training as tea")  # with the form from before the restart
        expect(card).to_contain_text("Teaching tea")
        abort(page)
