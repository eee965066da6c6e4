"""These run only on Windows. `make windows` runs them under Wine."""

import json
import subprocess
import sys

import pytest

from tests.hal.wired_rig import OWNER, WiredRig
from tests.support import ENOSE, QUICK_TOML, SIM, Processes, eventually

# Closing a console ends every process that is attached to it, and runs no Python handler.
CLOSE_THE_CONSOLE = """
import ctypes, os, psutil
attached = (ctypes.c_ulong * 64)()
count = ctypes.windll.kernel32.GetConsoleProcessList(attached, 64)
assert os.getpid() in attached[:count]
for pid in sorted(attached[:count], key=lambda pid: pid == os.getpid()):
    psutil.Process(pid).kill()
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    assert sys.platform == "win32"
    (path := tmp_path / "home").mkdir()
    monkeypatch.setenv("ENOSE_HOME", str(path))
    return path


def output(*arguments):
    command = [*ENOSE, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", input="", timeout=240)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_demo_runs():
    verdicts = {result["verdict"] for result in output("demo", "--json")}
    assert {"identified", "unknown", "invalid"} <= verdicts


def test_a_sample_is_measured_through_the_emulated_usb_6211(home):
    (home / "enose.toml").write_text(f'{QUICK_TOML}[rig]\nbackend = "nidaq"')
    (result,) = output("measure", *SIM, "--json")
    assert result["verdict"] == "unclassified"
    assert result["trace_sha256"]


@pytest.mark.parametrize("end", ["killed", "console closed"])
def test_the_lines_go_low_after_their_owner(home, monkeypatch, end):
    rig, code = WiredRig("nidaq", home, monkeypatch), OWNER
    if end == "console closed":
        code = OWNER.replace("time.sleep(120)", f"input(); exec({CLOSE_THE_CONSOLE!r})")
    with Processes() as processes:
        options = {"stdin": subprocess.PIPE, "creationflags": subprocess.CREATE_NO_WINDOW}
        owner = processes.spawn(sys.executable, "-c", code, **options)
        eventually(lambda: rig.levels() == "111", 60)
        if end == "killed":
            owner.kill()
        owner.communicate("\n", timeout=60)
        assert owner.returncode == (1 if end == "killed" else 15)
        eventually(lambda: rig.levels() == "000", 60)
