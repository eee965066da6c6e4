"""A card that damages the store, and a disk that fills."""

import itertools
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest
from msgspec.structs import replace
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from edge import hosting
from edge.config import Storage
from edge.errors import EnoseError
from edge.hosting import Hardware, working_lab
from edge.lab.home import Home
from edge.records import Reply, Result, RunDetails, command
from edge.store import Store
from edge.store.backup import back_up_damaged
from edge.store.running import Measurement
from edge.store.wreck import examine
from edge.traces import Trace
from tests import bench
from tests.support import configured, enose, eventually, record, serving

SETTINGS = """[rig]
backend = "nidaq"
sensors = ["S1", "S2", "S3", "S4"]
[protocol]
rate_hz = 1
reaction_s = 40
purge_s = 0
wash_max_s = 20
warm_up_max_s = 150
"""


@pytest.fixture
def small(lab, home):
    """A closed store with a little of everything. Gives its results' traces by id."""
    (home / "enose.toml").write_text(SETTINGS)
    lab.catalogue().for_teaching("herbs")
    bench.stock(lab, each=5, library="herbs")
    bench.run(lab, "tea", "sample", lot="A", expected="tea", library="herbs")
    lab.set_size("A", 2)
    lab.queue([RunDetails(sample="bag")])
    traces = {result.id: lab.store.records.trace_of(result) for result in lab.results()}
    lab.store.close()
    return traces


def zeroed(home, folder, page):
    copy = shutil.copytree(home, folder)
    with (copy / "enose.db").open("r+b") as file:
        file.seek(4096 * page)
        content = file.read(4096)
        file.seek(4096 * page)
        file.write(bytes(4096))
    return copy, content


def test_whichever_page_is_zeroed_it_starts_measures_and_says_what_was_lost(small, home, tmp_path):
    pages, most_lost = (home / "enose.db").stat().st_size // 4096, 0
    for page in range(pages):
        copy, content = zeroed(home, tmp_path / str(page), page)
        with Home(copy) as there, working_lab(there, Hardware(sim=True, speed=1e9, seed=0)) as lab:
            new = lab.measure(RunDetails(sample="new"))
            assert (new.verdict, new.unit, new.sequence) == ("unclassified", "bench", 12), page
            report = "".join(path.read_text() for path in copy.glob("corrupt-*/report.txt"))
            kept = {
                result.id: lab.store.records.trace(result.id, "bench") for result in lab.results()
            }
            lost = [id for id in small if kept.get(id) != small[id]]
            assert all(re.search(rf"\b{id}\b", report) for id in lost), page
            # One that is lost began on that page, or ran over onto it.
            assert all(id.encode() in content for id in lost) or len(lost) == 1, page
            assert lab.lot("A").size == 2 or "sample" in lost, page
            assert lab.library("herbs").settings.method, page
            assert len(lab.worklist()) == 1 or "worklist" in report, page
            most_lost = max(most_lost, len(lost))
        assert not examine(copy / "enose.db")
        shutil.rmtree(copy)
    print(f"\n{pages} pages, and at most {most_lost} of {len(small)} records lost")
    assert 0 < most_lost <= 4


def root_page(home, table):
    with closing(sqlite3.connect(home / "enose.db")) as db:
        return (
            db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table]).fetchone()[0]
            - 1
        )


@pytest.mark.parametrize("table", ["commands", "documents", "features", "outbox", "traces"])
def test_a_store_too_large_to_check_is_mended_when_the_damage_is_met(
    small, home, tmp_path, monkeypatch, table
):
    monkeypatch.setattr(hosting, "_CHECKED_BYTES", 0)
    copy, _ = zeroed(home, tmp_path / "copy", root_page(home, table))

    def measured():
        with suppress(EnoseError):
            return lab.measure(library="herbs")

    with Home(copy) as there, working_lab(there, Hardware(sim=True, speed=1e9, seed=0)) as lab:
        assert eventually(measured).library_size == 10
        assert {result.id for result in lab.results()} >= set(small)


def test_a_backup_of_a_damaged_store_holds_all_that_can_be_read(small, home, tmp_path, monkeypatch):
    copy, _ = zeroed(home, tmp_path / "copy", root_page(home, "documents"))
    monkeypatch.setenv("ENOSE_HOME", str(copy))
    assert "doctor --repair" in enose("results", fails=True)
    enose("backup", tmp_path / "backup.db")
    enose("restore", tmp_path / "backup.db")
    assert len(enose("results", "--hub", "--json")) == len(small)


def test_a_flipped_bit_in_a_trace_is_named_and_stops_nothing(small, home, monkeypatch, caplog):
    monkeypatch.setattr("edge.cli.doctor.on_termination", lambda stop: None)
    with closing(sqlite3.connect(home / "enose.db")) as db, db:
        flipped = bytes([*small["tea3"][:-9], small["tea3"][-9] ^ 1, *small["tea3"][-8:]])
        db.execute("UPDATE traces SET data = ? WHERE id = 'tea3'", [flipped])
        db.execute("DELETE FROM features")
    assert "the trace of tea3 is damaged" in enose("doctor", "--sim", fails=True)
    assert enose("library", "--library", "herbs", "--json")[0]["size"] == 9
    assert "goes without sample tea3" in caplog.text
    (home / "enose.toml").unlink()
    assert "lost traces: tea3" in enose("doctor", "--sim", "--repair")


def test_a_disk_that_fills_at_any_write_of_a_measurement_loses_no_finished_trace(
    store, monkeypatch
):
    monkeypatch.setattr("edge.unit.service._RETRY_S", 0.01)
    left, refused = [None], []

    @event.listens_for(store.db.engine, "before_cursor_execute")
    def fill_up(_connection, _cursor, statement, *_):
        if left[0] is not None and statement.startswith(("INSERT", "UPDATE", "DELETE")):
            left[0] -= 1
            if left[0] < 0:
                refused.append(statement)
                raise OperationalError(statement, (), sqlite3.OperationalError("disk is full"))

    def of(kind):
        return [item for item in news if isinstance(item, kind)]

    with serving(store, configured("nidaq", rate_hz=1)) as (service, _, news):
        for label in "ab":
            service.submit(command("teach", label=label))
            eventually(lambda label=label: label in [result.taught for result in of(Result)])

        def measure_with_room_for(writes):
            news.clear()
            refused.clear()
            left[0] = writes
            service.submit(command("measure", ticket=RunDetails(lot=f"L{writes}", expected="a")))
            (reply,) = eventually(lambda: of(Reply))
            if reply.ok:
                eventually(lambda: store.records.get(reply.result) or service._keeper.trouble)
            left[0] = None
            return reply.ok and eventually(lambda: store.records.get(reply.result))

        for writes in itertools.count():
            if result := measure_with_room_for(writes):
                assert result.verdict != "invalid"
                assert len(Trace.unpack(store.records.trace_of(result)).time_s) == 70
            if not refused:
                break
    print(f"\nthe disk filled at each of {writes} writes")
    assert writes > 15


def test_a_run_that_ended_just_before_a_power_cut_is_judged_at_the_next_start(lab, store):
    bench.stock(lab)
    draft, packed = record(seed=bench.TYPICAL, verdict="invalid")
    store.running.keep(Measurement(draft, packed, finished=True))
    with serving(store):
        assert store.records.get(draft.id).label == "tea"


def test_a_really_full_disk_gives_up_its_reserve_to_the_result(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20M", "none", disk]).returncode:
        pytest.skip("only root can make a small disk")
    settings = replace(configured("nidaq"), storage=Storage(1))
    try:
        with (
            closing(Store(disk / "enose.db")) as store,
            serving(store, settings, speed=300) as (_, rig, news),
        ):
            rig.press()
            eventually(lambda: any(getattr(item, "state", "") == "baseline" for item in news))
            with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
                while True:
                    filler.write(bytes(4096))
            (result,) = eventually(lambda: list(store.records))
            assert (result.verdict, bool(store.records.trace_of(result))) == ("unclassified", True)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_salvage_keeps_the_sensor_period_the_accounts_and_the_certificates(lab, tmp_path):
    lab.store.libraries.begin_period(3)
    lab.people.add("Ana", "analyst", "a password")
    lab.store.certificates.keep("N-1", "as issued")
    lab.store.close()
    back_up_damaged(lab.home.path / "enose.db", copy := tmp_path / "copy.db")
    with closing(Store(copy)) as store:
        assert store.libraries.period() == 3
        assert (store.accounts.all()[0].name, store.certificates.get("N-1")) == ("Ana", "as issued")
