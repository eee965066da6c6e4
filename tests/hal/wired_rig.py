"""A test's side of the rig in wired/, whose outputs outlive the process that set them."""

import os
from pathlib import Path

from tests.support import ROOT

PI = "[gpio]\ninlet_pump = 12\noutlet_pump = 13\nvalve = 16\nchip = 0\n"
PC = '[rig]\nbackend = "nidaq"\n[nidaq]\ndevice = "Bench2"\n'
# Holds the rig with its pumps on, and starts much sooner than a service.
OWNER = """
import signal, time
from edge.lab.home import Home
from edge.lab.rig import open_rig
from hal import Air
signal.signal(signal.SIGTERM, signal.SIG_IGN)
with Home().claim_hardware(), open_rig(Home().config) as wired:
    wired.rig.flow.set(Air.SAMPLE)
    time.sleep(120)
"""


class WiredRig:
    def __init__(self, backend, home, monkeypatch):
        self.folder = home.with_name(backend)
        self.folder.mkdir()
        self.settings, self.outputs = (PC, (0, 1, 2)) if backend == "nidaq" else (PI, (12, 13, 16))
        (home / "enose.toml").write_text(self.settings)
        monkeypatch.setenv("WIRED_RIG", str(self.folder))
        monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).with_name('wired')}{os.pathsep}{ROOT}")

    def levels(self):
        files = [self.folder / f"level-{output}" for output in self.outputs]
        return "".join(file.read_text() for file in files if file.exists())

    def leave_on(self):
        for output in self.outputs:
            (self.folder / f"level-{output}").write_text("1")
