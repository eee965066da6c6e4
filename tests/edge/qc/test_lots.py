import numpy as np
import pytest

from edge.qc import controls, lots
from edge.records import Result, Ticket, Verdict
from tests.support import synthetic


def run(tea, coffee, claim="tea", **fields):
    p = {"tea": tea, "coffee": coffee}
    said = {"verdict": Verdict.IDENTIFIED, "label": max(p, key=p.get), "novelty_p": 0.5} | fields
    return Result(id="x", unit="u", p_values=p, ticket=Ticket(expected=claim), **said)


@pytest.mark.parametrize(
    ("runs", "outcome", "reason"),
    [
        ([run(0.6, 0.02)], "pass", "fits tea"),
        ([run(0.6, 0.08)] * 3, "inconclusive", "tea or coffee"),  # repeats add no certainty
        ([run(0.02, 0.6)], "fail", "most like coffee"),
        ([run(0.6, 0.02), run(0.02, 0.6)], "inconclusive", "tea or coffee"),
        ([run(0.6, 0.02, novelty_p=0.01, verdict=Verdict.UNKNOWN)], "fail", "like nothing"),
        ([run(0.6, 0.02, drift=True)], "inconclusive", "drifted"),
        ([run(0.6, 0.02, "mate")], "inconclusive", "has no mate"),
        ([run(0.6, 0.02), run(0.6, 0.02, "coffee")], "inconclusive", "coffee and tea"),
        ([run(0.6, 0.02, verdict=Verdict.INVALID)], "inconclusive", "no measurement"),
    ],
)
def test_a_lot_s_outcome(runs, outcome, reason):
    found = lots.conformity(runs, 0.05)
    assert found.outcome == outcome
    assert reason in found.reason


@pytest.mark.parametrize("shared", [0, 0.7, 1])
def test_the_stated_rates_hold_however_repeats_depend_on_each_other(shared):
    """The worst case: the lot is coffee, and nothing ever speaks against tea."""
    rng = np.random.default_rng(0)
    p = np.where(rng.random((2000, 4)) < shared, rng.random((2000, 1)), rng.random((2000, 4)))
    passed = [lots.conformity([run(1.0, x) for x in row], 0.05) for row in p.tolist()]
    assert np.mean([found.outcome == "pass" for found in passed]) <= passed[0].false_pass


def test_a_steady_standard_seldom_fails_and_an_aged_sensor_is_named():
    rng, setup = np.random.default_rng(0), synthetic([1] * 16)[1]

    def standard(gain=1.0):
        responses = -0.3 * rng.normal(1, 0.03, 16) * np.where(np.arange(16) == 6, gain, 1)
        return run(0, 0, setup=setup, responses=tuple(responses))

    charts = [[standard() for _ in range(5)] for _ in range(300)]
    assert sum(controls.judge_standard(standard(), c).outcome == "fail" for c in charts) <= 6
    assert all("sensor 7 " in controls.judge_standard(standard(0.6), c).reason for c in charts)
