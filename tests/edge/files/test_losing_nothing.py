"""No command destroys a file, or leaves half of one."""

import sqlite3
import threading
import zipfile
from contextlib import closing
from hashlib import sha256

import numpy as np
import pytest
from msgspec.structs import replace

from edge.errors import EnoseError
from edge.files.archive import Contents, write_library
from edge.files.lists import Listed
from edge.library.sharing import export_library
from edge.records import LibrarySettings
from edge.store.records import Records
from edge.traces import Trace
from tests import bench
from tests.support import enose, lab_of, record, write_recording


@pytest.mark.parametrize(
    "what", [["export", "results"], ["export", "features"], ["report", "result", "tea0"]]
)
@pytest.mark.parametrize("name", ["enose.db", "enose.db-wal", "enose.toml", "link.csv"])
def test_an_export_never_replaces_the_store_or_the_settings(lab, home, what, name):
    bench.stock(lab, each=2)
    (home / "enose.toml").write_text("")
    (home / "link.csv").symlink_to(home / "enose.db")
    assert "choose another name" in enose(*what, home / name, fails=True)
    assert len(enose("results", "--json")) == 4


def test_exported_traces_renew_an_export_but_spare_the_user_s_manifest(store, tmp_path):
    store.records.add([record()])
    for _ in range(2):
        enose("export", "traces", tmp_path / "ours")
    (tmp_path / "manifest.csv").write_text(
        own := "file,label,specimen,lot,expected\na.csv,tea,,,\n"
    )
    assert "not from an earlier export" in enose("export", "traces", tmp_path, fails=True)
    assert [path.read_text() for path in tmp_path.glob("*.csv")] == [own]


def test_an_interrupted_export_leaves_the_previous_file(lab, tmp_path, monkeypatch):
    bench.stock(lab, each=2)
    (tmp_path / "out").mkdir()
    export_library(lab.library(), file := tmp_path / "out/library.zip")
    before, trace_of = file.read_bytes(), Records.trace_of

    def interrupted(self, result):
        if result.id == "coffee0":
            raise KeyboardInterrupt
        return trace_of(self, result)

    monkeypatch.setattr(Records, "trace_of", interrupted)
    with pytest.raises(KeyboardInterrupt):
        export_library(lab.library(), file)
    assert [path.read_bytes() for path in file.parent.iterdir()] == [before]


def test_of_two_imports_at_once_from_different_rigs_one_is_refused(store, tmp_path):
    both_have_read, refusals = threading.Barrier(2), []

    def files(sensors):
        yield Listed(write_recording(tmp_path / f"{sensors}.csv", [0.5] * sensors), "tea", None)
        both_have_read.wait(30)

    def load(lab, sensors):
        try:
            lab.import_recordings(files(sensors), lab.import_options(None))
        except EnoseError as error:
            refusals.append(str(error))

    threads = [threading.Thread(target=load, args=(lab_of(store), n)) for n in (10, 6)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert len(refusals) == enose("library", "--json")[0]["size"] == 1
    assert "number of sensors" in refusals[0]


def test_restore_writes_nothing_to_its_source(store, tmp_path):
    with closing(sqlite3.connect(foreign := tmp_path / "foreign.db")) as db:
        db.execute("CREATE TABLE invoices (n)")
    before = foreign.read_bytes()
    assert "not a file that `enose backup` wrote" in enose("restore", foreign, fails=True)
    assert foreign.read_bytes() == before

    store.records.add([record()])
    (media := tmp_path / "media").mkdir()
    enose("backup", media / "backup.db")
    untouched = media.stat().st_mtime_ns
    enose("restore", media / "backup.db")
    assert media.stat().st_mtime_ns == untouched  # no lock or log was made beside it
    assert len(enose("results", "--hub", "--json")) == 1


def library_file(path, *samples):
    sealed = [
        (replace(r, trace_sha256=sha256(packed).hexdigest()), packed) for r, packed in samples
    ]
    write_library(path, Contents(len(samples), LibrarySettings(name="default")), sealed)
    return path


@pytest.mark.parametrize(("offset", "value"), [(8, 1), (10, 9)], ids=["encrypted", "deflate64"])
def test_a_library_file_that_cannot_be_unpacked(tmp_path, offset, value):
    data = bytearray(library_file(tmp_path / "l.zip", record(taught="tea")).read_bytes())
    data[data.index(zipfile.stringCentralDir) + offset] = value
    (tmp_path / "l.zip").write_bytes(data)
    assert "not a sound library file" in enose("import", tmp_path / "l.zip", fails=True)


def test_a_library_sample_of_zero_length(tmp_path):
    result, packed = record(taught="tea")
    timeless = replace(result, setup=replace(result.setup, duration_s=0))
    for sample in (
        (timeless, packed),
        (result, b""),
        (result, Trace(np.zeros(1), np.ones((1, 4))).pack()),
    ):
        assert "l.zip" in enose("import", library_file(tmp_path / "l.zip", sample), fails=True)


def test_a_fleet_library_for_a_new_protocol_replaces_its_predecessor(home, tmp_path):
    for baseline_s in (20, 15):
        protocol = f"baseline_s = {baseline_s}\nreaction_s = 80\npurge_s = {20 - baseline_s}"
        (home / "enose.toml").write_text(
            f'[rig]\nsensors = ["S1", "S2", "S3", "S4"]\n[protocol]\n{protocol}'
        )
        result, packed = record(taught=f"tea {baseline_s}")
        sample = replace(result, setup=replace(result.setup, baseline_s=baseline_s)), packed
        enose("adopt", "--library", library_file(tmp_path / "l.zip", sample))
    assert list(enose("library", "--json")[0]["classes"]) == ["tea 15"]
