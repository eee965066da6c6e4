"""The real drivers on the emulated bus, in real time."""

import time

import numpy as np
from adafruit_ads1x15 import ADS1115, AnalogIn

from edge import config
from edge.lab.rig import open_rig
from edge.records import Result
from edge.traces import Trace
from hal.clock import SystemClock
from tests.benchmarks.timing import best, report
from tests.support import eventually, serving


def test_one_scan():
    with open_rig(config.Config(), sim=True, clock=SystemClock()) as wired:
        wired.rig.sampler.start()
        bus = wired.bench.buses[0]
        stock = [AnalogIn(ADS1115(bus, address=0x48 + n // 4), n % 4) for n in range(16)]
        theirs = best(lambda: [pin.voltage for pin in stock])
        assert not wired.rig.sampler.scan(0).fault
        report("16-channel scan", best(lambda: wired.rig.sampler.scan(0)), "AnalogIn", theirs)


def test_a_real_time_recording(store):
    waits = dict.fromkeys(("warm_up_min_s", "warm_up_max_s", "wash_min_s", "wash_max_s"), 0)
    with serving(store, config.parse({"protocol": waits}), clock=SystemClock()) as (_, bench, news):
        began, cpu = time.monotonic(), time.process_time()
        bench.press()
        time.sleep(339)
        (result,) = eventually(lambda: [item for item in news if isinstance(item, Result)])
        share = (time.process_time() - cpu) / (time.monotonic() - began)
    time_s = Trace.unpack(store.records.trace(result.id, "bench")).time_s
    late_ms = 1000 * np.abs(time_s - np.round(time_s, 1))
    print(f"\n{len(time_s)} of 3400 frames, {np.mean(late_ms <= 5):.2%} within 5 ms", end="")
    print(f" (worst {late_ms.max():.1f} ms), {share:.1%} of a core with the emulator", end="")
