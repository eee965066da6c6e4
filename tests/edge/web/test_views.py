"""What needs no browser: escaping, paging, repeats, and what does not exist."""

import io
import re

import pytest
from msgspec.structs import replace

from edge.files.archive import read_contents
from edge.link.live import LiveRuns
from edge.records import Change, Live, Neighbour, Phase, RunDetails, Status
from tests import bench
from tests.edge.web.client import Client, hub_of
from tests.support import enose, eventually, record, synthetic, write_recording

HOSTILE = "</style><script>alert(1)</script>"


def test_users_text_stays_text_on_every_page(store):
    fields = {"label": HOSTILE, "taught": HOSTILE, "p_values": {HOSTILE: 0.5}, "reason": HOSTILE}
    ticket = RunDetails(id="a", sample=HOSTILE, lot=HOSTILE, operator=HOSTILE, expected=HOSTILE)
    fields |= {"ticket": ticket, "history": (Change("", HOSTILE, HOSTILE),), "flags": (HOSTILE,)}
    control = {"ticket": RunDetails(kind="standard", sample=HOSTILE), "responses": (1, 2, 3, 4)}
    store.records.add(record(outcome="pass", **control) for _ in range(6))
    near = (Neighbour(HOSTILE, HOSTILE, 1.0),)
    first, *_ = store.records.add(record(seed=n, neighbours=near, **fields) for n in range(3))
    browser = Client(hub_of(store, Status(state=Phase.FAULT, detail=HOSTILE, next=ticket)))
    eventually(lambda: "Printable report" in browser.get("/units/bench/library").text)
    pages = ["/", "/units/bench", "/results", f"/results?q={HOSTILE}", "/lots"]
    pages += [f"/units/bench/{x}" for x in ("library", "library/report", "controls", "worklist")]
    pages += [f"/results/bench/{first.id}{x}" for x in ("", "/report")]
    for page in [*pages, f"/lot?name={HOSTILE}", f"/lots/one?name={HOSTILE}"]:
        text = browser.get(page).text
        assert "&lt;script&gt;" in text, page
        assert "<script>" not in text, page


def test_results_are_searched_and_paged(store):
    store.records.add(record(id=f"r{n}", taught="odd" if n % 2 else "even") for n in range(120))
    browser, link, seen = Client(hub_of(store)), "/results?q=ODD", []
    while link:
        text = browser.get(link.replace("&amp;", "&")).text
        assert "60 results" in text
        seen += re.findall(r"/results/bench/r(\d+)", text)
        link = next(iter(re.findall(r'href="(.+?)" rel="next"', text)), None)
    assert seen == [str(n) for n in range(119, 0, -2)]
    assert "0 results" in browser.get("/results?q=od").text
    assert "60 results" in browser.get("/results?q=od*").text
    assert "give a day like" in browser.get("/results?since=tomorrow").text.lower()


@pytest.mark.parametrize(
    "path",
    [
        *("/units/x", "/units/%00", "/results/bench/x", "/results?unit=%00", "/results?unit=x"),
        *(f"/units/x/{part}" for part in ("now", "library", "controls", "worklist", "changes")),
        *("/units/bench/library?library=x", "/lots/one?name=x", "/certificates/x", "/import"),
    ],
)
def test_what_does_not_exist_is_not_found(store, path):
    assert Client(hub_of(store)).get(path).status_code == 404


def test_a_damaged_trace_or_stream_spoils_only_its_chart(store):
    (result,) = store.records.add([(record()[0], b"not a trace")])
    live_runs, volts = LiveRuns(), [[None], [1e308]]
    live_runs.post(
        "bench", Live(id="x", phase=Phase.WASH, remaining_s=1, time_s=[0, 0], volts=volts)
    )
    browser = Client(hub_of(store, Status(state=Phase.WASH, time=1)), live_runs)
    assert "cannot be decoded" in browser.get(f"/results/bench/{result.id}").text
    assert "washing" in browser.get("/units/bench/now").text


def test_a_hub_never_shows_an_earlier_answer_for_the_latest_run(store):
    store.records.add([record(id="old", ticket=RunDetails(sample="bag 1"))])
    for latest, words in (("new", "on its way"), ("old", "Unclassified")):
        status = Status(state=Phase.READY, time=1, unit_id="a", latest=latest)
        card = Client(hub_of(store, status)).get("/units/bench/now").text.partition("</section>")[0]
        assert (words in card, "bag 1" in card) == (True, latest == "old")


def test_a_hub_says_when_a_running_unit_has_gone_quiet(store, monkeypatch):
    live_runs = LiveRuns()
    live_runs.post(
        "bench", Live(id="x", phase=Phase.REACTION, remaining_s=138, time_s=[], volts=[])
    )
    browser = Client(hub_of(store, Status(state=Phase.REACTION, time=1)), live_runs)
    assert "was last heard" not in browser.get("/units/bench/now").text
    monkeypatch.setattr("edge.web.card._STALLED_S", -1)
    assert "was last heard" in browser.get("/units/bench/now").text


def test_amounts_and_limits_are_shown(lab):
    bench.stock(lab)
    amount = {"amount": 12.3, "amount_interval": (11.1, 13.6), "amount_unit": "ppm"}
    result = bench.run(lab, "tea", lot="A", expected="tea")
    lab.store.records.revise([result.id], lambda old: replace(old, **amount))
    browser, lot = Client(lab), "/lots/one?name=A"
    assert "in one unit" in browser.send(lot, "limits", least="1 %", most="20 ppm").text
    browser.send(lot, "limits", most="20,5 ppm")
    assert browser.fields(lot, "limits")["most"] == "20.5 ppm"
    browser.send(lot, "release", who="QC", on=lab.lot("A").basis)
    certificate = f"/certificates/{lab.lot('A').releases[0].number}"
    for path in ("/results", f"/results/bench/{result.id}", lot, certificate):
        assert "12.3 ppm (11.1 to 13.6)" in browser.get(path).text, path
    assert "at most 20.5 ppm" in browser.get(certificate).text


def test_downloads_are_the_command_line_s_files(store, tmp_path):
    (result,) = store.records.add([record(ticket=RunDetails(lot="A"))])
    enose("export", "traces", tmp_path)
    browser = Client(hub_of(store))
    for name in ("results", "lots"):
        enose("export", name, file := tmp_path / f"{name}.csv")
        assert browser.get(f"/{name}.csv").data == file.read_bytes()
    trace = browser.get(f"/results/bench/{result.id}/trace.csv").data
    assert trace == (tmp_path / f"bench-{result.id}.csv").read_bytes()


def test_a_hub_pools_its_units_libraries(store, tmp_path):
    for n, name in enumerate(("a", "b")):
        labels = enumerate(["tea", "coffee"] * 6, 20 * n)
        store.records.add(
            (record(name, taught=label)[0], synthetic(bench.ODOURS[label], seed)[0].pack())
            for seed, label in labels
        )
    browser = Client(hub_of(store))
    assert "no unit &#39;c&#39;" in browser.get("/pool?units=a+c").text
    assert "takes 3 units" in browser.get("/pool?units=a,b").text
    (file := tmp_path / "pooled.zip").write_bytes(browser.get("/pool?units=a+b&download").data)
    assert read_contents(file).samples == 24


def test_the_same_form_twice_is_one_action_even_without_scripts(lab):
    browser = Client(lab)
    sent = browser.fields("/", "run") | {"sample": "bag 1", "on": "queue"}
    assert [browser.post("/", data=sent).status_code for _ in range(2)] == [303, 303]
    assert len(lab.worklist()) == 1
    browser.post("/", data=sent | {"sample": "bag 2"})  # as after the Back button
    assert len(lab.worklist()) == 2


@pytest.mark.parametrize(
    ("form", "field", "typed", "words"),
    [
        ("run", "repeats", "1.5", "whole number from 1 to 99"),
        ("run", "repeats", "nan", "whole number from 1 to 99"),
        ("run", "sample", "a\0", "printable"),
        ("run", "lot", "x" * 201, "1 to 200"),
        ("teach", "label", "  ", "Fill this in"),
        ("teach", "amount", "1,500", "write 1500"),
    ],
)
def test_a_mistake_is_explained_beside_its_field(lab, form, field, typed, words):
    fields = {"label": "tea"} if form == "teach" else {}
    answer = Client(lab).send("/", form, on="queue", **fields | {field: typed})
    assert answer.status_code == 422
    assert words in re.search(f'id="{form}-{field}-note" class="error">(.*)', answer.text)[1]
    assert not lab.worklist()


def test_a_lot_that_changed_under_the_analyst_is_not_released(lab):
    bench.stock(lab)
    bench.run(lab, "tea", lot="A", expected="tea")
    seen, browser = lab.lot("A").basis, Client(lab)
    bench.run(lab, "tea", lot="A", expected="tea")
    assert "has just changed" in browser.send("/lots/one?name=A", "release", who="QC", on=seen).text
    assert not lab.lot("A").released


def test_recordings_and_libraries_are_imported(lab, tmp_path):
    def upload(names, seed=0, **fields):
        paths = [write_recording(tmp_path / f"{n}.csv", seed=seed + n) for n in range(len(names))]
        files = [(io.BytesIO(p.read_bytes()), name) for p, name in zip(paths, names, strict=True)]
        return browser.send("/import", "import", files=files, **fields).text

    browser = Client(lab)
    assert "How the files were read" in upload(["a.csv"], on="preview")
    assert "Nothing was stored" in upload(["a.csv"], on="classify")
    manifest = io.BytesIO(f"file,label\n{tmp_path / '0.csv'},tea".encode()), "manifest.csv"
    assert "not sent with it" in browser.send("/import", "import", on="import", files=manifest).text
    assert not lab.results()
    assert "Stored 2" in upload(["../../a.csv", "b.csv"], on="import", label="tea", amount="5 %")
    assert "Stored 2" in upload(["all/mate/1.csv", "all/mint/1.csv"], 2, on="import")
    assert lab.library().members.counts() == {"mate": (1, 1), "mint": (1, 1), "tea": (2, 1)}
    assert lab.results()[0].known_amount_text == "5 %"

    file = browser.get("/units/bench/library.zip").data
    lab.forget(all=True)
    for data, words in ((b"junk", "tea.zip"), (file, "The library learned")):
        text = browser.send(
            "/import", "import", on="import", files=(io.BytesIO(data), "tea.zip")
        ).text
        assert words in text.replace("Tea.zip", "tea.zip")
        assert "enose-" not in text
