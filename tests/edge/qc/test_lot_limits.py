import pytest

from edge.qc.limits import strictest
from edge.qc.lots import decide
from edge.records import Cause, Doubt, Limits
from tests.edge.qc.test_lots import good, run

AT_MOST_10 = Limits(None, 10)
FACTS = {"label": "tea", "side": "above", "range": "0 to 50 %", "needed": 4, "count": 3}


def cut(low, high, *causes, sample=None, **fields):
    doubts = tuple(Doubt(cause, FACTS) for cause in causes)
    amounts = {"amount": (low + high) / 2, "amount_interval": (low, high), "amount_unit": "%"}
    return good(sample, doubts=doubts, **amounts, **fields)


@pytest.mark.parametrize(
    ("runs", "limits", "outcome", "reason"),
    [
        ([cut(0, 10)], AT_MOST_10, "pass", "5 % (0 to 10) is within its limits (at most 10 %)"),
        ([cut(4, 12)], AT_MOST_10, "inconclusive", "too near"),
        ([cut(11, 19)], AT_MOST_10, "fail", "above"),
        ([cut(1, 4)], Limits(5, None), "fail", "below"),
        ([cut(1, 40)], Limits(5, 10), "inconclusive", "too near"),
        ([cut(0, 4)], Limits(None, 0), "inconclusive", "too near"),
        ([cut(1, 4)], Limits(None, 0), "fail", "above"),
        ([cut(1, 4), cut(2, 5), cut(30, 40)], AT_MOST_10, "pass", "(2 to 5)"),
        ([cut(1, 4, sample="a"), cut(30, 40, sample="b")], AT_MOST_10, "fail", "b: its amount"),
        ([cut(1, 4, sample="a"), cut(2, 5, sample="b")], AT_MOST_10, "pass", "each sample's"),
        ([good()], AT_MOST_10, "inconclusive", "no amount"),
        ([run(0.02, 0.6, amount=2, amount_interval=(1, 3))], AT_MOST_10, "fail", "coffee"),
        ([cut(1, 4)], Limits(None, 10, "ppm"), "inconclusive", "in ppm, but its amount is in %"),
        ([cut(1, 4, Cause.FEW_LEVELS)], AT_MOST_10, "inconclusive", "too few different"),
        ([cut(20, 30, Cause.FEW_LEVELS)], AT_MOST_10, "inconclusive", "too few different"),
        ([cut(1, 4, Cause.FEW_LEVELS)], None, "pass", "typical of tea"),
        ([cut(1, 4, Cause.DRIFT)], AT_MOST_10, "inconclusive", "drifted"),
        ([cut(20, 30, flags=("a blank failed",))], AT_MOST_10, "inconclusive", "blank"),
        ([cut(1, 4, Cause.OFF_CURVE)], AT_MOST_10, "inconclusive", "not typical"),
        ([cut(50, 90, Cause.BEYOND_RANGE)], None, "inconclusive", "above the taught range"),
        ([cut(50, 90, Cause.BEYOND_RANGE)], Limits(5, None), "inconclusive", "taught range"),
        ([cut(50, 90, Cause.BEYOND_RANGE)], AT_MOST_10, "fail", "above its limits"),
        ([run(0.6, 0.02, 0.01, doubts=(Doubt(Cause.BEYOND_RANGE),))], None, "fail", "nothing"),
    ],
)
def test_a_lot_s_outcome_by_its_limits(runs, limits, outcome, reason):
    found = decide(runs, limits=limits)
    assert found.outcome == outcome
    assert reason in found.reason


def test_a_lot_s_interval_spans_its_samples():
    found = decide([cut(1, 3, sample="a"), cut(2, 6, sample="b"), cut(5, 9, sample="c")])
    assert found.amount_text == "4 % (1 to 9)"


def test_a_lot_must_meet_the_limits_of_every_unit():
    assert strictest([Limits(1, 10, "%"), None, Limits(None, 5)]) == Limits(1, 5, "%")
    assert strictest([None]) is None
