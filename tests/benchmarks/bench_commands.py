"""Each command as a new process, beside the least that a script would need."""

import subprocess
import sys

import numpy as np
import pytest

from edge import config
from edge.files import export
from tests.benchmarks import stock
from tests.benchmarks.timing import best, cli, once, report
from tests.support import WINE, blobs, enose

LOADING = "import click, numpy, sqlalchemy"


def script(code):
    return best(lambda: subprocess.run([sys.executable, "-c", code], check=True), 3)


def test_quick_commands(store):
    stock.fill(store, config.Config().setup(), 315)
    floor = script("import click, sqlalchemy")
    for command in (
        ["--help"],
        ["results"],
        ["queue"],
        ["lot", "A-17"],
        ["standards"],
    ):
        report(f"enose {' '.join(command)}", best(cli(*command)), "import click, sqlalchemy", floor)


@pytest.mark.parametrize("count", [315, 3150])
def test_commands_on_a_library(store, tmp_path, monkeypatch, count):
    *_, sample = stock.fill(store, config.Config().setup(simulated=True), count)
    floor = script(LOADING)
    for command in [
        ["sensors", "--without", 3],
        ["library"],
        ["library"],
        ["results", "--json"],
        ["reclassify", "--all"],
        ["label", sample.id, "american-usa"],
        ["forget", sample.id],
        ["export", "results"],
        ["export", "features"],
        ["export", "library", tmp_path / "library.zip"],
        ["report", "result", sample.id, tmp_path / "report.html"],
        ["report", "lot", "A-17", tmp_path / "report.html"],
        ["report", "library", tmp_path / "report.html"],
        ["evaluate"],
        ["evaluate", "--method", "paper"],
        ["backup", tmp_path / "backup.db"],
    ]:
        words = " ".join(word for word in command if isinstance(word, str) and word != sample.id)
        report(f"enose {words}, {count} samples", once(cli(*command)), "the imports", floor)
    monkeypatch.setenv("ENOSE_HOME", str(tmp_path / "other"))
    report(f"enose import library.zip, {count}", once(cli("import", tmp_path / "library.zip")))


@pytest.mark.parametrize("rate_hz", [10, 100])
def test_recordings_in_and_out(tmp_path, rate_hz):
    setup, rng = (
        config.parse({"protocol": {"rate_hz": rate_hz}, "rig": {"backend": "nidaq"}}).setup(),
        np.random.default_rng(0),
    )
    files = [tmp_path / f"{n}.csv" for n in range(30)]
    for file in files:
        export.save(file, export.trace_csv(stock.trace("tea", setup, rng), setup))
    names = [str(file) for file in files]
    loading = f"import numpy; [numpy.loadtxt(f, delimiter=',', skiprows=1) for f in {names}]"
    floor, what = script(loading), f"30 recordings of {340 * rate_hz} × 16"
    for command in (["features"], ["import", "--label", "tea", "--separate"], ["classify"]):
        report(
            f"enose {command[0]}, {what}", once(cli(*command, *files)), "np.loadtxt alone", floor
        )
    for suffix in ("csv", "osmell"):
        seconds = once(cli("export", "traces", tmp_path / suffix, "--format", suffix))
        report(f"enose export traces as {suffix}, {what}", seconds, "np.loadtxt alone", floor)


def test_importing_wine(data):
    seconds = once(cli("import", "--manifest", data / "wine/manifest.csv", *WINE))
    assert enose("library", "--json")[0]["size"] == 300
    report(
        "enose import, 300 wine recordings",
        seconds,
        "the imports",
        script(LOADING),
    )


@pytest.mark.parametrize("table", ["ginseng", "drift"])
def test_tables(data, table):
    file = data / table / "features.csv"
    paper = once(cli("evaluate", file, "--method", "paper"))
    for command in (["evaluate"], ["evaluate", "--online"], ["classify", file, "--library"]):
        words = " ".join(word for word in command if isinstance(word, str))
        report(
            f"enose {words} {table}", once(cli(*command, file)), "evaluate --method paper", paper
        )


@pytest.mark.parametrize(("classes", "each"), [(9, 334), (9, 3334), (2000, 3)])
@pytest.mark.parametrize("timed", [False, True], ids=["plain", "timed"])
def test_large_tables(tmp_path, classes, each, timed):
    """Columns that are named for their times add the study of accuracy against time."""
    samples, file = blobs(classes, each, width=160, spread=2.5), tmp_path / "table.csv"
    names = [f"ch{n // 10 + 1:02}_t{3 * (n % 10 + 1) ** 2}s" for n in range(160)]
    rows = zip(samples.labels, samples.features.round(5).tolist(), strict=True)
    header = ["label", *(names if timed else samples.names)]
    export.save(file, export.as_csv([header, *([label, *row] for label, row in rows)]))
    for method in ("learned",) if timed else ("learned", "paper"):
        what = f"enose evaluate, {len(samples)} rows, {classes} classes, {method}, timed {timed}"
        report(what, once(cli("evaluate", file, "--method", method)))
