import itertools
import math

import numpy as np
import pytest

from edge.conformal.neighbours import ClassIndex, Neighbourhoods, nearest_alike, scores

INF = np.inf


def padded(distances, k):
    return [*sorted(distances), *[INF] * k][:k]


@pytest.mark.parametrize("k", [1, 2, 5])
@pytest.mark.parametrize("sizes", [[9], [1, 1], [1, 2, 3, 40, 7, 33]])
def test_each_side_s_nearest_equal_a_plain_sort(sizes, k):
    rng = np.random.default_rng(k)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    distances = rng.integers(0, 12, (6, len(codes))).astype(float)  # with many ties
    distances[distances == 11] = INF
    nearest = ClassIndex(codes).nearest(distances**2, k)
    same, other = nearest.sides(k)
    for row, code in itertools.product(range(6), range(len(sizes))):
        assert same[row, code].tolist() == padded(distances[row, codes == code], k)
        assert other[row, code].tolist() == padded(distances[row, codes != code], k)
        rows = nearest.rows[row, code][same[row, code] < INF]
        assert distances[row, rows].tolist() == same[row, code, : len(rows)].tolist()
        assert (codes[rows] == code).all()


@pytest.mark.parametrize(
    ("same", "other", "score"),
    [
        ([1, 2], [2, 4], 0.5),
        ([1, INF], [2, 6], 0.25),
        ([1, 2], [INF, INF], 0),
        ([INF, INF], [INF, INF], 0),
        ([INF, INF], [0, 0], math.inf),
        ([0, INF], [0, 0], 1),
        ([0, 1], [0, 0], math.inf),
        ([0, 0], [0, 1], 0),
    ],
)
def test_the_score_s_edge_cases(same, other, score):
    assert scores(np.array([same], float), np.array([other], float)).tolist() == [score]


def test_a_sample_that_joins_changes_scores_as_if_it_had_always_been_there():
    same, other = np.array([[1, 4], [2, INF], [INF, INF]]), np.array([[2, 5], [INF, INF], [1, 2]])
    for distance in (0.0, 3.0, 9.0):
        as_same, as_other = Neighbourhoods(same, other).joined_scores(np.full(3, distance))
        with_it = [
            np.array([padded([*row, distance], 2) for row in side]) for side in (same, other)
        ]
        assert as_same.tolist() == scores(with_it[0], other).tolist()
        assert as_other.tolist() == scores(same, with_it[1]).tolist()


def test_the_nearest_alike_are_of_the_same_class_and_another_group():
    rng, codes = np.random.default_rng(0), np.repeat([0, 1, 2, 3], [2, 90, 1, 60])
    X, groups = rng.normal(size=(len(codes), 3)), rng.integers(0, 9, len(codes))
    for row, found in enumerate(nearest_alike(X, codes, groups, 3).T):
        allowed = np.flatnonzero((codes == codes[row]) & (groups != groups[row]))
        order = allowed[np.linalg.norm(X[allowed] - X[row], axis=1).argsort()]
        assert found.tolist() == [*order, row, row, row][:3]
