from itertools import product

import pytest

from edge.qc.lots import decide
from edge.records import Cause, Doubt, Result, RunDetails, Untaught, Verdict, new_id


def run(tea, coffee, novelty=0.5, claim="tea", sample=None, **fields):
    p = {"tea": tea, "coffee": coffee}
    label = max(p, key=p.get)
    typicality = {c: novelty if c == label else min(p[c], novelty) for c in p}
    said = {"verdict": Verdict.IDENTIFIED, "label": label, "typicality": typicality} | fields
    ticket = RunDetails(expected=claim, sample=sample)
    return Result(id=new_id(), unit="u", p_values=p, novelty_p=novelty, ticket=ticket, **said)


def good(sample=None, **fields):
    return run(0.6, 0.02, sample=sample, **fields)


def drums(count):
    return [good(f"drum {n}") for n in range(1, count + 1)]


@pytest.mark.parametrize(
    ("runs", "outcome", "reason"),
    [
        ([good()], "pass", "typical of tea"),
        ([run(0.6, 0.02, 0.08)], "inconclusive", "not typical of it: measure it again"),
        ([run(0.6, 0.02, 0.08)] * 3, "inconclusive", "another test"),
        ([run(0.6, 0.02, 0.08), good()], "pass", "typical"),
        ([run(0.08, 0.02)], "inconclusive", "not typical"),  # never a pass below the line
        ([run(0.02, 0.6)], "fail", "most like coffee"),
        ([good(), run(0.02, 0.6)], "inconclusive", "tea or coffee"),
        ([run(0.6, 0.02, 0.01)], "fail", "like nothing"),
        ([run(0.6, 0.02, 0.001), good()], "fail", "like nothing"),
        ([run(0.6, 0.02, 0.001), good(), good()], "pass", "typical"),
        ([run(1e-6, 0.6), good(), good()], "inconclusive", "runs disagree"),
        ([good(doubts=(Doubt(Cause.DRIFT),))], "inconclusive", "drifted"),
        ([good(doubts=(Doubt("from_the_future"),))], "inconclusive", "from the future"),
        ([good(doubts=(Doubt(Cause.SENSORS_LEFT_OUT),))], "pass", "typical"),
        ([good(undertaught=("coffee",))], "pass", "typical"),
        ([run(0.02, 0.6, undertaught=("tea",))], "inconclusive", "too few specimens of tea"),
        ([good(known_as="coffee"), good()], "fail", "was labelled coffee"),
        ([good(known_as="Tea")], "pass", "typical"),
        ([good(claim="mate")], "inconclusive", "has no mate"),
        ([good(), good(claim="coffee")], "inconclusive", "coffee and tea"),
        ([good(verdict=Verdict.INVALID)], "inconclusive", "no measurement"),
        ([good("a"), good("b", verdict=Verdict.INVALID)], "inconclusive", "b: no measurement"),
        ([good("a"), good(verdict=Verdict.INVALID)], "pass", "typical"),
    ],
)
def test_a_lot_s_outcome(runs, outcome, reason):
    found = decide(runs)
    assert found.outcome == outcome
    assert reason in found.reason


@pytest.mark.parametrize("repeats", [2, 3, 6])
def test_runs_that_agree_keep_their_answer(repeats):
    levels = (0.01, 0.045, 0.09, 0.13, 0.6)
    for figures in product(levels, repeat=3):
        runs = [run(*figures)] * repeats
        assert decide(runs).outcome == decide(runs[:1]).outcome


def test_a_lot_that_a_control_touched_passes_on_good_retests_of_each_sample():
    touched = [good(name, flags=("standard 1 failed",)) for name in "ab"]
    assert decide([*touched, good("a")]).reason.startswith("b: standard 1 failed")
    found = decide([*touched, good("a"), good("B")])
    assert (found.outcome, found.repeats) == ("pass", 2)


def test_a_run_that_voids_the_error_rate_promises_none():
    found = decide([good(doubts=(Doubt(Cause.REPEATS_IGNORED),))])
    assert (found.outcome, found.false_pass, found.risk) == ("inconclusive", None, "")


def test_a_pass_quotes_the_measured_rate_or_says_that_there_is_none():
    assert "30% of its samples" in decide([good(untaught=Untaught(0.3, 0.9, "x"))]).risk
    assert "not measured" in decide([good()]).risk


@pytest.mark.parametrize(("fake", "outcome"), [(1e-6, "fail"), (0.02, "inconclusive")])
@pytest.mark.parametrize("runs", [1, 3])
def test_a_bad_drum_is_named(fake, outcome, runs):
    found = decide(drums(29) + [run(fake, 0.6, sample="drum 30")] * runs)
    assert (found.outcome, found.reason[:8]) == (outcome, "drum 30:")
    assert [sample.outcome for sample in found.samples] == ["pass"] * 29 + [outcome]


def test_an_odd_drum_is_retested_and_then_allowed_for_but_many_are_not():
    def odd(count, runs):
        return [run(0.6, 0.02, 0.015, sample=f"odd {n}") for n in range(count)] * runs

    first = decide(drums(29) + odd(1, 1))
    assert [sample.sample for sample in first.samples if sample.retest] == ["odd 0"]
    assert first.outcome == "inconclusive"
    assert decide(drums(29) + odd(1, 3)).outcome == "pass"
    assert decide(drums(20) + odd(10, 3)).outcome == "inconclusive"
    assert decide(drums(5) + odd(25, 1)).outcome == "fail"


def test_a_large_lot_of_atypical_drums_gains_nothing_from_its_size():
    runs = [run(0.6, 0.02, 0.09, sample=str(n)) for n in range(30)] * 3
    assert decide(runs).outcome == "inconclusive"
