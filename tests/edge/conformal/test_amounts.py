import dataclasses

import numpy as np
import pytest

from edge.conformal import amount_study
from edge.conformal.amounts import AmountModel, levels_of, splits
from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.conformal.ridge import best_fit
from edge.records import Cause, Method
from tests import blends, gases

LEVELS = [10, 25, 50, 100, 150, 200]


def gas(amounts, seed=0, label="ethanol", gain=1.0, period=None, bottles=None):
    """Sensors that follow a power law. Each amount has an error of its own, as a dilution does."""
    rng, made = np.random.default_rng(seed), np.random.default_rng(list(label.encode()))
    amounts = np.array(amounts, dtype=float)
    shared = {a: rng.normal(0, 0.01, 12) for a in np.unique(amounts)}
    noise = np.array([shared[a] for a in amounts]) + rng.normal(0, 0.015, (len(amounts), 12))
    ids = [f"{label}-{period}-{seed}-{n}" for n in range(len(amounts))]
    if bottles is not None:
        noise += [np.random.default_rng(bottle).normal(0, 0.05, 12) for bottle in bottles]
    rows = made.uniform(0.5, 2, 12) * amounts[:, None] ** made.uniform(0.4, 0.8, 12)
    return Samples(
        gain * rows * np.exp(noise),
        [label] * len(ids),
        ids,
        ids if bottles is None else list(map(str, bottles)),
        periods=[period] * len(ids) if period else (),
        amounts=amounts.tolist(),
    )


def joined(*parts):
    columns = {
        name: [value for part in parts for value in getattr(part, name)]
        for name in ("labels", "ids", "specimens", "periods", "amounts")
    }
    return Samples(np.vstack([part.features for part in parts]), **columns)


def unmeasured(samples):
    return dataclasses.replace(samples, amounts=[None] * len(samples))


def assessed(taught, tried, period=None):
    return list(Classifier(taught, Method(), period=period).assess_many(tried.features))


def coverage(found, tried):
    pairs = [(one.amount_interval, a) for one, a in zip(found, tried.amounts, strict=True)]
    return np.mean([bounds[0] <= amount <= bounds[1] for bounds, amount in pairs if bounds])


def between(seed, **options):
    return gas(np.random.default_rng(seed).uniform(10, 200, 40), seed=100 + seed, **options)


@pytest.mark.parametrize("others", ["none", "with amounts", "without", "some of its own without"])
def test_an_untaught_amount_is_recognised_and_covered(others):
    given, covered, errors = [], [], []
    for seed in range(6):
        rival = gas(LEVELS * 5, seed, "acetone")
        more = {
            "none": [],
            "with amounts": [rival],
            "without": [unmeasured(rival)],
            "some of its own without": [unmeasured(gas([50] * 10, 50 + seed))],
        }
        tried = between(seed)
        found = assessed(joined(gas(LEVELS * 5, seed), *more[others]), tried)
        given += [one.amount is not None and one.label == "ethanol" for one in found]
        covered.append(coverage(found, tried))
        pairs = zip(found, tried.amounts, strict=True)
        errors += [abs(one.amount / amount - 1) for one, amount in pairs if one.amount]
    assert np.mean(given) > 0.9
    assert np.mean(covered) > 0.88
    assert np.median(errors) < 0.03


def test_bottles_that_are_followed_through_every_amount_do_not_vouch_for_themselves():
    given, covered = [], []
    for seed in range(6):
        taught = gas(LEVELS * 10, seed, bottles=np.repeat(range(10 * seed, 10 * seed + 10), 6))
        tried = between(seed, bottles=range(1000 + 40 * seed, 1040 + 40 * seed))
        found = assessed(taught, tried)
        given += [one.amount is not None for one in found]
        covered.append(coverage(found, tried))
    assert np.mean(given) > 0.85
    assert np.mean(covered) > 0.88


def test_another_gas_is_unknown_and_gets_no_amount():
    found = assessed(gas(LEVELS * 5), between(0, label="toluene"))
    assert {(one.verdict, one.amount, one.amount_interval) for one in found} == {
        ("unknown", None, None)
    }


def test_a_class_without_amounts_gets_none():
    taught = joined(gas(LEVELS * 5), unmeasured(gas([50] * 20, label="acetone")))
    found = assessed(taught, gas([50] * 5, 1, "acetone"))
    assert {(one.label, one.amount, one.doubts) for one in found} == {("acetone", None, ())}


@pytest.mark.parametrize(("amount", "side"), [(5, "below"), (230, "above"), (2000, "above")])
def test_it_says_when_it_is_beyond_the_taught_range(amount, side):
    for one in assessed(gas(LEVELS * 5), gas([amount] * 10, 1)):
        assert f"{side} the taught range of 10 to 200" in " ".join(one.notes)
        if bounds := one.amount_interval:
            assert bounds[0] <= 200
            assert bounds[1] >= 10


@pytest.mark.parametrize(
    ("amounts", "cause"),
    [
        ([50] * 20, Cause.FEW_LEVELS),
        ([10, 200] * 10, Cause.FEW_LEVELS),
        ([10, 50, 200] * 7, Cause.FEW_LEVELS),
        (LEVELS, Cause.FEW_AMOUNTS),
    ],
)
def test_with_too_little_taught_it_promises_nothing(amounts, cause):
    taught = joined(gas(amounts), unmeasured(gas([50] * 20, 2)))
    found = [one for one in assessed(taught, gas([50] * 9, 1)) if one.verdict != "unknown"]
    assert found
    assert all(one.doubt(cause).voids_the_interval for one in found)


def test_two_levels_say_nothing_of_what_lies_between_them():
    taught = gas([10, 200] * 10)
    low, high = AmountModel(taught.features, taught.amounts).interval(gas([70]).features, 0.1)[0]
    assert low <= 10
    assert high >= 200


def test_only_a_period_s_own_samples_vouch_for_its_amounts():
    old, tried = gas(LEVELS * 5, period="a"), between(0, gain=1.2)
    few = gas([25, 50, 100, 150, 200], 1, gain=1.2, period="a#2")
    for fresh in (few, unmeasured(few)):
        found = [one for one in assessed(joined(old, fresh), tried, "a#2") if one.amount]
        assert found
        assert all(one.doubt(Cause.OTHER_SENSORS) for one in found)

    found = assessed(joined(old, gas(LEVELS * 4, 1, gain=1.2, period="a#2")), tried, "a#2")
    assert np.mean([one.amount is not None for one in found]) > 0.85
    assert not any(doubt.voids_the_interval for one in found for doubt in one.doubts)
    assert coverage(found, tried) > 0.85


def test_one_mistyped_amount_does_little_harm():
    taught, tried = gas(LEVELS * 5), between(0)
    model = AmountModel(taught.features, [100, *taught.amounts[1:]])
    assert np.median(abs(model.predict(tried.features) / tried.amounts - 1)) < 0.04


def test_the_shortcut_gives_the_errors_of_real_refits():
    rng = np.random.default_rng(0)
    amounts, specimens = np.repeat([0.0, 1, 2, 4], 6), np.tile(range(6), 4)
    rows = amounts[:, None] * rng.normal(size=5) + rng.normal(0, 0.5, (24, 5))
    held = list(splits(levels_of(amounts), specimens))
    weights = rng.uniform(0.3, 1, 24)
    fit = best_fit(rows, amounts, weights, held)
    design = np.column_stack([np.ones(24), fit.axes.project(rows)[0]])
    targets, penalty = np.log1p(amounts / fit.offset), fit.ridge * np.diag([0, *[1] * 5])
    for tested, withheld in held:
        seen = np.delete(np.arange(24), withheld)
        assert not set(specimens[seen]) & set(specimens[tested])
        assert not set(amounts[seen]) & set(amounts[tested])
        weighted = design[seen].T * weights[seen]
        slopes = np.linalg.solve(weighted @ design[seen] + penalty, weighted @ targets[seen])
        assert fit.errors[tested] == pytest.approx(targets[tested] - design[tested] @ slopes)


def test_weighings_of_one_level_are_one_level():
    assert levels_of(np.array([10.02, 0, 9.98, 1, 2, 1000])).tolist() == [3, 0, 3, 1, 2, 4]
    assert levels_of(np.array([96.0, 98, 100])).tolist() == [0, 1, 2]


def test_the_report_s_detection_limit_agrees_with_a_direct_trial_of_blends():
    rng = np.random.default_rng(0)
    taught = blends.series([0, 20, 40, 60, 80, 100] * 8, rng)
    report, model = amount_study.study(taught, 0.1), AmountModel(taught.features, taught.amounts)
    limit = report[blends.BLEND]["detection_limit"]
    at_zero, at_half, at_limit = (
        np.mean(model.interval(blends.series([a] * 50, rng).features, 0.1)[:, 0] > 0)
        for a in (0, limit / 2, limit)
    )
    assert at_zero <= 0.1
    assert at_half < 0.7
    assert at_limit >= 0.8
    assert report[blends.BLEND]["coverage"] >= 0.9
    assert len(report[blends.BLEND]["points"]) == 48


def test_the_study_says_what_it_lacks():
    taught = joined(gas(LEVELS * 3), gas([10, 20] * 5, label="acetone"))
    assert list(amount_study.study(taught, 0.1)) == ["ethanol"]
    acetone, ethanol = amount_study.caveats(taught, 0.1)
    assert "acetone needs 4, and has 2" in acetone
    assert "teach it at an amount of 0" in ethanol


def test_real_concentrations_that_were_never_taught(data):
    rows = np.vstack([gases.answers(*pair) for pair in list(gases.trials(1))[::3]])
    given = np.isfinite(rows[:, 1])
    error, covered, *_ = gases.figures(rows[given])
    assert given.mean() >= 0.9
    assert error <= 0.04
    assert covered >= 0.87
