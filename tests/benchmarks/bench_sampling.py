"""The real drivers on the emulated bus, in real time."""

import os
import sys
import threading
import time
import urllib.request
from collections import Counter

import numpy as np
from adafruit_ads1x15 import ADS1115, AnalogIn

from edge import config
from edge.config import Mqtt
from edge.hosting import SWITCH_INTERVAL_S
from edge.lab.rig import open_rig
from edge.link.live import LiveRuns
from edge.link.uplink import Uplink
from edge.records import Result
from edge.traces import Trace
from edge.web import serve
from hal.clock import SystemClock
from tests.benchmarks import stock
from tests.benchmarks.timing import best, report
from tests.support import ENOSE, eventually, lab_of, record, serving

WAITS = ("warm_up_min_s", "warm_up_max_s", "wash_min_s", "wash_max_s")
AT_ONCE = config.parse({"protocol": dict.fromkeys(WAITS, 0), "page": {"port": 0}})


def test_one_scan():
    with open_rig(config.Config(), sim=True, clock=SystemClock()) as wired:
        wired.rig.sampler.start()
        bus = wired.bench.buses[0]
        stock = [AnalogIn(ADS1115(bus, address=0x48 + n // 4), n % 4) for n in range(16)]
        theirs = best(lambda: [pin.voltage for pin in stock])
        assert not wired.rig.sampler.scan(0).fault
        report("16-channel scan", best(lambda: wired.rig.sampler.scan(0)), "AnalogIn", theirs)


def report_timing(store, result, what):
    time_s = Trace.unpack(store.records.trace(result.id, "bench")).time_s
    late_ms = 1000 * np.abs(time_s - np.round(time_s, 1))
    print(
        f"\n{what}: {len(time_s)} of 3400 frames, {np.mean(late_ms <= 5):.2%} within 5 ms", end=""
    )
    print(f" (worst {late_ms.max():.1f} ms)", end="")


def record_in_real_time(bench, news):
    bench.press()
    time.sleep(339)
    return eventually(lambda: [item for item in news if isinstance(item, Result)])[0]


def test_a_real_time_recording(store):
    with serving(store, AT_ONCE, clock=SystemClock()) as (_, bench, news):
        began, cpu = time.monotonic(), time.process_time()
        result = record_in_real_time(bench, news)
        share = (time.process_time() - cpu) / (time.monotonic() - began)
    report_timing(store, result, f"idle, at {share:.1%} of a core with the emulator")


def test_on_half_a_core_while_the_page_validates_and_a_backlog_drains(
    store, mosquitto, spawn, tmp_path
):
    """A busy process shares the unit's one core. The broker and the hub have the other."""
    stock.fill(store, AT_ONCE.setup(simulated=True), 315)
    packed = store.records.trace_of(next(iter(store.records)))
    store.records.add((record()[0], packed) for _ in range(20_000))
    spawn(*ENOSE, "hub", "--broker", mosquitto.url, "--port", 0, home=tmp_path / "hub")
    cores, done, tally = os.sched_getaffinity(0), threading.Event(), Counter()
    interval = sys.getswitchinterval()
    os.sched_setaffinity(0, {max(cores)})
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    spawn(sys.executable, "-c", "while True: pass")

    def keep_busy(lab, url):
        while not done.wait(0.5):
            page = urllib.request.urlopen(f"{url}units/bench/library").read()
            if b"Evaluating" not in page:
                tally["validations"] += 1
                lab.forget(lab.library().members.rows()[0].id)
            tally["seconds with a backlog"] += bool(len(store.outbox)) / 2

    try:
        with (
            serving(store, AT_ONCE, clock=SystemClock()) as (service, bench, news),
            Uplink("bench", Mqtt(mosquitto.url), store, service.submit) as uplink,
        ):
            service.listeners.append(uplink.announce)
            lab = lab_of(store, AT_ONCE)
            user = threading.Thread(target=keep_busy, args=(lab, serve(lab, LiveRuns())))
            user.start()
            result = record_in_real_time(bench, news)
            done.set()
            user.join()
    finally:
        os.sched_setaffinity(0, cores)
        sys.setswitchinterval(interval)
    report_timing(store, result, f"busy, {dict(tally)}")
