import csv

import numpy as np
import pytest

from edge.lab.lab import Lab
from tests.support import QUICK_TOML, SIM, enose, write_recording

TEA = np.array([0.5, 0.3, 0.8, 0.4])


def recording(folder, amount, seed):
    """Of a dilution, whose amount of zero gives no response."""
    return write_recording(folder / f"{amount}-{seed}.csv", TEA * amount / 100, seed=seed)


def manifest(folder, header="amount (ppm)"):
    amounts = [0, 20, 40, 70, 100] * 5
    rows = [f"{recording(folder, a, n).name},tea,{a}" for n, a in enumerate(amounts)]
    (path := folder / "manifest.csv").write_text("\n".join([f"file,label,{header}", *rows]))
    return path


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.fixture
def taught(home, tmp_path):
    enose("import", "--manifest", manifest(tmp_path), "--baseline", 20)


def measured(folder, amount, *options):
    return enose("import", recording(folder, amount, 100), "--baseline", 20, *options, "--json")[0]


def test_a_lot_is_held_to_its_limits(taught, tmp_path):
    enose("lot", "A", "--most", "50 ppm")
    weak = measured(tmp_path, 30, "--lot", "A", "--sample", "1")
    assert (weak["outcome"], weak["amount_unit"]) == ("pass", "ppm")
    assert weak["amount_interval"][0] < 30 < weak["amount_interval"][1] < 50
    enose("release", "A")

    assert "FAIL: its amount of" in enose("lot", "A", "--least", 45)
    (lot,), result = enose("lot", "A", "--json"), enose("results", "--lot", "A", "--json")[0]
    assert lot["limits"] == {"least": 45, "most": 50, "unit": "ppm"}
    assert (lot["superseded"], result["outcome"]) == (True, "fail")
    assert "must be below" in enose("lot", "A", "--most", 5, fails=True)

    (row,) = rows_of(enose("export", "lots"))
    assert (row["limit_least"], float(row["amount"])) == ("45.0", weak["amount"])
    (row,) = rows_of(enose("export", "results", "--lot", "A"))
    assert [float(row["amount_low"]), float(row["amount_high"])] == weak["amount_interval"]

    (moved,) = enose("amend", weak["id"], "--lot", "B", "--why", "mixed up", "--json")
    assert (moved["limits"], moved["outcome"]) == (None, None)
    assert enose("lot", "A", "--no-limits", "--json")[0]["limits"] is None


def test_amounts_travel_in_tables_traces_and_library_files(taught, tmp_path, monkeypatch):
    new = recording(tmp_path, 55, 100)
    (first,) = enose("classify", new, "--json")
    enose("export", "features", tmp_path / "table.csv")
    enose("export", "traces", tmp_path / "traces")
    enose("export", "library", tmp_path / "library.zip")
    others = enose("classify", new, "--baseline", 20, "--library", tmp_path / "table.csv", "--json")
    for source in ("traces", "library.zip"):
        monkeypatch.setenv("ENOSE_HOME", str(tmp_path / f"from {source}"))
        enose("import", tmp_path / source)
        others += enose("classify", new, "--baseline", 20, "--json")
    for other in others:
        assert (other["amount"], other["amount_unit"]) == (pytest.approx(55, abs=5), "ppm")
        assert other["amount"] == pytest.approx(first["amount"], abs=1)


def test_an_amount_is_corrected_and_the_correction_travels(taught, tmp_path):
    other, file = Lab(tmp_path / "other"), tmp_path / "library.zip"
    id = enose("results", "--last", 1, "--json")[0]["id"]
    with other:
        for typed, amount in (([], 100), (["--amount", "97,5"], 97.5), (["--no-amount"], None)):
            (result,) = enose("label", id, "tea", *typed, "--json")
            enose("export", "library", file)
            other.import_library(file)
            assert result["known_amount"] == other.result(id).known_amount == amount
    assert [change["what"] for change in result["history"]] == [
        "labelled tea, was tea; amount 97.5 ppm, was 100 ppm",
        "labelled tea, was tea; amount none, was 97.5 ppm",
    ]
    assert "in ppm, and not in %" in enose("label", id, "tea", "--amount", "5%", fails=True)
    assert "unconverted" in enose("configure", "--amount-unit", "%", fails=True)


def test_a_manifest_that_gains_amounts_and_units_is_imported_again(home, tmp_path):
    path, file = tmp_path / "manifest.csv", recording(tmp_path, 50, 0).name
    for text in (f"file,label\n{file},tea", f"file,label,amount,unit\n{file},tea,50 %,old#2"):
        path.write_text(text)
        enose("import", "--manifest", path)
    (result,) = enose("results", "--json")
    assert (result["known_amount"], result["measured_by"], result["period"]) == (50, "old", 2)
    assert enose("library", "--json")[0]["amounts"] == {"tea": [50]}


def test_the_simulator_dilutes_what_is_taught_and_zero_is_an_amount(home):
    (home / "enose.toml").write_text(QUICK_TOML)
    enose("queue", "--kind", "training", "--expected", "tea", "--amount", "5 ppm")
    assert "5 ppm" in enose("queue")
    enose("queue", "--edit", 1, "--amount", "0")
    assert "taught as tea at 0 ppm" in enose("measure", *SIM)
    assert "taught as tea at 2.5 ppm" in enose("teach", "tea", "--amount", "2,5", *SIM)
    missed = enose("teach", "tea", "--amount", 50, "--odour", "air", *SIM, fails=True)
    assert "the injection was missed" in missed
    assert "only a training run" in enose("queue", "--sample", "a", "--amount", 5, fails=True)
