"""What several test modules share."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from msgspec.structs import replace

from edge import config
from edge.cli import main
from edge.conformal.model import Samples
from edge.lab.home import Home
from edge.lab.lab import Lab
from edge.lab.rig import open_rig
from edge.records import Result, Setup, Verdict, new_id
from edge.traces import Trace
from edge.unit.cycle import Cycle
from edge.unit.run import Run
from edge.unit.service import Service

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("ENOSE_DATA", ROOT.parent / "shared" / "data"))
ENOSE = [sys.executable, "-m", "edge"]
WINE = ["--rate", "3.7", "--baseline", "8", "--channels", "3-8", "--signal", "ohms"]
QUICK = {"rate_hz": 2, "reaction_s": 40, "purge_s": 10}
QUICK_TOML = "[protocol]\n" + "".join(f"{key} = {value}\n" for key, value in QUICK.items())
SIM = ["--sim", "--speed", "1e6"]


def enose(*arguments, fails=False):
    """Run a command in this process. Returns its JSON lines, its text, or its error."""
    done = CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
    assert (done.exit_code != 0) == fails, done.output
    if fails:
        return done.output
    if "--json" in arguments:
        return [json.loads(line) for line in done.stdout.splitlines()]
    return done.stdout


def eventually(condition, seconds=30):
    """Wait for another thread or process, and return the first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


class Processes:
    def __init__(self):
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.communicate()

    def spawn(self, *command, home=None, **options):
        env = os.environ | ({"ENOSE_HOME": str(home)} if home else {})
        options = {"stdin": subprocess.DEVNULL, "env": env, "text": True} | options
        self._started.append(subprocess.Popen([str(part) for part in command], **options))
        return self._started[-1]


def configured(backend="ads1115", **protocol):
    return config.parse({"rig": {"backend": backend}, "protocol": QUICK | protocol})


def measure(settings, wired, on_phase=lambda phase: None):
    """One warmed-up measurement, on this thread."""
    cycle, run = Cycle(wired.rig, settings, on_phase), Run()
    wired.rig.clock.sleep(1000)
    cycle.measure(run)
    return run.trace()


def lab_of(store, settings=None, name="bench"):
    home = Home(Path(store.db.name).parent)
    home.store, home.config = store, replace(settings or home.config, unit=name)
    home.take_configured_name()
    return Lab(home, hub=False)


@contextmanager
def serving(store, settings=None, **options):
    """A simulated unit's service on its own thread, with its bench and all that it announces."""
    settings, news = settings or configured(), []
    with open_rig(settings, sim=True, seed=0, **options) as wired:
        service = Service(lab_of(store, settings), wired.rig, simulated=True)
        service.listeners.append(news.append)
        thread = threading.Thread(target=service.run)
        thread.start()
        try:
            eventually(lambda: any(getattr(item, "state", "") == "ready" for item in news))
            yield service, wired.bench, news
        finally:
            service.stop()
            thread.join()


def blobs(classes=3, each=10, width=4, spread=0.3, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.arange(classes * each) % classes
    features = rng.normal(size=(classes, width))[codes] + rng.normal(0, spread, (len(codes), width))
    ids = [f"s{row}" for row in range(len(codes))]
    return Samples(
        features, [f"c{code}" for code in codes], ids, ids, [f"f{n}" for n in range(width)]
    )


def synthetic(heights=(0.5, 0.3, 0.8, 0.4), seed=0, rate_hz=5, seconds=100):
    """A clean exponential rise in volts after a 20 s baseline."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(seconds * rate_hz) / rate_hz
    rise = 1 - np.exp(-np.maximum(time_s - 21, 0) / 30)
    scale = np.array(heights) * rng.normal(1, 0.03, len(heights))
    volts = np.round(
        0.5 + np.outer(rise, scale) + rng.normal(0, 0.001, (len(rise), len(heights))), 4
    )
    sensors = tuple(f"S{n + 1}" for n in range(len(heights)))
    timing = {"rate_hz": rate_hz, "baseline_s": 20, "duration_s": seconds, "injection": "syringe"}
    return Trace(time_s, volts), Setup(origin="measured", sensors=sensors, signal="volts", **timing)


def delayed(trace, late_s):
    """The same recording with a later injection, so that its end is lost."""
    rows = round(late_s / trace.time_s[1])
    values = np.r_[trace.values[np.arange(rows) % 10], trace.values]
    return Trace(trace.time_s, values[: len(trace.time_s)])


def write_recording(path, *arguments, **options):
    trace, setup = synthetic(*arguments, **options)
    table = np.column_stack([trace.time_s, trace.values])
    np.savetxt(path, table, "%.4f", ",", header=",".join(["time_s", *setup.sensors]), comments="")
    return path


def record(unit="bench", seed=0, **fields):
    """A result and its packed trace, ready for `Records.add`."""
    trace, setup = synthetic(seed=seed)
    fields = {
        "verdict": Verdict.UNCLASSIFIED,
        "id": new_id(),
        "setup": setup,
        "time": "2020-01-01T12:00:00+00:00",
    } | fields
    return Result(unit=unit, **fields), trace.pack()
