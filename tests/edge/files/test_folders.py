"""A lab's folder of recordings, as it stands."""

import numpy as np
import pytest
from click.testing import CliRunner

from edge.cli import main
from tests.bench import ODOURS
from tests.support import enose, write_recording


def summary(*arguments):
    done = CliRunner().invoke(main, ["import", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stderr


def counts():
    return {label: n["samples"] for label, n in enose("library", "--json")[0]["classes"].items()}


@pytest.fixture
def folder(tmp_path):
    """Stopped by hand, after 70 to 180 s."""
    for first, label in ((0, "tea"), (20, "coffee")):
        (tmp_path / "lab" / label).mkdir(parents=True)
        for n in range(12):
            write_recording(
                tmp_path / f"lab/{label}/{n}.csv", ODOURS[label], first + n, seconds=70 + 10 * n
            )
    return tmp_path / "lab"


def test_drinks_become_a_library_with_no_options(data, tmp_path):
    assert len(summary(data / "drinks").splitlines()) < 12
    (report,) = enose("evaluate", "--json")
    print(f"\n{report['n']} learned, {report['accuracy']:.1%} correct")
    assert (report["n"] >= 36, report["accuracy"] >= 0.84) == (True, True)
    assert "already stored 38" in summary(data / "drinks")
    summary(data / "drinks", "--plot", tmp_path / "all.png")
    assert (tmp_path / "all.png").read_bytes()[1:4] == b"PNG"


def test_strays_and_one_very_short_file_are_named_and_spoil_nothing(folder):
    (folder / "tea/notes.txt").write_text("The window was open.")
    (folder / "tea/.DS_Store").write_bytes(b"\0")
    (folder / "tea/jar 2").mkdir()
    write_recording(folder / "tea/jar 2/short.csv", seed=50, seconds=32)
    said = summary(folder)
    assert "1 could not be read (tea/notes.txt)" in said
    assert "1 invalid (tea/jar 2/short.csv): far shorter" in said
    assert "the 46 s after each onset\nnext: enose evaluate" in said
    assert counts() == {"coffee": 12, "tea": 12}
    assert "specimen tea/jar 2" in enose("results", "--search", "short.csv")


@pytest.mark.parametrize("by_table", [False, True])
def test_a_short_recording_is_compared_over_what_it_holds(folder, tmp_path, by_table):
    summary(folder)
    enose("export", "features", table := tmp_path / "table.csv")
    lengths = dict.fromkeys(range(100, 110), 45) | {110: 26}
    files = [write_recording(tmp_path / f"{n}.csv", seed=n, seconds=s) for n, s in lengths.items()]
    *short, stub = enose("classify", *files, *(["--library", table] if by_table else []), "--json")
    assert {(one["label"], one["doubts"][0]["code"]) for one in short} == {("tea", "cut_short")}
    assert sum(one["verdict"] == "identified" for one in short) >= 7
    assert stub["verdict"] == "invalid"


def test_a_channel_that_is_dead_throughout_is_left_out(folder):
    for file in folder.rglob("*.csv"):
        table = np.loadtxt(file, delimiter=",", skiprows=1)
        table[:, 3] = 0.7
        np.savetxt(file, table, "%.4f", ",", header="time_s,S1,S2,S3,S4", comments="")
    assert "sensor 3 (S3) is broken, and is left out" in summary(folder)
    assert counts() == {"coffee": 12, "tea": 12}
    summary(folder, "--channels", "2,3,5")
    assert (counts(), enose("sensors", "--json")[0]["without"]) == ({"coffee": 12, "tea": 12}, [])


def test_better_options_replace_a_poor_import(folder):
    assert "try --baseline" in summary(folder, "--baseline", 35)
    assert "learned 24" in summary(folder, "--channels", "2-3")
    assert "learned 24, already stored 0, in place of 24" in summary(folder)
    assert "in place of 24" in summary(folder, "--channels", "2-3")
    assert "already stored 24" in summary(folder, "--channels", "2-3")
    assert counts() == {"coffee": 12, "tea": 12}


def test_files_that_a_dead_sensor_spoilt_are_learned_once_it_is_left_out(tmp_path):
    file = write_recording(tmp_path / "a.csv", (0.5, 0, 0.8, 0.4))
    assert "learned 0" in summary(file, "--label", "tea")
    enose("sensors", "--without", 2)
    assert "learned 1" in summary(file, "--label", "tea")
