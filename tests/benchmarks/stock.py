"""Libraries and recordings of any size, made quickly from the simulator's odours."""

import numpy as np

from edge.records import Result, RunDetails, Verdict, new_id
from edge.traces import Trace
from hal.sim.odours import GINSENGS, headspace


def trace(odour, setup, rng, drum=None, rate_hz=None):
    rate_hz = rate_hz or setup.rate_hz
    time_s = np.arange(round(setup.duration_s * rate_hz)) / rate_hz
    since = np.maximum(time_s - setup.baseline_s - 2 * rng.lognormal(0, 0.5), 0)[:, None]
    volatile, heavy = headspace(odour, sensors := len(setup.sensors), rng, drum)
    gas = (volatile * np.exp(-since / 25) + heavy) * -np.expm1(-since / np.linspace(2, 30, sensors))
    volts = 5 / (1 + np.linspace(5, 70, sensors) / np.sqrt(1 + gas))
    return Trace(time_s, np.round((volts + rng.normal(0, 2e-4, gas.shape)) * 16_000) / 16_000)


def fill(store, setup, count, seed=0):
    """A library of nine ginsengs, and a lot of five runs."""
    rng, said = np.random.default_rng(seed), {"unit": "bench", "verdict": Verdict.UNCLASSIFIED}
    labels = [GINSENGS[n % 9] for n in range(count)]
    ticket = RunDetails(lot="A-17", expected=GINSENGS[0])
    fields = [{"taught": label} for label in labels] + [{"ticket": ticket}] * 5
    store.db.put("unit", "bench")
    store.db.put("simulated sensors", "")  # the design's, which these traces are from
    return store.records.add(
        (Result(id=new_id(), setup=setup, **said, **more), trace(odour, setup, rng).pack())
        for odour, more in zip(labels + [GINSENGS[0]] * 5, fields, strict=True)
    )
