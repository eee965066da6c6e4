"""Amounts that were never taught, beside PLS with MAPIE's and crepes' intervals."""

import numpy as np
import pytest
from crepes import ConformalRegressor
from mapie.regression import CrossConformalRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict

from edge.conformal.amounts import AmountModel
from edge.conformal.classifier import Classifier
from edge.records import Method
from tests import blends, gases

# The peers get whichever of these first reaches our coverage.
LEVELS = [round(float(level), 3) for level in np.arange(0.8, 0.996, 0.005)]
FOLDS = KFold(5, shuffle=True, random_state=0)


def by_peers(taught, tried):
    """PLS's estimates, and each peer's intervals as (rows, 2, levels)."""
    X, y = taught.features, np.array(taught.amounts)
    grid = {"n_components": [n for n in (2, 3, 4, 6, 8, 10, 12, 16, 20) if n < 0.7 * len(y)]}
    search = GridSearchCV(PLSRegression(), grid, cv=FOLDS, scoring="neg_mean_absolute_error")
    pls = search.fit(X, y).best_estimator_
    estimates = pls.predict(tried.features)
    levels = [min(level, 1 - 1.01 / len(y)) - n * 1e-9 for n, level in enumerate(LEVELS)]
    mapie = CrossConformalRegressor(pls, confidence_level=levels, cv=FOLDS).fit_conformalize(X, y)
    crepes = ConformalRegressor().fit(y - cross_val_predict(pls, X, y, cv=FOLDS))
    by_crepes = [crepes.predict_int(estimates, confidence=level, y_min=0) for level in levels]
    by_mapie = mapie.predict_interval(tried.features)[1].clip(0)
    return estimates, by_mapie, np.stack(by_crepes, axis=-1)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_each_inner_concentration_left_out(data, number):
    pairs = list(gases.trials(number))
    ours = np.vstack([gases.answers(*pair) for pair in pairs])
    given = np.isfinite(ours[:, 1])
    error, coverage, width, mean_width = gases.figures(ours[given])
    print(f"\nbatch {number}: {given.mean():.1%} of {len(ours)} rows get an amount;", end=" ")
    print(f"error {error:.1%}, coverage {coverage:.1%}, width {width:.1%}, mean {mean_width:.1%}")
    labels = np.array([label for _, tried in pairs for label in tried.labels])
    by_gas = {str(c): gases.figures(ours[given & (labels == c)])[1] for c in np.unique(labels)}
    print("  coverage by gas:", ", ".join(f"{c} {share:.0%}" for c, share in by_gas.items()))

    each = zip(*(by_peers(*pair) for pair in pairs), strict=True)
    estimates, *intervals = (np.concatenate(parts)[given] for parts in each)
    for name, bounds in zip(("MAPIE", "crepes"), intervals, strict=True):
        rows = (np.column_stack([ours[given, 0], estimates, b]) for b in bounds.transpose(2, 0, 1))
        found = [gases.figures(table) for table in rows]
        theirs = next((row for row in found if row[1] >= coverage), found[-1])
        print(f"  PLS with {name}: coverage {found[LEVELS.index(0.9)][1]:.1%} as asked;", end=" ")
        print("error {:.1%}, coverage {:.1%}, width {:.1%}, mean {:.1%}".format(*theirs))
        assert error < theirs[0]
        assert width < theirs[2]
        assert mean_width < theirs[3]
    assert given.mean() >= 0.9
    assert error <= 0.04
    assert coverage >= 0.87


@pytest.mark.parametrize("number", [1, 3])
def test_other_gases_are_kept_out(data, number):
    named, whole = [], gases.batch(number)
    for label in sorted(set(whole.labels)):
        library = Classifier(whole.with_amounts(label), Method())
        foreign = whole.features[np.array(whole.labels) != label]
        named += [one.verdict == "identified" for one in library.assess_many(foreign)]
    print(f"\nbatch {number}: {np.mean(named):.1%} of other gases' rows are identified", end="")
    assert np.mean(named) < 0.03


def test_simulated_blends_of_two_ginsengs():
    rng, found = np.random.default_rng(0), []
    for _ in range(10):
        taught = blends.series([0, 20, 40, 60, 80, 100] * 8, rng)
        model = AmountModel(taught.features, taught.amounts)
        limit, tried = model.detection_limit(0.1), blends.series(rng.uniform(0, 100, 100), rng)
        low, high = model.interval(tried.features, 0.1).T
        lows = [
            model.interval(blends.series([amount] * 50, rng).features, 0.1)[:, 0]
            for amount in (0, limit / 2, limit)
        ]
        covered = (low <= tried.amounts) & (tried.amounts <= high)
        found.append([limit, covered.mean(), *(np.mean(low > 0) for low in lows)])
    limit, coverage, at_zero, at_half, at_limit = np.mean(found, axis=0)
    print(f"\nsimulated: coverage {coverage:.1%}; detection limit {limit:.1f} %; told from zero:")
    print(f"  {at_limit:.0%} there, {at_half:.0%} at half of it, {at_zero:.0%} at zero")
    assert coverage >= 0.9
    assert at_zero < 0.1 < at_half < 0.8 < at_limit < 0.97
