"""What release 0.1.0 stored opens whole, and that release can still be rolled back to."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import msgspec
import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from edge.config import Mqtt
from edge.lab.lab import Lab
from edge.link.uplink import Uplink
from edge.store import schema
from tests import released
from tests.released import old_enose
from tests.servers import collecting
from tests.support import ENOSE, enose, eventually, record


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return released.unpack_data(tmp_path_factory.mktemp("old"))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return released.check_out(tmp_path_factory.mktemp("source"))


@pytest.fixture
def unit(old, home):
    for name in ("enose.db", "enose.toml"):
        shutil.copy(old / name, home)
    return home


def covers(new, old):
    if isinstance(old, dict):
        return all(covers(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(covers, new, old))
    return new == old


def assert_whole(lab, old):
    expected = [json.loads(line) for line in (old / "results.jsonl").read_text().splitlines()]
    assert covers(json.loads(msgspec.json.encode(lab.results())), expected)
    assert all(len(lab.trace(result).time_s) == 70 for result in lab.results())
    assert [(lot.lot, lot.outcome) for lot in lab.lots()] == [
        ("A-17", "pass"),
        ("B-2", "inconclusive"),
        ("C-3", "inconclusive"),
    ]
    assert lab.library().members.counts() == {"cocoa": (1, 1), "coffee": (10, 10), "tea": (11, 11)}


def test_a_unit_s_store_opens_whole_and_works(unit, old):
    with Lab(unit) as lab:
        assert_whole(lab, old)
        assert (lab.library().without, lab.worklist()[0].sample) == ((4,), "bag 2")
        assert (len(lab.store.outbox), lab.store.db.format) == (28, 1)
    done = subprocess.run([*ENOSE, "measure", "--json"], capture_output=True, check=True)
    result = json.loads(done.stdout)
    assert (result["label"], result["ticket"]["sample"], result["sequence"]) == ("tea", "bag 2", 29)


@pytest.mark.parametrize("backup", [None, "hub-backup.db", "unit-backup.db"])
def test_a_hub_s_store_and_backups_open_whole(old, hub_home, monkeypatch, backup):
    monkeypatch.setenv("ENOSE_HOME", str(hub_home.path))
    if backup:
        before = (old / backup).read_bytes()
        enose("restore", old / backup)
        assert (old / backup).read_bytes() == before
    elif url := hub_home.config.hub.database:
        with psycopg.connect(url) as connection:
            connection.execute((old / "hub.sql").read_text())
    else:
        shutil.copy(old / "hub.db", hub_home.path)
    lab = Lab(hub_home, hub=True)
    assert_whole(lab, old)
    with lab.store.db.snapshot() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_library_file_and_exported_traces_open_whole(old, home, lab):
    enose("import", old / "library.zip")
    assert lab.library().members.counts() == {"cocoa": (1, 1), "coffee": (10, 10), "tea": (11, 11)}
    (result,) = enose("import", "--manifest", old / "traces/manifest.csv", "--json")
    assert (result["ticket"]["lot"], result["setup"]["baseline_s"]) == ("A-17", 20)


def test_a_migration_that_is_killed_at_any_statement_loses_nothing(old, tmp_path):
    script = """
import itertools, os, shutil, sys
from pathlib import Path
from sqlalchemy import Engine, event
import edge.store.migrations
from edge.store import Store

old, folder = map(Path, sys.argv[1:])
for n in itertools.count(1):
    (folder / str(n)).mkdir()
    file = Path(shutil.copy(old / "enose.db", folder / str(n)))
    if not os.fork():
        writes = itertools.count(1)
        @event.listens_for(Engine, "after_cursor_execute")
        def die(_connection, _cursor, statement, *_):
            if not statement.lstrip().startswith(("SELECT", "PRAGMA")) and next(writes) == n:
                os.kill(os.getpid(), 9)
        Store(file)
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""
    (folder := tmp_path / "tries").mkdir()
    subprocess.run([sys.executable, "-c", script, old, folder], check=True)
    tries = list(folder.iterdir())
    assert len(tries) > 25
    for home in tries:
        with Lab(home) as lab:
            assert_whole(lab, old)
            assert lab.library().without == (4,)


def test_alembic_is_loaded_only_when_a_migration_is_due(unit):
    command = [sys.executable, "-X", "importtime", *ENOSE[1:], "results"]
    loaded = [b"alembic" in subprocess.run(command, capture_output=True).stderr for _ in range(2)]
    assert loaded == [True, False]


def test_a_candidate_s_self_test_leaves_the_live_store_alone(unit):
    enose("selftest")
    with closing(sqlite3.connect(unit / "enose.db")) as db:
        assert not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'libraries'").fetchall()


def test_a_rollback_and_a_second_upgrade_keep_every_record(unit, source):
    (new,) = map(json.loads, subprocess.check_output([*ENOSE, "measure", "--json"]).splitlines())
    for arguments in (
        ["label", new["id"], "coffee"],
        ["sensors", "--all"],
        ["measure", "--lot", "Z"],
    ):
        assert old_enose(source, unit, *arguments).returncode == 0
    assert len(old_enose(source, unit, "results").stdout.splitlines()) == 30
    with Lab(unit) as lab:
        assert (len(lab.results()), lab.library().without) == (30, ())
        assert lab.library().members.counts()["coffee"] == (11, 11)
        assert (lab.lot("A-17").outcome, len(lab.lot("Z").results)) == ("fail", 1)
        lab.void(new["id"], "the wrong bag")
    assert "written by a newer enose" in old_enose(source, unit, "results").stderr


def test_release_0_1_0_refuses_a_named_library_s_file(old, lab, source, tmp_path):
    enose("import", old / "library.zip", "--library", "herbs")
    enose("export", "library", file := tmp_path / "herbs.zip", "--library", "herbs")
    assert "not a sound library" in old_enose(source, tmp_path / "there", "import", file).stderr


def test_a_new_hub_takes_an_old_unit_s_records(unit, old, source, hub_home, mosquitto, spawn):
    with collecting(hub_home, mosquitto.url) as store:
        spawn(*ENOSE, "run", "--broker", mosquitto.url, "--port", 0, cwd=source)
        eventually(
            lambda: any(s.disk_free_mb and not s.backlog for s in store.fleet.statuses().values()),
            90,
        )
        assert_whole(hub := Lab(hub_home, hub=True), old)
        assert hub.library().without == (4,)
        hub.label(id := hub.results(lot="B-2")[0].id, "coffee")
        eventually(lambda: hub.result(id).taught)


def test_a_unit_warns_of_a_hub_that_is_too_old_to_know_a_void(
    lab, source, mosquitto, spawn, tmp_path
):
    lab.store.records.add([record(id="a")])
    spawn(*ENOSE, "hub", "--broker", mosquitto.url, "--port", 0, cwd=source, home=tmp_path / "hub")
    with Uplink("bench", Mqtt(mosquitto.url), lab.store, print):
        eventually(lambda: not len(lab.store.outbox))
    assert not lab.warnings()
    lab.void("a", "spoilt")
    assert "too old to know of voids" in lab.warnings()[0]
