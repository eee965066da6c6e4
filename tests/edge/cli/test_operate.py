"""Commands that run the instrument, as real processes."""

import json
import signal
import subprocess
import sys
import time

import pytest

from edge.library.assessor import Assessor
from tests.support import ENOSE, QUICK_TOML, SIM, enose, eventually


def output(*arguments, status=0):
    done = subprocess.run(
        [*ENOSE, *map(str, arguments)], capture_output=True, text=True, timeout=120, input=""
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if status else [json.loads(line) for line in done.stdout.splitlines()]


def state(store):
    return next((status.state for status in store.fleet.statuses().values()), None)


def test_the_demo_teaches_measures_and_finds_an_unknown_odour(home):
    results = output("demo", "--json")
    assert {"identified", "unknown", "invalid"} <= {result["verdict"] for result in results}
    low, high = results[-1]["amount_interval"]  # of a blend with 15 %
    assert 0 < low < results[-1]["amount"] < high < 40
    assert results[-1]["amount"] == pytest.approx(15, abs=8)
    assert not list(home.iterdir())


def test_the_service_takes_presses_and_commands_until_signalled(home, store, spawn):
    (home / "enose.toml").write_text(QUICK_TOML)
    service = spawn(*ENOSE, "run", *SIM, "--presses", 2, "--unit", "lab-1")
    eventually(lambda: len(list(store.records)) == 2)
    (taught,) = output("teach", "american-usa", "--sim", "--json")
    assert (taught["unit"], taught["taught"]) == ("lab-1", "american-usa")
    assert "already running" in output("run", "--sim", status=1)
    assert all(finding["ok"] for finding in output("doctor", "--json"))
    service.terminate()
    assert service.wait(10) == 0
    assert state(store) == "offline"


@pytest.mark.parametrize("backend", ["ads1115", "nidaq"])
def test_commands_work_with_no_service(home, backend):
    (home / "enose.toml").write_text(f'{QUICK_TOML}[rig]\nbackend = "{backend}"')
    assert len(output("teach", "tea", "--repeats", 2, *SIM, "--json")) == 2
    assert output("measure", *SIM, "--json")[0]["library_size"] == 2


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_is_recorded_as_such(home, store, spawn, death):
    (home / "enose.toml").write_text("[protocol]\nreaction_s = 9000\nrate_hz = 1")
    service = spawn(*ENOSE, "run", "--sim", "--speed", 500, "--presses", 1)
    eventually(lambda: state(store) == "reaction")
    service.send_signal(death)
    service.wait(10)
    spawn(*ENOSE, "run", "--sim")
    (result,) = eventually(lambda: list(store.records))
    assert (result.verdict, result.reason[:11]) == ("invalid", "interrupted")


def test_a_ruined_database_is_set_aside(home):
    (home / "enose.toml").write_text(QUICK_TOML)
    (home / "enose.db").write_bytes(b"noise" * 999)
    assert "not a database" in enose("results", fails=True)
    assert output("measure", *SIM, "--json")[0]["sequence"] == 1
    assert next(home.glob("corrupt-*/enose.db")).read_bytes() == b"noise" * 999


def test_absent_hardware_gets_a_plain_error():
    assert "--sim" in output("measure", status=1)
    assert "to fix: hardware" in output("doctor", status=1)


@pytest.mark.parametrize("command", ["--help", "results"])
def test_quick_commands_load_no_numerics(command):
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *ENOSE[1:], command], capture_output=True
    )
    assert imports.returncode == 0
    assert b"click" in imports.stderr
    assert b"numpy" not in imports.stderr


def test_no_command_expires_merely_because_the_machine_is_slow(monkeypatch):
    wall, lost_s, prepare = time.time, [0], Assessor.prepare

    def slowly(*arguments, **options):
        time.sleep(0.2)  # long enough for an impatient caller to send its command
        lost_s[0] += 60
        return prepare(*arguments, **options)

    monkeypatch.setattr(time, "time", lambda: wall() + lost_s[0])
    monkeypatch.setattr(Assessor, "prepare", slowly)
    enose("selftest")
    assert lost_s[0] >= 300
