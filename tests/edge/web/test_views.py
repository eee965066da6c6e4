import re

import pytest

from edge import config
from edge.errors import EnoseError
from edge.lab.home import Home
from edge.lab.lab import Lab
from edge.link.live import LiveRuns
from edge.records import Change, Live, Neighbour, Phase, RunDetails, Status
from edge.web import create_app
from tests.support import enose, eventually, record

HOSTILE = "<script>alert(1)</script>"


def client(store, live_runs=None, **page):
    store.fleet.report({"bench": Status(state=Phase.OFFLINE, detail=HOSTILE)})
    home = Home()
    home.hub_store, home.config = store, config.parse({"page": page})
    lab = Lab(home, hub=True)
    return create_app(lab, live_runs or LiveRuns()).test_client()


def token(browser, **options):
    return re.search(r'name="token" value="(.+?)"', browser.get("/units/bench", **options).text)[1]


def test_users_text_stays_text_on_every_page(store):
    fields = {"label": HOSTILE, "taught": HOSTILE, "p_values": {HOSTILE: 0.5}, "reason": HOSTILE}
    ticket = RunDetails(sample=HOSTILE, lot=HOSTILE, operator=HOSTILE, expected=HOSTILE)
    fields |= {"ticket": ticket, "history": (Change("", HOSTILE, HOSTILE),), "flags": (HOSTILE,)}
    control = {"ticket": RunDetails(kind="standard", sample=HOSTILE), "responses": (1, 2, 3, 4)}
    store.records.add(record(outcome="pass", **control) for _ in range(6))
    near = (Neighbour(HOSTILE, HOSTILE, 1.0),)
    first, *_ = store.records.add(record(seed=n, neighbours=near, **fields) for n in range(3))
    browser = client(store)
    eventually(lambda: "Map" in browser.get("/units/bench/library").text)
    pages = ["/", "/units/bench", "/units/bench/library", f"/results/bench/{first.id}", "/results"]
    pages += [f"/results/bench/{first.id}/report", f"/lot?name={HOSTILE}", "/units/bench/controls"]
    for page in [*pages, "/units/bench/library/report", f"/results?q={HOSTILE}"]:
        text = browser.get(page).text
        assert "&lt;script&gt;" in text
        assert HOSTILE not in text


def test_results_are_searched_and_paged(store):
    store.records.add(record(id=f"r{n}", taught="odd" if n % 2 else "even") for n in range(120))
    browser, link, seen = client(store), "/results?q=ODD", []
    while link:
        text = browser.get(link.replace("&amp;", "&")).text
        seen += re.findall(r"/results/bench/r(\d+)", text)
        link = next(iter(re.findall(r'href="(.+?)" rel="next"', text)), None)
    assert seen == [str(n) for n in range(119, 0, -2)]


def test_another_site_cannot_send_commands(store):
    browser = client(store)
    for forged in ({}, {"token": "guess"}):
        assert browser.post("/units/bench", data={"action": "measure", **forged}).status_code == 403
    assert browser.get("/units/bench", headers={"Host": "rebound.example"}).status_code == 400
    assert "frame-ancestors 'none'" in browser.get("/").headers["Content-Security-Policy"]
    assert not store.commands.waiting()
    browser.post("/units/bench", data={"action": "measure", "token": token(browser)})
    assert [order.action for _, order in store.commands.waiting()] == ["measure"]


def test_beyond_loopback_a_password_is_required(store):
    with pytest.raises(EnoseError, match=r"page\.password"):
        client(store, host="0.0.0.0")
    browser = client(store, host="0.0.0.0", password="pässword-1")
    codes = [browser.get("/", auth=a).status_code for a in (None, ("x", "no"), ("x", "pässword-1"))]
    assert codes == [401, 401, 200]


@pytest.mark.parametrize(
    "path", ["/units/x", "/units/%00", "/results/bench/x", "/results?unit=%00"]
)
def test_what_does_not_exist_is_not_found(store, path):
    assert client(store).get(path).status_code == 404


def test_a_damaged_trace_or_stream_spoils_only_its_chart(store):
    (result,) = store.records.add([(record()[0], b"not a trace")])
    live_runs = LiveRuns()
    live_runs.post(
        "bench",
        Live(id="x", phase=Phase.WASH, remaining_s=1, time_s=[0, 0], volts=[[None], [1e308]]),
    )
    browser = client(store, live_runs)
    assert "cannot be decoded" in browser.get(f"/results/bench/{result.id}").text
    assert browser.get("/units/bench/now").status_code == 200


def test_downloads_are_the_command_line_s_files(store, tmp_path):
    (result,) = store.records.add([record()])
    enose("export", "traces", tmp_path)
    enose("export", "results", tmp_path / "results.csv")
    browser = client(store)
    assert browser.get("/results.csv").data == (tmp_path / "results.csv").read_bytes()
    trace = browser.get(f"/results/bench/{result.id}/trace.csv").data
    assert trace == (tmp_path / f"bench-{result.id}.csv").read_bytes()
