import numpy as np

from edge.conformal import studies
from edge.conformal.model import Samples
from edge.features import paper_features
from edge.records import Method
from hal import Air
from hal.sim.chamber import Chamber
from hal.sim.odours import GINSENGS


def test_simulated_ginsengs_overlap_as_real_ones_do():
    air, now, rows = Air.CLEAN, 0, []
    chamber = Chamber(16, lambda: air, 5.0, np.random.default_rng(0))

    def record(seconds):
        return [chamber.volts(now + second) for second in seconds]

    for name in GINSENGS * 20:
        air, now = Air.CLEAN, now + 700
        record(range(-360, 0, 20))
        air = Air.STILL
        volts = record(range(0, 20, 2))
        chamber.inject(chamber.sample(name), now + 20, 1)
        volts += record(range(20, 220, 2))
        rows.append(paper_features(5 / np.array(volts) - 1, rate_hz=0.5).ravel())
    ids = [str(n) for n in range(len(rows))]
    trials = list(
        studies.leave_one_out(Samples(np.array(rows), GINSENGS * 20, ids, ids), Method("paper"))
    )
    assert 0.7 < studies.summarise(trials, 0.1)["accuracy"] < 0.92
