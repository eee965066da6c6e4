"""Files from other loggers, and files for other programs."""

import csv
import io

import numpy as np
import opensmell
import pytest

from edge.lab.home import Home
from edge.lab.rig import open_rig
from edge.traces import Trace
from tests.support import QUICK_TOML, configured, enose, measure, record, write_recording

AWKWARD = "=1+1;@x"


@pytest.fixture
def stored(tmp_path, store):
    files = [write_recording(tmp_path / f"{n}.csv", seed=n) for n in range(3)]
    enose("import", *files, "--label", AWKWARD, "--separate")
    return list(store.records)


def elsewhere(monkeypatch, tmp_path):
    monkeypatch.setenv("ENOSE_HOME", str(tmp_path / "other"))


@pytest.mark.parametrize("way", ["csv", "osmell", "library"])
def test_export_then_import_gives_the_same_features(stored, tmp_path, monkeypatch, way):
    def features():
        table = csv.reader(io.StringIO(enose("export", "features")))
        return [[row[1], *row[3:]] for row in table]

    before, out = features(), tmp_path / "out.zip"
    enose("export", *(["library", out] if way == "library" else ["traces", out, "--format", way]))
    elsewhere(monkeypatch, tmp_path)
    for _ in range(2):
        enose("import", *([out] if way == "library" else ["--manifest", out / "manifest.csv"]))
    assert features() == before
    assert list(enose("library", "--json")[0]["classes"]) == [AWKWARD]


def test_no_cell_becomes_a_formula(stored):
    for what in ("results", "features"):
        text = enose("export", what)
        assert "'=1+1;'@x" in text
        for separator in ",;":
            cells = [c for row in csv.reader(io.StringIO(text), delimiter=separator) for c in row]
            assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]
    rows = csv.DictReader(io.StringIO(enose("export", "results")))
    assert [row["id"] for row in rows] == [result.id for result in stored]


def test_opensmell_reads_our_files_and_we_read_its(stored, store, tmp_path):
    enose("export", "traces", tmp_path, stored[0].id, "--format", "osmell")
    theirs = opensmell.parse_osmell_file(next(tmp_path.glob("*.osmell")))
    trace = Trace.unpack(store.records.trace_of(stored[0]))
    assert np.array(list(theirs.data.values())).T.tolist() == trace.values.tolist()
    assert theirs.time == (1000 * trace.time_s).round().tolist()

    theirs.manifest.extra = {}
    theirs.data = {name: [2 * x for x in values] for name, values in theirs.data.items()}
    opensmell.write_osmell(theirs, tmp_path / "theirs.osmell")
    (result,) = enose("import", tmp_path / "theirs.osmell", "--json")
    back = Trace.unpack(store.records.trace(result["id"], result["unit"]))
    assert back.values == pytest.approx(2 * trace.values)
    assert (result["setup"]["rate_hz"], result["setup"]["baseline_s"]) == (5, 20)


def test_a_preview_stores_nothing(tmp_path):
    text = enose("import", write_recording(tmp_path / "a.csv"), "--plot", tmp_path / "a.png")
    assert "4 sensors, volts, 5 Hz, baseline 20 s" in text
    assert (tmp_path / "a.png").read_bytes()[1:4] == b"PNG"
    assert enose("results", "--json") == []


def test_changes_are_kept_with_who_and_why(stored):
    enose("label", stored[0].id, "tea", "--by", "QC", "--why", "a mix-up")
    enose("forget", stored[0].id, "--by", "lab", "--why", "spoilt")
    history = enose("results", "--json")[0]["history"]
    assert [(c["who"], c["what"], c["why"]) for c in history] == [
        ("QC", f"labelled tea, was {AWKWARD}", "a mix-up"),
        ("lab", "left the library, was tea", "spoilt"),
    ]


@pytest.mark.parametrize(
    ("name", "options", "sensors", "rate_hz", "second_last"),
    [
        ("arduino_unix_time.csv", [], 8, 1, 76),
        ("cr_cr_lf_index.csv", [], 8, 10, 1.315),
        ("labview_tab_scientific.txt", [], 6, 10, 83269.5),
        ("pen3.nos", [], 10, 1, 16.733),
        ("putty_log.csv", [], 3, 10, 0.04),
        ("transposed_title_row.txt", ["--transpose", "--rate", 1], 32, 1, None),
    ],
)
def test_real_loggers_files(data, store, name, options, sensors, rate_hz, second_last):
    path = data / "loggers" / name
    enose("import", path, *options)
    (result,) = store.records
    values = Trace.unpack(store.records.trace_of(result)).values
    assert (values.shape[1], result.setup.rate_hz) == (sensors, rate_hz)
    assert values[-1, 1] == (second_last or np.loadtxt(path, skiprows=2)[1, -1])


def test_real_files_that_cannot_be_read_as_they_are(data):
    assert "line 45: '0.9.9605'" in enose(
        "import", data / "loggers/semicolon_decimal_comma.csv", fails=True
    )
    assert "add --transpose" in enose(
        "import", data / "loggers/transposed_title_row.txt", fails=True
    )


def test_a_measured_trace_keeps_its_features_in_another_home(home, tmp_path, monkeypatch):
    (home / "enose.toml").write_text(QUICK_TOML)
    with open_rig(configured(), sim=True, seed=0) as wired:
        packed = measure(configured(), wired).pack()
    with Home() as here:
        here.store.records.add([(record(setup=configured().setup())[0], packed)])
    header, row = enose("export", "features", "--all").splitlines()
    for suffix in ("csv", "osmell"):
        enose("export", "traces", tmp_path, "--format", suffix)
    elsewhere(monkeypatch, tmp_path)
    for file in tmp_path.glob("bench-*"):
        (again,) = enose("features", file, "--json")
        assert list(again["features"]) == header.split(",")[3:]
        assert list(again["features"].values()) == [float(x) for x in row.split(",")[3:]]
