import numpy as np
import pytest

from edge.conformal import studies
from edge.conformal.model import Samples
from edge.features import paper_features
from edge.records import Method
from hal import Air
from hal.sim.chamber import Chamber
from hal.sim.odours import GINSENGS, at_amount, headspace, recipe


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


@pytest.mark.parametrize(
    ("odour", "shares"),
    [
        ("tea", {"tea": 1}),
        ("grade A+", {"grade A+": 1}),
        ("30% tea", {"tea": 0.3}),
        ("tea + 12.5 % hay", {"tea": 0.875, "hay": 0.125}),
        (at_amount("tea", 0), {"tea": 0}),
        (at_amount("tea+hay", 20), {"tea": 0.8, "hay": 0.2}),
        (at_amount("30% tea", 20), {"tea": 0.3}),
    ],
)
def test_an_odour_is_the_sum_of_its_parts(odour, shares):
    def syringe(name):
        return headspace(name, 4, np.random.default_rng(0))

    assert recipe(odour) == pytest.approx(shares)
    assert syringe(odour) == pytest.approx(sum(syringe(name) * s for name, s in shares.items()))
