"""However a real process ends or stops, the pumps go off."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from edge.lab.outputs import real_outputs
from hal.outputs import Outputs
from tests.hal.wired_rig import OWNER, PC, PI, WiredRig
from tests.servers import program
from tests.support import ENOSE, eventually


@pytest.fixture(params=["ads1115", "nidaq"])
def rig(request, home, monkeypatch):
    return WiredRig(request.param, home, monkeypatch)


@pytest.fixture
def pi(home, monkeypatch):
    return WiredRig("ads1115", home, monkeypatch)


def pumps_off(*prefix, **options):
    done = subprocess.run([*prefix, *ENOSE, "pumps-off"], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr
    return done


def test_a_killed_owner_and_its_whole_terminal_leave_no_pump_on(rig, spawn):
    owner = spawn(sys.executable, "-c", OWNER, start_new_session=True)
    eventually(lambda: rig.levels() == "111")
    (guard,) = psutil.Process(owner.pid).children()
    guard.terminate()
    os.killpg(owner.pid, signal.SIGKILL)
    eventually(lambda: rig.levels() == "000")


def test_a_stopped_owner_that_will_not_end_loses_the_pins(pi, spawn):
    owner = spawn(sys.executable, "-c", OWNER)
    eventually(lambda: pi.levels() == "111")
    owner.send_signal(signal.SIGSTOP)
    eventually(lambda: pi.levels() == "000")
    assert owner.wait(30) == -signal.SIGKILL


@pytest.mark.parametrize("stop", [signal.SIGTSTP, signal.SIGSTOP], ids=["ctrl-z", "stop"])
def test_stopping_a_measurement_ends_it_and_frees_the_rig(pi, spawn, stop):
    measure = spawn(*ENOSE, "measure", process_group=0)
    eventually(lambda: pi.levels() == "110", 120)
    (guard,) = psutil.Process(measure.pid).children()
    measure.send_signal(stop)
    eventually(lambda: pi.levels() == "000")
    assert pumps_off().returncode == 0
    assert measure.wait(30) == 130
    assert not guard.is_running()


def test_a_waiting_guard_holds_no_vendor_library():
    code = "import sys, hal.guard; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "psutil" in loaded
    assert not loaded & {"numpy", "nidaqmx", "gpiozero", "edge"}


def test_a_typo_does_not_keep_the_configured_pumps_on(rig, home):
    (home / "enose.toml").write_text(f"[protocol\nrate_hz = = 3\n{rig.settings}")
    rig.leave_on()
    done = pumps_off()
    assert (done.returncode, rig.levels()) == (0, "000")
    assert "enose.toml" in done.stderr


def test_pumps_off_needs_neither_its_home_nor_the_working_directory(pi, home, tmp_path):
    as_a_user = []
    if os.geteuid() == 0:
        as_a_user = [program("setpriv"), "--bounding-set=-dac_override,-dac_read_search"]
    (closed := tmp_path / "closed").mkdir()
    pi.leave_on()
    home.chmod(0o500)
    done = pumps_off(*as_a_user, "sh", "-c", 'chmod 0 . && exec "$@"', "sh", cwd=closed)
    for folder in (home, closed):
        folder.chmod(0o700)
    assert (done.returncode, pi.levels()) == (0, "000")
    assert [path.name for path in home.iterdir()] == ["enose.toml"]


def test_a_pin_that_is_taken_does_not_keep_the_others_on(pi, spawn):
    pi.leave_on()
    code = "import lgpio, time; lgpio.gpio_claim_input(0, 12); print(flush=True); time.sleep(120)"
    spawn(sys.executable, "-c", code, cwd=pi.folder, stdout=subprocess.PIPE).stdout.readline()
    assert "GPIO 12" in pumps_off().stderr
    assert pi.levels() == "100"


WIRED_PI = Outputs("ads1115", (12, 13, 16), 0, "Dev1")
WIRED_PC = Outputs("nidaq", (17, 27, 22), None, "Bench2")


@pytest.mark.parametrize(
    ("content", "outputs"),
    [
        (f"{PI}[protocol]\nrate = 1", WIRED_PI),
        (PI.replace("[gpio]", "[gpoi]"), WIRED_PI),
        (PI.replace("inlet_pump", "# valve = 9\ninlet_pumb"), WIRED_PI),
        (PI.replace("12", "'12'"), WIRED_PI),
        (PI.replace("12", ""), WIRED_PI._replace(pins=(17, 13, 16))),
        (PI.replace("12", "120"), WIRED_PI._replace(pins=(17, 13, 16))),
        ("[gpio]\ninlet_pump = 12\noops", Outputs("ads1115", (12, 27, 22), None, "Dev1")),
        (PC.replace('"', ""), WIRED_PC),
        (PC.replace('"nidaq"', '"ni"'), WIRED_PC),
        (PC.encode("utf-16"), WIRED_PC),
        ("[sim]\nenabled = true", None),
        ("[sim]\nenabled = true\noops", None),
        (f"{PI}[sim]\n[page]\nenabled = true\noops", WIRED_PI),
    ],
)
def test_what_can_be_read_of_a_broken_file_is_used(tmp_path, content, outputs):
    file = tmp_path / "enose.toml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert real_outputs(file) == outputs
