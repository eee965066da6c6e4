"""A lab's day on a running unit, from the worklist to the report."""

import pytest

from edge.records import Result
from tests.support import QUICK_TOML, configured, enose, eventually, serving

WORKLIST = """Tuesday
Kind;Sample;Lot;Expected;Operator;Repeats
blank;;;;QC;
standard;ethanol;;;QC;
;bag 1;A-17;Tea;QC;3
;bag 2;B-02;coffee;QC;3
;<b>bag 3;=C-66;tea;QC;3
;bag 4;D-40;cocoa;QC;
standard;ethanol;;;QC;
"""


@pytest.fixture
def unit(home, store):
    """Presses the button with an odour at hand. It knows three odours and its standard."""
    (home / "enose.toml").write_text(QUICK_TOML)
    with serving(store, configured("nidaq")) as (_, bench, news):

        def press(odour):
            bench.odour = odour
            news.clear()
            bench.press()
            return eventually(lambda: [item for item in news if isinstance(item, Result)])[0]

        for odour in ("tea", "coffee", "cocoa"):
            enose("queue", "--kind", "training", "--expected", odour, "--repeats", 14)
            assert {press(odour).taught for _ in range(14)} == {odour}
        enose("queue", "--kind", "standard", "--sample", "Ethanol", "--repeats", 5)
        assert {press("ethanol").outcome for _ in range(5)} == {"inconclusive"}
        yield press, bench


def test_a_day(unit, store, tmp_path):
    press, bench = unit
    (tmp_path / "worklist.csv").write_text(WORKLIST)
    assert len(enose("queue", tmp_path / "worklist.csv", "--json")) == 13
    assert [press("air").outcome, press("ethanol").outcome] == ["pass", "pass"]
    samples = [press(odour) for odour in ["tea"] * 3 + ["coffee"] * 6]  # the third lot is a fake
    lots = [enose("lot", name, "--json")[0] for name in ("a-17", "B-02", "=C-66")]
    assert [(lot["outcome"], lot["repeats"]) for lot in lots] == [
        ("pass", 3),
        ("pass", 3),
        ("fail", 3),
    ]
    assert (lots[0]["false_pass"], lots[0]["false_fail"]) == (0.1, 0.15)

    enose("report", "lot", "=c-66", report := tmp_path / "lot.html")
    page = report.read_text()
    assert all(
        word in page
        for word in ("Fail", "most like coffee", "&lt;b&gt;bag 3", "no carry-over", "simulated")
    )
    assert not any(word in page for word in ("<b>", "<script", "src=", "http"))

    # A sensor dies. The run stays on the worklist, and is repeated without that sensor.
    bench.broken[4] = lambda volts: 0.0
    spoilt = press("cocoa")
    assert (spoilt.verdict, spoilt.reason[:8]) == ("invalid", "sensor 5")
    enose("sensors", "--without", 5, "--by", "QC", "--why", "its heater is open")
    last = press("cocoa")
    assert (last.ticket.lot, last.outcome, last.notes) == (
        "D-40",
        "pass",
        ("judged without sensor 5",),
    )
    (again,) = enose("reclassify", spoilt.id, "--json")
    assert (again["label"], again["earlier"][0]["verdict"]) == ("cocoa", "invalid")

    # Another has aged: it follows only a third of each change.
    rest = bench.chamber._circuit_v / (1 + bench.chamber._clean_ratio[8])
    bench.broken[8] = lambda volts: rest + (volts - rest) / 3
    standard = press("ethanol")
    assert (standard.outcome, standard.outcome_reason[:8]) == ("fail", "sensor 9")
    flagged = {result.id for result in store.records if result.flags}
    assert flagged == {result.id for result in [*samples, spoilt, last]}
    assert enose("lot", "A-17", "--json")[0]["outcome"] == "inconclusive"
    assert press("tea").flags
    assert enose("standards", "--json")[0]["runs"] == 7
    assert enose("queue", "--json") == []

    enose("report", "result", spoilt.id, report := tmp_path / "result.html")
    page = report.read_text()
    assert all(
        word in page for word in ("classified again", "Inconclusive", "may be ageing", "<path")
    )
    enose("report", "library", report := tmp_path / "library.html")
    assert all(word in report.read_text() for word in ("42 of 42", "without 5"))


def test_a_blank_finds_carry_over_and_flags_what_follows(store, tmp_path):
    with serving(store, configured("nidaq")) as (_, bench, _):
        for count, (kind, bench.odour) in enumerate(
            [("blank", "tea"), ("sample", "tea"), ("blank", "air"), ("sample", "tea")], 1
        ):
            enose("queue", "--kind", kind)
            bench.press()
            eventually(lambda count=count: len(list(store.records)) == count)
    dirty, doubted, clean, trusted = store.records
    assert (dirty.outcome, dirty.outcome_reason[:10], clean.outcome) == (
        "fail",
        "carry-over",
        "pass",
    )
    assert (len(doubted.flags), trusted.flags) == (1, ())
    enose("report", "result", doubted.id, report := tmp_path / "result.html")
    assert "In doubt" in report.read_text()
