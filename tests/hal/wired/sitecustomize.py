"""A rig whose outputs outlive the process that set them, as real ones do.

With this folder on PYTHONPATH, every Python process finds the same rig beneath the real drivers.
Each output's level is a file in the folder that WIRED_RIG names.
"""

import os
import sys
from importlib import import_module
from pathlib import Path

import_module("tests.unplugged.sitecustomize")
RIG = Path(os.environ["WIRED_RIG"])


class Lines(list):
    def __setitem__(self, line, level):
        (RIG / f"level-{line}").write_text(str(int(level)))


def wire_up_a_daq():
    import nidaqmx.utils

    from hal.clock import SystemClock
    from hal.sim.daqmx import EmulatedDaq

    daq = EmulatedDaq(lambda time_s: [0.3] * 16, SystemClock(), "Bench2")
    daq.lines = Lines()
    nidaqmx.utils._select_interpreter = lambda *_, **__: daq


def wire_up_a_pi():
    import gpiozero.pins.local

    from hal.clock import SystemClock
    from hal.sim.ads1115 import EmulatedAds1115, EmulatedBus

    gpiozero.pins.local.get_pi_revision = lambda: 0xD04170
    chips = {0x48 + n: EmulatedAds1115(lambda pin, time_s: 0.3) for n in range(4)}
    sys.modules["hal.i2c"] = bus = type(sys)("hal.i2c")
    bus.LinuxBus = lambda number: EmulatedBus(chips, SystemClock())


{"nidaq": wire_up_a_daq, "ads1115": wire_up_a_pi}[RIG.name]()
