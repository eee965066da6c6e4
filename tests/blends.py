"""Simulated recordings straight from the chamber, which is far quicker than a whole rig."""

import numpy as np

from edge.conformal.model import Samples
from edge.features import extract
from edge.records import Method, Setup
from edge.traces import Trace
from hal import Air
from hal.sim.chamber import Chamber
from hal.sim.odours import at_amount

BLEND = "american-usa + chinese-white-jian"
_WARM_S, _BASELINE_S = 1000.0, 20.0


def features(odour, rng, seconds=80):
    chamber, time_s = Chamber(16, lambda: Air.STILL, 5.0, rng), np.arange(0, seconds, 1.0)
    chamber.inject(chamber.sample(odour), _WARM_S + _BASELINE_S + rng.uniform(1, 3), 1.0)
    trace = Trace(time_s, np.array([chamber.volts(_WARM_S + t) for t in time_s]))
    timing = {"rate_hz": 1, "baseline_s": _BASELINE_S, "duration_s": seconds}
    setup = Setup(origin="simulated", sensors=tuple("abcdefghijklmnop"), signal="volts", **timing)
    return extract(trace, setup, Method(), setup.span_s)


def series(amounts, rng, odour=BLEND):
    """A specimen at each amount, in per cent."""
    rows = np.array([features(at_amount(odour, amount), rng) for amount in amounts])
    ids = [f"s{n}" for n in range(len(rows))]
    return Samples(rows, [odour] * len(rows), ids, ids, amounts=list(map(float, amounts)))
