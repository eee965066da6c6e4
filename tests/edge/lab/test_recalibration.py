"""A library meets other sensors: another unit's, a new one, or a fleet's."""

import json

import numpy as np
import pytest

from edge.errors import EnoseError
from edge.lab.home import Home
from edge.lab.lab import Lab
from edge.lab.recording import record as judge
from edge.library.sharing import export_library
from edge.records import RunDetails
from edge.store import index
from edge.store.running import Measurement
from edge.store.schema import traces
from tests.bench import ODOURS
from tests.support import QUICK_TOML, SIM, enose, record, synthetic

LABELS = ("tea", "coffee", "cocoa")
GAINS = {"a": 1, "b": (1.3, 0.8, 1.1, 0.75), "c": (0.8, 1.2, 1.25, 1), "d": (1.1, 1.1, 0.8, 1.2)}


class Unit:
    def __init__(self, folder, name):
        (folder / name).mkdir()
        (folder / name / "enose.toml").write_text(f'unit = "{name}"')
        self.lab, self.gains = Lab(Home(folder / name), hub=False), GAINS.get(name, 1)
        self.seeds = iter(range(1000 * ord(name[0]), 10**6))

    def run(self, odour, details=None, **said):
        lab, details = self.lab, details or RunDetails(**said)
        trace, setup = synthetic(np.multiply(ODOURS[odour], self.gains), next(self.seeds))
        period = lab.store.libraries.period()
        draft = record(lab.home.unit, ticket=details, setup=setup, period=period)[0]
        result = judge(lab.assessor(lab.library()), Measurement(draft, trace.pack(), True))
        lab.assessor(lab.library()).review()
        return result

    def teach(self, each=10):
        for label in LABELS * each:
            self.run(label, kind="training", expected=label)
        return self

    def work_off(self, as_if=lambda label: label):
        return [self.run(as_if(run.expected), run) for run in self.lab.worklist()]

    def unfit(self):
        return self.lab.libraries()[0].unfit


@pytest.fixture
def unit(tmp_path):
    made = []
    yield lambda name: made.append(Unit(tmp_path, name)) or made[-1]
    for one in made:
        one.lab.__exit__()


@pytest.fixture
def moved(unit, tmp_path):
    export_library(unit("a").teach().lab.library(), file := tmp_path / "a.zip")
    (other := unit("b")).lab.import_library(file)
    return other


def test_a_moved_library_decides_no_lot_until_it_is_recalibrated(moved):
    lab, early = moved.lab, moved.run("tea", lot="L", expected="tea")
    assert (early.verdict, early.in_doubt, lab.lot("L").outcome) == (
        "unknown",
        True,
        "inconclusive",
    )
    assert "enose recalibrate" in lab.lot("L").reason
    lab.queue([RunDetails(sample="bag")])
    assert "measure 5 known samples" in lab.recalibrate().message
    lab.recalibrate()
    assert [run.kind for run in lab.worklist()] == ["training"] * 5 + ["sample"]
    lab.remove(6)
    moved.work_off()
    assert (moved.unfit(), lab.changes()[-1][1].what) == ("", "library default is fit again")
    assert "is fit again" in lab.recalibrate().message
    later = [moved.run(label, lot=label, expected=label) for label in LABELS * 7]
    assert not any(result.in_doubt for result in later)
    assert [lab.lot(label).outcome for label in LABELS] == ["pass"] * 3
    assert moved.run("weak tea", lot="cut", expected="tea").outcome == "fail"
    assert not lab.reclassify(early.id).results[0].in_doubt


def test_a_recalibration_with_the_wrong_bottles_fails_and_asks_for_more(moved):
    moved.lab.recalibrate()
    moved.work_off(as_if={"tea": "coffee", "coffee": "weak tea", "cocoa": "tea"}.get)
    assert "check the bottles" in moved.unfit()
    assert moved.run("tea", lot="L", expected="tea").outcome == "inconclusive"
    assert "begins" not in moved.lab.recalibrate().message
    assert moved.lab.worklist()


def test_a_new_sensor_begins_a_period_for_every_library(unit, tmp_path):
    bench = unit("a").teach()
    export_library(bench.lab.library(), file := tmp_path / "a.zip")
    bench.lab.import_library(file, "second")
    assert [info.unfit for info in bench.lab.libraries()] == ["", ""]
    bench.run("tea")
    bench.gains = (1, 1.5, 1, 1)
    assert "period 2 begins" in bench.lab.recalibrate().message
    assert {result.period for result in bench.work_off()} == {2}
    assert [bool(info.unfit) for info in bench.lab.libraries()] == [False, True]
    assert "begins" not in bench.lab.recalibrate(library="second").message
    assert sum(bench.run(label).verdict == "identified" for label in LABELS * 7) >= 17


def test_a_drifted_run_is_not_failed_once_the_unit_has_been_recalibrated(unit):
    bench = unit("a").teach()
    bench.gains = (1, 1.5, 1, 1)
    runs = (bench.run(label, lot=f"L{n}", expected=label) for n, label in enumerate(LABELS * 20))
    drifted = next(run for run in runs if run.drift)
    bench.lab.recalibrate()
    bench.work_off()
    bench.lab.reclassify(drifted.id)
    assert bench.lab.lot(drifted.ticket.lot).outcome == "inconclusive"


def test_its_own_library_is_at_home_on_a_new_card(unit, tmp_path):
    old = unit("a").teach()
    old.lab.recalibrate()
    old.work_off()
    export_library(old.lab.library(), file := tmp_path / "a.zip")
    (tmp_path / "card").mkdir()
    with (new := Unit(tmp_path / "card", "a")).lab as lab:
        lab.import_library(file)
        assert (new.unfit(), new.run("tea").period) == ("", 2)


def test_a_pool_that_passed_is_fit_on_a_new_unit_at_once(unit, tmp_path):
    with Lab(Home(tmp_path / "hub"), hub=True) as hub:
        for name, gain in zip("abc", (1.0, 1.04, 0.95), strict=True):
            (one := unit(name)).gains = np.power(GAINS[name], 0.3) * gain
            for result in one.teach().lab.results():
                index.put(hub.store.db, [(result, index.encode(result))])
                row = {"id": result.id, "unit": name, "sha256": result.trace_sha256}
                data = one.lab.store.records.trace_of(result)
                hub.store.db.run(hub.store.db.insert_new(traces), row | {"data": data})
        assert not hub.pool("ab", tmp_path / "two.zip")["passed"]
        assert hub.pool("abc", tmp_path / "three.zip")["passed"]
        with pytest.raises(EnoseError, match="give --unit"):
            hub.pool(["a", "nobody"], tmp_path / "none.zip")
    (cautious := unit("e")).lab.import_library(tmp_path / "two.zip")
    assert cautious.unfit()
    (new := unit("d")).lab.import_library(tmp_path / "three.zip")
    new.gains = np.power(GAINS["d"], 0.3)
    new.run("tea", kind="training", expected="tea")  # one sample of its own changes little
    results = [new.run(label) for label in LABELS * 7]
    assert sum(r.verdict == "identified" and not r.in_doubt for r in results) >= 17
    new.lab.recalibrate()
    assert new.unfit()


def test_tables_say_it_in_a_unit_column(moved, tmp_path, monkeypatch):
    moved.lab.recalibrate()
    moved.work_off()
    ids = {moved.run(label).id: label for label in LABELS * 4}
    monkeypatch.setenv("ENOSE_HOME", str(moved.lab.home.path))
    head, *rows = enose("export", "features", "--all").splitlines()
    assert {row.split(",")[3] for row in rows} == {"a", "b"}
    files = {"all": rows[:35], "a": rows[:30], "new": rows[35:]}
    for name, lines in files.items():
        (tmp_path / f"{name}.csv").write_text("\n".join([head.replace("unit", "Unit"), *lines]))

    def classify(*options):
        return enose("classify", tmp_path / "new.csv", *options, "--json")

    for answers in (classify("--library", tmp_path / "all.csv"), classify()):
        assert (
            sum(a["verdict"] == "identified" and a["label"] == ids[a["id"]] for a in answers) >= 9
        )
    assert "no row of b" in json.dumps(classify("--library", tmp_path / "a.csv"))


def test_simulated_units_differ_and_each_stays_itself(tmp_path, monkeypatch):
    def responses(name):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "enose.toml").write_text(f'unit = "{name}"\n{QUICK_TOML}')
        monkeypatch.setenv("ENOSE_HOME", str(tmp_path / name))
        (result,) = enose("measure", "--kind", "standard", *SIM, "--seed", 1, "--json")
        return np.array(result["responses"])

    first = responses("one")
    assert np.log(responses("one") / first).std() < 0.07
    assert 0.1 < np.log(responses("two") / first).std() < 0.3
