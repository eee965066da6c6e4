"""One library on other boards, and in later months."""

from functools import cache

import numpy as np
import pytest

from edge.conformal import studies, transfer, untaught
from edge.conformal.classifier import Classifier
from edge.conformal.methods import fit
from edge.conformal.model import Samples
from edge.conformal.verdicts import judge
from edge.records import Method
from tests import real

METHOD = Method()
DRAWS = [2, pytest.param(10, marks=pytest.mark.slow)]


@cache
def batches():
    drift = real.samples("drift")
    logs = np.sign(drift.features) * np.log1p(np.abs(drift.features))
    return Samples(logs, drift.labels, drift.ids, drift.ids, (), [id[:2] for id in drift.ids])


def rows_of(samples, period):
    return np.flatnonzero(np.array(samples.periods) == period)


def fresh(samples, period, each, rng):
    rows = rows_of(samples, period)
    labels = np.array(samples.labels)[rows]
    return np.concatenate([rng.choice(rows[labels == c], each, False) for c in sorted(set(labels))])


def shares(samples, known, period, most=200):
    """How many it has, and how many are identified: rightly, wrongly, and when untaught."""
    library, rows = samples.take(known), np.setdiff1d(rows_of(samples, period), known)
    tried = samples.take(rows[:: 1 + len(rows) // most])
    predictions = map(fit(library, METHOD, period).predict, tried.features)
    named = [
        prediction.forced == label
        for prediction, label in zip(predictions, tried.labels, strict=True)
        if judge(prediction, METHOD, 0.1)[0] == "identified"
    ]
    left_out = untaught.study(library, METHOD, period, tried).values()
    foreign = sum(row["n"] * row["identified"] for row in left_out)
    return len(rows), *np.array([named.count(True), named.count(False), foreign]) / len(tried)


def pooled(rows):
    rows = np.array(rows)
    by_row = np.average(rows[:, 1:], axis=0, weights=rows[:, 0])
    print(f"\nrightly, wrongly, untaught: {by_row.round(3)}; unweighted {rows[:, 1:].mean(0)}")
    return by_row


def test_two_boards_serve_a_third_with_no_teaching(data):
    found = transfer.study(real.samples("boards"), METHOD)
    print(found)
    across, within = found["across"], found["within"]
    assert across["identified_rightly"] >= 0.88
    assert across["identified_wrongly"] <= 0.06
    assert across["untaught"] <= within["untaught"] + 0.15
    assert found["passed"]


@pytest.mark.parametrize("draws", DRAWS)
def test_two_samples_a_class_carry_a_library_to_another_board(data, draws):
    boards, rng = real.samples("boards"), np.random.default_rng(0)
    pairs = [(a, b) for a in ("B1", "B2", "B4") for b in ("B1", "B2", "B4") if a != b]
    right, wrong, foreign = pooled(
        [
            shares(boards, np.r_[rows_of(boards, old), fresh(boards, new, 2, rng)], new)
            for old, new in pairs * draws
        ]
    )
    assert (right >= 0.88, wrong <= 0.03, foreign <= 0.15) == (True, True, True)


@pytest.mark.parametrize("draws", DRAWS)
def test_one_sample_a_class_carries_a_library_through_drift(data, draws):
    drift, rng = batches(), np.random.default_rng(0)
    rows = [
        shares(drift, np.r_[rows_of(drift, "b1"), fresh(drift, new, 1, rng)], new, 200 * draws)
        for new in ("b2", "b3", "b4", "b5") * draws
    ]
    print("\nby batch", np.array(rows)[:, 1:].reshape(draws, 4, 3).mean(axis=0).round(3).tolist())
    right, wrong, foreign = pooled(rows)
    assert (right >= 0.82, wrong <= 0.05, foreign <= 0.15) == (True, True, True)


def units(each, gains, spread=0.03, classes=4, seed=0):
    """Like patterns of eight sensors, with each unit's own gains."""
    rng, patterns = (
        np.random.default_rng(seed),
        np.random.default_rng(1).uniform(1, 3, (classes, 8)),
    )
    codes = [np.arange(classes * count) % classes for count in each]
    features = [
        patterns[c] * rng.lognormal(0, gain, 8) * rng.lognormal(0, spread, (len(c), 8))
        for c, gain in zip(codes, gains, strict=True)
    ]
    periods = [f"u{n}" for n, c in enumerate(codes) for _ in c]
    ids = [str(n) for n in range(len(periods))]
    labels = [f"c{code}" for code in np.concatenate(codes)]
    return Samples(np.vstack(features), labels, ids, ids, (), periods)


@pytest.mark.parametrize("each", [2, 4, 12])
def test_the_error_rate_holds_in_a_new_period_however_few_samples_it_has(each):
    errors = []
    for seed in range(8):
        samples = units([20, each + 15], [0, 0.15], spread=0.12, seed=seed)
        model = fit(samples.take(range(80 + 4 * each)), METHOD, "u1")
        tried = samples.take(range(80 + 4 * each, len(samples)))
        regions = [model.predict(x).region(0.1) for x in tried.features]
        errors += [label not in region for label, region in zip(tried.labels, regions, strict=True)]
    assert np.mean(errors) <= 0.13


def test_fresh_samples_vouch_for_a_library_only_if_it_knows_them():
    samples = units([15, 2], [0, 0.15])
    assert Classifier(samples, METHOD, period="u1").unfit() == ""
    noise = np.random.default_rng(0).uniform(1, 3, (8, 8))
    # An adaptation that had seen these would know them all.
    samples.features[-8:] = noise
    assert "recognises only" in Classifier(samples, METHOD, period="u1").unfit()


def test_units_that_differ_more_than_the_classes_do_not_pass():
    assert transfer.study(units([12] * 4, [0.03] * 4), METHOD)["passed"]
    assert not transfer.study(units([12] * 4, [0.6] * 4), METHOD)["passed"]
    assert "takes 3 units" in transfer.study(units([12] * 2, [0.03] * 2), METHOD)["reasons"][0]


def test_validation_judges_each_sample_in_its_own_period():
    trials = list(studies.leave_one_out(units([10, 2], [0, 0.3]), METHOD))
    assert sum(trial.verdict == "identified" for trial in trials[-8:]) >= 6
