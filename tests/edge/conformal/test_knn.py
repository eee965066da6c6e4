import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.conformal import ConformalKNN
from edge.files.opening import read_sheet
from edge.files.tables import read_table


def brute_force(rows, labels, x, k):
    """Eq. 2 and 6 as written, with the edge cases of docs/method.md."""

    def score(points, names, i):
        same, other = [], []
        for j, point in enumerate(points):
            if j != i:
                distance = math.sqrt(
                    sum((a - b) ** 2 for a, b in zip(point, points[i], strict=True))
                )
                (same if names[j] == names[i] else other).append(distance)
        same, other = sorted(same)[:k], sorted(other)[:k]
        if not other:
            return 0.0
        if not same:
            return math.inf
        near, far = np.cumsum(same)[-1], np.cumsum(other)[-1]
        if far == 0:
            return 1.0 if near == 0 else math.inf
        return near / far * (len(other) / len(same))

    p_values = []
    for candidate in sorted(set(labels)):
        scores = [score([*rows, x], [*labels, candidate], i) for i in range(len(rows) + 1)]
        p_values.append(sum(s >= scores[-1] for s in scores) / len(scores))
    return p_values


point = st.tuples(st.integers(0, 3), st.integers(0, 2))  # a small grid is full of ties
sample = st.tuples(point, st.sampled_from(["a", "bb", "ccc", "d"]))


@given(
    st.integers(1, 4), st.lists(sample, max_size=8), st.lists(sample | st.integers(-30, 30)), point
)
def test_equals_brute_force_after_any_learning_and_forgetting(k, first, steps, x):
    rows, labels = [row for row, _ in first], [label for _, label in first]
    predictor = ConformalKNN(k).fit(rows, labels)
    for step in [*steps, None]:
        assert predictor.classes_.tolist() == sorted(set(labels))
        assert predictor.p_values(x).tolist() == brute_force(rows, labels, x, k)
        if isinstance(step, tuple):
            predictor.learn(*step)
            rows.append(step[0])
            labels.append(step[1])
        elif step is not None and -len(rows) <= step < len(rows):
            predictor.forget(step)
            del rows[step], labels[step]


@pytest.mark.parametrize("width", [1, 7, 37, 80])
def test_duplicates_of_long_float_vectors_stay_tied(width):
    rng = np.random.default_rng(width)
    distinct = rng.normal(size=(8, width))
    rows, labels = distinct[rng.integers(8, size=24)], rng.integers(3, size=24)
    predictor = ConformalKNN(2).fit(rows, labels)
    predictor.forget(5)
    rows, labels = np.delete(rows, 5, axis=0), np.delete(labels, 5)
    for x in distinct:
        assert predictor.p_values(x).tolist() == brute_force(rows.tolist(), labels.tolist(), x, 2)


@pytest.mark.parametrize("k", [1, 3])
def test_reproduces_the_expected_ginseng_counts(data, k):
    samples = read_table(data / "ginseng/features.csv")
    expected = read_sheet(data / f"ginseng/expected_loo_counts_k{k}.csv").headed(["id"])
    predictor, counts = ConformalKNN(k).fit(samples.features, samples.labels), []
    for x, label in zip(samples.features, samples.labels, strict=True):
        predictor.forget(0)
        counts.append(np.rint(predictor.p_values(x) * 315))
        predictor.learn(x, label)
    assert np.array_equal(counts, expected.numbers(range(1, 10)))


def test_bad_input_is_refused_and_changes_nothing():
    predictor = ConformalKNN().fit([[0, 0], [1, 1]], [1, 2])
    before = predictor.p_values([0, 1]).tolist()
    for call, message in [
        (lambda: predictor.p_values([0]), "2 features"),
        (lambda: predictor.p_values([0, np.nan]), "missing"),
        (lambda: predictor.learn([0, np.inf], 1), "infinite"),
        (lambda: predictor.learn([0, 0], "x"), "same type"),
        (lambda: predictor.fit([[0, 0]], [1, 2]), "a label each"),
        (lambda: ConformalKNN(0), "whole number"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(IndexError):
        predictor.forget(2)
    assert predictor.p_values([0, 1]).tolist() == before
