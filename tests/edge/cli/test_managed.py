"""The product's side of its contract with the launcher and the updater."""

import json
import signal
import socket
import time
from hashlib import sha256

import pytest
from msgspec.structs import replace

from edge.files.archive import Contents, write_library
from edge.records import LibrarySettings, command
from tests.support import ENOSE, QUICK_TOML, enose, eventually, record, serving


@pytest.fixture
def systemd(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name := f"\0enose-test-{tmp_path.name}-{time.time_ns()}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{name[1:]}")
        listener.settimeout(20)
        yield listener


def test_the_watchdog_starves_when_the_hardware_thread_hangs(store, systemd):
    with serving(store) as (_, bench, _):
        assert b"WATCHDOG=1\nSTATUS=ready\nX_WORKING=sensors" in systemd.recv(999)
        hung = [True]
        bench.broken[0] = lambda volts: eventually(lambda: not hung) and volts
        systemd.settimeout(2)
        with pytest.raises(TimeoutError):
            for _ in range(6):
                systemd.recv(999)
        hung.clear()
        assert systemd.recv(999)


def test_asked_to_leave_it_finishes_its_measurement_and_returns_warm(
    home, store, spawn, tmp_path, monkeypatch
):
    def status():
        return next(iter(store.fleet.statuses().values()), None)

    (home / "enose.toml").write_text(QUICK_TOML)
    (tmp_path / "state.json").write_text(json.dumps({"outcome": "updated to release 7"}))
    monkeypatch.setenv("ENOSE_UPDATE_STATE", str(tmp_path / "state.json"))
    service = spawn(*ENOSE, "run", "--sim", "--speed", 100, "--presses", 1, "--unit", "u")
    eventually(lambda: status() and status().state == "reaction")
    service.send_signal(signal.SIGUSR1)
    assert service.wait(30) == 0
    assert [result.verdict for result in store.records] == ["unclassified"]

    spawn(*ENOSE, "run", "--sim")  # in real time, a warm-up would take minutes
    eventually(lambda: (status().state, status().update) == ("ready", "updated to release 7"))
    store.commands.issue("u", command("update"))
    eventually((home / "update-now").exists)


def test_selftest_and_check(home):
    enose("selftest")
    assert enose("check", home / "absent.toml") == "17 27 22 24 25\n"
    (home / "enose.toml").write_text("[rig]\nbackend = 1")
    assert "rig.backend" in enose("selftest", fails=True)


def test_a_fleet_library_replaces_its_earlier_self_and_keeps_the_unit_s_own(home, store, tmp_path):
    def send(*samples):
        write_library(
            tmp_path / "l.zip",
            Contents(len(samples), LibrarySettings(name="default")),
            [(replace(r, trace_sha256=sha256(t).hexdigest()), t) for r, t in samples],
        )
        return "adopt", "--library", tmp_path / "l.zip"

    assert "number of sensors" in enose(*send(record(taught="tea")), fails=True)
    (home / "enose.toml").write_text(
        '[rig]\nsensors = ["S1", "S2", "S3", "S4"]\n[protocol]\nreaction_s = 80\npurge_s = 0'
    )
    store.records.add([record(taught="mine")])
    enose(*send(record(id="a", taught="tea", seed=1), record(id="b", taught="tea", seed=2)))
    (tmp_path / "m.toml").write_text("[method]\nsignificance = 0.2")
    enose(*send(record(id="b", taught="mate", seed=2)), "--method", tmp_path / "m.toml")
    (library,) = enose("library", "--json")
    assert (list(library["classes"]), library["significance"]) == (["mate", "mine"], 0.2)
    (tmp_path / "l.zip").write_bytes(b"\x80\x04pickle")
    assert "not a sound library" in enose("adopt", "--library", tmp_path / "l.zip", fails=True)
